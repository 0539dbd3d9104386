package apisix

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/gatewayproxy"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/testing/proptest"
)

const (
	plain = "{name: http, protocol: HTTP, port: 80}"
	toWeb = "rules: [{backendRefs: [{name: web, port: 80}]}]"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func parse[T any](t require.TestingT, format string, args ...any) *T {
	var value T
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &value))
	return &value
}

func inputs(t require.TestingT, listeners string, specs ...string) Inputs {
	in := Inputs{Backend: func(name types.NamespacedName) traffic.Endpoints {
		if name.Name != "web" {
			return traffic.Endpoints{}
		}
		return traffic.Endpoints{
			Service: parse[corev1.Service](t, "spec: {ports: [{port: 80}, {name: tls, port: 443, appProtocol: https}]}"),
			Slices: []*discoveryv1.EndpointSlice{parse[discoveryv1.EndpointSlice](t,
				"{ports: [{port: 8080}], endpoints: [{addresses: ['::1']}, {addresses: [unready], conditions: {ready: false}}]}")},
		}
	}}
	in.Gateway.Gateway = parse[gatewayv1.Gateway](t, "{metadata: {namespace: shop, name: edge}, spec: {listeners: [%s]}}", listeners)
	for i, spec := range specs {
		r, err := gatewayapi.DecodeHTTPRoute(*parse[map[string]any](t, "{metadata: {namespace: shop, name: r%d, uid: r%[1]d, generation: 2}, spec: {parentRefs: [{name: edge}], %s}}", i, spec))
		require.NoError(t, err)
		in.Routes = append(in.Routes, r)
	}
	return in
}

func TestWhatARouteBecomes(t *testing.T) {
	redirect := func(filter string) string { return "rules: [{filters: [{requestRedirect: {" + filter + "}}]}]" }
	for _, c := range []struct{ listeners, spec, want string }{
		{plain, toWeb, `"uris":["/*"],"upstream":{"type":"roundrobin","nodes":[{"host":"[::1]","port":8080,"weight":1}]}`},
		{plain, "rules: [{backendRefs: [{name: web, port: 80}, {name: gone, port: 80, weight: 2}]}]", `[{"weight":1},{"upstream":{"type":"roundrobin","nodes":[]},"weight":2}]`},
		{plain, "rules: [{backendRefs: [{name: web, port: 80, weight: 0}]}]", `"http_status":500`},
		{plain, "rules: [{backendRefs: [{name: web, port: 443}]}]", "UnsupportedProtocol"},
		{plain, "rules: [{backendRefs: [{name: web, port: 80, namespace: ads}]}]", "RefNotPermitted"},
		{plain, "rules: [{backendRefs: [{name: web, kind: Bucket}]}]", "InvalidKind"},
		{plain, "rules: [{matches: [{path: {value: /a/}}]}]", `"uris":["/a","/a/*"]`},
		{plain, "rules: [{matches: [{path: {type: RegularExpression, value: /a|/b}}]}]", `"vars":[["uri","~~","^(?:/a|/b)$"]]`},
		{"{protocol: HTTP, hostname: '*.example'}", "hostnames: [b.example, a.test, a.example], " + toWeb, `"hosts":["a.example","b.example"]`},
		{plain + ", {protocol: HTTP, port: 81, hostname: a.example}", "hostnames: [b.example], " + toWeb, `"vars":[["server_port","==","80"]]`},
		{plain + ", {protocol: HTTPS, port: 443}", toWeb, `"uris":["/*"],"upstream"`},
		{"{protocol: HTTP, port: 8080}", redirect(""), `"uri":"http://${host}:8080${real_request_uri}","ret_code":302`},
		{plain, redirect("scheme: https, port: 8443, hostname: a.example, path: {replaceFullPath: /new}"), `"uri":"https://a.example:8443/new","ret_code":302,"append_query_string":true`},
		{"{protocol: HTTP, hostname: a.example}", "hostnames: [b.example], " + toWeb, "NoMatchingListenerHostname"},
		{"{protocol: TCP}", toWeb, "NotAllowedByListeners"},
		{"{protocol: HTTPS}", toWeb, "Only HTTPS listeners"},
		{plain, redirect("path: {replacePrefixMatch: /new}"), "use ReplaceFullPath"},
		{plain, redirect("path: {replaceFullPath: /$http_cookie}"), "as a variable"},
		{plain, "rules: [{filters: [{requestHeaderModifier: {set: [{name: a, value: '$ENV://KEY'}]}}]}]", "as a variable"},
		{plain, "rules: [{matches: [{path: {type: Exact, value: /a*}}]}]", "as a wildcard"},
		{plain, "rules: [{matches: [{headers: [{name: a, type: RegularExpression, value: (}]}]}]", "spec.rules[0].matches[0]: a value is not an RE2"},
		{plain, "rules: [{timeouts: {request: 1s}}]", "timeouts"},
		{plain, "rules: [{backendRefs: [{name: web, filters: [{}]}]}]", "move them to the rule"},
		{plain, "rules: [{fromTheFuture: 1}]", `unknown field \"fromTheFuture\"`},
	} {
		translation := Translate(inputs(t, c.listeners, c.spec), nil)
		source := translation.Sources[0]
		got, err := json.Marshal([]any{translation.Config(1, nil), source.Problem, source.Unresolved, source.Parents})
		require.NoError(t, err)
		assert.Contains(t, string(got), c.want, c.spec)
	}
}

