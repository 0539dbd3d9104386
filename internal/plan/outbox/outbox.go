// Package outbox keeps the notices of a Rollout or a Fleet. It decides what each receiver has yet to be sent, and when to try again.
package outbox

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

const (
	// maxBackoff is the longest wait between two attempts.
	maxBackoff = 5 * time.Minute
	// giveUpAfter is the age at which a notice is dropped.
	giveUpAfter = 24 * time.Hour
)

// Backlog is what one receiver has yet to be sent, oldest first.
type Backlog struct {
	Receiver v1alpha1.Receiver
	Delivery v1alpha1.Delivery
	Notices  []v1alpha1.Notice
}

// Backlogs returns the backlogs that are due, and the time of the first retry after those.
func Backlogs(outbox *v1alpha1.Outbox, receivers []v1alpha1.Receiver, now time.Time) (due []Backlog, next time.Time) {
	if outbox == nil {
		return nil, next
	}
	for _, delivery := range outbox.Receivers {
		at := slices.IndexFunc(receivers, func(r v1alpha1.Receiver) bool { return r.Name == delivery.Name })
		if at < 0 {
			continue
		}
		backlog := Backlog{Receiver: receivers[at], Delivery: delivery}
		for _, notice := range outbox.Notices {
			wanted := len(backlog.Receiver.Events) == 0 || slices.Contains(backlog.Receiver.Events, notice.Event)
			if wanted && notice.Number > delivery.Done && now.Sub(notice.At.Time) <= giveUpAfter {
				backlog.Notices = append(backlog.Notices, notice)
			}
		}
		switch retry := delivery.RetryAt; {
		case len(backlog.Notices) == 0:
		case retry == nil || !retry.After(now):
			due = append(due, backlog)
		case next.IsZero() || retry.Time.Before(next):
			next = retry.Time
		}
	}
	return due, next
}

// Record notes an attempt to send a notice. Each failure doubles the wait before the next attempt.
func Record(outbox *v1alpha1.Outbox, receiver string, notice v1alpha1.Notice, failure error, now time.Time) {
	if outbox == nil {
		return
	}
	for i := range outbox.Receivers {
		switch d := &outbox.Receivers[i]; {
		case d.Name != receiver || d.Done >= notice.Number:
		case failure == nil:
			*d = v1alpha1.Delivery{Name: receiver, Done: notice.Number}
		default:
			backoff := min(time.Second<<min(d.Attempts, 10), maxBackoff)
			d.Attempts, d.Failure, d.RetryAt = d.Attempts+1, failure.Error(), new(metav1.NewTime(now.Add(backoff).Truncate(time.Second)))
		}
	}
}
