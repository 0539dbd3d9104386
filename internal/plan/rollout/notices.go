package rollout

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/outbox"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
)

// news returns what a status has to tell.
func news(status *v1alpha1.RolloutStatus) []v1alpha1.Notice {
	var notices []v1alpha1.Notice
	last := status.Release
	tell := func(event v1alpha1.NoticeEvent, detail, format string, args ...any) {
		var id string
		if last != nil {
			id = last.ID
		}
		notices = append(notices, outbox.NewNotice(event, id, detail, fmt.Sprintf(format, args...)))
	}
	switch {
	case last == nil:
	case last.Reverses != "":
		tell(v1alpha1.EventAborted, "reversal", "%s is being undone, back to %s: %s", last.From.Revision, last.To.Revision, last.Reverses)
	case last.Undo:
		tell(v1alpha1.EventStarted, "", "Going back from %s to %s, as requested", last.From.Revision, last.To.Revision)
	default:
		tell(v1alpha1.EventStarted, "", "Releasing %s in place of %s", last.To.Revision, last.From.Revision)
	}
	if last != nil {
		for _, verdict := range last.Verdicts {
			tell(v1alpha1.EventJudged, fmt.Sprint(verdict), "%s", release.DescribeVerdict(last, verdict))
		}
	}
	switch {
	case last == nil:
	case abortRequest(status) != nil:
		notices = append(notices, requestNotice(v1alpha1.EventAborted, "", *abortRequest(status)))
	case last.Unwind != nil:
		tell(v1alpha1.EventAborted, "", "The release of %s is being rolled back: %s", last.To.Revision, last.Unwind.Message)
	case last.Outcome == v1alpha1.OutcomeSucceeded && last.Reverses == "":
		tell(v1alpha1.EventSucceeded, "", "%s has been promoted, and is stable in place of %s", last.To.Revision, last.From.Revision)
	}
	switch ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); {
	case ready == nil:
	case ready.Reason == release.ReasonAwaitingPromotion:
		tell(v1alpha1.EventWaiting, status.Step, "%s, at step %s: %s", last.To.Revision, status.Step, status.Message)
	case status.Phase == v1alpha1.PhaseStalled:
		if !last.Active() {
			last = nil
		}
		tell(v1alpha1.EventStalled, ready.Reason+status.Step, "%s", status.Message)
	}
	return notices
}

func requestNotice(event v1alpha1.NoticeEvent, detail string, request v1alpha1.LogEntry) v1alpha1.Notice {
	return outbox.RequestNotice(event, detail, request, control.What(request))
}

// abortRequest returns the request for which the last release was rolled back, if it was.
func abortRequest(status *v1alpha1.RolloutStatus) *v1alpha1.LogEntry {
	if last := status.Release; last != nil && last.Unwind != nil && last.Unwind.Reason == v1alpha1.UnwindRequested {
		return status.LastEntry(last.ID, v1alpha1.Action.Aborts)
	}
	return nil
}

// newRequests returns a notice for each request that this status adds to the log.
// It leaves out an abort that rolls the release back, because the notice of that names the request already.
func newRequests(s *state.State) (notices []v1alpha1.Notice) {
	stored := &s.Rollout.Status
	for i, entry := range s.Status.Log {
		logged := slices.ContainsFunc(stored.Log, func(old v1alpha1.LogEntry) bool { return state.Equal(old, entry) })
		rollsBack := abortRequest(stored) == nil && abortRequest(&s.Status) == &s.Status.Log[i]
		if !logged && !rollsBack && !entry.Action.IsOutcome() {
			notices = append(notices, requestNotice(v1alpha1.EventRequested, fmt.Sprint(entry.Action, entry.Check, entry.At.UnixMicro()), entry))
		}
	}
	return notices
}

// post puts what is new into the outbox.
func post(s *state.State) {
	if len(s.Rollout.Spec.Notify) == 0 {
		s.Status.Outbox = nil
		return
	}
	s.Status.Outbox = outbox.Post(s.Status.Outbox, s.Rollout.Spec.Notify, news(&s.Rollout.Status), append(newRequests(s), news(&s.Status)...), s.Now)
}
