package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
	"sluice.dev/sluice/internal/testing/sandbox"
)

func TestSurvivesEveryKindOfApplyAtEveryStageWithNoWorker(t *testing.T) {
	type stage struct {
		setup
		image, serving string
		reach          func(*world)
	}
	const drain = "drain: 1h"
	stages := map[string]stage{
		"at rest": {setup{}, "web:v1", "web:v1", func(*world) {}},
		"with a broken canary at 0%": {setup{steps: "{replicas: 100%}, {pause: {}}"}, "web:v2-broken", "web:v1", func(w *world) {
			w.awaitPause(2)
			w.sluice("pause", "web")
		}},
		"at 50%": {setup{steps: halfway}, "web:v2", "", func(w *world) { w.awaitPause(2) }},
		"at the drain of an abort": {setup{steps: halfway, confirm: drain}, "web:v2", "web:v1", func(w *world) {
			w.awaitPause(2)
			w.sluice("abort", "web")
			w.awaitPhase(v1alpha1.PhaseAborting, "Drain web-v2")
			w.eventually(func(t *assert.CollectT) {
				assert.Equal(t, []string{"gitops"}, w.ownersOf(write.Rollout, "applyMarker"))
			})
		}},
		"at the drain of a promotion": {setup{confirm: drain}, "web:v2", "web:v2", func(w *world) { w.awaitPhase(v1alpha1.PhaseProgressing, "Drain web-v1") }},
		"on standby":                  {setup{more: "standby: {duration: 1h}"}, "web:v2", "web:v2", func(w *world) { w.awaitStable("web-v2") }},
	}
	worlds := map[string]*world{}
	for name, s := range stages {
		s.app = app(2)
		stages[name], worlds[name] = s, applied(t, s.setup, forcedApply...)
		worlds[name].apply(s.manifests(s.image), forcedApply...)
	}
	for name, s := range stages {
		s.reach(worlds[name])
	}
	worker.Kill()
	defer func() { worker = worlds["at rest"].startWorker("worker-after-the-applies") }()

	for name, s := range stages {
		t.Log(name)
		w := worlds[name]
		w.startLoad()
		assert.Equal(t, []string{"gitops"}, w.ownersOf(write.Service, "selector"), name)
		assert.Equal(t, []string{"gitops"}, w.ownersOf(write.HTTPRoute, "rules"), name)
		const versions = "jsonpath={.items[*].metadata.resourceVersion}"
		before, want := w.kubectl("get", "service/web", "httproute/web", "-o", versions), get(w, api.Live.Rollouts, "web")
		w.apply(s.manifests(s.image), forcedApply...)
		assert.Equal(t, before, w.kubectl("get", "service/web", "httproute/web", "-o", versions), name)
		if rollout := get(w, api.Live.Rollouts, "web"); want.Status.Phase == v1alpha1.PhaseAborting {
			// The first apply after an abort removes the marker, so that a wait disregards the abort's status.
			want.Spec.ApplyMarker = false
			assert.Equal(t, want.Spec, rollout.Spec, name)
			assert.Equal(t, want.Generation+1, rollout.Generation, name)
		} else {
			assert.Equal(t, want.ResourceVersion, rollout.ResourceVersion, name)
		}

		paused := w.deployment().Paused
		w.assertAppliesChangeNothing(s.manifests(s.image), write.Service, write.HTTPRoute, write.Rollout)
		assert.Equal(t, paused, w.deployment().Paused, name)
		if s.serving == "" {
			w.assertShare("web:v2", 50)
		} else {
			w.assertAnsweredOnlyBy(s.serving)
		}
	}
}

const otherTeam = `  - matches: [{method: {service: grpc.health.v1.Health}, headers: [{name: x-team, value: red}]}]
    backendRefs: [{name: other, port: 80}]
`

