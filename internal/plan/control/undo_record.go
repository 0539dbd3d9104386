package control

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

// undoRecord is what a Rollout's AnnotationUndo holds, from the first write of an undo until its last.
// spec.control cannot serve for that: it lapses when the next release begins, and it stays after the undo's last write.
type undoRecord struct {
	// To names the revision to go back to, and Template is the digest of its template as the API server stores it, if it has one.
	To       string `json:"to"`
	Template string `json:"template"`
	// From is the digest of the template that the undo replaces.
	From string `json:"from"`
	// Release is the number of the last release that had begun by then, or 0.
	Release int64 `json:"release"`
	// Owners are the appliers of the template that the undo replaces. Replacing it takes their fields
	// from them, so this is the only place that says whom to give them back to.
	Owners []metav1.ManagedFieldsEntry `json:"owners,omitempty"`
}

// recordOf returns a Rollout's record, or nil if it has none that can be read.
func recordOf(rollout *v1alpha1.Rollout) *undoRecord {
	var record undoRecord
	err := json.Unmarshal([]byte(rollout.Annotations[v1alpha1.AnnotationUndo]), &record)
	if err != nil || record.To == "" {
		return nil
	}
	return &record
}

func (r *undoRecord) encode() string {
	// It holds only strings, numbers and what has come from JSON.
	encoded, _ := json.Marshal(r)
	return string(encoded)
}

// unfinishedUndo returns the record of an undo that has yet to make its last write. Once somebody has moved on
// to another template the record no longer counts, so that a later undo does not go back further than its user expects.
func (o Objects) unfinishedUndo() *undoRecord {
	record := recordOf(o.Rollout)
	if record == nil {
		return nil
	}
	template := o.Workload.Template.Digest()
	replaced := template == record.Template || (record.Template == "" && o.applied(record.To))
	switch {
	case replaced && releaseNumber(o.Rollout) <= record.Release+2:
		// Two releases may have begun since: one of the template that was replaced, and the undo's own.
		return record
	case template == record.From && record.precedesNextRelease(o.Rollout):
		return record
	default:
		return nil
	}
}

// precedesNextRelease reports whether no release has begun since the record was stored, other than
// one of the template that the undo replaces. That one was about to begin anyway.
func (r *undoRecord) precedesNextRelease(rollout *v1alpha1.Rollout) bool {
	number, release := releaseNumber(rollout), rollout.Status.Release
	return number == r.Release || (number == r.Release+1 && release != nil && release.Template == r.From && r.From != r.Template)
}

// RequestedUndo returns the name of the revision that an undo has asked the next release to go back to, or nothing.
// It is spec.control.undoTo, except that it outlasts a release that begins between two writes of the undo.
func RequestedUndo(rollout *v1alpha1.Rollout) string {
	if record := recordOf(rollout); record != nil && record.precedesNextRelease(rollout) {
		return record.To
	}
	return string(rollout.Requests().UndoTo)
}

func releaseNumber(rollout *v1alpha1.Rollout) int64 {
	if rollout.Status.Release == nil {
		return 0
	}
	return rollout.Status.Release.Number
}
