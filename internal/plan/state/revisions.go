package state

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/workload"
)

// ApplyWait is how long an apply may take to bring all its objects.
const ApplyWait = 3 * time.Second

// PodSet returns a revision's pods, or nil.
func (s *State) PodSet(ref v1alpha1.RevisionRef) *workload.PodSet {
	return list.Find(s.PodSets, func(set *workload.PodSet) bool { return set.Hash == ref.PodTemplateHash })
}

// Managed returns the pod sets that the workload, or Sluice, manages.
func (s *State) Managed(by workload.Manager) []*workload.PodSet {
	return list.Filter(s.PodSets, func(set *workload.PodSet) bool { return set.Manager == by })
}

// IsStable reports whether a pod set is the stable revision's.
func (s *State) IsStable(set *workload.PodSet) bool {
	return s.Status.Stable != nil && set.Hash == s.Status.Stable.PodTemplateHash
}

// InRelease reports whether a pod set is one of the two sides of the last release.
func (s *State) InRelease(set *workload.PodSet) bool {
	return set.Hash == s.Status.Release.From.PodTemplateHash || set.Hash == s.Status.Release.To.PodTemplateHash
}

// Runs reports whether the workload's template is that of a revision.
func (s *State) Runs(ref v1alpha1.RevisionRef) bool {
	set, rev := s.PodSet(ref), s.Named(ref.Revision)
	return (set != nil && set.Template.Equal(s.Workload.Template)) || (rev != nil && rev.Template.Equal(s.Workload.Template))
}

// Drain returns the record of the pods with a hash, if they drain in the background or have yet to shut down after that.
func Drain(status *v1alpha1.RolloutStatus, hash string) *v1alpha1.Drain {
	if at := slices.IndexFunc(status.Draining, func(d v1alpha1.Drain) bool { return d.PodTemplateHash == hash }); at >= 0 {
		return &status.Draining[at]
	}
	return nil
}

// Draining reports whether the pods with a hash must still stay. The stages of the release that began their drain count on them.
func (s *State) Draining(hash string) bool {
	drain, at := Drain(&s.Status, hash), s.At()
	return drain != nil && (!s.Reached(drain.Until.Time) || s.Status.PinRepair != "" ||
		(at.Committed() && !at.CleaningUp() && s.Status.Release.From == drain.RevisionRef))
}

// KeptPods is how many of a set's pods stay, because they drain or are on standby.
func (s *State) KeptPods(set *workload.PodSet) int32 {
	switch standby := s.Status.Standby; {
	case s.Draining(set.Hash):
		return set.Replicas
	case standby != nil && standby.PodTemplateHash == set.Hash:
		return standby.Replicas
	default:
		return 0
	}
}

// HadTraffic reports whether any proxy may have been told to send the canary requests.
func (s *State) HadTraffic() bool {
	release := s.Status.Release
	for number := int32(1); number <= release.Position().RoutedStep; number++ {
		if step := v1alpha1.StepAt(release.Steps, number); len(step.Match) > 0 || step.Mirror != nil || ptr.Deref(step.Weight, 0) > 0 {
			return true
		}
	}
	return s.Status.RequestedWeight > 0 || release.Position().Exposure == v1alpha1.Joined
}

// Analysis returns the run in a role, if it judges the current or last release.
func (s *State) Analysis(role v1alpha1.AnalysisRole) *v1alpha1.AnalysisRun {
	if run := s.Status.Analysis(role); run != nil && s.Status.Release != nil && run.Release == s.Status.Release.ID {
		return run
	}
	return nil
}

// Reversal returns why the last release must be undone, if it must.
func (s *State) Reversal() string {
	if s.RevertDue() {
		return s.FleetCause()
	}
	run := s.Analysis(v1alpha1.RoleAfterPromotion)
	if run == nil || run.Verdict != v1alpha1.VerdictFailed || s.Named(s.Status.Release.From.Revision) == nil {
		return ""
	}
	return "after promotion, in analysis " + string(run.Template) + ", " + run.Message
}

// UndoRequested reports whether `sluice undo` has asked for the workload's template, and it was once stable.
func (s *State) UndoRequested() bool {
	target := s.Named(control.RequestedUndo(s.Rollout))
	return target != nil && target.Passed() && (target == s.Of(s.Workload.Template) || target.Template.Equal(s.Workload.Template))
}

// ShipsWithRemoval reports whether one apply of Helm or Flux has brought a new template and removed the Rollout. That asks for an ordinary
// rolling update, as a rollback to a chart without the Rollout does. Left paused, the workload would ship nothing while Helm reports success.
func (s *State) ShipsWithRemoval() bool {
	w, release := s.Workload, s.Status.Release
	if s.WorkloadGone() {
		return false
	}
	if rev := s.Of(w.Template); !s.CameWithRemoval(w.AppliedAt) || (rev != nil && rev.Annotations[v1alpha1.AnnotationAborted] != "") {
		return false
	}
	return release == nil || release.Template != w.Template.Digest() || s.CameWithRemoval(release.StartedAt.Time)
}

// CameWithRemoval reports whether a moment is so close to the Rollout's deletion that one apply may have caused both.
func (s *State) CameWithRemoval(at time.Time) bool {
	deleted := s.Rollout.DeletionTimestamp
	return deleted != nil && deleted.Sub(at).Abs() <= ApplyWait
}

// LostCopy returns the problem of a revision whose pods cannot get their configuration, or nil.
func (s *State) LostCopy(revision string) *stall.Problem {
	if rev := s.Named(revision); rev != nil {
		return config.LostCopy(s.Rollout, revision, rev.Template)
	}
	return nil
}
