package control

import (
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
)

// Retry releases an aborted revision again, from its first step.
type Retry struct{}

func (Retry) apply(s RequestSnapshot, control *v1alpha1.Control) (string, error) {
	status := s.Rollout.Status
	revision := status.AbortedRevision
	if revision == "" && status.Release.Active() && control.Abort {
		revision = status.Release.To.Revision
	}
	if revision == "" {
		return "", refuse("%s has no aborted revision to retry; see `sluice status %[1]s`", s.Rollout.Name)
	}
	control.Retry = true
	return fmt.Sprintf("Releasing %s again", revision), nil
}
