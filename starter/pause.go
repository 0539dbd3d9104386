package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/fleet"
)

func (c *cli) pause() *cobra.Command {
	var releaseID string
	command := &cobra.Command{
		Use:   "pause ROLLOUT|fleet/NAME",
		Short: "Stop a release at its current weight until you run `sluice promote`",
		Long:  "Stop a release at its current weight until you run `sluice promote`.\n\nFor a Fleet, keep every canary at its weight, and start no further member.",
		Example: `  sluice pause web --reason "waiting for the database team"
  sluice pause fleet/shop`,
	}
	releaseFlag(command, &releaseID, actOnRelease)
	c.versionFlag(command, actOnVersion)
	c.reasonFlag(command)
	c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		return c.ask(ctx, rollout, releaseID, control.Pause{}, &watchOptions{})
	})
	return c.orFleet(command, fleetCommand{fleetFlags: []string{"version"}, run: func(ctx context.Context, seen *v1alpha1.Fleet) error {
		return c.askFleet(ctx, seen, releaseID, fleet.Pause{}, &watchOptions{})
	}})
}
