package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"sluice.dev/sluice/api/v1alpha1"
)

func (c *cli) promote() *cobra.Command {
	var releaseID, check string
	var full bool
	var step int32
	command := &cobra.Command{
		Use:   "promote ROLLOUT",
		Short: "Move a release past the pause that it waits at",
		Long: `Move a release past the pause that it waits at, or end a ` + "`sluice pause`" + `.

The request names the release and the step, so it never opens a later gate.

With --step, it also waives a check that holds that step because it cannot tell.
The other checks still count, and ` + "`sluice history`" + ` records the waiver.`,
		Example: `  sluice promote web
  sluice promote web --step 3   # safe to repeat in a script
  sluice promote web --step 3 --check errors
  sluice promote web --full`,
	}
	releaseFlag(command, &releaseID)
	command.Flags().BoolVar(&full, "full", false, "skip all remaining steps; capacity and confirmation still apply")
	command.Flags().Int32Var(&step, "step", 0, "act only on the step with this number")
	command.Flags().StringVar(&check, "check", "", "with --step, the check to waive if several hold it, or if the step is a pause")
	return c.onRollout(command, func(ctx context.Context, rollout *v1alpha1.Rollout) error {
		if step < 0 || (full && step != 0) {
			return usageError("--step takes a step's number, from 1, and does not go with --full")
		}
		if check != "" && step == 0 {
			return usageError("--check needs --step")
		}
		if full {
			return c.askAndPrint(ctx, rollout, releaseID, promoteFully)
		}
		return c.askAndPrint(ctx, rollout, releaseID, promoteStep(step, check))
	})
}

func promoteFully(rollout *v1alpha1.Rollout, control *v1alpha1.Control) (string, error) {
	control.PromoteFull, control.Pause = true, false
	return fmt.Sprintf("Promoting release %s of %s past all its steps", control.Release, rollout.Name), steerable(rollout)
}

// promoteStep promotes one step: the one given or, with 0, the one first seen.
func promoteStep(step int32, check string) request {
	named := step != 0
	return func(rollout *v1alpha1.Rollout, control *v1alpha1.Control) (string, error) {
		release := rollout.Status.Release
		if release != nil && step != 0 && step < release.Step && release.Unwind == nil && (named || !control.Pause) {
			return fmt.Sprintf("Release %s of %s is already past step %d", release.ID, rollout.Name, step), nil
		}
		if err := steerable(rollout); err != nil {
			return "", err
		}
		if step == 0 {
			step = release.Step
		}
		switch {
		case control.Pause && !named:
			// Only that: whoever paused by hand has not thereby approved a gate.
			control.Pause = false
			return fmt.Sprintf("Resumed release %s of %s", release.ID, rollout.Name), nil
		case named && step == release.Step && (check != "" || release.Stage != v1alpha1.StagePausing):
			return waive(rollout, control, check)
		case step == release.Step && release.Stage != v1alpha1.StagePausing && len(holding(rollout, "")) > 0:
			return "", fmt.Errorf("a check that cannot tell holds step %d of release %s; to waive it, run `sluice promote %s --step %[1]d`", step, release.ID, rollout.Name)
		case release.Stage == v1alpha1.StagePausing && step == release.Step:
			control.PromoteStep, control.Pause = step, false
			return fmt.Sprintf("Promoted release %s of %s past step %d", release.ID, rollout.Name, step), nil
		default:
			return "", notWaiting(rollout, step)
		}
	}
}

// waive waives the check with a name or, with none, the only one that holds the current step.
func waive(rollout *v1alpha1.Rollout, control *v1alpha1.Control, name string) (string, error) {
	release, held := rollout.Status.Release, holding(rollout, name)
	// A script that repeats the command must not waive a second check by that.
	for _, waiver := range control.Waive {
		if waiver.Step == release.Step && (name == "" || name == waiver.Check) {
			return fmt.Sprintf("Check %s has been waived at step %d; to waive another, name it with --check", waiver.Check, release.Step), nil
		}
	}
	switch {
	case len(held) == 0 && name != "":
		return "", fmt.Errorf("no check named %q holds step %d; only one that cannot tell can be waived, as `sluice status %s` shows", name, release.Step, rollout.Name)
	case len(held) == 0:
		return "", notWaiting(rollout, release.Step)
	case len(held) > 1 && name == "":
		return "", fmt.Errorf("several checks hold step %d, as `sluice status %s` shows; name the one to waive, as with --check %s", release.Step, rollout.Name, held[0].Check)
	}
	control.Waive = slices.Concat(control.Waive, held)
	return fmt.Sprintf("Waived check %s at step %d of release %s of %s", held[0].Check, release.Step, release.ID, rollout.Name), nil
}

// holding returns a waiver for each check that holds the current step, or for those with a name.
func holding(rollout *v1alpha1.Rollout, name string) (held []v1alpha1.Waiver) {
	release := rollout.Status.Release
	for _, run := range rollout.Status.Analyses {
		for _, check := range run.Checks {
			if check.Held > 0 && run.Release == release.ID && (name == "" || name == check.Name) {
				held = append(held, v1alpha1.Waiver{Step: release.Step, Role: run.Role, Check: check.Name})
			}
		}
	}
	return held
}

func notWaiting(rollout *v1alpha1.Rollout, step int32) error {
	return fmt.Errorf("release %s of %s is not waiting at a pause in step %d (%s); wait for it, or skip all steps with --full",
		rollout.Status.Release.ID, rollout.Name, step, rollout.Status.Message)
}
