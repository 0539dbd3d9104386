package release

import (
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
)

// commit is the point after which the release only goes forward.
func (p *planner) commit() {
	release := p.Status.Release
	release.Committed, release.Carried = true, nil
	p.warnUnfinished(v1alpha1.RoleBackground, "the release was promoted in full")
	p.announce("Committed", "Promoting %s; the release can no longer be aborted", release.To.Revision)
	if release.Traffic == nil {
		p.handOver()
		return
	}
	if !p.startOverlap() {
		p.enter(v1alpha1.StageSwitching)
	}
}

func (p *planner) handOver() {
	release := p.Status.Release
	p.Status.Stable, p.Status.PreviousRevision = new(release.To), release.From.Revision
	if release.Undo {
		p.Status.PreviousRevision = ""
	}
	p.startStandby()
	release.Witnessed = p.Status.Standby != nil
	p.enter(v1alpha1.StageHandingOver)
}

// promote passes the gates that come after the commit.
func (p *planner) promote() {
	release := p.Status.Release
	switch {
	case p.at(v1alpha1.StageRegistering):
		if p.overlapOver() && p.mayMove() {
			p.enter(v1alpha1.StageSwitching)
		}
	case p.at(v1alpha1.StageSwitching):
		if p.servicesSwitched() && p.mayMove() {
			p.handOver()
		}
	case p.at(v1alpha1.StageHandingOver):
		if p.keepOwnership() && p.mayMove() {
			// The old pods have had no new request since the Services were switched.
			switched := release.Since
			p.enter(v1alpha1.StageDraining)
			release.Since = switched
		}
	case p.at(v1alpha1.StageDraining):
		if p.mayMove() && p.stillConfirmed() && p.drain(release.From) {
			p.enter(v1alpha1.StageRetiring)
		}
	case p.at(v1alpha1.StageRetiring):
		if (p.retiring(release.From) || (p.stillConfirmed() && p.drain(release.From))) && p.retire() && p.witnessReady() && p.mayMove() {
			p.enter(pick(release.Traffic != nil, v1alpha1.StageReturning, v1alpha1.StageCleaningUp))
		}
	case p.at(v1alpha1.StageReturning, v1alpha1.StageRestoring):
		if p.awaitProxies() && p.mayMove() {
			p.enter(pick(p.at(v1alpha1.StageReturning), v1alpha1.StageRestoring, v1alpha1.StageCleaningUp))
		}
	default:
		p.cleanUp()
	}
}

func pick(condition bool, then, otherwise v1alpha1.Stage) v1alpha1.Stage {
	if condition {
		return then
	}
	return otherwise
}

// servicesSwitched reports whether the Services' endpoints hold new pods and no others.
func (p *planner) servicesSwitched() bool {
	release := p.Status.Release
	var waiting []string
	for _, service := range p.pinned() {
		matching, others := p.endpoints(service.Name, release.To.PodTemplateHash)
		if others > 0 || (matching == 0 && p.Status.Pods.CanaryReady > 0 && service.Name == string(release.Traffic.Service)) {
			waiting = append(waiting, service.Name)
		}
	}
	if len(waiting) > 0 {
		slices.Sort(waiting)
		p.working("Waiting for Service %s to list only pods of %s", text.List(waiting), release.To.Revision)
	}
	return len(waiting) == 0
}

// stillConfirmed looks again just before pods go: a proxy may have joined, or
// the route been overwritten and repaired, since the commit.
func (p *planner) stillConfirmed() bool {
	return p.Status.Release.Traffic == nil || p.awaitProxies()
}

// retiring reports whether a revision's pods have been told to go. Until then, a repair still holds them.
func (p *planner) retiring(ref v1alpha1.RevisionRef) bool {
	rs := p.replicaSet(ref)
	return rs == nil || rs.Replicas <= p.keptPods(rs)
}

func (p *planner) cleanUp() {
	if !p.tidy() || !p.mayMove() {
		return
	}
	release := p.Status.Release
	release.Outcome = outcome(release)
	p.enter(v1alpha1.StageFinished)
	if release.Unwind == nil {
		p.Status.ConfirmedWeight = 100
		p.startAnalysis(v1alpha1.RoleAfterPromotion, release.Analysis.AfterPromotion)
		p.announce("ReleaseSucceeded", "Release %s: %s is stable", release.ID, release.To.Revision)
		return
	}
	p.Status.ConfirmedWeight = 0
	p.announce("ReleaseUnwound", "Release %s: %s has been removed", release.ID, release.To.Revision)
}
