package backend

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// A cloud's load balancer registers pods itself. It drops a pod as soon as the Service does, but uses a new one only once its own
// health check has passed, and nothing in Kubernetes says when that is. So new pods get time before they get weight, and
// before a Service is pinned to them it selects the old and the new pods together for that time.

// RegisterTime is how long the load balancers of some routes take to find a new pod healthy, or the time that the user has given.
func RegisterTime(s *state.State, routes []*route.Route, atLeast time.Duration) time.Duration {
	if written := s.Rollout.Spec.Confirm.Register; written != "" {
		return written.Value()
	}
	for _, r := range routes {
		if r.Kind == write.Ingress {
			atLeast = max(atLeast, profile.Registers(r.Annotations, r.Parents(r)[0].Name))
		}
		for _, gateway := range r.Profiles() {
			atLeast = max(atLeast, gateway.Registers)
		}
	}
	return atLeast
}

// OverlapTime is how long a Service must select both sides. It is 0 for one with no such load balancer.
func OverlapTime(s *state.State, service *corev1.Service) time.Duration {
	routes := list.Filter(slices.Concat(s.Routes, s.Consumers), func(r *route.Route) bool { return r.LeadsTo(service.Namespace, service.Name) })
	return RegisterTime(s, routes, profile.Registers(service.Annotations, ptr.Deref(service.Spec.LoadBalancerClass, "")))
}

// Balanced returns the Services that must select both sides for a time, and can.
func Balanced(s *state.State) []*corev1.Service {
	newPods := sideOf(s, s.Status.Release.To)
	return list.Filter(exposing(s), func(service *corev1.Service) bool {
		// An undo goes back to pods that today's selector and ports need not reach.
		return OverlapTime(s, service) > 0 && !deferred(service) && newPods != nil &&
			selects(service, newPods.Labels) && maps.Equal(targetsFor(s, service, *newPods), targetsOf(service))
	})
}

// OverlapProblem finds a Service that must select both sides, and cannot. An undo is not held up for that.
func OverlapProblem(s *state.State) *stall.Problem {
	service := list.Find(exposing(s), func(service *corev1.Service) bool { return OverlapTime(s, service) > 0 && deferred(service) })
	if service == nil || goingBack(s) {
		return nil
	}
	return stall.Problemf("ServiceMissesPods", "Service %s is behind a load balancer that registers pods itself, so it must reach the old and the new pods at once. "+
		"With its last edit it would not reach the old pods; select only labels that both versions have, and use a named targetPort", service.Name)
}

// overlapping reports whether a Service must have no pin now. The pods of any third revision go first.
func overlapping(s *state.State, service *corev1.Service, pin Pin) bool {
	return pin.Overlap && ThirdSide(s) == nil && slices.Contains(Balanced(s), service)
}

// leavingOverlap reports whether a Service lacks its pin because that has yet to be put back.
func leavingOverlap(service *corev1.Service, pin Pin) bool {
	return pin.AfterOverlap && PinnedFor(service) == ""
}

// ThirdSide returns pods that belong to neither side of the release, if there are any.
func ThirdSide(s *state.State) *workload.PodSet {
	return list.Find(s.PodSets, func(set *workload.PodSet) bool {
		return set.HasPods && !s.InRelease(set) && set.Manager != workload.ByNobody
	})
}
