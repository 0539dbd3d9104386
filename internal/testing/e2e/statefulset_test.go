package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

func TestAStatefulSetIsReleasedAbortedAndUndoneWithNoRequestLost(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		hold, policy string
		start        int
	}{{"on-change", "OrderedReady", 0}, {"always", "Parallel", 5}} {
		t.Run(fmt.Sprintf("%s,%s,start=%d", c.hold, c.policy, c.start), func(t *testing.T) {
			t.Parallel()
			// The controller deletes all but one of the revisions that no pod has, so it would soon delete Sluice's if it took them for its own.
			s := stateful(setup{hold: c.hold, steps: halfway}, 4,
				"podManagementPolicy: "+c.policy, fmt.Sprintf("ordinals: {start: %d}", c.start), "revisionHistoryLimit: 1")
			named := func(indexes ...int) (pods []string) {
				for _, index := range indexes {
					pods = append(pods, fmt.Sprint("web-", c.start+index))
				}
				return pods
			}
			w := serving(t, s)
			claims, peers, pods := w.versions("persistentvolumeclaims"), w.versions("service", governingService), w.podUIDs()
			require.Len(t, claims, 4)
			w.adopt(s)
			assert.Equal(t, pods, w.podUIDs(), "adoption restarts no pod")

			w.start("web:v2")
			w.awaitPauseWith("web-v2", 2, 2)
			assert.Equal(t, named(2, 3), w.pods("web:v2"))
			w.assertShare("web:v2", 50)
			w.sluice("promote", "web")
			w.awaitStable("web-v2")
			w.assertAtRest("web:v2", 4)

			w.start("web:v3")
			w.awaitPauseWith("web-v3", 2, 2)
			w.sluice("abort", "web")
			w.awaitAborted()
			w.assertAtRest("web:v2", 4)

			w.sluice("undo", "web", "--to", "1", "--watch")
			w.awaitStable("web-v1")
			w.assertAtRest("web:v1", 4)

			assert.Equal(t, claims, w.versions("persistentvolumeclaims"))
			assert.Equal(t, peers, w.versions("service", governingService))
			ours := []string{"web-v1", "web-v2", "web-v3"}
			assert.Subset(t, listed(list(w, api.Live.Revisions)), ours)
			assert.NotContains(t, ours, w.statefulSet().Status.UpdateRevision)
			assert.NotContains(t, ours, w.statefulSet().Status.CurrentRevision)
		})
	}
}

func TestHelmMeetsNoConflictOnAStatefulSetAndNobodyLiftsItsHold(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		s := stateful(setup{hold: hold, steps: halfway}, 2)
		c := behindAProxy(t, hold).newChart(s.manifests("web:v1"))
		require.NoError(t, c.upgrade("web:v1", "--install", "--wait"))
		c.assertEnded(v1alpha1.PhaseHealthy, "web-v1")
		c.startLoad()
		require.NoError(t, c.upgrade("web:v2"))
		c.awaitPauseWith("web-v2", 1, 1)
		pods := c.podUIDs()

		var manifest string
		for document := range strings.SplitSeq(s.manifests("web:v2"), "---") {
			if strings.Contains(document, "\nkind: StatefulSet") {
				manifest = document
			}
		}
		require.NoError(t, c.tryApply(manifest, "--server-side", "--field-manager=helm"))
		stated := manifest + "  updateStrategy: {rollingUpdate: {partition: 0}}\n"
		for _, attempt := range []struct{ input, command string }{
			{manifest, "replace -f -"},
			{stated, "apply -f - --server-side --force-conflicts --field-manager=helm"},
			{"", `patch statefulset/web --type=merge -p {"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}`},
			{"", `patch statefulset/web --type=merge -p {"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}`},
			{"", "label statefulset/web " + v1alpha1.LabelRolloutUID + "-"},
		} {
			if _, err := c.tryKubectl(attempt.input, strings.Fields(attempt.command)...); hold == "always" {
				require.ErrorContains(t, err, "Sluice holds this StatefulSet", attempt.command)
			} else {
				require.NoError(t, err, attempt.command)
			}
			require.EqualValues(t, workload.HeldPartition, c.partition(), attempt.command)
			require.NotEmpty(t, c.statefulSet().Labels[v1alpha1.LabelRolloutUID], attempt.command)
		}
		if hold == "on-change" {
			require.NoError(t, c.upgrade("web:v2"))
		}
		c.consistently(func() { assert.Equal(t, pods, c.podUIDs()) })
		c.eventually(func(t *assert.CollectT) {
			assert.Equal(t, kstatus.CurrentStatus, kstatusOf(t, c.object(write.StatefulSet, "web")), "Helm would wait for it even after an abort")
		})

		c.sluice("promote", "web")
		c.awaitStable("web-v2")
		require.ErrorContains(t, c.upgrade("web:v3-crashing", "--wait"), "web-v3 was aborted")
		require.NoError(t, c.upgrade("web:v2", "--wait"))
		c.assertEnded(v1alpha1.PhaseHealthy, "web-v2")
		c.assertAtRest("web:v2", 2)
	})
}

