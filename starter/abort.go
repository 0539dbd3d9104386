package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
)

func (c *cli) abort() *cobra.Command {
	var releaseID string
	var force bool
	command := &cobra.Command{
		Use:   "abort ROLLOUT",
		Short: "Send all traffic back to the stable pods, and remove the canary",
		Long: `Send all traffic back to the stable pods at once.

The canary's pods are deleted when every proxy has confirmed that. The aborted
revision is not released again until you run ` + "`sluice retry`" + `.`,
		Example: `  sluice abort web --reason "checkout returns 500s"
  sluice abort web --force   # if a proxy never answers`,
	}
	releaseFlag(command, &releaseID, actOnRelease)
	c.reasonFlag(command)
	command.Flags().BoolVar(&force, "force", false, "delete the canary's pods without waiting for the proxies; requests may fail")
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		request := control.Abort{Force: force, Template: c.controller().TemplateDigest(ctx, rollout)}
		return c.ask(ctx, rollout, releaseID, request, &watchOptions{})
	})
}
