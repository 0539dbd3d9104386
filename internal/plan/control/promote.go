package control

import (
	"cmp"
	"fmt"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
)

// PromoteFull skips the remaining steps of a release.
type PromoteFull struct{}

func (PromoteFull) apply(s RequestSnapshot, control *v1alpha1.Control) (string, error) {
	if err := checkInSteps(s.Rollout); err != nil {
		return "", err
	}
	control.PromoteFull, control.Pause = true, false
	return fmt.Sprintf("Promoting release %s of %s past all its steps", control.Release, s.Rollout.Name), nil
}

// Promote moves a release past one pause step or one undecided judge step, ends a Pause, or waives an inconclusive check.
// With a Step it never ends a Pause, so that a pipeline cannot override the person on call.
type Promote struct {
	// Step is the number of the only step to act on. With 0 it is the step that was seen, and no check is waived.
	Step int32
	// Check names the check to waive at Step.
	Check string
}

func (p Promote) apply(s RequestSnapshot, control *v1alpha1.Control) (string, error) {
	rollout, release := s.Rollout, s.Rollout.Status.Release
	if release == nil {
		return "", noRelease(rollout)
	}
	named := p.Step != 0
	step := cmp.Or(p.Step, currentStep(s.Seen), release.Step)
	// The final step to 100% has a number too, and a check may need a waiver there.
	if int(p.Step) > len(release.Steps) && release.Active() && p.Step != release.Step {
		return "", refuse("release %s of %s has no step %d, because it has only %s; see `sluice status %[2]s`",
			release.ID, rollout.Name, p.Step, text.Count(int32(len(release.Steps)), "step"))
	}
	resumes := control.Pause && !named
	if step < release.Step && release.Unwind == nil && !resumes {
		return fmt.Sprintf("Release %s of %s is already past step %d", release.ID, rollout.Name, step), nil
	}
	if err := checkInSteps(rollout); err != nil {
		return "", err
	}
	switch {
	case resumes:
		// Whoever has paused a release by hand has not approved its next pause step by resuming it.
		control.Pause = false
		return fmt.Sprintf("Resumed release %s of %s", release.ID, rollout.Name), nil
	case step != release.Step:
		return "", notWaiting(rollout, step)
	case named && (p.Check != "" || !awaitsPromotion(rollout)):
		return waive(rollout, control, p.Check)
	case awaitsPromotion(rollout):
		control.PromoteStep = step
		message := fmt.Sprintf("Promoted release %s of %s past step %d", release.ID, rollout.Name, step)
		if control.Pause {
			message += fmt.Sprintf(". It stays paused until `sluice promote %s`, because somebody has run `sluice pause`", rollout.Name)
		}
		return message, nil
	case len(holdingChecks(rollout, "")) > 0:
		return "", refuse("step %d of release %s is waiting for an inconclusive check; to waive the check, run `sluice promote %s --step %[1]d`",
			step, release.ID, rollout.Name)
	default:
		return "", notWaiting(rollout, step)
	}
}

func currentStep(rollout *v1alpha1.Rollout) int32 {
	if rollout.Status.Release == nil {
		return 0
	}
	return rollout.Status.Release.Step
}

func awaitsPromotion(rollout *v1alpha1.Rollout) bool {
	return atPauseStep(rollout.Status.Release) || rollout.Status.Undecided()
}

func atPauseStep(release *v1alpha1.Release) bool {
	return release.Step >= 1 && int(release.Step) <= len(release.Steps) && release.Steps[release.Step-1].Pause != nil && !release.Position().Restarting()
}

// waive waives the check with a name or, with none, the only one that holds the current step.
func waive(rollout *v1alpha1.Rollout, control *v1alpha1.Control, name string) (string, error) {
	release, held := rollout.Status.Release, holdingChecks(rollout, name)
	// A script that repeats the command must not waive a second check.
	for _, waiver := range control.Waive {
		if waiver.Step == release.Step && (name == "" || name == waiver.Check) {
			return fmt.Sprintf("Check %s has been waived at step %d; to waive another, name it with --check", waiver.Check, release.Step), nil
		}
	}
	switch {
	case len(held) == 0 && name != "":
		return "", refuse("no inconclusive check named %q blocks step %d; `sluice status %s` shows the checks",
			name, release.Step, rollout.Name)
	case len(held) == 0:
		return "", notWaiting(rollout, release.Step)
	case len(held) > 1 && name == "":
		return "", refuse("several inconclusive checks block step %d, as `sluice status %s` shows; name the one to waive, for example with --check %s",
			release.Step, rollout.Name, held[0].Check)
	}
	control.Waive = slices.Concat(control.Waive, held)
	return fmt.Sprintf("Waived check %s at step %d of release %s of %s", held[0].Check, release.Step, release.ID, rollout.Name), nil
}

// holdingChecks returns a waiver for each check that holds the current step, or for those with a name.
func holdingChecks(rollout *v1alpha1.Rollout, name string) (held []v1alpha1.Waiver) {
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
	if at := rollout.Status.Release.Position(); at.Step == step && (at.Stage == v1alpha1.StageJudging || at.Restarting()) {
		return refuse("release %s of %s is waiting for the judge in step %d (%s); wait for its verdict, or skip all steps with --full",
			rollout.Status.Release.ID, rollout.Name, step, rollout.Status.Message)
	}
	return refuse("release %s of %s is not waiting at a pause in step %d (%s); wait until it gets there, or skip all steps with --full",
		rollout.Status.Release.ID, rollout.Name, step, rollout.Status.Message)
}
