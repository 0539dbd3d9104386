package state

import (
	"cmp"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// Traffic is the traffic that a Rollout names itself: its release's, while one is under way.
func Traffic(rollout *v1alpha1.Rollout) *v1alpha1.Traffic {
	if release := rollout.Status.Release; release.Active() {
		return release.Traffic
	}
	return rollout.Spec.Traffic
}

// SharedRouting names the shared TrafficRouting that a Rollout is about, if it is about one.
func SharedRouting(rollout *v1alpha1.Rollout) string {
	if release := rollout.Status.Release; release.Active() {
		return string(release.TrafficRouting)
	}
	return string(rollout.Spec.TrafficRoutingRef)
}

// RoutingName names the TrafficRouting that takes a Rollout's claim.
func RoutingName(rollout *v1alpha1.Rollout) string {
	return cmp.Or(SharedRouting(rollout), rollout.Name)
}

// RoutingNames names the TrafficRoutings that a Rollout may have a hand in: its own, and a shared one.
func RoutingNames(rollout *v1alpha1.Rollout) []string {
	return slices.Compact([]string{rollout.Name, RoutingName(rollout)})
}

// RouteRefs returns the routes that a Rollout may have a hand in, given those TrafficRoutings and its Services.
func RouteRefs(rollout *v1alpha1.Rollout, routings []*v1alpha1.TrafficRouting, services []string) []v1alpha1.RouteRef {
	var refs []v1alpha1.RouteRef
	if t := Traffic(rollout); t != nil {
		refs = append(refs, t.Routes...)
	}
	for _, routing := range routings {
		for _, t := range routing.Spec.Traffic {
			if Owns(rollout, routing) || slices.Contains(services, string(t.Service)) {
				refs = append(refs, t.Routes...)
			}
		}
	}
	return refs
}

// Owns reports whether a Rollout has made a TrafficRouting.
func Owns(rollout *v1alpha1.Rollout, routing *v1alpha1.TrafficRouting) bool {
	return routing.Labels[v1alpha1.LabelRolloutUID] == string(rollout.UID)
}

// OwnRouting returns the TrafficRouting that this Rollout has made, if there is one.
func (s *State) OwnRouting() *v1alpha1.TrafficRouting {
	return list.Find(s.Routings, func(routing *v1alpha1.TrafficRouting) bool {
		return routing.Name == s.Rollout.Name && Owns(s.Rollout, routing)
	})
}

// Routing returns the TrafficRouting that takes the Rollout's claim, if it exists.
func (s *State) Routing() *v1alpha1.TrafficRouting {
	if SharedRouting(s.Rollout) == "" {
		return s.OwnRouting()
	}
	return list.Find(s.Routings, func(routing *v1alpha1.TrafficRouting) bool {
		return routing.Name == SharedRouting(s.Rollout) && routing.Labels[v1alpha1.LabelRolloutUID] == ""
	})
}

// StoredClaim returns the claim that the Rollout has there, if any.
func (s *State) StoredClaim() *v1alpha1.Claim {
	if routing := s.Routing(); routing != nil {
		for _, claim := range routing.Spec.Claims {
			if claim.RolloutUID == s.Rollout.UID {
				return &claim
			}
		}
	}
	return nil
}

// RoutesEdited reports whether any route still carries an edit for a Service.
func (s *State) RoutesEdited(service v1alpha1.ObjectName) bool {
	return s.RoutesSplit(service) || s.anyEdit(func(edit route.Edit) bool { return slices.Contains(edit.Withdrawn, string(service)) })
}

// RoutesSplit reports whether any route still splits a Service.
func (s *State) RoutesSplit(service v1alpha1.ObjectName) bool {
	return s.anyEdit(func(edit route.Edit) bool { return edit.Divides(string(service)) })
}

func (s *State) anyEdit(is func(route.Edit) bool) bool {
	return slices.ContainsFunc(s.Routes, func(r *route.Route) bool {
		edit, _ := r.EditBy(RoutingName(s.Rollout))
		return is(edit)
	})
}
