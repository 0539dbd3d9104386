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
		Short:   "Stop a release at its current weight until you run `sluice promote`",
		Example: `  sluice pause web --reason "waiting for the database team"`,
	}
	releaseFlag(command, &releaseID, actOnRelease)
	c.reasonFlag(command)
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		return c.ask(ctx, rollout, releaseID, control.Pause{}, &watchOptions{})
	})
}
