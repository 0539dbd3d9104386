package control

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/text"
)

// Requester says who makes a request, when and why.
type Requester struct {
	// User is the name under which the API server knows them. An admission policy refuses a log entry with any other.
	User   string
	Reason string
	At     time.Time
	// InTemporal is true if the request was made by cancelling a workflow.
	InTemporal bool
}

// Entry completes a log entry about a release.
func (r Requester) Entry(e v1alpha1.LogEntry, release string) v1alpha1.LogEntry {
	e.Release, e.By, e.Reason, e.At = release, r.User, r.Reason, metav1.NewMicroTime(r.At)
	if r.InTemporal && e.Action == v1alpha1.ActionAbort {
		e.Action = v1alpha1.ActionCancel
	}
	return e
}

// sign returns a Rollout's next spec.control with a log entry for each request that it adds.
func (r Requester) sign(rollout *v1alpha1.Rollout, next v1alpha1.Control) v1alpha1.Control {
	for _, request := range Requested(rollout.Requests(), next) {
		next.Log = Append(next.Log, v1alpha1.MaxRequestLog, r.Entry(request, LogID(rollout)))
	}
	return next
}

// LogID returns the release ID that a Rollout's new log entries must have. It begins with the Rollout's UID, which
// nobody knows before the Rollout exists, so entries that were never checked because they came with its creation do not count.
func LogID(rollout *v1alpha1.Rollout) string {
	if release := rollout.Status.Release; release != nil {
		return release.ID
	}
	return v1alpha1.ReleaseID(rollout.UID, 0)
}

// Append returns a new log with one more entry. It drops the oldest entries beyond a limit.
func Append(log []v1alpha1.LogEntry, limit int, entry v1alpha1.LogEntry) []v1alpha1.LogEntry {
	return append(slices.Clone(log[max(len(log)-limit+1, 0):]), entry)
}

// Requested returns the requests that lead from one spec.control of a release to another, without who made them.
func Requested(was, is v1alpha1.Control) (requests []v1alpha1.LogEntry) {
	add := func(happened bool, entry v1alpha1.LogEntry) {
		if happened {
			requests = append(requests, entry)
		}
	}
	add(is.Pause && !was.Pause, v1alpha1.LogEntry{Action: v1alpha1.ActionPause})
	add(was.Pause && !is.Pause, v1alpha1.LogEntry{Action: v1alpha1.ActionResume})
	add(is.PromoteStep != 0 && is.PromoteStep != was.PromoteStep, v1alpha1.LogEntry{Action: v1alpha1.ActionPromote, Step: is.PromoteStep})
	add(is.PromoteFull && !was.PromoteFull, v1alpha1.LogEntry{Action: v1alpha1.ActionPromoteFull})
	for _, waiver := range is.Waive {
		add(!slices.Contains(was.Waive, waiver), v1alpha1.LogEntry{Action: v1alpha1.ActionWaive, Step: waiver.Step, Check: waiver.Check})
	}
	// An undo sets or clears retry as a side effect. Otherwise it is an abort that takes a retry back.
	undo, forced := is.UndoTo != "" && is.UndoTo != was.UndoTo, is.Force && !was.Force
	add(forced, v1alpha1.LogEntry{Action: v1alpha1.ActionForceAbort})
	add(!forced && ((is.Abort && !was.Abort) || (was.Retry && !is.Retry && !undo)), v1alpha1.LogEntry{Action: v1alpha1.ActionAbort})
	add(is.Retry && !was.Retry && !undo, v1alpha1.LogEntry{Action: v1alpha1.ActionRetry})
	add(undo, v1alpha1.LogEntry{Action: v1alpha1.ActionUndo, Revision: string(is.UndoTo)})
	return requests
}

// UndoLog returns the undos that have been requested of a Component with no Rollout.
func UndoLog(component *v1alpha1.Component) []v1alpha1.LogEntry {
	id := v1alpha1.ReleaseID(component.UID, 0)
	return list.Filter(component.Spec.Log, func(e v1alpha1.LogEntry) bool { return e.Release == id })
}

// Who names the author of a log entry.
func Who(e v1alpha1.LogEntry) string {
	switch name := text.Line(e.By, 200); {
	case e.Action.IsOutcome():
		return "Sluice"
	case e.Unverified:
		return name + " (unverified)"
	default:
		return cmp.Or(name, "an unknown user")
	}
}

// What puts the action of a log entry in words that can follow Who.
func What(e v1alpha1.LogEntry) string {
	switch revision := e.Revision; e.Action {
	case v1alpha1.ActionPause:
		return "paused " + revision
	case v1alpha1.ActionResume:
		return "resumed " + revision
	case v1alpha1.ActionPromote:
		return fmt.Sprintf("promoted %s past step %d", revision, e.Step)
	case v1alpha1.ActionPromoteFull:
		return fmt.Sprintf("promoted %s past all its steps", revision)
	case v1alpha1.ActionWaive:
		return fmt.Sprintf("waived check %q of %s at step %d", e.Check, revision, e.Step)
	case v1alpha1.ActionAbort:
		return "aborted " + revision
	case v1alpha1.ActionForceAbort:
		return fmt.Sprintf("aborted %s with --force", revision)
	case v1alpha1.ActionCancel:
		return fmt.Sprintf("aborted %s, because its workflow was cancelled in Temporal", revision)
	case v1alpha1.ActionRetry:
		return "retried " + revision
	case v1alpha1.ActionOverride:
		return fmt.Sprintf("let %s start despite the ReleasePolicies", revision)
	case v1alpha1.ActionUndo:
		return "requested an undo to " + revision
	case v1alpha1.Action(v1alpha1.OutcomeSucceeded):
		return fmt.Sprintf("made %s stable", revision)
	case v1alpha1.Action(v1alpha1.OutcomeSuperseded):
		return fmt.Sprintf("rolled back %s, which was superseded", revision)
	default:
		return "rolled back " + revision
	}
}

// WithReason adds a log entry's reason, if it has one, to some words.
func WithReason(words string, e v1alpha1.LogEntry) string {
	if e.Reason == "" {
		return words
	}
	return words + ": " + text.Line(e.Reason, v1alpha1.MaxReason)
}
