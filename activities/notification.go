package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/notify"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/write"
)

const (
	// maxBackoff is the longest wait between two attempts, and giveUpAfter the age at which a notice is dropped.
	maxBackoff, giveUpAfter = 5 * time.Minute, 24 * time.Hour
)

// Notifications holds the activity of the Notification workflow.
type Notifications struct {
	*Cluster
	Waiters reconcile.Waiters
	// Link returns the page of a release's workflow or, with no release, of the Rollout's.
	Link func(ReleaseKey) string
}

// Notified counts what Notify has done.
type Notified struct {
	Sent   int `json:"sent,omitempty"`
	Failed int `json:"failed,omitempty"`
}

// backlog is what one receiver has yet to be told.
type backlog struct {
	receiver v1alpha1.Receiver
	delivery v1alpha1.Delivery
	notices  []v1alpha1.Notice
}

func backlogs(rollout *v1alpha1.Rollout) (due []backlog, next time.Time) {
	if rollout == nil || rollout.Status.Outbox == nil {
		return nil, next
	}
	for _, delivery := range rollout.Status.Outbox.Receivers {
		at := slices.IndexFunc(rollout.Spec.Notify, func(r v1alpha1.Receiver) bool { return r.Name == delivery.Name })
		if at < 0 {
			continue
		}
		b := backlog{receiver: rollout.Spec.Notify[at], delivery: delivery}
		b.notices = slices.DeleteFunc(slices.Clone(rollout.Status.Outbox.Notices), func(n v1alpha1.Notice) bool {
			return n.Number <= delivery.Done || time.Since(n.At.Time) > giveUpAfter || (len(b.receiver.Events) > 0 && !slices.Contains(b.receiver.Events, n.Event))
		})
		switch retry := delivery.RetryAt; {
		case len(b.notices) == 0:
		case retry == nil || !retry.After(time.Now()):
			due = append(due, b)
		case next.IsZero() || retry.Time.Before(next):
			next = retry.Time
		}
	}
	return due, next
}

// Due decides on the cache alone whether a Rollout's receivers need their workflow. It is not an activity.
func (n *Notifications) Due(ctx context.Context, key Key) (reconcile.Due, error) {
	rollout, err := n.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	due, next := backlogs(rollout)
	return reconcile.Due{Now: len(due) > 0, At: next}, err
}

// Notify sends each receiver its notices, in order and at least once.
func (n *Notifications) Notify(ctx context.Context, key Key) (Notified, error) {
	defer heartbeat(ctx)()
	leave := n.Waiters.Watch(key).Close
	defer leave(false)
	rollout, err := n.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
	due, _ := backlogs(rollout)
	var done Notified
	var mu sync.Mutex
	var sending panics.WaitGroup
	for _, b := range due {
		sending.Go(func() {
			for _, notice := range b.notices {
				failure := n.send(ctx, rollout, b.receiver, notice)
				recordErr := n.amend(ctx, rollout, func(status *v1alpha1.RolloutStatus) { record(status.Outbox, b.receiver.Name, notice, failure) })
				mu.Lock()
				if err = errors.Join(err, recordErr); failure == nil {
					done.Sent++
				} else if done.Failed++; b.delivery.Attempts == 0 {
					n.Events.Record(write.Warning(write.Rollout, rollout, "NotificationFailed", "Cannot notify %s, and will try again: %v", b.receiver.Name, failure))
				}
				mu.Unlock()
				if failure != nil || recordErr != nil {
					return
				}
			}
		})
	}
	sending.Wait()
	return done, err
}

func record(outbox *v1alpha1.Outbox, receiver string, notice v1alpha1.Notice, failure error) {
	if outbox == nil {
		return
	}
	for i := range outbox.Receivers {
		switch d := &outbox.Receivers[i]; {
		case d.Name != receiver || d.Done >= notice.Number:
		case failure == nil:
			*d = v1alpha1.Delivery{Name: receiver, Done: notice.Number}
		default:
			retry := metav1.NewTime(time.Now().Add(min(time.Second<<min(d.Attempts, 10), maxBackoff)).Truncate(time.Second))
			d.Attempts, d.Failure, d.RetryAt = d.Attempts+1, failure.Error(), &retry
		}
	}
}

func (n *Notifications) send(ctx context.Context, rollout *v1alpha1.Rollout, receiver v1alpha1.Receiver, notice v1alpha1.Notice) error {
	var signingKey string
	address, err := n.secret(ctx, rollout.Namespace, receiver.URL)
	if err == nil && receiver.SigningKey != nil {
		signingKey, err = n.secret(ctx, rollout.Namespace, *receiver.SigningKey)
	}
	if err != nil {
		return err
	}
	return notify.Send(ctx, n.sender(rollout.Namespace), receiver.Type, address, signingKey, notify.Message{
		ID: fmt.Sprintf("%s-%d-%s", rollout.UID, notice.Number, notice.Key), Event: notice.Event, Time: notice.At.UTC(), Namespace: rollout.Namespace, Rollout: rollout.Name,
		Release: notice.Release, Text: notice.Message, Link: n.Link(ReleaseKey{Key{Namespace: rollout.Namespace, Name: rollout.Name}, notice.Release}),
	})
}