func TestRoutesExportMetricsOnRequestButProbesDoNot(t *testing.T) {
	in := inputs(t, plain, "rules: [{backendRefs: [{name: web, port: 80}]}, {matches: [{path: {type: Exact, value: "+route.ProbePrefix+"a/version}}]}]")
	assert.Nil(t, Translate(in, nil).Config(1, nil).Routes[1].Plugins.Prometheus)

	in.Prometheus = true
	routes := Translate(in, nil).Config(1, nil).Routes
	assert.Nil(t, routes[0].Plugins.Prometheus, "the probe, which comes first as an exact match")
	assert.Equal(t, &Prometheus{PreferName: true}, routes[1].Plugins.Prometheus)
	assert.Equal(t, "shop/r0", routes[1].Name)
}

func TestPrioritiesFollowTheGatewayAPIsPrecedence(t *testing.T) {
	ordered := []string{
		"path: {type: Exact, value: /a}", "path: {value: /a/b}", "path: {value: /a}, method: GET", "path: {value: /a}, headers: [{name: a}, {name: b}]",
		"path: {value: /a}, headers: [{name: a}], queryParams: [{name: a}]", "path: {value: /a}, headers: [{name: a}]", "path: {value: /a}, queryParams: [{name: a}]", "path: {value: /a}", "",
	}
	proptest.Check(t, func(t *rapid.T) {
		shuffled := rapid.Permutation(ordered).Draw(t, "order")
		specs, matchOf := []string{}, map[types.UID]string{}
		for i, match := range shuffled {
			specs, matchOf[types.UID(fmt.Sprint("r", i))] = append(specs, "rules: [{matches: [{"+match+"}]}]"), match
		}
		for i, r := range Translate(inputs(t, plain, specs...), nil).Config(1, nil).Routes {
			require.Equal(t, ordered[i], matchOf[r.Source])
			require.Equal(t, len(ordered)-i, r.Priority)
		}
	})
}

