package control

import (
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
)

// Pause holds a release where it is, until Promote.
type Pause struct{}

func (Pause) apply(s RequestSnapshot, control *v1alpha1.Control) (string, error) {
	if err := checkInSteps(s.Rollout); err != nil {
		return "", err
	}
	control.Pause = true
	return fmt.Sprintf("Paused release %s of %s at %d%%", control.Release, s.Rollout.Name, s.Rollout.Status.RequestedWeight), nil
}
