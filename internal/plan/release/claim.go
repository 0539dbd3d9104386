package release

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// claim is what the cursor asks of the routes, if anything.
func (p *planner) claim() *v1alpha1.Claim {
	release := p.Status.Release
	if !release.Routed {
		return nil
	}
	claim := &v1alpha1.Claim{
		Traffic: *release.Traffic, CanaryService: v1alpha1.ObjectName(traffic.CanaryService(release.Traffic)), State: v1alpha1.ClaimSplitting,
		Rollout: v1alpha1.ObjectName(p.Rollout.Name), RolloutUID: p.Rollout.UID, Release: release.ID, Repairs: release.Repairs,
	}
	switch {
	case (release.Unwind != nil && release.Carried == nil) || p.at(v1alpha1.StageRestoring):
		claim.State = v1alpha1.ClaimWithdrawn
		return claim
	case p.at(v1alpha1.StageReturning):
		claim.State = v1alpha1.ClaimReturning
		if release.Witnessed {
			claim.WitnessService = v1alpha1.ObjectName(WitnessService(release.Traffic))
		}
	}
	claim.Strategy, claim.Mirror = p.routed()
	// With no pods in the subset, a proxy could not reach a Service that still has those of other workloads.
	if !p.at(v1alpha1.StageReturning) || p.Deployment == nil || p.Deployment.Replicas > 0 {
		claim.Subsets = p.splitSubsets(release.Traffic)
	}
	return claim
}

// keepClaim needs no stamp: a claim names its release and its state, so every
// change of course changes it.
func (p *planner) keepClaim() {
	switch release := p.Status.Release; {
	case release.TrafficRouting != "":
		p.setClaim(p.claim())
	case p.routing() != nil || !p.nothingToWithdraw():
		p.keepOwnRouting(release.Traffic, p.claim())
	}
}

// nothingToWithdraw reports whether a release that is ending has lost its
// TrafficRouting and has no edit left in any route, as in a namespace being deleted.
func (p *planner) nothingToWithdraw() bool {
	release := p.Status.Release
	return (release.Unwind != nil || release.Committed) && p.routing() == nil && !p.routesEdited(release.Traffic.Service)
}

// setClaim puts the Rollout's claim into its TrafficRouting or, with none, takes it
// out. It leaves the claims of other Rollouts alone, on the same Service too.
func (p *planner) setClaim(claim *v1alpha1.Claim) {
	routing := p.routing()
	if routing == nil || equality.Semantic.DeepEqual(p.storedClaim(), claim) {
		return
	}
	// A claim in this Rollout's name and with another UID is that of a Rollout that has gone, as after a restore.
	claims := filter(routing.Spec.Claims, func(c v1alpha1.Claim) bool { return string(c.Rollout) != p.Rollout.Name })
	if claim != nil {
		if slices.ContainsFunc(claims, func(c v1alpha1.Claim) bool { return c.Service == claim.Service }) {
			return
		}
		claims = append(claims, *claim)
		slices.SortFunc(claims, func(a, b v1alpha1.Claim) int { return cmp.Compare(a.Service, b.Service) })
	}
	p.write(write.Patch(write.TrafficRouting, routing, nil, write.Fields{"claims": claims}, "claim traffic"))
}

// keepOwnRouting keeps the Rollout's own TrafficRouting, or deletes it when there is no traffic.
func (p *planner) keepOwnRouting(t *v1alpha1.Traffic, claim *v1alpha1.Claim) {
	routing, evidence := p.ownRouting(), p.Rollout.Spec.Confirm.Evidence
	switch {
	case t == nil:
		if routing != nil && routing.DeletionTimestamp == nil {
			p.write(write.Delete(write.TrafficRouting, routing, "delete the TrafficRouting"))
		}
	case named(p.Routings, p.Rollout.Name) == nil:
		// Without its claim: a create cannot be fenced.
		p.write(write.Create(write.TrafficRouting, metav1.ObjectMeta{
			Namespace: p.Rollout.Namespace, Name: p.Rollout.Name, OwnerReferences: write.Rollout.Controller(p.Rollout),
			Labels:     map[string]string{v1alpha1.LabelRolloutUID: string(p.Rollout.UID)},
			Finalizers: []string{v1alpha1.FinalizerRestoreRoutes},
		}, write.Fields{"spec": v1alpha1.TrafficRoutingSpec{Traffic: []v1alpha1.Traffic{*t}, Evidence: evidence}}, "create the TrafficRouting"))
	case routing == nil:
	case routing.Spec.Evidence != evidence || !equality.Semantic.DeepEqual(routing.Spec.Traffic, []v1alpha1.Traffic{*t}):
		p.write(write.Patch(write.TrafficRouting, routing, nil, write.Fields{"traffic": []v1alpha1.Traffic{*t}, "evidence": evidence}, "follow the Rollout"))
	default:
		p.setClaim(claim)
	}
}

