package backend

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// TrafficProblem checks that the routes lead to the Service, and the Service to the pods.
func TrafficProblem(s *state.State, t *v1alpha1.Traffic) *stall.Problem {
	if t == nil {
		return nil
	}
	service := list.Named(s.Services, string(t.Service))
	if service == nil {
		return stall.Problemf("ServiceNotFound", "Service %s does not exist; create it, or correct spec.traffic.service", t.Service)
	}
	if Governs(service, s.Workload) {
		return stall.Problemf("GoverningService", "Service %s governs %s, whose pods find each other through it, so Sluice never pins it; "+
			"create a second Service for the routes, and name that in spec.traffic.service", service.Name, s.WorkloadTitle())
	}
	if s.Driver.Replacement() == workload.ReplacesPods && s.Workload.Replicas == 1 {
		return stall.Problemf("TooFewReplicas", "%s has one replica, so nothing could answer requests while its pod is replaced; scale it up, or remove spec.traffic to accept the downtime", s.WorkloadTitle())
	}
	if !slices.Contains(exposing(s), service) {
		return selectorProblem(s, service)
	}
	if canary := list.Named(s.Services, traffic.CanaryService(t)); canary != nil && MadeFor(canary) != s.WorkloadUID {
		if MadeFor(canary) != "" && workload.Owner(canary) == "" && len(s.PodSets) == 0 {
			return stall.Problemf("RestoreIncomplete", "No pods are serving: %s was restored from a backup that was taken during a release, and its ReplicaSets and ControllerRevisions are missing. "+
				"Restore them too. Or give it a pod template that you trust and delete Service %s; that template then starts with no steps", s.WorkloadTitle(), canary.Name)
		}
		return stall.Problemf("CanaryServiceTaken", "Service %s already exists, and this Rollout needs that name for its canary Service; rename or delete the existing Service", canary.Name)
	}
	if witness := list.Named(s.Services, Witness(t)); witness != nil && MadeFor(witness) != s.WorkloadUID {
		return stall.Problemf("CanaryServiceTaken", "Service %s already exists, and this Rollout needs that name for a temporary Service at the end of a release; rename or delete the existing Service", witness.Name)
	}
	if state.SharedRouting(s.Rollout) == "" && list.Named(s.Routings, s.Rollout.Name) != s.OwnRouting() {
		return stall.Problemf("TrafficRoutingTaken", "TrafficRouting %s already exists, and this Rollout needs that name for its own TrafficRouting; delete it, or rename the Rollout", s.Rollout.Name)
	}
	return cmp.Or(stall.ProblemOf(traffic.Check(state.RoutingName(s.Rollout), t, s.Routes, v1alpha1.Strategy{}, 0, SplitSubsets(s, t)...)), subsetProblem(s, t), policyProblem(s, t))
}

// selectorProblem gives advice that keeps the stable pods in the Service, in either hold mode.
func selectorProblem(s *state.State, service *corev1.Service) *stall.Problem {
	const reason = "ServiceMissesPods"
	if stable := s.Status.Stable; stable != nil && sideOf(s, *stable) != nil && marked(s, service) && !s.Runs(*stable) {
		return stall.Problemf(reason, "Service %s does not select the pods of the new template of %s; "+
			"make it select only labels that the old and the new pods share (%s), and narrow it again after the release",
			service.Name, s.WorkloadTitle(), sharedLabels(s, service, sideOf(s, *stable).Labels))
	}
	return stall.Problemf(reason, "Service %s does not select the pods of %s; correct its spec.selector, or spec.traffic.service", service.Name, s.WorkloadTitle())
}

// PinProblem checks that every Service can be pinned.
func PinProblem(s *state.State, t *v1alpha1.Traffic) *stall.Problem {
	if t == nil {
		return nil
	}
	for _, service := range exposing(s) {
		if problem := sharedProblem(s, service); problem != nil {
			return problem
		}
	}
	return nil
}

