package traffic

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/ingress"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

func httpRoute(t *testing.T, rules string) *store {
	t.Helper()
	return newStore(t, gatewayapi.DecodeHTTPRoute, "{rules: ["+rules+"]}")
}

func virtualService(t *testing.T, spec string) *store {
	t.Helper()
	return newStore(t, istio.DecodeVirtualService, "{hosts: [web], "+spec+"}")
}

func (s *store) rules() []route.Fields { return route.List(s.spec(), "rules") }

func (s *store) probe() (route.Probe, bool) {
	r := s.route()
	edit, _ := r.EditBy("web")
	return r.Probe(r, edit)
}

func weights(rule route.Fields) string {
	var parts []string
	for _, b := range route.List(rule, "backendRefs") {
		parts = append(parts, fmt.Sprint(b["name"], "=", b["weight"]))
	}
	return strings.Join(parts, " ")
}

func TestSplitting(t *testing.T) {
	for refs, want := range map[string]string{
		"{name: web, weight: 1}":                                   "web=75 web-canary=25",
		"{name: web, weight: 0}":                                   "web=0",
		"{name: web, weight: 0}, {name: other, weight: 1}":         "web=0 web-canary=0 other=100",
		"{name: other, weight: 1}, {name: web, weight: 4}":         "other=100 web-canary=100 web=300",
		"{name: web, weight: 5000}, {name: other, weight: 1}":      "web=3750 web-canary=1250 other=1",
		"{name: web, weight: 1000000}":                             "web=750000 web-canary=250000",
		"{name: web, namespace: shop, kind: Service, weight: 1}":   "web=75 web-canary=25",
		"{name: web, namespace: elsewhere, weight: 1}":             "web=1",
		"{name: web, group: x.io, kind: ServiceImport, weight: 1}": "web=1",
	} {
		s := httpRoute(t, "{backendRefs: ["+refs+"]}")
		require.NoError(t, s.apply(editOf(t, "web", "weight: 25")))
		assert.Equal(t, want, weights(s.rules()[0]), refs)
	}
}

func TestCheckNamesWhatCannotBeSplit(t *testing.T) {
	const (
		web     = "backendRefs: [{name: web, port: 80}]"
		toWeb   = "route: [{destination: {host: web}}]"
		byPath  = "matches: [{path: {value: /a/b}}]"
		rewrite = "filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch}}}]"
	)
	basic := func(s *store) *store {
		s.classes = []route.Class{{Name: "GatewayClass basic", Features: []string{"HTTPRouteRequestMirror"}}}
		return s
	}
	nginx := func(siblings string) *store {
		s := newStore(t, ingress.Decode, "{rules: [{http: {paths: [{backend: {service: {name: web}}}]}}]}")
		s.objects[siblings] = *parse[route.Fields](t, "metadata: {name: "+siblings+"}")
		return s
	}
	for _, c := range []struct {
		store                 *store
		split, reason, saying string
	}{
		{httpRoute(t, "{backendRefs: [{name: web, weight: 1}, {name: other, weight: 900000}]}"), "", "RouteWeightsTooWide", "at least 1/10000"},
		{httpRoute(t, "{backendRefs: ["+strings.Repeat("{name: other}, ", 15)+"{name: web}]}"), "", "NoRoomForCanary", "16 backendRefs"},
		{httpRoute(t, strings.Repeat("{matches: [{method: GET}]},", 15)+"{"+web+"}"), byHeader, "NoRoomForMatch", "move some rules"},
		{httpRoute(t, "{name: main, "+web+"}"), byHeader, "", v1alpha1.AnnotationCopyNamedRules},
		{httpRoute(t, "{matches: [{path: {value: /a}}], "+rewrite+", "+web+"}"), byPath, "", "replaces its path's prefix"},
		{httpRoute(t, "{matches: [{path: {type: RegularExpression, value: /.*}}], "+web+"}"), byPath, "", "is a regular expression"},
		{httpRoute(t, "{matches: [{headers: [{type: RegularExpression, name: x-canary, value: .*}]}], "+web+"}"), byHeader, "", "already tests x-canary"},
		{httpRoute(t, "{matches: [{path: {value: /a/b}}, {path: {value: /c}}], "+web+"}"), byPath, "", "a rule of its own"},
		{httpRoute(t, "{"+web+"}"), "matches: [{headers: [{name: Cookie, value: a}], cookies: [{name: b, value: c}]}]", "", "tests header cookie twice"},
		{basic(httpRoute(t, "{"+web+"}")), "mirror: 50", "", "HTTPRouteRequestPercentageMirror, which GatewayClass basic does not announce"},
		{basic(httpRoute(t, "{filters: [{type: RequestMirror}], "+web+"}")), "mirror: 100", "", "HTTPRouteRequestMultipleMirrors"},
		{basic(httpRoute(t, "{"+web+"}")), "weight: 5, " + withMark, "", "HTTPRouteBackendRequestHeaderModification"},
		{basic(httpRoute(t, "{"+web+"}")), "matches: [{queryParams: [{name: a, value: b}]}]", "", "HTTPRouteQueryParamMatching"},
		{newStore(t, gatewayapi.DecodeGRPCRoute, "{rules: [{"+web+"}]}"), "matches: [{path: {value: /a/b/c}}]", "", "/package.Service/Method"},
		{virtualService(t, "tcp: [{"+toWeb+"}]"), byHeader, "", "split only by weight"},
		{virtualService(t, "http: [{mirror: {host: log}, "+toWeb+"}]"), "mirror: 5", "", "write it as `mirrors`"},
		{virtualService(t, "http: [{match: [{uri: {prefix: /a}}], rewrite: {uri: /}, "+toWeb+"}]"), byPath, "", "rewrites its path's prefix"},
		{virtualService(t, "http: [{match: [{uri: {regex: /.*}}], "+toWeb+"}]"), byPath, "", "already tests uri"},
		{virtualService(t, "http: [{route: [{destination: {host: web.elsewhere.svc.cluster.local}}]}, {redirect: {uri: /}}]"), "", "RouteMissesService", "no backend"},
		{httpRoute(t, "{"+web+"}"), "matches: [{path: {value: /a/../b}}]", "", "a . or .. segment"},
		{beside(httpRoute(t, "{"+web+"}"), httpRoute(t, "{matches: [{headers: [{name: x-team, value: red}]}]}")), byHeader, "", "would take requests from HTTPRoute r"},
		{beside(virtualService(t, "http: [{"+toWeb+"}]"), virtualService(t, "")), byHeader, "", "would take requests from VirtualService r"},
		{nginx("unrelated"), "matches: [{headers: [{name: a, value: b@example.com}]}]", "", "ingress-nginx ignores"},
		{nginx("r-web-canary"), "", "CanaryIngressTaken", "rename or delete the existing Ingress"},
		{basic(nginx("unrelated")), "", "", "NginxCanary"},
		{nginx("unrelated"), "matches: [{headers: [{name: a, value: b}]}, {headers: [{name: c, value: d}]}]", "", "match 2 is too complex"},
		{nginx("unrelated"), "matches: [{cookies: [{name: a, value: b}]}]", "", "the value `always`"},
	} {
		var problem *stall.Problem
		if assert.ErrorAs(t, c.store.route().Check("web", editOf(t, "web", c.split).Splits[0]), &problem, c.saying) {
			if c.reason == "" {
				c.reason = route.ReasonUnsupported
			}
			assert.Equal(t, c.reason, problem.Reason)
			assert.Contains(t, problem.Message, c.saying)
		}
	}
}

