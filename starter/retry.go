package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
)

func (c *cli) retry() *cobra.Command {
	var releaseID string
	command := &cobra.Command{
		Use:     "retry ROLLOUT",
		Short:   "Release an aborted revision again, from its first step",
		Example: "  sluice retry web --watch",
	}
	releaseFlag(command, &releaseID)
	watch := watchFlags(command)
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		rollout, done, err := c.ask(ctx, rollout, releaseID, retryRequest)
		if err != nil {
			return err
		}
		return c.printOrWatch(ctx, rollout, done, watch)
	})
}

func retryRequest(rollout *v1alpha1.Rollout, control *v1alpha1.Control) (string, error) {
	release := rollout.Status.Release
	if rollout.Status.AbortedRevision == "" && (!release.Active() || !control.Abort) {
		return "", fmt.Errorf("%s has no aborted revision to retry; see `sluice status %[1]s`", rollout.Name)
	}
	control.Retry = true
	revision := rollout.Status.AbortedRevision
	if revision == "" {
		revision = release.To.Revision
	}
	return fmt.Sprintf("Releasing %s again", revision), nil
}
