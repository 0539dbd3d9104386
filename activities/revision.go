package activities

import (
	"context"

	"sluice.dev/sluice/internal/engine/revisions"
)

// Revisions holds the Revision workflow's activities for adopted workloads.
type Revisions struct{ Deployments, StatefulSets *revisions.Workloads }

// SyncRevisions gives each template of an adopted Deployment a revision, and collects garbage.
func (r *Revisions) SyncRevisions(ctx context.Context, key Key) (revisions.Result, error) {
	return syncHistory(ctx, r.Deployments, key)
}

// SyncStatefulSetRevisions does the same for an adopted StatefulSet.
func (r *Revisions) SyncStatefulSetRevisions(ctx context.Context, key Key) (revisions.Result, error) {
	return syncHistory(ctx, r.StatefulSets, key)
}

func syncHistory(ctx context.Context, histories *revisions.Workloads, key Key) (revisions.Result, error) {
	_, done := watch(ctx, &histories.Waiters, key)
	defer done(false)
	return histories.Sync(ctx, key)
}

// Components holds its activity for Components.
type Components struct{ *revisions.Components }

// SyncComponent creates a revision of a changed manifest, applies the revision that should run, and collects garbage.
func (c *Components) SyncComponent(ctx context.Context, key Key) (revisions.Result, error) {
	_, done := watch(ctx, &c.Waiters, key)
	defer done(false)
	return c.Sync(ctx, key)
}