func TestEveryKindOfRouteKeepsItsSplitThroughAnApplyAndTakesARealEdit(t *testing.T) {
	t.Parallel()
	require.NoError(t, installIstio())
	for _, c := range []struct {
		kind            write.Kind
		manifest, split string
		// edits are pairs of a text and its replacement, each of which is a real edit.
		edits []string
	}{
		{write.HTTPRoute, fmt.Sprintf(richRoute, "web", "nowhere"), "weight: 5, mirror: 50, matches: [{headers: [{name: a, value: b}]}], " + withMark, []string{
			"weight: 4", "weight: 5", "{name: other, port: 80, weight", "{name: other, port: 81, weight", "value: shop", "value: store", "/old", "/older",
			"  - filters:", "  - timeouts: {request: 5s}\n    filters:", "{name: other, port: 80}", "{name: another, port: 80}",
			"  - matches: [{path: {type: Exact", "  - matches: [{path: {value: /first}}]\n  - matches: [{path: {type: Exact",
		}},
		// The match needs a copy of the first rule too, which leads to no canary.
		{write.GRPCRoute, strings.Replace(grpcRoute, "  rules:\n", "  rules:\n"+otherTeam, 1), "mirror: 50, matches: [{headers: [{name: a, value: b}]}]", []string{"port: 80", "port: 81", "v1.Health", "v2.Health"}},
		{write.VirtualService, fmt.Sprintf(virtualService, "edge"), "weight: 5, mirror: 50, matches: [{headers: [{name: a, value: b}]}], " + withMark, []string{
			"weight: 90", "weight: 80", "attempts: 2", "attempts: 3", "{host: legacy}", "{host: older}", "number: 80}}}]\n", "number: 81}}}]\n",
		}},
		{write.Ingress, nginxIngress, "weight: 5", []string{"/static", "/assets"}},
	} {
		t.Run(c.kind.Name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "on-change")
			routing := fmt.Sprintf(`
---
{apiVersion: sluice.dev/v1alpha1, kind: TrafficRouting, metadata: {name: web}, spec: {traffic: [{service: web, routes: [{kind: %s, name: web}]}]}}
`, c.kind.Name)
			// The claim is the test's own. It stands for as long as its Rollout exists.
			w.apply(c.manifest+routing+sandbox.Service("web", "web")+rollout("absent", setup{noRoute: true}), forcedApply...)
			w.apply(fmt.Sprintf(`{apiVersion: sluice.dev/v1alpha1, kind: TrafficRouting, metadata: {name: web}, spec: {claims: [{
				service: web, routes: [{kind: %s, name: web}], canaryService: web-canary, state: Splitting, rollout: absent, rolloutUID: %q, release: r, %s}]}}`,
				c.kind.Name, get(w, api.Live.Rollouts, "absent").UID, c.split), "--server-side", "--field-manager=claimant")
			awaitSplit := func() {
				w.eventually(func(t *assert.CollectT) {
					assert.Contains(t, w.kubectl("get", c.kind.Resource, "-o", "jsonpath={..spec}"), "web-canary")
				})
			}
			awaitSplit()
			w.assertAppliesChangeNothing(c.manifest+routing, c.kind, write.TrafficRouting)

			manifest := c.manifest
			for i := 0; i < len(c.edits); i += 2 {
				require.Contains(t, manifest, c.edits[i])
				manifest = strings.Replace(manifest, c.edits[i], c.edits[i+1], 1)
				expected := w.create(strings.Replace(manifest, "{name: web}", "{name: control}", 1), "--dry-run=server", "-o", "jsonpath={.spec}")
				stored, err := w.tryKubectl(manifest, "apply", "--server-side", "--field-manager=gitops", "-f", "-", "-o", "jsonpath={.spec}")
				require.NoError(t, err)
				assert.JSONEq(t, expected, stored, "the edit to %q goes through", c.edits[i+1])
				awaitSplit()
			}
			w.assertAppliesChangeNothing(manifest, c.kind)
		})
	}
}