func TestARefusedRouteFallsBackOnceAndIsThenDropped(t *testing.T) {
	good := Translate(inputs(t, plain, "rules: [{matches: [{path: {value: /good}}]}]"), nil)
	good.Sources[0].Content.Generation = 1
	state := Unpack(State{}.After(good, []Result{{Instance: "a", Holding: &Holding{}}}).Pack())
	translation, rejected := Translate(inputs(t, plain, "rules: [{matches: [{path: {value: /bad}}]}]"), state.LastGood), Rejections{}
	for _, want := range []string{"/bad", "/good"} {
		config := translation.Config(1, rejected)
		assert.Equal(t, want, config.Routes[0].URIs[0])
		translation.Reject(config, map[int]string{0: "no " + want}, rejected)
	}
	assert.Empty(t, translation.Config(1, rejected).Routes)
	assert.Equal(t, "no /bad", rejected["r0"].Reason)

	mixed := []Result{{Instance: "a", Holding: &Holding{}}, {Instance: "b", Holding: &Holding{Rejected: rejected}}}
	assert.Equal(t, state.LastGood, state.After(translation, mixed).LastGood, "one refusal keeps it from being the last good form")
	assert.Equal(t, "/good", Translate(inputs(t, plain, "rules: [{timeouts: {}}]"), state.LastGood).Config(1, nil).Routes[0].URIs[0])
	assert.Zero(t, Unpack([]byte("damaged")))
}

func TestAChangeThatIsTakenBackIsPushedAllTheSame(t *testing.T) {
	first := State{}.Reserve("A", now)
	first = first.After(Translation{}, []Result{{Instance: "a", Holding: &Holding{Version: first.Version}}})
	_, holds := first.Holds("a", Stamp(first.Version), "A")
	assert.True(t, holds)

	// The clock has gone back, and B's push may be on its way.
	again := first.Reserve("B", now.Add(-time.Hour)).Reserve("A", now.Add(-time.Hour))
	assert.Equal(t, first.Version+2, again.Version)
	_, holds = again.Holds("a", Stamp(first.Version), "A")
	assert.False(t, holds)
}

func TestFailuresAreOrderedCutAndWarnedOfOnce(t *testing.T) {
	var results []Result
	for i := 99; i >= 10; i-- {
		results = append(results, Result{Instance: fmt.Sprint(i), Failure: strings.Repeat("é", 500)})
	}
	proxy := &v1alpha1.GatewayProxy{}
	status, events := gatewayproxy.Status(proxy, Observe(Translation{}, append(results, Result{Instance: "starting", Absent: true})), now)
	assert.Len(t, events, 90)
	message := status.Availability()
	assert.True(t, strings.HasPrefix(message, "10: é") && strings.HasSuffix(message, "é ... (truncated)") && utf8.ValidString(message))
	assert.InDelta(t, 32768-1, len(message), 1)

	proxy.Status = status
	again, events := gatewayproxy.Status(proxy, Observe(Translation{}, results), now.Add(time.Hour))
	assert.Empty(t, events)
	assert.Equal(t, status.Conditions, again.Conditions)
}

