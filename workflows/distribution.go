package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
)

var distributions *activities.Distributions

// Distribution aggregates distribution reports into the Reconciled condition of one namespace's resources.
// It carries nothing from run to run: the reports and the conditions are all its state.
func Distribution(ctx workflow.Context, key activities.Key) error {
	return serve(ctx, key, func() (next, error) {
		done, err := retryOnConflict[activities.Distributed](ctx, "Tally the reports", distributions.TallyReports, key)
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("Conditions last written: %d", done.Written))
		if workflow.GetInfo(ctx).GetCurrentHistoryLength() > shortHistory {
			return renew, err
		}
		return wait, err
	})
}
