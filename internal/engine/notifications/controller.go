// Package notifications is the controller that sends the notices in a Rollout's outbox.
package notifications

import (
	"context"
	"errors"
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/notify"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/secrets"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/outbox"
	"sluice.dev/sluice/internal/plan/write"
)

// Controller notifies the receivers of Rollouts.
type Controller struct {
	reconcile.Kube
	// Egress bounds where notices may go.
	Egress egress.Policy
	// Link returns the page of a release's workflow or, with no release, of the Rollout's.
	Link    func(rollout reconcile.Key, release string) string
	Waiters reconcile.Waiters
}

// Result counts the attempts that Reconcile has made.
type Result struct {
	Sent   int `json:"sent,omitempty"`
	Failed int `json:"failed,omitempty"`
}

// Due decides on the cache alone whether a Rollout's receivers need their workflow.
func (c *Controller) Due(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	rollout, err := c.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return reconcile.Due{}, err
	}
	due, next := outbox.Backlogs(rollout, c.Now())
	return reconcile.Due{Now: len(due) > 0, At: next}, nil
}

// Reconcile sends each receiver its notices, in order and at least once. No receiver waits for another.
func (c *Controller) Reconcile(ctx context.Context, key reconcile.Key) (total Result, _ error) {
	rollout, err := c.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return total, err
	}
	due, _ := outbox.Backlogs(rollout, c.Now())
	results, errs := make([]Result, len(due)), make([]error, len(due))
	c.Parallel(len(due), func(i int) { results[i], errs[i] = c.deliver(ctx, rollout, due[i]) })
	for _, result := range results {
		total.Sent += result.Sent
		total.Failed += result.Failed
	}
	return total, errors.Join(errs...)
}

// Stall warns a Rollout that notifying has panicked.
func (c *Controller) Stall(ctx context.Context, key reconcile.Key, cause *panics.Error) error {
	return c.WarnRolloutOfPanic(ctx, key, "Notifying", cause)
}

// deliver sends one receiver's backlog up to the first failure. Its error is that of recording an attempt.
func (c *Controller) deliver(ctx context.Context, rollout *v1alpha1.Rollout, backlog outbox.Backlog) (result Result, _ error) {
	receiver := backlog.Receiver
	for _, notice := range backlog.Notices {
		failure := c.send(ctx, rollout, receiver, notice)
		err := c.AmendStatus(ctx, rollout, func(status *v1alpha1.RolloutStatus) {
			outbox.Record(status.Outbox, receiver.Name, notice, failure, c.Now())
		})
		if failure != nil {
			result.Failed++
			if backlog.Delivery.Attempts == 0 {
				c.Events.Record(write.Warning(write.Rollout, rollout, "NotificationFailed", "Cannot notify %s, and will try again: %v", receiver.Name, failure))
			}
			return result, err
		}
		result.Sent++
		if err != nil {
			return result, err
		}
	}
	return result, nil
}

func (c *Controller) send(ctx context.Context, rollout *v1alpha1.Rollout, receiver v1alpha1.Receiver, notice v1alpha1.Notice) error {
	reader := secrets.Reader{Source: c.Client, Namespace: rollout.Namespace}
	var signingKey string
	address, err := reader.Value(ctx, receiver.URL)
	if err == nil && receiver.SigningKey != nil {
		signingKey, err = reader.Value(ctx, *receiver.SigningKey)
	}
	if err != nil {
		return err
	}
	sender := egress.Sender{Policy: c.Egress, Namespace: rollout.Namespace, Addresses: c.Cache}
	return notify.Send(ctx, sender, receiver.Type, address, signingKey, notify.Message{
		ID:        fmt.Sprintf("%s-%d-%s", rollout.UID, notice.Number, notice.Key),
		Event:     notice.Event,
		Time:      notice.At.UTC(),
		Namespace: rollout.Namespace,
		Rollout:   rollout.Name,
		Release:   notice.Release,
		Text:      notice.Message,
		Action:    notice.Action,
		By:        notice.By,
		Reason:    notice.Reason,
		Link:      c.Link(reconcile.Key{Namespace: rollout.Namespace, Name: rollout.Name}, notice.Release),
	})
}