func beside(s, rival *store) *store {
	s.rivals = append(s.rivals, rival.route())
	return s
}

func TestAPathMatchLeavesAnotherRoutesPathAlone(t *testing.T) {
	s := beside(httpRoute(t, "{backendRefs: [{name: web}]}"), httpRoute(t, "{matches: [{path: {value: /cart}}]}"))
	require.NoError(t, s.apply(editOf(t, "web", "matches: [{path: {value: /cart/beta}}, {path: {value: /beta}}]")))
	assert.Equal(t, *parse[[]any](t, "[{path: {type: PathPrefix, value: /beta}}]"), s.rules()[1]["matches"])
}

func TestRoutesCompeteOnTheSameHostAndParent(t *testing.T) {
	own := parseRoute(t, "{metadata: {namespace: shop, uid: a}, spec: {hostnames: [a.example], parentRefs: [{name: edge, sectionName: http}]}}")
	for spec, want := range map[string]bool{
		"hostnames: [b.example, a.example], parentRefs: [{name: edge, namespace: shop}]":      true,
		"hostnames: [a.example], parentRefs: [{name: edge}]":                                  false,
		"hostnames: [a.example], parentRefs: [{name: edge, namespace: shop, sectionName: x}]": false,
		"hostnames: ['*.example'], parentRefs: [{name: edge, namespace: shop}]":               false,
	} {
		assert.Equal(t, want, own.Competes(parseRoute(t, "{metadata: {namespace: ads}, spec: {"+spec+"}}")), spec)
	}
}

func TestARoutesOwnerCanVouchForFeaturesAndNamedRules(t *testing.T) {
	s := httpRoute(t, "{name: main, backendRefs: [{name: web, port: 80}]}")
	s.classes = []route.Class{{Name: "silent"}}
	route.Ensure(s.objects["r"], "metadata", "annotations")[v1alpha1.AnnotationSupportedFeatures] = "Other, HTTPRouteRequestMirror"
	route.Ensure(s.objects["r"], "metadata", "annotations")[v1alpha1.AnnotationCopyNamedRules] = "true"
	require.NoError(t, s.apply(editOf(t, "web", "mirror: 100, "+byHeader)))
	assert.NotContains(t, s.rules()[1], "name", "names are unique")
}

