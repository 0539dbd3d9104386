package control

import (
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
)

// Retry releases an aborted revision again, from its first step.
type Retry struct{}

func (Retry) apply(s RequestSnapshot, control *v1alpha1.Control) (string, error) {
	status := s.Rollout.Status
	if KeepsVersion(s.Rollout) {
		control.Retry = true
		return "Reverting version " + status.Fleet.Order.Version + " after all", nil
	}
	if m := s.Rollout.Membership(); m != nil && status.AbortedRevision != "" && status.AbortedRevision == m.RevisionOf(m.Order.Version) {
		return "", refuse("%s belongs to %s, which releases version %s again with %s", s.Rollout.Name, FleetTitle(s.Rollout), m.Order.Version, FleetCommand(s.Rollout, "retry"))
	}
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
