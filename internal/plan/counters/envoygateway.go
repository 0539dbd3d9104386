package counters

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

var envoyGateway = &Format{
	Proxy: "Envoy Gateway", Prefix: "envoy_",
	Requests: "envoy_cluster_upstream_rq_xx", Buckets: "envoy_cluster_upstream_rq_time_bucket", millis: 1,
	enable: "keep telemetry.metrics.prometheus on in the EnvoyProxy",
	Finer:  "add lower bounds to histogram_bucket_settings in Envoy's bootstrap",
	needles: func(s *subject) (needles []string) {
		for _, r := range s.routes {
			needles = append(needles, fmt.Sprintf("httproute/%s/%s/rule/", r.Namespace, r.Name))
		}
		return needles
	},
	side:   envoySide,
	failed: func(labels Labels) bool { return labels["envoy_response_code_class"] == "5" },
	obstacle: func(s *subject, r *route.Route) string {
		if r.Kind == write.GRPCRoute {
			return fmt.Sprintf("Envoy Gateway counts a failed gRPC call as a success, so its counters for %s cannot be judged", r.Ref())
		}
		// Envoy cuts a cluster's name at its first dot.
		if !strings.Contains(r.Name, ".") && slices.ContainsFunc(s.divisions, func(d division) bool { return d.route == r && d.Filtered }) {
			return ""
		}
		return "Envoy Gateway counts a rule's backends apart only if one of them has a filter, and the route's name has no dot; " +
			"give the Service's backendRef a filter, such as a RequestHeaderModifier"
	},
}

func envoySide(s *subject, labels Labels) (judge.Side, resolution) {
	for _, d := range s.divisions {
		rule := fmt.Sprintf("httproute/%s/%s/rule/%d/backend/", d.route.Namespace, d.route.Name, d.Rule)
		index, ours := strings.CutPrefix(labels["envoy_cluster_name"], rule)
		switch backend, err := strconv.Atoi(index); {
		case !ours || err != nil || !d.Weighted || d.route.Kind != write.HTTPRoute:
		case slices.Contains(d.Canary, backend):
			return judge.Canary, byRule
		case slices.Contains(d.Stable, backend):
			return judge.Stable, byRule
		}
	}
	return judge.Neither, byRule
}
