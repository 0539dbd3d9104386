package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/apisix"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/ingress"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// FindRoutes returns the routes, of every kind, that any of the index keys finds.
func (c *Cache) FindRoutes(keys ...IndexKey) (all []*route.Route) {
	for _, kind := range slices.Sorted(maps.Keys(c.Routes)) {
		all = append(all, Find(c, c.Routes[kind], keys...)...)
	}
	return all
}

// ReadRoutes returns those of some routes that exist, ready to be edited: each with its
// siblings from the same read of a view, and its classes from the cache.
func (c *Cache) ReadRoutes(ctx context.Context, view *View, namespace string, refs []v1alpha1.RouteRef) ([]*route.Route, error) {
	var routes, ingresses []*route.Route
	refs = slices.SortedFunc(slices.Values(refs), func(a, b v1alpha1.RouteRef) int { return cmp.Compare(a.String(), b.String()) })
	for _, ref := range slices.Compact(refs) {
		var found *route.Route
		var err error
		switch reader, known := view.Routes[ref.Kind]; {
		case ref.Kind == v1alpha1.KindIngress:
			if ingresses == nil {
				ingresses, err = reader.List(ctx, namespace, nil)
			}
			found = route.Find(ingresses, ref)
		case known && (ref.Namespace == "" || c.Scope.Covers(ref.Namespace)):
			found, err = reader.Get(ctx, cmp.Or(ref.Namespace, namespace), string(ref.Name))
		}
		if err != nil {
			return nil, err
		}
		if found == nil {
			continue
		}
		if found = found.SeenFrom(namespace); ref.Kind == v1alpha1.KindIngress {
			found.Siblings = ingresses
		}
		// Only a match needs them, so they are not looked for before.
		found.Rivals = sync.OnceValue(func() []*route.Route {
			all, _ := c.Routes[ref.Kind].List(ctx, metav1.NamespaceAll, nil)
			return slices.DeleteFunc(all, func(other *route.Route) bool { return !found.Competes(other) })
		})
		for _, parent := range found.Parents(found) {
			classes, err := c.classOf(ctx, found, parent)
			if err != nil {
				return nil, err
			}
			found.Classes = append(found.Classes, classes...)
		}
		routes = append(routes, found)
	}
	return routes, nil
}

// Preview returns a route as a patch would leave it, and sends none.
func (c *Client) Preview(ctx context.Context, r *route.Route, patch write.Request) (*route.Route, error) {
	object, err := c.GetAny(ctx, r.Kind, r.Namespace, r.Name)
	if object == nil {
		return r, err
	}
	stored, storedErr := object.MarshalJSON()
	body, bodyErr := json.Marshal(patch.Body)
	patched, err := jsonpatch.MergePatch(stored, body)
	if err = cmp.Or(storedErr, bodyErr, err, object.UnmarshalJSON(patched)); err != nil {
		return nil, fmt.Errorf("preview %s: %w", r.Ref(), err)
	}
	next, err := c.Live.Routes[r.Ref().Kind].decode(object.Object)
	if err == nil {
		next.Home, next.Classes, next.Siblings, next.Rivals = r.Home, r.Classes, r.Siblings, r.Rivals
	}
	return next, err
}

// classOf returns a parent's class. A Gateway that does not exist serves nothing, and has none.
func (c *Cache) classOf(ctx context.Context, r *route.Route, parent route.Parent) ([]route.Class, error) {
	if r.Kind == write.VirtualService {
		return []route.Class{{Name: "Istio", Profile: profile.Of(profile.IstioController)}}, nil
	}
	switch parent.Kind {
	case write.IngressClass:
		class, err := c.IngressClasses.Get(ctx, "", parent.Name)
		return []route.Class{ingress.Class(parent, class)}, err
	case write.Gateway:
		gateway, err := c.Gateways.Get(ctx, parent.Namespace, parent.Name)
		if gateway == nil {
			return nil, err
		}
		class, err := c.ClassOf(ctx, gateway)
		return []route.Class{class}, err
	default:
		return []route.Class{{Name: parent.Kind.Name + " " + parent.Name, Profile: profile.Of(parent.Controller)}}, nil
	}
}

// ClassOf returns what serves a Gateway.
func (c *Cache) ClassOf(ctx context.Context, gateway *gatewayv1.Gateway) (route.Class, error) {
	if proxies, err := c.GatewayProxies.List(ctx, gateway.Namespace, nil); err != nil || traffic.Pusher(gateway.Name, proxies) != nil {
		return route.Class{Name: "Sluice's translation for APISIX", Features: apisix.Features, Profile: profile.APISIX}, err
	}
	found := route.Class{Name: "GatewayClass " + string(gateway.Spec.GatewayClassName)}
	class, err := c.GatewayClasses.Get(ctx, "", string(gateway.Spec.GatewayClassName))
	if class != nil {
		found.Profile = profile.Of(string(class.Spec.ControllerName))
		for _, feature := range class.Status.SupportedFeatures {
			found.Features = append(found.Features, string(feature.Name))
		}
	}
	return found, err
}

// ReadGateway returns a Gateway of either kind, and what finds its Services without a GatewayProxy.
func (c *Cache) ReadGateway(ctx context.Context, view *View, name route.ParentKey) (traffic.Gateway, traffic.Finder, error) {
	if name.Kind == write.IstioGateway {
		gateway, err := view.IstioGateways.Get(ctx, name.Namespace, name.Name)
		if gateway == nil {
			return traffic.Gateway{}, traffic.Finder{}, err
		}
		return traffic.Gateway{Gateway: &gateway.Gateway, Profile: profile.Of(profile.IstioController)}, traffic.NewIstioFinder(gateway), nil
	}
	gateway, err := view.Gateways.Get(ctx, name.Namespace, name.Name)
	if gateway == nil {
		return traffic.Gateway{}, traffic.Finder{}, err
	}
	class, err := c.ClassOf(ctx, gateway)
	return traffic.Gateway{Gateway: gateway, Profile: class.Profile}, traffic.NewFinder(gateway, class.Profile), err
}
