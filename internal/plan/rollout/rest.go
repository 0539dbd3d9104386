package rollout

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/neighbour"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// atRest decides about a Rollout with no release under way.
func atRest(s *state.State) (d state.Decision) {
	w, status := s.Workload, &s.Status
	status.Hold = cmp.Or(s.Hold, status.Hold)
	if status.Workload != nil && status.Stable == nil && s.Rival == "" && len(s.Managed(workload.ByWorkload)) > 0 && rollsByItself(s) {
		// The pins of a standby or a drain cannot wait for its pods.
		retiring, _ := release.Retire(s)
		d.Writes = append(backend.Keep(s, backend.Pin{}), retiring...)
	}
	switch {
	case s.WorkloadGone():
		d.Report = state.Stalled(stall.Problemf("WorkloadNotFound", "%s does not exist; create it, or correct spec.workloadRef.name", s.WorkloadTitle()))
	case s.Rival != "":
		forgetWorkload(status)
		d.Report = state.Stalled(stall.Problemf("WorkloadTaken", "%s is already managed by Rollout %s; delete one of the two Rollouts, or correct spec.workloadRef.name", s.WorkloadTitle(), s.Rival))
	case w.Lifted():
		status.Stable = nil
		d.Writes, d.Report = slices.Concat(d.Writes, s.Driver.KeepPausedReady(false), neighbour.Keep(s)), state.Stalled(release.Lifted(s))
	case s.Driver.Problem() != nil:
		d.Report = state.Stalled(s.Driver.Problem())
	case status.Stable == nil:
		return adopt(s, d.Writes)
	case bypassedAtRest(s):
		status.Stable, status.Standby, status.Draining = nil, nil, nil
		d.Report = state.Stalled(release.Bypassed(s))
	default:
		return keepAdopted(s)
	}
	return d
}

func forgetWorkload(status *v1alpha1.RolloutStatus) {
	status.Workload, status.Stable, status.Hold, status.Standby = nil, nil, nil, nil
	status.AbortedRevision, status.PreviousRevision, status.Draining = "", "", nil
	if m := status.Fleet; m != nil {
		// The revisions go with the workload.
		m.Version, m.Versions, m.Replaced = "", nil, ""
	}
}

// rollsByItself reports whether the workload's own controller starts, or has started, pods that a pin would hide.
func rollsByItself(s *state.State) bool {
	return s.Workload.Lifted() || wasBypassed(s) || (!s.Workload.Paused && s.Driver.Rolling())
}

func wasBypassed(s *state.State) bool { return stalledFor(s) == string(v1alpha1.UnwindHoldBypassed) }

// bypassedAtRest reports whether that controller has rolled, or may roll, a template by itself.
func bypassedAtRest(s *state.State) bool {
	paused, stable := s.Workload.Paused, s.PodSet(*s.Status.Stable)
	return (!paused && !s.Runs(*s.Status.Stable)) || slices.ContainsFunc(s.Managed(workload.ByWorkload), func(set *workload.PodSet) bool {
		// A rolling update that has been paused before it got the upper hand is turned back.
		return set.HasPods && !s.IsStable(set) && (!paused || stable == nil || !stable.HasPods || set.Available > stable.Available)
	})
}

// keepAdopted keeps an adopted workload in order, and starts a release when its template has changed.
func keepAdopted(s *state.State) (d state.Decision) {
	w, status, spec := s.Workload, &s.Status, s.Rollout.Spec
	status.Workload.ComponentUID = cmp.Or(w.Identity().ComponentUID, status.Workload.ComponentUID)
	// A Component may have a newer revision with the same template, and somebody may have deleted the stable one.
	if set := s.PodSet(*status.Stable); set != nil && s.Of(set.Template) != nil {
		status.Stable.Revision = s.Of(set.Template).Name
	}
	d, tidy := tidyUp(s)
	t, problem := backend.NextTraffic(s)
	if problem == nil {
		d.Writes = append(d.Writes, backend.KeepGrant(s, t)...)
	}
	if tidy && (problem == nil || spec.Traffic == nil) {
		d.Writes = append(d.Writes, release.KeepOwnRouting(s, spec.Traffic, release.RepairClaim(s))...)
	}
	if problem == nil {
		problem = specProblem(s, t)
	}
	unchanged := s.Runs(*status.Stable)
	next := orderedRelease(s)
	d.Writes = append(d.Writes, keepHold(s, !unchanged || next.To.Revision != "")...)
	next.Traffic, next.Tidy = t, tidy && len(d.Writes) == 0

	wanted := s.Of(w.Template)
	// The template says whether it is still the aborted one: its revision may have been deleted.
	if (wanted == nil || wanted.Name != status.AbortedRevision) && (status.Release == nil || status.Release.Template != w.Template.Digest()) {
		status.AbortedRevision = ""
	}
	switch {
	case next.To.Revision == "":
		d.Report, d.Events = followTemplate(s, next, problem)
	case problem != nil:
		d.Report = state.Stalled(problem)
	default:
		d.Report, d.Events = start(s, next)
	}
	return d
}

