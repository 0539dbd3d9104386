package release

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/text"
)

// maxNotices is how many an outbox holds. A receiver that is further behind misses the oldest.
const maxNotices = 16

// news returns what a status has to tell.
func news(status v1alpha1.RolloutStatus) []v1alpha1.Notice {
	var notices []v1alpha1.Notice
	release := status.Release
	tell := func(event v1alpha1.NoticeEvent, detail, format string, args ...any) {
		notice := v1alpha1.Notice{Event: event, Message: text.Line(fmt.Sprintf(format, args...), 1024)}
		if release != nil {
			notice.Release = release.ID
		}
		notice.Key = names.Digest(8, string(event), notice.Release, detail)
		notices = append(notices, notice)
	}
	switch {
	case release == nil:
	case release.Reverses != "":
		tell(v1alpha1.EventAborted, "reversal", "%s is being undone, back to %s: %s", release.From.Revision, release.To.Revision, release.Reverses)
	case release.Undo:
		tell(v1alpha1.EventStarted, "", "Going back from %s to %s, as requested", release.From.Revision, release.To.Revision)
	default:
		tell(v1alpha1.EventStarted, "", "Releasing %s in place of %s, because the pod template has changed", release.To.Revision, release.From.Revision)
	}
	switch {
	case release == nil:
	case release.Unwind != nil:
		tell(v1alpha1.EventAborted, "", "The release of %s has been turned back: %s", release.To.Revision, release.Unwind.Message)
	case release.Outcome == v1alpha1.OutcomeSucceeded && release.Reverses == "":
		tell(v1alpha1.EventSucceeded, "", "%s has been promoted, and is stable in place of %s", release.To.Revision, release.From.Revision)
	}
	switch ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); {
	case ready == nil:
	case ready.Reason == reasonAwaitingPromotion:
		tell(v1alpha1.EventWaiting, status.Step, "%s, at step %s: %s", release.To.Revision, status.Step, status.Message)
	case status.Phase == v1alpha1.PhaseStalled:
		if !release.Active() {
			release = nil
		}
		tell(v1alpha1.EventStalled, ready.Reason+status.Step, "%s", status.Message)
	}
	return notices
}

// post puts what is new into the outbox. Being part of the status, a notice is stored with the change that it tells of, or not at all.
func (p *planner) post() {
	if len(p.Rollout.Spec.Notify) == 0 {
		p.Status.Outbox = nil
		return
	}
	if p.Status.Outbox == nil {
		p.Status.Outbox = &v1alpha1.Outbox{}
	}
	outbox := p.Status.Outbox
	var number int64
	if n := len(outbox.Notices); n > 0 {
		number = outbox.Notices[n-1].Number
	}
	deliveries := make([]v1alpha1.Delivery, len(p.Rollout.Spec.Notify))
	for i, receiver := range p.Rollout.Spec.Notify {
		// A new receiver hears only what happens from now on.
		deliveries[i] = v1alpha1.Delivery{Name: receiver.Name, Done: number}
		if at := slices.IndexFunc(outbox.Receivers, func(d v1alpha1.Delivery) bool { return d.Name == receiver.Name }); at >= 0 {
			deliveries[i] = outbox.Receivers[at]
		}
	}
	outbox.Receivers = deliveries
	// A stall that comes and goes is told of once an hour.
	told := append(news(p.Rollout.Status), filter(outbox.Notices, func(n v1alpha1.Notice) bool { return p.now.Sub(n.At.Time) < time.Hour })...)
	for _, notice := range news(p.Status) {
		if !slices.ContainsFunc(told, func(n v1alpha1.Notice) bool { return n.Key == notice.Key }) {
			number++
			notice.Number, notice.At = number, metav1.NewTime(p.now.Truncate(time.Second))
			outbox.Notices = append(outbox.Notices[max(len(outbox.Notices)-maxNotices+1, 0):], notice)
		}
	}
}
