package release

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic"
)

// runRelease keeps a release's objects as its cursor says, and moves the cursor
// when the stage's gate is open.
func (p *planner) runRelease() {
	release := p.Status.Release
	p.observe()
	p.keepPauseClock()
	p.keepRegisterClock()
	p.keepWaivers()
	if p.turnBack() || p.followSpec() || p.followRepairs() || p.followLane() || p.followCapacity() {
		return
	}
	p.upkeep()
	p.working("%s", Title(&p.Status))
	switch {
	case p.busy():
	case release.Unwind != nil:
		p.unwind()
	case release.Committed:
		p.promote()
	default:
		p.step()
	}
	if p.Status.Phase == v1alpha1.PhaseProgressing && p.held() {
		p.report(v1alpha1.PhasePaused, "PausedByRequest", "Paused at %d%% by request; continue with `sluice promote %s`",
			p.Status.RequestedWeight, p.Rollout.Name)
	}
}

// beforeSteps reports whether a release is on its way to its first step, and has asked for no traffic yet.
func beforeSteps(release *v1alpha1.Release) bool {
	return release.Active() && release.Unwind == nil && release.Step == 0 && !release.Joined
}

// followSpec takes over an edit of the steps or the analyses that comes before the first step, and reports whether there is one.
// Tools write the Deployment before the Rollout, so a gate that is added together with a template arrives after its release has begun.
func (p *planner) followSpec() bool {
	release, spec := p.Status.Release, p.Rollout.Spec
	if !beforeSteps(release) || release.Undo || (equality.Semantic.DeepEqual(release.Steps, spec.Steps) && equality.Semantic.DeepEqual(release.Analysis, spec.Analysis)) {
		return false
	}
	copied := spec.DeepCopy()
	release.Steps, release.Analysis, p.Status.Analyses = copied.Steps, copied.Analysis, nil
	p.startAnalysis(v1alpha1.RoleBackground, release.Analysis.Background)
	p.working("%s", Title(&p.Status))
	return true
}

// working reports what a release is doing or waiting for.
func (p *planner) working(format string, args ...any) {
	switch release := p.Status.Release; {
	case release.Unwind == nil:
		p.report(v1alpha1.PhaseProgressing, string(release.Stage), format, args...)
	case release.Unwind.Reason == v1alpha1.UnwindHoldBypassed:
		p.stallBypassed()
	default:
		p.report(v1alpha1.PhaseAborting, string(release.Unwind.Reason), format, args...)
	}
}

// held reports whether `sluice pause` is in force.
func (p *planner) held() bool {
	release := p.Status.Release
	return release.Active() && !release.Committed && release.Unwind == nil && p.Rollout.Requests().Pause
}

// mayMove reports whether the cursor may go forward now.
func (p *planner) mayMove() bool { return !p.busy() && !p.held() && p.scope == Everything }

func (p *planner) enter(stage v1alpha1.Stage) {
	release := p.Status.Release
	release.Tally = ""
	if p.awaitsProxies() && stage != v1alpha1.StageWithdrawing {
		release.Tally = p.Status.Confirmation.Message
	}
	release.Stage, release.Since, release.StoppedAt, release.RegisteringSince = stage, metav1.NewMicroTime(p.now), nil, nil
	p.working("%s", Title(&p.Status))
	if p.awaitsProxies() {
		p.unconfirm()
	}
}

// awaitsProxies reports whether the stage begins with a change of the routes.
func (p *planner) awaitsProxies() bool {
	return p.at(v1alpha1.StageConnecting, v1alpha1.StageJoining, v1alpha1.StageShifting, v1alpha1.StageReturning, v1alpha1.StageRestoring, v1alpha1.StageWithdrawing)
}

// step passes the gates that come before the commit.
func (p *planner) step() {
	release := p.Status.Release
	if problem := p.blocker(); problem != nil {
		p.stallOn(problem)
		return
	}
	if !p.awaitPreflight() {
		return
	}
	if failure := p.canaryFailure(); failure != nil && release.Reverses != "" {
		p.stall(string(failure.Reason), "%s cannot take over again: %s", release.To.Revision, failure.Message)
		return
	}
	if p.Deployment.Replicas == 0 && release.Replicas > 0 && !p.at(v1alpha1.StagePausing) && !p.Rollout.Requests().PromoteFull {
		// With no pod to wait for, every step would count as done.
		p.working("Deployment %s is scaled to zero; the release goes on once it is scaled up", p.Deployment.Name)
		return
	}
	if p.Rollout.Requests().PromoteFull && release.Step > 0 && !closing(release) {
		if p.mayMove() {
			p.nextStep()
		}
		return
	}
	switch {
	case p.at(v1alpha1.StagePausing):
		if p.pauseOver() && p.backgroundAllows() && p.mayMove() {
			p.nextStep()
		}
	case p.at(v1alpha1.StageAnalysing):
		run := p.analysis(v1alpha1.RoleStep)
		if (release.Traffic == nil || p.awaitProxies()) && p.passed(run) && p.backgroundAllows() && p.mayMove() {
			p.announce("AnalysisPassed", "%s has passed step %d", release.To.Revision, release.Step)
			p.nextStep()
		}
	case p.at(v1alpha1.StageConnecting, v1alpha1.StageJoining, v1alpha1.StageShifting):
		if p.awaitProxies() && p.awaitPolicies() && p.hasCapacity() && p.canaryRegistered() && p.backgroundAllows() && p.mayMove() {
			p.announceTally()
			if !p.joinLane() {
				p.nextStep()
			}
		}
	case p.awaitPolicies() && p.hasCapacity() && p.canaryRegistered() && (release.Traffic != nil || p.backgroundAllows()) && p.mayMove():
		p.useCapacity()
	}
}

