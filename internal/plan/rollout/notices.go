package rollout

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
)

// maxNotices is how many an outbox holds. A receiver that is further behind misses the oldest.
const maxNotices = 16

// news returns what a status has to tell.
func news(status v1alpha1.RolloutStatus) []v1alpha1.Notice {
	var notices []v1alpha1.Notice
	last := status.Release
	tell := func(event v1alpha1.NoticeEvent, detail, format string, args ...any) {
		notice := v1alpha1.Notice{Event: event, Message: text.Line(fmt.Sprintf(format, args...), 1024)}
		if last != nil {
			notice.Release = last.ID
		}
		notice.Key = names.Digest(8, string(event), notice.Release, detail)
		notices = append(notices, notice)
	}
	switch {
	case last == nil:
	case last.Reverses != "":
		tell(v1alpha1.EventAborted, "reversal", "%s is being undone, back to %s: %s", last.From.Revision, last.To.Revision, last.Reverses)
	case last.Undo:
		tell(v1alpha1.EventStarted, "", "Going back from %s to %s, as requested", last.From.Revision, last.To.Revision)
	default:
		tell(v1alpha1.EventStarted, "", "Releasing %s in place of %s, because the pod template has changed", last.To.Revision, last.From.Revision)
	}
	switch {
	case last == nil:
	case last.Unwind != nil:
		tell(v1alpha1.EventAborted, "", "The release of %s has been turned back: %s", last.To.Revision, last.Unwind.Message)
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

// post puts what is new into the outbox. Being part of the status, a notice is stored with the change that it tells of, or not at all.
func post(s *state.State) {
	if len(s.Rollout.Spec.Notify) == 0 {
		s.Status.Outbox = nil
		return
	}
	if s.Status.Outbox == nil {
		s.Status.Outbox = &v1alpha1.Outbox{}
	}
	outbox := s.Status.Outbox
	var number int64
	if n := len(outbox.Notices); n > 0 {
		number = outbox.Notices[n-1].Number
	}
	deliveries := make([]v1alpha1.Delivery, len(s.Rollout.Spec.Notify))
	for i, receiver := range s.Rollout.Spec.Notify {
		// A new receiver hears only what happens from now on.
		deliveries[i] = v1alpha1.Delivery{Name: receiver.Name, Done: number}
		if at := slices.IndexFunc(outbox.Receivers, func(d v1alpha1.Delivery) bool { return d.Name == receiver.Name }); at >= 0 {
			deliveries[i] = outbox.Receivers[at]
		}
	}
	outbox.Receivers = deliveries
	// A stall that comes and goes is told of once an hour.
	told := append(news(s.Rollout.Status), list.Filter(outbox.Notices, func(n v1alpha1.Notice) bool { return s.Now.Sub(n.At.Time) < time.Hour })...)
	for _, notice := range news(s.Status) {
		if !slices.ContainsFunc(told, func(n v1alpha1.Notice) bool { return n.Key == notice.Key }) {
			number++
			notice.Number, notice.At = number, metav1.NewTime(s.Now.Truncate(time.Second))
			outbox.Notices = append(outbox.Notices[max(len(outbox.Notices)-maxNotices+1, 0):], notice)
		}
	}
}
