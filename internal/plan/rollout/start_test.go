package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
)

func TestAnUndoKeepsTheWeightsAndStartsWithWhatWarmPodsCarry(t *testing.T) {
	for _, c := range []struct {
		steps          string
		warm, replicas int32
		want           []int32
	}{
		{"[{weight: 0}, {weight: 10}, {pause: {}}, {replicas: 100%}, {weight: 50}]", 0, 4, []int32{10, 50}},
		{"[{weight: 10}]", 1, 4, []int32{10}},
		{"[{weight: 50}]", 1, 3, []int32{33, 50}},
		{"[{pause: {}}]", 1, 4, []int32{25}},
		{"[{pause: {}}]", 4, 4, nil},
		{"[{pause: {}}]", 1, 200, nil},
	} {
		var weights []int32
		for _, step := range undoSteps(*parse[[]v1alpha1.Step](t, "%s", c.steps), c.warm, c.replicas) {
			weights = append(weights, *step.Weight)
		}
		assert.Equal(t, c.want, weights, "%+v", c)
	}
}

// waitingToStart is confirmedHalfway before its release.
func waitingToStart(t *testing.T) fixture {
	s := confirmedHalfway(t)
	s.Rollout.Status.Release, s.Rollout.Status.RequestedWeight, s.Rollout.Status.Hold = nil, 0, &v1alpha1.Hold{Mode: v1alpha1.HoldOnChange}
	s.Routings[0].Spec.Claims, s.Services, s.ReplicaSets, s.Pods = nil, s.Services[:1], s.ReplicaSets[:1], nil
	s.Revisions[0].Finalizers, s.Revisions[1].Finalizers = nil, nil
	writeServices(t, &s)
	return s
}

func TestTheStartGateSaysWhyAReleaseMayNotBegin(t *testing.T) {
	for name, c := range map[string]struct {
		upset  func(*fixture)
		mode   state.Mode
		saying string
	}{
		"nothing":           {func(*fixture) {}, state.Everything, ""},
		"a Temporal outage": {func(*fixture) {}, state.TemporalDown, "cannot reach Temporal"},
		"a shared Service": {func(s *fixture) {
			s.Pods = append(s.Pods, decode(t, workload.DecodePod, "{metadata: {name: job, labels: {app: web}}}"))
		}, state.Everything, "Service web also selects pod job"},
		"an earlier Rollout's claim": {func(s *fixture) {
			s.Routings[0].Spec.Claims = []v1alpha1.Claim{{Rollout: "web", RolloutUID: "old"}}
		}, state.Everything, "once the last one's pods and routes have been cleaned up"},
	} {
		s := waitingToStart(t)
		c.upset(&s)
		writeServices(t, &s)
		status := decide(s, c.mode, now).Status
		assert.Equal(t, c.saying == "", status.Release.Active(), name)
		assert.Contains(t, status.Message, c.saying, name)
	}
}
