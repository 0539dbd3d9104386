package activities

import (
	"context"

	"sluice.dev/sluice/internal/engine/revisions"
)

// Revisions holds the Revision workflow's activity for adopted Deployments.
type Revisions struct{ *revisions.Deployments }

// SyncRevisions gives each template of an adopted Deployment a revision, and collects garbage.
func (r *Revisions) SyncRevisions(ctx context.Context, key Key) (revisions.Result, error) {
	_, done := watch(ctx, &r.Waiters, key)
	defer done(false)
	return r.Sync(ctx, key)
}

// Components holds its activity for Components.
type Components struct{ *revisions.Components }

// SyncComponent creates a revision of a changed manifest, applies the revision that should run, and collects garbage.
func (c *Components) SyncComponent(ctx context.Context, key Key) (revisions.Result, error) {
	_, done := watch(ctx, &c.Waiters, key)
	defer done(false)
	return c.Sync(ctx, key)
}
