package release

import (
	"slices"

	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// currentStep returns the step that a release is at. It is empty before the first, and once the release has left its steps.
func currentStep(r run) v1alpha1.Step {
	if at := r.At(); at.Course == v1alpha1.Stepping && at.Step > 0 {
		return v1alpha1.StepAt(r.Release.Steps, at.Step)
	}
	return v1alpha1.Step{}
}

func hasRoute(r run) bool          { return r.Release.Traffic != nil }
func stepIsPause(r run) bool       { return currentStep(r).Pause != nil }
func stepIsAnalysis(r run) bool    { return currentStep(r).Analysis != nil }
func stepIsJudge(r run) bool       { return currentStep(r).Judge != nil }
func stepNeedsPods(r run) bool     { return !currentStep(r).Waits() }
func stepChangesRoutes(r run) bool { return hasRoute(r) && currentStep(r).Routes() }

// remainingSteps begins with the current one.
func remainingSteps(r run) []v1alpha1.Step {
	return r.Release.Steps[min(max(int(r.At().Step)-1, 0), len(r.Release.Steps)):]
}

// closing reports whether a release is past its steps, on its way to 100%.
func closing(r run) bool { return int(r.At().Step) > len(r.Release.Steps) }

// skipsStep reports whether `sluice promote --full` ends the current step, whatever its gates say.
func skipsStep(r run) bool {
	return r.stage.part == Step && r.Rollout.Requests().PromoteFull && !closing(r)
}

func nextStep(r run) []write.Event {
	release, at := r.Release, r.At()
	at.Step++
	if r.Rollout.Requests().PromoteFull {
		at.Step = int32(len(release.Steps)) + 1
	}
	release.MoveTo(at)
	if closing(r) {
		return r.Announce("StepStarted", "Final step: %s", titleOfStep(&r.Status))
	}
	return r.Announce("StepStarted", "Step %d/%d: %s", at.Step, len(release.Steps), titleOfStep(&r.Status))
}

func connect(r run) state.Decision {
	at := r.At()
	at.Exposure = v1alpha1.Connected
	r.Release.MoveTo(at)
	return state.Decision{}
}

// askForStep asks for a step's routing, now that there are pods for it.
func askForStep(r run) state.Decision {
	if step, at := currentStep(r), r.At(); step.Routes() {
		at.RoutedStep = at.Step
		r.Release.MoveTo(at)
		askForWeight(r, ptr.Deref(step.Weight, r.Status.RequestedWeight))
	}
	return state.Decision{}
}

func askForWeight(r run, weight int32) {
	r.Status.RequestedWeight = weight
	r.Release.Carried = carried(r)
}

// followSpec takes over an edit of the steps or the analyses that comes before the first step, and reports whether there is one.
// Tools write the workload before the Rollout, so a gate that is added together with a template arrives after its release has begun.
func followSpec(r run) bool {
	release, spec := r.Release, r.Rollout.Spec
	if !r.At().BeforeSteps() || release.Undo || release.Install || (state.Equal(release.Steps, spec.Steps) && state.Equal(release.Analysis, spec.Analysis)) {
		return false
	}
	copied := spec.DeepCopy()
	release.Steps, release.Analysis, r.Status.Analyses = copied.Steps, copied.Analysis, nil
	StartAnalysis(r.State, v1alpha1.RoleBackground, release.Analysis.Background)
	return true
}

// splitAfter returns what the canary gets once some steps have followed a strategy.
func splitAfter(strategy v1alpha1.Strategy, steps []v1alpha1.Step) (_ v1alpha1.Strategy, mirror int32) {
	for _, step := range list.Filter(steps, v1alpha1.Step.Routes) {
		strategy.Weight = ptr.Deref(step.Weight, strategy.Weight)
		strategy.RequestHeaderModifier = ptr.Deref(step.RequestHeaderModifier, strategy.RequestHeaderModifier)
		if step.Match != nil {
			strategy.Matches = step.Match
		}
		mirror = ptr.Deref(step.Mirror, v1alpha1.Mirror{}).Percent
	}
	return strategy, mirror
}

// asked returns what the position wants the canary to get. At the closing 100% it is the new version
// for everyone, and a mark would send them all to the other canaries of a shared TrafficRouting.
func asked(r run) (strategy v1alpha1.Strategy, mirror int32) {
	if at := r.At(); int(at.RoutedStep) <= len(r.Release.Steps) && !at.Suspended() {
		if at.Exposure == v1alpha1.Joined {
			strategy = ptr.Deref(sharedStrategy(r.State), strategy)
		}
		strategy, mirror = splitAfter(strategy, r.Release.Steps[:at.RoutedStep])
	}
	strategy.Weight = r.Status.RequestedWeight
	return strategy, mirror
}

// StepsProblem checks, before any traffic moves, that the routes can express every step still to come.
func StepsProblem(s *state.State, t *v1alpha1.Traffic, steps []v1alpha1.Step) *stall.Problem {
	var checked []string
	routing := state.RoutingName(s.Rollout)
	for number := int(s.At().RoutedStep); number <= len(steps); number++ {
		strategy, mirror := splitAfter(ptr.Deref(sharedStrategy(s), v1alpha1.Strategy{}), steps[:number])
		// Any weight above zero can be expressed if one can.
		strategy.Weight = min(strategy.Weight, 1)
		if (route.Split{Strategy: strategy, Mirror: mirror}).Plain() || slices.Contains(checked, route.Digest(strategy, mirror)) {
			continue
		}
		checked = append(checked, route.Digest(strategy, mirror))
		switch found := stall.ProblemOf(traffic.Check(routing, t, s.Routes, strategy, mirror, backend.SplitSubsets(s, t)...)); {
		case found == nil:
		case number == 0:
			return stall.Problemf(found.Reason, "The spec.strategy of TrafficRouting %s cannot be routed. %s", routing, found.Message)
		default:
			return stall.Problemf(found.Reason, "Step %d cannot be routed. %s", number, found.Message)
		}
	}
	return nil
}
