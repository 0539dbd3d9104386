package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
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
		return c.askAndPrint(ctx, rollout, releaseID, abortRequest(force, c.liveTemplate(ctx, rollout)))
	})
}

// abortRequest takes the digest of the Deployment's template, if that is known: an
// abort must not report success while another template is about to be released.
func abortRequest(force bool, template string) request {
	return func(rollout *v1alpha1.Rollout, control *v1alpha1.Control) (string, error) {
		release := rollout.Status.Release
		replaced := template != "" && release != nil && template != release.Template
		switch {
		case !release.Active() && rollout.Status.AbortedRevision != "" && !replaced:
			control.Retry = false
			return fmt.Sprintf("Release %s of %s has already been aborted", control.Release, rollout.Name), nil
		case !release.Active():
			return "", fmt.Errorf("%s has no release under way; see `sluice status %[1]s`", rollout.Name)
		case release.Committed && release.Unwind == nil:
			return "", fmt.Errorf("release %s of %s is committed and only goes forward; to undo it, run `sluice undo %[2]s`", release.ID, rollout.Name)
		case replaced && !force:
			return "", fmt.Errorf("release %s of %s unwinds already, because the template has changed; to keep that one from being released, run `sluice undo %[2]s`",
				release.ID, rollout.Name)
		}
		control.Abort, control.Force, control.Retry = true, control.Force || force, false
		return fmt.Sprintf("Aborting release %s of %s", control.Release, rollout.Name), nil
	}
}
