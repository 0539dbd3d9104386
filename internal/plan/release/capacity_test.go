package release

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	policyv1 "k8s.io/api/policy/v1"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/proptest"
)

func TestCarry(t *testing.T) {
	for name, c := range map[string]struct {
		Capacity
		wanted, want int32
	}{
		"all pods":                        {Capacity{20, 20, 10}, 50, 50},
		"one canary pod":                  {Capacity{20, 20, 1}, 50, 5},
		"no canary pod":                   {Capacity{20, 20, 0}, 50, 0},
		"a quarter of stable missing":     {Capacity{20, 15, 2}, 10, 10},
		"more than that":                  {Capacity{20, 12, 10}, 10, 20},
		"one stable pod":                  {Capacity{20, 1, 10}, 50, 91},
		"no stable pod":                   {Capacity{20, 0, 1}, 5, 100},
		"no pod at all":                   {Capacity{20, 0, 0}, 50, 50},
		"an abort with one of two stable": {Capacity{2, 1, 1}, 0, 0},
		"an abort with few stable":        {Capacity{20, 9, 10}, 0, 40},
	} {
		assert.Equal(t, c.want, c.Carry(c.wanted), name)
	}
}

func TestNoSideGetsMoreThanItsPodsCarryUnlessBothAreShort(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		replicas, wanted := rapid.Int32Range(1, 100).Draw(t, "replicas"), rapid.Int32Range(0, 100).Draw(t, "wanted")
		c := Capacity{replicas, rapid.Int32Range(0, replicas).Draw(t, "stable"), rapid.Int32Range(0, replicas).Draw(t, "canary")}
		fits := func(weight int32) bool {
			return podsForWeight(replicas, weight) <= c.Canary && podsForWeight(c.enoughStable(), 100-weight) <= c.Stable
		}
		got := c.Carry(wanted)
		assert.Equal(t, got, c.Carry(got))
		assert.True(t, (got == 0 || c.Canary > 0 || c.Stable == 0) && (got == 100 || c.Stable > 0 || c.Canary == 0), "a side with no pod has a weight")
		for weight := range int32(101) {
			if fits(weight) {
				require.True(t, fits(got))
				require.LessOrEqual(t, max(got-wanted, wanted-got), max(weight-wanted, wanted-weight))
			}
		}
	})
}

func TestAnAbortLeavesTheCanaryOnlyWhatStableCannotTakeAndNotForEver(t *testing.T) {
	for name, c := range map[string]struct {
		stable int32
		force  bool
		after  time.Duration
		weight int32
		phase  v1alpha1.Phase
	}{
		"enough stable pods":    {6, false, 0, 0, v1alpha1.PhaseAborting},
		"too few":               {3, false, 0, 25, v1alpha1.PhaseAborting},
		"too few, and forced":   {3, true, 0, 0, v1alpha1.PhaseAborting},
		"past the deadline":     {3, false, time.Minute, 0, v1alpha1.PhaseAborting},
		"none, past it as well": {0, false, time.Minute, 100, v1alpha1.PhaseStalled},
	} {
		s := confirmedHalfway(t)
		s.Deployment.Replicas, s.Deployment.ProgressDeadline, s.ReplicaSets[0].Available = 8, time.Minute, c.stable
		s.Rollout.Spec.Control = &v1alpha1.Control{Release: "r-1", Abort: true, Force: c.force}
		// What the abort stamps on its targets is there already.
		s.Services[0].Annotations[v1alpha1.AnnotationIntent], s.ReplicaSets[1].Annotations[v1alpha1.AnnotationIntent] = "r-1/unwind", "r-1/unwind/1"
		s.Revisions[1].Annotations[v1alpha1.AnnotationAborted] = "an abort was requested"
		settle(&s, now)
		settle(&s, now.Add(c.after))
		claim := s.Routings[0].Spec.Claims[0]
		assert.Equal(t, c.weight, claim.Weight, name)
		assert.Equal(t, c.weight == 0, claim.State == v1alpha1.ClaimWithdrawn, name)
		assert.Equal(t, c.phase, s.Rollout.Status.Phase, name)
	}
}

func TestACanaryWithNoWeightGetsNoneHoweverFewStablePodsThereAre(t *testing.T) {
	s := confirmedHalfway(t)
	s.Rollout.Status.RequestedWeight, s.Rollout.Status.Release.Steps[0].Weight, s.ReplicaSets[0].Available = 0, new(int32(0)), 0
	settle(&s, now)
	assert.Zero(t, s.Routings[0].Spec.Claims[0].Weight)
}

func TestATimedPauseGoesOnFromWhereItsClockStopped(t *testing.T) {
	s := confirmedHalfway(t)
	s.Rollout.Status.Release.Steps[1].Pause.Duration = "10m"
	for _, moment := range []struct {
		minute time.Duration
		ready  int32
		step   int32
	}{{0, 1, 2}, {4, 0, 2}, {60, 1, 2}, {65, 1, 2}, {66, 1, 3}} {
		s.ReplicaSets[1].Available = moment.ready
		settle(&s, now.Add(moment.minute*time.Minute))
		require.Equal(t, moment.step, s.Rollout.Status.Release.Step, "at minute %d", moment.minute)
	}
}

func TestCanaryEvictions(t *testing.T) {
	for _, c := range []struct {
		budget                 string
		replicas, canary, want int32
	}{
		{"minAvailable: 3", 4, 1, 0}, {"minAvailable: 3", 4, 2, 1}, {"minAvailable: 3", 4, 4, 1}, {"maxUnavailable: 50%", 20, 10, 5},
		{"maxUnavailable: 0", 4, 4, 0}, {"minAvailable: 100%", 4, 4, 0}, {"minAvailable: 4", 4, 4, 0}, {"minAvailable: 30", 4, 4, 1}, {"maxUnavailable: 1", 1, 1, 1},
	} {
		assert.Equal(t, c.want, canaryEvictions(*parse[policyv1.PodDisruptionBudgetSpec](t, "%s", c.budget), c.replicas, c.canary), "%+v", c)
	}
}

func TestNoBudgetOrAutoscalerThatCannotBeWrittenHoldsUpAnAbort(t *testing.T) {
	s := confirmedHalfway(t)
	s.Budgets = append(s.Budgets, parse[policyv1.PodDisruptionBudget](t, "{metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}"))
	s.Autoscalers = append(s.Autoscalers, parse[autoscalingv2.HorizontalPodAutoscaler](t, "{metadata: {name: web}, spec: {metrics: [{resource: {name: cpu}}]}}"))
	kinds := func() (kinds []write.Kind) {
		for _, write := range Decide(s, Everything, now).Writes {
			kinds = append(kinds, write.Kind)
		}
		return kinds
	}
	assert.ElementsMatch(t, []write.Kind{write.Budget, write.Autoscaler}, kinds())
	s.Rollout.Spec.Control = &v1alpha1.Control{Release: "r-1", Abort: true}
	settle(&s, now)
	assert.NotContains(t, kinds(), write.Budget)
	assert.NotContains(t, kinds(), write.Autoscaler)
}
