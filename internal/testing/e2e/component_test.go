package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// component wraps a manifest.
func component(name, manifest string) string {
	manifest = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(manifest), "---"))
	return fmt.Sprintf("\n---\napiVersion: sluice.dev/v1alpha1\nkind: Component\nmetadata: {name: %s}\nspec:\n  workload:\n    %s\n",
		name, strings.ReplaceAll(manifest, "\n", "\n    "))
}

func webComponent(image string) string {
	return component("web", sandbox.Deployment("web", image, 1))
}

// settings is a Component whose workload is a ConfigMap, which the tests' worker allows.
func settings(name, value string) string {
	return component(name, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, data: {value: %q}}", value))
}

func (w *world) awaitComponent(name, reason, saying string) (status v1alpha1.ComponentStatus) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		found := get(w, api.Live.Components, name)
		status = found.Status
		require.Equal(t, found.Generation, status.ObservedGeneration)
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		assert.Equal(t, reason, ready.Reason, ready.Message)
		assert.Contains(t, ready.Message, saying)
	})
	return status
}

func (w *world) awaitApplied(revision string) v1alpha1.ComponentStatus {
	w.Helper()
	return w.awaitComponent("web", "Applied", revision+" has been applied")
}

func (w *world) setting(name string) string {
	w.Helper()
	return w.kubectl("get", "configmap", name, "-o", "jsonpath={.data.value}")
}

func TestOnlyAChangeOfContentCutsARevision(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	w.apply(component("web", "{apiVersion: v1, kind: ConfigMap, data: {value: a, other: b}}"))
	assert.Equal(t, &v1alpha1.NumberedRevision{Name: "web-v1", Revision: 1}, w.awaitApplied("web-v1").LatestRevision)

	w.apply(component("web", "{data: {other: b, value: a}, metadata: {name: web, creationTimestamp: null}, kind: ConfigMap, apiVersion: v1}"))
	w.patch(write.Component, "web", `{"metadata":{"labels":{"team":"shop"}},"spec":{"revisionHistoryLimit":5}}`)
	assert.EqualValues(t, 3, w.awaitApplied("web-v1").ObservedGeneration)

	w.apply(settings("web", "b"))
	w.awaitApplied("web-v2")
	assert.JSONEq(t, `{"value":"b"}`, w.kubectl("get", "configmap", "web", "-o", "jsonpath={.data}"), "a field that the manifest drops goes")
	w.kubectl("delete", "controllerrevision", "web-v2")
	w.awaitApplied("web-v3")
	assert.Contains(t, w.sluice("diff", "web", "1", "3"), "-  value: a\n+  value: b\n")

	w.apply(component("web", "{apiVersion: v1, kind: ConfigMap, metadata: {name: renamed}, data: {value: c}}"))
	w.awaitComponent("web", "WorkloadReplaced", "ConfigMap web still exists")
	w.kubectl("delete", "configmap", "web")
	w.awaitApplied("web-v4")
	assert.Equal(t, "configmap/renamed", w.kubectl("get", "configmaps", "-o", "name"))
}

func TestAPinIsAppliedKeptAndNotCounted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	for i := 1; i <= 5; i++ {
		w.apply(settings("web", fmt.Sprint(i)))
		w.awaitApplied(fmt.Sprint("web-v", i))
	}
	assert.Contains(t, w.sluice("undo", "component/web", "--reason", "a typo"), "pinned to web-v4")
	assert.Regexp(t, "admin +requested an undo to web-v4 +a typo", w.sluice("history", "component/web"))
	w.patch(write.Component, "web", `{"spec":{"revisionName":"web-v1","revisionHistoryLimit":2}}`)
	w.awaitComponent("web", "Pinned", "web-v1 has been applied")
	w.awaitRevisions("web-v1", "web-v4", "web-v5")

	w.apply(settings("web", "6"))
	w.awaitRevisions("web-v1", "web-v5", "web-v6")
	assert.Equal(t, "1", w.setting("web"))
	assert.Regexp(t, `web-v1 .* applied,pinned`, w.sluice("history", "web"))

	w.patch(write.Component, "web", `{"spec":{"revisionName":"web-v3"}}`)
	w.awaitComponent("web", "RevisionNotFound", "spec.revisionName is web-v3")
	assert.Equal(t, "1", w.setting("web"))
	w.patch(write.Component, "web", `{"spec":{"revisionName":null,"revisionHistoryLimit":0}}`)
	w.awaitApplied("web-v6")
	w.awaitRevisions("web-v6")
}

