package rollout

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/member"
	"sluice.dev/sluice/internal/plan/releasepolicy"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
)

// The reasons of a Rollout whose release a ReleasePolicy keeps from starting.
const (
	reasonOutsideWindow = "OutsideWindow"
	reasonFrozen        = "Frozen"
	reasonQueued        = "Queued"
)

// followDefaults copies the policies' defaults into status, from where every reader of the Rollout takes them.
// It reports whether they have changed. While the policies have a problem, the last good defaults stay.
func followDefaults(s *state.State) (changed bool) {
	defaults, problem := releasepolicy.Defaults(s.ReleasePolicies)
	if keepsDefaultSteps(s) {
		defaults = cmp.Or(defaults, &v1alpha1.Defaults{})
		defaults.Steps = s.Status.Defaults.Steps
	}
	if problem != nil || state.Equal(defaults, s.Status.Defaults) {
		return false
	}
	s.Status.Defaults = defaults
	return true
}

// keepsDefaultSteps reports whether a Rollout relies on default steps that no policy gives any more. Without them, its next
// release would go straight to 100%. A policy that says `steps: []` has asked for that.
func keepsDefaultSteps(s *state.State) bool {
	if !s.Rollout.UsesDefaultSteps {
		return false
	}
	given, problem := releasepolicy.Defaults(s.ReleasePolicies)
	return problem == nil && (given == nil || given.Steps == nil)
}

// policiesAllow is the start gate of the ReleasePolicies. It records the wait in status.
func policiesAllow(s *state.State, next Candidate) *state.Report {
	if next.Undo || next.Install {
		return nil
	}
	if problem := cmp.Or(releasepolicy.Problem(s.ReleasePolicies), defaultStepsProblem(s.Rollout.Spec)); problem != nil {
		return new(state.Stalled(problem))
	}
	if control.Overridden(s.Rollout, next.To.Revision) {
		return nil
	}
	waiting := cmp.Or(s.Status.Waiting, &v1alpha1.Waiting{Since: metav1.NewMicroTime(s.Now)})
	waiting.Revision = next.To.Revision
	if delay := releasepolicy.Delayed(s.ReleasePolicies, s.Now); delay != nil {
		s.Status.Waiting, waiting.Policy, waiting.QueuedAt = waiting, delay.Policy, nil
		return new(awaitOpening(waiting, delay))
	}
	full := list.Find(s.ReleasePolicies, func(policy *v1alpha1.ReleasePolicy) bool { return !releasepolicy.Admits(policy, s.Rollout) })
	if full == nil {
		return nil
	}
	s.Status.Waiting, waiting.Policy, waiting.Until, waiting.QueuedAt = waiting, full.Name, nil, cmp.Or(waiting.QueuedAt, new(metav1.NewMicroTime(s.Now)))
	return new(state.Reportf(v1alpha1.PhasePaused, reasonQueued, "%s waits for its turn, because ReleasePolicy %s allows %s at a time",
		next.To.Revision, full.Name, text.Count(full.Spec.MaxConcurrent, "release")))
}

func awaitOpening(waiting *v1alpha1.Waiting, delay *releasepolicy.Delay) state.Report {
	if delay.Until.IsZero() {
		return state.Stalled(stall.Problemf("ReleasePolicyConflict", "%s cannot start, because the windows of ReleasePolicy %s never overlap with those of the others that cover this Rollout; "+
			"change the windows, or narrow a selector", waiting.Revision, delay.Policy))
	}
	waiting.Until = new(state.RoundUp(delay.Until))
	until := waiting.Until.UTC().Format(time.RFC3339)
	if delay.Freeze == nil {
		return state.Reportf(v1alpha1.PhasePaused, reasonOutsideWindow, "%s waits until %s, because ReleasePolicy %s has no open window", waiting.Revision, until, delay.Policy)
	}
	report := state.Reportf(v1alpha1.PhasePaused, reasonFrozen, "%s waits until %s, because ReleasePolicy %s has a freeze", waiting.Revision, until, delay.Policy)
	if delay.Freeze.Reason != "" {
		report.Message += ": " + delay.Freeze.Reason
	}
	return report
}

// defaultStepsProblem checks of a policy's steps what the API server checks of a Rollout's own.
func defaultStepsProblem(spec v1alpha1.RolloutSpec) *stall.Problem {
	for i, step := range spec.Steps {
		if spec.Traffic == nil && (step.Match != nil || step.RequestHeaderModifier != nil || (step.Mirror != nil && spec.TrafficRoutingRef == "")) {
			return stall.Problemf("StepsNeedRoute", "Step %d of the default steps from a ReleasePolicy needs spec.traffic; add that, or give this Rollout steps of its own", i+1)
		}
	}
	return nil
}

// keepWaiting ends the wait for a ReleasePolicy, unless a release is still about to start. A new template keeps the place of the one before.
// It returns when to look again.
func keepWaiting(s *state.State, reason string) []time.Time {
	aboutToStart := []string{reasonOutsideWindow, reasonFrozen, reasonQueued, reasonStarting, reasonAwaitingConfig, reasonAwaitingRevision, reasonAwaitingComponent, member.ReasonAwaitingVersion}
	if s.At().Active() || !slices.Contains(aboutToStart, reason) {
		s.Status.Waiting = nil
	}
	if waiting := s.Status.Waiting; waiting != nil && waiting.Until != nil {
		return append(releasepolicy.FreezeEnds(s.ReleasePolicies), waiting.Until.Time)
	}
	return nil
}
