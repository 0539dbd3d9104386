package rollout

import (
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
)

// reasonAwaitingConfig is the reason of a Rollout whose template the Config workflow may yet stamp.
const reasonAwaitingConfig = "AwaitingConfig"

// awaitConfig returns the report of a Rollout whose template is not final. It is empty if the template is.
func awaitConfig(s *state.State) state.Report {
	switch settling, problem := config.Check(s.Rollout, s.Workload, s.Config); {
	case problem != nil:
		return state.Stalled(problem)
	case settling:
		return progressing(reasonAwaitingConfig, "Checking the configuration, and waiting %s for the rest of this change to arrive", config.SettleTime)
	default:
		return state.Report{}
	}
}

// completesInstall reports whether a release only gives copies to the pods of a workload that has just been installed, together with
// its Rollout and its configuration. Those pods have that very content, so there is nothing for steps to test.
func completesInstall(s *state.State) bool {
	w, stable := s.Workload, s.PodSet(*s.Status.Stable)
	if s.Rollout.Status.Release != nil || stable == nil || !w.Template.Stamped() || !stable.Template.Equal(w.Template.Unstamped()) {
		return false
	}
	late := func(at time.Time) bool { return at.After(w.CreationTimestamp.Add(state.ApplyWait)) }
	return !late(s.Rollout.CreationTimestamp.Time) && !slices.ContainsFunc(s.Config, func(o *config.Object) bool { return late(o.WrittenAt) })
}

func configWarnings(s *state.State) []string {
	warnings, stable := config.Warnings(s.Rollout, s.Workload), s.Status.Stable
	if s.Status.AbortedRevision == "" || stable == nil || s.Named(stable.Revision) == nil {
		return warnings
	}
	if unlisted := config.UnlistedWarning(stable.Revision, passedAt(s, stable.Revision), s.UnlistedConfig); unlisted != "" {
		warnings = append(warnings, unlisted)
	}
	return warnings
}

// passedAt returns when a revision's last release succeeded or, if that is not on record, when the revision was made.
func passedAt(s *state.State, revision string) time.Time {
	for _, entry := range slices.Backward(s.Status.Log) {
		if entry.Revision == revision && entry.Action == v1alpha1.Action(v1alpha1.OutcomeSucceeded) {
			return entry.At.Time
		}
	}
	return s.Named(revision).CreationTimestamp.Time
}

// servingSet returns the pods that a workload keeps when it is handed back, or nil if it is between two revisions.
func servingSet(s *state.State) *workload.PodSet {
	if stable := s.Status.Stable; stable != nil {
		return s.PodSet(*stable)
	}
	for _, set := range s.Managed(workload.ByWorkload) {
		if !s.Driver.Rolling() && set.Template.Unstamped().Equal(s.Workload.Template.Unstamped()) && (set.HasPods || s.Workload.Replicas == 0) {
			return set
		}
	}
	return nil
}