func TestABadWorkloadLeavesTheHistoryAndTheRunningWorkloadAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	good := sandbox.Deployment("web", "web:v1", 1)
	w.apply(component("web", good), "--server-side")
	w.awaitApplied("web-v1")
	w.awaitSettled()
	generation := w.deployment().Generation

	edit := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	for _, c := range []struct{ manifest, reason, saying string }{
		{"{hello: world}", "WorkloadInvalid", "needs an apiVersion and a kind"},
		{edit("replicas: 1", "replicas: -1"), "WorkloadInvalid", "spec.replicas"},
		{edit("matchLabels: {app: web}", "matchLabels: {app: other}"), "WorkloadInvalid", "spec.selector: Invalid value: field is immutable"},
		{edit("replicas: 1", "replcias: 1"), "WorkloadInvalid", "replcias"},
		{good + "        resources: {limits: {memory: 512MB}}", "WorkloadInvalid", "quantities must match"},
		{edit("{name: web}", "{name: web, labels: {version: 2}}"), "WorkloadInvalid", "quote label and annotation values"},
		{edit("{name: web}", "{name: web, namespace: kube-system}"), "WorkloadInvalid", "only in its own namespace"},
		{edit("{name: web}", "{name: web, labels: {sluice.dev/hold: lifted}}"), "WorkloadInvalid", "a Component may not set"},
		{good + "        args: [" + strings.Repeat("x", revision.MaxManifestBytes) + "]", "WorkloadTooLarge", "the limit is 500 KiB"},
	} {
		w.apply(component("web", c.manifest), "--server-side")
		assert.Equal(t, "web-v1", w.awaitComponent("web", c.reason, c.saying).LatestRevision.Name)
	}
	assert.Equal(t, []string{"web-v1"}, listed(list(w, api.Live.Revisions)))
	assert.Equal(t, generation, w.deployment().Generation)

	w.apply(component("web", good), "--server-side")
	w.awaitApplied("web-v1")
	w.kubectl("delete", "deployment", "web")
	w.eventually(func(t *assert.CollectT) { assert.NotNil(t, w.deployment(), "a deleted workload comes back") })
}

func TestAComponentLendsNobodyTheWorkersRights(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	w.apply(component("admin", `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding,
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}}`) +
		component("everywhere", "{apiVersion: v1, kind: Namespace}") + sandbox.Deployment("web", "theirs:v1", 1) + webComponent("web:v1"))

	assert.Equal(t, "admin-v1", w.awaitComponent("admin", "KindNotAllowed", "RoleBinding.rbac.authorization.k8s.io").LatestRevision.Name)
	assert.Empty(t, w.kubectl("get", "rolebindings", "-o", "name"))
	w.awaitComponent("everywhere", "KindNotServed", "no namespaced kind Namespace")
	w.awaitComponent("web", "WorkloadNotOwned", "Deployment web already exists and does not belong to this Component")
	assert.Empty(t, w.deployment().OwnerReferences)

	// Somebody creates the object between the worker's look and its write.
	var once sync.Once
	w.beforeWrites(func(next request) {
		if next.resource == "configmaps/raced" {
			once.Do(func() {
				_, err := w.tryKubectl("", "create", "configmap", "raced", "--from-literal=value=theirs")
				assert.NoError(t, err)
			})
		}
	})
	w.apply(settings("raced", "ours"))
	w.awaitComponent("raced", "WorkloadNotOwned", "ConfigMap raced")
	assert.Equal(t, "theirs", w.setting("raced"))

	w.kubectl("delete", "deployment", "web")
	w.awaitApplied("web-v1")
}

