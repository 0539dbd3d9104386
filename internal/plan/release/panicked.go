package release

import (
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/panics"
)

// Panicked returns the status to store when the work on a Rollout panics. The cursor stays, so a release goes on once the cause has gone.
func Panicked(rollout *v1alpha1.Rollout, cause *panics.Error, now time.Time) Plan {
	p := &planner{Snapshot: Snapshot{Rollout: rollout}, Plan: Plan{Status: *rollout.Status.DeepCopy()}, now: now}
	p.Status.ObservedGeneration = rollout.Generation
	p.stall(panics.Reason, "This Rollout has run into %v", cause)
	p.setConditions()
	p.post()
	return p.Plan
}
