package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/sandbox"
)

func TestASecondServiceThatSelectsOtherPodsIsNamedAtRestAndCanStayUnpinned(t *testing.T) {
	t.Parallel()
	inFamily := strings.NewReplacer("{labels: {app:", "{labels: {family: shop, app:")
	shared := strings.Replace(sandbox.Service("shop", "web"), "{app: web}", "{family: shop}", 1)
	w := serving(t, setup{app: inFamily.Replace(app(2)+sandbox.Deployment("other", "other:v1", 1)) + shared})
	printed := w.sluice("init", "web")
	assert.Contains(t, printed, "Service shop also selects pod other-")
	assert.Regexp(t, `unpinnedServices:\s+(- |\[)shop`, printed)

	w.adopt(setup{steps: halfway})
	w.awaitWarning("Service shop also selects pod other-")
	assert.Contains(t, w.doctor(), "spec.unpinnedServices")
	w.start("web:v2")
	w.awaitStalled("ServiceShared", "spec.unpinnedServices")

	w.apply(rollout("web", setup{steps: halfway, more: "unpinnedServices: [shop]"}))
	w.awaitPause(2)
	w.assertShare("web:v2", 50)
	assert.Equal(t, map[string]string{"family": "shop"}, get(w, api.Live.Services, "shop").Spec.Selector)
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	assert.Len(t, w.pods("other:v1"), 1)
}

func TestARouteInAnotherNamespaceIsSplitOnceItsOwnerHasAgreed(t *testing.T) {
	t.Parallel()
	w, edge := newWorld(t, "on-change"), newWorld(t, "on-change")
	w.apply(sandbox.Deployment("web", "web:v1", 2) + sandbox.Service("web", "web") + fmt.Sprintf(`
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: edge}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: %s}]
  to: [{group: "", kind: Service, name: web}]`, edge.namespace))
	// The route also leads to a Service of the same name in its own namespace.
	route := sandbox.Route("web", "web, namespace: "+w.namespace) + "  - {matches: [{path: {value: /own}}], backendRefs: [{name: web, port: 80}]}\n"
	edge.apply(box.Gateway() + route + sandbox.Deployment("web", "own:v1", 1) + sandbox.Service("web", "web"))
	edge.listProxies(edge.startProxy("--providers.kubernetesgateway.namespaces=" + edge.namespace + "," + w.namespace))
	w.awaitSettled()
	edge.startLoad()
	before := edge.userObjects()

	printed := w.sluice("init", "web")
	assert.Contains(t, printed, "namespace: "+edge.namespace)
	consent := "sluice.dev/allowed-namespaces=" + w.namespace
	assert.Contains(t, printed, consent)
	w.apply(rollout("web", setup{routes: "{kind: HTTPRoute, name: web, namespace: " + edge.namespace + "}",
		steps: "{match: [{headers: [{name: a, value: b}]}]}, " + halfway}))
	w.awaitStalled("RouteNotShared", consent)
	assert.NotContains(t, edge.kubectl("get", "httproute", "web", "-o", "yaml"), "sluice.dev/")

	edge.kubectl("annotate", "httproute", "web", consent)
	w.awaitStable("web-v1")
	assert.Contains(t, w.doctor(), "Probe: 1 proxy would confirm each step")
	w.start("web:v2")
	assert.Equal(t, "1/1 proxies confirmed", w.awaitPause(3).Confirmation.Message)
	edge.apply(route)
	edge.assertShare("web:v2", 50)
	assert.Equal(t, []string{"web:v2"}, w.answers(w.client.With("a", "b"), edge.proxies[0].URL))
	assert.Equal(t, []string{"own:v1"}, w.answers(w.client, edge.proxies[0].URL+"/own"))
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	edge.assertShare("web:v2", 100)

	w.start("web:v3")
	w.awaitPause(3)
	edge.kubectl("annotate", "httproute", "web", "sluice.dev/allowed-namespaces-")
	w.awaitStalled("RouteNotShared", consent)
	w.eventually(func(t *assert.CollectT) {
		assert.Equal(t, []string{"web:v2"}, w.answers(w.client, edge.proxies[0].URL))
	})
	w.sluice("abort", "web")
	w.awaitPhase(v1alpha1.PhaseAborted, "web-v3 was aborted")
	w.kubectl("delete", "rollout", "web", "--timeout=90s")
	require.Equal(t, before, edge.userObjects())
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, []string{"edge"}, listed(list(w, api.Live.Grants))) })
}
