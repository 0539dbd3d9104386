package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/fleet"
)

func (c *cli) abort() *cobra.Command {
	var releaseID string
	var force, revert bool
	command := &cobra.Command{
		Use:   "abort ROLLOUT|fleet/NAME",
		Short: "Send all traffic back to the stable pods, and remove the canary",
		Long: `Send all traffic back to the stable pods at once. If they have become fewer,
under a surge limit or in a StatefulSet, the traffic returns as they come back.

The canary's pods are deleted when every proxy has left them. The aborted
revision is not released again until you run ` + "`sluice retry`" + `.

For a Fleet, abort the canaries in every cluster. Then take the promoted members
back, in the reverse order of waves and groups, unless it has onFailure: Halt.`,
		Example: `  sluice abort web --reason "checkout returns 500s"
  sluice abort web --force   # if a proxy never answers
  sluice abort fleet/shop --reason "orders are dropping"`,
	}
	releaseFlag(command, &releaseID, actOnRelease)
	c.versionFlag(command, actOnVersion)
	c.reasonFlag(command)
	command.Flags().BoolVar(&force, "force", false, "delete the canary's pods without waiting for the proxies, a drain or more stable pods; requests may fail")
	command.Flags().BoolVar(&revert, "revert", false, "take a Fleet's promoted members back even with onFailure: Halt, or after its release has finished")
	c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		request := control.Abort{Force: force, Template: c.controller().TemplateDigest(ctx, rollout)}
		return c.ask(ctx, rollout, releaseID, request, &watchOptions{})
	})
	return c.orFleet(command, fleetCommand{rolloutFlags: []string{"force"}, fleetFlags: []string{"revert", "version"}, run: func(ctx context.Context, seen *v1alpha1.Fleet) error {
		return c.askFleet(ctx, seen, releaseID, fleet.Abort{Revert: revert}, &watchOptions{})
	}})
}
