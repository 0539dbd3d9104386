package traffic

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

func parseRoute(t *testing.T, text string) *route.Route {
	t.Helper()
	r, err := gatewayapi.DecodeHTTPRoute(*parse[map[string]any](t, text))
	require.NoError(t, err)
	return r
}

func TestTheProbesHostSuitsBothListenerAndRoute(t *testing.T) {
	for _, c := range []struct{ listener, route, want string }{
		{"", "", "MADE.invalid"},
		{"a.example", "", "a.example"},
		{"", "a.example", "a.example"},
		{"*.example", "", "MADE.example"},
		{"*.example", "other.test, a.example", "a.example"},
		{"a.example", "'*.example'", "a.example"},
		{"*.example", "'*.shop.example'", "MADE.shop.example"},
		{"*.shop.example", "'*.example'", "MADE.shop.example"},
		{"*.example", "example", ""},
		{"a.example", "b.example", ""},
	} {
		var host string
		if hosts := commonHosts(c.listener, *parse[[]gatewayv1.Hostname](t, "["+c.route+"]")); len(hosts) > 0 {
			host = probeHost(hosts[0], "uid")
		}
		assert.Regexp(t, "^"+strings.Replace(c.want, "MADE", "sluice-[0-9a-f]{12}", 1)+"$", host, c)
	}
}

func TestOnlyListenersThatServeTheRouteAreAsked(t *testing.T) {
	gateway := parse[gatewayv1.Gateway](t, `
metadata: {namespace: edge}
spec:
  listeners:
  - {name: own, port: 1, protocol: HTTP}
  - {name: all, port: 2, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}
  - {name: tcp, port: 3, protocol: TCP, allowedRoutes: {namespaces: {from: All}}}
  - {name: grpc, port: 4, protocol: HTTP, allowedRoutes: {namespaces: {from: All}, kinds: [{kind: GRPCRoute}]}}
  - {name: ours, port: 5, protocol: HTTPS, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: shop}}}}}
  - {name: theirs, port: 6, protocol: HTTP, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: ads}}}}}`)
	for parent, want := range map[string][]int32{"{}": {2, 5}, "{sectionName: ours}": {5}, "{port: 2}": {2}, "{sectionName: own}": nil} {
		var ports []int32
		for _, found := range attachments(parseRoute(t, "metadata: {namespace: shop}"), labels.Set{"team": "shop"}, route.Parent{Ref: *parse[gatewayv1.ParentReference](t, parent)}, gateway) {
			ports = append(ports, found.port)
		}
		assert.Equal(t, want, ports, parent)
	}
}

func TestInstancesAndWhereToDialThem(t *testing.T) {
	service := parse[corev1.Service](t, "spec: {ports: [{name: http, port: 80}]}")
	behind := func(slices ...string) Gateway {
		endpoints := Endpoints{Service: service}
		for _, slice := range slices {
			endpoints.Slices = append(endpoints.Slices, parse[discoveryv1.EndpointSlice](t, "{metadata: {namespace: gw}, ports: [{name: http, port: 10080}], "+slice+"}"))
		}
		return Gateway{Services: []Endpoints{endpoints}}
	}
	const pod = "targetRef: {kind: Pod, name: a}"
	listed := Gateway{Proxies: []*v1alpha1.GatewayProxy{parse[v1alpha1.GatewayProxy](t, "spec: {instances: {addresses: [gw.test, '127.0.0.2:81', '::1']}}")}}
	for name, c := range map[string]struct {
		gateway  Gateway
		listener int32
		want     string
	}{
		"nothing known":         {Gateway{}, 80, "unlistable"},
		"no endpoints":          {behind("endpoints: []"), 80, ""},
		"the slice's port":      {behind("endpoints: [{addresses: [127.0.0.2], " + pod + "}]"), 80, "gw/a=127.0.0.2:10080"},
		"the listener's port":   {behind("endpoints: [{addresses: [127.0.0.2], " + pod + "}]"), 8000, "gw/a=127.0.0.2:8000"},
		"a dummy endpoint":      {behind("endpoints: [{addresses: [127.0.0.9]}]"), 80, "unlistable"},
		"a terminating pod":     {behind("endpoints: [{addresses: [127.0.0.2], conditions: {ready: false}, " + pod + "}]"), 80, "gw/a=127.0.0.2:10080"},
		"addresses of any form": {listed, 80, "127.0.0.2:81=127.0.0.2:81 ::1=[::1]:80 gw.test=gw.test:80"},
		"one pod in two families": {behind(
			"addressType: IPv6, endpoints: [{addresses: ['::1'], "+pod+"}]", "addressType: IPv4, endpoints: [{addresses: [127.0.0.2], "+pod+"}]",
		), 80, "gw/a=127.0.0.2:10080"},
	} {
		instances, listable := c.gateway.Instances()
		var got []string
		for _, proxy := range instances {
			got = append(got, proxy.Name+"="+proxy.address(c.listener))
		}
		if !listable {
			got = append(got, "unlistable")
		}
		assert.Equal(t, c.want, strings.Join(got, " "), name)
	}
}

