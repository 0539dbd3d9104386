package release

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
)

// Istio's routes may lead to a subset of a Service's pods. Those that select the workload's pods are split, and others are left alone.

const reasonSubsetMissesPods = "SubsetMissesPods"

func (p *planner) subsetsOf(service string) []policy.Subset {
	return policy.SubsetsOf(p.BackendPolicies, p.qualified(service))
}

// splitSubsets names the subsets that select the new pods, in every DestinationRule that defines them.
func (p *planner) splitSubsets(t *v1alpha1.Traffic) (names []string) {
	subsets, incoming := p.subsetsOf(string(t.Service)), p.incoming().Labels
	for _, subset := range subsets {
		if !slices.ContainsFunc(subsets, func(s policy.Subset) bool { return s.Name == subset.Name && !s.Selects(incoming) }) {
			names = append(names, subset.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// listedRoutes returns those of the routes that some traffic lists.
func (p *planner) listedRoutes(t *v1alpha1.Traffic) []*route.Route {
	return filter(p.Routes, func(r *route.Route) bool { return slices.Contains(t.Routes, r.Ref()) })
}

func (p *planner) routedSubsets(routes []*route.Route, service string) (names []string) {
	for _, r := range routes {
		names = append(names, istio.Subsets(r, p.qualified(service))...)
	}
	return names
}

// subsetProblem checks that each route has a destination to split, and that no subset in use loses its pods at the promotion.
func (p *planner) subsetProblem(t *v1alpha1.Traffic) *problem {
	service, home, split := string(t.Service), p.Rollout.Namespace, p.splitSubsets(t)
	subsets, routed := p.subsetsOf(service), p.routedSubsets(slices.Concat(p.listedRoutes(t), p.Consumers), service)
	for _, subset := range subsets {
		if !slices.Contains(routed, subset.Name) || subset.Selects(p.incoming().Labels) {
			continue
		}
		if p.selectsStable(subset) {
			lacking := maps.Clone(subset.Labels)
			maps.DeleteFunc(lacking, func(key, value string) bool { return p.incoming().Labels[key] == value })
			return problemf(reasonSubsetMissesPods, "Subset %s of %s selects the stable pods by %s, which the new pod template lacks, so its requests would fail after the promotion; "+
				"take that out of the subset's labels, or give the template the same label", subset.Name, subset.Rule.Title(home), lacking)
		}
		if at := slices.IndexFunc(subsets, func(s policy.Subset) bool { return s.Name == subset.Name && s.Selects(p.incoming().Labels) }); at >= 0 {
			return problemf(reasonSubsetMissesPods, "Subset %s selects the pods of Deployment %s in %s but not in %s; give it the same labels in both",
				subset.Name, p.Deployment.Name, subsets[at].Rule.Title(home), subset.Rule.Title(home))
		}
	}
	for _, r := range p.listedRoutes(t) {
		names := istio.Subsets(r, p.qualified(service))
		if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return name == "" || slices.Contains(split, name) }) {
			return problemf(reasonSubsetMissesPods, "%s leads only to subset %s of Service %s, and no DestinationRule gives that labels which select the pods of Deployment %s; "+
				"correct the subset's labels, or add a destination for these pods", r.Ref(), strings.Join(names, ", "), service, p.Deployment.Name)
		}
	}
	return nil
}

// selectsStable reports whether a subset may select stable pods. Istio gives a pod labels for its place, which no object of Kubernetes shows.
func (p *planner) selectsStable(subset policy.Subset) bool {
	if p.Status.Stable == nil || p.sideOf(*p.Status.Stable) == nil {
		return false
	}
	stable := p.sideOf(*p.Status.Stable)
	subset.Labels = maps.Clone(subset.Labels)
	maps.DeleteFunc(subset.Labels, func(key, _ string) bool { return strings.HasPrefix(key, "topology.") || key == corev1.LabelHostname })
	return subset.Selects(stable.LabelsWith(stable.PodTemplateHash)) || slices.ContainsFunc(p.Pods, func(pod *workload.Pod) bool {
		return pod.Labels[workload.HashLabel] == stable.PodTemplateHash && subset.Selects(labels.Set(pod.Labels))
	})
}