// tally returns the proxies' answer to the cursor's claim, on the routes as they
// are now. It returns nil when they have not been asked yet.
func (p *planner) tally() *v1alpha1.Confirmation {
	routing, claim := p.routing(), p.claim()
	if routing == nil || claim == nil || routing.Status.ObservedGeneration != routing.Generation || !equality.Semantic.DeepEqual(p.storedClaim(), claim) {
		return nil
	}
	if p.Status.Release.Repairing || slices.ContainsFunc(p.Routes, func(r *route.Route) bool {
		return slices.Contains(claim.Routes, r.Ref()) && !slices.Contains(routing.Status.Routes, r.Observed())
	}) {
		return nil
	}
	return routing.Status.TallyOf(claim.Service)
}

// confirmed reports whether the cursor's claim counts as confirmed.
func (p *planner) confirmed() bool {
	if p.nothingToWithdraw() {
		return true
	}
	tally := p.tally()
	if tally == nil {
		return false
	}
	// A release that can no longer be aborted must not wait for a Gateway, or an xDS server, that has gone.
	gone := tally.Reason == traffic.ReasonRouteGone ||
		(p.Status.Release.Committed && (tally.Reason == traffic.ReasonNoGateway || tally.Reason == traffic.ReasonNotServed) && tally.Confirmed == tally.Expected)
	return tally.Result == v1alpha1.ResultConfirmed || gone ||
		(tally.Result == v1alpha1.ResultUnverifiable && p.elapsed(tally.Since.Add(p.Rollout.Spec.Confirm.Settle.Value())))
}

// overdue reports whether the proxies have had their time. The clock starts when
// they were first found lagging, so an outage of Sluice itself does not count.
func (p *planner) overdue() bool {
	tally := p.tally()
	return tally != nil && tally.Result == v1alpha1.ResultPending && p.elapsed(tally.Since.Add(p.Rollout.Spec.Confirm.Timeout.Value()))
}

func (p *planner) rejected() bool {
	tally := p.tally()
	return tally != nil && tally.Result == v1alpha1.ResultRejected
}

// observe copies the traffic's state into status.
func (p *planner) observe() {
	status, release := &p.Status, p.Status.Release
	p.observePods()
	switch {
	case release.Traffic == nil:
		status.ConfirmedWeight = share(status.Pods.CanaryReady, status.Pods.StableReady)
		status.Confirmation = &v1alpha1.Confirmation{
			Result: v1alpha1.ResultUnverifiable, Evidence: v1alpha1.EvidencePodCount, Reason: "NoRoute",
			Message: "Nothing was verified; without a route, pod counts set the share", Since: metav1.NewMicroTime(release.StartedAt.Time),
		}
	case !release.Routed || p.at(v1alpha1.StageCleaningUp):
	case p.tally() != nil:
		status.Confirmation = p.tally()
		if p.confirmed() {
			status.ConfirmedWeight = p.claim().Weight
		}
	default:
		p.unconfirm()
	}
}

// unconfirm withdraws the last tally, which was about an earlier change.
func (p *planner) unconfirm() {
	pending := &v1alpha1.Confirmation{
		Result: v1alpha1.ResultPending, Reason: ack.ReasonLagging, Message: "The proxies have not been asked yet", Since: p.Status.Release.Since,
	}
	if last := p.Status.Confirmation; last != nil {
		pending.Evidence, pending.Expected = last.Evidence, last.Expected
	}
	p.Status.Confirmation = pending
}
