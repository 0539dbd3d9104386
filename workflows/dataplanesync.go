package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
)

var dataplanes *activities.Dataplanes

// DataplaneSync keeps the Dataplanes, ZoneIngresses and ZoneEgresses of one namespace's Pods, in batches.
func DataplaneSync(ctx workflow.Context, key activities.Key) error {
	return serve(ctx, key, func() (next, error) {
		synced, err := retryOnConflict[activities.Synced](ctx, "Sync the Pods that have changed", dataplanes.SyncDataplanes, key)
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("Last created %d, updated %d and deleted %d; %d failed, as their Pods' events say",
			synced.Created, synced.Updated, synced.Deleted, synced.Failed))
		if synced.Again {
			return again, nil
		}
		return wait, err
	})
}
