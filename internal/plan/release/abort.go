package release

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
)

const (
	// stallLimit is how long a mistake may keep traffic on a canary that nothing is judging.
	stallLimit = 10 * time.Minute
	// pullGrace gives the kubelet time for a second and a third try at an image.
	pullGrace = 30 * time.Second
	// ReasonWriteRefused is the reason of a Rollout one of whose writes the API server keeps refusing.
	ReasonWriteRefused = "WriteRefused"
)

// turnBack records that a release must unwind, if it must, and reports whether it did.
func turnBack(r run) (d state.Decision, turned bool) {
	status, release, was := &r.Status, r.Release, r.At()
	unwind := reasonToUnwind(r)
	if unwind == nil {
		return d, false
	}
	if was.Course == v1alpha1.Stepping && was.Routed() {
		// The way back starts from what the canary has.
		strategy, _ := routed(r)
		release.Carried = &v1alpha1.Carried{Weight: strategy.Weight}
	}
	release.Unwind, release.Move, status.RequestedWeight = unwind, nil, 0
	switch unwind.Reason {
	case v1alpha1.UnwindHoldBypassed:
		status.Stable, status.Standby, status.Draining = nil, nil, nil
	case v1alpha1.UnwindTemplateChanged, v1alpha1.UnwindRemoved, v1alpha1.UnwindWorkloadDeleted, v1alpha1.UnwindJoinedFleet:
	default:
		status.AbortedRevision = release.To.Revision
	}
	if release.Reverses != "" {
		// The template's own revision stays stable after all.
		status.AbortedRevision = ""
	}
	if !was.Unwinding() {
		d = enterFrom(r, firstRowOf(Abort))
	}
	release.Carried = carried(r)
	if unwind.Reason != v1alpha1.UnwindHoldBypassed {
		d.Events = r.Warn("Aborting", "Release %s of %s is being rolled back: %s", release.ID, release.To.Revision, unwind.Message)
	}
	if unwind.Reason == v1alpha1.UnwindRequested || unwind.Reason == v1alpha1.UnwindTripwire || unwind.Reason == v1alpha1.UnwindFleetAborted {
		d.Live = state.LiveRollout
	}
	return d, true
}

