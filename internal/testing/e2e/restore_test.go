package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// velerosOrder is the order in which Velero restores these kinds.
var velerosOrder = []write.Kind{
	write.Secret, write.ConfigMap, write.Pod, write.ReplicaSet, write.Service, write.Component, write.Revision, write.Deployment,
	write.HTTPRoute, write.Ingress, write.Rollout, write.TrafficRouting,
}

// restore copies a world's objects into a new one, with no UID, owner or status, while the worker runs.
func (w *world) restore(hold string, order []write.Kind) *world {
	w.Helper()
	w.stopLoad()
	restored := behindAProxy(w.T, hold)
	for _, kind := range order {
		resource := api.Dynamic.Resource(kind.GroupVersionResource)
		found, err := resource.Namespace(w.namespace).List(w.ctx, metav1.ListOptions{})
		require.NoError(w, err)
		for _, object := range found.Items {
			saved := unstructured.Unstructured{Object: maps.Clone(object.Object)}
			delete(saved.Object, "status")
			saved.Object["metadata"] = map[string]any{"name": object.GetName()}
			saved.SetLabels(object.GetLabels())
			saved.SetAnnotations(object.GetAnnotations())
			saved.SetFinalizers(object.GetFinalizers())
			unstructured.RemoveNestedField(saved.Object, "spec", "clusterIP")
			unstructured.RemoveNestedField(saved.Object, "spec", "clusterIPs")
			_, err := resource.Namespace(restored.namespace).Create(w.ctx, &saved, metav1.CreateOptions{})
			require.NoError(w, err)
		}
	}
	return restored
}

// outcomes returns the revisions with their outcomes, and then who did what in which release.
func (w *world) outcomes() (lines []string) {
	revisions, log, _ := strings.Cut(w.sluice("history", "web"), "\n\n")
	for line := range strings.Lines(revisions) {
		if columns := strings.Fields(line); len(columns) > 4 {
			lines = append(lines, columns[1]+" "+columns[3]+" "+columns[4])
		}
	}
	for line := range strings.Lines(log) {
		// The time is left out, because a revision stores its outcome a moment before the status does.
		lines = append(lines, strings.Join(strings.Fields(line)[3:], " "))
	}
	return lines
}

// awaitServing starts the load once the proxy has learnt of all that a restore has brought.
func (w *world) awaitServing() {
	w.Helper()
	w.eventually(func(t *assert.CollectT) { assert.NotContains(t, w.answers(w.client, w.proxies[0].URL), "nobody") })
	w.startLoad()
}

func TestARestoredNamespaceKeepsItsHistoryItsStandbyAndItsAbort(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		w := pausedHalfway(t, setup{hold: hold, app: app(2), more: "standby: {duration: 1h}"})
		w.sluice("promote", "web")
		w.awaitStable("web-v2")

		r := w.restore(hold, velerosOrder)
		r.awaitServing()
		require.NotNil(t, r.awaitStable("web-v2").Standby)
		assert.Equal(t, w.outcomes(), r.outcomes())
		assert.Equal(t, w.pods(""), r.pods(""))
		r.assertAnsweredOnlyBy("web:v2")

		r.start("web:v3")
		r.awaitPause(2)
		r.sluice("abort", "web")
		r.awaitAborted()
		again := r.restore(hold, velerosOrder)
		again.awaitServing()
		assert.Equal(t, "web-v3", again.awaitAborted().AbortedRevision)
		assert.Equal(t, r.outcomes(), again.outcomes())
		again.consistently(func() { assert.Empty(t, again.pods("web:v3")) })
		again.assertAnsweredOnlyBy("web:v2")
		again.sluice("retry", "web")
		assert.Equal(t, "web-v3", again.awaitPause(2).Release.To.Revision)
	})
}

func TestAReleaseThatIsRestoredBeginsAgain(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(2) + strings.Replace(nginxIngress, "  - host: empty.example\n  - http", "  - host: other.example\n    http", 1),
		routes: "{kind: HTTPRoute, name: web}, {kind: Ingress, name: web}", confirm: "drain: 300ms, settle: 500ms"})
	r := w.restore("on-change", velerosOrder)
	r.awaitServing()

	status := r.awaitPause(2)
	assert.Equal(t, "web-v1 web-v2", status.Stable.Revision+" "+status.Release.To.Revision)
	assert.Equal(t, w.pods("web:v1"), r.pods("web:v1"))
	r.assertShare("web:v2", 50)
	r.sluice("promote", "web")
	r.awaitStable("web-v2")
	r.assertAtRest("web:v2", 2)
	assert.Equal(t, []string{"web"}, listed(list(r, api.Live.Routes[v1alpha1.KindIngress])))
}

