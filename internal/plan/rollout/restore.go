package rollout

import (
	"fmt"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// reclaim takes back the objects that a restore from a backup has left with old UIDs and no owners.
// They come in any order, so it runs before every plan.
func reclaim(s *state.State) []write.Request {
	if s.WorkloadGone() || s.Rival != "" || s.Leaving() {
		return nil
	}
	writes, _ := s.Driver.Reclaim()
	writes = append(writes, backend.Reclaim(s)...)
	if routing := list.Named(s.Routings, s.Rollout.Name); routing != nil && workload.Owner(routing) == "" && routing.DeletionTimestamp == nil &&
		routing.Labels[v1alpha1.LabelRolloutUID] != "" && !state.Owns(s.Rollout, routing) {
		writes = append(writes, write.TakeBack(write.TrafficRouting, routing, v1alpha1.LabelRolloutUID, s.Rollout.UID, write.Rollout.Controller(s.Rollout)))
	}
	return writes
}

// restored reports whether the workload carries the mark of a Rollout that no longer exists.
func restored(s *state.State) bool {
	mark := s.Workload.AdoptedBy()
	return mark != "" && mark != s.Rollout.UID
}

// restoreEnd is until when to wait for more of a restore, or zero. To go on would give an aborted template a new revision, and release it.
func restoreEnd(s *state.State) (end time.Time) {
	w := s.Workload
	if !restored(s) {
		return end
	}
	_, orphans := s.Driver.Reclaim()
	_, problem := backend.NextTraffic(s)
	if !s.Driver.Recorded() || problem != nil || orphans || (len(s.PodSets) == 0 && w.Replicas > 0) ||
		(s.Rollout.Spec.Traffic != nil && s.OwnRouting() == nil) || (s.Applied != "" && w.Component() == nil) {
		end = slices.MaxFunc([]time.Time{w.CreationTimestamp.Time, s.Rollout.CreationTimestamp.Time}, time.Time.Compare).Add(revision.RestoreWait)
	}
	return end
}

// noteOldAbort marks a restored template as aborted if only the outcome of its last release says so, as in a backup of an earlier version.
func noteOldAbort(s *state.State) []write.Request {
	rev := s.Of(s.Workload.Template)
	if rev == nil || rev.Annotations[v1alpha1.AnnotationOutcome] != string(v1alpha1.OutcomeAborted) || rev.Annotations[v1alpha1.AnnotationAborted] != "" {
		return nil
	}
	if set := s.PodSet(s.Driver.Ref(rev.Name)); set != nil && set.HasPods {
		return nil
	}
	note := write.Fields{v1alpha1.AnnotationAborted: "before the backup was taken"}
	return []write.Request{write.Patch(write.Revision, rev, write.Fields{"annotations": note}, nil, "record the abort")}
}

// recall fills a new status with what the objects show of an earlier one: the abort, the standby, and a release that was under way.
// That release's position has gone with the status. So its traffic is taken off its pods, which the report then says, and it begins again afterwards.
func recall(s *state.State, t *v1alpha1.Traffic) (report state.Report) {
	status, current := &s.Status, s.Of(s.Workload.Template)
	if current.Annotations[v1alpha1.AnnotationAborted] != "" && !s.Runs(*status.Stable) {
		status.AbortedRevision = current.Name
	}
	for _, set := range s.Managed(workload.BySluice) {
		rev := s.Named(set.Revision)
		if t == nil || rev == nil || set.Replicas == 0 || s.IsStable(set) {
			continue
		}
		ref := v1alpha1.RevisionRef{Revision: rev.Name, PodTemplateHash: set.Hash}
		canary := list.Named(s.Services, traffic.CanaryService(t))
		routed := canary != nil && workload.HashIn(canary.Spec.Selector) == set.Hash
		if s.Rollout.Spec.Standby != nil && status.Standby == nil && rev.Passed() && !routed {
			status.Standby = release.NewStandby(s, ref, set.Replicas)
		} else if !s.At().Active() || routed {
			status.Release = newRelease(s, ref, t, true)
			status.Release.Template = rev.Template.Digest()
			status.Release.Unwind = &v1alpha1.Unwind{Reason: v1alpha1.UnwindRestored, Message: fmt.Sprintf("the pods of %s are from a release whose status has been lost", rev.Name)}
			report = state.Report{Phase: v1alpha1.PhaseAborting, Reason: string(v1alpha1.UnwindRestored), Message: release.Title(status)}
		}
	}
	return report
}
