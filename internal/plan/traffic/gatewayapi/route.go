// Package gatewayapi is the provider for HTTPRoutes and GRPCRoutes.
package gatewayapi

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

type fields = route.Fields

// provider is a route: typed as far as both kinds agree, with its rules unstructured.
type provider struct {
	grpc  bool
	rules []fields
	// entries are those of status.parents, as they are stored.
	entries []fields
	common
}

type common struct {
	Spec struct {
		ParentRefs []gatewayv1.ParentReference `json:"parentRefs"`
		Hostnames  []gatewayv1.Hostname        `json:"hostnames"`
	} `json:"spec"`
	Status gatewayv1.RouteStatus `json:"status"`
}

// DecodeHTTPRoute makes a route of an unstructured HTTPRoute.
func DecodeHTTPRoute(object map[string]any) (*route.Route, error) {
	return decode(write.HTTPRoute, object)
}

// DecodeGRPCRoute makes a route of an unstructured GRPCRoute.
func DecodeGRPCRoute(object map[string]any) (*route.Route, error) {
	return decode(write.GRPCRoute, object)
}

func decode(kind write.Kind, object map[string]any) (*route.Route, error) {
	p := &provider{grpc: kind == write.GRPCRoute, rules: route.List(route.Map(object, "spec"), "rules"), entries: route.List(route.Map(object, "status"), "parents")}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &p.common); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	r, err := route.New(kind, object, p)
	if err != nil {
		return nil, err
	}
	for _, rule := range p.rules {
		for _, filter := range route.List(rule, "filters") {
			if name, ok := serviceOf(r, route.Map(filter, "requestMirror", "backendRef")); ok && name.Name != "" {
				r.Mirrors = append(r.Mirrors, name)
			}
		}
	}
	return r, nil
}

func serviceOf(r *route.Route, backend fields) (types.NamespacedName, bool) {
	name := types.NamespacedName{Namespace: cmp.Or(route.String(backend, "namespace"), r.Namespace), Name: route.String(backend, "name")}
	return name, route.String(backend, "group") == "" && cmp.Or(route.String(backend, "kind"), "Service") == "Service"
}

func (p *provider) Services(r *route.Route) []types.NamespacedName {
	var services []types.NamespacedName
	for _, rule := range p.rules {
		for _, backend := range route.List(rule, backendRefs) {
			if name, ok := serviceOf(r, backend); ok && !isProbe(rule) {
				services = append(services, name)
			}
		}
	}
	return services
}

func (p *provider) Parents(r *route.Route) []route.Parent {
	parents := make([]route.Parent, len(p.Spec.ParentRefs))
	for i, ref := range p.Spec.ParentRefs {
		parent := route.Parent{ParentKey: keyOf(r, ref), Ref: ref, Hostnames: p.Spec.Hostnames, Acknowledges: true}
		p.readStatus(r, &parent)
		if parent.Kind != write.Gateway {
			parent.Unaskable = fmt.Sprintf("the proxies of %s %s cannot be listed", parent.Kind.Name, parent.NamespacedName)
		}
		parents[i] = parent
	}
	return parents
}

func keyOf(r *route.Route, ref gatewayv1.ParentReference) route.ParentKey {
	key := route.ParentKey{Kind: write.Gateway}
	key.Namespace, key.Name = string(ptr.Deref(ref.Namespace, gatewayv1.Namespace(r.Namespace))), string(ref.Name)
	if kind, group := ptr.Deref(ref.Kind, "Gateway"), ptr.Deref(ref.Group, gatewayv1.GroupName); kind != "Gateway" || group != gatewayv1.GroupName {
		if group == "core" {
			// Linkerd writes the core group by this name.
			group = ""
		}
		key.Kind = write.Kind{GroupVersionResource: schema.GroupVersionResource{Group: string(group)}, Name: string(kind)}
	}
	return key
}

// FiltersBackend reports whether an HTTPRoute or a GRPCRoute has filters on a backend that names a Service.
func FiltersBackend(r *route.Route, service types.NamespacedName) bool {
	return slices.ContainsFunc(r.Provider.(*provider).rules, func(rule fields) bool {
		return slices.ContainsFunc(route.List(rule, backendRefs), func(backend fields) bool {
			name, ok := serviceOf(r, backend)
			return ok && name == service && backend["filters"] != nil
		})
	})
}

// Granted reports whether one of some ReferenceGrants lets a kind of route in another namespace lead to a Service.
func Granted(grants []*gatewayv1.ReferenceGrant, from gatewayv1.ReferenceGrantFrom, namespace, service string) bool {
	return slices.ContainsFunc(grants, func(grant *gatewayv1.ReferenceGrant) bool {
		return grant.Namespace == namespace && slices.Contains(grant.Spec.From, from) && slices.ContainsFunc(grant.Spec.To, func(to gatewayv1.ReferenceGrantTo) bool {
			return to.Group == "" && to.Kind == "Service" && (to.Name == nil || string(*to.Name) == service)
		})
	})
}
