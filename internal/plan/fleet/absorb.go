package fleet

import (
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/state"
)

// absorb records the clusters' reports, and their silence.
func (p *planner) absorb(seen Observation) {
	for _, report := range seen.Reports {
		if p.status.Cluster(report.Cluster) != nil {
			p.catchUp(report)
		}
	}
	p.raiseEpochs()
	for _, name := range seen.Silent {
		if c := p.status.Cluster(name); c != nil {
			c.Silent = true
		}
	}
	for _, report := range seen.Reports {
		if c := p.status.Cluster(report.Cluster); c != nil {
			c.Silent = slices.Contains(seen.Silent, c.Name)
			p.record(c, report)
		}
	}
	if asked := p.fleet.Annotations[v1alpha1.AnnotationAsk]; asked != p.status.ObservedAsk {
		p.status.ObservedAsk = asked
		p.ask(func(*v1alpha1.ClusterStatus) bool { return true })
	}
}

func (p *planner) record(c *v1alpha1.ClusterStatus, report Report) {
	// An activity that has timed out may bring an old report after a newer one.
	if report.Subject != p.subject || len(report.Members) != len(p.status.Members()) || (report.Epoch != 0 && report.Epoch < c.Acknowledged) {
		return
	}
	c.Members, c.Version = report.Members, report.Version
	if report.Epoch <= c.Epoch {
		c.Acknowledged = max(c.Acknowledged, report.Epoch)
	}
	if report.Epoch == c.Epoch && !report.Behind {
		c.Unreverted = nil
	}
	if c.PromotedAt == nil && report.PromotedFor != nil && p.status.Release.Forward() && p.released(c) {
		c.PromotedAt = new(state.RoundUp(p.now.Add(-*report.PromotedFor)))
	}
}

// catchUp learns from the members what a hub has forgotten that has been restored, or whose Fleet has been made again.
// It takes their release over if that is a later one, honours their halt or revert, and goes above their epochs.
func (p *planner) catchUp(report Report) {
	latest, release := report.Latest, p.status.Release
	if latest.Epoch > p.status.Cluster(report.Cluster).Epoch {
		p.status.Epoch = max(p.status.Epoch, latest.Epoch)
		p.ask(func(c *v1alpha1.ClusterStatus) bool { return c.Name == report.Cluster })
	}
	if latest.Release > 0 && (release == nil || latest.Release > release.Number) {
		p.status.StableVersion = latest.Previous
		release = p.newRelease(latest.Release, latest.Version)
		release.Paused = latest.Pause
		p.announce("ReleaseResumed", "Release %s: taking version %s over from the members, which have orders that this Fleet has no record of", release.ID, release.Version)
	}
	switch {
	case release == nil || release.Number != latest.Release || release.Version != latest.Version || !latest.Action.Stops() || release.Reverts():
	case latest.Action != v1alpha1.OrderHalt:
		p.revert(latest.Cause)
		// The members may have got further than this hub remembers.
		release.Wave = int32(len(p.status.Waves))
	case !release.Halts():
		p.halt(latest.Cause)
	}
}
