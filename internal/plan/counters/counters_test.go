package counters

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/ingress"
	istioroutes "sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

func parse[T any](t *testing.T, format string, args ...any) (value T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &value))
	return value
}

const (
	// splitRules has a weighted rule, one for another Service, and the copy that a match makes.
	splitRules = `{backendRefs: [{name: web, port: 80, weight: 90, filters: [{type: RequestHeaderModifier}]}, {name: web-canary, port: 80, weight: 10}]},
		{backendRefs: [{name: api, port: 80}]}, {backendRefs: [{name: web-canary, port: 80}]}`
	hash = "0123456789abcdef0123"
)

func httpRoute(t *testing.T, rules string) *route.Route {
	r, err := gatewayapi.DecodeHTTPRoute(parse[map[string]any](t, "{metadata: {namespace: shop, name: front}, spec: {parentRefs: [{name: edge}], rules: [%s]}}", rules))
	require.NoError(t, err)
	return r
}

// behind returns Service shop/web behind one route, whose parent has two instances.
func behind(t *testing.T, r *route.Route, p profile.Profile, metrics string) Snapshot {
	gateway := traffic.Gateway{
		Gateway: &gatewayv1.Gateway{Spec: gatewayv1.GatewaySpec{Listeners: []gatewayv1.Listener{{Port: 80}}}}, Profile: p,
		Proxies: []*v1alpha1.GatewayProxy{parse[*v1alpha1.GatewayProxy](t, `spec: {instances: {addresses: ["10.0.0.1:80", "[fd00::1]"]}, metrics: {%s}}`, metrics)},
	}
	return Snapshot{
		Namespace: "shop", Traffic: &v1alpha1.Traffic{Service: "web"}, Routes: []*route.Route{r.SeenFrom("shop")},
		Gateways: map[route.ParentKey]traffic.Gateway{r.Parents(r)[0].ParentKey: gateway},
	}
}

var (
	traefikProfile = profile.Of("traefik.io/gateway-controller")
	envoyProfile   = profile.Of("gateway.envoyproxy.io/gatewayclass-controller")
)

