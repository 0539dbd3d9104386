package traffic

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/ingress"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

const (
	kgateway = "kgateway.dev/kgateway"
	linkerd  = "linkerd.io/policy-controller"
	toWeb    = "{backendRefs: [{name: web, port: 80, weight: 1}]}"
)

func grpcRoute(t *testing.T, parents string) *store {
	t.Helper()
	return newStore(t, gatewayapi.DecodeGRPCRoute, "{parentRefs: ["+parents+"], rules: ["+toWeb+"]}")
}

func TestTheGRPCProbeHasTheFormThatItsGatewaysTake(t *testing.T) {
	const edge, mesh = "{name: edge}", "{group: '', kind: Service, name: web}"
	for name, c := range map[string]struct {
		store           *store
		empty, filtered bool
	}{
		"kgateway":              {grpcRoute(t, edge).on(kgateway), false, true},
		"Contour":               {grpcRoute(t, edge).on("projectcontour.io/gateway-controller"), false, true},
		"AWS":                   {grpcRoute(t, edge).on(aws), true, false},
		"Kong":                  {grpcRoute(t, edge).on(kong), true, false},
		"an unknown one":        {grpcRoute(t, edge).on(unknown), true, false},
		"Linkerd":               {grpcRoute(t, mesh).on(linkerd), false, false},
		"kgateway with Linkerd": {grpcRoute(t, edge+", "+mesh).on(kgateway, linkerd), false, false},
	} {
		require.NoError(t, c.store.apply(editOf(t, "web", "weight: 5")))
		rules := c.store.rules()
		assert.Equal(t, c.empty, slices.ContainsFunc(rules, func(rule route.Fields) bool { return rule["backendRefs"] == nil }), name)
		assert.Equal(t, c.filtered, slices.ContainsFunc(rules, func(rule route.Fields) bool { return rule["filters"] != nil }), name)
		_, carried := c.store.probe()
		assert.Equal(t, c.empty || c.filtered, carried, name)
		c.store.undo("web")
		assert.Len(t, c.store.rules(), 1, name)
	}
}

func TestWhatAGatewayLacksIsRefusedWhateverTheRouteSays(t *testing.T) {
	const all = "HTTPRouteRequestMirror,HTTPRouteRequestPercentageMirror,HTTPRouteBackendRequestHeaderModification"
	for _, c := range []struct {
		store         *store
		split, saying string
	}{
		{httpRoute(t, toWeb).on(traefik), "mirror: 100", "HTTPRouteRequestMirror, which Traefik does not have"},
		{httpRoute(t, toWeb).on("projectcontour.io/gateway-controller"), "mirror: 20", "HTTPRouteRequestPercentageMirror, which Contour does not have"},
		{httpRoute(t, toWeb).on(aws), byHeader + ", " + withMark, "which AWS Load Balancer Controller does not have"},
		{grpcRoute(t, "").on(kong), byHeader + ", " + withMark, "which Kong does not have"},
		{httpRoute(t, "{backendRefs: [{name: web}, {name: a}, {name: b}, {name: c}, {name: d}]}").on(aws), "weight: 5", "within the limit of 5"},
	} {
		require.ErrorContains(t, c.store.vouchedFor(all).apply(editOf(t, "web", c.split)), c.saying)
		assert.NotRegexp(t, "Mirror|x-lane", fmt.Sprint(c.store.rules()), "not even on the probe's rules")
	}
	later := httpRoute(t, toWeb).on(traefik)
	later.classes[0].Features = []string{"HTTPRouteRequestMirror"}
	require.NoError(t, later.apply(editOf(t, "web", "mirror: 100")), "a later version may announce it")
	require.NoError(t, httpRoute(t, toWeb).on(profile.IstioController).apply(editOf(t, "web", "mirror: 20")), "Istio announces nothing")
}