func TestModeAlwaysRefusesAWriteThatWouldMisrouteAndNamesTheRelease(t *testing.T) {
	t.Parallel()
	s := setup{hold: "always", app: app(2), steps: halfway}
	w := applied(t, s, forcedApply...)
	w.apply(s.manifests("web:v2"), forcedApply...)
	release := w.awaitPause(2).Release.ID
	assert.Equal(t, []string{"gitops"}, w.ownersOf(write.Service, "selector"))
	assert.Equal(t, []string{"gitops"}, w.ownersOf(write.HTTPRoute, "rules"))

	before := w.specs(write.Service, write.HTTPRoute)
	for _, manifest := range []string{sandbox.Service("web", "web"), sandbox.Route("web", "web")} {
		for _, command := range [][]string{waysToApply[0], waysToApply[1], {"replace"}} {
			_, err := w.tryKubectl(manifest, append([]string{"-f", "-"}, command...)...)
			require.ErrorContains(t, err, "release "+release+" of Rollout web")
			assert.ErrorContains(t, err, "sluice abort web")
		}
	}
	w.apply(sandbox.Service("web", "web"))
	assert.Equal(t, before, w.specs(write.Service, write.HTTPRoute))

	w.patch(write.HTTPRoute, "web", `[{"op":"add","path":"/spec/rules/0/timeouts","value":{"request":"9s"}}]`)
	w.assertShare("web:v2", 50)
	w.sluice("abort", "web")
	w.awaitAborted()
	w.apply(s.manifests("web:v1"), forcedApply...)
	w.awaitStable("web-v1")
}

func TestAfterARepairConfirmationAndDrainBeginAgainAndTheWriterIsNamed(t *testing.T) {
	t.Parallel()
	const drain = 5 * time.Second
	for _, kind := range []write.Kind{write.Service, write.HTTPRoute} {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			w := pausedHalfway(t, setup{hold: "none", app: app(2), confirm: "drain: 1h"})
			assert.Contains(t, w.doctor(), "has not had to repair")
			writeSplitBack := w.copyOf(write.HTTPRoute)
			w.sluice("abort", "web")
			w.awaitPhase(v1alpha1.PhaseAborting, "Drain web-v2")

			// Each of these writes leads to the canary's pods again.
			proxy, writer := w.proxies[0], "gitops"
			proxy.hold("httproutes")
			if kind == write.Service {
				w.apply(sandbox.Service("web", "web"), forcedApply...)
			} else {
				writer = "kustomize-controller"
				require.NoError(t, writeSplitBack())
			}
			w.awaitEvents("Repaired: " + writer + " changed " + kind.Name + " web")
			assert.Regexp(t, kind.Name+" web .* "+writer, w.doctor())
			w.patch(write.Rollout, "web", fmt.Sprintf(`{"spec":{"confirm":{"drain":%q}}}`, drain))
			w.awaitLagging(v1alpha1.StageDraining, proxy.Address)
			w.consistently(func() { assert.Len(t, w.pods("web:v2"), 1) })

			caughtUp := time.Now()
			proxy.release()
			w.awaitPods("web:v2", 0)
			assert.Greater(t, time.Since(caughtUp), drain)
			w.awaitAborted()
		})
	}
}

func TestAfterARepairBetweenReleasesStandbyPodsStayUntilTheProxiesConfirm(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{hold: "none", app: app(2)})
	w.adopt(setup{hold: "none", steps: halfway, confirm: "drain: 3s"})
	w.patch(write.Rollout, "web", `{"spec":{"standby":{"duration":"1h"}}}`)
	w.releaseFully("web:v2", "web-v2")
	warm := w.awaitPods("web:v1", 1)

	proxy := w.proxies[0]
	proxy.hold("httproutes")
	w.apply(sandbox.Service("web", "web"), forcedApply...)
	w.awaitEvents("Repaired: gitops changed Service web")
	w.patch(write.Rollout, "web", `{"spec":{"standby":null}}`)
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Contains(t, strings.Join(status.Warnings, " "), "keep running until the proxies confirm the repair: 0/1 proxies confirmed; waiting for "+proxy.Address)
	})
	w.consistently(func() { assert.Equal(t, warm, w.pods("web:v1")) })

	caughtUp := time.Now()
	proxy.release()
	w.awaitPods("web:v1", 0)
	assert.Greater(t, time.Since(caughtUp), 3*time.Second, "they have had a whole drain")
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) { assert.Empty(t, status.Draining) })
	w.assertAtRest("web:v2", 2)
}