// The labels are those in each proxy's source. Only Traefik's older form is also tested against the proxy itself.
func TestEachFormatTellsTheSidesAndTheFailuresApart(t *testing.T) {
	service, err := istioroutes.DecodeVirtualService(parse[map[string]any](t,
		"{metadata: {namespace: shop, name: front}, spec: {hosts: [a.test], gateways: [edge], http: [{route: [{destination: {host: web}}]}]}}"))
	require.NoError(t, err)
	nginx, err := ingress.Decode(parse[map[string]any](t, "{metadata: {namespace: shop, name: front}, spec: {ingressClassName: nginx}}"))
	require.NoError(t, err)
	const (
		rule    = "service=httproute-shop-front-gw-shop-edge-ep-web-"
		gateway = "reporter=source destination_service_namespace=shop destination_service_name="
		cluster = "envoy_cluster_name=httproute/shop/front/rule/"
		paths   = "namespace=shop service=web ingress="
	)
	for url, c := range map[string]struct {
		Snapshot
		series map[string]string
	}{
		"http://10.0.0.1:9100/metrics": {behind(t, httpRoute(t, splitRules), traefikProfile, ""), map[string]string{
			"service=shop-web-http-80@kubernetesgateway code=404":                              "stable",
			"service=shop-web-80@kubernetesgateway code=499":                                   "stable failed",
			"service=shop-web-canary-http-80@kubernetesgateway code=502":                       "canary failed",
			"service=shop-web-canary-80-grpc@kubernetesgateway protocol=grpc code=2":           "canary",
			"service=shop-web-canary-80-grpc@kubernetesgateway protocol=grpc code=14":          "canary failed",
			"service=shop-web-canary-http-80@kubernetesgateway protocol=websocket code=0":      "",
			"service=shop-web-admin-http-80@kubernetesgateway code=500":                        "",
			"service=shop-web-http-9090@kubernetesgateway code=500":                            "",
			"service=shop-web-80@kubernetes code=500":                                          "",
			rule + "0-" + hash + "-svc-shop-web-0@kubernetesgateway code=200":                  "stable",
			rule + "0-" + hash + "-svc-shop-web-canary-1@kubernetesgateway code=500":           "canary failed",
			rule + "2-" + hash + "-svc-shop-web-canary-0@kubernetesgateway code=500":           "",
			"service=httproute-shop-back-gw-e-0-" + hash + "-svc-shop-web-0@kubernetesgateway": "",
		}},
		"http://10.0.0.1:15090/stats/prometheus": {behind(t, service, profile.Of(profile.IstioController), ""), map[string]string{
			gateway + "web response_code=200":                                                      "stable",
			gateway + "web-canary response_code=0":                                                 "canary failed",
			gateway + "web-canary response_code=200 request_protocol=grpc grpc_response_status=2":  "canary failed",
			gateway + "web-canary response_code=200 request_protocol=grpc grpc_response_status=5":  "canary",
			"reporter=destination destination_service_namespace=shop destination_service_name=web": "",
			"reporter=source destination_service_namespace=mail destination_service_name=web":      "",
		}},
		"http://10.0.0.1:19001/stats/prometheus": {behind(t, httpRoute(t, splitRules), envoyProfile, ""), map[string]string{
			cluster + "0/backend/0 envoy_response_code_class=4": "stable",
			cluster + "0/backend/1 envoy_response_code_class=5": "canary failed",
			cluster + "1 envoy_response_code_class=5":           "",
			cluster + "2/backend/0 envoy_response_code_class=5": "",
		}},
		"http://10.0.0.1:10254/metrics": {behind(t, nginx, profile.IngressNginx, ""), map[string]string{
			paths + "front canary= status=200":                   "stable",
			paths + "front canary=- status=5xx":                  "stable failed",
			paths + "front canary=shop-web-canary-80 status=503": "canary failed",
			paths + "back canary= status=503":                    "",
		}},
	} {
		plan := Find(c.Snapshot)
		require.Len(t, plan.Endpoints, 2, "%v", plan.Gaps)
		endpoint := plan.Endpoints[0]
		assert.Equal(t, url, endpoint.URL)
		for text, want := range c.series {
			series := Series{Name: endpoint.Format.Requests, Labels: labelsOf(text)}
			counter, _ := endpoint.Format.counter(plan.subject, series)
			got := map[judge.Side]string{judge.Canary: "canary", judge.Stable: "stable"}[counter.Side]
			if got != "" && counter.Counts&judge.Errors != 0 {
				got += " failed"
			}
			assert.Equal(t, want, got, text)
			assert.True(t, want == "" || slices.ContainsFunc(endpoint.Needles, func(needle string) bool { return strings.Contains(series.ID(), needle) }), "no needle finds %s", text)
		}
	}
}

func labelsOf(text string) Labels {
	labels := Labels{}
	for _, pair := range strings.Fields(text) {
		name, value, _ := strings.Cut(pair, "=")
		labels[name] = value
	}
	return labels
}

func TestFindSaysWhyThereAreNoCounters(t *testing.T) {
	plain := httpRoute(t, "{backendRefs: [{name: web, port: 80}]}")
	missing := behind(t, plain, traefikProfile, "")
	missing.Gateways = nil
	calls, err := gatewayapi.DecodeGRPCRoute(parse[map[string]any](t, "{metadata: {namespace: shop, name: front}, spec: {parentRefs: [{name: edge}], rules: [%s]}}", splitRules))
	require.NoError(t, err)
	for why, s := range map[string]Snapshot{
		"the Rollout has no route":                                 {},
		"counts a failed gRPC call as a success":                   behind(t, calls, envoyProfile, ""),
		"Gateway shop/edge does not exist":                         missing,
		"cannot read the counters of Kong":                         behind(t, plain, profile.Of("konghq.com/gateway-operator"), ""),
		"set spec.metrics.format in its GatewayProxy":              behind(t, plain, profile.Profile{}, "port: 9000"),
		"counts a rule's backends apart only if one of them has a": behind(t, plain, envoyProfile, ""),
	} {
		plan := Find(s)
		require.Empty(t, plan.Endpoints, why)
		assert.Contains(t, plan.Observe(nil, Release{}).NotWatched, why)
	}
	custom := Find(behind(t, plain, profile.Profile{}, "format: Traefik, path: /a/metrics"))
	assert.Equal(t, "http://[fd00::1]:9100/a/metrics", custom.Endpoints[1].URL)
	assert.Contains(t, custom.Endpoints[1].Fix, "check the port, the path and the format in spec.metrics")
}

