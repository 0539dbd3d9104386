package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const richRoute = `
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %s}
spec:
  parentRefs: [{name: %s}]
  rules:
  - matches: [{path: {type: Exact, value: /healthz}}]
    backendRefs: [{name: other, port: 80}]
  - matches: [{path: {value: /old}}]
    filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}}}]
    backendRefs: [{name: web, port: 80}]
  - matches: [{path: {value: /moved}}]
    filters: [{type: RequestRedirect, requestRedirect: {hostname: elsewhere.example}}]
  - filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: x-team, value: shop}]}}]
    backendRefs: [{name: web, port: 80, weight: 4}, {name: other, port: 80, weight: 1}]
`

func TestOtherBackendsKeepTheirShareAndARuleAddedMidReleaseStays(t *testing.T) {
	t.Parallel()
	apps := sandbox.Deployment("web", "web:v1", 2) + sandbox.Service("web", "web") + sandbox.Deployment("other", "other:v1", 1) + sandbox.Service("other", "other")
	w := pausedHalfway(t, setup{app: apps + fmt.Sprintf(richRoute, "web", "edge")})
	url := w.proxies[0].URL
	assert.InDeltaMapValues(t, map[string]float64{"web:v1": 40, "web:v2": 40, "other:v1": 20}, w.shares(url), 2)
	assert.InDeltaMapValues(t, map[string]float64{"web:v1": 50, "web:v2": 50}, w.shares(url+"/old"), 2)
	assert.InDeltaMapValues(t, map[string]float64{"other:v1": 100}, w.shares(url+"/healthz"), 0.001)

	const addRule = `[{"op":"add","path":"/spec/rules/-","value":{"matches":[{"path":{"value":"/added"}}],"backendRefs":[{"name":"web","port":80}]}}]`
	w.patch(write.HTTPRoute, "web", addRule)
	w.eventually(func(t *assert.CollectT) {
		assert.Len(t, w.rules("web")[4].BackendRefs, 2, "the new rule is split too")
	})
	w.sluice("promote", "web")
	w.awaitStable("web-v2")

	// The same route and the same edit, untouched by any release.
	w.apply(fmt.Sprintf(richRoute, "control", "nowhere"))
	w.patch(write.HTTPRoute, "control", addRule)
	assert.Equal(t, w.rules("control"), w.rules("web"))
	assert.InDeltaMapValues(t, map[string]float64{"web:v2": 80, "other:v1": 20}, w.shares(url), 2)
}

func TestARouteAndASelectorRevertedDuringAPauseAreRepaired(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(2), hold: "none"})
	w.revertServiceAndRoute()
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Empty(t, status.PinRepair, "the proxies have confirmed the repair of the selector")
	})
	w.assertShare("web:v2", 50)
}

func TestDeletingTheRolloutRestartsNoPodAndShipsNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		hold, cascade string
		midRelease    bool
	}{
		{"on-change", "background", false}, {"always", "foreground", false},
		{"on-change", "foreground", true}, {"always", "background", true}, {"on-change", "orphan", true},
	} {
		t.Run(fmt.Sprintf("%s,%s,midRelease=%t", c.hold, c.cascade, c.midRelease), func(t *testing.T) {
			t.Parallel()
			w := serving(t, setup{hold: c.hold, app: app(2)})
			before, pods := w.userObjects(), w.pods("")
			w.adopt(setup{steps: halfway})
			assert.Equal(t, pods, w.pods(""), "adoption restarts no pod")
			if c.midRelease {
				w.start("web:v2")
				w.awaitPause(2)
			}

			w.kubectl("delete", "rollout", "web", "--cascade="+c.cascade, "--timeout=90s")
			assert.Equal(t, before, w.userObjects())
			assert.Empty(t, list(w, api.Live.Routings))
			assert.Empty(t, w.deployment().AdoptedBy())
			assert.Equal(t, c.midRelease, w.deployment().Paused)
			w.consistently(func() { assert.Equal(t, pods, w.pods("")) })
			assert.Equal(t, map[string]int{"Deployment": 1}, w.owners())
			if c.midRelease {
				w.awaitEvents("LeftPaused: Rollout web no longer manages the Deployment, but has left it paused because its template has not passed")
				w.apply(rollout("web", setup{steps: halfway}))
				assert.Equal(t, "web-v1", w.awaitPause(2).Stable.Revision, "a new Rollout takes it from there")
			}
		})
	}
}

func (w *world) awaitNamespaceGone() {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		namespace, err := api.Live.Namespaces.Get(w.ctx, "", w.namespace)
		require.NoError(t, err)
		assert.Nil(t, namespace)
	})
}

func TestTheGarbageCollectorLeavesNothingOfAnApplicationDeletedMidRelease(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(1)})
	w.stopLoad()
	for _, kind := range []write.Kind{write.Deployment, write.Service, write.HTTPRoute, write.Rollout} {
		require.NoError(t, api.Dynamic.Resource(kind.GroupVersionResource).Namespace(w.namespace).Delete(w.ctx, "web", metav1.DeleteOptions{}))
		w.eventually(func(t *assert.CollectT) { assert.Nil(t, w.object(kind, "web")) })
	}
	w.eventually(func(t *assert.CollectT) {
		assert.Empty(t, slices.Concat(listed(list(w, api.Live.Pods)), listed(list(w, api.Live.ReplicaSets)),
			listed(list(w, api.Live.Revisions)), listed(list(w, api.Live.Services)), listed(list(w, api.Live.Routings))))
	})
	w.kubectl("delete", "namespace", w.namespace, "--wait=false")
	w.awaitNamespaceGone()
}

func TestANamespaceCanBeDeletedMidReleaseEvenWithASilentProxy(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(2)})
	w.stopLoad()
	w.proxies[0].hold("")
	for _, invariant := range []string{audit.BackendsExist, audit.BackendsHavePods, audit.WeightHasCapacity, audit.StableHasCapacity} {
		w.excuse(invariant, "Kubernetes deletes a namespace's Services, ReplicaSets and routes in no fixed order")
	}
	w.kubectl("delete", "namespace", w.namespace, "--wait=false")
	w.awaitNamespaceGone()
}

func TestADeploymentDeletedWithoutItsPodsKeepsThem(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(2)})
	stable := w.pods("web:v1")

	w.kubectl("delete", "deployment", "web", "--cascade=orphan")
	w.awaitStalled("WorkloadNotFound", "Deployment web does not exist")
	assert.Equal(t, stable, w.pods(""))
	w.apply(app(2))
	w.awaitPhase(v1alpha1.PhaseHealthy, "is stable")
	assert.Equal(t, stable, w.pods(""))
}

func TestServerSideApplyMeetsNoConflictAfterARelease(t *testing.T) {
	t.Parallel()
	for _, hold := range []string{"on-change", "always"} {
		t.Run(hold, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, hold)
			manifests := box.Gateway() + app(2) + rollout("web", setup{steps: halfway})
			apply := func(manifests string) { w.apply(manifests, "--server-side", "--field-manager=helm") }
			apply(manifests)
			w.listProxies(w.startProxy())
			w.awaitStable("web-v1")
			w.awaitSettled()
			w.startLoad()

			manifests = strings.Replace(manifests, "web:v1", "web:v2", 1)
			apply(manifests)
			w.awaitPause(2)
			w.sluice("promote", "web")
			w.awaitStable("web-v2")

			apply(manifests)
			apply(manifests + strings.Replace(sandbox.Route("web", "web"), "port: 80", "port: 80, weight: 3", 1))
			w.awaitStable("web-v2")
		})
	}
}
