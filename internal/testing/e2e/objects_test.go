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
	apps := sandbox.Deployment("web", "web:v1", 4) + sandbox.Service("web", "web") + sandbox.Deployment("other", "other:v1", 1) + sandbox.Service("other", "other")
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
	w := pausedHalfway(t, setup{hold: "none"})
	w.apply(sandbox.Service("web", "web")+sandbox.Route("web", "web"), "--server-side", "--force-conflicts", "--field-manager=gitops")

	w.eventually(func(t *assert.CollectT) {
		assert.Contains(t, get(w, api.Live.Services, "web").Spec.Selector, "pod-template-hash")
		assert.Len(t, w.rules("web"), 3)
	})
	w.awaitCanaryShare(50)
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
			if c.midRelease && c.cascade != "background" {
				long(t)
			}
			t.Parallel()
			w := serving(t, setup{hold: c.hold})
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
				w.awaitEvents("LeftPaused: Rollout web has handed the Deployment back paused, because its template has not passed")
				w.apply(rollout("web", setup{steps: halfway}))
				assert.Equal(t, "web-v1", w.awaitPause(2).Stable.Revision, "a new Rollout takes it from there")
			}
		})
	}
}

func TestRemovalHandsBackTheReplicaSetsThatPassed(t *testing.T) {
	long(t)
	t.Parallel()
	w := pausedHalfway(t, setup{})
	w.sluice("abort", "web")
	w.awaitAborted()
	w.start("web:v3")
	w.awaitPause(2)
	w.sluice("promote", "web")
	w.awaitStable("web-v3")
	pods := w.pods("")

	w.kubectl("delete", "rollout", "web", "--timeout=90s")
	assert.Equal(t, map[string]int{"Deployment": 2}, w.owners())
	w.consistently(func() { assert.Equal(t, pods, w.pods("")) })
	w.stopLoad()
	w.kubectl("rollout", "undo", "deployment/web")
	w.awaitPods("web:v1", 4)
}

func permutations(items []string) [][]string {
	if len(items) <= 1 {
		return [][]string{items}
	}
	var all [][]string
	for i, first := range items {
		for _, rest := range permutations(slices.Delete(slices.Clone(items), i, i+1)) {
			all = append(all, append([]string{first}, rest...))
		}
	}
	return all
}

func (w *world) awaitNamespaceGone() {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		namespace, err := api.Live.Namespaces.Get(w.ctx, "", w.namespace)
		require.NoError(t, err)
		assert.Nil(t, namespace)
	})
}

func TestEverythingCanBeDeletedMidReleaseInAnyOrder(t *testing.T) {
	t.Parallel()
	kinds := map[string]write.Kind{"deployment": write.Deployment, "service": write.Service, "route": write.HTTPRoute, "rollout": write.Rollout}
	orders := permutations([]string{"deployment", "service", "route", "rollout"})
	for group := range slices.Chunk(orders, 2) {
		first := strings.Join(group[0][:2], " then ")
		t.Run(first, func(t *testing.T) {
			if first != "rollout then deployment" {
				long(t)
			}
			t.Parallel()
			w := serving(t, setup{app: app(2)})
			w.stopLoad()
			for _, order := range group {
				t.Log(order)
				w.apply(app(2))
				w.adopt(setup{steps: halfway})
				w.start("web:v2")
				w.awaitPause(2)
				for _, name := range order {
					resource := api.Dynamic.Resource(kinds[name].GroupVersionResource).Namespace(w.namespace)
					require.NoError(t, resource.Delete(w.ctx, "web", metav1.DeleteOptions{}))
					w.eventually(func(t *assert.CollectT) {
						_, err := resource.Get(w.ctx, "web", metav1.GetOptions{})
						assert.ErrorContains(t, err, "not found")
					})
				}
				w.eventually(func(t *assert.CollectT) {
					assert.Empty(t, slices.Concat(listed(list(w, api.Live.Pods)), listed(list(w, api.Live.ReplicaSets)),
						listed(list(w, api.Live.Revisions)), listed(list(w, api.Live.Services)), listed(list(w, api.Live.Routings))))
				})
			}
			w.kubectl("delete", "namespace", w.namespace, "--wait=false")
			w.awaitNamespaceGone()
		})
	}
}

func TestANamespaceCanBeDeletedMidReleaseEvenWithASilentProxy(t *testing.T) {
	long(t)
	t.Parallel()
	w := pausedHalfway(t, setup{})
	w.stopLoad()
	w.proxies[0].hold("")
	for _, invariant := range []string{audit.BackendsExist, audit.BackendsHavePods, audit.WeightHasCapacity, audit.StableHasCapacity} {
		w.excuse(invariant, "Kubernetes deletes a namespace's Services, ReplicaSets and routes in no fixed order")
	}
	w.kubectl("delete", "namespace", w.namespace, "--wait=false")
	w.awaitNamespaceGone()
}

func TestADeploymentDeletedWithoutItsPodsKeepsThem(t *testing.T) {
	long(t)
	t.Parallel()
	w := pausedHalfway(t, setup{})
	stable := w.pods("web:v1")

	w.kubectl("delete", "deployment", "web", "--cascade=orphan")
	w.awaitStalled("WorkloadNotFound", "Deployment web does not exist")
	assert.Equal(t, stable, w.pods(""))
	w.apply(app(4))
	w.awaitPhase(v1alpha1.PhaseHealthy, "is stable")
	assert.Equal(t, stable, w.pods(""))
}

func TestAbortLeavesNothingThatPointsAtNothing(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{})
	before := w.userObjects()
	w.adopt(setup{steps: halfway})
	w.start("web:v2")
	w.awaitPause(2)
	w.beforeWrites(func(next request) {
		if next.method == "DELETE" && next.resource == "services/web-canary" {
			assert.NotContains(t, w.kubectl("get", "httproute", "web", "-o", "jsonpath={.spec}"), "web-canary")
		}
	})

	w.sluice("abort", "web")
	status := w.awaitAborted()
	assert.Equal(t, "True/Aborted", condition(status, v1alpha1.ConditionStalled))
	assert.Equal(t, before, w.userObjects())
	assert.Empty(t, get(w, api.Live.Routings, "web").Spec.Claims)
	assert.True(t, w.deployment().Paused)
	w.consistently(func() { assert.Empty(t, w.pods("web:v2"), "an aborted revision is not released again") })
}

func TestServerSideApplyMeetsNoConflictAfterARelease(t *testing.T) {
	t.Parallel()
	for _, hold := range []string{"on-change", "always"} {
		t.Run(hold, func(t *testing.T) {
			if hold == "always" {
				long(t)
			}
			t.Parallel()
			w := newWorld(t, hold)
			manifests := box.Gateway() + app(4) + rollout("web", setup{steps: halfway})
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

func TestACommittedReleaseDoesNotWaitForAGatewayThatHasGone(t *testing.T) {
	long(t)
	t.Parallel()
	w := pausedHalfway(t, setup{confirm: "drain: 1h"})
	w.sluice("promote", "web")
	w.awaitPhase(v1alpha1.PhaseProgressing, "Drain web-v1")
	w.stopLoad()

	w.kubectl("delete", "gateway", "edge")
	w.patch(write.Rollout, "web", `{"spec":{"confirm":{"drain":"1s"}}}`)
	w.awaitStable("web-v2")
}
