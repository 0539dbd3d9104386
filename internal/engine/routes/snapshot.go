package routes

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

// snapshot reads a TrafficRouting's routes first and its claims second, so that a
// write planned from it fails if newer claims have been rendered. It has no
// Routing when that is gone.
func (c *Controller) snapshot(ctx context.Context, view *kube.View, key reconcile.Key) (s traffic.Snapshot, err error) {
	if s.Routing, err = c.Cache.Routings.Get(ctx, key.Namespace, key.Name); err != nil {
		return s, err
	}
	err = c.Retry(ctx, reconcile.MaxPasses, func() error {
		refs := c.routeRefs(key, s.Routing)
		if s.Routes, err = c.Cache.ReadRoutes(ctx, view, key.Namespace, refs); err != nil {
			return err
		}
		if s.Routing, err = view.Routings.Get(ctx, key.Namespace, key.Name); err != nil || s.Routing == nil {
			s = traffic.Snapshot{}
			return err
		}
		if slices.ContainsFunc(traffic.Refs(s.Routing), func(ref v1alpha1.RouteRef) bool { return !slices.Contains(refs, ref) }) {
			return reconcile.ErrAgain
		}
		return c.readNeighbourhood(ctx, view, &s)
	})
	return s, err
}

// routeRefs returns the routes that a TrafficRouting names, and any others that still carry its edit or its guard.
func (c *Controller) routeRefs(key reconcile.Key, routing *v1alpha1.TrafficRouting) (refs []v1alpha1.RouteRef) {
	if routing != nil {
		refs = traffic.Refs(routing)
	}
	for _, route := range c.Cache.FindRoutes(kube.Naming(write.TrafficRouting, key.Namespace, key.Name)) {
		refs = append(refs, route.SeenFrom(key.Namespace).Ref())
	}
	return refs
}

func (c *Controller) readNeighbourhood(ctx context.Context, view *kube.View, s *traffic.Snapshot) error {
	namespace := s.Routing.Namespace
	s.Departed, s.Leaving = map[types.UID]bool{}, map[types.UID]bool{}
	for _, claim := range s.Routing.Spec.Claims {
		// The cache can prove that a Rollout has been there, and the view that it has gone.
		for _, source := range []*kube.View{c.Cache.View, view} {
			rollout, err := source.Rollouts.Get(ctx, namespace, string(claim.Rollout))
			if err != nil {
				return err
			}
			if s.Departed[claim.RolloutUID] = rollout == nil || rollout.UID != claim.RolloutUID; !s.Departed[claim.RolloutUID] {
				s.Leaving[claim.RolloutUID] = rollout.DeletionTimestamp != nil
				break
			}
		}
	}
	var services []kube.IndexKey
	for _, t := range s.Routing.Spec.Traffic {
		services = append(services, kube.Naming(write.Service, namespace, t.Service))
		if service, err := c.Cache.Services.Get(ctx, namespace, string(t.Service)); err != nil {
			return err
		} else if service != nil {
			s.Services = append(s.Services, service.Name)
		}
		if canary, err := c.Cache.Services.Get(ctx, namespace, traffic.CanaryService(&t)); err != nil {
			return err
		} else if canary != nil && backend.MadeFor(canary) == "" {
			s.Taken = append(s.Taken, canary.Name)
		}
	}
	s.Neighbours = kube.Find(c.Cache, c.Cache.Routings, services...)
	return nil
}

// planProbes lists whom to ask about a snapshot whose routes need no write.
func (c *Controller) planProbes(ctx context.Context, view *kube.View, s traffic.Snapshot, rendering traffic.RenderPlan) (traffic.ProbePlan, error) {
	var probes traffic.ProbePlan
	if s.Active() {
		topology, err := c.topology(ctx, view, s)
		if err != nil {
			return probes, err
		}
		probes = traffic.PlanProbes(s, topology)
	}
	probes.Findings = append(probes.Findings, rendering.Findings...)
	return probes, nil
}
