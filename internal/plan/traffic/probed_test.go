package traffic

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

func routeNamed(name string) v1alpha1.RouteRef {
	return v1alpha1.RouteRef{Kind: v1alpha1.KindHTTPRoute, Name: v1alpha1.ObjectName(name)}
}

// remembering returns a TrafficRouting at rest, with a route of each name on Gateway gw/edge.
func remembering(t *testing.T, probed []string, routes ...string) Snapshot {
	t.Helper()
	s := Snapshot{Routing: claimed(t, v1alpha1.ClaimSplitting)}
	s.Routing.Labels = map[string]string{v1alpha1.LabelRolloutUID: "uid"}
	s.Routing.Spec.Claims, s.Routing.Spec.Traffic, s.Routing.Status.ProbedGateways = nil, []v1alpha1.Traffic{{Service: "web"}}, probed
	for _, name := range routes {
		s.Routing.Spec.Traffic[0].Routes = append(s.Routing.Spec.Traffic[0].Routes, routeNamed(name))
		s.Routes = append(s.Routes, parseRoute(t, `{metadata: {name: `+name+`}, spec: {parentRefs: [{name: edge, namespace: gw}]}}`))
	}
	return s
}

func (s Snapshot) claim() {
	s.Routing.Spec.Claims = []v1alpha1.Claim{{Traffic: s.Routing.Spec.Traffic[0], CanaryService: "web-canary", State: v1alpha1.ClaimSplitting}}
}

func TestWhoHasAnsweredIsRememberedAtRest(t *testing.T) {
	for name, c := range map[string]struct {
		probed, want string
		missing      bool
	}{
		"the same route":                   {probed: "gw/edge HTTPRoute web", want: "gw/edge HTTPRoute web"},
		"a route that is no longer named":  {probed: "gw/edge HTTPRoute old,gw/edge HTTPRoute web", want: "gw/edge HTTPRoute web"},
		"a route that has been renamed":    {probed: "gw/edge HTTPRoute old,gw/edge HTTPRoute older", want: "gw/edge"},
		"a Gateway that the route left":    {probed: "gw/old,gw/older HTTPRoute web", want: ""},
		"a route that is being made again": {probed: "gw/edge HTTPRoute web", want: "gw/edge HTTPRoute web", missing: true},
	} {
		s := remembering(t, strings.Split(c.probed, ","), "web")
		if c.missing {
			s.Routes = nil
		}
		s.Routing.Status = Status(s, ProbePlan{}, nil, time.Time{})
		assert.Equal(t, c.want, strings.Join(s.Routing.Status.ProbedGateways, ","), name)
		assert.Equal(t, s.Routing.Status, Status(s, ProbePlan{}, nil, time.Time{}), "%s: nothing more is written", name)
		assert.True(t, Settled(s, ProbePlan{}), name)
	}
}

func TestTheRecordOfAnswersFitsIntoStatus(t *testing.T) {
	var probePlan ProbePlan
	var replies []Reply
	for i := range 300 {
		probePlan.Questions = append(probePlan.Questions, Question{Gateway: fmt.Sprint("gw/edge-", i%2), Route: routeNamed(fmt.Sprint("web-", i))})
		replies = append(replies, Reply{Result: Current})
	}
	assert.Equal(t, []string{"gw/edge-0", "gw/edge-1"}, remembering(t, nil).probed(probePlan, replies))
}

