package release

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
)

// turnBack records that a release must unwind, if it must, and reports whether it did.
func (p *planner) turnBack() bool {
	status, release := &p.Status, p.Status.Release
	unwind := p.reasonToUnwind()
	if unwind == nil {
		return false
	}
	if unwind.Reason == v1alpha1.UnwindHoldBypassed {
		status.Stable, status.Standby, status.Draining = nil, nil, nil
	}
	first := release.Unwind == nil
	if first && release.Routed && !release.Committed {
		// The way back starts from what the canary has.
		strategy, _ := p.routed()
		release.Carried = &v1alpha1.Carried{Weight: strategy.Weight}
	}
	release.Unwind, status.RequestedWeight = unwind, 0
	switch unwind.Reason {
	case v1alpha1.UnwindTemplateChanged, v1alpha1.UnwindRemoved, v1alpha1.UnwindWorkloadDeleted, v1alpha1.UnwindHoldBypassed:
	default:
		status.AbortedRevision = release.To.Revision
	}
	if release.Reverses != "" {
		// The template's own revision stays stable after all.
		status.AbortedRevision = ""
	}
	if !first {
		release.Carried = p.carried()
		p.working("%s", Title(&p.Status))
		return true
	}
	// Without a route the pods are the traffic, so an abort starts with them.
	p.enter(pick(release.Routed, v1alpha1.StageWithdrawing, v1alpha1.StageRetiring))
	release.Carried = p.carried()
	if unwind.Reason != v1alpha1.UnwindHoldBypassed {
		p.warn("Aborting", "Release %s of %s is unwinding: %s", release.ID, release.To.Revision, unwind.Message)
	}
	return true
}

