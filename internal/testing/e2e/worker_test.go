package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

func (w *world) startWorker(name string, args ...string) *sandbox.Worker {
	w.Helper()
	options := workerOptions
	options.Args = slices.Concat(options.Args, args)
	started, err := box.StartWorker(w.ctx, name, options)
	require.NoError(w, err)
	return started
}

func (w *world) logOf(worker *sandbox.Worker) string {
	log, err := os.ReadFile(worker.Log)
	assert.NoError(w, err)
	return string(log)
}

func (w *world) releaseWorkflow() string {
	return cluster.ReleaseID(activities.ReleaseKey{Key: activities.Key{Namespace: w.namespace, Name: "web"}, Release: w.status().Release.ID})
}

func TestSurvivesOneWorkerAfterAnother(t *testing.T) {
	w := adopted(t, setup{steps: "{weight: 25}, {pause: {}}, {weight: 50}, {pause: {}}"})
	first := worker
	worker = w.startWorker("worker-second")
	w.start("web:v2")
	w.awaitPause(2)
	canary := w.pods("web:v2")

	require.Zero(t, first.Terminate(), "SIGTERM stops it cleanly")
	assert.Contains(t, w.logOf(first), "Stopped")
	w.proxies[0].hold("")
	w.sluice("promote", "web")
	w.awaitLagging(v1alpha1.StageShifting, w.proxies[0].Address)

	second := worker
	worker = w.startWorker("worker-third")
	second.Kill()
	w.proxies[0].release()
	w.awaitPause(4)
	assert.Subset(t, w.pods("web:v2"), canary)
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		assert.Equal(t, 200, w.client.Get(w.ctx, worker.URL+path).Status)
	}
}

func TestSurvivesARestartOfTheWorkerWithNoWriteAndNoNewPod(t *testing.T) {
	idle, paused := adopted(t, setup{}), pausedHalfway(t, setup{})
	state := func(w *world) []any { return []any{listed(list(w, api.Live.ReplicaSets)), w.pods(""), w.status()} }
	var before [][]any
	for _, w := range []*world{idle, paused} {
		w.kubectl("wait", "--for=condition=DataPlaneAvailable", "gatewayproxy/edge", "--timeout=90s")
		w.kubectl("wait", "--for=jsonpath={.status.phase}", "trafficrouting/web", "--timeout=90s")
		before = append(before, state(w))
		w.beforeWrites(func(next request) { t.Errorf("unexpected write: %s %s %s", next.method, next.resource, next.body) })
	}
	run := paused.runOf(paused.releaseWorkflow())

	require.Zero(t, worker.Terminate())
	worker = idle.startWorker("worker-restarted")
	idle.eventually(func(t *assert.CollectT) { assert.Contains(t, idle.logOf(worker), "Leading") })
	idle.consistently(func() {
		assert.Equal(t, before[0], state(idle))
		assert.Equal(t, before[1], state(paused))
	})

	paused.beforeWrites(func(request) {})
	paused.sluice("promote", "web")
	paused.awaitStable("web-v2")
	assert.Equal(t, run, paused.runOf(paused.releaseWorkflow()), "the new worker has replayed the old one's run")
}

// The first version kept no guard on Services and routes, and owned the fields that it had edited.
func TestSurvivesAReleaseWhoseEditsAreUnguardedAndOwnedBySluice(t *testing.T) {
	s := setup{hold: "none", app: app(2), steps: halfway}
	w := applied(t, s, forcedApply...)
	w.apply(s.manifests("web:v2"), forcedApply...)
	release, pods := w.awaitPause(2).Release.ID, w.pods("")
	worker.Kill()
	for kind, field := range map[write.Kind]string{write.Service: "selector", write.HTTPRoute: "rules"} {
		object := &unstructured.Unstructured{Object: w.object(kind, "web")}
		annotations := object.GetAnnotations()
		maps.DeleteFunc(annotations, func(key, _ string) bool {
			return !slices.Contains([]string{v1alpha1.AnnotationPinnedFor, v1alpha1.AnnotationIntent, v1alpha1.AnnotationEdits}, key)
		})
		if edits, found := annotations[v1alpha1.AnnotationEdits]; found {
			annotations[v1alpha1.AnnotationEdits] = regexp.MustCompile(`,"(rollout|release)":"[^"]*"`).ReplaceAllString(edits, "")
		}
		object.SetAnnotations(annotations)
		object.SetLabels(nil)
		object.SetManagedFields([]metav1.ManagedFieldsEntry{{
			Manager: v1alpha1.FieldManager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: object.GetAPIVersion(),
			FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:` + field + `":{}}}`),
		}})
		_, err := api.Dynamic.Resource(kind.GroupVersionResource).Namespace(w.namespace).Update(w.ctx, object, metav1.UpdateOptions{})
		assert.NoError(t, err)
	}
	w.kubectl("label", "namespace", w.namespace, "--overwrite", holdLabel+"=on-change")
	worker = w.startWorker("worker-that-guards")

	w.eventually(func(t *assert.CollectT) {
		assert.NotContains(t, append(w.ownersOf(write.Service, "selector"), w.ownersOf(write.HTTPRoute, "rules")...), v1alpha1.FieldManager)
	})
	w.assertAppliesChangeNothing(s.manifests("web:v2"), write.Service, write.HTTPRoute)
	assert.Equal(t, release, w.awaitPause(2).Release.ID)
	assert.Equal(t, pods, w.pods(""))
	w.assertShare("web:v2", 50)
	assert.Contains(t, w.doctor(), "has not had to repair")
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	w.assertAtRest("web:v2", 2)
}

