package activities

import (
	"context"

	"sluice.dev/sluice/internal/engine/distributions"
)

// Distributions holds the activity of the Distribution workflow. Its keys have a namespace and no name.
type Distributions struct{ *distributions.Controller }

// Distributed is the result of TallyReports.
type Distributed = distributions.Result

// TallyReports writes the Reconciled condition of a namespace's resources, where it has changed.
func (d *Distributions) TallyReports(ctx context.Context, key Key) (Distributed, error) {
	_, done := watch(ctx, &d.Waiters, key)
	defer done(false)
	return d.Reconcile(ctx, key)
}