func (p *planner) reasonToUnwind() *v1alpha1.Unwind {
	because := func(reason v1alpha1.UnwindReason, format string, args ...any) *v1alpha1.Unwind {
		return &v1alpha1.Unwind{Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
	release, confirm := p.Status.Release, p.Rollout.Spec.Confirm
	unconfirmed := p.at(v1alpha1.StageConnecting, v1alpha1.StageJoining, v1alpha1.StageShifting, v1alpha1.StageAnalysing) || release.StoppedAt != nil
	switch {
	case p.at(v1alpha1.StageCleaningUp):
		return nil
	case p.bypassed():
		return because(v1alpha1.UnwindHoldBypassed, "the Deployment was unpaused")
	case release.Unwind != nil:
		return nil
	case p.workloadGone():
		return because(v1alpha1.UnwindWorkloadDeleted, "the Deployment was deleted")
	case release.Committed:
		return nil
	case p.Rollout.Requests().Abort:
		return because(v1alpha1.UnwindRequested, "an abort was requested")
	case p.leaving():
		return because(v1alpha1.UnwindRemoved, "the Rollout was deleted or names another Deployment")
	case release.Reverses != "":
		// Only a person may choose the revision that has failed. A reversal that cannot go on stalls.
		return nil
	case !p.runs(release.To):
		return because(v1alpha1.UnwindTemplateChanged, "the Deployment's template has changed")
	case unconfirmed && p.rejected() && confirm.OnTimeout != v1alpha1.OnTimeoutHold:
		return because(v1alpha1.UnwindRejected, "%s", p.tally().Message)
	case unconfirmed && p.overdue() && confirm.OnTimeout == v1alpha1.OnTimeoutAbort:
		return because(v1alpha1.UnwindConfirmTimeout, "unconfirmed after %s: %s", confirm.Timeout, p.tally().Message)
	case p.failedAnalysis() != nil:
		return because(v1alpha1.UnwindAnalysisFailed, "in analysis %s, %s", p.failedAnalysis().Template, p.failedAnalysis().Message)
	case p.stalledTooLong():
		return because(v1alpha1.UnwindStalled, "it was stalled for %s with traffic on the canary: %s", stallLimit, p.Rollout.Status.Message)
	default:
		return p.canaryFailure()
	}
}

// stallLimit is how long a mistake may keep traffic on a canary that nothing is judging.
const stallLimit = 10 * time.Minute

// stalledTooLong is false wherever the user has asked for a wait, or has taken over.
func (p *planner) stalledTooLong() bool {
	stalled := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionStalled)
	if stalled == nil || !p.canaryHasTraffic() || p.held() || p.Deployment.Lifted() || p.Rollout.Spec.Confirm.OnTimeout == v1alpha1.OnTimeoutHold ||
		(p.at(v1alpha1.StagePausing) && !p.inTimedPause()) {
		return false
	}
	problem := p.blocker()
	return (stalled.Reason == reasonWriteRefused || (problem != nil && problem.reason == stalled.Reason)) && p.elapsed(stalled.LastTransitionTime.Add(stallLimit))
}

// bypassed reports whether the Deployment controller has been let loose during the release.
func (p *planner) bypassed() bool {
	if !p.inControl() {
		return false
	}
	release := p.Status.Release
	return !p.Deployment.Paused || p.Rival != "" || slices.ContainsFunc(p.owned(), func(rs *workload.ReplicaSet) bool {
		return rs.HasPods() && rs.Hash != release.From.PodTemplateHash && rs.Hash != release.To.PodTemplateHash
	})
}

// unwind passes the gates of a release that has been turned back. Traffic has
// left the canary by the upkeep alone; only its pods wait.
func (p *planner) unwind() {
	release, forced := p.Status.Release, p.Rollout.Requests().Force
	switch {
	case release.Carried != nil:
		p.awaitStablePods()
	case p.at(v1alpha1.StageWithdrawing):
		if (forced || p.withdrawn()) && p.mayMove() {
			p.enter(pick(forced, v1alpha1.StageRetiring, v1alpha1.StageDraining))
		}
	case p.at(v1alpha1.StageDraining):
		if p.mayMove() && (forced || (p.withdrawn() && p.drain(release.To))) {
			p.enter(v1alpha1.StageRetiring)
		}
	case p.at(v1alpha1.StageRetiring):
		unrouted := forced || !release.Routed || p.retiring(release.To) || (p.withdrawn() && p.drain(release.To))
		if (forced || (unrouted && p.replaced())) && p.retire() && p.mayMove() {
			p.fenceUnpinned()
			p.enter(v1alpha1.StageCleaningUp)
		}
	default:
		p.cleanUp()
	}
}

// withdrawn reports whether no proxy routes to the canary's pods any more. No timeout applies.
func (p *planner) withdrawn() bool {
	if canary := p.replicaSet(p.Status.Release.To); canary == nil || !canary.HasPods() || p.confirmed() {
		return true
	}
	if p.rejected() && !p.routesEdited(p.Status.Release.Traffic.Service) && !hadTraffic(p.Status.Release, p.Status.ConfirmedWeight) {
		// Every write to the routes has been refused, so no proxy ever heard of the canary.
		return true
	}
	if p.routing() == nil && p.Status.Release.TrafficRouting != "" {
		p.stallOn(p.routingProblem(p.Status.Release.Traffic))
	} else if p.tally() != nil {
		p.working("%s: %s. Its pods stay until then, or `sluice abort %s --force`", Title(&p.Status), p.waitingFor(), p.Rollout.Name)
	}
	return false
}

// replaced reports whether a Deployment that rolls by itself has pods to take over from Sluice's.
func (p *planner) replaced() bool {
	return p.inControl() || p.workloadGone() || p.Deployment.Replicas == 0 || !p.Status.Release.Committed ||
		slices.ContainsFunc(p.owned(), func(rs *workload.ReplicaSet) bool { return rs.Available > 0 })
}

func outcome(release *v1alpha1.Release) v1alpha1.Outcome {
	switch {
	case release.Unwind == nil:
		return v1alpha1.OutcomeSucceeded
	case release.Unwind.Reason == v1alpha1.UnwindTemplateChanged || release.Unwind.Reason == v1alpha1.UnwindRestored:
		return v1alpha1.OutcomeSuperseded
	default:
		return v1alpha1.OutcomeAborted
	}
}
