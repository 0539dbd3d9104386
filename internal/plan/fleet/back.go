package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/text"
)

// maxCause is how long the cause of a halt or a revert may be.
const maxCause = 400

// turnBack halts or reverts the release, if it must be, and reports whether it has done so.
func (p *planner) turnBack() bool {
	release, asked := p.status.Release, p.requests()
	if release == nil || release.Reverts() {
		return false
	}
	switch failed := p.find(func(member cell) bool { return member.is(v1alpha1.MemberFailed) }, p.everywhere()...); {
	case asked.Revert:
		p.revert(p.requestedBy(v1alpha1.ActionRevert, "a revert"))
	case p.withdrawn():
		p.revert(fmt.Sprintf("the workloads have gone back to version %s", release.Previous))
		release.Withdrawn = true
	case !release.Forward():
		return false
	case asked.Abort:
		p.fail(p.requestedBy(v1alpha1.ActionAbort, "an abort"))
	case failed != nil:
		p.fail(fmt.Sprintf("%s failed: %s", p.memberTitle(*failed), cmp.Or(failed.Message, "its status says why")))
	default:
		return false
	}
	return true
}

// withdrawn reports whether the manifests have been reverted to the version before. Once a release has succeeded, all
// clusters must show that, because otherwise a rollback of staging alone would take production back weeks later.
func (p *planner) withdrawn() bool {
	release, witnesses := p.status.Release, p.wave(1)
	if release.Outcome == v1alpha1.OutcomeSucceeded {
		witnesses = p.everywhere()
	}
	return release.Previous != "" && !p.unread && p.shownBy(witnesses) == release.Previous
}

func (p *planner) requestedBy(action v1alpha1.Action, what string) string {
	for _, entry := range slices.Backward(p.status.Log) {
		switch {
		case entry.Release != p.status.Release.ID:
		case entry.Action == v1alpha1.ActionCancel && action == v1alpha1.ActionAbort:
			return "its workflow was cancelled in Temporal"
		case entry.Action == action:
			return control.WithReason(control.Who(entry)+" requested "+what, entry)
		}
	}
	return what + " was requested"
}

func (p *planner) fail(cause string) {
	if p.fleet.Spec.OnFailure == v1alpha1.OnFailureHalt {
		p.halt(cause)
	} else {
		p.revert(cause)
	}
}

func (p *planner) halt(cause string) {
	p.stop(v1alpha1.FleetHalting, cause)
	p.warn("Halting", "Release %s: version %s is being halted, because %s", p.status.Release.ID, p.status.Release.Version, p.status.Release.Cause)
}

func (p *planner) revert(cause string) {
	p.stop(v1alpha1.FleetReverting, cause)
	p.warn("Reverting", "Release %s: version %s is being reverted, because %s", p.status.Release.ID, p.status.Release.Version, p.status.Release.Cause)
}

func (p *planner) stop(stage v1alpha1.FleetStage, cause string) {
	release := p.status.Release
	if !release.Forward() || release.Stage == v1alpha1.FleetChecking {
		// Any wave may have the version: the waves may have been edited since, or the release taken over from the members.
		release.Wave = p.lastWave()
	}
	for _, c := range p.everywhere() {
		if p.find(cell.started, c) != nil {
			release.Wave = max(release.Wave, c.Wave)
		}
	}
	release.Stage, release.Wave, release.Outcome, release.Cause = stage, min(release.Wave, p.lastWave()), "", text.Line(cause, maxCause)
	release.BakeUntil, release.Paused, release.Promoted, p.status.StableVersion = nil, false, nil, release.Previous
}

// goBack takes a revert to the wave before once the present one is back, and ends a halt or a revert that every cluster has confirmed.
func (p *planner) goBack() {
	release := p.status.Release
	var incomplete, waiting bool
	for i := range p.status.Clusters {
		c := &p.status.Clusters[i]
		if p.owesAnswer(c) {
			incomplete = true
			waiting = waiting || (!c.Silent && !p.skips(c, "") && (!c.Answered() || p.notBack(c) != nil))
		}
	}
	switch {
	case release.Reverts() && release.Wave > 1:
		// A cluster that is down or stuck does not keep the bad version in the others.
		if !slices.ContainsFunc(p.waves(release.Wave, p.lastWave()), p.stillGoingBack) {
			release.Wave--
		}
	case !incomplete:
		p.finish(release.Ending())
	case !waiting:
		// Only clusters that are down or skipped are left, and a fix must not have to wait for those.
		p.beginIfDue()
	}
}

// isBack reports whether a member has done all that the halt or the revert asks of it.
func (p *planner) isBack(member cell) bool {
	return member.mistaken() || member.is(v1alpha1.MemberReverted, v1alpha1.MemberAborted, v1alpha1.MemberFailed, v1alpha1.MemberUnchanged, v1alpha1.MemberNotStarted) ||
		(p.status.Release.Halts() && member.is(v1alpha1.MemberReleased))
}

// notBack returns the member that a cluster's halt or revert is waiting for, or nil.
func (p *planner) notBack(c *v1alpha1.ClusterStatus) *cell {
	// One that is still Released only waits for the groups after it.
	return cmp.Or(
		p.find(func(member cell) bool { return !p.isBack(member) && !member.is(v1alpha1.MemberReleased) }, c),
		p.find(func(member cell) bool { return !p.isBack(member) }, c))
}

// confirmedBack reports whether a cluster has answered the order to halt or to revert, with all its members back, skipped or not.
func (p *planner) confirmedBack(c *v1alpha1.ClusterStatus) bool {
	for member := range p.allCells(c) {
		if !p.isBack(member) {
			return false
		}
	}
	return c.Answered()
}

// owesAnswer reports whether a halt or a revert is incomplete because of a cluster. One that is down and has had no grant has nothing to take back.
func (p *planner) owesAnswer(c *v1alpha1.ClusterStatus) bool {
	untouched := c.Silent && c.Granted == 0 && c.Acknowledged > 0 && !slices.ContainsFunc(c.Members, func(m v1alpha1.MemberStatus) bool { return cell{MemberStatus: m}.started() })
	return !untouched && !p.confirmedBack(c)
}

func (p *planner) stillGoingBack(c *v1alpha1.ClusterStatus) bool {
	next := p.notBack(c)
	return !c.Silent && (!c.Answered() || (next != nil && !next.is(v1alpha1.MemberStalled, v1alpha1.MemberPaused)))
}
