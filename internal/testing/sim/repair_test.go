package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
)

// misleadAProxy deletes the Service and makes it again, with no pin. The first proxy learns that the
// Service lists the pods of an image that should be hidden, and is then stuck for five minutes.
func (s *scenario) misleadAProxy(image string) {
	s.t.Helper()
	s.Excuse(audit.BackendsAreOneSided, audit.StableHasCapacity, audit.WeightHasCapacity)
	s.refuse(write.Service, apierrors.NewServiceUnavailable("the repair is slow"))
	s.Delete(write.Service, app)
	s.Reapply(write.Service)
	s.eventually("the proxy to learn of the hidden pods", func() bool { return s.shareOf(s.Proxies[0], image) > 0 })
	s.Proxies[0].Freeze(5 * time.Minute)
	s.Refuse = nil
}

// assertPodsOutlastTheStuckProxy checks that the pods of an image stay for as long as misleadAProxy has the proxy stuck, and then go.
func (s *scenario) assertPodsOutlastTheStuckProxy(image string) {
	s.t.Helper()
	s.Run(4 * time.Minute)
	assert.NotEmpty(s.t, s.podsOf(image))
	assert.Contains(s.t, s.Status().Message+strings.Join(s.Status().Warnings, " "), "waiting for "+s.Proxies[0].address)
	s.awaitPods(image, 0)
}

func TestHiddenPodsThatAProxyHasLearntOfStayUntilItConfirmsTheRepair(t *testing.T) {
	const confirm = "confirm: {drain: null, timeout: 1h}"
	for leftover, spec := range map[string]string{"draining": confirm, "on standby": confirm + ", standby: {duration: 2m, replicas: 1}"} {
		for meanwhile, act := range map[string]func(*scenario){
			"at rest":                   func(*scenario) {},
			"as the next release waits": func(s *scenario) { s.release("web:v3") },
			"as the Rollout is deleted": func(s *scenario) { s.Delete(write.Rollout, app) },
		} {
			t.Run(leftover+"/"+meanwhile, func(t *testing.T) {
				play(t, Config{Replicas: 2}, func(s *scenario) {
					s.adopt(halfway + ", " + spec)
					s.releaseFully("web:v2", "web-v2")
					if leftover == "on standby" {
						s.await("the end of the drain", func(status v1alpha1.RolloutStatus) bool { return len(status.Draining) == 0 })
					}
					s.misleadAProxy("web:v1")
					act(s)
					s.assertPodsOutlastTheStuckProxy("web:v1")
					if meanwhile == "as the next release waits" {
						s.awaitPause(2)
						s.Promote()
					}
					s.Settle()
					s.CheckRest()
				})
			})
		}
	}
}

func TestTheLastReleasesPodsStayWhileAProxyDoesNotConfirmTheNext(t *testing.T) {
	play(t, Config{Replicas: 2}, func(s *scenario) {
		s.adopt(halfway + ", standby: {duration: 2m, replicas: 1}, confirm: {timeout: 1h}")
		s.releaseFully("web:v2", "web-v2")
		s.release("web:v3")
		s.awaitPause(2)
		s.misleadAProxy("web:v1")
		s.assertPodsOutlastTheStuckProxy("web:v1")
	})
}

func TestACanaryThatAProxyHasLearntOfBeforeItWasConnectedIsWithdrawnLikeAnyOther(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.adopt(halfway + ", confirm: {timeout: 1h}")
		s.GateReadiness = true
		s.release("web:v2")
		s.setReady(true, s.awaitPods("web:v2", 2)[0])
		s.misleadAProxy("web:v2")
		s.abort()
		s.assertPodsOutlastTheStuckProxy("web:v2")
		s.awaitAborted()
	})
}

func TestWithNobodyToAskHiddenPodsStayForTheSettleTimeAfterARepair(t *testing.T) {
	play(t, Config{Replicas: 2}, func(s *scenario) {
		s.adopt(halfway + ", confirm: {drain: null, settle: 6m}")
		s.releaseFully("web:v2", "web-v2")
		s.editRollout("traffic: null")
		s.misleadAProxy("web:v1")
		s.Run(6 * time.Minute)
		assert.NotEmpty(s.t, s.podsOf("web:v1"))
		s.awaitPods("web:v1", 0)
		s.Settle()
		s.CheckRest()
	})
}

func TestAPinIsRepairedBeforeTheRoutesAreGivenBack(t *testing.T) {
	play(t, Config{Replicas: 2}, func(s *scenario) {
		s.adopt(halfway + ", standby: {duration: 1h, replicas: 1}")
		s.releaseFully("web:v2", "web-v2")
		s.misleadAProxy("web:v1")
		s.await("the proxies to be asked", func(status v1alpha1.RolloutStatus) bool { return len(status.Warnings) > 0 })

		s.refuse(write.HTTPRoute, apierrors.NewServiceUnavailable("the route cannot be written"))
		s.Delete(write.Service, app)
		s.Reapply(write.Service)
		s.eventually("the pin", func() bool { return s.Service(app).Spec.Selector[workload.HashLabel] != "" })
	})
}
