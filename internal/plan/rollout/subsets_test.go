package rollout

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

func TestRulesThatWouldFailTheCanarysRequestsStall(t *testing.T) {
	kind := profile.PolicyKinds[slices.IndexFunc(profile.PolicyKinds, func(k *profile.PolicyKind) bool { return k.Attachment == profile.ByHost })]
	const fits, mutual = "subsets: [{name: a, labels: {app: web}}]", ", trafficPolicy: {tls: {mode: ISTIO_MUTUAL}}"
	for _, c := range []struct {
		rules  []string
		saying string
	}{
		{[]string{"host: web, " + fits}, ""},
		{[]string{"host: web, subsets: [{name: a}, {name: unused, labels: {pod-template-hash: h1}}]"}, ""},
		{[]string{"host: '*.svc.cluster.local', " + fits}, ""},
		{[]string{"host: '*.example.com', " + fits}, "leads only to subset a"},
		{[]string{"host: '*', " + fits, "host: web, subsets: [{name: a, labels: {app: cart}}]"}, "leads only to subset a"},
		{nil, "leads only to subset a"},
		{[]string{"host: web, subsets: [{name: a, labels: {app: web, pod-template-hash: h1}}]"}, "selects the stable pods by pod-template-hash=h1"},
		{[]string{"host: web, subsets: [{name: a, labels: {topology.kubernetes.io/zone: east}}]"}, "selects the stable pods by topology.kubernetes.io/zone=east"},
		{[]string{"host: web, " + fits, "host: web, exportTo: [.], subsets: [{name: a, labels: {app: cart}}]"}, "in DestinationRule r0 but not in DestinationRule r1"},
		{[]string{"host: web, " + fits + mutual, "host: web-canary" + mutual}, ""},
		{[]string{"host: web, " + fits + mutual, "host: web-canary, trafficPolicy: {}"}, "the canary gets its spec.trafficPolicy from DestinationRule r1, which sets no TLS"},
	} {
		s := confirmedHalfway(t)
		s.Rollout.Namespace = "shop"
		s.Routes = []*route.Route{decode(t, istio.DecodeVirtualService,
			"{metadata: {namespace: shop, name: web}, spec: {hosts: [web], http: [{route: [{destination: {host: web, subset: a}}]}]}}")}
		for i, rule := range c.rules {
			s.BackendPolicies = append(s.BackendPolicies, decode(t, policy.Decoder(kind, kind.Versions[0]), "{metadata: {namespace: shop, name: r%d}, spec: {%s}}", i, rule))
		}
		found := backend.TrafficProblem(stateOf(s), &v1alpha1.Traffic{Service: "web", Routes: []v1alpha1.RouteRef{s.Routes[0].Ref()}})
		if c.saying == "" {
			assert.Nil(t, found, c.rules)
		} else if assert.NotNil(t, found, c.rules) {
			assert.Contains(t, found.Message, c.saying)
		}
	}
}