func claimed(t *testing.T, state v1alpha1.ClaimState) *v1alpha1.TrafficRouting {
	t.Helper()
	return parse[v1alpha1.TrafficRouting](t, `{metadata: {name: web, generation: 3, finalizers: [sluice.dev/restore-routes]}, spec: {settle: 30s,
		claims: [{service: web, canaryService: web-canary, routes: [{kind: HTTPRoute, name: web}], state: `+string(state)+`}]}}`)
}

var edgeKey = route.ParentKey{Kind: write.Gateway, NamespacedName: types.NamespacedName{Name: "edge"}}

func TestWhatARoutesOwnStatusAndParentsSay(t *testing.T) {
	edge := Topology{Gateways: map[route.ParentKey]Gateway{edgeKey: {Gateway: parse[gatewayv1.Gateway](t, "spec: {listeners: [{protocol: HTTP}]}")}}}
	for name, c := range map[string]struct {
		state     v1alpha1.ClaimState
		topology  Topology
		condition string
		want      string
	}{
		"accepted":                    {v1alpha1.ClaimSplitting, edge, "status: 'True', observedGeneration: 2", "Unverifiable"},
		"accepted before the change":  {v1alpha1.ClaimSplitting, edge, "status: 'True', observedGeneration: 1", "Pending"},
		"rejected":                    {v1alpha1.ClaimSplitting, edge, "status: 'False', observedGeneration: 2", "Rejected"},
		"rejected before the change":  {v1alpha1.ClaimSplitting, edge, "status: 'False', observedGeneration: 1", "Pending"},
		"no Gateway for a step":       {v1alpha1.ClaimSplitting, Topology{}, "", "Pending"},
		"no Gateway for a withdrawal": {v1alpha1.ClaimWithdrawn, Topology{}, "", "Unverifiable"},
	} {
		s := Snapshot{Routing: claimed(t, c.state), Routes: []*route.Route{parseRoute(t, `{metadata: {name: web, generation: 2},
			spec: {parentRefs: [{name: edge}]}, status: {parents: [{parentRef: {name: edge}, conditions: [{type: Accepted, `+c.condition+`}]}]}}`)}}
		probePlan := PlanProbes(s, c.topology)
		s.Routing.Status = Status(s, probePlan, nil, time.Now())
		assert.EqualValues(t, c.want, s.Routing.Status.Confirmation.Result, name)
		assert.True(t, Settled(s, probePlan), name)
	}
}

