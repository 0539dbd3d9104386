package release

import (
	"slices"

	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/state"
)

// sharedStrategy returns the shared TrafficRouting's strategy, if a release follows one. An undo does not.
func sharedStrategy(s *state.State) *v1alpha1.Strategy {
	if state.SharedRouting(s.Rollout) == "" || s.Routing() == nil || (s.At().Active() && s.Status.Release.Undo) {
		return nil
	}
	return new(ptr.Deref(s.Routing().Spec.Strategy, v1alpha1.Strategy{}))
}

func hasSharedStrategy(r run) bool { return sharedStrategy(r.State) != nil }

// sharedWeight returns that strategy's weight, and whether it counts, as it does up to the release's own first weight.
func sharedWeight(r run) (weight int32, counts bool) {
	at, steps := r.At(), r.Release.Steps
	if !hasSharedStrategy(r) || at.Unwinding() || int(at.RoutedStep) > len(steps) ||
		slices.ContainsFunc(steps[:at.RoutedStep], func(step v1alpha1.Step) bool { return step.Weight != nil }) {
		return 0, false
	}
	return sharedStrategy(r.State).Weight, true
}

func join(r run) state.Decision {
	at := r.At()
	at.Exposure = v1alpha1.Joined
	r.Release.MoveTo(at)
	weight, _ := sharedWeight(r)
	askForWeight(r, weight)
	return state.Decision{}
}

// followSharedWeight records a change of that weight, and reports whether it did. It falls at once, and rises once there are pods for it.
func followSharedWeight(r run) bool {
	weight, counts := sharedWeight(r)
	if !counts || r.At().Exposure != v1alpha1.Joined || r.At().Suspended() || weight == r.Status.RequestedWeight {
		return false
	}
	if weight > r.Status.RequestedWeight && (!mayMove(r) || !r.InControl() || check(r, noProblem, canaryHasPods, canaryRegistered).closed) {
		return false
	}
	askForWeight(r, weight)
	unconfirm(r)
	return true
}
