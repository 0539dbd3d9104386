package sim

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
)

func TestTheCanaryGrowsAtOnceAndDoesNotShrinkBehindARoute(t *testing.T) {
	play(t, graceful, func(s *scenario) {
		s.adopt("steps: [{replicas: 50%}, {pause: {}}, {weight: 50}, {pause: {}}]")
		s.release("web:v2")
		s.awaitPause(2)
		s.setReplicas(10)
		grown := s.awaitPods("web:v2", 5)
		s.setReplicas(4)
		s.awaitPods("web:v1", 4)
		s.assertPodsStay("web:v2", grown)

		s.Promote()
		s.awaitPause(4)
		s.assertPodsStay("web:v2", grown)

		s.Promote()
		s.awaitStable("web-v2")
		assert.Subset(s.t, grown, s.awaitPods("", 4))
	})
}

func TestScalingAtEveryStageEndsWithTheLastCount(t *testing.T) {
	// Between them, the two runs scale both up and down at each stage.
	for _, first := range []int{10, 4} {
		t.Run(fmt.Sprint("starting with ", first), func(t *testing.T) {
			play(t, graceful, func(s *scenario) {
				s.adopt("steps: [{weight: 50}, {pause: {duration: 1s}}]")
				last, stages := 14-first, map[string]bool{}
				s.release("web:v2")
				s.betweenWrites(func() {
					if at := s.Status().Release.Position(); at.Active() && !stages[fmt.Sprint(at.Stage, at.Step)] {
						stages[fmt.Sprint(at.Stage, at.Step)], last = true, 14-last
						s.setReplicas(last)
					}
				}, func() bool { return s.Releases > 0 })

				s.awaitStable("web-v2")
				s.Settle()
				assert.Len(s.t, stages, 14)
				assert.Equal(s.t, s.awaitPods("", last), s.podsOf("web:v2"))
				assert.Equal(s.t, map[string]int{"Deployment": 1, "ControllerRevision": 1}, s.owners())
			})
		})
	}
}

func TestASideWithWeightHasAPodAndStatusShowsTheRealShare(t *testing.T) {
	weights := []int32{1, 15, 95}
	for _, c := range []struct {
		replicas int
		noRoute  bool
		pods     []int
		shares   []int32
	}{
		{0, false, []int{0, 0, 0}, weights},
		{1, false, []int{1, 1, 1}, weights},
		{2, false, []int{1, 1, 2}, weights},
		{10, false, []int{1, 2, 10}, weights},
		{0, true, []int{0, 0, 0}, []int32{0, 0, 0}},
		{1, true, []int{1, 1, 1}, []int32{50, 50, 50}},
		{2, true, []int{1, 1, 2}, []int32{33, 33, 50}},
		{10, true, []int{1, 2, 10}, []int32{9, 17, 50}},
	} {
		t.Run(fmt.Sprintf("replicas=%d,noRoute=%t", c.replicas, c.noRoute), func(t *testing.T) {
			config, spec := Config{}, "steps: [{weight: 1}, {pause: {}}, {weight: 15}, {pause: {}}, {weight: 95}, {pause: {}}]"
			if c.noRoute {
				config, spec = graceful, spec+", traffic: null"
			}
			play(t, config, func(s *scenario) {
				s.setReplicas(c.replicas)
				s.Settle()
				s.adopt(spec)
				s.release("web:v2")

				for i, weight := range weights {
					status := s.awaitPause(int32(2*i + 2))
					assert.Equal(s.t, weight, status.RequestedWeight)
					assert.Equal(s.t, c.shares[i], status.ConfirmedWeight)
					assert.Len(s.t, s.podsOf("web:v2"), c.pods[i])
					assert.Len(s.t, s.podsOf("web:v1"), c.replicas)
					if c.noRoute {
						assert.Equal(s.t, v1alpha1.EvidencePodCount, status.Confirmation.Evidence)
						assert.Equal(s.t, map[string]string{"app": app}, s.Service(app).Spec.Selector)
					}
					if c.replicas > 0 {
						s.eventually("the canary's share", func() bool { return math.Round(s.shareOf(s.Proxies[0], "web:v2")) == float64(c.shares[i]) })
					}
					s.Promote()
				}
				s.awaitStable("web-v2")
				s.setReplicas(max(c.replicas, 1))
				assert.Equal(s.t, s.awaitPods("", max(c.replicas, 1)), s.podsOf("web:v2"))
			})
		})
	}
}

func TestScalingToZeroLeavesNoPodAndTheReleaseGoesOnAfterwards(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		// The pods of web-v1 are still on standby or draining when the Deployment is scaled.
		s.setGracePeriod(time.Hour)
		s.adopt(halfway + ", confirm: {drain: null}, standby: {duration: 1h, replicas: 1}")
		s.releaseFully("web:v2", "web-v2")
		s.release("web:v3")
		s.awaitPause(2)

		// The user asks for all pods to go, whatever the proxies send to them.
		s.Excuse(NoLostRequest)
		s.setReplicas(0)
		s.awaitPods("", 0)
		s.Promote()
		s.awaitPhase(v1alpha1.PhaseProgressing, "Deployment web is scaled to zero")
		s.consistently("the release is not committed", func() bool { return !s.Status().Release.Committed })
		s.setReplicas(4)
		s.awaitStable("web-v3")
		s.assertShare("web:v3", 100)
	})
}

func TestAStepThatAsksForFewerPodsCostsNoRequestAtTheNextWeight(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.adopt("steps: [{replicas: 4}, {replicas: 1}, {weight: 10}, {pause: {}}]")
		s.release("web:v2")
		s.awaitPause(4)
		assert.Len(s.t, s.podsOf("web:v2"), 4)
	})
}

func TestWithoutARouteTheCanaryShrinksWithItsStep(t *testing.T) {
	play(t, graceful, func(s *scenario) {
		s.adopt("traffic: null, steps: [{replicas: 4}, {replicas: 1}, {pause: {}}]")
		s.release("web:v2")
		s.awaitPause(3)
		s.awaitPods("web:v2", 1)
	})
}
