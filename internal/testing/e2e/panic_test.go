package e2e

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/analyses"
	"sluice.dev/sluice/internal/engine/gateways"
	"sluice.dev/sluice/internal/engine/notifications"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/revisions"
	"sluice.dev/sluice/internal/engine/routes"
	"sluice.dev/sluice/internal/panics"
)

func TestSurvivesAPlannerThatPanicsOnOneRollout(t *testing.T) {
	w, other := pausedHalfway(t, setup{app: app(2)}), adopted(t, setup{app: app(1), steps: "{weight: 50}"})
	setStep := func(step string) {
		w.kubectl("patch", "rollout", "web", "--subresource=status", "--type=json", "-p", `[{"op":"replace","path":"/status/release/steps/1","value":`+step+`}]`)
	}
	// No release ever pauses on a step that is not a pause, and the planner relies on that.
	setStep(`{"weight":50}`)
	status := w.awaitStalled("InternalError", "nil pointer dereference")
	w.awaitEvents("InternalError")

	other.start("web:v2")
	other.awaitStable("web-v2")
	assert.Equal(t, status, w.status())
	var stacks int
	for line := range strings.Lines(w.logOf(worker)) {
		if strings.Contains(line, w.namespace+"/web") && strings.Contains(line, "goroutine ") {
			stacks++
		}
	}
	assert.Equal(t, 1, stacks, "the stack is logged once, however often the worker tries again")

	setStep(`{"pause":{}}`)
	assert.Empty(t, condition(w.awaitPause(2), v1alpha1.ConditionStalled))
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
}

// No object is known on which these planners panic, so the test reports one in the worker's place.
func TestOtherKindsTellOfAPanicUntilTheWorkerSucceeds(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(1)})
	w.apply(`{apiVersion: sluice.dev/v1alpha1, kind: Component, metadata: {name: settings}, spec: {workload: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}}}`)
	awaitWell := func() {
		w.kubectl("wait", "--for=condition=Ready", "component/settings", "--timeout=90s")
		w.kubectl("wait", "--for=condition=DataPlaneAvailable", "gatewayproxy/edge", "--timeout=90s")
		w.awaitRouting("web", v1alpha1.RoutingHealthy, "")
	}
	awaitWell()
	seen := make(chan struct{})
	proceed := sync.OnceFunc(func() { close(seen) })
	defer proceed()
	w.beforeWrites(func(request) { <-seen })

	events, err := kube.NewEvents(t.Context(), box.Config)
	require.NoError(t, err)
	direct := reconcile.Kube{Client: api, Cache: kube.Uncached(api, kube.Scope{}), Events: events, Runtime: reconcile.System{}}
	store, cause := revisions.Store{Kube: direct}, panics.Catch(func() { panic("hunter2") })
	key := func(name string) activities.Key { return activities.Key{Namespace: w.namespace, Name: name} }
	require.NoError(t, (&routes.Controller{Kube: direct}).Stall(w.ctx, key("web"), cause))
	require.NoError(t, (&revisions.Components{Store: store}).Stall(w.ctx, key("settings"), cause))
	require.NoError(t, (&gateways.Controller{Kube: direct}).Stall(w.ctx, key("edge"), cause))
	require.NoError(t, (&revisions.Workloads{Store: store}).Stall(w.ctx, key("web"), cause))
	require.NoError(t, (&analyses.Controller{Kube: direct}).Stall(w.ctx, key("web"), cause))
	require.NoError(t, (&notifications.Controller{Kube: direct}).Stall(w.ctx, key("web"), cause))

	w.awaitRouting("web", v1alpha1.RoutingInitial, "a bug in Sluice")
	assert.Equal(t, "InternalError", meta.FindStatusCondition(get(w, api.Live.Components, "settings").Status.Conditions, v1alpha1.ConditionStalled).Reason)
	assert.Equal(t, "InternalError", meta.FindStatusCondition(get(w, api.Live.GatewayProxies, "edge").Status.Conditions, v1alpha1.ConditionDataPlaneAvailable).Reason)
	w.eventually(func(t *assert.CollectT) {
		told := w.kubectl("get", "events,trafficroutings,components,gatewayproxies", "-o", "json")
		for _, work := range []string{"Recording the revisions", "Measuring", "Notifying"} {
			assert.Contains(t, told, work+" has run into a bug")
		}
		assert.NotContains(t, told, "hunter2")
	})

	proceed()
	awaitWell()
}
