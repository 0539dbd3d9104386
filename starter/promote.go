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
		Long: `Move a release past the pause that it waits at, or resume it after ` + "`sluice pause`" + `.

The request names the release and the step, so it cannot end a later pause by
accident.

With --step, it does not resume a release after ` + "`sluice pause`" + `, so a
pipeline cannot override the person on call. It also waives a check that blocks
that step because it is inconclusive. The other checks still count, and
` + "`sluice history`" + ` records the waiver.`,
		Example: `  sluice promote web --reason "smoke tests passed"
  sluice promote web --release "$id" --watch
  sluice promote web --step 3   # safe to repeat in a script
  sluice promote web --step 3 --check errors
  sluice promote web --full`,
	}
	releaseFlag(command, &releaseID, actOnRelease)
	c.reasonFlag(command)
	watch := watchFlags(command)
	command.Flags().BoolVar(&full, "full", false, "skip all remaining steps; the release still waits for ready pods and for the proxies")
	command.Flags().Int32Var(&step, "step", 0, "act only on the step with this number")
	command.Flags().StringVar(&check, "check", "", "with --step, the check to waive; needed if several are inconclusive, or if the step is a pause")
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		if command.Flags().Changed("step") && (step < 1 || full) {
			return usageError("--step takes the number of a step, counted from 1, and cannot be used with --full")
		}
		if check != "" && step == 0 {
			return usageError("--check needs --step")
		}
		if full {
			return c.ask(ctx, rollout, releaseID, control.PromoteFull{}, watch)
		}
		return c.ask(ctx, rollout, releaseID, control.Promote{Step: step, Check: check}, watch)
	})
}
