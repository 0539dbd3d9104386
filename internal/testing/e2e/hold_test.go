package e2e

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/audit"
	"sluice.dev/sluice/internal/testing/sandbox"
)

func TestReplaceAndResumeDoNotBypassTheSteps(t *testing.T) {
	t.Parallel()
	for hold, mode := range map[string]v1alpha1.HoldMode{"on-change": v1alpha1.HoldOnChange, "always": v1alpha1.HoldAlways} {
		t.Run(hold, func(t *testing.T) {
			t.Parallel()
			w := adopted(t, setup{hold: hold, app: app(2), steps: halfway})
			refuses := mode == v1alpha1.HoldAlways
			assert.Equal(t, mode, w.status().Hold.Mode)
			assert.True(t, w.status().Hold.Enforced)
			assert.Equal(t, refuses, w.deployment().Paused, "paused at rest")
			w.apply(sandbox.Deployment("web", "web:v2", 2))
			w.awaitPause(2)
			pods := w.pods("")

			_, replaced := w.tryKubectl(sandbox.Deployment("web", "web:v2", 2), "replace", "-f", "-")
			_, resumed := w.tryKubectl("", "rollout", "resume", "deployment/web")
			_, unmarked := w.tryKubectl("", "label", "deployment/web", v1alpha1.LabelRolloutUID+"-")
			for _, err := range []error{replaced, resumed, unmarked} {
				if refuses {
					require.ErrorContains(t, err, "Sluice holds this Deployment")
				} else {
					require.NoError(t, err)
				}
			}
			assert.True(t, w.deployment().Paused)
			assert.NotEmpty(t, w.deployment().AdoptedBy())
			w.consistently(func() { assert.Equal(t, pods, w.pods("")) })
			w.assertShare("web:v2", 50)

			w.sluice("promote", "web")
			w.awaitStable("web-v2")
			assert.Equal(t, refuses, w.deployment().Paused, "paused at rest")
		})
	}
}

func TestReplaceAndRestartAtRestAreHeldLikeAnyChange(t *testing.T) {
	t.Parallel()
	w := withoutTraffic(t, setup{steps: halfway})
	_, err := w.tryKubectl(sandbox.Deployment("web", "web:v2", 1), "replace", "-f", "-")
	require.NoError(t, err)
	w.awaitPause(2)
	w.sluice("promote", "web")
	w.awaitStable("web-v2")

	w.kubectl("rollout", "restart", "deployment/web")
	assert.Equal(t, "web-v3", w.awaitPause(2).Release.To.Revision)
}

// unhurriedApp rolls like a real one, whose pods take seconds to start. The
// sandbox's would all be replaced before anything could react to an unpause.
func unhurriedApp(replicas int) string {
	return strings.Replace(gracefulApp(replicas), "  replicas:", "  minReadySeconds: 4\n  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}}\n  replicas:", 1)
}

// resume lets the Deployment roll its template by itself, in the middle of a release.
func (w *world) resume() {
	w.Helper()
	for _, invariant := range []string{audit.HeldDuringARelease, audit.OneReplicaSet, audit.BackendsAreOneSided} {
		w.excuse(invariant, "a person has resumed the Deployment")
	}
	w.kubectl("rollout", "resume", "deployment/web")
}

func TestAPersonCanLiftTheHold(t *testing.T) {
	t.Parallel()
	for _, hold := range []string{"on-change", "always"} {
		t.Run(hold, func(t *testing.T) {
			t.Parallel()
			w := pausedHalfway(t, setup{hold: hold, app: unhurriedApp(2)})
			w.kubectl("label", "deployment/web", "sluice.dev/hold=lifted")
			w.awaitStalled("HoldLifted", "kubectl label deployment web sluice.dev/hold-")

			w.resume()
			w.awaitPods("web:v1", 0)
			w.awaitStalled("HoldLifted", "")
			w.kubectl("label", "deployment/web", "sluice.dev/hold-")
			w.awaitStable("web-v2")
			assert.Len(t, w.pods(""), 2)
		})
	}
}

