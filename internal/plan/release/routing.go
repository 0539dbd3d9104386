package release

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// Traffic is the traffic that a Rollout names itself: its release's, while one is under way.
func Traffic(rollout *v1alpha1.Rollout) *v1alpha1.Traffic {
	if release := rollout.Status.Release; release.Active() {
		return release.Traffic
	}
	return rollout.Spec.Traffic
}

// sharedRouting names the shared TrafficRouting that a Rollout is about, if it is about one.
func sharedRouting(rollout *v1alpha1.Rollout) string {
	if release := rollout.Status.Release; release.Active() {
		return string(release.TrafficRouting)
	}
	return string(rollout.Spec.TrafficRoutingRef)
}

func routingName(rollout *v1alpha1.Rollout) string {
	return cmp.Or(sharedRouting(rollout), rollout.Name)
}

// RoutingNames names the TrafficRoutings that a Rollout may have a hand in: its own, and a shared one.
func RoutingNames(rollout *v1alpha1.Rollout) []string {
	return slices.Compact([]string{rollout.Name, routingName(rollout)})
}

// RouteRefs returns the routes that a Rollout may have a hand in, given those TrafficRoutings and its Services.
func RouteRefs(rollout *v1alpha1.Rollout, routings []*v1alpha1.TrafficRouting, services []string) []v1alpha1.RouteRef {
	var refs []v1alpha1.RouteRef
	if t := Traffic(rollout); t != nil {
		refs = append(refs, t.Routes...)
	}
	for _, routing := range routings {
		for _, t := range routing.Spec.Traffic {
			if isOwn(rollout, routing) || slices.Contains(services, string(t.Service)) {
				refs = append(refs, t.Routes...)
			}
		}
	}
	return refs
}

func isOwn(rollout *v1alpha1.Rollout, routing *v1alpha1.TrafficRouting) bool {
	return routing.Labels[v1alpha1.LabelRolloutUID] == string(rollout.UID)
}

// ownRouting returns the TrafficRouting that this Rollout has made, if there is one.
func (s Snapshot) ownRouting() *v1alpha1.TrafficRouting {
	return find(s.Routings, func(routing *v1alpha1.TrafficRouting) bool {
		return routing.Name == s.Rollout.Name && isOwn(s.Rollout, routing)
	})
}

// routing returns the TrafficRouting that takes the Rollout's claim, if it exists.
func (s Snapshot) routing() *v1alpha1.TrafficRouting {
	if sharedRouting(s.Rollout) == "" {
		return s.ownRouting()
	}
	return find(s.Routings, func(routing *v1alpha1.TrafficRouting) bool {
		return routing.Name == sharedRouting(s.Rollout) && routing.Labels[v1alpha1.LabelRolloutUID] == ""
	})
}

// storedClaim returns the claim that the Rollout has there, if any.
func (s Snapshot) storedClaim() *v1alpha1.Claim {
	if routing := s.routing(); routing != nil {
		for _, claim := range routing.Spec.Claims {
			if claim.RolloutUID == s.Rollout.UID {
				return &claim
			}
		}
	}
	return nil
}

// routesEdited reports whether any route still carries an edit for a Service, and routesSplit a split of it.
func (s Snapshot) routesEdited(service v1alpha1.ObjectName) bool {
	return s.routesSplit(service) || s.anyEdit(func(edit route.Edit) bool { return slices.Contains(edit.Withdrawn, string(service)) })
}

func (s Snapshot) routesSplit(service v1alpha1.ObjectName) bool {
	return s.anyEdit(func(edit route.Edit) bool { return edit.Divides(string(service)) })
}

func (s Snapshot) anyEdit(is func(route.Edit) bool) bool {
	return slices.ContainsFunc(s.Routes, func(r *route.Route) bool {
		edit, _ := r.EditBy(routingName(s.Rollout))
		return is(edit)
	})
}

// nextTraffic returns the traffic that a release would split, and what is wrong with it.
func (p *planner) nextTraffic() (*v1alpha1.Traffic, *problem) {
	name, routing := sharedRouting(p.Rollout), p.routing()
	if name == "" {
		return p.Rollout.Spec.Traffic, p.trafficProblem(p.Rollout.Spec.Traffic)
	}
	if routing == nil {
		return nil, p.routingProblem(nil)
	}
	var names []string
	own := filter(routing.Spec.Traffic, func(t v1alpha1.Traffic) bool { return named(p.exposing(), string(t.Service)) != nil })
	for _, t := range own {
		names = append(names, string(t.Service))
	}
	switch len(own) {
	case 0:
		return nil, problemf("ServiceMissesPods", "No Service of TrafficRouting %s selects the pods of Deployment %s; add theirs to its spec.traffic", name, p.Deployment.Name)
	case 1:
		return &own[0], p.trafficProblem(&own[0])
	default:
		return nil, problemf("ServiceAmbiguous", "Services %s of TrafficRouting %s all select the pods of Deployment %s; keep one of them in its spec.traffic",
			text.List(names), name, p.Deployment.Name)
	}
}

// routingProblem checks that the TrafficRouting will take a claim on some traffic.
func (p *planner) routingProblem(t *v1alpha1.Traffic) *problem {
	shared, routing := sharedRouting(p.Rollout), p.routing()
	switch {
	case p.storedClaim() != nil:
		return nil
	case routing == nil && shared == "":
		routing = &v1alpha1.TrafficRouting{ObjectMeta: metav1.ObjectMeta{Name: p.Rollout.Name}}
	case routing == nil && named(p.Routings, shared) != nil:
		return problemf("TrafficRoutingTaken", "TrafficRouting %s is a Rollout's own and cannot be shared; write one with another name, and correct spec.trafficRoutingRef", shared)
	case routing == nil:
		return problemf("TrafficRoutingNotFound", "TrafficRouting %s does not exist; create it, or correct spec.trafficRoutingRef", shared)
	case routing.DeletionTimestamp != nil && shared != "":
		return problemf("TrafficRoutingNotFound", "TrafficRouting %s is being deleted; create it again once it has gone, or correct spec.trafficRoutingRef", shared)
	}
	for _, claim := range routing.Spec.Claims {
		if claim.Service == t.Service {
			return problemf(route.ReasonConflict, "Rollout %s has a claim on Service %s in TrafficRouting %s; only one may", claim.Rollout, t.Service, routing.Name)
		}
	}
	return problemOf(traffic.Conflict(routing, t.Service, p.Neighbours))
}
