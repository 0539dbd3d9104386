package apisix

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// Features are the extended features of the Gateway API that are translated.
var Features = []string{"HTTPRouteMethodMatching", "HTTPRouteQueryParamMatching", "HTTPRouteResponseHeaderModification"}

// These limit the JSON of one HTTPRoute, in bytes. All routes share the state's 1 MiB and APISIX's 10 MB.
const maxStored, maxTranslated = 64 << 10, 1 << 20

// maxName is the longest name of a route that every supported APISIX takes.
const maxName = 100

// Inputs is a Gateway and all that its configuration is made from.
type Inputs struct {
	Gateway traffic.Gateway
	// Routes are HTTPRoutes. Those that do not name the Gateway are passed over.
	Routes     []*route.Route
	Namespaces map[string]labels.Set
	Grants     []*gatewayv1.ReferenceGrant
	// Backend returns a Service and its endpoints. It has no Service if that does not exist.
	Backend func(types.NamespacedName) traffic.Endpoints
	// Prometheus makes the routes export metrics.
	Prometheus bool
}

// Translation is a Gateway's configuration, route by route.
type Translation struct {
	// Sources are oldest first.
	Sources []*Source
}

// Source is an HTTPRoute that names the Gateway.
type Source struct {
	*route.Route
	Content Content
	// Parents are its references to the Gateway.
	Parents []Parent
	// Problem says why it cannot be translated, and Unresolved why a backend cannot be found.
	Problem, Unresolved *stall.Problem

	current, lastGood []Route
}

// Content is the part of one generation of an HTTPRoute that is stored as its last good form.
type Content struct {
	Generation int64                     `json:"generation"`
	Hostnames  []gatewayv1.Hostname      `json:"hostnames,omitempty"`
	Rules      []gatewayv1.HTTPRouteRule `json:"rules,omitempty"`
	// EditRecord says which parts of the rules Sluice has added.
	Record route.EditRecord `json:"record,omitzero"`
	// Earlier is the last good form before it, kept until every instance has stored this one.
	Earlier *Content `json:"earlier,omitempty"`
}

// Parent is a reference to the Gateway, and why no listener serves it, if none does.
type Parent struct {
	Ref      gatewayv1.ParentReference
	Detached *stall.Problem
}

// ParentsIn returns a route's references to a Gateway.
func ParentsIn(r *route.Route, gateway types.NamespacedName) []route.Parent {
	return slices.DeleteFunc(r.Parents(r), func(p route.Parent) bool { return p.Kind != write.Gateway || p.NamespacedName != gateway })
}

// Translate translates each route as it is and, where that differs, as it was last accepted.
func Translate(in Inputs, lastGood map[types.UID]Content) Translation {
	var t Translation
	for _, r := range in.Routes {
		parents := ParentsIn(r, types.NamespacedName{Namespace: in.Gateway.Namespace, Name: in.Gateway.Name})
		if len(parents) == 0 || r.DeletionTimestamp != nil {
			continue
		}
		s := &Source{Route: r, Content: Content{Generation: r.Generation, Hostnames: parents[0].Hostnames}}
		// A damaged record leaves the rules as they stand.
		s.Content.Record, _ = r.Record()
		t.Sources = append(t.Sources, s)
		var hosts map[int32][]string
		hosts, s.Parents = in.attach(r, parents, s.Content.Hostnames)
		var err error
		s.Content.Rules, err = gatewayapi.HTTPRules(r)
		if err != nil {
			s.Problem = unsupported("%v", err)
		} else {
			s.current, s.Unresolved, s.Problem = in.routes(r, s.Content.Rules, hosts)
		}
		s.Problem = cmp.Or(s.Problem, s.oversized())
		if s.Problem != nil {
			s.current = nil
		}
		switch good, known := lastGood[r.UID]; {
		case known && (good.Generation != r.Generation || s.Problem != nil):
			s.lastGood = in.translateLastGood(r, parents, good)
		case good.Earlier != nil:
			s.lastGood = in.translateLastGood(r, parents, *good.Earlier)
		case known && in.Prometheus:
			s.lastGood = in.translateLastGood(r, parents, good)
		}
	}
	slices.SortFunc(t.Sources, func(a, b *Source) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace+"/"+a.Name, b.Namespace+"/"+b.Name))
	})
	return t
}

// translateLastGood translates a route's last good form. It uses the present endpoints, and only the listeners and backends that the
// route may use now. It leaves out canaries that no longer get traffic, so that an abort takes effect.
func (in Inputs) translateLastGood(r *route.Route, parents []route.Parent, good Content) []Route {
	rules, err := gatewayapi.WithoutEndedSplits(r, good.Rules, good.Record)
	if err != nil {
		return nil
	}
	hosts, _ := in.attach(r, parents, good.Hostnames)
	// The instance may have refused the route because it lacks the plugin.
	in.Prometheus = false
	routes, _, _ := in.routes(r, rules, hosts)
	// If a route exceeds the limit because it has too many pods, it is better to serve it from some of them than not at all.
	for limit := maxNodes(routes); size(routes) > maxTranslated; {
		limit /= 2
		if limit == 0 {
			return nil
		}
		for _, upstream := range upstreams(routes) {
			upstream.Nodes = upstream.Nodes[:min(len(upstream.Nodes), limit)]
		}
	}
	return routes
}

