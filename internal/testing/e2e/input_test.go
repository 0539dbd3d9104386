package e2e

import (
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

func TestTheAPIServerRefusesAnImpossibleSpecReadably(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	steps := func(steps string) string { return rollout("web", setup{steps: steps}) }
	confirm := func(confirm string) string { return rollout("web", setup{confirm: confirm}) }
	edit := func(from, to string) string { return strings.Replace(steps(""), from, to, 1) }
	for _, c := range []struct{ manifest, field, saying string }{
		{steps("{weight: 101}"), "spec.steps[0].weight", "less than or equal to 100"},
		{steps("{weight: -1}"), "spec.steps[0].weight", "greater than or equal to 0"},
		{steps("{weight: 5}, {}"), "spec.steps[1]", "exactly one of weight, match, mirror, replicas, judge, analysis and pause"},
		{steps("{weight: 5, mirror: {}}"), "spec.steps[0]", "exactly one of"},
		{steps("{match: [{}]}"), "spec.steps[0].match[0]", "at least 1 properties"},
		{steps("{match: [{path: {value: a}}]}"), "spec.steps[0].match[0].path.value", "should match"},
		{steps(`{requestHeaderModifier: {set: [{name: a, value: "b\r\nc: d"}]}}`), "requestHeaderModifier.set[0].value", "should match"},
		{rollout("web", setup{noRoute: true, steps: "{match: []}"}), "spec.steps", "need spec.traffic"},
		{rollout("web", setup{noRoute: true, steps: "{mirror: {}}"}), "spec.steps", "mirror needs a route"},
		{steps("") + "  trafficRoutingRef: lane", "spec.trafficRoutingRef", "either traffic or trafficRoutingRef"},
		{rollout("web", setup{noRoute: true, confirm: "evidence: Settle"}) + "  trafficRoutingRef: lane", "spec.confirm.evidence", "spec.evidence instead"},
		{lane("lane", "strategy: {weight: 101}", "web"), "spec.strategy.weight", "less than or equal to 100"},
		{steps("{pause: }"), "spec.steps[0]", "write `pause: {}`"},
		{steps("{weight: 5, pause: {}}"), "spec.steps[0]", "exactly one of"},
		{steps("") + "  judge: {timeout: 10s}", "spec.judge", "must be longer than warmUp"},
		{sandbox.GatewayProxy("10.0.0.1") + "  metrics: {path: /admin}", "spec.metrics.path", "ends in /metrics or /prometheus"},
		{steps("{wieght: 5}"), "spec.steps[0].wieght", "unknown field"},
		{steps("{replicas: 150%}"), "spec.steps[0].replicas", "a percentage from 0% to 100%"},
		{steps("{replicas: -1}"), "spec.steps[0].replicas", "a count from 0"},
		{steps("{pause: {duration: '5'}}"), "spec.steps[0].pause.duration", "a duration with a unit"},
		{steps("{pause: {duration: -5m}}"), "spec.steps[0].pause.duration", "a duration with a unit"},
		{steps(strings.Repeat("{weight: 5}, ", 101)), "spec.steps", "at most 100 items"},
		{confirm("timeout: 0s"), "spec.confirm.timeout", "longer than zero"},
		{confirm("drain: 2d"), "spec.confirm.drain", "a duration with a unit"},
		{confirm("onTimeout: Ignore"), "spec.confirm.onTimeout", `"Abort", "Hold", "Proceed"`},
		{edit("kind: Deployment", "kind: DaemonSet"), "spec.workloadRef.kind", `supported values: "Deployment", "StatefulSet"`},
		{edit("kind: Deployment", "kind: StatefulSet") + "  surge: 1", "spec.surge", "it has no surge"},
		{steps("") + "  surge: 0", "spec.surge", "a count from 1"},
		{steps("") + "  surge: 150%", "spec.surge", "a percentage from 1% to 100%"},
		{edit("service: web", "service: shop/web"), "spec.traffic.service", "with no namespace"},
		{edit("[{kind: HTTPRoute, name: web}]", "[]"), "spec.traffic.routes", "at least 1 items"},
		{edit("[{kind: HTTPRoute, name: web}]", "[{name: web}, {name: web}]"), "spec.traffic.routes[1]", "Duplicate value"},
		{rollout("web", setup{noRoute: true}) + "  standby: {duration: 1h}", "spec.standby", "needs spec.traffic"},
		{steps("") + "  revisionHistoryLimit: -1", "spec.revisionHistoryLimit", "greater than or equal to 0"},
		{component("web", "just text"), "spec.workload", "must be of type object"},
		{sandbox.GatewayProxy("'http://10.0.0.1/'"), "spec.instances.addresses[0]", "no scheme or path"},
		{strings.Replace(sandbox.GatewayProxy(), "addresses: []", "", 1), "spec.instances", "either addresses or service"},
	} {
		_, err := w.tryKubectl(c.manifest, "create", "--dry-run=server", "-f", "-")
		if assert.ErrorContains(t, err, c.field) {
			assert.ErrorContains(t, err, c.saying)
		}
	}
}

func TestEveryExampleCanBeAppliedAndDeleted(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(box.Root, "deploy/examples/*"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	w := newWorld(t, "on-change")
	for _, file := range files {
		assert.Contains(t, w.kubectl("apply", "--validate=strict", "-f", file), "sluice.dev/", file)
		w.kubectl("delete", "-f", file, "--timeout="+patience.String())
	}
}

func TestTheCRDsHaveDefaultsColumnsAndFieldDocs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(app(1) + sandbox.GatewayProxy(box.Address()))
	w.kubectl("apply", "-f", filepath.Join(box.Root, "deploy/examples/canary.yaml"))
	w.awaitStable("web-v1")

	assert.Equal(t, v1alpha1.Confirm{Timeout: "10m", OnTimeout: "Abort", Settle: "30s", Evidence: "Strongest"},
		get(w, api.Live.Rollouts, "web").Spec.Confirm)
	assert.Regexp(t, `NAME +PHASE +STEP +REQUESTED +CONFIRMED +STABLE +AGE\nweb +Healthy +0 +0 +web-v1`, w.kubectl("get", "rollouts"))
	assert.Contains(t, w.kubectl("get", "sluice"), "gatewayproxy.sluice.dev/edge")
	assert.Contains(t, w.kubectl("explain", "rollout.spec.confirm.drain"), "how long pods stay")
	for _, kind := range []string{"rollout.spec", "rollout.status.release", "trafficrouting.spec.claims", "gatewayproxy.spec.instances"} {
		assert.NotContains(t, w.kubectl("explain", kind), "<no description>")
	}
}

func TestEachMistakeIsNamedByStartAndItsFixWakesTheRollout(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	var writes atomic.Int32
	w.beforeWrites(func(next request) {
		// The Deployment is held all the same.
		if !strings.HasPrefix(next.resource, "rollouts/") && next.resource != "deployments/web" && next.resource != "controllerrevisions" {
			writes.Add(1)
		}
	})
	w.apply(rollout("web", setup{}))

	for _, c := range []struct{ reason, saying, next string }{
		{"WorkloadNotFound", "Deployment web does not exist", sandbox.Deployment("web", "web:v1", 1)},
		{"ServiceNotFound", "Service web does not exist", sandbox.Service("web", "other")},
		{"ServiceMissesPods", "Service web does not select the pods", sandbox.Service("web", "web")},
		{"RouteNotFound", "HTTPRoute web does not exist", sandbox.Route("web", "other")},
		{"RouteMissesService", "HTTPRoute web has no backend for Service web", sandbox.Route("web", "web")},
	} {
		assert.Equal(t, "False/"+c.reason, condition(w.awaitStalled(c.reason, c.saying), v1alpha1.ConditionReady))
		printed, code := w.trySluice("start", "web", "--image", "web:v2")
		assert.Equal(t, 1, code)
		assert.Contains(t, printed, c.saying)
		assert.Zero(t, writes.Load())
		w.awaitEvents(c.reason + ": " + c.saying)
		w.apply(c.next)
	}
	assert.Empty(t, condition(w.awaitStable("web-v1"), v1alpha1.ConditionStalled))
}

func TestAServiceWithTheCanarysNameIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(app(1) + sandbox.Service("web-canary", "other") + rollout("web", setup{}))
	w.awaitStalled("CanaryServiceTaken", "Service web-canary already exists")
	w.kubectl("delete", "rollout", "web")
	assert.NotNil(t, get(w, api.Live.Services, "web-canary"))
}

func TestAWriteThatAdmissionRefusesShowsInStatusAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(2), steps: halfway})
	w.deny("", "services", "object.metadata.name != 'web-canary'", "no new Services")
	w.eventually(func(t *assert.CollectT) {
		_, err := w.tryKubectl(sandbox.Service("web-canary", "web"), "create", "--dry-run=server", "-f", "-")
		assert.ErrorContains(t, err, "no new Services")
	})

	w.start("web:v2")
	w.awaitStalled("WriteRefused", "no new Services")
	printed, code := w.trySluice("status", "web", "--watch")
	require.Equal(t, 4, code, printed)
	assert.Contains(t, printed, "web is stalled")

	w.kubectl("delete", "validatingadmissionpolicybinding", w.namespace)
	w.awaitPause(2)
	w.patch(write.Service, "web", `[{"op":"add","path":"/spec/ports/-","value":{"name":"metrics","port":9090}}]`)
	w.eventually(func(t *assert.CollectT) { assert.Len(t, get(w, api.Live.Services, "web-canary").Spec.Ports, 2) })
}
