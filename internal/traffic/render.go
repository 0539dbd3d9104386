// Package traffic decides what a TrafficRouting writes to its routes, whom it
// asks for confirmation, and what its status then says.
package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/ack"
	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/phrase"
	"sluice.dev/sluice/internal/traffic/httproute"
)

// Snapshot is a TrafficRouting and the routes that it writes.
type Snapshot struct {
	Routing *v1alpha1.TrafficRouting
	// Routes are those that it names or has edited, by name, as far as they exist.
	Routes []*httproute.Route
	// Departed holds the claimants that no longer exist. It is filled only for a
	// TrafficRouting that is being deleted, whose finalizer must not wait for them.
	Departed map[types.UID]bool
}

// Claims returns the claims in force.
func (s Snapshot) Claims() []v1alpha1.Claim {
	return slices.DeleteFunc(slices.Clone(s.Routing.Spec.Claims), func(c v1alpha1.Claim) bool { return s.Departed[c.RolloutUID] })
}

// Rendering is what it takes to bring the routes in line with the claims.
type Rendering struct {
	Writes []change.Write
	// Refusals are the routes that cannot be written as asked.
	Refusals []ack.Answer
}

// Render plans the writes that put the claims in force, repair drift, or give
// routes back. One route's problem does not hold up the others.
func Render(s Snapshot) Rendering {
	routing := s.Routing
	deleting := routing.DeletionTimestamp != nil
	if finalizers, changed := change.Finalizers(routing, v1alpha1.FinalizerRestoreRoutes, true); changed && !deleting {
		return Rendering{Writes: []change.Write{
			change.Patch(change.TrafficRouting, routing, change.Fields{"finalizers": finalizers}, nil, "add the finalizer"),
		}}
	}
	var plan Rendering
	for _, route := range s.Routes {
		write, err := s.render(route)
		if err != nil {
			plan.Refusals = append(plan.Refusals, Refusal(err))
		} else if write != nil {
			plan.Writes = append(plan.Writes, *write)
		}
	}
	if deleting && len(s.Claims())+len(plan.Writes)+len(plan.Refusals) == 0 {
		if finalizers, changed := change.Finalizers(routing, v1alpha1.FinalizerRestoreRoutes, false); changed {
			plan.Writes = append(plan.Writes,
				change.Patch(change.TrafficRouting, routing, change.Fields{"finalizers": finalizers}, nil, "remove the finalizer"))
		}
	}
	return plan
}

// Refusal turns the reason why a route cannot be written into an answer.
func Refusal(err error) ack.Answer {
	answer := ack.Answer{Result: v1alpha1.ResultRejected, Reason: "WriteRefused", Detail: err.Error()}
	if problem, ok := errors.AsType[*httproute.Problem](err); ok {
		answer.Reason = problem.Reason
	}
	return answer
}

func (s Snapshot) render(route *httproute.Route) (*change.Write, error) {
	routing := s.Routing
	claims := s.claimsOn(route.Name)
	if len(claims) == 0 {
		return route.Undo(routing.Name)
	}
	edit := httproute.Edit{Owner: routing.Name, Intent: fmt.Sprintf("%s/%d", routing.UID, routing.Generation)}
	if routing.Spec.Evidence != v1alpha1.PreferSettle {
		edit.Token = phrase.Digest(32, string(routing.UID), string(route.UID))
	}
	for _, claim := range claims {
		split := httproute.Split{Service: string(claim.Service), Canary: string(claim.CanaryService), Weight: claim.Weight}
		switch claim.State {
		case v1alpha1.ClaimSplitting:
			split.Reach = split.Canary
		case v1alpha1.ClaimReturning:
			split.Reach = cmp.Or(string(claim.WitnessService), split.Service)
		case v1alpha1.ClaimWithdrawn:
			continue
		}
		edit.Splits = append(edit.Splits, split)
	}
	// What a gateway rejects may be the probe itself, which must then not outlast the split.
	current, _ := route.EditBy(routing.Name)
	if len(edit.Splits) == 0 && (rejected(route) || (current.Intent == edit.Intent && current.Token == "")) {
		edit.Token = ""
	}
	return route.Apply(edit)
}

func (s Snapshot) claimsOn(route string) []v1alpha1.Claim {
	return slices.DeleteFunc(s.Claims(), func(claim v1alpha1.Claim) bool {
		return !slices.ContainsFunc(s.Routing.Spec.Traffic, func(t v1alpha1.Traffic) bool {
			return t.Service == claim.Service && slices.Contains(RouteNames(t), route)
		})
	})
}

// RouteNames returns the names of the routes, sorted and without repeats.
func RouteNames(traffic ...v1alpha1.Traffic) []string {
	var names []string
	for _, t := range traffic {
		for _, route := range t.Routes {
			names = append(names, string(route.Name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
