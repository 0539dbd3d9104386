package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// request changes what is asked of a Rollout's release, and says what it did.
type request func(rollout *v1alpha1.Rollout, control *v1alpha1.Control) (string, error)

func releaseFlag(command *cobra.Command, id *string) {
	command.Flags().StringVar(id, "release", "", "act only if this is the ID of the current release")
}

// ask records a request in spec.control, on condition that the Rollout is as the
// request saw it. After a conflict it decides again, but never for another release.
func (c *cli) ask(ctx context.Context, rollout *v1alpha1.Rollout, releaseID string, decide request) (*v1alpha1.Rollout, string, error) {
	for attempt := 1; ; attempt++ {
		// After a restore there may be an abort to retry, and no release.
		if rollout.Status.Release == nil && rollout.Status.AbortedRevision == "" {
			return nil, "", fmt.Errorf("%s has had no release; start one with `sluice start %[1]s --image IMAGE`", rollout.Name)
		}
		control := rollout.Requests()
		if releaseID != "" && releaseID != control.Release {
			return nil, "", fmt.Errorf("the release of %s is now %s, not %s; see `sluice status %[1]s`", rollout.Name, control.Release, releaseID)
		}
		releaseID = control.Release
		done, err := decide(rollout, &control)
		if err != nil || equality.Semantic.DeepEqual(control, rollout.Requests()) {
			return rollout, done, err
		}
		err = c.client.Do(ctx, write.Patch(write.Rollout, rollout, nil, write.Fields{"control": replacing(control)}, "record the request"))
		if err != nil && (!apierrors.IsConflict(err) || attempt == 20) {
			return nil, "", err
		}
		recorded := err == nil
		if rollout, err = c.rollout(ctx, rollout.Name); err != nil || recorded {
			return rollout, done, err
		}
	}
}

func (c *cli) askAndPrint(ctx context.Context, rollout *v1alpha1.Rollout, releaseID string, decide request) error {
	rollout, done, err := c.ask(ctx, rollout, releaseID, decide)
	if err != nil {
		return err
	}
	return c.printRollout(rollout, done)
}

// replacing names every field, so that a merge patch leaves none of an earlier release's behind.
func replacing(control v1alpha1.Control) write.Fields {
	fields := write.Fields{
		"release": control.Release, "pause": control.Pause, "promoteStep": control.PromoteStep, "promoteFull": control.PromoteFull,
		"abort": control.Abort, "force": control.Force, "retry": control.Retry, "undoTo": string(control.UndoTo),
	}
	for name, value := range fields {
		if value == false || value == int32(0) || value == "" {
			fields[name] = nil
		}
	}
	// Without any, this is null too.
	fields["waive"] = control.Waive
	return fields
}

// steerable says why a release can no longer be paused or promoted, if it cannot.
func steerable(rollout *v1alpha1.Rollout) error {
	switch release := rollout.Status.Release; {
	case !release.Active():
		return fmt.Errorf("%s has no release under way; see `sluice status %[1]s`", rollout.Name)
	case release.Unwind != nil || rollout.Requests().Abort:
		return fmt.Errorf("release %s of %s is being turned back; see `sluice status %[2]s`", release.ID, rollout.Name)
	case release.Committed:
		return fmt.Errorf("release %s of %s is past its steps and finishes by itself", release.ID, rollout.Name)
	default:
		return nil
	}
}
