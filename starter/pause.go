package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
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
		return c.askAndPrint(ctx, rollout, releaseID, control.Pause{})
	})
}
