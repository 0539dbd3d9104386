package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/workload"
)

func (c *cli) restart() *cobra.Command {
	command := &cobra.Command{
		Use:   "restart ROLLOUT",
		Short: "Replace all pods, by releasing the same template again",
		Long: `Replace all pods, by releasing the same template again through all its steps.

It annotates the template as ` + "`kubectl rollout restart`" + ` does, and works on a workload that Sluice holds too.`,
		Example: "  sluice restart web --watch",
	}
	watch := watchFlags(command)
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		return c.changeAndWatch(ctx, rollout, watch, func(adopted *v1alpha1.Rollout, d *workload.Workload) (control.TemplateChange, error) {
			return control.Restart(adopted, d, time.Now())
		})
	})
}
