package traffic

import (
	"fmt"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// A proxy that lags passes the probe to the user's own rule, whose authentication turns it away just as a Gateway's own would.
// Only the past tells the two apart, so status.probedGateways remembers across releases who has answered.
// An entry is a Gateway's name followed by a route's, or the Gateway's alone once that route is no longer named.

// maxProbed is the API's limit on status.probedGateways.
const maxProbed = 256

// ProbedGateways names the Gateways that have answered a TrafficRouting's probes, as NAMESPACE/NAME.
func ProbedGateways(routing *v1alpha1.TrafficRouting) []string {
	return gatewaysOf(routing.Status.ProbedGateways)
}

func gatewaysOf(places []string) []string {
	gateways := make([]string, len(places))
	for i, place := range places {
		gateways[i], _, _ = strings.Cut(place, " ")
	}
	slices.Sort(gateways)
	return slices.Compact(gateways)
}

// answeredOn reports whether a gateway has ever answered a probe on a route.
func answeredOn(routing *v1alpha1.TrafficRouting, r *route.Route) bool {
	return slices.ContainsFunc(routing.Status.ProbedGateways, func(place string) bool { return strings.HasSuffix(place, " "+r.Ref().String()) })
}

// probed returns the next status.probedGateways.
func (s Snapshot) probed(survey ProbePlan, replies []Reply) []string {
	var places []string
	for i, reply := range replies {
		if reply.answers() {
			places = append(places, survey.Questions[i].place())
		}
	}
	refs := Refs(s.Routing)
	for _, r := range s.Routes {
		refs = append(refs, r.Ref())
	}
	var unnamed []string
	for _, place := range s.Routing.Status.ProbedGateways {
		switch gateway, name, _ := strings.Cut(place, " "); {
		case !s.mayUse(gateway):
		case slices.ContainsFunc(refs, func(ref v1alpha1.RouteRef) bool { return ref.String() == name }):
			places = append(places, place)
		default:
			unnamed = append(unnamed, gateway)
		}
	}
	listed := gatewaysOf(places)
	places = append(places, slices.DeleteFunc(unnamed, func(gateway string) bool { return slices.Contains(listed, gateway) })...)
	slices.Sort(places)
	if places = slices.Compact(places); len(places) > maxProbed {
		places = gatewaysOf(places)
	}
	return places[:min(len(places), maxProbed)]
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

// blocks reports whether a proxy that turns the probe away may be taken to block it, and not to lag.
func blocks(asked Question, survey ProbePlan, replies []Reply, probed []string) bool {
	if slices.Contains(probed, asked.place()) {
		return false
	}
	for i, other := range survey.Questions {
		// It has this very change on another route, so it is something on this route that is in the way.
		if replies[i].Result == Current && other.Proxy == asked.Proxy && other.Gateway == asked.Gateway && other.Route.Kind == asked.Route.Kind {
			return true
		}
	}
	return !asked.Answered && !slices.Contains(gatewaysOf(probed), asked.Gateway)
}

// anyAnswer reports whether some proxy answers now where a question was asked.
func anyAnswer(asked Question, survey ProbePlan, replies []Reply) bool {
	for i, reply := range replies {
		if reply.answers() && survey.Questions[i].place() == asked.place() {
			return true
		}
	}
	return false
}

// orSettle words the way out for a user whose Gateway really can no longer be asked.
func orSettle(routing *v1alpha1.TrafficRouting) string {
	if routing.Labels[v1alpha1.LabelRolloutUID] == "" {
		return fmt.Sprintf("or set spec.evidence: Settle in TrafficRouting %s", routing.Name)
	}
	return "or set confirm.evidence: Settle"
}
