package release

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
)

// tend looks after a Rollout with no release under way.
func (p *planner) tend() {
	d := p.Deployment
	if p.Hold != nil {
		p.Status.Hold = p.Hold
	}
	if p.Status.Workload != nil && p.Status.Stable == nil && p.Rival == "" && len(p.owned()) > 0 && p.rollsByItself() {
		// The pins of a standby or a drain cannot wait for its pods.
		p.keepServices("")
		p.retire()
	}
	switch {
	case p.workloadGone():
		p.stallOn(problemf("WorkloadNotFound", "Deployment %s does not exist; create it, or correct spec.workloadRef.name", WorkloadName(p.Rollout)))
	case p.Rival != "":
		p.forgetWorkload()
		p.stall("WorkloadTaken", "Deployment %s is released by Rollout %s; delete one of the two Rollouts, or correct spec.workloadRef.name", d.Name, p.Rival)
	case d.Lifted():
		p.Status.Stable = nil
		p.keepDeadline(false)
		p.keepNeighbours()
		p.stallOn(p.lifted())
	case p.Status.Stable == nil:
		p.adopt()
	case p.bypassedAtRest():
		p.Status.Stable, p.Status.Standby, p.Status.Draining = nil, nil, nil
		p.stallBypassed()
	default:
		p.rest()
	}
}

func (p *planner) forgetWorkload() {
	p.Status.Workload, p.Status.Stable, p.Status.Hold, p.Status.Standby = nil, nil, nil, nil
	p.Status.AbortedRevision, p.Status.PreviousRevision, p.Status.Draining = "", "", nil
}

// bypassedAtRest reports whether the Deployment controller has rolled, or may roll, a template by itself.
func (p *planner) bypassedAtRest() bool {
	d, stable := p.Deployment, p.replicaSet(*p.Status.Stable)
	return (!d.Paused && !p.runs(*p.Status.Stable)) || slices.ContainsFunc(p.owned(), func(rs *workload.ReplicaSet) bool {
		// A rolling update that has been paused before it got the upper hand is turned back.
		return rs.HasPods() && !p.isStable(rs) && (!d.Paused || stable == nil || !stable.HasPods() || rs.Available > stable.Available)
	})
}

// rest keeps an adopted Deployment in order, and starts a release when its template has changed.
func (p *planner) rest() {
	d, status := p.Deployment, &p.Status
	status.Workload.ComponentUID = cmp.Or(d.Identity().ComponentUID, status.Workload.ComponentUID)
	p.keepFinalizer()
	p.followStableRevision()
	sole := p.keepOwnership() || len(filter(p.owned(), (*workload.ReplicaSet).HasPods)) <= 1
	p.keepRevisions()
	p.keepNeighbours()
	tidy := !p.relieving() && p.tidy() && sole
	t, problem := p.nextTraffic()
	if problem == nil {
		p.keepGrant(t)
	}
	if tidy && (problem == nil || p.Rollout.Spec.Traffic == nil) {
		p.keepOwnRouting(p.Rollout.Spec.Traffic, nil)
	}
	if problem == nil && t != nil {
		problem = p.routingProblem(t)
	}
	unchanged, reversal := p.runs(*status.Stable), p.reversal()
	// An undo runs none of the steps that could be at fault.
	if spec := p.Rollout.Spec; problem == nil && reversal == "" && (unchanged || !p.undoing()) {
		if problem = p.analysisProblem(t, spec.Steps, spec.Analysis); t != nil {
			problem = cmp.Or(problem, p.stepsProblem(t, spec.Steps))
		}
	}
	if !p.keepDeadline(status.Hold != nil && status.Hold.Mode == v1alpha1.HoldAlways) {
		p.keepHold(!unchanged || reversal != "" || !p.mayLetGo())
	}

	wanted := p.Of(d.Template)
	// The template says whether it is still the aborted one: its revision may have been deleted.
	if (wanted == nil || wanted.Name != status.AbortedRevision) && (status.Release == nil || status.Release.Template != d.Template.Digest()) {
		status.AbortedRevision = ""
	}
	switch {
	case p.Component != nil && p.Component.Status.ObservedGeneration != p.Component.Generation:
		p.report(v1alpha1.PhaseProgressing, "AwaitingComponent", "Waiting for Component %s to apply its change", p.Component.Name)
	case status.AbortedRevision != "" && !p.Rollout.Requests().Retry:
		p.reportAborted(t)
		p.holdResultForDrain(v1alpha1.PhaseAborting)
	case problem != nil:
		p.stallOn(problem)
	case reversal != "":
		p.begin(status.Release.From, t, tidy, reversal)
	case unchanged && p.notServing(t) != "":
		p.report(v1alpha1.PhaseProgressing, "StableUnavailable", "%s", p.notServing(t))
	case unchanged:
		p.report(v1alpha1.PhaseHealthy, "Released", "%s is stable", status.Stable.Revision)
		p.holdResultForDrain(v1alpha1.PhaseProgressing)
	case wanted == nil:
		p.awaitRevision()
	default:
		p.begin(p.refTo(wanted), t, tidy, "")
	}
}

