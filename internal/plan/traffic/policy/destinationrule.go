package policy

import (
	"slices"
	"strings"

	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// Istio merges the DestinationRules that have one host and apply to the same clients. The
// oldest that has a trafficPolicy decides that, and the oldest that has a subset decides that subset.

const trafficPolicy = "trafficPolicy"

// IsWildcard reports whether the policy is a DestinationRule for many hosts. It covers a twin as it is.
func (p *Policy) IsWildcard() bool {
	return p.traits.Attachment == profile.ByHost && strings.HasPrefix(route.String(p.spec, "host"), "*")
}

// ruleSetting returns a setting for the clients that a DestinationRule applies to.
func (p *Policy) ruleSetting(part string) setting {
	return setting{route.Digest(p.Namespace, p.spec["workloadSelector"], p.spec["exportTo"]), part}
}

func (p *Policy) subsetSetting(subset fields) setting {
	return p.ruleSetting("subset " + route.String(subset, "name"))
}

func (p *Policy) ruleSettings() (settings []setting) {
	if p.spec[trafficPolicy] != nil {
		settings = append(settings, p.ruleSetting(trafficPolicy))
	}
	for _, subset := range route.List(p.spec, "subsets") {
		settings = append(settings, p.subsetSetting(subset))
	}
	return settings
}

// ruleFor points a DestinationRule's spec at a twin. It returns nil if the rule would decide nothing.
//
// The TLS settings stay as they are. With no sni, Istio takes the server's name from the request in modes SIMPLE and
// MUTUAL, which a split does not change. In mode ISTIO_MUTUAL it derives name and SANs from the twin, which is right.
func (p *Policy) ruleFor(spec fields, service, twin string, overriding []setting) fields {
	spec["host"] = twin + strings.TrimPrefix(route.String(spec, "host"), service)
	p.pin(spec, nil, "", "")
	if slices.Contains(overriding, p.ruleSetting(trafficPolicy)) {
		delete(spec, trafficPolicy)
	}
	route.DeleteFrom(spec, "subsets", func(subset fields) bool { return slices.Contains(overriding, p.subsetSetting(subset)) })
	// Even an empty rule matters: it keeps a wildcard rule, or one in another namespace, from applying.
	if len(p.ruleSettings()) > 0 && spec[trafficPolicy] == nil && spec["subsets"] == nil {
		return nil
	}
	return spec
}

// HidesTLSOf reports whether the policy is a DestinationRule whose trafficPolicy would be used in place of another's, and lacks its TLS settings.
func (p *Policy) HidesTLSOf(other *Policy) bool {
	return p.traits == other.traits && other.setsTLS() && !p.setsTLS() && slices.Contains(p.ruleSettings(), other.ruleSetting(trafficPolicy))
}

func (p *Policy) setsTLS() bool {
	policy := route.Map(p.spec, trafficPolicy)
	return slices.ContainsFunc(append(route.List(policy, "portLevelSettings"), policy), func(port fields) bool { return port["tls"] != nil })
}
