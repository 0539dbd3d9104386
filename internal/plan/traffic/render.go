// Package traffic decides what a TrafficRouting writes to its routes, which proxies it asks for confirmation, and what its
// status then says.
package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// Snapshot is a TrafficRouting and the routes that it writes.
type Snapshot struct {
	Routing *v1alpha1.TrafficRouting
	// Routes are those that it names or has edited, as far as they exist.
	Routes []*route.Route
	// Departed holds the claimants that no longer exist.
	Departed map[types.UID]bool
	// Leaving holds the claimants that are being deleted.
	Leaving map[types.UID]bool
	// Services names those of its Services that exist.
	Services []string
	// Taken names the Services that have the name of one of its canaries, and are somebody else's.
	Taken []string
	// Neighbours are the TrafficRoutings that name one of its Services.
	Neighbours []*v1alpha1.TrafficRouting
}

// Claims returns the claims. Those of Rollouts that have gone are withdrawn, and dropped once that is confirmed.
func (s Snapshot) Claims() []v1alpha1.Claim { return s.Routing.Spec.Claims }

func (s Snapshot) claimsOn(r *route.Route) []v1alpha1.Claim {
	return slices.DeleteFunc(slices.Clone(s.Claims()), func(claim v1alpha1.Claim) bool { return !slices.Contains(claim.Routes, r.Ref()) })
}

// editedFields are the fields of a route's spec that a split changes.
var editedFields = []string{"rules", "http", "tls", "tcp"}

// canariesOn returns the canary Services that the TrafficRouting may add to a route, by Service.
func (s Snapshot) canariesOn(r *route.Route) map[string]string {
	canaries := map[string]string{}
	if r.CheckShared() != nil {
		return canaries
	}
	for _, t := range s.Routing.Spec.Traffic {
		_, edited := r.EditBy(s.Routing.Name)
		if slices.Contains(t.Routes, r.Ref()) && !slices.Contains(s.Taken, CanaryService(&t)) && (s.Routing.DeletionTimestamp == nil || edited) {
			canaries[string(t.Service)] = CanaryService(&t)
		}
	}
	for _, claim := range s.claimsOn(r) {
		canaries[string(claim.Service)] = string(claim.CanaryService)
	}
	return canaries
}

// damaged reports whether another writer has changed Sluice's edits of a route, or has replaced the route together with their record.
func (s Snapshot) damaged(r *route.Route) bool {
	_, edited := r.EditBy(s.Routing.Name)
	status := s.Routing.Status
	// A route whose write has been refused never had the edits.
	written := slices.ContainsFunc(s.claimsOn(r), func(claim v1alpha1.Claim) bool {
		tally := status.TallyOf(claim.Service)
		return tally != nil && tally.Result != v1alpha1.ResultRejected
	})
	wiped := !edited && status.ObservedGeneration == s.Routing.Generation && written && answeredOn(s.Routing, r) &&
		slices.ContainsFunc(status.Routes, func(seen v1alpha1.ObservedRoute) bool { return seen.UID == r.UID })
	return wiped || r.Drifted()
}

// eventTarget returns the object that gets the event of a repair: the Rollout, if the route has only one.
func (s Snapshot) eventTarget(claims []v1alpha1.Claim) (write.Kind, metav1.Object) {
	if len(claims) == 1 {
		return write.Rollout, write.Named(s.Routing.Namespace, string(claims[0].Rollout), claims[0].RolloutUID)
	}
	if owner := metav1.GetControllerOfNoCopy(s.Routing); owner != nil && owner.Kind == write.Rollout.Name {
		return write.Rollout, write.Named(s.Routing.Namespace, owner.Name, owner.UID)
	}
	return write.TrafficRouting, s.Routing
}

// Active reports whether there is anything for proxies to confirm.
func (s Snapshot) Active() bool {
	return len(s.Claims()) > 0 || slices.ContainsFunc(s.Routes, func(r *route.Route) bool {
		edit, _ := r.EditBy(s.Routing.Name)
		return edit.Orphaned
	})
}

// RenderPlan is what it takes to bring the routes in line with the claims.
type RenderPlan struct {
	Writes []write.Request
	// Findings say what cannot be written as asked.
	Findings []Finding
	// WakeAt is when the same snapshot would call for a write, if ever.
	WakeAt time.Time

	// claims holds, for each write, the claims that wait for it.
	claims [][]v1alpha1.Claim
}