func TestObserveSaysWhatTheCountsLackOrMix(t *testing.T) {
	page := func(service string) Page {
		return Page{Read: true, Series: []Series{{Name: traefik.Requests, Labels: Labels{"service": service + "@kubernetesgateway"}, Value: 1}}}
	}
	old, current := page("shop-web-http-80"), page("httproute-shop-front-gw-shop-edge-ep-web-0-"+hash+"-svc-shop-web-0")
	matching := Release{CanaryPods: 2, Routing: parse[*v1alpha1.TrafficRouting](t, "spec: {claims: [{service: web, matches: [{}]}]}")}
	s := behind(t, httpRoute(t, splitRules), traefikProfile, "")
	s.Others = s.Routes
	plan := Find(s)

	seen := plan.Observe([]Page{old, {Failure: "it is down"}}, matching)
	assert.Equal(t, "2 instances of Traefik", seen.Source)
	assert.False(t, seen.Divided)
	assert.EqualValues(t, 3, seen.Readings[0].Probes)
	assert.Regexp(t, "that a match sends.*which the release does not split.*lack 1 of the instances.*it is down", fmt.Sprint(seen.Notes))

	seen = plan.Observe([]Page{current, current}, matching)
	assert.True(t, seen.Divided)
	assert.Zero(t, seen.Readings[0].Probes)
	assert.Empty(t, seen.Notes)

	assert.Empty(t, plan.Observe([]Page{{}, {Failure: "it is down"}}, matching).NotWatched, "the first instance has yet to answer")
	unreachable := []Page{{Failure: "silence", Unreachable: true}, {Failure: "silence", Unreachable: true}}
	assert.Empty(t, plan.Doubt(unreachable))
	assert.Contains(t, plan.Doubt([]Page{{Failure: "a refusal"}, unreachable[0]}), "a refusal")
	assert.Equal(t, 100*time.Millisecond, plan.LowestBound(unreachable))
}

func TestObserveApplication(t *testing.T) {
	source := parse[*v1alpha1.PrometheusCounters](t, `{address: "http://p", requests: 'all{h="{{side.hash}}"}', errors: 'bad{h="{{side.hash}}"}', latency: 'le{h="{{side.hash}}"}'}`)
	queries, err := judge.Queries(source, analysis.Variables{"canary.hash": "new", "stable.hash": "old"})
	require.NoError(t, err)
	assert.Equal(t, `all{h="new"}`, queries[0].Query)
	one := func(labels string, value float64) []Series { return []Series{{Labels: labelsOf(labels), Value: value}} }

	seen, err := ObserveApplication(queries, [][]Series{one("instance=a", 5), one("instance=b", 50), one("instance=a", 1), nil, one("instance=a le=0.1", 4), nil})
	require.NoError(t, err)
	assert.Len(t, seen.Readings, 2)
	assert.Equal(t, []string{"spec.judge.prometheus.latency selects no series of the stable side, so latency is not judged"}, seen.Notes)
	for why, answers := range map[string][][]Series{
		"requests selects no series of the stable side": {one("instance=a", 5), nil, nil, nil, nil, nil},
		"with the label instance":                       {nil, one("", 5), nil, nil, nil, nil},
		"leave out rate()":                              {nil, one("instance=b", 0.5), nil, nil, nil, nil},
		"with the label le":                             {nil, one("instance=b", 5), nil, nil, nil, one("instance=b", 5)},
	} {
		_, err := ObserveApplication(queries, answers)
		assert.ErrorContains(t, err, why)
	}
}
