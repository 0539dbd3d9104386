package release

import (
	"cmp"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// intent is the fence that a release stamps on what it writes. It changes when
// the release changes course, which forces a write even where nothing else
// differs, and that write defeats any older one still on its way.
func (p *planner) intent() string {
	switch release := p.Status.Release; {
	case !release.Active():
		return ""
	case release.Unwind != nil:
		return release.ID + "/unwind"
	case release.Committed:
		return release.ID + "/commit"
	default:
		return release.ID + "/steps"
	}
}

func stamp(intent string) write.Fields {
	if intent == "" {
		return write.Fields{v1alpha1.AnnotationIntent: nil}
	}
	return write.Fields{v1alpha1.AnnotationIntent: intent}
}

func (p *planner) at(stages ...v1alpha1.Stage) bool {
	return slices.Contains(stages, p.Status.Release.Stage)
}

// inControl is false once the Deployment has gone, or rolls by itself.
func (p *planner) inControl() bool {
	return !p.workloadGone() && p.Status.Stable != nil
}

// upkeep plans the writes that the cursor calls for. It runs at every stage, so
// it is also what repairs drift and follows the replica count.
func (p *planner) upkeep() {
	release := p.Status.Release
	if release.Unwind == nil && p.Rollout.DeletionTimestamp == nil {
		p.keepFinalizer()
	}
	if p.at(v1alpha1.StageCleaningUp) {
		p.keepRevisions()
		p.keepNeighbours()
		return
	}
	if release.Traffic != nil {
		p.keepClaim()
	}
	p.keepRevisions()
	p.keepServices(p.pin())
	p.keepNeighbours()
	p.retireExpired()
	if p.inControl() {
		p.keepHold(true)
		p.keepOwnership()
		p.followScaleToZero()
	}
	if release.Unwind != nil {
		p.freezeCanary()
		return
	}
	if release.Traffic != nil && !p.at(v1alpha1.StageRestoring) {
		p.keepGrant(release.Traffic)
		p.keepCanaryServices()
	}
	if release.Witnessed && p.at(v1alpha1.StageRetiring, v1alpha1.StageReturning) {
		p.keepTwin(named(p.Services, string(release.Traffic.Service)), WitnessService(release.Traffic))
	}
	p.keepPolicies()
	p.keepCanary()
}

// pin is the hash that the user's Services must select, if any.
func (p *planner) pin() string {
	switch release := p.Status.Release; {
	case release.Traffic == nil:
		return ""
	case p.at(v1alpha1.StageReturning, v1alpha1.StageRestoring):
		if len(p.Status.Draining) > 0 || slices.ContainsFunc(p.parked(), (*workload.ReplicaSet).HasPods) {
			// Old pods drain, or are on standby.
			return release.To.PodTemplateHash
		}
		return ""
	case !p.inControl() && p.Deployment != nil && p.Deployment.DeletionTimestamp == nil:
		// The Deployment, or its successor, starts pods that a pin would hide.
		return ""
	case !p.inControl() && p.Status.Stable != nil:
		// Pods orphaned by the Deployment go on serving, and the canary's must not join them.
		return p.Status.Stable.PodTemplateHash
	case !p.inControl():
		return ""
	case release.Committed && release.Unwind == nil && !p.at(v1alpha1.StageRegistering):
		return release.To.PodTemplateHash
	default:
		return release.From.PodTemplateHash
	}
}

// wantedCanary is the capacity that the cursor needs.
func (p *planner) wantedCanary() int32 {
	return canarySize(p.Status.Release, max(p.Status.RequestedWeight, p.laneWeight()), p.Deployment.Replicas)
}

// followScaleToZero takes the pods of both sides of a release along when the Deployment is scaled to zero.
func (p *planner) followScaleToZero() {
	for _, rs := range p.parked() {
		if p.Deployment.Replicas == 0 && rs.Replicas > 0 && !p.writing(rs) {
			p.scale(rs, 0)
		}
	}
}

// keepCanary sizes the canary until the Deployment has taken it over.
func (p *planner) keepCanary() {
	release := p.Status.Release
	canary := p.replicaSet(release.To)
	switch {
	case canary == nil && p.Status.Stable.PodTemplateHash != release.To.PodTemplateHash:
		p.createReplicaSet(release.To)
	case canary == nil || p.isOwned(canary) || p.writing(canary):
	default:
		size := max(p.wantedCanary(), p.keptPods(canary))
		if release.Traffic != nil && (release.Undo || hadTraffic(release, p.Status.RequestedWeight)) {
			size = max(size, canary.Replicas)
		}
		// No pod starts before the Services have been pinned and its revision is safe.
		if size <= canary.Replicas || !p.at(v1alpha1.StagePreparing) || (!p.busy() && p.blocker() == nil && p.preflightPassed()) {
			p.scale(canary, size)
		}
	}
}

// writing reports whether the plan already writes a ReplicaSet, which a second write would conflict with.
func (p *planner) writing(rs *workload.ReplicaSet) bool {
	return slices.ContainsFunc(p.Writes, func(w write.Request) bool { return w.UID == rs.UID })
}

// freezeCanary fences the canary of a release that unwinds, and leaves its size alone.
func (p *planner) freezeCanary() {
	if canary := p.replicaSet(p.Status.Release.To); canary != nil && p.isParked(canary) && !p.writing(canary) {
		p.scale(canary, canary.Replicas)
	}
}

// blocker is what keeps a release that has not been committed from going on.
func (p *planner) blocker() *problem {
	release := p.Status.Release
	if p.Deployment.Lifted() {
		return p.lifted()
	}
	t := release.Traffic
	remaining := release.Steps[min(max(int(release.Step)-1, 0), len(release.Steps)):]
	if problem := p.analysisProblem(t, remaining, release.Analysis); problem != nil && !p.Rollout.Requests().PromoteFull {
		return problem
	}
	if t == nil {
		return nil
	}
	if problem := cmp.Or(p.routingProblem(t), p.trafficProblem(t)); problem != nil {
		return problem
	}
	return cmp.Or(p.stepsProblem(t, release.Steps), p.serviceProblem(t), p.overlapProblem(), p.refusedCopy())
}
