package scaffold

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
)

func parse[T any](t *testing.T, format string, args ...any) (value T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &value))
	return value
}

func TestPropose(t *testing.T) {
	const (
		web    = "{metadata: {name: web}, spec: {selector: {app: web}}},"
		admin  = "{metadata: {name: admin}, spec: {selector: {app: web}}},"
		other  = "{metadata: {name: other}, spec: {selector: {app: other}}}, {metadata: {name: manual}},"
		pinned = "{metadata: {name: web, annotations: {sluice.dev/pinned-for: u}}, spec: {selector: {app: web, pod-template-hash: h}}},"
		ours   = "{metadata: {name: web-canary, labels: {sluice.dev/workload-uid: u}}, spec: {selector: {app: web}}},"
	)
	deployment, err := workload.DecodeDeployment(parse[map[string]any](t, "{metadata: {name: web, namespace: shop}, spec: {template: {metadata: {labels: {app: web}}}}}"))
	require.NoError(t, err)
	for name, c := range map[string]struct{ services, routed, rollouts, flag, service, note, refusal string }{
		"one":               {services: web + other, routed: "web other", service: "web", note: "behind HTTPRoute to-web."},
		"no Service":        {services: other, routed: "other", note: "No Service selects"},
		"no route":          {services: web, note: "No route leads to Service web"},
		"one has a route":   {services: web + admin, routed: "web", service: "web", note: "Service admin also selects"},
		"several have":      {services: web + admin, routed: "web admin", refusal: "choose one with --service: admin, web"},
		"chosen":            {services: web + admin, routed: "web admin", flag: "admin", service: "admin"},
		"wrongly chosen":    {services: web + other, flag: "other", refusal: "--service other: name a Service of yours"},
		"pins and canaries": {services: pinned + ours, routed: "web web-canary", service: "web"},
		"canary name taken": {services: web + "{metadata: {name: web-canary}}", routed: "web", service: "web", note: "needs the name of Service web-canary"},
		"has a Rollout":     {rollouts: "{metadata: {name: first}, spec: {workloadRef: {name: web}}}", refusal: "rollouts.sluice.dev first"},
		"name taken":        {rollouts: "{metadata: {name: web}, spec: {workloadRef: {name: cart}}}", note: "named web-2"},
	} {
		t.Run(name, func(t *testing.T) {
			s := Snapshot{Workload: deployment, Services: parse[[]*corev1.Service](t, "[%s]", c.services), Rollouts: parse[[]*v1alpha1.Rollout](t, "[%s]", c.rollouts)}
			for service := range strings.FieldsSeq(c.routed) {
				s.Routes = append(s.Routes, routeTo(t, service))
			}
			p, err := Propose(s, c.flag)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			var want *v1alpha1.Traffic
			if c.service != "" {
				want = parse[*v1alpha1.Traffic](t, "{service: %s, routes: [{kind: HTTPRoute, name: to-%[1]s}]}", c.service)
			}
			assert.Equal(t, want, p.Rollout.Spec.Traffic)
			assert.Contains(t, strings.Join(p.Notes, "\n"), c.note)
		})
	}
}

func TestARouteToTheGoverningServiceIsPointedOut(t *testing.T) {
	set, err := workload.DecodeStatefulSet(parse[map[string]any](t, "{metadata: {name: web, namespace: shop}, spec: {replicas: 3, serviceName: peers, template: {metadata: {labels: {app: web}}}}}"))
	require.NoError(t, err)
	for _, second := range []string{"", "{metadata: {name: web}, spec: {selector: {app: web}}}"} {
		services := parse[[]*corev1.Service](t, "[{metadata: {name: peers}, spec: {clusterIP: None, selector: {app: web}}}, %s]", second)
		p, err := Propose(Snapshot{Workload: set, Services: services, Routes: []*route.Route{routeTo(t, "peers")}}, "")
		require.NoError(t, err)
		assert.Nil(t, p.Rollout.Spec.Traffic)
		assert.Contains(t, strings.Join(p.Notes, "\n"), "HTTPRoute to-peers leads to the governing Service peers")
	}
}

func routeTo(t *testing.T, service string) *route.Route {
	t.Helper()
	r, err := gatewayapi.DecodeHTTPRoute(parse[map[string]any](t, "{metadata: {name: to-%s, namespace: shop}, spec: {rules: [{backendRefs: [{name: %[1]s, port: 80}]}]}}", service))
	require.NoError(t, err)
	return r
}
