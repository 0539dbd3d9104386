package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
)

func (c *cli) retry() *cobra.Command {
	var releaseID string
	command := &cobra.Command{
		Use:     "retry ROLLOUT",
		Short:   "Release an aborted revision again, from its first step",
		Example: `  sluice retry web --reason "the database is back" --watch`,
	}
	releaseFlag(command, &releaseID, actOnRelease)
	c.reasonFlag(command)
	watch := watchFlags(command)
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		result, err := c.controller().Ask(ctx, rollout, releaseID, control.Retry{})
		if err != nil {
			return err
		}
		return c.printStarted(ctx, result.Rollout, result.Message, watch)
	})
}
