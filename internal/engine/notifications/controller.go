// Package notifications is the controller that sends the notices in the outbox of a Rollout or a Fleet.
package notifications

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/notify"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/secrets"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/outbox"
	"sluice.dev/sluice/internal/plan/write"
)

// Controller notifies the receivers of one kind of object.
type Controller struct {
	reconcile.Kube
	// Kind is write.Rollout or write.Fleet.
	Kind write.Kind
	// Egress bounds where notices may go.
	Egress egress.Policy
	// Link returns the page of a release's workflow or, with no release, of the object's.
	Link    func(object reconcile.Key, release string) string
	Waiters reconcile.Waiters
}

// Result counts the attempts that Reconcile has made.
type Result struct {
	Sent   int `json:"sent,omitempty"`
	Failed int `json:"failed,omitempty"`
}

// Due decides on the cache alone whether an object's receivers need their workflow.
func (c *Controller) Due(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	about, err := c.read(ctx, c.Cache.View, key)
	if about == nil {
		return reconcile.Due{}, err
	}
	due, next := outbox.Backlogs(about.outbox, about.receivers, c.Now())
	return reconcile.Due{Now: len(due) > 0, At: next}, nil
}

// Reconcile sends each receiver its notices, in order and at least once. No receiver waits for another.
func (c *Controller) Reconcile(ctx context.Context, key reconcile.Key) (total Result, _ error) {
	about, err := c.read(ctx, c.Client.Live, key)
	if about == nil {
		return total, err
	}
	due, _ := outbox.Backlogs(about.outbox, about.receivers, c.Now())
	results, errs := make([]Result, len(due)), make([]error, len(due))
	c.Parallel(len(due), func(i int) { results[i], errs[i] = c.deliver(ctx, about, due[i]) })
	for _, result := range results {
		total.Sent += result.Sent
		total.Failed += result.Failed
	}
	return total, errors.Join(errs...)
}

// Stall warns an object that notifying has panicked.
func (c *Controller) Stall(ctx context.Context, key reconcile.Key, cause *panics.Error) error {
	about, err := c.read(ctx, c.Cache.View, key)
	if about != nil {
		c.Events.Record(write.Warning(c.Kind, about, panics.Reason, "Notifying has run into %v", cause))
	}
	return err
}

// deliver sends one receiver's backlog up to the first failure. Its error is that of recording an attempt.
func (c *Controller) deliver(ctx context.Context, about *subject, backlog outbox.Backlog) (result Result, _ error) {
	receiver := backlog.Receiver
	for _, notice := range backlog.Notices {
		failure := c.send(ctx, about, receiver, notice)
		err := c.amend(ctx, about, func(stored *v1alpha1.Outbox) { outbox.Record(stored, receiver.Name, notice, failure, c.Now()) })
		if failure != nil {
			result.Failed++
			if backlog.Delivery.Attempts == 0 {
				c.Events.Record(write.Warning(c.Kind, about, "NotificationFailed", "Cannot notify %s, and will try again: %v", receiver.Name, failure))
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

// amend changes an object's outbox. It does nothing if the object has been deleted, or replaced by another of the same name.
func (c *Controller) amend(ctx context.Context, seen *subject, edit func(*v1alpha1.Outbox)) error {
	return c.Retry(ctx, reconcile.MaxPasses, func() error {
		current, err := c.read(ctx, c.Client.Live, reconcile.Key{Namespace: seen.GetNamespace(), Name: seen.GetName()})
		if current == nil || current.GetUID() != seen.GetUID() {
			return err
		}
		next := current.outbox.DeepCopy()
		if edit(next); equality.Semantic.DeepEqual(next, current.outbox) {
			return nil
		}
		return current.store(ctx, next)
	})
}

func (c *Controller) send(ctx context.Context, about *subject, receiver v1alpha1.Receiver, notice v1alpha1.Notice) error {
	reader := secrets.Reader{Source: c.Client, Namespace: about.GetNamespace()}
	var signingKey string
	address, err := reader.Value(ctx, receiver.URL)
	if err == nil && receiver.SigningKey != nil {
		signingKey, err = reader.Value(ctx, *receiver.SigningKey)
	}
	if err != nil {
		return err
	}
	sender := egress.Sender{Policy: c.Egress, Namespace: about.GetNamespace(), Addresses: c.Cache}
	message := notify.Message{
		ID:        fmt.Sprintf("%s-%d-%s", about.GetUID(), notice.Number, notice.Key),
		Event:     notice.Event,
		Time:      notice.At.UTC(),
		Namespace: about.GetNamespace(),
		Rollout:   about.GetName(),
		Release:   notice.Release,
		Text:      notice.Message,
		Action:    notice.Action,
		By:        notice.By,
		Reason:    notice.Reason,
		Link:      c.Link(reconcile.Key{Namespace: about.GetNamespace(), Name: about.GetName()}, notice.Release),
	}
	if c.Kind == write.Fleet {
		message.Rollout, message.Fleet = "", about.GetName()
	}
	return notify.Send(ctx, sender, receiver.Type, address, signingKey, message)
}