// tidyUp leaves the workload its stable pods alone, and removes what the last release has left. It reports whether that has been done.
func tidyUp(s *state.State) (d state.Decision, done bool) {
	promotion, promoted := s.Driver.Promote(*s.Status.Stable)
	d.Writes = slices.Concat(release.KeepFinalizer(s), promotion, release.KeepRevisions(s), neighbour.Keep(s))
	if end := reliefEnd(s); !s.Reached(end) {
		d.WakeAt = end
		return d, false
	}
	leftovers, done := release.Tidy(s)
	d.Writes = append(d.Writes, leftovers...)
	return d, done && (promoted || len(list.Filter(s.Managed(workload.ByWorkload), workload.HasPods)) <= 1)
}

// reliefEnd is until when the pods of a rolling update that the hold has stopped halfway must stay, because the
// stable pods have yet to make up for them. That is no longer than the progress deadline, and zero if there are none.
func reliefEnd(s *state.State) (end time.Time) {
	stable, ready := s.PodSet(*s.Status.Stable), meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ConditionReady)
	if s.Driver.Replacement() == workload.AddsPods && s.Status.Release == nil && stable != nil && ready != nil && stable.Available < s.Workload.Replicas &&
		slices.ContainsFunc(s.PodSets, func(set *workload.PodSet) bool {
			return set != stable && set.Replicas > 0 && set.Available > 0 && s.KeptPods(set) == 0
		}) {
		end = ready.LastTransitionTime.Add(s.Workload.ProgressDeadline)
	}
	return end
}

// specProblem checks what the next release would do, once its traffic is known to be right.
func specProblem(s *state.State, t *v1alpha1.Traffic) *stall.Problem {
	if t != nil {
		if problem := backend.RoutingProblem(s, t); problem != nil {
			return problem
		}
	}
	// An undo runs none of the steps that could be at fault.
	if s.Reversal() != "" || (!s.Runs(*s.Status.Stable) && s.UndoRequested()) {
		return nil
	}
	problem := cmp.Or(release.AnalysisProblem(s, t, s.Rollout.Spec.Steps, s.Rollout.Spec.Analysis), release.JudgeProblem(s, t, s.Rollout.Spec.Steps))
	if problem == nil && t != nil {
		return release.StepsProblem(s, t, s.Rollout.Spec.Steps)
	}
	return problem
}

// keepHold resumes the workload only when that is safe: the policy will pause the next change, and its controller will keep the stable pods.
func keepHold(s *state.State, releaseIsDue bool) []write.Request {
	hold, w := ptr.Deref(s.Status.Hold, v1alpha1.Hold{}), s.Workload
	if writes := s.Driver.KeepPausedReady(hold.Mode == v1alpha1.HoldAlways); len(writes) > 0 {
		return writes
	}
	resume := !releaseIsDue && hold.Mode == v1alpha1.HoldOnChange && w.AdoptedBy() == s.Rollout.UID && (!w.Paused || s.Driver.CanResume(*s.Status.Stable))
	return s.Driver.Hold(s.Rollout.UID, !resume)
}

// holdUnchecked reports whether a decision must wait for a dry-run write: after adoption, when the policies have changed, and before the workload is resumed.
func holdUnchecked(s *state.State) bool {
	status, w := s.Status, s.Workload
	if s.WorkloadGone() || s.Leaving() || w.AdoptedBy() != s.Rollout.UID || w.Lifted() || s.At().Active() || s.Driver.Problem() != nil {
		return false
	}
	return status.Hold == nil || status.Hold.Policies != s.Policies ||
		(status.Hold.Mode == v1alpha1.HoldOnChange && w.Paused && status.Stable != nil && s.Driver.CanResume(*status.Stable))
}
