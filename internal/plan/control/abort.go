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
	replaced := a.Template != "" && release != nil && a.Template != release.Template
	switch {
	case !release.Active() && rollout.Status.AbortedRevision != "" && !replaced:
		control.Retry = false
		return fmt.Sprintf("Release %s of %s has already been aborted", control.Release, rollout.Name), nil
	case !release.Active():
		return "", noRelease(rollout)
	case release.Committed && release.Unwind == nil:
		return "", refuse("release %s of %s is committed and only goes forward; to undo it, run `sluice undo %[2]s`", release.ID, rollout.Name)
	case replaced && !a.Force:
		return "", refuse("release %s of %s unwinds already, because the template has changed; "+
			"to keep that one from being released, run `sluice undo %[2]s`", release.ID, rollout.Name)
	}
	control.Abort, control.Force, control.Retry = true, control.Force || a.Force, false
	return fmt.Sprintf("Aborting release %s of %s", control.Release, rollout.Name), nil
}
