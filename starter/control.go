package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
	engine "sluice.dev/sluice/internal/engine/control"
	"sluice.dev/sluice/internal/plan/control"
)

// controller carries out requests with the user's own rights. The CLI must be connected.
func (c *cli) controller() engine.Controller {
	return engine.Controller{Client: c.client, Namespace: c.namespace, Reason: c.reason}
}

const actOnRelease = "act only if this is the `ID` of the current release"

func releaseFlag(command *cobra.Command, id *string, usage string) {
	command.Flags().Func("release", usage, func(value string) error {
		// An unset variable in a script must not turn the guard off.
		if *id = strings.TrimSpace(value); *id == "" {
			return errors.New("the ID is empty; take it from .status.release.id in the output of `sluice start -o json`")
		}
		return nil
	})
}

func (c *cli) reasonFlag(command *cobra.Command) {
	command.Flags().StringVar(&c.reason, "reason", "", "why you do this; it goes into the history and the notifications, with your user name")
}

func (c *cli) checkReason() error {
	c.reason = strings.TrimSpace(c.reason)
	if length := utf8.RuneCountInString(c.reason); length > v1alpha1.MaxReason {
		return usageError(fmt.Sprintf("nothing was done, because --reason has %d characters; shorten it to %d", length, v1alpha1.MaxReason))
	}
	return nil
}

// ask makes a request about a release, and follows that very release if asked to.
func (c *cli) ask(ctx context.Context, rollout *v1alpha1.Rollout, releaseID string, request control.Request, watch *watchOptions) error {
	result, err := c.controller().Ask(ctx, rollout, releaseID, request)
	current := rollout.Requests().Release
	watch.release = cmp.Or(releaseID, current)
	_, refused := errors.AsType[control.Refusal](err)
	switch {
	case refused && watch.enabled && releaseID != "" && (releaseID != current || !rollout.Status.Release.Position().Forward()):
		// The job's release is over or is being rolled back, and the exit code must say how it ends.
		return c.watch(ctx, rollout, watch)
	case refused:
		return explainIfSuperseded(err, rollout, releaseID)
	case err != nil:
		return err
	}
	return c.printOrWatch(ctx, result.Rollout, result.Message, watch)
}

// explainIfSuperseded adds to a refusal that the release of --release was superseded, if it was. That has an exit code of its own.
func explainIfSuperseded(refusal error, rollout *v1alpha1.Rollout, releaseID string) error {
	end := outcomeOf(rollout, releaseID)
	if end == nil || v1alpha1.Outcome(end.Action) != v1alpha1.OutcomeSuperseded {
		return refusal
	}
	return exitWith(exitSuperseded, "%s was superseded: %v", end.Revision, refusal)
}

// changeAndWatch changes the pod template, and follows the release of that very template if asked to.
func (c *cli) changeAndWatch(ctx context.Context, rollout *v1alpha1.Rollout, watch *watchOptions, edit engine.TemplateEdit) error {
	result, template, err := c.controller().ChangeTemplate(ctx, rollout.Name, edit)
	if err != nil {
		return err
	}
	watch.template, watch.unstamped = template.Digest(), template.Unstamped().Digest()
	return c.printStarted(ctx, result.Rollout, result.Message, watch)
}