func TestARolloutReleasesAComponentsRevisionsFromOneHistory(t *testing.T) {
	t.Parallel()
	for _, hold := range []string{"on-change", "always"} {
		t.Run(hold, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, hold)
			manifest := func(image string, replicas int) string {
				return component("shop", sandbox.Deployment("web", image, replicas)+"  paused: false\n")
			}
			w.apply(box.Gateway() + manifest("web:v1", 2) + sandbox.Service("web", "web") + sandbox.Route("web", "web") + rollout("web", setup{steps: halfway}))
			w.listProxies(w.startProxy())
			w.awaitStable("shop-v1")
			w.scale(4)
			w.awaitSettled()
			w.startLoad()

			w.apply(manifest("web:v2", 2))
			assert.Equal(t, "shop-v2", w.awaitPause(2).Release.To.Revision)
			assert.EqualValues(t, 4, w.deployment().Replicas, "a count that the manifest did not change stays as scaled")
			w.apply(manifest("web:v2", 6))
			w.awaitPods("web:v2", 3)
			assert.True(t, w.deployment().Paused)
			assert.EqualValues(t, 1, w.awaitPause(2).Release.Number, "the same template goes on with the same release")
			w.sluice("promote", "web")
			w.awaitStable("shop-v3")
			printed, code := w.trySluice("start", "web", "--image", "web:v9")
			assert.Equal(t, 1, code)
			assert.Contains(t, printed, "Component shop")

			w.sluice("restart", "web")
			w.promoteFully("shop-v4")
			w.sluice("undo", "web", "--watch")
			assert.Equal(t, "shop-v3", w.status().Stable.Revision)
			assert.True(t, w.status().Release.Undo)
			w.awaitRevisions("shop-v1", "shop-v2", "shop-v3", "shop-v4")
			generation := w.deployment().Generation
			w.consistently(func() { assert.Equal(t, generation, w.deployment().Generation, "nobody fights over it") })

			// This revision has fewer replicas, and the pods that go have no preStop.
			w.stopLoad()
			w.patch(write.Component, "shop", `{"spec":{"revisionName":"shop-v1"}}`)
			w.awaitPause(2)
			w.kubectl("delete", "component", "shop")
			w.awaitStalled("WorkloadNotFound", "")
			w.awaitRevisions()
			w.awaitPods("", 0)
		})
	}
}

func TestRapidEditsEndOnTheLastContentWithRisingNumbers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	w.apply(settings("web", "0") + "  revisionHistoryLimit: 1000\n")
	w.awaitApplied("web-v1")

	var editing atomic.Bool
	var writer sync.WaitGroup
	editing.Store(true)
	writer.Go(func() {
		for i := 0; editing.Load() && i < 2000; i++ {
			patch := fmt.Appendf(nil, `[{"op":"add","path":"/status/conditions/0","value":{"type":"Theirs","status":"True","reason":"Busy","message":"%d","lastTransitionTime":"2030-01-01T00:00:00Z"}}]`, i)
			if i > 0 {
				patch = fmt.Appendf(nil, `[{"op":"replace","path":"/status/conditions/0/message","value":"%d"}]`, i)
			}
			_, err := api.Dynamic.Resource(write.Component.GroupVersionResource).Namespace(w.namespace).
				Patch(w.ctx, "web", types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
			assert.NoError(t, err)
		}
	})
	for i := 1; i <= 200; i++ {
		w.patch(write.Component, "web", fmt.Sprintf(`{"spec":{"workload":{"data":{"value":"%03d"}}}}`, i))
	}
	editing.Store(false)
	writer.Wait()

	status := w.awaitComponent("web", "Applied", "")
	assert.Equal(t, "200", w.setting("web"))
	assert.NotNil(t, meta.FindStatusCondition(status.Conditions, "Theirs"))
	revisions := slices.SortedFunc(slices.Values(list(w, api.Live.Revisions)), revision.ByNumber)
	assert.Equal(t, revisions[len(revisions)-1].Name, status.LatestRevision.Name)
	assert.Greater(t, len(revisions), 2, "revisions were cut while the edits went on")
	for i := 1; i < len(revisions); i++ {
		assert.EqualValues(t, i+1, revisions[i].Number)
		assert.Less(t, string(revisions[i-1].Manifest.JSON()), string(revisions[i].Manifest.JSON()), "each holds a later edit")
	}
}

