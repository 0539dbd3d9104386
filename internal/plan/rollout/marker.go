package rollout

import (
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/write"
)

// A tool that applies a new template and then waits for the Rollout must not read the last release's result. It
// disregards a status that is older than the Rollout's generation, but applying an unchanged Rollout does not raise that.
// So Sluice sets spec.applyMarker and gives that field to the tool's manager. The tool's next apply lacks the field,
// and therefore removes it. This needs no admission policy, and no worker at the time of the apply.

// waitingManager returns the field manager whose next wait could be misled by the status that is about to be stored.
func waitingManager(s *state.State) string {
	// An abort may end between a tool's comparison and its wait, so it counts as soon as it has been recorded.
	failed := s.Status.Phase == v1alpha1.PhaseAborted || s.Status.Phase == v1alpha1.PhaseStalled ||
		(s.Rollout.Status.Phase == v1alpha1.PhaseAborting && s.Status.AbortedRevision != "")
	for _, entry := range s.Rollout.ManagedFields {
		// Helm does not wait for a paused Deployment. Flux and other users of kstatus do, so only a
		// failure can mislead them, and at other times they would report the marker as drift.
		if write.IsHelm(entry) || (failed && write.MayWait(entry) && write.Owns(entry, "spec", "workloadRef")) {
			return entry.Manager
		}
	}
	return ""
}

// keepMarker sets the marker before any status is stored: a plan with writes stores none.
func keepMarker(s *state.State) []write.Request {
	switch manager := waitingManager(s); {
	case manager == "" || s.Rollout.DeletionTimestamp != nil:
		return nil
	case !s.Rollout.Spec.ApplyMarker:
		return []write.Request{write.Patch(write.Rollout, s.Rollout, nil, write.Fields{"applyMarker": true}, "set the apply marker")}
	default:
		return write.Give(write.Rollout, s.Rollout, manager, "spec", "applyMarker")
	}
}
