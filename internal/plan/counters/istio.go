package counters

import "sluice.dev/sluice/internal/plan/judge"

var istio = &Format{
	Proxy: "Istio", Prefix: "istio_",
	Requests: "istio_requests_total", Buckets: "istio_request_duration_milliseconds_bucket", millis: 1,
	enable: "keep Istio's Prometheus metrics on for the gateway",
	Finer:  "add lower bounds in the annotation sidecar.istio.io/statsHistogramBuckets",
	needles: func(s *subject) []string {
		return []string{`destination_service_name="` + s.stable.Name + `"`, `destination_service_name="` + s.canary.Name + `"`}
	},
	side: func(s *subject, labels Labels) (judge.Side, resolution) {
		for side, service := range s.sides() {
			if labels["reporter"] == "source" && labels["destination_service_name"] == service.Name && labels["destination_service_namespace"] == service.Namespace {
				return side, byService
			}
		}
		return judge.Neither, byService
	},
	failed: func(labels Labels) bool {
		return httpFailed(labels["response_code"]) || (labels["request_protocol"] == "grpc" && grpcFailed(labels["grpc_response_status"]))
	},
}
