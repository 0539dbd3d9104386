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
		Short: "Take all traffic off the canary, and remove it",
		Long: `Take all traffic off the canary at once.

Its pods go when every proxy has confirmed that. The revision is not released
again until ` + "`sluice retry`" + ` or a new template.`,
		Example: `  sluice abort web
  sluice abort web --force   # a proxy stays silent`,
	}
	releaseFlag(command, &releaseID)
	command.Flags().BoolVar(&force, "force", false, "remove the canary's pods without waiting for proxies; requests may fail")
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		return c.askAndPrint(ctx, rollout, releaseID, control.Abort{Force: force, Template: c.controller().TemplateDigest(ctx, rollout)})
	})
}
