package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/engine/releasequeue"
)

var releaseQueue *activities.ReleaseQueue

// ReleaseQueue keeps the status of a cluster's ReleasePolicies, and with it the places under their caps. Its key is empty.
func ReleaseQueue(ctx workflow.Context, key activities.Key) error {
	return serve(ctx, key, func() (next, error) {
		done, err := retryOnConflict[releasequeue.Result](ctx, "Admit the next releases", releaseQueue.AdmitReleases, key)
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("Places taken: %d. Each ReleasePolicy's status lists them.", done.Admitted))
		return wait, err
	})
}
