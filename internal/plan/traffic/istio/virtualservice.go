// Package istio is the provider for VirtualServices.
package istio

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

type fields = route.Fields

const (
	// ownPrefix starts the name of every rule that Sluice adds.
	ownPrefix = "sluice.dev/"
	// destinations is the field of a rule that holds its backends.
	destinations = "route"
	// maxWeight keeps the sum of a rule's weights within Envoy's 32 bits.
	maxWeight = 100_000_000
)

// sections are the lists of rules. All support weights, but only the first supports matches, mirrors and header changes.
var sections = []string{"http", "tls", "tcp"}

// Sidecars is the parent that stands for the mesh.
var Sidecars = route.ParentKey{Kind: write.VirtualService, NamespacedName: types.NamespacedName{Name: "mesh"}}

type provider struct {
	spec            fields
	hosts, gateways []string
}

// DecodeVirtualService makes a route of an unstructured VirtualService.
func DecodeVirtualService(object map[string]any) (*route.Route, error) {
	p := &provider{spec: route.Map(object, "spec")}
	for field, list := range map[string]*[]string{"hosts": &p.hosts, "gateways": &p.gateways} {
		var err error
		*list, _, err = unstructured.NestedStringSlice(p.spec, field)
		if err != nil {
			return nil, fmt.Errorf("read spec.%s: %w", field, err)
		}
	}
	r, err := route.New(write.VirtualService, object, p)
	if err != nil {
		return nil, err
	}
	for _, rule := range route.List(p.spec, "http") {
		for _, mirror := range append(route.List(rule, "mirrors"), fields{"destination": rule["mirror"]}) {
			if name, ok := serviceOf(r, mirror); ok {
				r.Mirrors = append(r.Mirrors, name)
			}
		}
	}
	return r, nil
}

func serviceOf(r *route.Route, backend fields) (types.NamespacedName, bool) {
	return policy.ServiceOfHost(route.String(route.Map(backend, "destination"), "host"), r.Namespace)
}

func isOwn(rule fields) bool { return strings.HasPrefix(route.String(rule, "name"), ownPrefix) }

func (p *provider) Services(r *route.Route) []types.NamespacedName {
	var services []types.NamespacedName
	for _, section := range sections {
		for _, rule := range route.List(p.spec, section) {
			for _, backend := range route.List(rule, destinations) {
				if name, ok := serviceOf(r, backend); ok && !isOwn(rule) {
					services = append(services, name)
				}
			}
		}
	}
	return services
}

func (p *provider) Parents(r *route.Route) []route.Parent {
	if len(p.hosts) == 0 {
		return []route.Parent{{Unaskable: fmt.Sprintf("%s is a delegate, which cannot be probed", r.Ref())}}
	}
	var hostnames, short []gatewayv1.Hostname
	for _, host := range p.hosts {
		if host == "*" || strings.Contains(host, ".") {
			hostnames = append(hostnames, hostname(host))
		} else {
			short = append(short, hostname(host+"."+r.Namespace+".svc.cluster.local"))
		}
	}
	// Short names come last, since the cluster's domain is a guess.
	hostnames = append(hostnames, short...)
	gateways := p.gateways
	if len(gateways) == 0 {
		gateways = []string{Sidecars.Name}
	}
	var parents []route.Parent
	for _, gateway := range gateways {
		parent := route.Parent{ParentKey: gatewayKey(r, gateway), Hostnames: hostnames}
		switch {
		case gateway == Sidecars.Name:
			parent.ParentKey, parent.Unaskable = Sidecars, fmt.Sprintf("the sidecars that use %s cannot be probed", r.Ref())
		case len(route.List(p.spec, "http")) == 0:
			parent.Unaskable = fmt.Sprintf("%s has no HTTP rules, so it cannot be probed", r.Ref())
		}
		parents = append(parents, parent)
	}
	return parents
}

func gatewayKey(r *route.Route, gateway string) route.ParentKey {
	key := route.ParentKey{Kind: write.IstioGateway, NamespacedName: types.NamespacedName{Namespace: r.Namespace, Name: gateway}}
	if namespace, name, found := strings.Cut(gateway, "/"); found {
		key.Name = name
		if namespace != "." {
			key.Namespace = namespace
		}
	} else if labels := strings.Split(gateway, "."); len(labels) > 1 {
		key.Name, key.Namespace = labels[0], labels[1]
	}
	return key
}

func weightsOf(r *route.Route) route.Weights {
	return route.Weights{
		Route: r, Max: maxWeight,
		Names: func(backend fields, service string) bool {
			name, ok := serviceOf(r, backend)
			return ok && name == r.Resolve(service)
		},
		Rename: func(backend fields, from, to string) {
			destination := route.Map(backend, "destination")
			destination["host"] = r.Resolve(to).Name + strings.TrimPrefix(route.String(destination, "host"), r.Resolve(from).Name)
		},
	}
}