func because(reason v1alpha1.UnwindReason, format string, args ...any) *v1alpha1.Unwind {
	return &v1alpha1.Unwind{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func reasonToUnwind(r run) *v1alpha1.Unwind {
	switch at, kind := r.At(), r.Driver.Kind().Name; {
	case at.CleaningUp():
		return nil
	case bypassed(r):
		return because(v1alpha1.UnwindHoldBypassed, "the %s was unpaused", kind)
	case at.Unwinding():
		return nil
	case r.WorkloadGone():
		return because(v1alpha1.UnwindWorkloadDeleted, "the %s was deleted", kind)
	case at.Committed():
		return nil
	case r.Rollout.Requests().Abort:
		return because(v1alpha1.UnwindRequested, "%s", abortRequest(r))
	case r.Leaving():
		return because(v1alpha1.UnwindRemoved, "the Rollout was deleted or names another %s", kind)
	case r.Release.Reverses != "":
		// Only a person may choose the revision that has failed. A reversal that cannot go on stalls.
		return nil
	case fleetTurnsBack(r) != nil:
		return fleetTurnsBack(r)
	case replaced(r):
		return because(v1alpha1.UnwindTemplateChanged, "the %s's template has changed", kind)
	default:
		return cmp.Or(judgeFailure(r), routingFailure(r), analysisFailure(r), stalledTooLong(r), canaryFailure(r))
	}
}

// abortRequest says who has asked for the abort, and why.
func abortRequest(r run) string {
	switch request := r.Status.LastEntry(r.Release.ID, v1alpha1.Action.Aborts); {
	case request == nil || (request.By == "" && request.Reason == "" && request.Action != v1alpha1.ActionCancel):
		return "an abort was requested"
	case request.Action == v1alpha1.ActionCancel:
		return "its workflow was cancelled in Temporal"
	default:
		return control.WithReason(control.Who(*request)+" requested an abort", *request)
	}
}

// bypassed reports whether the workload's own controller has been let loose during the release.
func bypassed(r run) bool {
	return r.InControl() && (!r.Workload.Paused || r.Rival != "" ||
		slices.ContainsFunc(r.Managed(workload.ByWorkload), func(set *workload.PodSet) bool { return set.HasPods && !r.InRelease(set) }))
}

// Bypassed is the problem of a workload that rolls by itself.
func Bypassed(s *state.State) *stall.Problem {
	return stall.Problemf(string(v1alpha1.UnwindHoldBypassed), "%s was unpaused, so Kubernetes rolls out its template without the Rollout's steps; Sluice adopts it again once that rolling update has finished", s.WorkloadTitle())
}

// routingFailure counts only while the release needs its traffic to go on.
func routingFailure(r run) *v1alpha1.Unwind {
	measuring := slices.Contains([]v1alpha1.Stage{v1alpha1.StageAnalysing, v1alpha1.StageJudging, v1alpha1.StageRejudging}, r.stage.name)
	if !r.stage.newRouting && !measuring && r.Release.StoppedAt == nil && r.Release.Move == nil {
		return nil
	}
	switch a, confirm := answerOf(r), r.Rollout.Spec.Confirm; {
	case a.rejected && confirm.OnTimeout != v1alpha1.OnTimeoutHold:
		return because(v1alpha1.UnwindRejected, "%s", a.tally.Message)
	case a.overdue && confirm.OnTimeout == v1alpha1.OnTimeoutAbort:
		return because(v1alpha1.UnwindConfirmTimeout, "the proxies did not confirm the change within %s: %s", confirm.Timeout, a.tally.Message)
	default:
		return nil
	}
}

func analysisFailure(r run) *v1alpha1.Unwind {
	for _, role := range []v1alpha1.AnalysisRole{v1alpha1.RoleStep, v1alpha1.RoleBackground} {
		if failed := r.Analysis(role); failed != nil && failed.Verdict == v1alpha1.VerdictFailed {
			return because(v1alpha1.UnwindAnalysisFailed, "in analysis %s, %s", failed.Template, failed.Message)
		}
	}
	return nil
}

// stalledTooLong never applies where the user has asked for a wait, or has taken over.
func stalledTooLong(r run) *v1alpha1.Unwind {
	since := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionStalled)
	if since == nil || !r.Reached(since.LastTransitionTime.Add(stallLimit)) || !canaryHasTraffic(r) ||
		held(r) || (granted(r) && r.Status.Fleet.Order.Pause) || awaitsPerson(r) || r.Workload.Lifted() || r.Rollout.Spec.Confirm.OnTimeout == v1alpha1.OnTimeoutHold {
		return nil
	}
	if problem := blocker(r); since.Reason != ReasonWriteRefused && (problem == nil || problem.Reason != since.Reason) {
		return nil
	}
	return because(v1alpha1.UnwindStalled, "it was stalled for %s with traffic on the canary: %s", stallLimit, r.Rollout.Status.Message)
}

// canaryFailure says why the canary's pods will not do, in a pod's own words, if they will not.
func canaryFailure(r run) *v1alpha1.Unwind {
	canary, pods := r.PodSet(r.Release.To), r.Status.Pods
	if canary == nil {
		return nil
	}
	reason := obstacle(r, r.Release.To)
	if inPhase(r, v1alpha1.MoveUnlisting, v1alpha1.MoveWitnessing, v1alpha1.MoveDeleting) {
		reason = cmp.Or(reason, "the release is still "+describeMove(r))
	}
	for _, pod := range unreadyPods(canary) {
		said := fmt.Sprintf("pod %s: %s", pod.Name, cmp.Or(pod.Trouble.Message, "it is not ready"))
		if severity := pod.Trouble.Severity; severity == workload.Fatal || (severity == workload.CannotPull && r.Reached(pods.PullFailingSince.Add(pullGrace))) {
			return because(v1alpha1.UnwindPodFailed, "%s", said)
		}
		reason = cmp.Or(reason, said)
	}
	if deadline := r.Workload.ProgressDeadline; pods.ShortSince != nil && deadline > 0 && r.Reached(pods.ShortSince.Add(deadline)) {
		return because(v1alpha1.UnwindProgressDeadline, "no further pod became available within the %s's progress deadline of %s; %s",
			r.Driver.Kind().Name, deadline, cmp.Or(reason, "the pods do not stay ready"))
	}
	return nil
}

// abortDeadlines lists when a release is turned back if nothing changes, and when one on its way back stops waiting for the stable pods.
func abortDeadlines(r run) (moments []time.Time) {
	if !r.InControl() || r.At().Committed() {
		return nil
	}
	pods, deadline := r.Status.Pods, r.Workload.ProgressDeadline
	if r.At().Unwinding() {
		if r.Release.Carried != nil || r.Release.Shrunk {
			moments = append(moments, r.Release.Since.Add(deadline))
		}
		return moments
	}
	if since := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionStalled); since != nil {
		moments = append(moments, since.LastTransitionTime.Add(stallLimit))
	}
	if pods.ShortSince != nil {
		moments = append(moments, pods.ShortSince.Add(deadline))
	}
	if pods.PullFailingSince != nil {
		moments = append(moments, pods.PullFailingSince.Add(pullGrace))
	}
	if copiesHaveTime(r) && backend.RefusedCopy(r.State) != nil {
		moments = append(moments, r.Release.Since.Add(copyTimeout))
	}
	return moments
}

func wasRouted(r run) bool             { return r.At().Routed() }
func forced(r run) bool                { return r.Rollout.Requests().Force }
func wasRoutedAndNotForced(r run) bool { return wasRouted(r) && !forced(r) }
func unlessForced(gates ...gate) gate  { return unless(forced, gates...) }

// workloadHasPods is open when a workload that rolls by itself has pods to take over from Sluice's.
func workloadHasPods(r run) verdict {
	if r.InControl() || r.WorkloadGone() || r.Workload.Replicas == 0 || (!r.At().Committed() && !r.Shrunk()) || !slices.ContainsFunc(r.Managed(workload.BySluice), workload.HasPods) {
		return open
	}
	needed := int32(1)
	if r.Shrunk() {
		// It had none of its own.
		needed = Capacity{Replicas: r.Workload.Replicas}.enoughStable()
	}
	return openIf(slices.ContainsFunc(r.Managed(workload.ByWorkload), func(set *workload.PodSet) bool { return set.Available >= needed }))
}

func fenceFirstPins(r run) state.Decision {
	return state.Decision{Fences: backend.FenceUnpinned(r.State)}
}
