package activities

import (
	"context"

	"sluice.dev/sluice/internal/engine/notifications"
)

// Notifications holds the activity of the Notification workflow.
type Notifications struct{ *notifications.Controller }

// Notified is the result of Notify.
type Notified = notifications.Result

// Notify sends each receiver its notices, in order and at least once.
func (n *Notifications) Notify(ctx context.Context, key Key) (Notified, error) {
	_, done := watch(ctx, &n.Waiters, key)
	defer done(false)
	return n.Reconcile(ctx, key)
}

// FleetNotifications holds the activity of the FleetNotification workflow.
type FleetNotifications struct{ Notifications }

// NotifyOfFleet is Notify for the receivers of a Fleet.
func (n *FleetNotifications) NotifyOfFleet(ctx context.Context, key Key) (Notified, error) {
	return n.Notify(ctx, key)
}
