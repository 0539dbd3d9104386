package release

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// KeepRevisions gives a revision its finalizer while it has pods that Sluice manages, or is about to, and records how its release ended.
func KeepRevisions(s *state.State) (writes []write.Request) {
	releasing := s.At().Active() && !s.At().CleaningUp()
	for _, rev := range s.Revisions {
		needed := (releasing && rev.Name == s.Status.Release.To.Revision) || slices.ContainsFunc(s.PodSets, func(set *workload.PodSet) bool {
			// Where pods are replaced, they are the workload's own, and outlast their revision.
			ours := s.Driver.Replacement() == workload.AddsPods && (set.Manager == workload.BySluice || (s.InControl() && !s.IsStable(set)))
			// A pod counts against a surge until it has stopped, and is found through its revision's pod set.
			hasPods := set.HasPods || (s.Limited() && len(shuttingDown(s, set)) > 0)
			return hasPods && set.Revision == rev.Name && (releasing || ours)
		})
		metadata := write.Fields{}
		if finalizers, changed := write.Finalizers(rev, v1alpha1.FinalizerPods, needed); changed && (!needed || rev.DeletionTimestamp == nil) {
			metadata["finalizers"] = finalizers
		}
		if missing := write.Difference(rev.Annotations, notesOn(s, rev)); len(missing) > 0 {
			metadata["annotations"] = missing
		}
		if len(metadata) > 0 {
			writes = append(writes, write.Patch(write.Revision, rev, metadata, nil, "update the revision's record"))
		}
	}
	return writes
}

// notesOn returns the annotations that a revision is to have. An empty one is to be absent.
func notesOn(s *state.State, rev *revision.Revision) map[string]string {
	notes, release, at := map[string]string{}, s.Status.Release, s.At()
	// The abort is on the revision too, so that it outlasts the Rollout's status.
	if s.InControl() {
		notes[v1alpha1.AnnotationAborted] = ""
		if rev.Name == s.Status.AbortedRevision {
			notes[v1alpha1.AnnotationAborted] = cmp.Or(text.Line(AbortCause(s), 300), "for a reason that was not recorded")
		}
	}
	// What the workload manages has run at full size: it is stable, or was before the adoption.
	ran := s.InControl() && slices.ContainsFunc(s.PodSets, func(set *workload.PodSet) bool { return set.Manager == workload.ByWorkload && set.Revision == rev.Name })
	if stable := s.Status.Stable; ran || (stable != nil && stable.Revision == rev.Name) {
		notes[v1alpha1.AnnotationPassed] = "true"
	}
	if at.Active() && release.To.Revision == rev.Name {
		if !release.Undo {
			notes[v1alpha1.AnnotationWaived] = strings.Join(release.Waived, ", ")
			notes[v1alpha1.AnnotationVersion], notes[v1alpha1.AnnotationReplaces] = release.Version, ""
			if release.Version != "" {
				notes[v1alpha1.AnnotationReplaces] = release.From.Revision
			}
		}
		if at.CleaningUp() && (at.Forward() || release.Unwind.Reason != v1alpha1.UnwindRestored) {
			notes[v1alpha1.AnnotationOutcome] = string(Outcome(release))
			notes[v1alpha1.AnnotationLog] = control.RevisionLogWith(rev, s.Status.Log, OutcomeEntry(s))
		}
	}
	if at.Forward() && release.From.Revision == rev.Name {
		notes[v1alpha1.AnnotationTargetPorts] = backend.TargetsRecord(s, release.From)
	}
	if at.Committed() && release.Undo && release.From.Revision == rev.Name {
		notes[v1alpha1.AnnotationOutcome] = string(v1alpha1.OutcomeUndone)
		if release.Reverses != "" {
			notes[v1alpha1.AnnotationOutcome] = string(v1alpha1.OutcomeAborted)
		}
		// No undo may ship it again past its pauses and analyses.
		notes[v1alpha1.AnnotationPassed] = cmp.Or(notes[v1alpha1.AnnotationPassed], "false")
	}
	return notes
}

// OutcomeEntry returns the log entry for the end of the current release.
func OutcomeEntry(s *state.State) v1alpha1.LogEntry {
	release := s.Status.Release
	reason := release.Reverses
	if release.Unwind != nil {
		reason = cmp.Or(release.Unwind.Message, reason)
	}
	return v1alpha1.LogEntry{
		Action: v1alpha1.Action(cmp.Or(release.Outcome, Outcome(release))), Release: release.ID, Revision: release.To.Revision,
		Reason: text.Line(reason, v1alpha1.MaxReason), At: metav1.NewMicroTime(s.Now),
	}
}

// AbortCause says why the aborted revision was aborted, if that is known.
func AbortCause(s *state.State) string {
	m := s.Status.Fleet
	ordered := m != nil && m.RevisionOf(m.Order.Version) == s.Status.AbortedRevision
	switch release, rev := s.Status.Release, s.Named(s.Status.AbortedRevision); {
	case ordered && m.Cause != "":
		return m.Cause
	case ordered && m.Order.Action.Stops():
		return s.FleetCause()
	case release != nil && release.Unwind != nil && release.Unwind.Reason != v1alpha1.UnwindRestored:
		return release.Unwind.Message
	case release != nil && release.Reverses != "":
		return release.Reverses
	case rev != nil:
		return rev.Annotations[v1alpha1.AnnotationAborted]
	default:
		return ""
	}
}