func TestAnAbortReachesARouteThatIsHeld(t *testing.T) {
	const rules = "{backendRefs: [{name: web, port: 80}]}, {matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: api, port: 80}]}"
	split := func(service string, weight int32, matches string) route.Split {
		return route.Split{Service: service, Canary: service + "-canary", Reach: service + "-canary",
			Strategy: *parse[v1alpha1.Strategy](t, "{weight: %d, matches: [%s]}", weight, matches)}
	}
	edited := func(generation int64, rules string, splits ...route.Split) Inputs {
		in := inputs(t, plain, "rules: ["+rules+"]")
		r, record := in.Routes[0], route.EditRecord{Edits: []route.Edit{{Owner: "web", Token: "token", Splits: splits}}}
		changes, err := r.Render(r, route.EditRecord{}, splits, &record)
		require.NoError(t, err)
		annotation, err := json.Marshal(record)
		require.NoError(t, err)
		if changes.Spec != nil {
			encoded, err := json.Marshal(changes.Spec["rules"])
			require.NoError(t, err)
			var stored []any
			require.NoError(t, yaml.Unmarshal(encoded, &stored))
			in.Routes[0], err = gatewayapi.DecodeHTTPRoute(map[string]any{"spec": map[string]any{"parentRefs": []any{map[string]any{"name": "edge"}}, "rules": stored}})
			require.NoError(t, err)
		}
		r.Generation, r.Annotations = generation, map[string]string{v1alpha1.AnnotationEdits: string(annotation)}
		in.Routes[0].ObjectMeta = r.ObjectMeta
		in.Backend = func(name types.NamespacedName) traffic.Endpoints {
			return traffic.Endpoints{
				Service: parse[corev1.Service](t, "spec: {ports: [{port: 80}]}"),
				Slices:  []*discoveryv1.EndpointSlice{parse[discoveryv1.EndpointSlice](t, "{ports: [{port: 80}], endpoints: [{addresses: [%s]}]}", name.Name)},
			}
		}
		return in
	}
	web, api := split("web", 50, "{headers: [{name: x-canary, value: please}]}"), split("api", 10, "")
	state := Unpack(State{}.After(Translate(edited(1, rules, web, api), nil), []Result{{Holding: &Holding{}}}).Pack())
	held := func(splits ...route.Split) string {
		translation := Translate(edited(2, rules+", {timeouts: {}}", splits...), state.LastGood)
		require.NotNil(t, translation.Sources[0].Problem)
		encoded, err := json.Marshal(translation.Config(1, nil))
		require.NoError(t, err)
		return string(encoded)
	}
	for _, trace := range []string{"web-canary", "http_x_canary", route.ProbePrefix} {
		assert.Contains(t, held(web, api), trace)
		assert.NotContains(t, held(split("web", 0, ""), api), trace)
	}
	assert.Contains(t, held(api), "api-canary", "another release goes on")
	users, err := json.Marshal(Translate(edited(1, rules), nil).Config(1, nil).Routes[1].Upstream)
	require.NoError(t, err)
	assert.Contains(t, held(), string(users))
	assert.NotContains(t, held(), "canary")
}

func TestAnInstanceThatMissesARoundKeepsAFormToFallBackOn(t *testing.T) {
	at := func(generation int64, state State) Translation {
		in := inputs(t, plain, fmt.Sprintf("rules: [{matches: [{path: {value: /%d}}]}]", generation))
		in.Routes[0].Generation = generation
		return Translate(in, state.LastGood)
	}
	refusal := Rejections{"r0": {Reason: "no"}}
	stores, silent, refuses := Result{Holding: &Holding{}}, Result{Failure: "down"}, Result{Holding: &Holding{Rejected: refusal}}
	after := func(state State, generation int64, b Result) State {
		b.Instance = "b"
		return Unpack(state.After(at(generation, state), []Result{{Instance: "a", Holding: &Holding{}}, b}).Pack())
	}
	first := after(State{}, 1, stores)
	assert.Equal(t, first.LastGood, after(after(first, 2, refuses), 2, silent).LastGood, "a refusal is remembered")

	down := after(after(after(first, 2, silent), 3, silent), 3, silent)
	assert.EqualValues(t, 3, down.LastGood["r0"].Generation, "the others do not go back for one that is down")
	assert.Equal(t, "/1", at(3, down).Config(1, refusal).Routes[0].URIs[0])
	assert.Equal(t, first.LastGood, after(down, 3, refuses).LastGood)
	assert.Nil(t, after(down, 3, stores).LastGood["r0"].Earlier)
}

