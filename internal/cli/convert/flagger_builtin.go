package convert

import (
	"fmt"
	"slices"
	"strings"
)

// The names of the metrics for which Flagger has queries of its own.
const (
	successRate     = "request-success-rate"
	requestDuration = "request-duration"
)

// traefikCanary matches Traefik's name for the canary Service. That is NAMESPACE-SERVICE-http-PORT
// or NAMESPACE-SERVICE-PORT-grpc, and from Traefik 3.7.6 RULE-svc-NAMESPACE-SERVICE-INDEX.
const traefikCanary = `service=~"(.*-svc-)?{{namespace}}-{{canary.service}}-(http-)?[0-9]+(-grpc)?@.*"`

// apisixCanary keeps the series of APISIX whose label `node` is the address of one of the canary's pods. Both sides share a
// route, so nothing else tells them apart. APISIX puts an IPv6 address in brackets.
const apisixCanary = `
  and on (node) label_replace(label_replace(
    kube_pod_info{namespace="{{namespace}}", created_by_name="{{workload}}-{{canary.hash}}", pod_ip!=""},
    "node", "$1", "pod_ip", "(.+)"), "node", "[$1]", "pod_ip", "(.*:.*)")`

// istioCaveat goes with each query that picks pods by Istio's name for their Service.
const istioCaveat = "if a second Service selects the same port of the pods, Istio may report that one instead"

// requestMetrics describes how a router, or the application, exports its requests.
type requestMetrics struct {
	// requests is a counter, and durations a histogram without its suffix.
	requests, durations string
	// canary picks the canary's series, and succeeded those of good answers.
	canary, succeeded string
	// join follows each rate, where labels alone cannot pick the canary.
	join string
	// whole picks the histogram of whole requests, where there are others.
	whole     string
	inSeconds bool
	// mean is true where Flagger judges the mean duration, and not the 99th percentile.
	mean bool
	// needs completes the note "the query reads ...".
	needs string
}

// requestMetrics returns the metrics that Flagger reads for the provider, with labels that pick Sluice's canary.
func (f *flagger) requestMetrics() (requestMetrics, error) {
	switch f.provider {
	case "istio":
		return requestMetrics{
			requests: "istio_requests_total", durations: "istio_request_duration_milliseconds", succeeded: `response_code!~"5.."`,
			canary: `reporter="destination", destination_service_namespace="{{namespace}}", destination_service_name="{{canary.service}}"`,
			needs:  sentences([]string{"Istio's metrics for the canary Service", istioCaveat}),
		}, nil
	case "linkerd":
		// Linkerd's deployment label is no help: a canary's ReplicaSet does not belong to the Deployment, so its pods lack that label.
		return requestMetrics{
			requests: "response_total", durations: "response_latency_ms", succeeded: `classification!="failure"`,
			canary: `direction="inbound", namespace="{{namespace}}", ` + f.podsOf("canary", "pod"),
			needs:  "the inbound metrics of Linkerd's proxies in the canary's pods",
		}, nil
	case "nginx":
		return requestMetrics{
			requests: "nginx_ingress_controller_requests", durations: "nginx_ingress_controller_response_duration_seconds", succeeded: `status!~"5.."`,
			canary:    fmt.Sprintf(`namespace="{{namespace}}", ingress=%q, canary=~"{{namespace}}-{{canary.service}}-.+"`, f.refName("ingressRef")),
			inSeconds: true, mean: true,
			needs: "ingress-nginx's metrics, and picks the canary Service by their label `canary`",
		}, nil
	case "contour":
		return requestMetrics{
			requests: "envoy_cluster_upstream_rq", durations: "envoy_cluster_upstream_rq_time", succeeded: `envoy_response_code!~"5.."`,
			canary: `envoy_cluster_name=~"{{namespace}}_{{canary.service}}_[0-9]+"`,
			needs:  "the metrics of Contour's Envoys for the canary Service",
		}, nil
	case "traefik":
		return requestMetrics{
			requests: "traefik_service_requests_total", durations: "traefik_service_request_duration_seconds", succeeded: `code!~"5.."`,
			canary: traefikCanary, inSeconds: true,
			needs: "Traefik's metrics for the canary Service",
		}, nil
	case "kubernetes", "gatewayapi":
		return requestMetrics{
			requests: "http_request_duration_seconds_count", durations: "http_request_duration_seconds", succeeded: `status!~"5.."`,
			canary: `kubernetes_namespace="{{namespace}}", ` + f.podsOf("canary", "kubernetes_pod_name"), inSeconds: true,
			needs: "your application's histogram http_request_duration_seconds, as Flagger did, from the canary's pods",
		}, nil
	case "apisix":
		return requestMetrics{
			requests: "apisix_http_status", durations: "apisix_http_latency", succeeded: `code!~"5.."`, join: apisixCanary, whole: `type="request"`,
			needs: sentences([]string{
				"APISIX's metrics for each pod's address, and finds the canary's addresses in kube_pod_info",
				"set apisix.prometheus in the GatewayProxy, and have Prometheus scrape APISIX and kube-state-metrics",
			}),
		}, nil
	default:
		return requestMetrics{}, fmt.Errorf("it reads the metrics of %.60s, a router that Sluice does not support", f.provider)
	}
}

// builtin returns the query for one of Flagger's own metrics, in Flagger's units: a percentage, or whole milliseconds.
func (f *flagger) builtin(metric *field, window string) (string, error) {
	m, err := f.requestMetrics()
	if err != nil {
		return "", err
	}
	metric.differ("the query reads %s"+tryIt, m.needs, f.meta.Name)
	rate := func(series, labels string) string {
		matchers := slices.DeleteFunc([]string{m.canary, labels}, func(matcher string) bool { return matcher == "" })
		if len(matchers) > 0 {
			series += "{" + strings.Join(matchers, ", ") + "}"
		}
		return fmt.Sprintf("rate(%s[%s])%s", series, window, m.join)
	}
	if metric.get("name").text() == successRate {
		// A canary that only fails has no series of good answers. One without requests still gives no data.
		return fmt.Sprintf("100 * (sum(%s) or vector(0))\n/ sum(%s)", rate(m.requests, m.succeeded), rate(m.requests, "")), nil
	}
	duration := fmt.Sprintf("histogram_quantile(0.99, sum by (le) (%s))", rate(m.durations+"_bucket", m.whole))
	if m.mean {
		duration = fmt.Sprintf("sum(%s)\n/ sum(%s)", rate(m.durations+"_sum", m.whole), rate(m.durations+"_count", m.whole))
	}
	if m.inSeconds {
		duration = "1000 * " + duration
	}
	return "floor(" + duration + ")", nil
}