const reasonServiceShared = "ServiceShared"

func sharedProblem(s *state.State, service *corev1.Service) *stall.Problem {
	if pinsSubsets(s, service) {
		return sharedSubsetProblem(s, service)
	}
	pod := foreignPod(s, service)
	if pod == nil {
		return nil
	}
	advice := "narrow its spec.selector, or add it to the Rollout's spec.unpinnedServices"
	if splits(s, service) {
		advice = "narrow its spec.selector"
	}
	return stall.Problemf(reasonServiceShared, "Service %s also selects pod %s of another workload, which would get no more requests once a release pins the Service; %s", service.Name, pod.Name, advice)
}

// NextTraffic returns the traffic that a release would split, and what is wrong with it.
func NextTraffic(s *state.State) (*v1alpha1.Traffic, *stall.Problem) {
	name, routing := state.SharedRouting(s.Rollout), s.Routing()
	if name == "" {
		return s.Rollout.Spec.Traffic, TrafficProblem(s, s.Rollout.Spec.Traffic)
	}
	if routing == nil {
		return nil, RoutingProblem(s, nil)
	}
	var names []string
	own := list.Filter(routing.Spec.Traffic, func(t v1alpha1.Traffic) bool { return list.Named(exposing(s), string(t.Service)) != nil })
	for _, t := range own {
		names = append(names, string(t.Service))
	}
	switch len(own) {
	case 0:
		return nil, stall.Problemf("ServiceMissesPods", "No Service of TrafficRouting %s selects the pods of %s; add the Service of those pods to its spec.traffic", name, s.WorkloadTitle())
	case 1:
		return &own[0], TrafficProblem(s, &own[0])
	default:
		return nil, stall.Problemf("ServiceAmbiguous", "Services %s of TrafficRouting %s all select the pods of %s; keep one of them in its spec.traffic",
			text.List(names), name, s.WorkloadTitle())
	}
}

// RoutingProblem checks that the TrafficRouting will take a claim on some traffic.
func RoutingProblem(s *state.State, t *v1alpha1.Traffic) *stall.Problem {
	shared, routing := state.SharedRouting(s.Rollout), s.Routing()
	switch {
	case s.StoredClaim() != nil:
		return nil
	case routing == nil && shared == "":
		routing = &v1alpha1.TrafficRouting{ObjectMeta: metav1.ObjectMeta{Name: s.Rollout.Name}}
	case routing == nil && list.Named(s.Routings, shared) != nil:
		return stall.Problemf("TrafficRoutingTaken", "TrafficRouting %s belongs to a Rollout and cannot be shared; create one with another name, and correct spec.trafficRoutingRef", shared)
	case routing == nil:
		return stall.Problemf("TrafficRoutingNotFound", "TrafficRouting %s does not exist; create it, or correct spec.trafficRoutingRef", shared)
	case routing.DeletionTimestamp != nil && shared != "":
		return stall.Problemf("TrafficRoutingNotFound", "TrafficRouting %s is being deleted; create it again after the deletion has finished, or correct spec.trafficRoutingRef", shared)
	}
	for _, claim := range routing.Spec.Claims {
		if claim.Service == t.Service {
			return stall.Problemf(route.ReasonConflict, "Rollout %s has a claim on Service %s in TrafficRouting %s; only one Rollout may split a Service", claim.Rollout, t.Service, routing.Name)
		}
	}
	return stall.ProblemOf(traffic.Conflict(routing, t.Service, s.OtherRoutings))
}

// LastApplied is when the Rollout was created or the selector of one of its Services last written.
func LastApplied(s *state.State) time.Time {
	written := []time.Time{s.Rollout.CreationTimestamp.Time}
	for _, service := range usersServices(s) {
		_, at := write.LastWriter(service, "selector")
		written = append(written, at)
	}
	return slices.MaxFunc(written, time.Time.Compare)
}
