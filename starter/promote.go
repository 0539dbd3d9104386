package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
)

func (c *cli) promote() *cobra.Command {
	var releaseID, check string
	var full bool
	var step int32
	command := &cobra.Command{
		Use:   "promote ROLLOUT",
		Short: "Move a release past the pause that it waits at",
		Long: `Move a release past the pause that it waits at, or end a ` + "`sluice pause`" + `.

The request names the release and the step, so it never opens a later gate.

With --step, it also waives a check that holds that step because it cannot tell.
The other checks still count, and ` + "`sluice history`" + ` records the waiver.`,
		Example: `  sluice promote web
  sluice promote web --step 3   # safe to repeat in a script
  sluice promote web --step 3 --check errors
  sluice promote web --full`,
	}
	releaseFlag(command, &releaseID)
	command.Flags().BoolVar(&full, "full", false, "skip all remaining steps; capacity and confirmation still apply")
	command.Flags().Int32Var(&step, "step", 0, "act only on the step with this number")
	command.Flags().StringVar(&check, "check", "", "with --step, the check to waive if several hold it, or if the step is a pause")
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		if step < 0 || (full && step != 0) {
			return usageError("--step takes a step's number, from 1, and does not go with --full")
		}
		if check != "" && step == 0 {
			return usageError("--check needs --step")
		}
		if full {
			return c.askAndPrint(ctx, rollout, releaseID, control.PromoteFull{})
		}
		return c.askAndPrint(ctx, rollout, releaseID, control.Promote{Step: step, Check: check})
	})
}
