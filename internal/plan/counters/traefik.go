package counters

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"sluice.dev/sluice/internal/plan/judge"
)

var traefik = &Format{
	Proxy: "Traefik", Prefix: "traefik_",
	Requests: "traefik_service_requests_total", Buckets: "traefik_service_request_duration_seconds_bucket", millis: 1000,
	enable: "start Traefik with --metrics.prometheus", lowestBound: 100 * time.Millisecond,
	Finer: "start Traefik with --metrics.prometheus.buckets=0.025,0.05,0.1,0.3,1.2,5",
	needles: func(s *subject) []string {
		return []string{traefikName(s.stable.Namespace, s.stable.Name), traefikName(s.canary.Namespace, s.canary.Name)}
	},
	side: traefikSide,
	failed: func(labels Labels) bool {
		if strings.HasPrefix(labels["protocol"], "grpc") {
			// Traefik has Unknown for any call whose status is in the trailers, as that of a success is.
			return labels["code"] != "2" && grpcFailed(labels["code"])
		}
		return httpFailed(labels["code"])
	},
}

// traefikName joins names as Traefik does.
func traefikName(parts ...string) string {
	return strings.Join(strings.FieldsFunc(strings.Join(parts, "-"), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsNumber(c) }), "-")
}

// traefikRule is the name of a backend from version 3.7.6 on. Its groups are the route with its Gateway, the rule's index and the Service.
var traefikRule = regexp.MustCompile(`^(.+)-(\d+)-[0-9a-f]{20}-svc-(.+)-\d+$`)

func traefikSide(s *subject, labels Labels) (judge.Side, resolution) {
	name, ours := strings.CutSuffix(labels["service"], "@kubernetesgateway")
	if !ours || labels["protocol"] == "websocket" || labels["protocol"] == "sse" {
		// A stream is counted when it ends, however it has gone.
		return judge.Neither, byRule
	}
	parts := traefikRule.FindStringSubmatch(name)
	for side, service := range s.sides() {
		own := traefikName(service.Namespace, service.Name)
		for _, d := range s.divisions {
			if parts != nil {
				route := traefikName(strings.ToLower(d.route.Kind.Name), d.route.Namespace, d.route.Name, "gw") + "-"
				if d.Weighted && strings.HasPrefix(parts[1], route) && parts[2] == strconv.Itoa(d.Rule) && parts[3] == own {
					return side, byRule
				}
			} else if slices.ContainsFunc(d.Ports, func(port int64) bool {
				return name == fmt.Sprintf("%s-http-%d", own, port) || name == fmt.Sprintf("%s-%d-grpc", own, port) || name == fmt.Sprintf("%s-%d", own, port)
			}) {
				return side, byService
			}
		}
	}
	return judge.Neither, byRule
}
