package sim

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

func (s *scenario) eventually(what string, condition func() bool) {
	s.t.Helper()
	if !s.Await(patience, condition) {
		s.t.Fatalf("Gave up waiting for %s. The Rollout is %s: %s", what, s.Status().Phase, s.Status().Message)
	}
}

// consistently fails if a condition is false at any moment of the quiet period.
func (s *scenario) consistently(what string, condition func() bool) {
	s.t.Helper()
	if s.Await(quiet, func() bool { return !condition() }) {
		s.t.Fatalf("It is no longer true that %s. The Rollout is %s: %s", what, s.Status().Phase, s.Status().Message)
	}
}

// await returns the Rollout's status once that is about the present spec and meets a condition.
func (s *scenario) await(what string, condition func(v1alpha1.RolloutStatus) bool) v1alpha1.RolloutStatus {
	s.t.Helper()
	s.eventually(what, func() bool {
		rollout := s.Rollout()
		return rollout != nil && rollout.Generation == rollout.Status.ObservedGeneration && condition(rollout.Status)
	})
	return s.Status()
}

func (s *scenario) awaitPhase(phase v1alpha1.Phase, saying string) v1alpha1.RolloutStatus {
	s.t.Helper()
	return s.await(fmt.Sprintf("%s with %q", phase, saying), func(status v1alpha1.RolloutStatus) bool {
		return status.Phase == phase && strings.Contains(status.Message, saying)
	})
}

func (s *scenario) awaitStable(revision string) v1alpha1.RolloutStatus {
	s.t.Helper()
	return s.awaitPhase(v1alpha1.PhaseHealthy, revision+" is stable")
}

func (s *scenario) awaitAborted() v1alpha1.RolloutStatus {
	s.t.Helper()
	return s.awaitPhase(v1alpha1.PhaseAborted, "was aborted")
}

func (s *scenario) awaitStalled(reason, saying string) {
	s.t.Helper()
	assert.Equal(s.t, "True/"+reason, condition(s.awaitPhase(v1alpha1.PhaseStalled, saying), v1alpha1.ConditionStalled))
}

// awaitPause waits for a pause at a step, in a release of the Deployment's present template.
func (s *scenario) awaitPause(step int32) v1alpha1.RolloutStatus {
	s.t.Helper()
	return s.await(fmt.Sprint("a pause at step ", step), func(status v1alpha1.RolloutStatus) bool {
		return status.Phase == v1alpha1.PhasePaused && status.Release.Step == step && status.ObservedTemplate == s.Workload().Template.Digest()
	})
}

// awaitLagging waits for a stage at which status names one proxy, and no other, as lagging.
func (s *scenario) awaitLagging(stage v1alpha1.Stage, p *Proxy) v1alpha1.RolloutStatus {
	s.t.Helper()
	return s.await(fmt.Sprintf("%s to lag at stage %s", p.address, stage), func(status v1alpha1.RolloutStatus) bool {
		return status.Confirmation != nil && status.Release.Stage == stage && len(status.Confirmation.Lagging) == 1 &&
			status.Confirmation.Lagging[0].Name == p.address && strings.Contains(status.Message, p.address)
	})
}

// awaitWeight waits until the proxies have confirmed a weight, and checks that web:v2 gets that.
func (s *scenario) awaitWeight(weight int32) v1alpha1.RolloutStatus {
	s.t.Helper()
	status := s.await(fmt.Sprintf("a confirmed weight of %d%%", weight), func(status v1alpha1.RolloutStatus) bool {
		return status.ConfirmedWeight == weight && status.Confirmation.Result == v1alpha1.ResultConfirmed
	})
	s.assertShare("web:v2", float64(weight))
	return status
}

func (s *scenario) awaitPods(image string, count int) []string {
	s.t.Helper()
	s.eventually(fmt.Sprintf("%d pods of %q", count, image), func() bool { return len(s.podsOf(image)) == count })
	return s.podsOf(image)
}

func (s *scenario) awaitGone(kind write.Kind, name string) {
	s.t.Helper()
	s.eventually(fmt.Sprintf("%s %s to go", kind.Name, name), func() bool { return s.api.get(kind, name) == nil })
}

// remove deletes an object, and waits until it has gone.
func (s *scenario) remove(kind write.Kind, name string) {
	s.t.Helper()
	s.Delete(kind, name)
	s.awaitGone(kind, name)
}