// stall holds back the first write that fits, and returns a function that lets it go and gives the API server's answer.
func (w *world) stall(fits func(request) bool, cause func()) (letGo func() int) {
	w.Helper()
	var caught atomic.Bool
	stalled, proceed := make(chan request, 1), make(chan struct{})
	open := sync.OnceFunc(func() { close(proceed) })
	w.Cleanup(open)
	w.beforeWrites(func(next request) {
		if fits(next) && !caught.Swap(true) {
			stalled <- next
			<-proceed
		}
	})
	cause()
	w.eventually(func(t *assert.CollectT) { assert.Len(t, stalled, 1) })
	return func() int {
		open()
		return (<-stalled).answer()
	}
}

func routeWrite(weight int) func(request) bool {
	return func(next request) bool {
		return next.resource == "httproutes/web" && strings.Contains(next.body, fmt.Sprintf(`\"weight\":%d,`, weight))
	}
}

func (w *world) replaceWorker() {
	w.Helper()
	worker.Kill()
	worker = w.startWorker("worker-after-" + w.namespace)
}

func TestSurvivesAWorkerThatThawsAfterAnotherHasTakenOver(t *testing.T) {
	w := adopted(t, setup{steps: halfway})
	before, frozen := w.userObjects(), worker
	letGo := w.stall(routeWrite(50), func() { w.start("web:v2") })
	frozen.Signal(syscall.SIGSTOP)
	defer frozen.Kill()
	worker = w.startWorker("worker-beside-" + w.namespace)
	w.awaitPause(2)
	w.sluice("abort", "web")
	status := w.awaitAborted()

	assert.Equal(t, http.StatusConflict, letGo())
	frozen.Signal(syscall.SIGCONT)
	w.eventually(func(t *assert.CollectT) {
		assert.Equal(t, http.StatusOK, w.client.Get(w.ctx, frozen.URL+"/readyz").Status)
	})
	w.consistently(func() {
		assert.Equal(t, status, w.status())
		assert.Equal(t, before, w.userObjects())
	})

	w.sluice("retry", "web")
	w.awaitPause(2)
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
}

func TestSurvivesAnAdoptionMarkThatLandsAfterTheRolloutHasGone(t *testing.T) {
	w := serving(t, setup{hold: "always"})
	letGo := w.stall(func(next request) bool { return next.resource == "deployments/web" }, func() { w.apply(rollout("web", setup{})) })
	w.kubectl("delete", "rollout", "web", "--wait=false")
	w.replaceWorker()
	w.eventually(func(t *assert.CollectT) { assert.Nil(t, get(w, api.Live.Rollouts, "web")) })

	assert.Equal(t, http.StatusConflict, letGo())
	assert.False(t, w.deployment().Paused)
	assert.Empty(t, w.deployment().Labels)
}

func TestSurvivesAStalledWriteThatLandsAfterAnAbort(t *testing.T) {
	for name, stalls := range map[string]func(request) bool{
		"the first pin": func(next request) bool {
			return next.resource == "services/web" && strings.Contains(next.body, "selector")
		},
		"the canary's first pods": func(next request) bool {
			return strings.HasPrefix(next.resource, "replicasets/") && strings.Contains(next.body, `"replicas":2`)
		},
		"the claim": func(next request) bool {
			return next.resource == "trafficroutings/web" && strings.Contains(next.body, `"weight":50`)
		},
		"the route":  routeWrite(50),
		"the commit": func(next request) bool { return cursorIn(next) != nil && cursorIn(next).Committed },
	} {
		t.Run(name, func(t *testing.T) {
			w := adopted(t, setup{steps: "{weight: 50}"})
			before := w.userObjects()
			letGo := w.stall(stalls, func() { w.start("web:v2") })
			w.sluice("abort", "web")
			w.replaceWorker()
			w.awaitAborted()
			w.awaitRouting("web", v1alpha1.RoutingHealthy, "")

			var later atomic.Int32
			w.beforeWrites(func(request) { later.Add(1) })
			assert.Equal(t, http.StatusConflict, letGo())
			assert.Equal(t, before, w.userObjects())
			w.consistently(func() { assert.Zero(t, later.Load(), "there was nothing to repair") })
			assert.Empty(t, w.pods("web:v2"))
			assert.Equal(t, v1alpha1.PhaseAborted, w.status().Phase)
		})
	}
}

func TestNothingIsWrittenAtRestOrDuringAPause(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{})
	refuse := func(next request) { t.Errorf("unexpected write: %s %s %s", next.method, next.resource, next.body) }
	w.beforeWrites(refuse)
	w.consistently(func() { assert.Equal(t, v1alpha1.PhasePaused, w.status().Phase) })

	w.beforeWrites(func(request) {})
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	w.kubectl("wait", "--for=jsonpath={.status.phase}=Healthy", "trafficrouting/web")
	w.beforeWrites(refuse)
	w.scale(6)
	w.awaitPods("web:v2", 6)
	w.consistently(func() { assert.Equal(t, v1alpha1.PhaseHealthy, w.status().Phase) })
}
