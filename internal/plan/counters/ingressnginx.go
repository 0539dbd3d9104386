package counters

import (
	"slices"
	"strings"

	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

var ingressNginx = &Format{
	Proxy: "ingress-nginx", Prefix: "nginx_ingress_controller_",
	Requests: "nginx_ingress_controller_requests", Buckets: "nginx_ingress_controller_request_duration_seconds_bucket", millis: 1000,
	enable:  "set controller.metrics.enabled in the chart of ingress-nginx",
	Finer:   "add lower bounds to the controller's --time-buckets",
	needles: func(s *subject) []string { return []string{`service="` + s.stable.Name + `"`} },
	side:    nginxSide, optIn: true,
	failed: func(labels Labels) bool { return httpFailed(labels["status"]) },
}

// nginxSide goes by the label canary, because the others name the user's Ingress and Service for both sides.
func nginxSide(s *subject, labels Labels) (judge.Side, resolution) {
	ours := labels["namespace"] == s.stable.Namespace && labels["service"] == s.stable.Name &&
		slices.ContainsFunc(s.routes, func(r *route.Route) bool { return r.Kind == write.Ingress && r.Name == labels["ingress"] })
	switch canary := labels["canary"]; {
	case !ours || labels["status"] == "101":
		return judge.Neither, byRoute
	case canary == "" || canary == "-":
		return judge.Stable, byRoute
	case strings.HasPrefix(canary, s.canary.Namespace+"-"+s.canary.Name+"-"):
		return judge.Canary, byRoute
	default:
		return judge.Neither, byRoute
	}
}
