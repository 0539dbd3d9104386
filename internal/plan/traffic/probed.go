package traffic

import (
	"fmt"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// A proxy that lags passes the probe to the user's own rule, whose authentication may reject it. That looks the same as a
// Gateway that blocks the probe. To tell the two apart, status.probedGateways remembers across releases which Gateways
// have answered. An entry is a Gateway's name and a route's. Once the TrafficRouting no longer names that route, it is the
// Gateway's name alone.

// maxProbed is the API's limit on status.probedGateways.
const maxProbed = 256

// ProbedGateways names the Gateways that have answered a TrafficRouting's probes, as NAMESPACE/NAME.
func ProbedGateways(routing *v1alpha1.TrafficRouting) []string {
	return gatewaysOf(routing.Status.ProbedGateways)
}

func gatewaysOf(entries []string) []string {
	gateways := make([]string, len(entries))
	for i, entry := range entries {
		gateways[i], _, _ = strings.Cut(entry, " ")
	}
	slices.Sort(gateways)
	return slices.Compact(gateways)
}

// answeredOn reports whether a gateway has ever answered a probe on a route.
func answeredOn(routing *v1alpha1.TrafficRouting, r *route.Route) bool {
	return slices.ContainsFunc(routing.Status.ProbedGateways, func(entry string) bool { return strings.HasSuffix(entry, " "+r.Ref().String()) })
}

// probed returns the next status.probedGateways.
func (s Snapshot) probed(probePlan ProbePlan, replies []Reply) []string {
	var entries []string
	for i, reply := range replies {
		if reply.answers() {
			entries = append(entries, probePlan.Questions[i].gatewayAndRoute())
		}
	}
	refs := Refs(s.Routing)
	for _, r := range s.Routes {
		refs = append(refs, r.Ref())
	}
	var unnamed []string
	for _, entry := range s.Routing.Status.ProbedGateways {
		switch gateway, name, _ := strings.Cut(entry, " "); {
		case !s.mayUse(gateway):
		case slices.ContainsFunc(refs, func(ref v1alpha1.RouteRef) bool { return ref.String() == name }):
			entries = append(entries, entry)
		default:
			unnamed = append(unnamed, gateway)
		}
	}
	listed := gatewaysOf(entries)
	entries = append(entries, slices.DeleteFunc(unnamed, func(gateway string) bool { return slices.Contains(listed, gateway) })...)
	slices.Sort(entries)
	entries = slices.Compact(entries)
	if len(entries) > maxProbed {
		entries = gatewaysOf(entries)
	}
	return entries[:min(len(entries), maxProbed)]
}

// mayUse reports whether a Gateway is the parent of one of the routes, or may be that of one that is missing for now.
func (s Snapshot) mayUse(gateway string) bool {
	return slices.ContainsFunc(Refs(s.Routing), func(ref v1alpha1.RouteRef) bool {
		return ref.Kind != v1alpha1.KindMesh && route.Find(s.Routes, ref) == nil
	}) || slices.ContainsFunc(s.Routes, func(r *route.Route) bool {
		return slices.ContainsFunc(r.Parents(r), func(parent route.Parent) bool { return parent.String() == gateway })
	})
}

// answers reports whether the probe got through to its rule.
func (r Reply) answers() bool { return r.Result == Current || r.Result == Behind }

// blocks reports whether a proxy that rejects the probe is blocking it, as opposed to lagging.
func blocks(asked Question, probePlan ProbePlan, replies []Reply, probed []string) bool {
	if slices.Contains(probed, asked.gatewayAndRoute()) {
		return false
	}
	for i, other := range probePlan.Questions {
		// The proxy has the same change on another route, so it is not lagging.
		if replies[i].Result == Current && other.Proxy == asked.Proxy && other.Gateway == asked.Gateway && other.Route.Kind == asked.Route.Kind {
			return true
		}
	}
	return !asked.Answered && !slices.Contains(gatewaysOf(probed), asked.Gateway)
}

// anyAnswer reports whether any proxy of the same Gateway has just answered on the same route.
func anyAnswer(asked Question, probePlan ProbePlan, replies []Reply) bool {
	for i, reply := range replies {
		if reply.answers() && probePlan.Questions[i].gatewayAndRoute() == asked.gatewayAndRoute() {
			return true
		}
	}
	return false
}

// settleAdvice returns the advice for a user whose Gateway can no longer be probed.
func settleAdvice(routing *v1alpha1.TrafficRouting) string {
	if routing.Labels[v1alpha1.LabelRolloutUID] == "" {
		return fmt.Sprintf("or set spec.evidence: Settle in TrafficRouting %s", routing.Name)
	}
	return "or set confirm.evidence: Settle"
}