// Render plans the writes that put the claims in force, repair drift, or give
// routes back. One route's problem does not hold up the others.
func Render(s Snapshot, now time.Time) RenderPlan {
	routing, plan := s.Routing, RenderPlan{}
	deleting := routing.DeletionTimestamp != nil
	if finalizers, changed := write.Finalizers(routing, v1alpha1.FinalizerRestoreRoutes, true); changed && !deleting {
		plan.add(nil, write.Patch(write.TrafficRouting, routing, write.Fields{"finalizers": finalizers}, nil, "add the finalizer"))
		return plan
	}
	if claims := plan.withdrawDeparted(s, now); !equality.Semantic.DeepEqual(claims, routing.Spec.Claims) {
		plan.add(nil, write.Patch(write.TrafficRouting, routing, nil, write.Fields{"claims": claims}, "remove the claims of deleted Rollouts"))
		return plan
	}
	for _, r := range s.Routes {
		claims := s.claimsOn(r)
		r = r.Guarded(routing.Name, s.canariesOn(r))
		outcome, err := plan.render(s, r, claims, now)
		switch {
		case err != nil:
			plan.refuse(claims, err)
		case len(outcome.Writes) == 0:
			outcome.Writes = r.MetadataWrites()
		case outcome.Writes[0].UID == r.UID && outcome.Writes[0].Body["spec"] != nil && s.damaged(r):
			kind, about := s.eventTarget(claims)
			outcome.Writes[0] = outcome.Writes[0].AsRepair(r, editedFields, now, kind, about)
		}
		for _, claim := range claims {
			if problem := outcome.Problems[string(claim.Service)]; problem != nil {
				plan.refuse([]v1alpha1.Claim{claim}, problem)
			}
		}
		plan.add(claims, outcome.Writes...)
	}
	if deleting && !s.Active() && len(plan.Writes)+len(plan.Findings) == 0 {
		if finalizers, changed := write.Finalizers(routing, v1alpha1.FinalizerRestoreRoutes, false); changed {
			plan.add(nil, write.Patch(write.TrafficRouting, routing, write.Fields{"finalizers": finalizers}, nil, "remove the finalizer"))
		}
	}
	return plan
}

func (p *RenderPlan) withdrawDeparted(s Snapshot, now time.Time) []v1alpha1.Claim {
	var claims []v1alpha1.Claim
	for _, claim := range s.Claims() {
		switch {
		case !s.Departed[claim.RolloutUID]:
		case claim.State != v1alpha1.ClaimWithdrawn:
			claim.State, claim.Strategy, claim.Mirror = v1alpha1.ClaimWithdrawn, v1alpha1.Strategy{}, 0
		case p.confirmedOrSettled(s.Routing, s.Routing.Status.TallyOf(claim.Service), now):
			continue
		}
		claims = append(claims, claim)
	}
	return claims
}

func (p *RenderPlan) add(claims []v1alpha1.Claim, writes ...write.Request) {
	for _, write := range writes {
		p.Writes, p.claims = append(p.Writes, write), append(p.claims, claims)
	}
}

// Without returns the writes whose target has not refused one. The others become findings.
func (p *RenderPlan) Without(refusals map[string]error) []write.Request {
	var writes []write.Request
	for i, write := range p.Writes {
		if cause := refusals[write.Target()]; cause != nil {
			p.refuse(p.claims[i], cause)
		} else {
			writes = append(writes, write)
		}
	}
	return writes
}

func (p *RenderPlan) refuse(claims []v1alpha1.Claim, cause error) {
	answer := ack.Answer{Result: v1alpha1.ResultRejected, Reason: "WriteRefused", Detail: cause.Error()}
	if problem, ok := errors.AsType[*stall.Problem](cause); ok {
		answer.Reason = problem.Reason
	}
	for _, claim := range claims {
		p.Findings = append(p.Findings, Finding{string(claim.Service), answer})
	}
	if len(claims) == 0 {
		p.Findings = append(p.Findings, Finding{Answer: answer})
	}
}

