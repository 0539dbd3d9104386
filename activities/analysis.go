package activities

import (
	"context"

	"sluice.dev/sluice/internal/engine/analyses"
)

// Analyses holds the activity of the Analysis workflow.
type Analyses struct{ *analyses.Controller }

// Measured is the result of Measure.
type Measured = analyses.Result

// Measure tries a new release's queries, stops the Jobs that are no longer needed, and takes the measurements that are due.
func (a *Analyses) Measure(ctx context.Context, key Key) (Measured, error) {
	changes, done := watch(ctx, &a.Waiters, key)
	defer done(false)
	return a.Reconcile(ctx, key, changes)
}
