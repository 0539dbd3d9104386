package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
)

func (c *cli) status() *cobra.Command {
	command := &cobra.Command{
		Use:   "status ROLLOUT|fleet/NAME",
		Short: "Show a release's images, steps, weights and proxies",
		Long: `Show a release's images, steps, weights and proxies, the commands that move it
on, and its link in Temporal's UI.

With --watch, follow the release of the workload's current pod template until
that is stable. With --release too, follow that release and no other.

For a Fleet, show a grid of its clusters and Rollouts, and what it waits for. In a
pipeline, give --watch a --version, so that it cannot report on the one before.`,
		Example: `  sluice status web
  kubectl apply -f web.yaml && sluice status web --watch --timeout 30m
  sluice status web --release "$id" --watch --until Paused
  sluice status fleet/shop --watch --version 2026.52`,
	}
	watch := watchFlags(command)
	releaseFlag(command, &watch.release, "the `ID` of the release to watch; without --watch, fail if it is not the current one")
	c.versionFlag(command, "the `version` of a Fleet to watch; without --watch, fail if it is not the current one")
	c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		if watch.enabled {
			return c.watch(ctx, rollout, watch)
		}
		if current := rollout.Requests().Release; watch.release != "" && watch.release != current {
			refusal := fmt.Errorf("the current release of %s is %s, not %s; see `sluice history %[1]s`", rollout.Name, current, watch.release)
			return explainIfSuperseded(refusal, rollout, watch.release)
		}
		if c.output != "" {
			return c.printRollout(rollout, "")
		}
		return c.print(nil, newScreen(c.out).page(rollout, c.newDetails().of(ctx, rollout)))
	})
	return c.orFleet(command, fleetCommand{fleetFlags: []string{"version"}, run: func(ctx context.Context, shown *v1alpha1.Fleet) error {
		return c.fleetStatus(ctx, shown, watch)
	}})
}
