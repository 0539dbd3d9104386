package release

import (
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// tidy removes what a release leaves, each thing only when nothing depends on it
// any more: the claim, the outgoing pods, the pins and the canary Service and,
// once the release has ended, that Service's policies. It reports whether all of that has gone.
func (p *planner) tidy() bool {
	if !p.letGoOfRoutes() {
		return false
	}
	before := len(p.Writes)
	if !p.retire() {
		return false
	}
	p.keepServices(p.restingPin())
	p.dropCanaryServices()
	if len(p.Writes) == before && !p.Status.Release.Active() {
		p.keepPolicies()
	}
	return len(p.Writes) == before
}

// letGoOfRoutes drops the Rollout's claim, and reports whether the routes no longer depend on it.
func (p *planner) letGoOfRoutes() bool {
	routing, claim := p.routing(), p.storedClaim()
	if routing == nil {
		return true
	}
	if claim != nil {
		// After a forced abort the withdrawal may be unwritten, and without its claim it would wait for every proxy.
		if claim.State != v1alpha1.ClaimWithdrawn || !p.routesSplit(claim.Service) {
			p.setClaim(nil)
		}
		return false
	}
	// The TrafficRouting withdraws the claim of an earlier Rollout of this name, as after a restore.
	if slices.ContainsFunc(routing.Spec.Claims, func(c v1alpha1.Claim) bool { return string(c.Rollout) == p.Rollout.Name }) {
		return false
	}
	if len(routing.Spec.Claims) > 0 || (p.ownRouting() != routing && !p.Status.Release.Active()) {
		return true
	}
	return !slices.ContainsFunc(p.Routes, func(r *route.Route) bool {
		edit, _ := r.EditBy(routing.Name)
		undo, _ := r.Undo(routing.Name)
		return len(undo) > 0 && !edit.Orphaned && slices.Contains(traffic.Refs(routing), r.Ref())
	})
}