func TestAnAbsentPodDoesNotKeepARouteRefused(t *testing.T) {
	in := inputs(t, plain)
	r, err := gatewayapi.DecodeHTTPRoute(*parse[map[string]any](t, `{metadata: {namespace: shop, name: r, generation: 2}, spec: {parentRefs: [{name: edge}]},
		status: {parents: [{parentRef: {name: edge}, controllerName: %s, conditions: [{type: Accepted, status: "False", reason: SyncFailed}]}]}}`, v1alpha1.ControllerName))
	require.NoError(t, err)
	in.Routes = append(in.Routes, r)
	written := func(other Result) string {
		return fmt.Sprint(RouteStatus(types.NamespacedName{Namespace: "shop", Name: "edge"}, Translate(in, nil).Sources[0], []Result{{Holding: &Holding{}}, other}, now))
	}
	assert.Contains(t, written(Result{Failure: "down"}), gatewayproxy.ReasonSyncFailed)
	assert.Contains(t, written(Result{Absent: true}), "APISIX has stored the route")
}

func TestAnInstancesStatusNamesTheRoutesThatItRefuses(t *testing.T) {
	result := Result{Holding: &Holding{Version: 1, Live: true, Rejected: Rejections{"b": {}, "a": {}}}}
	assert.Equal(t, v1alpha1.InstanceStatus{Version: 1, Live: true, Refused: []string{"a", "b"}}, result.Status())
	for i := range maxRefused {
		result.Holding.Rejected[types.UID(fmt.Sprint(i))] = Rejection{}
	}
	assert.Len(t, result.Status().Refused, maxRefused)
	assert.False(t, result.Status().Live)
}

func TestAStragglerKeepsItsLastFailureAndIsNotInSync(t *testing.T) {
	proxy := parse[v1alpha1.GatewayProxy](t, "{spec: {apisix: {}}, status: {instances: [{name: hangs, failure: no answer}, {name: slow, version: 1, live: true}]}}")
	arrived := Result{Instance: "quick", Holding: &Holding{Version: 2}}
	status, events := gatewayproxy.Status(proxy, Observe(Translation{}, []Result{Straggler(proxy, "hangs"), arrived, Straggler(proxy, "slow")}), now)
	assert.Equal(t, []v1alpha1.InstanceStatus{{Name: "hangs", Failure: "no answer"}, {Name: "quick", Version: 2}, {Name: "slow"}}, status.Instances)
	assert.Empty(t, events)
	status, _ = gatewayproxy.Status(proxy, Observe(Translation{}, []Result{arrived, Straggler(proxy, "slow")}), now)
	assert.Equal(t, metav1.ConditionUnknown, meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionSynced).Status)
}

func TestARouteThatIsTooLargeIsHeldAlone(t *testing.T) {
	long := "rules: [{filters: [{requestHeaderModifier: {set: [{name: a, value: " + strings.Repeat("x", maxStored) + "}]}}]}]"
	translation := Translate(inputs(t, plain, long, toWeb), nil)
	assert.Contains(t, translation.Sources[0].Problem.Message, "64 KiB")
	assert.Len(t, translation.Config(1, nil).Routes, 1)
	assert.Equal(t, []string{"shop"}, translation.Namespaces())
	stored := []Result{{Holding: &Holding{}}}
	assert.NotContains(t, State{}.After(translation, stored).LastGood, types.UID("r0"))

	in := inputs(t, plain, "rules: [{matches: ["+strings.Repeat("{}, ", 63)+"{}], backendRefs: [{name: web, port: 80}, {name: web, port: 80}]}]")
	state, web := State{}.After(Translate(in, nil), stored), in.Backend(types.NamespacedName{Name: "web"})
	for i := range 500 {
		web.Slices[0].Endpoints = append(web.Slices[0].Endpoints, discoveryv1.Endpoint{Addresses: []string{fmt.Sprint("pod-", i)}})
	}
	in.Backend = func(types.NamespacedName) traffic.Endpoints { return web }
	translation = Translate(in, state.LastGood)
	assert.Contains(t, translation.Sources[0].Problem.Message, "1024 KiB")
	routes := translation.Config(1, nil).Routes
	assert.Len(t, routes, 64, "more pods do not take it out of service")
	assert.LessOrEqual(t, size(routes), maxTranslated)
}
