package workflows

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
)

var (
	notifications      *activities.Notifications
	fleetNotifications *activities.FleetNotifications
)

// Notification empties a Rollout's outbox. No release waits for it.
func Notification(ctx workflow.Context, key activities.Key) error {
	return emptyOutbox(ctx, key, notifications.Notify)
}

// FleetNotification empties a Fleet's outbox.
func FleetNotification(ctx workflow.Context, key activities.Key) error {
	return emptyOutbox(ctx, key, fleetNotifications.NotifyOfFleet)
}

func emptyOutbox(ctx workflow.Context, key activities.Key, activity func(context.Context, activities.Key) (activities.Notified, error)) error {
	return serve(ctx, key, func() (next, error) {
		done, err := retryOnConflict[activities.Notified](ctx, "Notify the receivers", activity, key)
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("Last sent %d; %d failed, as status.outbox says", done.Sent, done.Failed))
		return wait, err
	})
}
