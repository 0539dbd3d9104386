package rollout

import (
	"slices"
	"strings"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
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

// configWarnings leaves out what the message of status says already.
func configWarnings(s *state.State, message string) []string {
	stable := stableRevision(s)
	if stable == nil {
		return nil
	}
	warnings := config.Warnings(s.Rollout, s.Workload, stable.Template)
	if s.Status.AbortedRevision != "" {
		warnings = append(warnings, config.AbortWarning(s.Rollout, stable.Name, passedAt(s, stable), s.DirectConfig))
	}
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" || strings.Contains(message, warning) })
}

func stableRevision(s *state.State) *revision.Revision {
	if s.Status.Stable == nil {
		return nil
	}
	return s.Named(s.Status.Stable.Revision)
}

// abortedChange names what the user must change for another release to begin: the edited objects, if there are any, or the pod template.
func abortedChange(s *state.State) string {
	stable := stableRevision(s)
	if stable == nil {
		return "the pod template"
	}
	var changed []string
	for _, change := range config.Changes(stable.Template, s.Workload.Template) {
		if change.From != "" && change.To != "" {
			changed = append(changed, change.String())
		}
	}
	switch {
	case len(changed) == 0:
		return "the pod template"
	case stable.Template.Unstamped().Equal(s.Workload.Template.Unstamped()):
		return text.List(changed)
	default:
		return text.List(changed) + " or the pod template,"
	}
}

// passedAt returns when a revision's last release succeeded or, if that is not on record, when the revision was made.
func passedAt(s *state.State, rev *revision.Revision) time.Time {
	for _, entry := range slices.Backward(s.Status.Log) {
		if entry.Revision == rev.Name && entry.Action == v1alpha1.Action(v1alpha1.OutcomeSucceeded) {
			// The time of a write is rounded down to a second, and one in that very second may have come later.
			return entry.At.Add(-time.Second)
		}
	}
	return rev.CreationTimestamp.Time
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
