package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
)

var notifications *activities.Notifications

// Notification empties a Rollout's outbox. No release waits for it.
func Notification(ctx workflow.Context, key activities.Key) error {
	return serve(ctx, key, func() (next, error) {
		done, err := retryOnConflict[activities.Notified](ctx, "Notify the receivers", notifications.Notify, key)
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("Last sent %d; %d failed, as the Rollout's status.outbox says", done.Sent, done.Failed))
		return wait, err
	})
}
