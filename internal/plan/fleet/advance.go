package fleet

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
)

// advance makes the grants that are due, or moves the release to its next stage.
func (p *planner) advance() {
	release := p.status.Release
	switch {
	case !release.Active():
		p.beginIfDue()
	case !release.Forward():
		p.goBack()
	case release.Paused:
	case release.Stage == v1alpha1.FleetChecking:
		if !slices.ContainsFunc(p.everywhere(), p.unchecked) && p.problem == nil {
			p.enterWave(1)
		}
	case release.Stage == v1alpha1.FleetApproving:
		if !p.needsApproval(release.Wave) {
			p.confirmEarlierWaves()
		}
	case release.Stage == v1alpha1.FleetConfirming:
		if !slices.ContainsFunc(p.waves(1, release.Wave-1), p.unfinished) {
			p.openWave()
		}
	case release.Stage == v1alpha1.FleetReleasing:
		p.grant()
		if !slices.ContainsFunc(p.wave(release.Wave), p.unfinished) {
			p.bake()
		}
	case release.Stage == v1alpha1.FleetBaking:
		if !p.baking() {
			p.enterWave(release.Wave + 1)
		}
	}
}

// beginIfDue begins a release of the version that the first wave shows, if that is new or is to be tried again.
func (p *planner) beginIfDue() {
	last, shown := p.status.Release, p.shownBy(p.firstWave())
	switch {
	case shown == "" || p.problem != nil:
		return
	case last == nil:
		last = &v1alpha1.FleetRelease{}
	case shown == last.Previous:
		last.Withdrawn = last.Reverts()
		if !p.retriesPrevious() {
			return
		}
	case shown == last.Version && !last.Withdrawn && !p.fleet.Requests().Retry:
		return
	}
	p.supersede(last, shown)
	release := p.newRelease(last.Number+1, shown)
	p.announce("ReleaseStarted", "Release %s: version %s", release.ID, release.Version)
	p.followSpec()
}

// retriesPrevious reports whether a retry has been asked for the version that the workloads have gone back to, and some member needs it.
func (p *planner) retriesPrevious() bool {
	return p.status.Release.Withdrawn && p.requests().Retry && p.leftBehind() != nil
}

// supersede closes the record of the last release, before that of a version begins.
func (p *planner) supersede(last *v1alpha1.FleetRelease, version string) {
	const maxUnreverted = 16
	for i := range p.status.Clusters {
		if c := &p.status.Clusters[i]; last.Reverts() && !p.confirmedBack(c) {
			c.Unreverted = append(c.Unreverted[max(len(c.Unreverted)-maxUnreverted+1, 0):], last.Number)
		}
	}
	if last.Active() && last.Number > 0 {
		p.finish(last.Ending())
	}
	switch {
	case version == last.Version:
		p.status.StableVersion = last.Previous
	case version == last.Previous:
		// The Fleet has no record of the version before this one. A release that followed its own version would look withdrawn at once.
		p.status.StableVersion = ""
	case last.Halts():
		// Some members have the halted version, so a revert of the next would not lead back to any one version.
		p.status.StableVersion = ""
	}
}

func (p *planner) newRelease(number int64, version string) *v1alpha1.FleetRelease {
	p.status.Release = &v1alpha1.FleetRelease{
		ID: v1alpha1.ReleaseID(p.fleet.UID, number), Number: number, Version: version, Previous: p.status.StableVersion,
		Stage: v1alpha1.FleetChecking, StartedAt: metav1.NewTime(p.now.Truncate(time.Second)),
	}
	for i := range p.status.Clusters {
		p.status.Clusters[i].Granted = 0
	}
	return p.status.Release
}

// requests returns what has been asked of the release in the new status, which may be a later one than that in the stored status.
func (p *planner) requests() v1alpha1.FleetControl {
	return (&v1alpha1.Fleet{Spec: p.fleet.Spec, Status: p.status}).Requests()
}

// unchecked reports whether a cluster keeps a release from beginning. One that is down holds up only its own
// wave, unless it has never answered: then its name may be wrong, or it may know of a revert that this hub does not.
func (p *planner) unchecked(c *v1alpha1.ClusterStatus) bool {
	if c.Silent {
		return c.Acknowledged == 0
	}
	return !c.Answered() || p.find(cell.mistaken, c) != nil
}

func (p *planner) enterWave(number int32) {
	release := p.status.Release
	release.Wave, release.BakeUntil = number, nil
	if number <= p.lastWave() && p.needsApproval(number) {
		release.Stage = v1alpha1.FleetApproving
		return
	}
	p.confirmEarlierWaves()
}

// needsApproval is false for a wave with nothing new in it, and for one that has had its approval under an earlier Fleet or attempt.
func (p *planner) needsApproval(number int32) bool {
	asked, clusters := p.requests(), p.wave(number)
	return p.status.Waves[number-1].Approve && asked.ApproveWave != number && !asked.PromoteFull &&
		slices.ContainsFunc(clusters, func(c *v1alpha1.ClusterStatus) bool { return c.Silent || !p.released(c) }) && p.find(cell.started, clusters...) == nil
}

// confirmEarlierWaves has their clusters asked again. No wave starts on reports from before a bake or an approval.
func (p *planner) confirmEarlierWaves() {
	release := p.status.Release
	if release.Wave == 1 {
		p.openWave()
		return
	}
	release.Stage = v1alpha1.FleetConfirming
	p.ask(func(c *v1alpha1.ClusterStatus) bool { return c.Wave < release.Wave })
}