func TestFluxsHealthCheckGivesTheResultOfAStatefulSetsRelease(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		k, s := kustomization{world: behindAProxy(t, hold)}, stateful(setup{hold: hold, steps: halfway}, 2)
		if hold == "always" {
			k.files = []string{filepath.Join(box.Root, "deploy/gitops/flux-always.yaml")}
		}
		require.NoError(t, k.reconcileAndWait(s.manifests("web:v1")))
		k.startLoad()
		ended := make(chan error, 1)
		go func() { ended <- k.reconcileAndWait(s.manifests("web:v2")) }()
		k.awaitPauseWith("web-v2", 1, 1)
		if hold == "on-change" {
			assert.Equal(t, kstatus.InProgressStatus, kstatusOf(t, k.object(write.StatefulSet, "web")), "Flux does not write the Rollout, and may read it too early")
		}
		require.Empty(t, ended)
		printed, err := k.reconcile(s.manifests("web:v2"))
		require.NoError(t, err)
		assert.NotContains(t, printed, "configured", "nothing has drifted")
		k.sluice("promote", "web")
		require.NoError(t, <-ended)
		k.assertEnded(v1alpha1.PhaseHealthy, "web-v2")

		// Flux sees the crashing pod too, and may be quicker than the abort.
		require.ErrorContains(t, k.reconcileAndWait(s.manifests("web:v3-crashing")), "/web status: 'Failed'")
		k.awaitAborted()
		require.NoError(t, k.reconcileAndWait(s.manifests("web:v2")))
		k.assertAtRest("web:v2", 2)
	})
}

func TestAStatefulSetGetsItsStablePodsBackFromAStuckPodAndAfterARemoval(t *testing.T) {
	t.Parallel()
	for hold, policy := range map[string]string{"on-change": "Parallel", "always": "OrderedReady"} {
		t.Run(hold+","+policy, func(t *testing.T) {
			t.Parallel()
			w := adopted(t, stateful(setup{hold: hold, steps: "{weight: 66}, {pause: {}}"}, 3, "podManagementPolicy: "+policy))
			first := w.podUIDs()["web-0"]

			// The first new pod gets ready, and the second never does.
			box.GateReadiness(w.namespace, func(pod string) bool { return pod != "web-1" })
			w.start("web:v2")
			w.awaitPods("web:v2", 2)
			stuck := w.podUIDs()["web-1"]
			w.sluice("abort", "web")
			w.eventually(func(t *assert.CollectT) { assert.NotEqual(t, stuck, w.podUIDs()["web-1"]) })
			box.GateReadiness(w.namespace, nil)
			w.awaitAborted()
			w.assertAtRest("web:v1", 3)

			w.sluice("retry", "web")
			w.awaitPauseWith("web-v2", 1, 2)
			w.kubectl("delete", "rollout", "web", "--timeout=90s")
			w.assertAtRest("web:v1", 3)
			assert.Equal(t, first, w.podUIDs()["web-0"], "the pod that no step needed")
			assert.Empty(t, w.statefulSet().Labels)

			// The template has not passed, so the partition stays, and a pod that goes comes back stable.
			w.stopLoad()
			deleted := w.podUIDs()["web-2"]
			// kubectl would wait for ever if it took the successor, which has the same name, for this pod.
			w.kubectl("delete", "pod", "web-2", "--wait=false")
			w.eventually(func(t *assert.CollectT) { assert.NotContains(t, []string{"", deleted}, w.podUIDs()["web-2"]) })
			w.awaitPods("web:v1", 3)
		})
	}
}

func TestInitAdoptsAStatefulSetOnceItCanBeHeldAndItsConfigIsReleased(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: levelConfig("first") + usingConfig(statefulApp(2, "updateStrategy: {type: OnDelete}"))})
	proposed := w.printedObjects("init", "statefulset/web")
	assert.NotContains(t, proposed, governingService)
	w.apply(proposed, "--validate=strict")
	w.awaitStalled("WorkloadUnsupported", "OnDelete")

	w.patch(write.Rollout, "web", `{"spec":{"steps":[{"weight":50},{"pause":{}}],"confirm":{"drain":"300ms"}}}`)
	w.patch(write.StatefulSet, "web", `{"spec":{"updateStrategy":{"type":"RollingUpdate"}}}`)
	w.awaitConfigReleased("web-v2")
	w.apply(levelConfig("second"))
	w.awaitPauseWith("web-v3", 1, 1)
	w.awaitLevels(map[string]int{"first": 1, "second": 1})
	w.sluice("abort", "web")
	w.awaitAborted()
	w.awaitLevels(map[string]int{"first": 2})

	w.sluice("retry", "web")
	w.awaitConfigReleased("web-v3")
	w.awaitLevels(map[string]int{"second": 2})
	pods := w.podUIDs()
	w.kubectl("delete", "rollout", "web", "--timeout=90s")
	w.consistently(func() { assert.Equal(t, pods, w.podUIDs(), "a removal restarts no pod") })
}