func (p *provider) Render(r *route.Route, was route.EditRecord, splits []route.Split, next *route.EditRecord) (route.Changes, error) {
	whole := weightsOf(r)
	w := within(whole, splits)
	rules := map[string][]fields{}
	var stored, all []fields
	for _, section := range sections {
		stored = append(stored, slices.DeleteFunc(route.List(p.spec, section), isOwn)...)
	}
	was, _ = whole.Recover(stored, destinations, was)
	var weights string
	for _, section := range sections {
		rules[section] = usersRules(whole, section, route.List(p.spec, section), was)
		weights += w.Describe(rules[section], destinations)
		weigh(w, section, rules[section], splits, next)
		all = append(all, rules[section]...)
	}
	if err := check(w, all, rules["http"], splits); err != nil {
		return route.Changes{}, err
	}
	scales := scalesOf(w, rules, splits, was, next)
	for _, section := range []string{"tls", "tcp"} {
		for i, rule := range rules[section] {
			if err := w.Split(rule, destinations, splits, scales[section][i]); err != nil {
				return route.Changes{}, err
			}
		}
	}
	http, err := splitHTTP(w, rules["http"], splits, scales["http"])
	if err != nil {
		return route.Changes{}, err
	}
	// The first rule that fits wins, so the probe comes first.
	rules["http"] = slices.Concat(p.probeRules(r, next.Edits), p.preloadRules(w, next.Edits, http), http)
	spec := write.Fields{}
	for _, section := range sections {
		if !slices.EqualFunc(rules[section], route.List(p.spec, section), func(a, b fields) bool { return reflect.DeepEqual(a, b) }) {
			spec[section] = nil
			if len(rules[section]) > 0 {
				route.SetList(spec, section, rules[section])
			}
		}
	}
	return route.Changes{Spec: spec, Weights: weights}, nil
}

func check(w route.Weights, all, http []fields, splits []route.Split) error {
	for _, split := range splits {
		leads := func(rule fields) bool { return w.Find(route.List(rule, destinations), split.Service) != nil }
		if !split.Plain() && slices.ContainsFunc(all, leads) && !slices.ContainsFunc(http, leads) {
			return w.Unsupported("only TCP and TLS rules lead to Service %s, and those can be split only by weight", split.Service)
		}
	}
	return nil
}

// usersRules returns a copy of some rules with all of Sluice's edits undone.
func usersRules(w route.Weights, section string, stored []fields, was route.EditRecord) []fields {
	var rules []fields
	keys, splits := route.RuleKeys{}, was.Splits()
	for _, rule := range slices.DeleteFunc(stored, isOwn) {
		rule = route.Clone(rule)
		rules = append(rules, rule)
		key := keys.Next(section, rule["match"])
		merged := asSplit(w, rule, splits).Merge(rule, destinations, was, key)
		route.DeleteFrom(rule, "mirrors", func(mirror fields) bool {
			return slices.ContainsFunc(splits, func(s route.Split) bool { return w.Names(mirror, s.Canary) })
		})
		weight, unweighted := was.Unweighted[key]
		if list := route.List(rule, destinations); merged && unweighted && len(list) == 1 && list[0]["weight"] == int64(1) {
			delete(list[0], "weight")
			if weight != nil {
				list[0]["weight"] = *weight
			}
		}
	}
	return rules
}

// weigh gives a weight to a destination that is alone in its rule and about to be split. Istio sends all requests to a
// lone destination that has no weight, but none once there is a second one.
func weigh(w route.Weights, section string, rules []fields, splits []route.Split, next *route.EditRecord) {
	keys := route.RuleKeys{}
	for _, rule := range rules {
		key, list := keys.Next(section, rule["match"]), route.List(rule, destinations)
		if len(list) != 1 || len(w.Affecting(list, splits)) == 0 {
			continue
		}
		if weight, set := list[0]["weight"].(int64); weight == 0 {
			if next.Unweighted == nil {
				next.Unweighted = map[string]*int64{}
			}
			next.Unweighted[key] = nil
			if set {
				next.Unweighted[key] = &weight
			}
			list[0]["weight"] = int64(1)
		}
	}
}

// scalesOf returns the scale of each rule, by section, and records those of the rules that are split.
func scalesOf(w route.Weights, rules map[string][]fields, splits []route.Split, was route.EditRecord, next *route.EditRecord) map[string][]int64 {
	scales, byKey, keys := map[string][]int64{}, map[string]int64{}, route.RuleKeys{}
	for _, section := range sections {
		for _, rule := range rules[section] {
			key, list := keys.Next(section, rule["match"]), route.List(rule, destinations)
			if len(w.Affecting(list, splits)) > 0 {
				byKey[key] = w.Scale(list, splits, was, key)
			}
			scales[section] = append(scales[section], byKey[key])
		}
	}
	next.SetScales(byKey)
	return scales
}
