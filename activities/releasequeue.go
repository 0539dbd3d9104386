package activities

import (
	"context"

	"sluice.dev/sluice/internal/engine/releasequeue"
)

// ReleaseQueue holds the activity of the ReleaseQueue workflow.
type ReleaseQueue struct{ *releasequeue.Controller }

// AdmitReleases gives the free places under the ReleasePolicies' caps to the Rollouts that have waited longest.
func (q *ReleaseQueue) AdmitReleases(ctx context.Context, key Key) (releasequeue.Result, error) {
	_, done := watch(ctx, &q.Waiters, key)
	defer done(false)
	return q.Sync(ctx)
}
