package control

import (
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
)

// Abort takes all traffic off the canary, and removes it.
type Abort struct {
	// Force removes the canary's pods without waiting for the proxies.
	Force bool
	// Template is the digest of the Deployment's template, if that is known. An abort must
	// not report success while another template is about to be released.
	Template string
}

func (a Abort) apply(s RequestSnapshot, control *v1alpha1.Control) (string, error) {
	rollout, release := s.Rollout, s.Rollout.Status.Release
	replaced := a.Template != "" && release != nil && a.Template != release.Template && (release.FleetRelease == 0 || !release.Active())
	configChanged := rollout.Status.Config != nil && !rollout.Status.Config.Settled
	switch {
	case !release.Active() && rollout.Status.AbortedRevision != "" && !replaced && !configChanged:
		control.Retry = false
		return fmt.Sprintf("Release %s of %s has already been aborted", control.Release, rollout.Name), nil
	case !release.Active() && rollout.Spec.Fleet != nil:
		return "", refuse("%s has no release in progress; to abort the release of its Fleet, run %s", rollout.Name, FleetCommand(rollout, "abort"))
	case !release.Active() && rollout.Status.Waiting != nil:
		return "", refuse("%s has no release in progress, but %s waits to start; to keep it from being released, run `sluice undo %[1]s`", rollout.Name, rollout.Status.Waiting.Revision)
	case !release.Active() && configChanged && rollout.Status.Config.Reason == "":
		return "", refuse("%s has no release in progress, but one may be about to begin; to keep the last change from being released, run `sluice undo %[1]s`", rollout.Name)
	case !release.Active():
		return "", noRelease(rollout)
	case release.Position().Course == v1alpha1.Promoting && release.FleetRelease != 0 && !release.Undo && rollout.Spec.Fleet != nil:
		return "", refuse("release %s of %s is committed, so it is too late to abort it; to take its version back everywhere, run %s", release.ID, rollout.Name, FleetCommand(rollout, "abort"))
	case release.Position().Course == v1alpha1.Promoting:
		return "", refuse("release %s of %s is committed, so it is too late to abort it; to go back, run `sluice undo %[2]s`", release.ID, rollout.Name)
	case replaced && !a.Force:
		return "", refuse("release %s of %s is already being rolled back, because the pod template has changed again; "+
			"to keep the new template from being released, run `sluice undo %[2]s`", release.ID, rollout.Name)
	}
	control.Abort, control.Force, control.Retry = true, control.Force || a.Force, false
	return fmt.Sprintf("Aborting release %s of %s", control.Release, rollout.Name), nil
}

// Cancel is the abort that follows when a release's workflow is cancelled. Unlike Abort, it leaves alone
// a release that is already being rolled back or has ended, so that it cannot take back somebody's retry.
type Cancel struct{}

func (Cancel) apply(s RequestSnapshot, control *v1alpha1.Control) (string, error) {
	if at := s.Rollout.Status.Release.Position(); !at.Forward() || control.Abort {
		return "", refuse("release %s of %s has ended or is already being rolled back", control.Release, s.Rollout.Name)
	}
	return Abort{}.apply(s, control)
}
