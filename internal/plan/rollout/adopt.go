package rollout

import (
	"cmp"

	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/write"
)

// adopt holds a workload at once, and makes a revision stable when nothing is in the way. It records the workload in
// status before it marks it, so that a removal always knows what to hand back. Some writes may have to come first.
func adopt(s *state.State, first []write.Request) state.Decision {
	if end := restoreEnd(s); !s.Reached(end) {
		return state.Decision{Writes: first, WakeAt: end, Report: progressing("Restoring", "%s was managed by an earlier Rollout and may come from a backup; waiting for its other objects to be restored", s.WorkloadTitle())}
	}
	adopting := progressing("Adopting", "Adopting %s", s.WorkloadTitle())
	d := state.Decision{Writes: first, Report: adopting}
	if wasBypassed(s) {
		d.Report = state.Stalled(release.Bypassed(s))
	}
	if !s.Mode.MayAdvance() {
		return d
	}
	if finalizer := release.KeepFinalizer(s); len(finalizer) > 0 {
		d.Writes = append(d.Writes, finalizer...)
		return d
	}
	if s.Status.Workload == nil {
		s.Status.Workload = new(s.Workload.Identity())
		return d
	}
	if restored(s) {
		d.Writes = append(d.Writes, noteOldAbort(s)...)
	}
	// A rolling update that is under way may finish. The mark has admission hold any further template.
	settled := s.Driver.Settled()
	if !restored(s) || len(d.Writes) == 0 {
		d.Writes = append(d.Writes, s.Driver.Hold(s.Rollout.UID, settled)...)
	}
	unstamped := awaitConfig(s)
	switch t, problem := backend.NextTraffic(s); {
	case len(d.Writes) > 0:
	case problem != nil:
		d.Report = state.Stalled(problem)
	case !settled && !wasBypassed(s):
		d.Report = progressing("WorkloadUnsettled", "Waiting for %s to finish its rolling update, which began before this Rollout existed and does not follow its steps", s.WorkloadTitle())
	case !settled:
	case unstamped.Phase != "":
		// The stamp comes first, or a template that was aborted under an earlier Rollout would not be recognised.
		d.Report = unstamped
	case !s.Driver.Recorded():
		d.Report = awaitRevision(s)
	default:
		s.Status.Stable = new(s.Driver.FirstStable())
		d.Events = s.Announce("Adopted", "Adopted %s at revision %s", s.WorkloadTitle(), s.Status.Stable.Revision)
		d.Report = cmp.Or(recall(s, t), adopting)
	}
	return d
}
