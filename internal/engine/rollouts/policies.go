package rollouts

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/write"
)

// readPolicies returns the policies that name one of a workload's Services, the copies made for it, and whatever else has the name of such a copy.
//
// They come from the cache, although copies are written. A write to one that has changed fails, and what a late create leaves is deleted at rest.
// A DestinationRule whose subsets may be pinned is read from the view, as a Service is.
func (c *Controller) readPolicies(ctx context.Context, view *kube.View, s state.Snapshot, uid types.UID) ([]*policy.Policy, error) {
	keys, twins := []kube.IndexKey{kube.For(uid), kube.WildcardSubsets}, backend.TwinNames(s.Services)
	for _, service := range s.Services {
		keys = append(keys, kube.Naming(write.Service, service.Namespace, service.Name), kube.Naming(write.Service, metav1.NamespaceAll, service.Name))
	}
	for _, twin := range twins {
		keys = append(keys, kube.Naming(write.Service, s.Rollout.Namespace, twin))
	}
	found := c.Cache.FindPolicies(keys...)
	for _, original := range slices.Clone(found) {
		for _, twin := range twins {
			namesake, err := c.Cache.CopyOf(ctx, original, types.NamespacedName{Namespace: s.Rollout.Namespace, Name: twin})
			if err != nil {
				return nil, err
			}
			if namesake != nil && !slices.ContainsFunc(found, func(p *policy.Policy) bool { return p.UID == namesake.UID }) {
				found = append(found, namesake)
			}
		}
	}
	for i, rule := range found {
		if rule.MadeFor() == "" && !rule.IsWildcard() && len(rule.Subsets()) > 0 {
			var err error
			if found[i], err = view.Policies[rule.Kind].Get(ctx, rule.Namespace, rule.Name); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(found, func(p *policy.Policy) bool { return p == nil }), nil
}