func upstreams(routes []Route) (all []*Upstream) {
	for _, r := range routes {
		all = append(all, r.Upstream)
		if r.Plugins.Split != nil {
			for _, share := range r.Plugins.Split.Rules[0].Shares {
				all = append(all, share.Upstream)
			}
		}
	}
	return slices.DeleteFunc(all, func(u *Upstream) bool { return u == nil })
}

func maxNodes(routes []Route) (most int) {
	for _, upstream := range upstreams(routes) {
		most = max(most, len(upstream.Nodes))
	}
	return most
}

func size(value any) int {
	// Routes and their content hold only text and numbers.
	encoded, _ := json.Marshal(value)
	return len(encoded)
}

func (s *Source) oversized() *stall.Problem {
	switch {
	case size(s.Content) > maxStored:
		return unsupported("The route is larger than %d KiB; move some rules to another route", maxStored>>10)
	case size(s.current) > maxTranslated:
		return unsupported("The route is larger than %d KiB in APISIX's form, where each match repeats its backends' endpoints; move some matches to another route", maxTranslated>>10)
	default:
		return nil
	}
}

// Namespaces returns those of the sources, in order.
func (t Translation) Namespaces() []string {
	var names []string
	for _, s := range t.Sources {
		names = append(names, s.Namespace)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Digest changes whenever an instance that has refused some routes needs another push, or a route another status.
func (t Translation) Digest(state State) string {
	var parts []string
	for _, s := range t.Sources {
		parts = append(parts, route.Digest(s.UID, s.Generation, s.current, s.Parents, s.Unresolved))
		if s.Problem != nil || state.rejects(s.UID) {
			parts = append(parts, route.Digest(s.lastGood))
		}
	}
	return names.Digest(16, parts...)
}

func unsupported(format string, args ...any) *stall.Problem {
	return &stall.Problem{Reason: string(gatewayv1.RouteReasonUnsupportedValue), Message: fmt.Sprintf(format, args...)}
}

// attach returns the hosts on which a route is served, by the listener's port. An empty one stands for all.
func (in Inputs) attach(r *route.Route, parents []route.Parent, hostnames []gatewayv1.Hostname) (map[int32][]string, []Parent) {
	hosts := map[int32][]string{}
	var all []Parent
	for _, parent := range parents {
		parent.Hostnames = hostnames
		listeners, reason := traffic.Listeners(r, in.Namespaces[r.Namespace], parent, in.Gateway.Gateway)
		found := Parent{Ref: parent.Ref, Detached: &stall.Problem{Reason: string(reason), Message: fmt.Sprintf(
			"No listener of Gateway %s accepts this route; check the route's parentRefs and hostnames, and the listener's allowedRoutes", parent.NamespacedName)}}
		if len(listeners) > 0 {
			found.Detached = unsupported("Only HTTPS listeners accept this route, and Sluice gives APISIX no certificates; terminate TLS in front of APISIX, and use an HTTP listener")
		}
		for _, listener := range listeners {
			if !listener.TLS {
				hosts[listener.Port], found.Detached = append(hosts[listener.Port], listener.Hosts...), nil
			}
		}
		all = append(all, found)
	}
	return hosts, all
}

func (in Inputs) routes(r *route.Route, rules []gatewayv1.HTTPRouteRule, hosts map[int32][]string) (routes []Route, unresolved, problem *stall.Problem) {
	severalPorts := in.Gateway.SeveralHTTPPorts()
	for _, port := range slices.Sorted(maps.Keys(hosts)) {
		for i, rule := range rules {
			action, missing, err := in.action(r, rule, port)
			unresolved = cmp.Or(unresolved, missing)
			if err != nil {
				return nil, unresolved, unsupported("spec.rules[%d]: %v", i, err)
			}
			if len(rule.Matches) == 0 {
				rule.Matches = make([]gatewayv1.HTTPRouteMatch, 1)
			}
			for j, match := range rule.Matches {
				made := action
				if err := made.match(match); err != nil {
					return nil, unresolved, unsupported("spec.rules[%d].matches[%d]: %v", i, j, err)
				}
				made.ID, made.Source = names.Digest(32, string(r.UID), fmt.Sprint(port, " ", i, " ", j)), r.UID
				made.Labels = map[string]string{"k8s/kind": r.Kind.Name, "k8s/namespace": r.Namespace, "k8s/name": r.Name}
				if !slices.Contains(hosts[port], "") {
					made.Hosts = slices.Compact(slices.Sorted(slices.Values(hosts[port])))
				}
				if in.Prometheus && !strings.HasPrefix(made.URIs[0], route.ProbePrefix) {
					made.Name, made.Plugins.Prometheus = fmt.Sprintf("%.*s", maxName, r.Namespace+"/"+r.Name), &Prometheus{PreferName: true}
				}
				if severalPorts {
					made.Vars = append(made.Vars, [3]string{"server_port", "==", strconv.Itoa(in.Gateway.BoundPort(port))})
				}
				routes = append(routes, made)
			}
		}
	}
	return routes, unresolved, nil
}
