package activities

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/kube"
	"sluice.dev/sluice/internal/traffic"
)

// snapshot reads a TrafficRouting's routes first and its claims second, so that a
// write planned from it fails if newer claims have been rendered. It has no
// Routing when that is gone.
func (r *Routings) snapshot(ctx context.Context, view *kube.View, key Key) (s traffic.Snapshot, err error) {
	if s.Routing, err = r.Cache.Routings.Get(ctx, key.Namespace, key.Name); err != nil {
		return s, err
	}
	for range maxPasses {
		names, err := r.routeNames(ctx, key, s.Routing)
		if err != nil {
			return s, err
		}
		if s.Routes, err = getAll(ctx, view.HTTPRoutes, key.Namespace, names); err != nil {
			return s, err
		}
		if s.Routing, err = view.Routings.Get(ctx, key.Namespace, key.Name); err != nil || s.Routing == nil {
			return traffic.Snapshot{}, err
		}
		unread := func(name string) bool { return !slices.Contains(names, name) }
		if !slices.ContainsFunc(traffic.RouteNames(s.Routing.Spec.Traffic...), unread) {
			s.Departed, err = departed(ctx, view, s.Routing)
			return s, err
		}
	}
	return s, fmt.Errorf("read TrafficRouting %s: %w", key, errRestless)
}

// routeNames returns the routes that a TrafficRouting names, and any others that still carry its edit.
func (r *Routings) routeNames(ctx context.Context, key Key, routing *v1alpha1.TrafficRouting) ([]string, error) {
	var names []string
	if routing != nil {
		names = traffic.RouteNames(routing.Spec.Traffic...)
	}
	routes, err := r.Cache.HTTPRoutes.List(ctx, key.Namespace, nil)
	for _, route := range routes {
		if _, edited := route.EditBy(key.Name); edited {
			names = append(names, route.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func departed(ctx context.Context, view *kube.View, routing *v1alpha1.TrafficRouting) (map[types.UID]bool, error) {
	gone := map[types.UID]bool{}
	if routing.DeletionTimestamp == nil {
		return gone, nil
	}
	for _, claim := range routing.Spec.Claims {
		rollout, err := view.Rollouts.Get(ctx, routing.Namespace, string(claim.Rollout))
		if err != nil {
			return nil, err
		}
		gone[claim.RolloutUID] = rollout == nil || rollout.UID != claim.RolloutUID
	}
	return gone, nil
}

// survey lists whom to ask about a snapshot whose routes need no write.
func (r *Routings) survey(ctx context.Context, view *kube.View, s traffic.Snapshot, rendering traffic.Rendering) (traffic.Survey, error) {
	var survey traffic.Survey
	if len(s.Claims()) > 0 {
		topology, err := r.topology(ctx, view, s)
		if err != nil {
			return survey, err
		}
		survey = traffic.Plan(s, topology)
	}
	survey.Findings = append(survey.Findings, rendering.Refusals...)
	return survey, nil
}

// topology takes from the view what would pass for confirmation if it were
// missing from a stale cache: the Gateways, and the backends' endpoints.
func (r *Routings) topology(ctx context.Context, view *kube.View, s traffic.Snapshot) (traffic.Topology, error) {
	topology := traffic.Topology{Gateways: map[types.NamespacedName]traffic.Gateway{}, Backends: map[string]traffic.Endpoints{}}
	namespace, err := r.Cache.Namespaces.Get(ctx, "", s.Routing.Namespace)
	if err == nil && namespace == nil {
		namespace, err = view.Namespaces.Get(ctx, "", s.Routing.Namespace)
	}
	if err != nil {
		return topology, err
	}
	if namespace != nil {
		topology.Namespace = namespace.Labels
	}
	var backends []string
	for _, route := range s.Routes {
		for _, parent := range route.Spec.ParentRefs {
			if name, ok := traffic.GatewayOf(route, parent); ok && topology.Gateways[name].Gateway == nil {
				if err := r.addGateway(ctx, view, name, topology); err != nil {
					return topology, err
				}
			}
		}
		probe, _ := route.Probe(s.Routing.Name)
		for _, reach := range probe.Reach {
			backends = append(backends, reach.Service, reach.Users)
		}
	}
	slices.Sort(backends)
	services, err := getAll(ctx, view.Services, s.Routing.Namespace, slices.Compact(backends))
	for _, service := range services {
		if topology.Backends[service.Name], err = readEndpoints(ctx, view, service); err != nil {
			break
		}
	}
	return topology, err
}

func (r *Routings) addGateway(ctx context.Context, view *kube.View, name types.NamespacedName, topology traffic.Topology) error {
	object, err := view.Gateways.Get(ctx, name.Namespace, name.Name)
	if err != nil || object == nil {
		return err
	}
	proxies, err := r.Cache.GatewayProxies.List(ctx, name.Namespace, nil)
	if err != nil {
		return err
	}
	gateway := traffic.Gateway{Gateway: object, Proxies: slices.DeleteFunc(proxies, func(proxy *v1alpha1.GatewayProxy) bool {
		return string(proxy.Spec.Gateway) != name.Name
	})}
	services, err := r.gatewayServices(ctx, object, gateway.Proxies)
	if err != nil {
		return err
	}
	for _, service := range services {
		endpoints, err := readEndpoints(ctx, r.Cache.View, service)
		if err != nil {
			return err
		}
		gateway.Services = append(gateway.Services, endpoints)
	}
	topology.Gateways[name] = gateway
	return nil
}

// gatewayServices returns the Services that GatewayProxies name or, without any, the ones labelled for the Gateway.
func (r *Routings) gatewayServices(ctx context.Context, gateway *gatewayv1.Gateway, proxies []*v1alpha1.GatewayProxy) ([]*corev1.Service, error) {
	if len(proxies) == 0 {
		local, anywhere := traffic.DiscoverySelectors(gateway)
		services, err := r.Cache.Services.List(ctx, gateway.Namespace, local)
		if err != nil || len(services) > 0 {
			return services, err
		}
		return r.Cache.Services.List(ctx, metav1.NamespaceAll, anywhere)
	}
	var services []*corev1.Service
	for _, proxy := range proxies {
		if ref := proxy.Spec.Instances.Service; ref != nil {
			found, err := getAll(ctx, r.Cache.Services, cmp.Or(string(ref.Namespace), proxy.Namespace), []string{string(ref.Name)})
			if err != nil {
				return nil, err
			}
			services = append(services, found...)
		}
	}
	return services, nil
}
