package workflows

import (
	"cmp"
	"strings"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
)

var analyses *activities.Analyses

// Analysis takes the measurements of a Rollout's analyses, each when it is due. The counts are in the Rollout's status.
func Analysis(ctx workflow.Context, key activities.Key) error {
	return serve(ctx, key, func() (next, error) {
		measured, err := retryOnConflict[activities.Measured](ctx, "Measure", analyses.Measure, key)
		workflow.SetCurrentDetails(ctx, bullets(measured.Lines))
		if err != nil {
			return wait, err
		}
		summary := "Wait for changes"
		if measured.WaitFor > 0 {
			summary = "Wait for the next measurement"
		}
		switch woken, err := sleep(ctx, cmp.Or(measured.WaitFor, linger), afterMeasurements(summary, measured.Taken)); {
		case err != nil || (!woken && measured.WaitFor == 0):
			return end, err
		case workflow.GetInfo(ctx).GetCurrentHistoryLength() > shortHistory:
			return renew, nil
		default:
			return again, nil
		}
	})
}

// afterMeasurements adds what has been measured to a summary, which is what the UI's timeline shows.
func afterMeasurements(summary string, taken []string) string {
	if len(taken) == 0 {
		return summary
	}
	return summary + " (after " + strings.Join(taken, "; ") + ")"
}