func TestAModifierJoinsTheUsersOwnFilterAndTheProbeHasTheSame(t *testing.T) {
	s := httpRoute(t, `{backendRefs: [{name: web, filters: [{type: RequestHeaderModifier,
		requestHeaderModifier: {set: [{name: x-team, value: shop}], remove: [X-Lane]}}]}]}`)
	require.NoError(t, s.apply(editOf(t, "web", "weight: 5, "+withMark)))
	want := *parse[[]any](t, "[{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: x-team, value: shop}, {name: x-lane, value: 'on'}]}}]")
	assert.Equal(t, want, route.List(s.rules()[0], "backendRefs")[1]["filters"])
	assert.Equal(t, want, route.List(s.rules()[2], "backendRefs")[0]["filters"])

	require.NoError(t, s.apply(editOf(t, "web", "weight: 100")))
	assert.NotContains(t, fmt.Sprint(s.rules()), "x-lane", "the mark ends on every rule")
}

func TestAVirtualServicesTCPAndTLSRulesAreSplitAndItsProbeComesFirst(t *testing.T) {
	const toWeb = "[{route: [{destination: {host: web, port: {number: 80}}}]}]"
	s := virtualService(t, "gateways: [mesh, edge/public], tcp: "+toWeb+", tls: "+toWeb+", http: "+toWeb)
	before := route.Clone(s.spec())
	require.NoError(t, s.apply(editOf(t, "web", "weight: 25")))
	split := *parse[[]any](t, `[{route: [{destination: {host: web, port: {number: 80}}, weight: 75}, {destination: {host: web-canary, port: {number: 80}}, weight: 25}]}]`)
	assert.Equal(t, split, s.spec()["tcp"])
	assert.Equal(t, split, s.spec()["tls"])
	probe, carried := s.probe()
	assert.True(t, carried)
	assert.Equal(t, probe.Answer, route.Map(route.List(s.spec(), "http")[0], "redirect")["authority"])
	s.undo("web")
	assert.Equal(t, before, s.spec())
}

func TestWhatTheUserWritesMeanwhileSurvivesTheUndo(t *testing.T) {
	type backends = []route.Fields
	for name, c := range map[string]struct {
		edit func(list backends) backends
		want string
	}{
		"a weight in their own units":   {func(l backends) backends { l[2]["weight"] = int64(5); return l }, "web=4 other=5"},
		"a weight like those they saw":  {func(l backends) backends { l[2]["weight"] = int64(200); return l }, "web=4 other=2"},
		"one that does not divide":      {func(l backends) backends { l[2]["weight"] = int64(250); return l }, "web=400 other=250"},
		"a new backend":                 {func(l backends) backends { return append(l, route.Fields{"name": "new", "weight": int64(1)}) }, "web=4 other=1 new=1"},
		"the Service taken out":         {func(l backends) backends { return l[1:] }, "other=1"},
		"everything but the canary out": {func(l backends) backends { return l[1:2] }, "web=2"},
		"the canary taken out":          {func(l backends) backends { return backends{l[0], l[2]} }, "web=200 other=100"},
	} {
		s := httpRoute(t, "{backendRefs: [{name: web, weight: 4}, {name: other, weight: 1}]}")
		require.NoError(t, s.apply(editOf(t, "web", "weight: 50")))
		route.SetList(s.rules()[0], "backendRefs", c.edit(route.List(s.rules()[0], "backendRefs")))
		s.undo("web")
		assert.Equal(t, c.want, weights(s.rules()[0]), name)
	}
}

func TestTheProbesAnswerChangesWithTheIntentAndWithEveryRepairOfASplit(t *testing.T) {
	s := httpRoute(t, "{backendRefs: [{name: web, port: 80, weight: 1}]}")
	users, answers := s.spec(), map[string]bool{}
	for _, split := range []string{"weight: 10", "weight: 20", "weight: 20"} {
		s.objects["r"]["spec"] = users
		require.NoError(t, s.apply(editOf(t, "web", split)))
		probe, carried := s.probe()
		require.True(t, carried)
		assert.Equal(t, "web-canary", probe.Sides["web"].Service)
		answers[probe.Answer] = true
	}
	assert.Len(t, answers, 3)
}

func TestTheProbeIsLeftOutWhereThereIsNoRoom(t *testing.T) {
	const rule = "{backendRefs: [{name: web}]},"
	many := "{matches: [" + strings.Repeat("{method: GET},", 64) + "], backendRefs: [{name: web}]},"
	for rules, want := range map[string]bool{strings.Repeat(rule, 14): true, strings.Repeat(rule, 15): false, many + many: false} {
		s := httpRoute(t, rules)
		require.NoError(t, s.apply(editOf(t, "web", "weight: 5")))
		_, carried := s.probe()
		assert.Equal(t, want, carried)
	}
}

func TestFieldsThatAdmissionAddsToEveryRuleAreLeftAlone(t *testing.T) {
	s, edit := httpRoute(t, "{backendRefs: [{name: web}]}"), editOf(t, "web", "weight: 5, "+byHeader)
	require.NoError(t, s.apply(edit))
	for _, rule := range s.rules() {
		rule["timeouts"] = route.Fields{"request": "5s"}
	}
	require.NoError(t, s.apply(edit))
	assert.Equal(t, 1, s.writes)
	s.undo("web")
	assert.Len(t, s.rules(), 1)
}