func TestRepliesOverTime(t *testing.T) {
	start := time.Unix(1000, 0)
	for name, c := range map[string]struct {
		ready  bool
		rounds [][]ProbeResult
		want   string
	}{
		"turned away for a moment":           {true, [][]ProbeResult{{Blocked, Blocked}}, "Pending"},
		"turned away for long":               {true, [][]ProbeResult{{Blocked, Blocked}, {Blocked, Blocked}}, "Unverifiable"},
		"turned away while its twin answers": {true, [][]ProbeResult{{Current, Blocked}, {Current, Blocked}}, "Pending"},
		"turned away after answering":        {true, [][]ProbeResult{{Behind, Behind}, {Blocked, Blocked}, {Blocked, Blocked}}, "Pending"},
		"silent for long":                    {true, [][]ProbeResult{{Silent, Silent}, {Silent, Silent}}, "Pending"},
		"down but listed as ready":           {true, [][]ProbeResult{{Current, Down}}, "Pending"},
		"down and not ready":                 {false, [][]ProbeResult{{Current, Down}}, "Confirmed"},
		"not ready but still routing":        {false, [][]ProbeResult{{Current, Behind}}, "Pending"},
		"all down":                           {false, [][]ProbeResult{{Down, Down}}, "Pending"},
	} {
		s := Snapshot{Routing: claimed(t, v1alpha1.ClaimSplitting)}
		probePlan := ProbePlan{Questions: []Question{{Service: "web", Proxy: "a", Gateway: "edge", Ready: c.ready}, {Service: "web", Proxy: "b", Gateway: "edge", Ready: c.ready}}}
		for i, round := range c.rounds {
			s.Routing.Status = Status(s, probePlan, []Reply{{Result: round[0]}, {Result: round[1]}}, start.Add(time.Duration(i)*time.Minute))
		}
		tally := s.Routing.Status.TallyOf("web")
		assert.EqualValues(t, c.want, tally.Result, name)
		assert.Equal(t, c.want != "Pending", Settled(s, probePlan), name)
		if c.want == "Pending" {
			assert.True(t, tally.Since.Time.Equal(start), "%s: the timeout's clock keeps running", name)
		}
	}
}

func TestSettlingStartsAgainWhenARouteIsRewritten(t *testing.T) {
	s, start := Snapshot{Routing: claimed(t, v1alpha1.ClaimSplitting)}, time.Unix(1000, 0)
	probePlan := ProbePlan{Routes: []v1alpha1.ObservedRoute{{Generation: 1}}}
	probePlanner{ProbePlan: &probePlan, service: "web"}.addFinding(v1alpha1.ResultUnverifiable, ReasonNoInstances, "no list")
	s.Routing.Status = Status(s, probePlan, nil, start)
	assert.Equal(t, start, Status(s, probePlan, nil, start.Add(time.Minute)).TallyOf("web").Since.Time)

	probePlan.Routes = []v1alpha1.ObservedRoute{{Generation: 3}}
	assert.Equal(t, start.Add(time.Minute), Status(s, probePlan, nil, start.Add(time.Minute)).TallyOf("web").Since.Time)
}

func TestAWithdrawalFromARejectedRouteCarriesNoProbe(t *testing.T) {
	for reason, probed := range map[string]bool{"UnsupportedValue": false, "NotAllowedByListeners": true} {
		s := Snapshot{Routing: claimed(t, v1alpha1.ClaimWithdrawn), Routes: []*route.Route{parseRoute(t, `{metadata: {name: web}, spec: {parentRefs: [{name: edge}], rules: []},
			status: {parents: [{parentRef: {name: edge}, conditions: [{type: Accepted, status: "False", reason: `+reason+`}]}]}}`)}}
		writes := Render(s, time.Time{}).Writes
		require.Len(t, writes, 1)
		assert.Equal(t, probed, strings.Contains(fmt.Sprint(writes[0].Body), "/.sluice/"), reason)
	}
}