func (p *planner) openWave() {
	release := p.status.Release
	if release.Wave > p.lastWave() {
		p.status.StableVersion = release.Version
		p.finish(v1alpha1.OutcomeSucceeded)
		return
	}
	release.Stage = v1alpha1.FleetReleasing
	p.announce("WaveStarted", "Release %s: version %s goes to %s", release.ID, release.Version, p.waveTitle(release.Wave))
}

// unfinished reports whether a cluster has yet to show that it has taken every grant, and has the version.
func (p *planner) unfinished(c *v1alpha1.ClusterStatus) bool {
	return !heard(c) || int(c.Granted) < len(p.status.Rollouts) || !p.released(c)
}

// grant lets each cluster of the wave release its next group, and starts as many clusters as the wave allows.
func (p *planner) grant() {
	release := p.status.Release
	clusters := p.wave(release.Wave)
	started := func(c *v1alpha1.ClusterStatus) bool { return c.Granted > 0 || p.find(cell.started, c) != nil }
	room := len(clusters)
	if parallel := p.status.Waves[release.Wave-1].Parallel; parallel > 0 {
		room = int(parallel) - len(list.Filter(clusters, func(c *v1alpha1.ClusterStatus) bool { return started(c) && !p.released(c) }))
	}
	for _, c := range list.Filter(clusters, heard) {
		next := p.nextMember(c)
		switch {
		case next == nil:
			c.Granted = int32(len(p.status.Rollouts))
		case next.group < c.Granted || p.find(func(m cell) bool { return m.group == next.group && lacksVersion(m) }, c) != nil:
		case started(c):
			c.Granted = next.group + 1
		case room > 0:
			c.Granted, room = next.group+1, room-1
		}
	}
	p.raiseEpochs()
}

func lacksVersion(member cell) bool {
	return member.mistaken() || member.is(v1alpha1.MemberUnknown, v1alpha1.MemberOtherVersion, v1alpha1.MemberReverting)
}

// bake begins the wait after a wave. It counts from the wave's last promotion, so a wave with nothing new has none.
func (p *planner) bake() {
	release := p.status.Release
	release.Stage = v1alpha1.FleetBaking
	if bake := p.status.Waves[release.Wave-1].Bake.Value(); bake > 0 {
		for _, c := range p.wave(release.Wave) {
			promoted := c.PromotedAt
			if promoted == nil && p.find(cell.started, c) != nil {
				promoted = &metav1.Time{Time: p.now}
			}
			if promoted != nil && (release.BakeUntil == nil || promoted.Add(bake).After(release.BakeUntil.Time)) {
				release.BakeUntil = new(state.RoundUp(promoted.Add(bake)))
			}
		}
	}
	if !p.baking() {
		p.enterWave(release.Wave + 1)
	}
}

func (p *planner) baking() bool {
	return !p.requests().PromoteFull && (p.bakeTimeLeft() || p.analysing() != nil)
}

func (p *planner) bakeTimeLeft() bool {
	release := p.status.Release
	return release.BakeUntil != nil && release.BakeUntil.After(p.now) && p.requests().EndBake != release.Wave
}

func (p *planner) analysing() *cell {
	return p.find(func(member cell) bool { return member.is(v1alpha1.MemberAnalysing) }, p.wave(p.status.Release.Wave)...)
}

func (p *planner) finish(outcome v1alpha1.Outcome) {
	release := p.status.Release
	release.Stage, release.Outcome, release.BakeUntil, release.Paused, release.Promoted = v1alpha1.FleetFinished, outcome, nil, false, nil
	entry := v1alpha1.LogEntry{Action: v1alpha1.Action(outcome), Release: release.ID, Revision: release.Version, Reason: release.Cause, At: metav1.NewMicroTime(p.now.Truncate(time.Microsecond))}
	p.status.Log = control.Append(p.status.Log, v1alpha1.MaxStatusLog, entry)
	p.announce("Release"+string(outcome), "Release %s: Sluice %s", release.ID, What(entry))
}

// awaits reports whether the release cannot go on until a cluster has news.
func (p *planner) awaits(c *v1alpha1.ClusterStatus) bool {
	switch release := p.status.Release; {
	case !release.Active():
		// A Rollout that names another Fleet, or none, does not wake this one.
		return (c.Wave == 1 && p.laggard() != nil) || p.find(cell.mistaken, c) != nil
	case !release.Forward():
		return !p.confirmedBack(c)
	case p.skips(c, ""):
		return false
	case release.Stage == v1alpha1.FleetChecking:
		return p.unchecked(c)
	case release.Stage == v1alpha1.FleetConfirming:
		return c.Wave < release.Wave && p.unfinished(c)
	case c.Wave != release.Wave || release.Stage == v1alpha1.FleetApproving:
		return false
	case release.Stage == v1alpha1.FleetBaking:
		return p.find(func(member cell) bool { return member.is(v1alpha1.MemberAnalysing) }, c) != nil
	default:
		// A cluster that only waits for room is asked when it gets its grant.
		next := p.nextMember(c)
		return next != nil && (c.Granted > 0 || !next.is(v1alpha1.MemberWaiting))
	}
}