func (p *RenderPlan) render(s Snapshot, r *route.Route, claims []v1alpha1.Claim, now time.Time) (route.Outcome, error) {
	routing := s.Routing
	current, edited := r.EditBy(routing.Name)
	// If the route's owner no longer shares it, it is written only to remove Sluice's earlier edits.
	notShared := r.CheckShared()
	if notShared != nil && !edited && len(claims) > 0 {
		return route.Outcome{}, notShared
	}
	edit := route.Edit{Owner: routing.Name, Intent: fmt.Sprintf("%s/%d", routing.UID, routing.Generation)}
	for _, claim := range claims {
		if claim.State != v1alpha1.ClaimWithdrawn && notShared == nil {
			edit.Splits = append(edit.Splits, SplitOf(claim))
			continue
		}
		edit.Withdrawn = append(edit.Withdrawn, string(claim.Service))
		// A claim that is returning traffic to its Service is not refused, because removing its split has the same effect.
		if claim.State == v1alpha1.ClaimSplitting {
			p.refuse([]v1alpha1.Claim{claim}, notShared)
		}
	}
	if len(claims) == 0 {
		// A release waits for the proxies to confirm its withdrawal before it removes its claim. If a claim has vanished without
		// that, the edit stays as an orphan until they have.
		if len(current.Splits) == 0 && (!current.Orphaned || (slices.Contains(routing.Status.Routes, r.Observed()) && p.confirmedOrSettled(routing, routing.Status.Confirmation, now))) {
			writes, err := r.Undo(routing.Name)
			return route.Outcome{Writes: writes}, err
		}
		edit.Orphaned, edit.Withdrawn = true, current.Withdrawn
		for _, split := range current.Splits {
			edit.Withdrawn = append(edit.Withdrawn, split.Service)
		}
	}
	// A gateway may have rejected the route because of the probe's rules. They are then removed together with the split.
	dropProbe := len(edit.Splits) == 0 && rejected(r) && !answeredOn(routing, r)
	if len(edit.Splits) == 0 && current.Intent == edit.Intent {
		dropProbe = rejected(r) || current.Token == ""
	}
	if routing.Spec.Evidence != v1alpha1.PreferSettle && !dropProbe {
		edit.Token = names.Digest(32, string(routing.UID), string(r.UID))
	}
	return r.Apply(edit)
}

// confirmedOrSettled reports whether the proxies have confirmed the present generation or, if they cannot be asked, the settle time is over.
func (p *RenderPlan) confirmedOrSettled(routing *v1alpha1.TrafficRouting, tally *v1alpha1.Confirmation, now time.Time) bool {
	if tally == nil || routing.Status.ObservedGeneration != routing.Generation {
		return false
	}
	if tally.Result != v1alpha1.ResultUnverifiable || tally.Reason == ReasonRouteGone {
		return tally.Result == v1alpha1.ResultConfirmed || tally.Reason == ReasonRouteGone
	}
	settled := tally.Since.Add(routing.Spec.Settle.Value())
	if now.Before(settled) {
		p.WakeAt = settled
	}
	return !now.Before(settled)
}

// SplitOf returns what a claim asks of a route.
func SplitOf(claim v1alpha1.Claim) route.Split {
	split := route.Split{Service: string(claim.Service), Canary: string(claim.CanaryService), Strategy: claim.Strategy, Mirror: claim.Mirror}
	split.Subsets, split.Rollout, split.Release = claim.Subsets, string(claim.Rollout), claim.Release
	split.Reach, split.Shrunk = cmp.Or(string(claim.WitnessService), split.Canary), claim.StableShrunk
	if claim.State == v1alpha1.ClaimReturning {
		split.Reach = cmp.Or(string(claim.WitnessService), split.Service)
	}
	return split
}

// Refs returns the routes that a TrafficRouting names, in its traffic or its claims.
func Refs(routing *v1alpha1.TrafficRouting) []v1alpha1.RouteRef {
	var refs []v1alpha1.RouteRef
	for _, t := range routing.Spec.Traffic {
		refs = append(refs, t.Routes...)
	}
	for _, claim := range routing.Spec.Claims {
		refs = append(refs, claim.Routes...)
	}
	return refs
}

// Describe puts what a canary gets in words. It leaves values out, which may be secrets.
func Describe(strategy v1alpha1.Strategy, mirror int32) string {
	parts := []string{fmt.Sprintf("%d%%", strategy.Weight)}
	if len(strategy.Matches) > 0 {
		parts = append(parts, "matching requests")
	}
	if mirror > 0 {
		parts = append(parts, fmt.Sprintf("copies of %d%%", mirror))
	}
	return strings.Join(parts, " and ")
}