func TestOneClaimsTroubleIsNotAnothers(t *testing.T) {
	s, start := Snapshot{Routing: claimed(t, v1alpha1.ClaimSplitting)}, time.Unix(1000, 0)
	s.Routing.Spec.Claims = append(s.Routing.Spec.Claims, v1alpha1.Claim{Traffic: v1alpha1.Traffic{Service: "api"}})
	probePlan := ProbePlan{Questions: []Question{{Service: "web", Proxy: "a"}}}
	probePlanner{ProbePlan: &probePlan, service: "api"}.addFinding(v1alpha1.ResultRejected, ReasonRouteRejected, "no")
	s.Routing.Status = Status(s, probePlan, []Reply{{Result: Behind}}, start)
	assert.Equal(t, v1alpha1.ResultRejected, s.Routing.Status.TallyOf("api").Result)
	assert.True(t, AwaitsReplies(probePlan, s.Routing.Status))

	s.Routing.Generation++
	s.Routing.Spec.Claims[1].Weight++
	status := Status(s, probePlan, []Reply{{Result: Behind}}, start.Add(time.Minute))
	assert.Equal(t, start, status.TallyOf("web").Since.Time, "its timeout keeps running")
	assert.Equal(t, v1alpha1.ResultConfirmed, Status(s, probePlan, []Reply{{Result: Current}}, start).TallyOf("web").Result)
}

func TestAVanishedClaimsRouteIsGivenBackOnlyAfterSettling(t *testing.T) {
	store, start := virtualService(t, "http: [{route: [{destination: {host: web}}]}]"), time.Unix(1000, 0)
	users := store.spec()
	require.NoError(t, store.apply(editOf(t, "web", "weight: 50")))
	s := Snapshot{Routing: claimed(t, v1alpha1.ClaimSplitting)}
	s.Routing.Spec.Claims = nil
	render := func(now time.Time) (rendering RenderPlan) {
		store.converge(func(r *route.Route) []write.Request {
			s.Routes = []*route.Route{r}
			rendering = Render(s, now)
			return rendering.Writes
		})
		s.Routing.Status = Status(s, PlanProbes(s, Topology{}), nil, now)
		return rendering
	}
	render(start)
	assert.Equal(t, users, store.spec(), "traffic leaves the canary at once")
	assert.Equal(t, start.Add(30*time.Second), render(start.Add(time.Second)).WakeAt)
	assert.Equal(t, v1alpha1.RoutingFinalizing, s.Routing.Status.Phase)
	render(start.Add(30 * time.Second))
	assert.Equal(t, v1alpha1.RoutingHealthy, s.Routing.Status.Phase)
	assert.Empty(t, store.route().Annotations)
}

func TestIstiosServersAreAskedWhereTheyServeTheHost(t *testing.T) {
	gateway, err := istio.DecodeGateway(*parse[map[string]any](t, `{metadata: {namespace: edge}, spec: {servers: [
		{port: {number: 1, protocol: HTTP}, hosts: ["*"]}, {port: {number: 2, protocol: http2}, hosts: [shop/web.example]},
		{port: {number: 3, protocol: HTTP}, hosts: [./web.example, ads/web.example, other]}, {port: {number: 4, protocol: TCP}, hosts: ["*"]},
		{port: {number: 5, protocol: HTTPS}, tls: {mode: SIMPLE}, hosts: ["*/*"]}, {port: {number: 6, protocol: HTTPS}, tls: {mode: PASSTHROUGH}, hosts: ["*"]}]}}`))
	require.NoError(t, err)
	r := newStore(t, istio.DecodeVirtualService, "{hosts: [web, web.example], gateways: [edge/public]}").route()
	assert.Equal(t, []attachment{{1, false, "web.example"}, {2, false, "web.example"}, {5, true, "web.example"}},
		attachments(r, labels.Set{corev1.LabelMetadataName: "shop"}, r.Parents(r)[0], &gateway.Gateway))
}