// Not in parallel: a change of policy has every Rollout checked again.
func TestTheHoldModeFollowsThePolicies(t *testing.T) {
	w := newWorld(t, "none")
	w.apply(sandbox.Deployment("web", "web:v1", 1))
	w.adopt(setup{noRoute: true})
	assert.True(t, w.deployment().Paused)

	w.apply(`
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: ` + w.namespace + `, labels: {app.kubernetes.io/name: sluice}}
spec:
  policyName: sluice-hold-on-change
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + w.namespace + `}}}
`)
	w.eventually(func(t *assert.CollectT) { assert.False(t, w.deployment().Paused) })
	w.kubectl("delete", "mutatingadmissionpolicybinding", w.namespace)
	w.eventually(func(t *assert.CollectT) { assert.True(t, w.deployment().Paused) })
}

func TestARollingUpdateMayFinishButTheNextTemplateIsHeld(t *testing.T) {
	t.Parallel()
	for image, paused := range map[string]bool{"web:v1": false, "web:v3": true} {
		t.Run(image, func(t *testing.T) {
			t.Parallel()
			w := serving(t, setup{app: app(2)})
			w.excuse(audit.OneReplicaSet, "the Deployment does a rolling update of its own")
			pods := w.pods("")
			w.setImage("web:v2-unready")
			w.awaitPods("web:v2-unready", 1)

			w.apply(rollout("web", setup{steps: halfway}))
			w.awaitPhase(v1alpha1.PhaseProgressing, "Waiting for Deployment web to finish its rolling update")
			assert.False(t, w.deployment().Paused)
			w.setImage(image)
			if paused {
				w.awaitPause(2)
				w.assertShare(image, 50)
			} else {
				w.awaitPhase(v1alpha1.PhaseHealthy, "is stable")
			}
			w.awaitPods("web:v2-unready", 0)
			assert.Equal(t, pods, w.pods("web:v1"))
		})
	}
}

func TestAPausedDeploymentWithNoReplicaSetGetsOne(t *testing.T) {
	t.Parallel()
	t.Run("restored paused from a backup", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, "always")
		w.apply(sandbox.Deployment("web", "web:v1", 2) + "  paused: true\n")
		w.adopt(setup{noRoute: true})
		w.awaitPods("web:v1", 2)
		assert.Equal(t, map[string]int{"Deployment": 1}, w.owners())
	})
	t.Run("at zero replicas with no history kept", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, "on-change")
		w.apply(sandbox.Deployment("web", "web:v1", 0) + "  revisionHistoryLimit: 0\n")
		w.adopt(setup{noRoute: true, steps: "{pause: {}}"})
		w.start("web:v2")
		w.awaitPause(1)
		w.eventually(func(t *assert.CollectT) { assert.Zero(t, w.owners()["Deployment"]) })

		w.scale(2)
		w.awaitPods("web:v1", 2)
		assert.Empty(t, w.pods("web:v2"))
	})
}

func TestADeploymentIsHeldWhileItsRolloutCannotAdoptIt(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		w := serving(t, setup{hold: hold, app: app(2)})
		pods := w.pods("")
		w.apply(rollout("web", setup{steps: halfway, routes: "{kind: HTTPRoute, name: misspelt}"}))
		w.awaitStalled("RouteNotFound", "HTTPRoute misspelt")
		w.setImage("web:v2-broken")
		w.consistently(func() { assert.Equal(t, pods, w.pods("")) })

		w.apply(rollout("web", setup{steps: halfway}))
		assert.Equal(t, "web-v1", w.awaitPause(2).Stable.Revision)
		assert.Equal(t, pods, w.pods("web:v1"))
		// A version that fails every request still gets its traffic.
		w.assertShare("web:v2-broken", 50)
	})
}

func TestSurvivesANewTemplateBeforeAnyWorkerHasSeenTheRollout(t *testing.T) {
	worlds := map[string]*world{}
	for _, hold := range []string{"on-change", "always"} {
		worlds[hold] = serving(t, setup{hold: hold, app: app(2)})
	}
	worker.Kill()
	restart := sync.OnceFunc(func() { worker = worlds["always"].startWorker("worker-after-the-rollouts") })
	defer restart()
	for hold, w := range worlds {
		w.apply(rollout("web", setup{steps: halfway}))
		// The API server takes a moment to learn of the Rollout.
		w.eventually(func(t *assert.CollectT) {
			printed, err := w.tryKubectl("", "set", "image", "deployment/web", "app=web:v2", "--dry-run=server", "-o", "jsonpath={.spec.paused}")
			if hold == "always" {
				assert.ErrorContains(t, err, "kubectl rollout pause deployment/web")
			} else {
				assert.Equal(t, "true", printed)
			}
		})
		if hold == "always" {
			w.kubectl("rollout", "pause", "deployment/web")
		}
		w.setImage("web:v2")
		w.consistently(func() { assert.Empty(t, w.pods("web:v2")) })
	}
	restart()
	for _, w := range worlds {
		assert.Equal(t, "web-v1", w.awaitPause(2).Stable.Revision)
	}
}
