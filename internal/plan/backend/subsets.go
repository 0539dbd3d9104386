package backend

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
)

// Istio's routes may lead to a subset of a Service's pods. Those that select the workload's pods are split, and others are left alone.

const reasonSubsetMissesPods = "SubsetMissesPods"

func subsetsOf(s *state.State, service string) []policy.Subset {
	return policy.SubsetsOf(s.BackendPolicies, qualified(s, service))
}

// SplitSubsets names the subsets that select the new pods, in every DestinationRule that defines them.
func SplitSubsets(s *state.State, t *v1alpha1.Traffic) (names []string) {
	subsets, newPods := subsetsOf(s, string(t.Service)), incoming(s).Labels
	for _, subset := range subsets {
		if !slices.ContainsFunc(subsets, func(other policy.Subset) bool { return other.Name == subset.Name && !other.Selects(newPods) }) {
			names = append(names, subset.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// listedRoutes returns those of the routes that some traffic lists.
func listedRoutes(s *state.State, t *v1alpha1.Traffic) []*route.Route {
	return list.Filter(s.Routes, func(r *route.Route) bool { return slices.Contains(t.Routes, r.Ref()) })
}

func routedSubsets(s *state.State, routes []*route.Route, service string) (names []string) {
	for _, r := range routes {
		names = append(names, istio.Subsets(r, qualified(s, service))...)
	}
	return names
}

// subsetProblem checks that each route has a destination to split, and that no subset in use loses its pods at the promotion.
func subsetProblem(s *state.State, t *v1alpha1.Traffic) *stall.Problem {
	service, home, split := string(t.Service), s.Rollout.Namespace, SplitSubsets(s, t)
	subsets, routed := subsetsOf(s, service), routedSubsets(s, slices.Concat(listedRoutes(s, t), s.Consumers), service)
	for _, subset := range subsets {
		if !slices.Contains(routed, subset.Name) || subset.Selects(incoming(s).Labels) {
			continue
		}
		if selectsStable(s, subset) {
			lacking := maps.Clone(subset.Labels)
			maps.DeleteFunc(lacking, func(key, value string) bool { return incoming(s).Labels[key] == value })
			return stall.Problemf(reasonSubsetMissesPods, "Subset %s of %s selects the stable pods by %s, which the new pod template lacks, so its requests would fail after the promotion; "+
				"remove that label from the subset, or give the template the same label", subset.Name, subset.Rule.Title(home), lacking)
		}
		if at := slices.IndexFunc(subsets, func(other policy.Subset) bool { return other.Name == subset.Name && other.Selects(incoming(s).Labels) }); at >= 0 {
			return stall.Problemf(reasonSubsetMissesPods, "Subset %s selects the pods of %s in %s but not in %s; give it the same labels in both",
				subset.Name, s.WorkloadTitle(), subsets[at].Rule.Title(home), subset.Rule.Title(home))
		}
	}
	for _, r := range listedRoutes(s, t) {
		names := istio.Subsets(r, qualified(s, service))
		if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return name == "" || slices.Contains(split, name) }) {
			return stall.Problemf(reasonSubsetMissesPods, "%s leads only to subset %s of Service %s, and no DestinationRule defines that subset with labels that select the pods of %s; "+
				"correct the subset's labels, or add a destination for these pods", r.Ref(), strings.Join(names, ", "), service, s.WorkloadTitle())
		}
	}
	return nil
}

// selectsStable reports whether a subset may select stable pods. Istio gives a pod labels for its place, which no object of Kubernetes shows.
func selectsStable(s *state.State, subset policy.Subset) bool {
	if s.Status.Stable == nil || sideOf(s, *s.Status.Stable) == nil {
		return false
	}
	stable := sideOf(s, *s.Status.Stable)
	subset.Labels = maps.Clone(subset.Labels)
	maps.DeleteFunc(subset.Labels, func(key, _ string) bool { return strings.HasPrefix(key, "topology.") || key == corev1.LabelHostname })
	return subset.Selects(stable.pinnedLabels(s)) || slices.ContainsFunc(s.Pods, func(pod *workload.Pod) bool {
		return pod.Hash() == stable.PodTemplateHash && subset.Selects(labels.Set(pod.Labels))
	})
}
