package convert

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
)

// exported is the series of one router, written out apart from the converter's own table.
type exported struct {
	provider, requests, durations string
	// canary are the labels of the canary's series. Others are those of the stable pods and of look-alikes.
	canary    string
	others    []string
	good, bad string
	// unit is how many of the histogram's units make a millisecond.
	unit float64
	// duration is what the query should give: the 99th percentile, or the mean.
	duration float64
	// pods are the labels of kube_pod_info's series.
	pods []string
	// whole and part are the labels of the histograms of whole requests and of a part of them, if the router has both.
	whole, part string
}

var exports = []exported{
	{
		provider: "istio", requests: "istio_requests_total", durations: "istio_request_duration_milliseconds", unit: 1, duration: 347,
		canary: `reporter="destination",destination_workload="web",destination_service_namespace="shop",destination_service_name="web-canary"`,
		others: []string{
			`reporter="destination",destination_workload="web",destination_service_namespace="shop",destination_service_name="web"`,
			`reporter="source",destination_workload="web",destination_service_namespace="shop",destination_service_name="web-canary"`,
			`reporter="destination",destination_workload="web",destination_service_namespace="lab",destination_service_name="web-canary"`,
		},
		good: `response_code="404"`, bad: `response_code="503"`,
	},
	{
		provider: "linkerd", requests: "response_total", durations: "response_latency_ms", unit: 1, duration: 347,
		canary: `direction="inbound",namespace="shop",pod="web-new-x2k4q"`,
		others: []string{`direction="inbound",namespace="shop",deployment="web",pod="web-old-b7m9z"`, `direction="outbound",namespace="shop",pod="web-new-x2k4q"`},
		good:   `classification="success"`, bad: `classification="failure"`,
	},
	{
		provider: "nginx", requests: "nginx_ingress_controller_requests", durations: "nginx_ingress_controller_response_duration_seconds", unit: 0.001, duration: 200,
		canary: `namespace="shop",ingress="edge",service="web",canary="shop-web-canary-80"`,
		others: []string{`namespace="shop",ingress="edge",service="web"`, `namespace="shop",ingress="edge",service="cart",canary="shop-cart-canary-80"`},
		good:   `status="200"`, bad: `status="502"`,
	},
	{
		provider: "contour", requests: "envoy_cluster_upstream_rq", durations: "envoy_cluster_upstream_rq_time", unit: 1, duration: 347,
		canary: `envoy_cluster_name="shop_web-canary_80"`, others: []string{`envoy_cluster_name="shop_web_80"`, `envoy_cluster_name="shop_my-web-canary_80"`},
		good: `envoy_response_code="200"`, bad: `envoy_response_code="500"`,
	},
	{
		provider: "traefik", requests: "traefik_service_requests_total", durations: "traefik_service_request_duration_seconds", unit: 0.001, duration: 347,
		canary: `service="httproute-shop-web-gw-shop-edge-ep-web-0-af32-svc-shop-web-canary-1@kubernetesgateway"`,
		others: []string{`service="httproute-shop-web-gw-shop-edge-ep-web-0-af32-svc-shop-web-0@kubernetesgateway"`},
		good:   `code="200"`, bad: `code="500"`,
	},
	{
		provider: "traefik", requests: "traefik_service_requests_total", durations: "traefik_service_request_duration_seconds", unit: 0.001, duration: 347,
		canary: `service="shop-web-canary-http-80@kubernetesgateway"`, others: []string{`service="shop-web-http-80@kubernetesgateway"`},
		good: `code="200"`, bad: `code="500"`,
	},
	application("kubernetes"), application("gatewayapi:v1"), behindAPISIX("10.0.0.2", "10.0.0.2"), behindAPISIX("fd00::2", "[fd00::2]"),
}

func behindAPISIX(podIP, node string) exported {
	return exported{
		provider: "apisix", requests: "apisix_http_status", durations: "apisix_http_latency", unit: 1, duration: 347,
		canary: `route="shop/web",node="` + node + `"`,
		others: []string{`route="shop/web",node="10.0.0.1"`, `route="lab/web",node="10.0.0.3"`, `route="shop/cart"`},
		good:   `code="200"`, bad: `code="502"`, whole: `,type="request"`, part: `,type="upstream"`,
		pods: []string{
			`namespace="shop",created_by_name="web-new",pod="web-new-x2k4q",node="a",pod_ip="` + podIP + `"`,
			`namespace="shop",created_by_name="web-new",pod="web-new-pending"`,
			`namespace="shop",created_by_name="web-old",pod="web-old-b7m9z",node="a",pod_ip="10.0.0.1"`,
			`namespace="lab",created_by_name="web-new",pod="web-new-c5d8w",node="a",pod_ip="10.0.0.3"`,
		},
	}
}

func application(provider string) exported {
	return exported{
		provider: provider, requests: "http_request_duration_seconds_count", durations: "http_request_duration_seconds", unit: 0.001, duration: 347,
		canary: `kubernetes_namespace="shop",kubernetes_pod_name="web-new-x2k4q"`,
		others: []string{`kubernetes_namespace="shop",kubernetes_pod_name="web-old-b7m9z"`, `kubernetes_namespace="lab",kubernetes_pod_name="web-new-x2k4q"`},
		good:   `status="200"`, bad: `status="500"`,
	}
}

type counters []map[string]string

// add adds a counter that grows by some amount at each scrape.
func (c *counters) add(name, labels string, amount float64) {
	*c = append(*c, map[string]string{"series": name + "{" + labels + "}", "values": fmt.Sprintf("0+%gx8", amount)})
}

func (e exported) podInfo() (c counters) {
	for _, labels := range e.pods {
		c = append(c, map[string]string{"series": "kube_pod_info{" + labels + "}", "values": "1+0x8"})
	}
	return c
}

