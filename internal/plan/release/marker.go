package release

import (
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// A tool that applies a new template and then waits for the Rollout must not read the last release's result. It
// disregards a status that is older than the Rollout's generation, but applying an unchanged Rollout does not raise that.
// So Sluice sets spec.applyMarker and gives that field to the tool's manager. The tool's next apply lacks the field,
// and therefore removes it. This needs no admission policy, and no worker at the time of the apply.

// waitingManager returns the field manager whose next wait could be misled by the status that is about to be stored.
func (p *planner) waitingManager() string {
	// An abort may end between a tool's comparison and its wait, so it counts as soon as it has been recorded.
	failed := p.Status.Phase == v1alpha1.PhaseAborted || p.Status.Phase == v1alpha1.PhaseStalled ||
		(p.Rollout.Status.Phase == v1alpha1.PhaseAborting && p.Status.AbortedRevision != "")
	for _, entry := range p.Rollout.ManagedFields {
		// Helm does not wait for a paused Deployment. Flux and other users of kstatus do, so only a
		// failure can mislead them, and at other times they would report the marker as drift.
		if write.IsHelm(entry) || (failed && write.MayWait(entry) && write.Owns(entry, "spec", "workloadRef")) {
			return entry.Manager
		}
	}
	return ""
}

// keepMarker sets the marker before any status is stored: a plan with writes stores none.
func (p *planner) keepMarker() {
	manager := p.waitingManager()
	switch {
	case manager == "" || p.busy() || p.Rollout.DeletionTimestamp != nil:
	case !p.Rollout.Spec.ApplyMarker:
		p.write(write.Patch(write.Rollout, p.Rollout, nil, write.Fields{"applyMarker": true}, "set the apply marker"))
	default:
		p.Writes = write.Give(write.Rollout, p.Rollout, manager, "spec", "applyMarker")
	}
}