func TestTheProbeMeetsAFilterBeforeOrWithTheUsersRequests(t *testing.T) {
	reach := func(s *store) string { return fmt.Sprint(s.rules()[len(s.rules())-1]["filters"]) }
	s := httpRoute(t, toWeb).on(unknown).vouchedFor("HTTPRouteRequestMirror")
	require.NoError(t, s.apply(editOf(t, "web", "weight: 0")))
	assert.Contains(t, reach(s), "RequestMirror")
	assert.Nil(t, s.rules()[0]["filters"])

	for split, want := range map[string]string{"weight: 0": "<nil>", "mirror: 10": "RequestMirror", byHeader + ", " + withMark: "x-lane"} {
		s := httpRoute(t, toWeb).on(profile.IstioController)
		require.NoError(t, s.apply(editOf(t, "web", "weight: 0")))
		require.NoError(t, s.apply(editOf(t, "web", split)))
		assert.Contains(t, reach(s), want)
	}
}

func TestOnKongTheProbeHasTheRoutesTimeouts(t *testing.T) {
	s := httpRoute(t, "{timeouts: {backendRequest: 5s}, backendRefs: [{name: web}]}").on(kong)
	require.NoError(t, s.apply(editOf(t, "web", "weight: 5")))
	require.Len(t, s.rules(), 3)
	for _, rule := range s.rules() {
		assert.Equal(t, route.Fields{"backendRequest": "5s"}, rule["timeouts"])
	}
}

func TestACanaryIngressCopiesItsBalancingAndNothingThatReachesOthers(t *testing.T) {
	const backend = "{service: {name: web}}"
	s := newStore(t, ingress.Decode, "{defaultBackend: "+backend+", rules: [{http: {paths: [{path: /, backend: "+backend+"}]}}]}")
	users := route.Ensure(s.objects["r"], "metadata", "annotations")
	for _, key := range []string{"upstream-hash-by", "load-balance", "service-upstream", "auth-tls-secret", "stream-snippet"} {
		users["nginx.ingress.kubernetes.io/"+key] = "x"
	}
	require.NoError(t, s.apply(editOf(t, "web", "weight: 5")))
	canary := s.objects["r-web-canary"]
	assert.Nil(t, route.Map(canary, "spec")["defaultBackend"])
	for key, want := range map[string]any{"upstream-hash-by": "x", "load-balance": "x", "service-upstream": "x", "auth-tls-secret": nil, "stream-snippet": nil} {
		assert.Equal(t, want, route.Map(canary, "metadata", "annotations")["nginx.ingress.kubernetes.io/"+key], key)
	}

	alone := newStore(t, ingress.Decode, "{defaultBackend: "+backend+"}")
	assert.ErrorContains(t, alone.route().Check("web", editOf(t, "web", "").Splits[0]), "only spec.defaultBackend leads to Service web")
}

func edgeWith(t *testing.T, conditions string) *gatewayv1.Gateway {
	t.Helper()
	return parse[gatewayv1.Gateway](t,
		"{metadata: {namespace: shop, name: edge}, spec: {listeners: [{protocol: HTTP}]}, status: {addresses: [{value: 192.0.2.1}], conditions: ["+conditions+"]}}")
}

