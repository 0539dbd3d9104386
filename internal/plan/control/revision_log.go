package control

import (
	"encoding/json"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
)

// A status keeps only the last entries of the log, and a restore from a backup brings no status back.
// So when a release ends, the entries about its revision are also stored in an annotation of that revision.

// maxRevisionLog is the number of entries that a revision keeps.
const maxRevisionLog = 20

// revisionLog returns the entries that are stored in a revision. An annotation that cannot be read counts as empty.
func revisionLog(r *revision.Revision) (log []v1alpha1.LogEntry) {
	if json.Unmarshal([]byte(r.Annotations[v1alpha1.AnnotationLog]), &log) != nil {
		return nil
	}
	return log
}

// logged reports whether a log has an entry. A release has one outcome, but a revision stores it a moment before the status does.
func logged(log []v1alpha1.LogEntry, e v1alpha1.LogEntry) bool {
	return slices.ContainsFunc(log, func(other v1alpha1.LogEntry) bool {
		return other.Release == e.Release && ((other.Action.IsOutcome() && e.Action.IsOutcome()) ||
			(other.Action == e.Action && other.Check == e.Check && other.At.Equal(&e.At)))
	})
}

// RevisionLogWith returns a revision's log annotation once it has the outcome of a release, and the requests that a status has about the revision.
func RevisionLogWith(r *revision.Revision, status []v1alpha1.LogEntry, outcome v1alpha1.LogEntry) string {
	log := revisionLog(r)
	if logged(log, outcome) {
		return r.Annotations[v1alpha1.AnnotationLog]
	}
	stored := log
	for _, e := range status {
		// The status may still have an entry that the revision has dropped for lack of room.
		dropped := len(stored) >= maxRevisionLog && !e.At.After(stored[0].At.Time)
		if e.Revision == r.Name && !logged(stored, e) && !dropped {
			log = Append(log, maxRevisionLog, e)
		}
	}
	// These types can always be encoded.
	encoded, _ := json.Marshal(Append(log, maxRevisionLog, outcome))
	return string(encoded)
}

// Log returns all that is known of who did what to a workload's releases, with the oldest entry first.
func (s Subject) Log() []v1alpha1.LogEntry {
	var recent, older []v1alpha1.LogEntry
	if s.Rollout != nil {
		recent = s.Rollout.Status.Log
	} else {
		recent = UndoLog(s.Component)
	}
	for _, r := range s.Revisions {
		for _, e := range revisionLog(r) {
			if !logged(recent, e) {
				older = append(older, e)
			}
		}
	}
	slices.SortStableFunc(older, func(a, b v1alpha1.LogEntry) int { return a.At.Compare(b.At.Time) })
	return append(older, recent...)
}
