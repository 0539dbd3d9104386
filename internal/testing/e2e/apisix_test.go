package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	available   = "True/DataPlaneAvailable"
	unavailable = "False/DataPlaneInstanceUnavailable: "
	// APISIX's schema takes no colon in a header that is added to a response.
	addRefusedFilter = `[{"op":"add","path":"/spec/rules/0/filters","value":[{"type":"ResponseHeaderModifier","responseHeaderModifier":{"add":[{"name":"link","value":"http://a"}]}}]}]`
	removeFilter     = `[{"op":"remove","path":"/spec/rules/0/filters"}]`
)

func routeWith(name, spec string) string {
	return fmt.Sprintf("\n---\n{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: %s}, spec: {parentRefs: [{name: edge}], %s}}\n", name, spec)
}

func TestAPISIXRoutesAsTheGatewayAPISays(t *testing.T) {
	const web, other = "backendRefs: [{name: web, port: 80}]", "backendRefs: [{name: other, port: 80}]"
	w, urls := behindAnyAPISIX(t, backed("web", 1)+backed("other", 1)+routeWith("web", `rules: [
		{`+web+`}, {matches: [{path: {value: /a}}], `+other+`}, {matches: [{path: {type: Exact, value: /a}}], `+web+`},
		{matches: [{headers: [{name: X-Team, type: RegularExpression, value: red|blue}]}, {queryParams: [{name: v, value: "2"}]}], `+other+`},
		{matches: [{method: POST}], `+web+`},
		{matches: [{path: {value: /split}}], backendRefs: [{name: web, port: 80, weight: 3}, {name: other, port: 80}, {name: missing, port: 80, weight: 0}]},
		{matches: [{path: {value: /marked}}], `+web+`, filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: x-lane, value: blue}]}},
			{type: ResponseHeaderModifier, responseHeaderModifier: {add: [{name: x-added, value: one}], remove: [x-pod]}}]},
		{matches: [{path: {value: /old}}], filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 301}}]},
		{matches: [{path: {value: /nothing}}]}]`)+
		routeWith("hosts", "hostnames: ['*.example'], rules: [{"+other+"}]")+routeWith("host", "hostnames: [shop.example], rules: [{"+web+"}]")+
		routeWith("mirror", "rules: [{matches: [{path: {value: /mirror}}], "+other+", filters: [{type: RequestMirror, requestMirror: {backendRef: {name: web, port: 80}}}]}]"))
	w.awaitProxy(v1alpha1.ConditionSynced, "True/Synced")
	w.awaitAccepted("web", "True/Accepted at 1")
	w.awaitAccepted("mirror", "False/UnsupportedValue at 1: spec.rules[0]: the filter RequestMirror is not translated")
	assert.Contains(t, w.routeCondition("web", gatewayv1.RouteConditionResolvedRefs), "False/BackendNotFound")
	for _, url := range urls {
		w.awaitAnswers(url+"/split", "other:v1", "web:v1")
		for _, c := range []struct{ method, host, path, team, want string }{
			{"GET", "", "/", "", "200 web:v1"}, {"GET", "", "/a", "", "200 web:v1"}, {"GET", "", "/a/b", "", "200 other:v1"}, {"GET", "", "/ab", "", "200 web:v1"},
			{"GET", "", "/", "red", "200 other:v1"}, {"GET", "", "/", "reddish", "200 web:v1"}, {"POST", "", "/", "red", "200 web:v1"}, {"GET", "", "/?v=2", "", "200 other:v1"},
			{"GET", "a.example", "/", "", "200 other:v1"}, {"GET", "shop.example", "/a/b", "", "200 web:v1"}, {"GET", "", "/mirror", "", "200 web:v1"},
			{"GET", "", "/marked", "", "200 web:v1 blue one"}, {"GET", "", "/old/x?y=1", "", "301 https://site.test/old/x?y=1"}, {"GET", "", "/nothing", "", "500"},
		} {
			request, err := http.NewRequestWithContext(w.ctx, c.method, url+c.path, nil)
			require.NoError(t, err)
			if request.Host, request.Header["X-Team"] = c.host, []string{c.team}; c.host == "" {
				request.Host = "site.test"
			}
			response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			got := fmt.Sprint(response.StatusCode)
			for _, name := range []string{"X-Image", "X-Lane", "X-Added", "Location"} {
				got += " " + response.Header.Get(name)
			}
			assert.Equal(t, c.want, strings.Join(strings.Fields(got), " "), c)
		}
		assert.InDelta(t, 25, w.shares(url + "/split")["other:v1"], 2)
	}

	// Other namespaces need the listener's leave to attach, and a ReferenceGrant for a backend.
	foreign := strings.Replace(routeWith("foreign", "rules: [{matches: [{path: {value: /foreign}}], backendRefs: [{name: other, port: 80, namespace: "+w.namespace+"}]}]"),
		"{name: edge}", "{name: edge, namespace: "+w.namespace+"}", 1)
	guest := newWorld(t, "none")
	guest.apply(foreign)
	guest.awaitAccepted("foreign", "False/NotAllowedByListeners")
	guest.kubectl("label", "namespace", guest.namespace, holdLabel+"=on-change", "--overwrite")
	guest.awaitAccepted("foreign", "True/Accepted")
	assert.Contains(t, guest.routeCondition("foreign", gatewayv1.RouteConditionResolvedRefs), "False/RefNotPermitted")
	w.awaitAnswers(urls[0]+"/foreign", "nobody")
	w.apply(fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, metadata: {name: guest},
		spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: %s}], to: [{group: "", kind: Service, name: other}]}}`, guest.namespace))
	w.awaitAnswers(urls[0]+"/foreign", "other:v1")
	guest.patch(write.HTTPRoute, "foreign", `{"spec":{"parentRefs":null}}`)
	w.awaitAnswers(urls[0]+"/foreign", "web:v1")
	w.eventually(func(t *assert.CollectT) {
		assert.Empty(t, guest.routeCondition("foreign", gatewayv1.RouteConditionAccepted))
	})
}

func TestARouteThatAPISIXRefusesKeepsItsLastGoodFormBesideTheOthers(t *testing.T) {
	w, urls := behindAnyAPISIX(t, backed("web", 1)+backed("other", 1)+sandbox.Route("web", "web"))
	w.awaitAccepted("web", "True/Accepted at 1")
	w.kubectl("patch", "httproute", "web", "--subresource=status", "--type=json", "-p", `[{"op":"add","path":"/status/parents/0","value":{"controllerName":"example.com/theirs",
		"parentRef":{"name":"edge"},"conditions":[{"type":"Accepted","status":"True","reason":"Theirs","message":"","lastTransitionTime":"2020-01-01T00:00:00Z"}]}}]`)
	theirs := func() string { return w.kubectl("get", "httproute", "web", "-o", "jsonpath={.status.parents[0]}") }
	before := theirs()

	w.patch(write.HTTPRoute, "web", addRefusedFilter)
	w.awaitAccepted("web", "False/SyncFailed at 2: ServerAddr: ")
	assert.Equal(t, len(urls), strings.Count(w.routeCondition("web", gatewayv1.RouteConditionAccepted), "failed to check the configuration of plugin response-rewrite"))
	w.awaitProxy(v1alpha1.ConditionSynced, "False/SyncFailed: HTTPRoute "+w.namespace+"/web was refused")
	w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, available)

	// Other routes still change, and the held one follows its pods.
	w.apply(routeWith("other", "rules: [{matches: [{path: {value: /other}}], backendRefs: [{name: other, port: 80}]}]"))
	w.setImage("web:v2")
	w.awaitAccepted("other", "True/Accepted at 1")
	for _, url := range urls {
		w.awaitAnswers(url+"/other", "other:v1")
		w.awaitAnswers(url, "web:v2")
	}

	w.patch(write.HTTPRoute, "web", removeFilter)
	w.awaitAccepted("web", "True/Accepted at 3")
	w.awaitProxy(v1alpha1.ConditionSynced, "True/Synced")
	assert.Equal(t, before, theirs())
}

func TestEachWayThatAnAPISIXInstanceFailsIsNamedAndRecoveredFrom(t *testing.T) {
	t.Parallel()
	w, instances := behindAPISIX(t, backed("web", 1)+sandbox.Route("web", "web"), false)
	a, b, c := instances[0], instances[1], instances[2]
	w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, available+": 3/3")
	edits := 0
	// edit changes the route, and waits until some instances have that.
	edit := func(reaching ...*instance) {
		edits++
		w.patch(write.HTTPRoute, "web", fmt.Sprintf(`[{"op":"add","path":"/spec/rules/0/filters","value":[
			{"type":"RequestHeaderModifier","requestHeaderModifier":{"set":[{"name":"x-lane","value":"e%d"}]}}]}]`, edits))
		for _, i := range reaching {
			w.awaitAnswers(i.url, fmt.Sprint("web:v1 e", edits))
		}
	}
	recovered := func() {
		w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, available)
		for _, i := range instances {
			w.awaitAnswers(i.url, fmt.Sprint("web:v1 e", edits))
		}
	}

	a.stop()
	w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, unavailable+a.host+": refuses connections")
	edit(b, c)
	w.serveInstance(a, false)
	recovered()
	assert.Regexp(t, `Warning +DataPlaneInstanceUnavailable +\w+ +sluice +`+a.host+": refuses connections", w.kubectl("describe", "gatewayproxy", "edge"), "once, and on the object")

	// A push that stalls on its way, and lands after newer ones.
	proceed, landed := make(chan struct{}), make(chan int, 64)
	letGo := sync.OnceFunc(func() { close(proceed) })
	defer letGo()
	b.fault.Store(new(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			landed <- stall(r, proceed, b.Admin)
			return
		}
		b.Admin(answer, r)
	})))
	edit(a, c)
	w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, unavailable+b.host+": does not answer within 5s")
	b.fault.Store(nil)
	edit(a, b, c)
	letGo()
	assert.Equal(t, http.StatusBadRequest, <-landed)
	recovered()

	c.Restart("")
	recovered()

	w.setKey("wrong-" + adminKey)
	w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, unavailable)
	w.awaitEvents(a.host+": refuses the admin key", b.host+": refuses the admin key", c.host+": refuses the admin key")
	edit()
	w.awaitAccepted("web", fmt.Sprint("Unknown/Pending at ", edits+1))
	w.kubectl("delete", "secret", "admin")
	w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, "Unknown/SecretUnusable: spec.apisix.adminKey: there is no Secret admin")
	w.setKey(adminKey)
	recovered()

	// Answers that name no route, and echo the request.
	for i, body := range map[*instance]string{a: "<html>%s</html>", b: `{"error_msg": "odd %s"}`} {
		i.fault.Store(new(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodHead {
				i.Admin(answer, r)
			} else {
				http.Error(answer, fmt.Sprintf(body, r.Header.Get("X-Api-Key")), http.StatusBadRequest)
			}
		})))
	}
	edit(c)
	w.awaitEvents(a.host+": answers 400 with a body that is not APISIX's JSON", b.host+": answers 400: odd [secret]")
	w.awaitProxy(v1alpha1.ConditionSynced, "False/SyncFailed")
	visible := w.kubectl("get", "gatewayproxies,httproutes,events", "-o", "yaml")
	a.fault.Store(nil)
	b.fault.Store(nil)
	recovered()

	pushes := a.pushes.Load()
	w.consistently(func() { assert.Equal(t, pushes, a.pushes.Load(), "nothing is pushed at rest") })
	temporal, err := box.DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	id := cluster.GatewaySyncID(activities.Key{Namespace: w.namespace, Name: "edge"})
	history := w.history(temporal, id)
	w.record("gatewaysync", id, history)
	assert.NotContains(t, visible+history.String()+w.logOf(worker), adminKey)

	w.kubectl("delete", "gatewayproxy", "edge")
	w.eventually(func(t *assert.CollectT) { assert.Empty(t, w.routeCondition("web", gatewayv1.RouteConditionAccepted)) })
}

func TestARejectionOutlastsTheWorkerAndClearsOnlyOnceEveryInstanceHasTheRoute(t *testing.T) {
	w, instances := behindAPISIX(t, app(1), false)
	w.awaitAccepted("web", "True/Accepted at 1")
	w.patch(write.HTTPRoute, "web", addRefusedFilter)
	w.awaitAccepted("web", "False/SyncFailed at 2")

	worker.Kill()
	for _, i := range instances {
		i.Restart("")
	}
	worker = w.startWorker("worker-after-" + w.namespace)
	for _, i := range instances {
		w.awaitAnswers(i.url, "web:v1")
	}

	instances[0].stop()
	w.patch(write.HTTPRoute, "web", removeFilter)
	w.awaitProxy(v1alpha1.ConditionSynced, "False/SyncFailed: "+instances[0].host)
	w.consistently(func() {
		assert.Contains(t, w.routeCondition("web", gatewayv1.RouteConditionAccepted), "False/SyncFailed at 2")
	})
	w.serveInstance(instances[0], false)
	w.awaitAccepted("web", "True/Accepted at 3")
}

func TestAnInstanceWithoutThePrometheusPluginRefusesMetricsButKeepsItsRoutes(t *testing.T) {
	t.Parallel()
	w, instances := behindAPISIX(t, backed("web", 1)+sandbox.Route("web", "web"), false)
	w.awaitAccepted("web", "True/Accepted at 1")
	instances[1].Restart("prometheus")
	for _, i := range instances {
		w.awaitAnswers(i.url, "web:v1")
	}
	w.startLoad(instances[0].url, instances[1].url)

	w.kubectl("patch", "gatewayproxy", "edge", "--type=merge", "-p", `{"spec":{"apisix":{"prometheus":true}}}`)
	w.awaitAccepted("web", "False/SyncFailed at 1: ServerAddr: "+instances[1].host)
	assert.Equal(t, 1, strings.Count(w.routeCondition("web", gatewayv1.RouteConditionAccepted), "unknown plugin [prometheus]"))
	w.consistently(func() { assert.Equal(t, []string{"web:v1"}, w.answers(w.client, instances[1].url)) })
	w.stopLoad()

	instances[1].Restart("")
	w.awaitAccepted("web", "True/Accepted at 1")
}

func TestAReleaseThroughAPISIXLosesNoRequest(t *testing.T) {
	w, urls := behindAnyAPISIX(t, app(2))
	w.kubectl("patch", "gatewayproxy", "edge", "--type=merge", "-p", `{"spec":{"apisix":{"prometheus":true}}}`)
	w.startLoad(urls...)
	w.adopt(setup{steps: "{weight: 25, " + byHeader + "}, {pause: {}}"})
	w.start("web:v2")
	assert.Equal(t, fmt.Sprintf("%d/%[1]d proxies confirmed", len(urls)), w.awaitPause(2).Confirmation.Message)
	for _, url := range urls {
		assert.InDelta(t, 25, w.shares(url)["web:v2"], 2)
		assert.Equal(t, []string{"web:v2"}, w.answers(w.client.With("x-canary", "yes"), url))
	}
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	assert.Len(t, w.rules("web"), 1)
}

func TestAReleaseWaitsForEveryAPISIXInstanceAndStopsAtARejection(t *testing.T) {
	t.Parallel()
	w, instances := behindAPISIX(t, app(2), false)
	late := instances[1]
	// The last instance joins later, and lacks the plugin that splits.
	w.patch(write.GatewayProxy, "edge", fmt.Sprintf(`{"spec":{"instances":{"addresses":[%q,%q]}}}`, instances[0].host, late.host))
	w.startLoad(instances[0].url, late.url)
	w.adopt(setup{steps: "{pause: {}}, {weight: 50}, {pause: {}}"})
	w.start("web:v2")
	w.awaitPause(1)

	late.fault.Store(new(http.HandlerFunc(func(answer http.ResponseWriter, _ *http.Request) { answer.WriteHeader(http.StatusBadGateway) })))
	w.sluice("promote", "web")
	w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, unavailable+late.host)
	w.awaitLagging(v1alpha1.StageShifting, late.host)
	w.consistently(func() { assert.Equal(t, v1alpha1.StageShifting, w.status().Release.Stage) })

	instances[2].Restart("traffic-split")
	w.patch(write.GatewayProxy, "edge", fmt.Sprintf(`[{"op":"add","path":"/spec/instances/addresses/-","value":%q}]`, instances[2].host))
	assert.Contains(t, w.awaitPhase(v1alpha1.PhaseAborting, "").Release.Unwind.Message, "ServerAddr: "+instances[2].host+", Error: unknown plugin [traffic-split]")
	late.fault.Store(nil)
	w.awaitAborted()
	for _, i := range instances {
		assert.Equal(t, []string{"web:v1"}, w.answers(w.client, i.url))
	}
}

func TestWhatKeepsAPushFromAPISIXShowsOnTheGatewayProxy(t *testing.T) {
	t.Parallel()
	w, instances := behindAPISIX(t, backed("web", 1)+sandbox.Route("web", "web"), false)
	w.awaitAccepted("web", "True/Accepted at 1")
	w.kubectl("patch", "configmap", "edge-apisix-state", "-p", `{"immutable":true}`)
	w.patch(write.HTTPRoute, "web", `{"spec":{"hostnames":["a.example"]}}`)
	w.awaitProxy(v1alpha1.ConditionSynced, "False/SyncFailed: ConfigMap edge-apisix-state cannot be written")
	w.awaitAccepted("web", "Unknown/Pending at 2")
	w.kubectl("delete", "configmap", "edge-apisix-state")
	w.awaitAccepted("web", "True/Accepted at 2")
	w.awaitProxy(v1alpha1.ConditionSynced, "True/Synced")

	proxyPort, adminPort := box.GatewayPorts()
	pushes := instances[0].pushes.Load()
	w.apply(fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: second}, spec: {gatewayClassName: apisix, listeners: [{name: http, protocol: HTTP, port: %d}]}}`, proxyPort))
	w.apply(fmt.Sprintf(`{apiVersion: sluice.dev/v1alpha1, kind: GatewayProxy, metadata: {name: second},
		spec: {gateway: second, instances: {addresses: [%q]}, apisix: {adminKey: {name: admin, key: key}, adminPort: %d}}}`, instances[0].host, adminPort))
	w.eventually(func(t *assert.CollectT) {
		assert.Contains(t, get(w, api.Live.GatewayProxies, "second").Status.Availability(), "/edge already pushes to "+instances[0].host)
	})
	assert.Equal(t, pushes, instances[0].pushes.Load())
}

func TestAProbedGatewaysStatusNamesTheInstanceThatIsDown(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	up, down := w.startProxy(), w.startProxy()
	w.listProxies(up, down)
	w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, "Unknown/GatewayNotFound")
	w.apply(box.Gateway())
	w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, available+": 2/2")
	down.Kill()
	w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, unavailable+down.Address+": refuses connections")
	w.awaitEvents("DataPlaneInstanceUnavailable: " + down.Address)
	w.listProxies(up)
	w.awaitProxy(v1alpha1.ConditionDataPlaneAvailable, available+": 1/1")
}