func TestAnApplyThatTakesOutOnlyTheProbeLeavesAnAbortConfirmed(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{hold: "always", app: app(2), confirm: "drain: 1h"})
	w.sluice("abort", "web")
	confirmed := w.awaitPhase(v1alpha1.PhaseAborting, "Drain web-v2").Confirmation

	w.proxies[0].hold("httproutes")
	for _, writer := range []string{"gitops", "another-tool"} {
		w.apply(sandbox.Route("web", "web"), "--server-side", "--force-conflicts", "--field-manager", writer)
		w.awaitEvents("Repaired: " + writer + " changed HTTPRoute web")
	}
	w.consistently(func() { assert.Equal(t, confirmed, w.status().Confirmation) })
	w.patch(write.Rollout, "web", `{"spec":{"confirm":{"drain":"1s"}}}`)
	w.awaitAborted()
	w.awaitPods("web:v2", 0)
}

func TestEditsThatAreWrittenBackAfterTheirReleaseDoNoHarm(t *testing.T) {
	t.Parallel()
	for _, hold := range []string{"on-change", "always", "none"} {
		t.Run(hold, func(t *testing.T) {
			t.Parallel()
			w := adopted(t, setup{hold: hold, app: app(2), steps: "{weight: 50, match: [{headers: [{name: a, value: b}]}]}, {pause: {}}, {weight: 80}, {pause: {}}"})
			rules := w.rules("web")
			w.start("web:v2")
			w.awaitPause(2)
			copies := []func() error{w.copyOf(write.HTTPRoute), w.copyOf(write.Service)}
			writeBack := func() {
				for _, write := range copies {
					if err := write(); hold != "always" {
						require.NoError(t, err)
					}
				}
			}
			w.sluice("promote", "web")
			w.awaitPause(4)
			writeBack()
			if hold == "none" {
				w.awaitRepair("kustomize-controller")
			}
			w.assertShare("web:v2", 80)
			w.sluice("promote", "web")
			w.awaitStable("web-v2")

			if hold == "none" {
				// With no policy there is only repair, which takes a moment.
				w.stopLoad()
				w.excuse(audit.BackendsExist, "no policy stops the write")
				w.excuse(audit.BackendsHavePods, "no policy stops the write")
			}
			writeBack()
			w.eventually(func(t *assert.CollectT) {
				assert.Equal(t, rules, w.rules("web"))
				assert.Equal(t, map[string]string{"app": "web"}, get(w, api.Live.Services, "web").Spec.Selector)
				assert.Equal(t, []string{"web:v2"}, w.answers(w.client, w.proxies[0].URL))
			})
			w.awaitStable("web-v2")
			if hold == "none" {
				w.awaitEvents("Repaired: kustomize-controller changed HTTPRoute web", "Repaired: kustomize-controller changed Service web")
			}
		})
	}
}

func TestACanaryServiceStaysForAsLongAsARouteNamesIt(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(2)})
	w.apply(strings.Replace(sandbox.Route("preview", "web-canary"), "  - backendRefs", "  - matches: [{path: {value: /preview}}]\n    backendRefs", 1))
	preview := w.proxies[0].URL + "/preview"
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, []string{"web:v2"}, w.answers(w.client, preview)) })
	w.sluice("abort", "web")
	w.awaitAborted()
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, []string{"web:v1"}, w.answers(w.client, preview)) })

	w.sluice("retry", "web")
	w.awaitPause(2)
	w.startLoad(w.proxies[0].URL, preview)
	w.sluice("promote", "web")
	assert.Contains(t, strings.Join(w.awaitStable("web-v2").Warnings, ""), "HTTPRoute preview names Service web-canary")
	w.assertShare("web:v2", 100)

	w.stopLoad()
	w.kubectl("delete", "httproute", "preview")
	w.eventually(func(t *assert.CollectT) { assert.Nil(t, get(w, api.Live.Services, "web-canary")) })
}