// answers has the canary answer some requests well and some badly, while all others only fail.
func (e exported) answers(good, bad float64) counters {
	c := e.podInfo()
	for labels, amount := range map[string]float64{e.good: good, e.bad: bad} {
		if amount > 0 {
			c.add(e.requests, e.canary+","+labels, amount)
		}
	}
	for _, other := range e.others {
		c.add(e.requests, other+","+e.bad, 600)
	}
	return c
}

// latencies has the canary answer in 100 to 350 ms, with a mean of 200.5. All others take seconds.
func (e exported) latencies() counters {
	c := e.podInfo()
	histogram := func(labels string, mean float64, counts map[float64]float64) {
		for bound, count := range counts {
			c.add(e.durations+"_bucket", fmt.Sprintf(`%s,le="%g"`, labels, bound*e.unit), count)
		}
		c.add(e.durations+"_bucket", labels+`,le="+Inf"`, 60)
		c.add(e.durations+"_count", labels, 60)
		c.add(e.durations+"_sum", labels, 60*mean*e.unit)
	}
	histogram(e.canary+e.whole, 200.5, map[float64]float64{100: 0, 350: 60, 5000: 60})
	if e.part != "" {
		histogram(e.canary+e.part, 50, map[float64]float64{100: 60, 350: 60, 5000: 60})
	}
	for _, other := range e.others {
		histogram(other+e.whole, 4000, map[float64]float64{100: 0, 350: 0, 5000: 60})
	}
	return c
}

// asSent fills a check's query in for a release of Deployment web in namespace shop.
func asSent(t *testing.T, check v1alpha1.Check) string {
	t.Helper()
	side := func(hash, service string) analysis.Side {
		return analysis.Side{RevisionRef: v1alpha1.RevisionRef{PodTemplateHash: hash}, Service: service}
	}
	query, err := analysis.Builtin("shop", "web", side("old", "web"), side("new", "web-canary")).PromQL(check.Prometheus.Query)
	require.NoError(t, err)
	return query
}

// promCase is a test for promtool: a query gives some number, or nothing.
func promCase(name, query string, series counters, want ...float64) map[string]any {
	samples := []map[string]any{}
	for _, value := range want {
		samples = append(samples, map[string]any{"labels": "{}", "value": value})
	}
	return map[string]any{
		"name": name, "interval": "15s", "input_series": series,
		"promql_expr_test": []map[string]any{{"expr": "round(" + query + ", 0.001)", "eval_time": "2m", "exp_samples": samples}},
	}
}

func runPromtool(t *testing.T, cases []map[string]any) {
	t.Helper()
	text, err := yaml.Marshal(map[string]any{"tests": cases})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "test.yaml")
	require.NoError(t, os.WriteFile(file, text, 0o600))
	printed, err := exec.CommandContext(t.Context(), "bash", "../../testing/sandbox/tools.sh", "promtool").CombinedOutput()
	require.NoError(t, err, string(printed))
	promtool := filepath.Join(cmp.Or(os.Getenv("SLUICE_TOOLS"), "../../../.tools"), "promtool/bin/promtool")
	printed, err = exec.CommandContext(t.Context(), promtool, "test", "rules", file).CombinedOutput()
	require.NoError(t, err, string(printed))
}

func TestTheBuiltInQueriesMeasureOnlyTheCanaryInFlaggersUnits(t *testing.T) {
	var cases []map[string]any
	for _, e := range exports {
		checks := converted(t, canaryWith(e.provider, "stepWeights: [5], metrics: [{name: request-success-rate, threshold: 99}, {name: request-duration, threshold: 500}]")).checks
		require.Len(t, checks, 2, e.provider)
		success, duration := asSent(t, checks[0]), asSent(t, checks[1])
		cases = append(cases,
			promCase(e.provider+" with some errors", success, e.answers(45, 15), 75),
			promCase(e.provider+" without errors", success, e.answers(60, 0), 100),
			promCase(e.provider+" with only errors", success, e.answers(0, 60), 0),
			promCase(e.provider+" without requests", success, e.answers(0, 0)),
			promCase(e.provider+" duration", duration, e.latencies(), e.duration))
	}
	runPromtool(t, cases)
}

func TestATemplateThatWentByTheDeploymentsNameMeasuresOnlyTheCanary(t *testing.T) {
	// Each selector is how a template picks the canary under Flagger.
	selectors := map[string]string{
		"istio":      `reporter="destination", destination_service_namespace="{{ namespace }}", destination_workload=~"{{ target }}"`,
		"linkerd":    `direction="inbound", namespace="{{ namespace }}", deployment="{{ target }}"`,
		"contour":    `envoy_cluster_name=~"{{ namespace }}_{{ service }}-canary_.+"`,
		"traefik":    `service=~"{{ namespace }}-{{ target }}-canary-.+@kubernetescrd"`,
		"kubernetes": `kubernetes_namespace="{{ namespace }}", kubernetes_pod_name=~"{{ target }}-[^-]+-[^-]+"`,
	}
	var cases []map[string]any
	for _, e := range exports {
		if selector, found := selectors[e.provider]; found {
			query := strings.NewReplacer("METRIC", e.requests, "CANARY", selector, "BAD", e.bad).Replace("sum(rate(METRIC{CANARY, BAD}[{{ interval }}])) / sum(rate(METRIC{CANARY}[1m]))")
			checks := converted(t, templated("", someAddress, query)).checks
			require.Len(t, checks, 1, e.provider)
			cases = append(cases, promCase(e.provider, asSent(t, checks[0]), e.answers(45, 15), 0.25))
		}
	}
	runPromtool(t, cases)
}
