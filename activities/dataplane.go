package activities

import (
	"context"

	"sluice.dev/sluice/internal/engine/dataplanes"
)

// Dataplanes holds the activity of the DataplaneSync workflow. Its keys have a namespace and no name.
type Dataplanes struct{ *dataplanes.Controller }

// Synced is the result of SyncDataplanes.
type Synced = dataplanes.Result

// SyncDataplanes brings the objects of a namespace's Pods up to date, batch after batch.
func (d *Dataplanes) SyncDataplanes(ctx context.Context, key Key) (synced Synced, _ error) {
	changes, done := watch(ctx, &d.Waiters, key)
	defer func() { done(synced.Again) }()
	return d.Reconcile(ctx, key, changes)
}
