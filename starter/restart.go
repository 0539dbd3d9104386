package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

func (c *cli) restart() *cobra.Command {
	command := &cobra.Command{
		Use:   "restart ROLLOUT",
		Short: "Replace all pods, through the steps",
		Long: `Replace all pods, through the steps.

It marks the template as ` + "`kubectl rollout restart`" + ` does, and works on a paused Deployment too.`,
		Example: "  sluice restart web --watch",
	}
	watch := watchFlags(command)
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		now := time.Now().UTC().Format(time.RFC3339Nano)
		return c.changeTemplate(ctx, rollout, "sluice restart at "+now, watch, func(d *workload.Deployment) (write.Fields, error) {
			if aborted := rollout.Status.AbortedRevision; aborted != "" && d.Template.Digest() == rollout.Status.ObservedTemplate {
				return nil, fmt.Errorf("a restart would release %s, which was aborted; run `sluice undo %s` first, or use `sluice retry %[2]s`",
					aborted, rollout.Name)
			}
			annotations := write.Fields{"kubectl.kubernetes.io/restartedAt": now}
			return write.Fields{"metadata": write.Fields{"annotations": annotations}}, nil
		})
	})
}
