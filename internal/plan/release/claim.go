package release

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// claimOf is what the position asks of the routes, if anything.
func claimOf(r run) *v1alpha1.Claim {
	release, t := r.Release, r.Release.Traffic
	if !r.At().Routed() {
		return nil
	}
	claim := newClaim(r.State, t, r.stage.target.claim)
	claim.Restarted = release.Restart != nil && (!r.At().Suspended() || claim.State == v1alpha1.ClaimSplitting)
	if release.Carried != nil {
		// On the way back, the canary keeps what the stable pods cannot take yet.
		claim.State = v1alpha1.ClaimSplitting
	}
	returning := claim.State == v1alpha1.ClaimReturning
	if !returning && claim.State != v1alpha1.ClaimSplitting {
		return claim
	}
	if returning && release.Witnessed {
		claim.WitnessService = v1alpha1.ObjectName(backend.Witness(t))
	}
	if inPhase(r, v1alpha1.MoveConfirming) {
		claim.WitnessService = v1alpha1.ObjectName(backend.MoveWitness(release))
	}
	claim.Strategy, claim.Mirror = routed(r)
	claim.StableShrunk = release.Shrunk && !returning && claim.Weight > 0
	claim.CanaryEmpty = release.Carried != nil && release.Carried.NoCanaryPod && !r.HadTraffic()
	// With no pods in the subset, a proxy could not reach a Service that still has those of other workloads.
	if !returning || r.Workload == nil || r.Workload.Replicas > 0 {
		claim.Subsets = backend.SplitSubsets(r.State, t)
	}
	return claim
}

func newClaim(s *state.State, t *v1alpha1.Traffic, wanted v1alpha1.ClaimState) *v1alpha1.Claim {
	return &v1alpha1.Claim{
		Traffic: *t, CanaryService: v1alpha1.ObjectName(traffic.CanaryService(t)), State: wanted, Repairs: s.Status.PinRepairs,
		Rollout: v1alpha1.ObjectName(s.Rollout.Name), RolloutUID: s.Rollout.UID, Release: ptr.Deref(s.Status.Release, v1alpha1.Release{}).ID,
	}
}

// keepClaim needs no stamp: a claim names its release and its state, so every change of course changes it.
func keepClaim(r run) []write.Request {
	switch claim := cmp.Or(claimOf(r), RepairClaim(r.State)); {
	case r.Release.TrafficRouting != "":
		return setClaim(r.State, claim)
	case !hasRoute(r) || nothingToWithdraw(r):
		return nil
	default:
		return KeepOwnRouting(r.State, r.Release.Traffic, claim)
	}
}

// nothingToWithdraw reports whether a release that is ending has lost its
// TrafficRouting and has no edit left in any route, as in a namespace being deleted.
func nothingToWithdraw(r run) bool {
	return r.At().Course != v1alpha1.Stepping && r.Routing() == nil && !r.RoutesEdited(r.Release.Traffic.Service)
}

// setClaim puts the Rollout's claim into its TrafficRouting or, with none, takes it
// out. It leaves the claims of other Rollouts alone, on the same Service too.
func setClaim(s *state.State, claim *v1alpha1.Claim) []write.Request {
	routing := s.Routing()
	if routing == nil || state.Equal(s.StoredClaim(), claim) {
		return nil
	}
	// A claim in this Rollout's name and with another UID is that of a Rollout that has gone, as after a restore.
	claims := list.Filter(routing.Spec.Claims, func(c v1alpha1.Claim) bool { return string(c.Rollout) != s.Rollout.Name })
	if claim != nil {
		if slices.ContainsFunc(claims, func(c v1alpha1.Claim) bool { return c.Service == claim.Service }) {
			return nil
		}
		claims = append(claims, *claim)
		slices.SortFunc(claims, func(a, b v1alpha1.Claim) int { return cmp.Compare(a.Service, b.Service) })
	}
	return []write.Request{write.Patch(write.TrafficRouting, routing, nil, write.Fields{"claims": claims}, "update the Rollout's claim")}
}

// KeepOwnRouting keeps the Rollout's own TrafficRouting, or deletes it when there is no traffic.
func KeepOwnRouting(s *state.State, t *v1alpha1.Traffic, claim *v1alpha1.Claim) []write.Request {
	routing, evidence := s.OwnRouting(), s.Rollout.Spec.Confirm.Evidence
	switch {
	case t == nil:
		if routing != nil && routing.DeletionTimestamp == nil {
			return []write.Request{write.Delete(write.TrafficRouting, routing, "delete the TrafficRouting")}
		}
	case list.Named(s.Routings, s.Rollout.Name) == nil:
		// Without its claim: a create cannot be fenced.
		return []write.Request{write.Create(write.TrafficRouting, metav1.ObjectMeta{
			Namespace: s.Rollout.Namespace, Name: s.Rollout.Name, OwnerReferences: write.Rollout.Controller(s.Rollout),
			Labels:     map[string]string{v1alpha1.LabelRolloutUID: string(s.Rollout.UID)},
			Finalizers: []string{v1alpha1.FinalizerRestoreRoutes},
		}, write.Fields{"spec": v1alpha1.TrafficRoutingSpec{Traffic: []v1alpha1.Traffic{*t}, Evidence: evidence}}, "create the TrafficRouting")}
	case routing == nil:
	case routing.Spec.Evidence != evidence || !state.Equal(routing.Spec.Traffic, []v1alpha1.Traffic{*t}):
		return []write.Request{write.Patch(write.TrafficRouting, routing, nil, write.Fields{"traffic": []v1alpha1.Traffic{*t}, "evidence": evidence}, "match the Rollout's spec")}
	default:
		return setClaim(s, claim)
	}
	return nil
}

// letGoOfRoutes drops the Rollout's claim, and reports whether the routes no longer depend on it.
func letGoOfRoutes(s *state.State) (_ []write.Request, done bool) {
	routing, claim := s.Routing(), s.StoredClaim()
	switch {
	case routing == nil:
		return nil, true
	case claim != nil && claim.State == v1alpha1.ClaimWithdrawn && s.RoutesSplit(claim.Service):
		// After a forced abort the withdrawal may be unwritten, and without its claim it would wait for every proxy.
		return nil, false
	case claim != nil:
		return setClaim(s, nil), false
	case slices.ContainsFunc(routing.Spec.Claims, func(c v1alpha1.Claim) bool { return string(c.Rollout) == s.Rollout.Name }):
		// The TrafficRouting withdraws the claim of an earlier Rollout of this name, as after a restore.
		return nil, false
	case len(routing.Spec.Claims) > 0 || (s.OwnRouting() != routing && !s.At().Active()):
		return nil, true
	}
	return nil, !slices.ContainsFunc(s.Routes, func(r *route.Route) bool {
		edit, _ := r.EditBy(routing.Name)
		undo, _ := r.Undo(routing.Name)
		return len(undo) > 0 && !edit.Orphaned && slices.Contains(traffic.Refs(routing), r.Ref())
	})
}
