package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/plan/traffic/route"
)

// Cilium lets clients reach a Service by letting them reach the pods that its selector matches.
// During a release that selector is pinned to one side, so the other side needs a rule for the twin.

// ruleFields are the top-level fields of a Cilium policy. The first holds one rule, and the second a list of them.
var ruleFields = []string{"spec", "specs"}

// destinations returns the Services that an egress rule names. One with no namespace stands for that name in all.
func destinations(egress fields) (services []types.NamespacedName) {
	for _, to := range route.List(egress, "toServices") {
		if ref := route.Map(to, "k8sService"); route.String(ref, "serviceName") != "" {
			services = append(services, types.NamespacedName{Namespace: route.String(ref, "namespace"), Name: route.String(ref, "serviceName")})
		}
	}
	return services
}

func toService(service types.NamespacedName) fields {
	return fields{"k8sService": fields{"serviceName": service.Name, "namespace": service.Namespace}}
}

func allowedServices(body fields) (services []types.NamespacedName) {
	for _, field := range ruleFields {
		for _, rule := range references(body, field) {
			for _, egress := range route.List(rule, "egress") {
				services = append(services, destinations(egress)...)
			}
		}
	}
	return services
}

// egressFor reduces a Cilium policy to the egress rules that allow a Service and not its twin, and adds the twin to those.
// It returns nil if there are none.
func egressFor(body fields, service, twin types.NamespacedName) fields {
	reduced := fields{}
	for _, field := range ruleFields {
		var rules []fields
		for _, rule := range references(body, field) {
			allowing := slices.DeleteFunc(route.List(rule, "egress"), func(egress fields) bool {
				return !includes(destinations(egress), service) || includes(destinations(egress), twin)
			})
			if len(allowing) == 0 {
				continue
			}
			for _, egress := range allowing {
				// A copy outlasts its twin. Cilium 1.19.0 opens a rule's ports to every destination if none of its Services exists.
				route.SetList(egress, "toServices", []fields{toService(service), toService(twin)})
			}
			route.SetList(rule, "egress", allowing)
			delete(rule, "egressDeny")
			delete(rule, "ingress")
			delete(rule, "ingressDeny")
			rules = append(rules, rule)
		}
		if len(rules) > 0 && route.Map(body, field) != nil {
			reduced[field] = rules[0]
		} else {
			route.SetList(reduced, field, rules)
		}
	}
	if len(reduced) == 0 {
		return nil
	}
	return reduced
}

// LeavesOut reports whether the policy is cluster-wide, and so gets no copy, though it lets clients reach a Service and not its twin.
func (p *Policy) LeavesOut(service, twin types.NamespacedName) bool {
	return p.traits.ClusterWide && egressFor(route.Clone(p.spec), service, twin) != nil
}