// After etcd is restored, Temporal may know as ended a release that the cluster has under way.
func TestAReleaseGoesOnThoughItsWorkflowHasEnded(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(2)})
	saved, workflowID := w.kubectl("get", "rollout", "web", "-o", "jsonpath={.status}"), w.releaseWorkflow()
	w.sluice("abort", "web")
	temporal := w.temporal()
	require.ErrorContains(t, temporal.GetWorkflow(w.ctx, workflowID, "").Get(w.ctx, nil), "was aborted")

	w.excuse(audit.PositionOnlyAdvances, "the status is put back")
	w.kubectl("patch", "rollout", "web", "--subresource=status", "--type=json", "-p", `[{"op":"replace","path":"/status","value":`+saved+`}]`)
	w.eventually(func(t *assert.CollectT) {
		assert.Equal(t, workflowID, w.releaseWorkflow())
		runs, err := temporal.CountWorkflow(w.ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: "WorkflowId = '" + workflowID + "'"})
		require.NoError(t, err)
		assert.EqualValues(t, 2, runs.GetCount())
	})
	w.awaitAborted()
	w.assertShare("web:v1", 100)
}

func TestARestoreAtRestWorksInAnyOrderAndCanBeUndoneAndRemoved(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(2)})
	w.sluice("start", "web", "--image", "web:v2", "--watch")
	r := w.restore("on-change", []write.Kind{
		write.Rollout, write.TrafficRouting, write.Deployment, write.Service, write.HTTPRoute, write.ReplicaSet, write.Revision,
	})
	r.excuse(audit.OneReplicaSet, "the Deployment starts a ReplicaSet of its own before the restored one arrives")
	r.awaitStable("web-v2")
	assert.Equal(t, w.outcomes(), r.outcomes())
	r.awaitPods("", 2)
	r.awaitServing()

	r.sluice("undo", "web", "--watch")
	r.assertAtRest("web:v1", 2)
	r.kubectl("delete", "rollout", "web", "--timeout=90s")
	assert.NotContains(t, r.kubectl("get", "services,httproutes,trafficroutings", "-o", "yaml"), "sluice.dev/")
}

func TestARestoredComponentTakesItsWorkloadAndItsRevisionsBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(webComponent("web:v1") + rollout("web", setup{noRoute: true}))
	w.awaitStable("web-v1")
	w.apply(webComponent("web:v2-crashing"))
	w.awaitAborted()

	r := w.restore("on-change", velerosOrder)
	r.awaitApplied("web-v2")
	r.awaitAborted()
	assert.Equal(t, w.outcomes(), r.outcomes())
	r.apply(webComponent("web:v3"))
	r.awaitStable("web-v3")
}

func TestAnAbortOutlastsItsRollout(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(sandbox.Deployment("web", "web:v1", 1))
	w.adopt(setup{noRoute: true, steps: halfway})
	w.start("web:v2")
	w.awaitPause(2)
	w.sluice("abort", "web")
	w.awaitAborted()

	w.kubectl("delete", "rollout", "web", "--timeout=90s")
	w.apply(rollout("web", setup{noRoute: true, steps: halfway}))
	assert.Contains(t, w.awaitAborted().Message, "admin requested an abort")
}

func TestABackupOfAReleaseWithoutItsHistoryShipsNothingAndSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(1)})
	r := w.restore("on-change", []write.Kind{write.Service, write.Deployment, write.HTTPRoute, write.Rollout})
	r.excuse(audit.BackendsHavePods, "the backup lacks them")
	r.awaitStalled("RestoreIncomplete", "ReplicaSets and ControllerRevisions")
	assert.Empty(t, r.pods(""))

	r.setImage("web:v1")
	r.kubectl("delete", "service", "web-canary")
	r.excuse(audit.BackendsExist, "the user has deleted it")
	r.awaitPhase(v1alpha1.PhaseHealthy, "is stable")
	r.awaitServing()
	r.assertAtRest("web:v1", 1)
}