// closing reports whether a release is past its steps, on its way to 100%.
func closing(release *v1alpha1.Release) bool { return int(release.Step) > len(release.Steps) }

// useCapacity goes on from Preparing or Scaling: capacity first, then weight.
func (p *planner) useCapacity() {
	release := p.Status.Release
	if release.Step == 0 && release.Traffic != nil {
		release.Routed = true
		p.enter(v1alpha1.StageConnecting)
		return
	}
	if release.Step > 0 {
		if step := StepAt(release.Steps, release.Step); step.Routes() {
			release.RoutedStep, p.Status.RequestedWeight = release.Step, ptr.Deref(step.Weight, p.Status.RequestedWeight)
			release.Carried = p.carried()
			if release.Traffic != nil {
				p.enter(v1alpha1.StageShifting)
				return
			}
		}
	}
	p.nextStep()
}

func (p *planner) nextStep() {
	release := p.Status.Release
	if closing(release) {
		p.commit()
		return
	}
	release.Step++
	if p.Rollout.Requests().PromoteFull {
		release.Step = int32(len(release.Steps)) + 1
	}
	step := StepAt(release.Steps, release.Step)
	if closing(release) {
		p.announce("StepStarted", "Closing step: %s", DescribeStep(step, release.To.Revision))
	} else {
		p.announce("StepStarted", "Step %d/%d: %s", release.Step, len(release.Steps), DescribeStep(step, release.To.Revision))
	}
	if step.Analysis != nil {
		p.startAnalysis(v1alpha1.RoleStep, step.Analysis)
		p.enter(v1alpha1.StageAnalysing)
		return
	}
	if step.Pause != nil {
		p.enter(v1alpha1.StagePausing)
		p.keepPauseClock()
		p.pauseOver()
		return
	}
	p.enter(v1alpha1.StageScaling)
}

// hasCapacity reports whether the canary's pods are available, and behind a route
// also listed in its Service's endpoints.
func (p *planner) hasCapacity() bool {
	release, wanted, ready := p.Status.Release, p.wantedCanary(), p.readyCanary()
	if release.Traffic != nil {
		if _, others := p.endpoints(traffic.CanaryService(release.Traffic), release.To.PodTemplateHash); others > 0 {
			// The slice of the last release's Service of this name lists the stable pods until it has been collected.
			p.working("Waiting for Service %s to list only pods of %s", traffic.CanaryService(release.Traffic), release.To.Revision)
			return false
		}
	}
	if ready >= wanted {
		return true
	}
	p.working("Waiting for the pods of %s: %d of %d ready", release.To.Revision, ready, wanted)
	if canary := p.replicaSet(release.To); canary != nil && canary.Failure != "" {
		p.working("%s; %s", p.Status.Message, canary.Failure)
		if canary.OverQuota && !strings.Contains(p.Rollout.Status.Message, canary.Failure) {
			p.warn("QuotaExceeded", "%s", p.Status.Message)
		}
	}
	return false
}

// awaitProxies reports whether the release may go on from its last routing change.
// Aborting on a timeout or a rejection is turnBack's business.
func (p *planner) awaitProxies() bool {
	if p.confirmed() {
		return true
	}
	confirm, tally := p.Rollout.Spec.Confirm, p.Status.Confirmation
	switch {
	case p.rejected():
		p.stall(string(v1alpha1.UnwindRejected), "%s", tally.Message)
	case p.overdue() && confirm.OnTimeout == v1alpha1.OnTimeoutProceed:
		return true
	case p.overdue():
		p.stall(string(v1alpha1.UnwindConfirmTimeout), "Unconfirmed after %s: %s", confirm.Timeout, tally.Message)
	case p.tally() != nil:
		p.working("%s: %s", Title(&p.Status), p.waitingFor())
	}
	return false
}

func (p *planner) waitingFor() string {
	tally := p.Status.Confirmation
	if tally.Result == v1alpha1.ResultUnverifiable {
		return "allowing " + string(p.Rollout.Spec.Confirm.Settle) + " to settle. " + tally.Message
	}
	return tally.Message
}

func (p *planner) announceTally() {
	tally := p.Status.Confirmation
	switch tally.Result {
	case v1alpha1.ResultConfirmed:
		p.announce("WeightConfirmed", "%s to %s: %s", p.describe(p.Status.ConfirmedWeight), p.Status.Release.To.Revision, tally.Message)
	case v1alpha1.ResultUnverifiable:
		p.warn("WeightUnverified", "%s to %s: %s", p.describe(p.Status.RequestedWeight), p.Status.Release.To.Revision, tally.Message)
	default:
		p.warn(string(v1alpha1.UnwindConfirmTimeout), "Going on as confirm.onTimeout says, at %d%%: %s", p.Status.RequestedWeight, tally.Message)
	}
}
