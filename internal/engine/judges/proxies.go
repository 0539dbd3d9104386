package judges

import (
	"context"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/adapter/scrape"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/routes"
	"sluice.dev/sluice/internal/plan/counters"
	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/ingress"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// proxies is the source that needs no settings: the metrics page of each instance that serves the Rollout's routes.
type proxies struct {
	reconcile.Kube
	scraper scrape.Scraper
}

func (*proxies) Serves(v1alpha1.Judge) bool { return true }

func (*proxies) Interval() time.Duration { return tick }

func (p *proxies) Read(ctx context.Context, rollout *v1alpha1.Rollout, since time.Time) judge.Observation {
	plan, err := FindCounters(ctx, p.Cache, rollout.Namespace, rollout.Status.Release.Traffic)
	if err != nil {
		return judge.Observation{NotWatched: "the routes' proxies cannot be listed: " + err.Error()}
	}
	pages := make([]counters.Page, len(plan.Endpoints))
	p.Parallel(len(pages), func(i int) { pages[i] = p.scraper.Read(ctx, plan.Endpoints[i], since) })
	// It is read after the pages, so that it shows any probe that they have counted.
	routing, _ := p.Cache.Routings.Get(ctx, rollout.Namespace, state.RoutingName(rollout))
	release := counters.Release{Routing: routing}
	if pods := rollout.Status.Pods; pods != nil {
		release.CanaryPods = pods.CanaryWanted
	}
	return plan.Observe(pages, release)
}

// FindCounters returns where the proxies of a Service's routes export their counters.
func FindCounters(ctx context.Context, cache *kube.Cache, namespace string, t *v1alpha1.Traffic) (_ counters.Plan, err error) {
	s := counters.Snapshot{Namespace: namespace, Traffic: t, Gateways: map[route.ParentKey]traffic.Gateway{}}
	if t == nil {
		return counters.Find(s), nil
	}
	if s.Routes, err = cache.ReadRoutes(ctx, cache.View, namespace, t.Routes); err != nil {
		return counters.Plan{}, err
	}
	for _, other := range cache.FindRoutes(kube.Naming(write.Service, namespace, t.Service)) {
		if other = other.SeenFrom(namespace); other.LeadsTo(namespace, string(t.Service)) && !slices.Contains(t.Routes, other.Ref()) {
			s.Others = append(s.Others, other)
		}
	}
	for _, r := range s.Routes {
		for _, parent := range r.Parents(r) {
			switch {
			case parent.Kind == write.IngressClass:
				s.Gateways[parent.ParentKey], err = findIngressController(ctx, cache, r)
			case parent.Unaskable == "":
				s.Gateways[parent.ParentKey], err = routes.FindGateway(ctx, cache, cache.View, parent.ParentKey)
			}
			if err != nil {
				return counters.Plan{}, err
			}
		}
	}
	return counters.Find(s), nil
}

func findIngressController(ctx context.Context, cache *kube.Cache, r *route.Route) (traffic.Gateway, error) {
	gateway, finder := traffic.IngressController(ingress.Addresses(r))
	services, err := cache.FrontServices(ctx, r.Namespace, finder)
	if err != nil {
		return gateway, err
	}
	candidates, err := cache.AllEndpoints(ctx, services)
	gateway.Services = finder.Choose(candidates)
	return gateway, err
}
