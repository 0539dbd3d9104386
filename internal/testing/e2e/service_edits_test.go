package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// generation describes pods by a label and a port, and a Service that fits them alone.
type generation struct{ image, label, port string }

func (g generation) service() string {
	return strings.NewReplacer("{app: web}", "{app: web, "+g.label+"}", "8080", g.port).Replace(sandbox.Service("web", "web"))
}

func (g generation) deployment() string {
	metadata := "{labels: {app: web, " + g.label + "}, annotations: {" + sandbox.ListensAnnotation + ": '" + g.port + "'}}"
	return strings.Replace(sandbox.Deployment("web", g.image, 2), "{labels: {app: web}}", metadata, 1)
}

// manifests has the Service first, as Helm, Flux and Argo CD apply them.
func (g generation) manifests() string {
	return g.service() + g.deployment() + sandbox.Route("web", "web")
}

var firstGeneration = generation{"web:v1", "tier: a", "8080"}

func (w *world) awaitWarning(saying string) {
	w.Helper()
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Contains(t, strings.Join(status.Warnings, "\n"), saying)
	})
}

func TestAServiceEditThatFitsOnlyTheNewPodsWaitsForTheirPromotion(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		next  generation
		flags []string
	}{
		"a label's value, on the server": {generation{"web:v2", "tier: b", "8080"}, forcedApply},
		"a label's key, on the client":   {generation{"web:v2", "level: b", "8080"}, nil},
		"a target port":                  {generation{"web:v2", "tier: a", "9090"}, forcedApply},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := applied(t, setup{app: firstGeneration.manifests(), steps: halfway}, c.flags...)
			const fields = "jsonpath={.spec.selector} {.spec.ports}"
			original := w.kubectl("get", "service", "web", "-o", fields)
			w.apply(c.next.manifests(), c.flags...)
			w.awaitPause(2)
			w.awaitWarning("Service web differs from its manifest")
			w.assertShare("web:v2", 50)

			w.sluice("abort", "web")
			assert.Contains(t, w.awaitAborted().Message, "web-v1 serves")
			w.awaitWarning("Service web differs from its manifest")
			before := w.specs(write.Service)
			w.apply(c.next.manifests(), c.flags...)
			w.kubectl("label", "service", "web", "team=shop")
			assert.Equal(t, before, w.specs(write.Service))
			assert.NotContains(t, w.ownersOf(write.Service, "selector"), "kubectl-client-side-apply", "it would be in the way of a first apply on the server")
			w.assertShare("web:v1", 100)

			w.apply(firstGeneration.manifests(), c.flags...)
			assert.Empty(t, w.awaitStable("web-v1").Warnings)
			assert.Equal(t, original, w.kubectl("get", "service", "web", "-o", fields))

			w.apply(c.next.manifests(), c.flags...)
			w.awaitPause(2)
			w.sluice("promote", "web")
			assert.Empty(t, w.awaitStable("web-v2").Warnings)
			written := w.create(strings.Replace(c.next.service(), "{name: web}", "{name: control}", 1), "--dry-run=server", "-o", fields)
			assert.Equal(t, written, w.kubectl("get", "service", "web", "-o", fields))
			w.assertShare("web:v2", 100)
		})
	}
}

func TestWithoutARouteTheStablePodsKeepAServiceThatHasBeenEditedForTheNewOnes(t *testing.T) {
	t.Parallel()
	graceful := func(g generation) string {
		return g.service() + g.deployment() + "        lifecycle: {preStop: {sleep: {seconds: 3}}}\n" + sandbox.Route("web", "web")
	}
	w := applied(t, setup{app: graceful(firstGeneration), noRoute: true, steps: halfway}, forcedApply...)
	w.apply(graceful(generation{"web:v2", "tier: b", "9090"}), forcedApply...)
	w.awaitPause(2)
	w.awaitWarning("Service web differs from its manifest")
	w.assertAnsweredOnlyBy("web:v1")

	w.sluice("promote", "web")
	assert.Empty(t, w.awaitStable("web-v2").Warnings)
	w.assertShare("web:v2", 100)
}

func TestARollbackMidReleaseCutsOffNeitherSide(t *testing.T) {
	t.Parallel()
	w := applied(t, setup{app: firstGeneration.manifests(), steps: halfway}, forcedApply...)
	w.apply(generation{"web:v2", "tier: b", "9090"}.manifests(), forcedApply...)
	w.awaitPause(2)

	w.apply(firstGeneration.service(), forcedApply...)
	w.awaitStalled("ServiceMissesPods", "Service web")
	w.assertShare("web:v2", 50)
	w.apply(firstGeneration.deployment(), forcedApply...)
	w.awaitStable("web-v1")
}

func TestAnUndoReachesPodsThatTheServiceNoLongerSelects(t *testing.T) {
	t.Parallel()
	w := applied(t, setup{app: firstGeneration.manifests()}, forcedApply...)
	w.apply(generation{"web:v2", "tier: b", "9090"}.manifests(), forcedApply...)
	w.awaitStable("web-v2")

	w.sluice("undo", "web", "--watch")
	w.awaitWarning("Service web differs from its manifest")
	w.assertShare("web:v1", 100)
}

func TestAServiceEditThatHasNothingToDoWithAReleaseGoesThrough(t *testing.T) {
	t.Parallel()
	w := applied(t, setup{app: app(2) + sandbox.Deployment("other", "other:v1", 1)}, forcedApply...)
	w.apply(strings.Replace(sandbox.Service("web", "web"), "8080", "9090", 1), forcedApply...)
	w.eventually(func(t *assert.CollectT) {
		service := get(w, api.Live.Services, "web")
		assert.Equal(t, "9090", service.Spec.Ports[0].TargetPort.String())
		assert.Equal(t, map[string]string{"app": "web"}, service.Spec.Selector)
	})

	w.apply(sandbox.Service("web", "other"), forcedApply...)
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, []string{"other:v1"}, w.answers(w.client, w.proxies[0].URL)) })
	w.awaitStalled("ServiceMissesPods", "Service web")
}

func TestTheAdviceOnAChangedPodLabelIsSafeToFollow(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		w := applied(t, setup{hold: hold, app: firstGeneration.manifests(), steps: halfway}, forcedApply...)
		next := generation{"web:v2", "tier: b", "8080"}
		w.apply(next.deployment(), forcedApply...)
		w.awaitStalled("ServiceMissesPods", "select only labels that the old and the new pods share (app=web)")
		if hold == "always" {
			require.ErrorContains(t, w.tryApply(next.service(), forcedApply...), "labels that the old and the new pods share")
			require.ErrorContains(t, w.tryApply(generation{"web:v2", "tier: a", "9090"}.service(), forcedApply...), "targetPort")
		}

		w.apply(sandbox.Service("web", "web"), forcedApply...)
		w.awaitPause(2)
		w.assertShare("web:v2", 50)
		w.sluice("promote", "web")
		w.awaitStable("web-v2")
		w.apply(next.service(), forcedApply...)
		w.assertShare("web:v2", 100)
	})
}

func TestRemovalLeavesAServiceThatStillReachesTheStablePods(t *testing.T) {
	t.Parallel()
	w := applied(t, setup{app: firstGeneration.manifests(), steps: halfway}, forcedApply...)
	w.apply(generation{"web:v2", "tier: b", "9090"}.manifests(), forcedApply...)
	w.awaitPause(2)

	w.kubectl("delete", "rollout", "web", "--timeout=90s")
	w.awaitEvents("EditDropped: ")
	w.assertAtRest("web:v1", 2)
}
