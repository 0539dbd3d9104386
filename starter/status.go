package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
)

func (c *cli) status() *cobra.Command {
	command := &cobra.Command{
		Use:   "status ROLLOUT",
		Short: "Show a release's images, steps, weights and proxies",
		Long: `Show a release's images, steps, weights and proxies, the commands that move it
on, and its link in Temporal's UI.

With --watch, follow the release of the Deployment's current pod template until
that is stable. With --release too, follow that release and no other.`,
		Example: `  sluice status web
  kubectl apply -f web.yaml && sluice status web --watch --timeout 30m
  sluice status web --release "$id" --watch --until Paused`,
	}
	watch := watchFlags(command)
	releaseFlag(command, &watch.release, "the `ID` of the release to watch; without --watch, fail if it is not the current one")
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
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
}
