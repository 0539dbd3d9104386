package traffic

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/testing/proptest"
)

const (
	aws     = "gateway.k8s.aws/alb"
	kong    = "konghq.com/kic-gateway-controller"
	traefik = "traefik.io/gateway-controller"
	unknown = "example.com/gateway"
)

// on puts a route behind the gateways of some controllers.
func (s *store) on(controllers ...string) *store {
	for _, controller := range controllers {
		s.classes = append(s.classes, route.Class{Name: "GatewayClass edge", Profile: profile.Of(controller)})
	}
	return s
}

func (s *store) vouchedFor(features string) *store {
	route.Ensure(s.objects["r"], "metadata", "annotations")[v1alpha1.AnnotationSupportedFeatures] = features
	return s
}

func TestWeightsAreOnlyAsLargeAsTheGatewayNeeds(t *testing.T) {
	for _, c := range []struct {
		controllers []string
		web, other  int
		want        string
	}{
		{[]string{aws}, 1, 1, "web=75 web-canary=25 other=100"},
		// NGINX gives what is left after rounding to the last backend, so that one has a weight.
		{[]string{aws}, 100, 0, "web=75 other=0 web-canary=25"},
		{[]string{aws}, 10, 90, "web=75 web-canary=25 other=900"},
		{[]string{aws}, 2, 12, "web=75 web-canary=25 other=600"},
		{[]string{aws}, 33, 67, "web=248 web-canary=82 other=670"},
		{[]string{aws}, 5, 95, "give it at least 1/9 of the greatest weight in its rule$"},
		{[]string{unknown}, 5, 95, "or add LargeWeights to the route's annotation"},
		{[]string{unknown}, 1000, 3000, "web=750 web-canary=250 other=3000"},
		{[]string{traefik}, 1, 1, "web=75 web-canary=25 other=100"},
		{[]string{traefik}, 5, 95, "web=375 web-canary=125 other=9500"},
		{[]string{kong}, 1, 1, "web=7500 web-canary=2500 other=10000"},
		{[]string{kong}, 90, 10, "web=49140 web-canary=16380 other=7280"},
		{[]string{kong, aws}, 1, 1, "web=750 web-canary=249 other=999"},
	} {
		s := httpRoute(t, fmt.Sprintf("{backendRefs: [{name: web, weight: %d}, {name: other, weight: %d}]}", c.web, c.other)).on(c.controllers...)
		if err := s.apply(editOf(t, "web", "weight: 25")); err != nil {
			assert.Regexp(t, c.want, err.Error(), c)
		} else {
			assert.Equal(t, c.want, weights(s.rules()[0]), c)
		}
	}
	s := httpRoute(t, "{backendRefs: [{name: web, weight: 5}, {name: other, weight: 95}]}").on(unknown).vouchedFor(profile.LargeWeights)
	require.NoError(t, s.apply(editOf(t, "web", "weight: 25")))
}

func TestOnAnyRouteNoWeightIsAboveWhatTheGatewayTakes(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		gateway := rapid.SampledFrom(append([]profile.Profile{{}}, profile.All...)).Draw(t, "gateway")
		rules := rapid.SliceOfN(anyRule("r"), 1, 4).Draw(t, "rules")
		for _, rule := range rules {
			for i := range rule.backends {
				rule.backends[i].weight %= profile.SafeWeight + 1
			}
		}
		s := providers["HTTPRoute"].store(t, rules)
		s.classes = []route.Class{{Profile: gateway}}
		before := route.Clone(s.spec())
		// A split that is refused must leave the weights within the limit just the same.
		_ = s.apply(editOf(t, "web", fmt.Sprint("weight: ", rapid.IntRange(0, 100).Draw(t, "weight"))))
		for _, rule := range s.rules() {
			for _, backend := range route.List(rule, "backendRefs") {
				require.LessOrEqual(t, backend["weight"], max(gateway.MaxWeight, profile.SafeWeight))
			}
		}
		s.undo("web")
		require.Equal(t, before, s.spec())
	})
}

func TestASplitWithTheWeightsOfTheLastVersionGoesOnAndIsUndone(t *testing.T) {
	s := httpRoute(t, "{backendRefs: [{name: web, weight: 30000}, {name: web-canary, weight: 10000}, {name: other, weight: 10000}]}, "+
		"{matches: [{method: GET}], backendRefs: [{name: web, weight: 750000}, {name: web-canary, weight: 250000}]}").on(aws)
	route.Ensure(s.objects["r"], "metadata", "annotations")[v1alpha1.AnnotationEdits] =
		`{"scale":10000,"edits":[{"owner":"web","intent":"uid/1","splits":[{"service":"web","canary":"web-canary","weight":25,"reach":"web-canary"}],"generation":1}]}`
	assert.False(t, s.route().Drifted(), "no other writer is blamed")

	require.NoError(t, s.apply(editOf(t, "web", "weight: 25")))
	assert.Equal(t, "web=300 web-canary=100 other=100", weights(s.rules()[0]))
	assert.Equal(t, "web=75 web-canary=25", weights(s.rules()[1]))
	s.undo("web")
	assert.Equal(t, "web=4 other=1", weights(s.rules()[0]))
	assert.Equal(t, "web=100", weights(s.rules()[1]))
}

func TestAnUpgradeKeepsWeightsThatTheGatewayHasTakenAndBlamesNoOldFault(t *testing.T) {
	s := newStore(t, gatewayapi.DecodeHTTPRoute,
		"{parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, weight: 0}, {name: web-canary, weight: 50000}, {name: other, weight: 950000}]}]}").on(unknown)
	route.Ensure(s.objects["r"], "metadata", "annotations")[v1alpha1.AnnotationEdits] =
		`{"scale":10000,"edits":[{"owner":"web","intent":"uid/1","splits":[{"service":"web","canary":"web-canary","weight":100,"reach":"web-canary"}],"generation":1}]}`
	status := *parse[route.Fields](t, "{parents: [{parentRef: {name: edge}, conditions: [{type: PartiallyInvalid, status: 'True'}]}]}")
	s.objects["r"]["status"] = status
	require.NoError(t, s.apply(editOf(t, "web", "weight: 100")))
	assert.Equal(t, "web=0 web-canary=50000 other=950000", weights(s.rules()[0]))
	s.objects["r"]["status"] = status
	r := s.route()
	assert.Empty(t, r.FaultsOf(r.Parents(r)[0], "web-canary"))
}
