package workflows

import (
	"strings"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/plan/text"
)

var analyses *activities.Analyses

// Analysis takes the measurements of a Rollout's analyses, each when it is due. The counts are in the Rollout's status.
func Analysis(ctx workflow.Context, key activities.Key) error {
	return serve(ctx, key, func() (next, error) {
		measured, err := call[activities.Measured](ctx, "Measure", analyses.Measure, key)
		for _, taken := range measured.Taken {
			note(ctx, taken)
		}
		lines := make([]string, len(measured.Lines))
		for i, line := range measured.Lines {
			lines[i] = "- " + text.Markdown(line)
		}
		workflow.SetCurrentDetails(ctx, strings.Join(lines, "\n"))
		then := wait
		if measured.WaitFor > 0 {
			if _, err = sleep(ctx, measured.WaitFor, "Wait for the next measurement"); err == nil {
				then = again
			}
		}
		if then == again && workflow.GetInfo(ctx).GetCurrentHistoryLength() > shortHistory {
			then = renew
		}
		return then, err
	})
}