// awaitRevision passes on what the Revision workflow has reported, if anything.
func (p *planner) awaitRevision() {
	if failure := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionRecorded); failure != nil {
		// Its message may quote the template, and this one reaches Temporal's history.
		p.stall(failure.Reason, "The template has no revision; the condition %s says why", v1alpha1.ConditionRecorded)
		return
	}
	p.report(v1alpha1.PhaseProgressing, "AwaitingRevision", "Recording the template as a revision")
}

// followStableRevision moves on to a Component's newer revision with the same
// template, and finds the stable revision again after somebody has deleted it.
func (p *planner) followStableRevision() {
	if rs := p.replicaSet(*p.Status.Stable); rs != nil {
		if rev := p.Of(rs.Template); rev != nil {
			p.Status.Stable.Revision = rev.Name
		}
	}
}

// mayLetGo reports whether unpausing is safe: the policy will pause the next
// change, and the Deployment controller will recognise the stable ReplicaSet.
func (p *planner) mayLetGo() bool {
	hold, d := p.Status.Hold, p.Deployment
	if hold == nil || hold.Mode != v1alpha1.HoldOnChange || d.AdoptedBy() != p.Rollout.UID {
		return false
	}
	return !d.Paused || p.recognises(*p.Status.Stable)
}

func (p *planner) reportAborted(t *v1alpha1.Traffic) {
	status, why := p.Status, ""
	if cause := p.abortCause(); cause != "" {
		why = " (" + cause + ")"
	}
	if doubt := p.notServing(t); doubt != "" {
		p.report(v1alpha1.PhaseAborted, "Aborted", "%s was aborted%s, and %s", status.AbortedRevision, why, doubt)
		return
	}
	p.report(v1alpha1.PhaseAborted, "Aborted", "%s was aborted%s; %s serves until a new template or `sluice retry %s`",
		status.AbortedRevision, why, status.Stable.Revision, p.Rollout.Name)
}

func (p *planner) abortCause() string {
	switch release, rev := p.Status.Release, p.Named(p.Status.AbortedRevision); {
	case release != nil && release.Unwind != nil && release.Unwind.Reason != v1alpha1.UnwindRestored:
		return release.Unwind.Message
	case release != nil && release.Reverses != "":
		return release.Reverses
	case rev != nil:
		return rev.Annotations[v1alpha1.AnnotationAborted]
	default:
		return ""
	}
}

// begin records a new release, once all is in order. Given a reason, it reverses the last one.
func (p *planner) begin(to v1alpha1.RevisionRef, t *v1alpha1.Traffic, tidy bool, reversal string) {
	status, spec := &p.Status, p.Rollout.Spec.DeepCopy()
	if problem := p.serviceProblem(t); problem != nil {
		p.stallOn(problem)
		return
	}
	p.report(v1alpha1.PhaseProgressing, "Starting", "Starting the release of %s", to.Revision)
	// A release with no route pins nothing, so it cannot hide pods that drain.
	if !tidy || p.busy() || p.scope != Everything || (t == nil && len(status.Draining) > 0) {
		return
	}
	if status.Standby != nil {
		p.warnUnfinished(v1alpha1.RoleAfterPromotion, "another release begins")
	}
	last := status.Release
	status.Release = p.newRelease(to, t)
	status.Release.Steps = spec.Steps
	var warm int32
	if standby := status.Standby; standby != nil && standby.PodTemplateHash == to.PodTemplateHash {
		warm, status.Standby = standby.Replicas, nil
	}
	if p.draining(to.PodTemplateHash) {
		warm = p.replicaSet(to).Replicas
	}
	if p.undoing() || reversal != "" {
		status.Release.Undo, status.Release.Steps = true, undoSteps(spec.Steps, warm, p.Deployment.Replicas)
	} else {
		status.Release.Analysis = spec.Analysis
	}
	status.RequestedWeight, status.ConfirmedWeight, status.Confirmation, status.AbortedRevision = 0, 0, nil, ""
	if reversal != "" {
		// The failed analysis stays in view.
		status.Release.Reverses, status.Release.Template, status.AbortedRevision = reversal, last.Template, status.Stable.Revision
	} else {
		status.Analyses = nil
		p.startAnalysis(v1alpha1.RoleBackground, status.Release.Analysis.Background)
	}
	p.announce("ReleaseStarted", "Release %s: %s to %s", status.Release.ID, status.Stable.Revision, to.Revision)
}

// newRelease returns the next release at its first stage, with no steps.
func (p *planner) newRelease(to v1alpha1.RevisionRef, t *v1alpha1.Traffic) *v1alpha1.Release {
	number := int64(1)
	if last := p.Rollout.Status.Release; last != nil {
		number = last.Number + 1
	}
	return &v1alpha1.Release{
		ID: fmt.Sprintf("%.8s-%d", p.Rollout.UID, number), Number: number,
		From: *p.Status.Stable, To: to, Template: p.Deployment.Template.Digest(),
		Traffic: t.DeepCopy(), TrafficRouting: p.Rollout.Spec.TrafficRoutingRef, Replicas: p.Deployment.Replicas,
		Stage: v1alpha1.StagePreparing, Since: metav1.NewMicroTime(p.now), StartedAt: metav1.NewTime(p.now.Truncate(time.Second)),
	}
}