func TestAProxyThatTurnsTheProbeAwayLagsIfItsGatewayHasEverAnswered(t *testing.T) {
	for name, c := range map[string]struct {
		probed    []string
		elsewhere bool
		// other is the same proxy's reply on a second route.
		other ProbeResult
		want  v1alpha1.Result
	}{
		"never":                            {nil, false, Blocked, v1alpha1.ResultUnverifiable},
		"only another Gateway":             {[]string{"gw/other HTTPRoute web"}, false, Blocked, v1alpha1.ResultUnverifiable},
		"in an earlier release":            {[]string{"gw/edge HTTPRoute web"}, false, Blocked, v1alpha1.ResultPending},
		"before the route was renamed":     {[]string{"gw/edge HTTPRoute old"}, false, Blocked, v1alpha1.ResultPending},
		"before this route was added":      {[]string{"gw/edge HTTPRoute api"}, false, Blocked, v1alpha1.ResultPending},
		"for another TrafficRouting":       {nil, true, Blocked, v1alpha1.ResultPending},
		"only on its other route, and now": {nil, true, Current, v1alpha1.ResultUnverifiable},
		"on both, and now on the other":    {[]string{"gw/edge HTTPRoute web"}, false, Current, v1alpha1.ResultPending},
	} {
		s := remembering(t, c.probed, "web", "api")
		s.Routing.Status = Status(s, ProbePlan{}, nil, time.Time{})
		s.claim()
		var probePlan ProbePlan
		for _, r := range s.Routes {
			probePlan.Questions = append(probePlan.Questions, Question{Service: "web", Proxy: "a", Gateway: "gw/edge", Route: r.Ref(), Ready: true, Answered: c.elsewhere})
		}
		for minute := range int64(3) {
			s.Routing.Status = Status(s, probePlan, []Reply{{Blocked, "answers 401"}, {c.other, "answers 401"}}, time.Unix(60*minute, 0))
		}
		tally := s.Routing.Status.TallyOf("web")
		assert.Equal(t, c.want, tally.Result, name)
		assert.Contains(t, tally.Message, "exempt paths under /.sluice/", name)
		assert.Equal(t, c.want == v1alpha1.ResultPending, strings.HasSuffix(tally.Message, "or set confirm.evidence: Settle"), name)
	}
}

func TestAGatewayThatHasAnsweredAndLosesItsListOfInstancesIsWaitedFor(t *testing.T) {
	remember := func(s *Snapshot, _ *Gateway) { s.Routing.Status.ProbedGateways = []string{"gw/edge HTTPRoute r"} }
	for name, c := range map[string]struct {
		given func(*Snapshot, *Gateway)
		want  string
	}{
		"it has never answered":      {func(*Snapshot, *Gateway) {}, "Unverifiable InstancesUnknown"},
		"it has answered":            {remember, "Pending InstancesUnknown"},
		"for another TrafficRouting": {func(_ *Snapshot, g *Gateway) { g.Answered = true }, "Pending InstancesUnknown"},
		"its Service has gone":       {func(s *Snapshot, g *Gateway) { remember(s, g); g.Proxies = []*v1alpha1.GatewayProxy{{}} }, "Pending NoProxies"},
		"the user has chosen Settle": {func(s *Snapshot, g *Gateway) { remember(s, g); s.Routing.Spec.Evidence = v1alpha1.PreferSettle }, "Unverifiable ProbeDisabled"},
		"the Rollout is going too":   {func(s *Snapshot, g *Gateway) { remember(s, g); s.Leaving = map[types.UID]bool{"": true} }, "Unverifiable InstancesUnknown"},
	} {
		s := remembering(t, nil, "r")
		s.Routing.Namespace = "shop"
		s.claim()
		store := newStore(t, gatewayapi.DecodeHTTPRoute, "{parentRefs: [{name: edge, namespace: gw}], rules: [{backendRefs: [{name: web, port: 80}]}]}")
		store.converge(func(r *route.Route) []write.Request {
			s.Routes = []*route.Route{r}
			return Render(s, time.Time{}).Writes
		})
		edge := Gateway{Gateway: parse[gatewayv1.Gateway](t, "{metadata: {namespace: gw, name: edge}, spec: {listeners: [{protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}}")}
		c.given(&s, &edge)
		key := route.ParentKey{Kind: write.Gateway, NamespacedName: types.NamespacedName{Namespace: "gw", Name: "edge"}}
		finding := PlanProbes(s, Topology{Gateways: map[route.ParentKey]Gateway{key: edge}}).Findings[0]
		assert.Equal(t, c.want, fmt.Sprint(finding.Result, " ", finding.Reason), name)
	}
}
