package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	engine "sluice.dev/sluice/internal/engine/control"
	"sluice.dev/sluice/internal/plan/control"
)

// controller carries out requests with the user's own rights. The CLI must be connected.
func (c *cli) controller() engine.Controller {
	return engine.Controller{Client: c.client, Namespace: c.namespace}
}

func releaseFlag(command *cobra.Command, id *string) {
	command.Flags().StringVar(id, "release", "", "act only if this is the ID of the current release")
}

func (c *cli) askAndPrint(ctx context.Context, rollout *v1alpha1.Rollout, releaseID string, request control.Request) error {
	result, err := c.controller().Ask(ctx, rollout, releaseID, request)
	if err != nil {
		return err
	}
	return c.printRollout(result.Rollout, result.Message)
}

// changeAndWatch changes the pod template, and follows the release of that very template if asked to.
func (c *cli) changeAndWatch(ctx context.Context, rollout *v1alpha1.Rollout, watch *watchOptions, edit engine.TemplateEdit) error {
	result, template, err := c.controller().ChangeTemplate(ctx, rollout.Name, edit)
	if err != nil {
		return err
	}
	watch.template = template.Digest()
	return c.printOrWatch(ctx, result.Rollout, result.Message, watch)
}
