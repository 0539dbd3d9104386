package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
)

func (c *cli) pause() *cobra.Command {
	var releaseID string
	command := &cobra.Command{
		Use:     "pause ROLLOUT",
		Short:   "Hold a release where it is, until `sluice promote`",
		Example: "  sluice pause web",
	}
	releaseFlag(command, &releaseID)
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		return c.askAndPrint(ctx, rollout, releaseID, pauseRequest)
	})
}

func pauseRequest(rollout *v1alpha1.Rollout, control *v1alpha1.Control) (string, error) {
	control.Pause = true
	return fmt.Sprintf("Paused release %s of %s at %d%%", control.Release, rollout.Name, rollout.Status.RequestedWeight), steerable(rollout)
}
