package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/fleet"
)

func (c *cli) retry() *cobra.Command {
	var releaseID string
	command := &cobra.Command{
		Use:   "retry ROLLOUT|fleet/NAME",
		Short: "Release an aborted revision again, from its first step",
		Long: `Release an aborted revision again, from its first step.

For a Fleet, release its last version again, from the first wave. Members that
have it already count as done.`,
		Example: `  sluice retry web --reason "the database is back" --watch
  sluice retry fleet/shop --watch`,
	}
	releaseFlag(command, &releaseID, actOnRelease)
	c.versionFlag(command, actOnVersion)
	c.reasonFlag(command)
	watch := watchFlags(command)
	c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		result, err := c.controller().Ask(ctx, rollout, releaseID, control.Retry{})
		if err != nil {
			return err
		}
		return c.printStarted(ctx, result.Rollout, result.Message, watch)
	})
	return c.orFleet(command, fleetCommand{fleetFlags: []string{"version"}, run: func(ctx context.Context, seen *v1alpha1.Fleet) error {
		return c.askFleet(ctx, seen, releaseID, fleet.Retry{}, watch)
	}})
}
