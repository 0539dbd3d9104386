package outbox

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/text"
)

// maxNotices is how many an outbox holds. A receiver that is further behind misses the oldest.
const maxNotices = 16

// NewNotice returns a notice. The detail tells it from others of the same event and release.
func NewNotice(event v1alpha1.NoticeEvent, release, detail, message string) v1alpha1.Notice {
	return v1alpha1.Notice{Event: event, Release: release, Message: text.Line(message, 1024), Key: names.Digest(8, string(event), release, detail)}
}

// RequestNotice says who has requested what, when and why.
func RequestNotice(event v1alpha1.NoticeEvent, detail string, request v1alpha1.LogEntry, what string) v1alpha1.Notice {
	who := control.Who(request)
	message := fmt.Sprintf("At %s UTC, %s %s", request.At.UTC().Format(time.DateTime), who, what)
	notice := NewNotice(event, request.Release, detail, control.WithReason(message, request))
	notice.Action, notice.Reason = request.Action, request.Reason
	if request.By != "" {
		notice.By = who
	}
	return notice
}

// Post returns an outbox with those of the news added that the stored status has not told already. It may modify the given one.
// Being part of the status, a notice is stored with the change that it tells of, or not at all.
func Post(outbox *v1alpha1.Outbox, receivers []v1alpha1.Receiver, told, news []v1alpha1.Notice, now time.Time) *v1alpha1.Outbox {
	if len(receivers) == 0 {
		return nil
	}
	if outbox == nil {
		outbox = &v1alpha1.Outbox{}
	}
	var number int64
	if n := len(outbox.Notices); n > 0 {
		number = outbox.Notices[n-1].Number
	}
	deliveries := make([]v1alpha1.Delivery, len(receivers))
	for i, receiver := range receivers {
		// A new receiver hears only what happens from now on.
		deliveries[i] = v1alpha1.Delivery{Name: receiver.Name, Done: number}
		if at := slices.IndexFunc(outbox.Receivers, func(d v1alpha1.Delivery) bool { return d.Name == receiver.Name }); at >= 0 {
			deliveries[i] = outbox.Receivers[at]
		}
	}
	outbox.Receivers = deliveries
	// A stall that comes and goes is told of once an hour.
	told = append(told, list.Filter(outbox.Notices, func(n v1alpha1.Notice) bool { return now.Sub(n.At.Time) < time.Hour })...)
	for _, notice := range news {
		if !slices.ContainsFunc(told, func(n v1alpha1.Notice) bool { return n.Key == notice.Key }) {
			number++
			notice.Number, notice.At = number, metav1.NewTime(now.Truncate(time.Second))
			outbox.Notices = append(outbox.Notices[max(len(outbox.Notices)-maxNotices+1, 0):], notice)
		}
	}
	return outbox
}

// Warnings names the receivers that cannot be notified.
func Warnings(outbox *v1alpha1.Outbox) (warnings []string) {
	if outbox == nil {
		return nil
	}
	for _, delivery := range list.Filter(outbox.Receivers, func(d v1alpha1.Delivery) bool { return d.Failure != "" }) {
		warnings = append(warnings, fmt.Sprintf("Receiver %s cannot be notified: %s", delivery.Name, delivery.Failure))
	}
	return warnings
}