func TestWithoutAProbeOnlyAPushThatIsLiveEverywhereConfirms(t *testing.T) {
	for _, c := range []struct{ second, accepted, want string }{
		{"version: 1, live: true", "True", "Confirmed Sync 2/2"}, {"version: 1", "True", "Unverifiable Settle 1/2"},
		{"version: 1, live: true, refused: [r]", "True", "Pending Sync 1/2"}, {"version: 1, live: true, refused: [other]", "True", "Confirmed Sync 2/2"},
		{"failure: down", "True", "Pending Sync 1/2"}, {"version: 1, live: true", "Unknown", "Pending Sync 0/2"},
	} {
		s := Snapshot{Routing: claimed(t, v1alpha1.ClaimSplitting), Routes: []*route.Route{parseRoute(t, `{metadata: {name: web, uid: r}, spec: {parentRefs: [{name: edge}]},
			status: {parents: [{parentRef: {name: edge}, conditions: [{type: Accepted, status: "True"}]},
				{parentRef: {name: edge}, controllerName: `+v1alpha1.ControllerName+`, conditions: [{type: Accepted, status: "`+c.accepted+`"}]}]}}`)}}
		edge := Gateway{Gateway: parse[gatewayv1.Gateway](t, "{metadata: {name: edge}, spec: {listeners: [{protocol: HTTP}]}}"), Proxies: []*v1alpha1.GatewayProxy{
			parse[v1alpha1.GatewayProxy](t, `{spec: {gateway: edge, apisix: {}, instances: {addresses: [a, b]}},
				status: {instances: [{name: a, version: 1, live: true}, {name: b, `+c.second+`}]}}`),
		}}
		tally := Status(s, PlanProbes(s, Topology{Gateways: map[route.ParentKey]Gateway{edgeKey: edge}}), nil, time.Time{}).Confirmation
		assert.Equal(t, c.want, fmt.Sprintf("%s %s %d/%d", tally.Result, tally.Evidence, tally.Confirmed, tally.Expected))
	}
}

func TestAnAddressCannotHaveOnePortForSeveralListeners(t *testing.T) {
	for _, c := range []struct{ second, address, want string }{{"HTTP", "a:9080", "a:9080"}, {"HTTP", "::1", ""}, {"HTTPS", "a:9080", ""}} {
		gateway := Gateway{
			Gateway: parse[gatewayv1.Gateway](t, "spec: {listeners: [{protocol: HTTP, port: 80}, {protocol: "+c.second+", port: 81}]}"),
			Proxies: []*v1alpha1.GatewayProxy{parse[v1alpha1.GatewayProxy](t, "spec: {instances: {addresses: ['"+c.address+"']}}")},
		}
		assert.Equal(t, c.want, gateway.AmbiguousAddress(), c)
	}
}

func TestAnInstanceBelongsToTheOlderGatewayProxy(t *testing.T) {
	proxy := func(namespace, name, port, address, version string) *v1alpha1.GatewayProxy {
		return parse[v1alpha1.GatewayProxy](t, fmt.Sprintf(`{metadata: {namespace: %s, name: %s}, spec: {gateway: %[2]s, apisix: {adminPort: %[3]s}, instances: {addresses: [%[4]q]}},
			status: {instances: [{name: %[4]q, version: %[5]s}]}}`, namespace, name, port, address, version))
	}
	// Among those of one age, the first by name counts as the oldest.
	own := proxy("shop", "m", "9180", "gw", "0")
	instances, _ := Gateway{Proxies: []*v1alpha1.GatewayProxy{own}}.Instances()
	for other, want := range map[*v1alpha1.GatewayProxy]string{
		proxy("shop", "a", "9180", "gw:81", "0"): "gw", proxy("shop", "z", "9180", "gw", "1"): "",
		proxy("shop", "a", "9181", "gw", "1"): "", proxy("shop", "a", "9180", "other", "1"): "",
		proxy("ads", "a", "9180", "gw", "1"): "gw", proxy("ads", "a", "9180", "gw", "0"): "",
	} {
		var got string
		for _, older := range OlderPushers(own, []*v1alpha1.GatewayProxy{own, other}) {
			got += TakenInstance(own, instances, older, nil)
		}
		assert.Equal(t, want, got, other)
	}
}