// tallied returns the tally of a claim on a route of one parent, whose status has some conditions before the edit and some after it.
func tallied(t *testing.T, claim v1alpha1.ClaimState, controller, parent, before, after string, gateway Gateway, reply Reply) v1alpha1.Confirmation {
	t.Helper()
	s := newStore(t, gatewayapi.DecodeHTTPRoute, "{parentRefs: ["+parent+"], rules: ["+toWeb+", {backendRefs: [{name: cart, port: 80}]}]}")
	setStatus := func(conditions string) {
		generation := route.Map(s.objects["r"], "metadata")["generation"]
		status := parse[route.Fields](t, fmt.Sprintf("{parents: [{controllerName: %s, parentRef: %s, conditions: [%s]}]}", controller, parent, conditions))
		for _, entry := range route.List(*status, "parents") {
			if route.Map(entry, "parentRef")["kind"] == "Service" {
				route.Map(entry, "parentRef")["group"] = "core"
				continue
			}
			for _, condition := range route.List(entry, "conditions") {
				condition["observedGeneration"] = generation
			}
		}
		s.objects["r"]["status"] = *status
	}
	setStatus(before)
	require.NoError(t, s.apply(editOf(t, "web", byHeader)))
	if s.objects["r"]["status"] = nil; after == "unchanged" {
		s.objects["r"]["status"] = *parse[route.Fields](t, "{parents: [{controllerName: "+controller+", parentRef: "+parent+"}]}")
	} else {
		setStatus(after)
	}

	routing := claimed(t, claim)
	routing.Namespace, routing.Spec.Claims[0].Routes[0].Name, routing.Spec.Claims[0].Strategy = "shop", "r", editOf(t, "web", byHeader).Splits[0].Strategy
	snapshot, key := Snapshot{Routing: routing, Routes: []*route.Route{s.route()}}, edgeKey
	key.Namespace = "shop"
	if gateway.Gateway == nil {
		gateway.Gateway = edgeWith(t, "")
	}
	probePlan := PlanProbes(snapshot, Topology{Gateways: map[route.ParentKey]Gateway{key: gateway}, Backends: map[string]Endpoints{"web-canary": {
		parse[corev1.Service](t, "spec: {ports: [{port: 80}]}"),
		[]*discoveryv1.EndpointSlice{parse[discoveryv1.EndpointSlice](t, "{ports: [{port: 80}], endpoints: [{addresses: [192.0.2.9]}]}")},
	}}})
	now, replies := time.Unix(1000, 0), slices.Repeat([]Reply{reply}, len(probePlan.Questions))
	routing.Status = Status(snapshot, probePlan, replies, now)
	return *Status(snapshot, probePlan, replies, now.Add(time.Minute)).Confirmation
}

const accepted = "{type: Accepted, status: 'True'}"

func TestWhatAGatewayHasDroppedIsNotConfirmed(t *testing.T) {
	const (
		dropped = accepted + ", {type: PartiallyInvalid, status: 'True', message: 'Dropped Rule(s) [%s]'}"
		missing = accepted + ", {type: ResolvedRefs, status: 'False', reason: BackendNotFound, message: 'service shop/%s not found'}"
	)
	probed := Gateway{Proxies: []*v1alpha1.GatewayProxy{parse[v1alpha1.GatewayProxy](t, "spec: {instances: {addresses: [192.0.2.2]}}")}}
	for name, c := range map[string]struct {
		controller, before, after string
		want                      v1alpha1.Result
	}{
		"nothing":                         {unknown, accepted, accepted, v1alpha1.ResultConfirmed},
		"no word on the change yet":       {unknown, accepted, "unchanged", v1alpha1.ResultPending},
		"a dropped rule":                  {unknown, accepted, fmt.Sprintf(dropped, "2"), v1alpha1.ResultRejected},
		"one that was dropped before":     {unknown, fmt.Sprintf(dropped, "1"), fmt.Sprintf(dropped, "1"), v1alpha1.ResultConfirmed},
		"and another":                     {unknown, fmt.Sprintf(dropped, "1"), fmt.Sprintf(dropped, "1 2"), v1alpha1.ResultRejected},
		"the canary is unresolved":        {unknown, accepted, fmt.Sprintf(missing, "web-canary"), v1alpha1.ResultPending},
		"something is":                    {unknown, accepted, accepted + ", {type: ResolvedRefs, status: 'False'}", v1alpha1.ResultPending},
		"another Service is":              {unknown, accepted, fmt.Sprintf(missing, "cart"), v1alpha1.ResultConfirmed},
		"Istio's word for a bad filter":   {profile.IstioController, accepted, accepted + ", {type: ResolvedRefs, status: 'False', reason: InvalidFilter}", v1alpha1.ResultRejected},
		"Kong's":                          {kong, accepted, accepted + ", {type: Programmed, status: 'False', reason: TranslationError}", v1alpha1.ResultRejected},
		"Kong has yet to program it":      {kong, accepted, accepted + ", {type: Programmed, status: 'False', reason: Pending}", v1alpha1.ResultConfirmed},
		"kgateway's word for a bad match": {kgateway, accepted, accepted + ", {type: kgateway.dev/Programmed, status: 'False', reason: RouteRuleDropped}", v1alpha1.ResultRejected},
	} {
		tally := func(state v1alpha1.ClaimState) v1alpha1.Result {
			return tallied(t, state, c.controller, "{name: edge}", c.before, c.after, probed, Reply{Result: Current}).Result
		}
		assert.Equal(t, c.want, tally(v1alpha1.ClaimSplitting), name)
		assert.Equal(t, v1alpha1.ResultConfirmed, tally(v1alpha1.ClaimWithdrawn), "%s: an abort waits for none of it", name)
	}
}