func TestACrashBetweenCreatingAndRecordingGivesOneRevision(t *testing.T) {
	w := newWorld(t, "none")
	w.apply(settings("web", "a"))
	w.awaitApplied("web-v1")
	crashing, created := worker, make(chan request, 1)
	var once sync.Once
	w.beforeWrites(func(next request) {
		if next.resource == "controllerrevisions" {
			once.Do(func() {
				crashing.Kill()
				created <- next
			})
		}
	})

	w.apply(settings("web", "b"))
	w.eventually(func(t *assert.CollectT) { assert.Len(t, created, 1) })
	assert.Equal(t, http.StatusCreated, (<-created).answer())
	assert.Equal(t, "web-v1", get(w, api.Live.Components, "web").Status.LatestRevision.Name)
	worker = w.startWorker("worker-after-" + w.namespace)

	w.awaitApplied("web-v2")
	w.awaitRevisions("web-v1", "web-v2")
}

func TestNamesakesNeverTouchEachOthersHistory(t *testing.T) {
	t.Parallel()
	one, other := newWorld(t, "none"), newWorld(t, "none")
	for i := 1; i <= 3; i++ {
		for _, w := range []*world{one, other} {
			w.apply(settings("web", fmt.Sprint(i)))
			w.awaitApplied(fmt.Sprint("web-v", i))
		}
	}
	one.patch(write.Component, "web", `{"spec":{"revisionHistoryLimit":0}}`)
	one.awaitRevisions("web-v3")
	other.awaitRevisions("web-v1", "web-v2", "web-v3")

	// Orphaned, the old revisions stay in the way for good.
	other.kubectl("delete", "component", "web", "--cascade=orphan")
	other.kubectl("delete", "configmap", "web")
	other.apply(settings("web", "3") + "  revisionHistoryLimit: 0\n")
	other.awaitApplied("web-v4")
	other.apply(settings("web", "4") + "  revisionHistoryLimit: 0\n")
	other.awaitRevisions("web-v1", "web-v2", "web-v3", "web-v5")
	assert.Equal(t, 2, strings.Count(other.sluice("history", "web"), "\n"))

	one.kubectl("delete", "component", "web", "--cascade=foreground")
	one.apply(settings("web", "3"))
	one.awaitApplied("web-v1")
}

func TestComponentNamesOfTheGreatestLengthKeepTheirHistoriesApart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	for _, name := range []string{strings.Repeat("a", 252) + "b", strings.Repeat("a", 252) + "c"} {
		for i, value := range []string{"x", "y"} {
			w.apply(settings(name, value))
			assert.EqualValues(t, i+1, w.awaitComponent(name, "Applied", fmt.Sprint("-v", i+1)).LatestRevision.Revision)
		}
		assert.Equal(t, "y", w.setting(name))
	}
}

func TestAComponentsRevisionsCanBeReleasedOnItsNextDeploymentToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(rollout("web", setup{noRoute: true, steps: "{pause: {}}"}) + webComponent("web:v1"))
	w.awaitStable("web-v1")
	for _, version := range []string{"v2", "v3"} {
		w.apply(webComponent("web:" + version))
		w.promoteFully("web-" + version)
	}
	first := w.deployment().UID

	w.kubectl("delete", "deployment", "web")
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.Equal(t, v1alpha1.PhaseHealthy, status.Phase)
		assert.NotEqual(t, first, status.Workload.UID)
	})
	w.sluice("restart", "web")
	w.promoteFully("web-v4")
	w.sluice("undo", "web", "--to", "2", "--watch")
	assert.Equal(t, "web-v2", w.status().Stable.Revision)
	assert.Equal(t, w.pods(""), w.pods("web:v2"))
}
