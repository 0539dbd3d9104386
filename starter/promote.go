package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
)

func (c *cli) promote() *cobra.Command {
	var releaseID string
	var full bool
	var step int32
	command := &cobra.Command{
		Use:   "promote ROLLOUT",
		Short: "Move a release past the pause that it waits at",
		Long: `Move a release past the pause that it waits at, or end a ` + "`sluice pause`" + `.

The request names the release and the step, so it never opens a later gate.`,
		Example: `  sluice promote web
  sluice promote web --step 3   # safe to repeat in a script
  sluice promote web --full`,
	}
	releaseFlag(command, &releaseID)
	command.Flags().BoolVar(&full, "full", false, "skip all remaining steps; capacity and confirmation still apply")
	command.Flags().Int32Var(&step, "step", 0, "act only on the pause with this step number")
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		if step < 0 || (full && step != 0) {
			return usageError("--step takes a step's number, from 1, and does not go with --full")
		}
		if full {
			return c.askAndPrint(ctx, rollout, releaseID, promoteFully)
		}
		return c.askAndPrint(ctx, rollout, releaseID, promoteStep(step))
	})
}

func promoteFully(rollout *v1alpha1.Rollout, control *v1alpha1.Control) (string, error) {
	control.PromoteFull, control.Pause = true, false
	return fmt.Sprintf("Promoting release %s of %s past all its steps", control.Release, rollout.Name), steerable(rollout)
}

// promoteStep promotes one step: the one given or, with 0, the one first seen.
func promoteStep(step int32) request {
	named := step != 0
	return func(rollout *v1alpha1.Rollout, control *v1alpha1.Control) (string, error) {
		release := rollout.Status.Release
		if release != nil && step != 0 && step < release.Step && release.Unwind == nil && (named || !control.Pause) {
			return fmt.Sprintf("Release %s of %s is already past step %d", release.ID, rollout.Name, step), nil
		}
		if err := steerable(rollout); err != nil {
			return "", err
		}
		if step == 0 {
			step = release.Step
		}
		switch {
		case control.Pause && !named:
			// Only that: whoever paused by hand has not thereby approved a gate.
			control.Pause = false
			return fmt.Sprintf("Resumed release %s of %s", release.ID, rollout.Name), nil
		case release.Stage == v1alpha1.StagePausing && step == release.Step:
			control.PromoteStep, control.Pause = step, false
			return fmt.Sprintf("Promoted release %s of %s past step %d", release.ID, rollout.Name, step), nil
		default:
			return "", fmt.Errorf("release %s of %s is not waiting at a pause in step %d (%s); wait for it, or skip all steps with --full",
				release.ID, rollout.Name, step, rollout.Status.Message)
		}
	}
}