func TestLinkerdsStatusHasNoGenerationAndAnotherGroup(t *testing.T) {
	for after, want := range map[string]v1alpha1.Result{accepted: v1alpha1.ResultUnverifiable, "{type: Accepted, status: 'False'}": v1alpha1.ResultRejected} {
		assert.Equal(t, want, tallied(t, v1alpha1.ClaimSplitting, linkerd, "{group: '', kind: Service, name: web}", accepted, after, Gateway{}, Reply{}).Result)
	}
}

func TestALoadBalancerIsAskedAtItsAddressAndThenGivenTime(t *testing.T) {
	for result, want := range map[ProbeResult]v1alpha1.Result{
		Current: v1alpha1.ResultUnverifiable, Silent: v1alpha1.ResultPending, Behind: v1alpha1.ResultPending, Blocked: v1alpha1.ResultUnverifiable,
	} {
		tally := tallied(t, v1alpha1.ClaimSplitting, aws, "{name: edge}", accepted, accepted, Gateway{Profile: profile.Of(aws)}, Reply{Result: result})
		assert.Equal(t, want, tally.Result, result)
		assert.EqualValues(t, 1, tally.Expected, result)
	}
}

func TestTimeDoesNotStandInForALoadBalancerThatHasStoppedUpdating(t *testing.T) {
	stuck := Gateway{Gateway: edgeWith(t, "{type: Accepted, status: 'False', reason: Invalid, message: unsupported filter}"), Profile: profile.Of(aws)}
	for _, state := range []v1alpha1.ClaimState{v1alpha1.ClaimSplitting, v1alpha1.ClaimWithdrawn} {
		tally := tallied(t, state, aws, "{name: edge}", accepted, accepted, stuck, Reply{Result: Blocked})
		assert.Equal(t, v1alpha1.ResultPending, tally.Result)
		assert.Contains(t, tally.Message, "Gateway shop/edge is not accepted by its controller, so it applies no changes: Invalid unsupported filter")
	}
	unseen := tallied(t, v1alpha1.ClaimWithdrawn, aws, "{name: edge}", accepted, "unchanged", Gateway{Profile: profile.Of(aws)}, Reply{Result: Blocked})
	assert.Equal(t, v1alpha1.ResultPending, unseen.Result, "nor for one that has not read the route")
}

func TestAMeshsClientsLoadBothSidesWhateverTheWeight(t *testing.T) {
	const mesh = "{group: '', kind: Service, name: web}"
	for _, weight := range []string{"weight: 0", "weight: 100"} {
		for name, s := range map[string]*store{
			"GRPCRoute":      grpcRoute(t, mesh),
			"HTTPRoute":      newStore(t, gatewayapi.DecodeHTTPRoute, "{parentRefs: ["+mesh+"], rules: ["+toWeb+", "+toWeb+"]}"),
			"VirtualService": virtualService(t, "http: [{route: [{destination: {host: web}}]}]"),
		} {
			before := route.Clone(s.spec())
			require.NoError(t, s.apply(editOf(t, "web", weight)))
			preload, backends := route.List(s.spec(), "http"), "route"
			if len(preload) == 0 {
				preload, backends = s.rules()[len(s.rules())-1:], "backendRefs"
			}
			assert.Regexp(t, "(?i)sluice.*preload|preload.*sluice", fmt.Sprint(preload[0]), name)
			assert.Regexp(t, `^\[map\[.*:web\b.* weight:1\] map\[.*:web-canary\b.* weight:1\]\]$`, fmt.Sprint(preload[0][backends]), name)
			s.undo("web")
			assert.Equal(t, before, s.spec(), name)
		}
	}
}
