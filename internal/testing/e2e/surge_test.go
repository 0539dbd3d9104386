package e2e

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// threeQuarters is a release that waits with its stable side well below its full size.
const threeQuarters = "{weight: 75}, {pause: {}}"

func TestTwentyReplicasAreAbortedAndReleasedWithinTheirSurge(t *testing.T) {
	t.Parallel()
	const quota = "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: 25}}}\n"
	// A quota would hide a pod too many, and pods that outlive their deletion would hide one that went too early.
	for name, s := range map[string]setup{
		"pods that take time to stop": {hold: "on-change", app: strings.Replace(gracefulApp(20), "seconds: 3", "seconds: 1", 1)},
		"a quota":                     {hold: "always", app: app(20) + quota},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.steps, s.more = "{weight: 25}, "+threeQuarters, "surge: 25%"
			w := adopted(t, s)
			before := w.userObjects()

			w.start("web:v2")
			w.awaitPauseWith("web-v2", 10, 15)
			w.assertShare("web:v2", 75)
			w.sluice("abort", "web")
			w.awaitAborted()
			w.assertAtRest("web:v1", 20)

			w.start("web:v3")
			w.awaitPauseWith("web-v3", 10, 15)
			w.sluice("promote", "web")
			w.awaitStable("web-v3")
			w.assertAtRest("web:v3", 20)
			assert.Equal(t, before, w.userObjects())
			assert.Equal(t, 25, w.peakOfPods())
		})
	}
}

func TestAShrunkenStableSideNeverGetsAllTheTraffic(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		s := setup{hold: hold, steps: threeQuarters, more: "surge: 1"}
		w := applied(t, s, "--server-side", "--field-manager=gitops")
		w.apply(s.manifests("web:v2"), "--server-side", "--field-manager=gitops")
		w.awaitPauseWith("web-v2", 2, 3)

		split := w.specs(write.Service, write.HTTPRoute)
		edited := strings.Replace(sandbox.Route("web", "web"), "  - backendRefs", "  - matches: [{path: {value: /shop}}]\n    backendRefs", 1)
		require.ErrorContains(t, w.tryApply(edited, forcedApply...), "would remove the split")
		if hold == "always" {
			require.ErrorContains(t, w.tryApply(sandbox.Route("web", "web"), forcedApply...), "would remove the split")
			require.ErrorContains(t, w.tryApply(sandbox.Service("web", "web"), forcedApply...), "would remove the pin")
		} else {
			w.assertAppliesChangeNothing(s.manifests("web:v2"), write.Service, write.HTTPRoute)
		}
		assert.Equal(t, split, w.specs(write.Service, write.HTTPRoute))
		w.assertShare("web:v2", 75)

		// A new template, a revert and a removal all take the way back.
		w.setImage("web:v3")
		w.awaitPauseWith("web-v3", 2, 3)
		w.setImage("web:v1")
		w.awaitStable("web-v1")
		w.assertAtRest("web:v1", 4)
		w.setImage("web:v4")
		w.awaitPauseWith("web-v4", 2, 3)
		w.kubectl("delete", "rollout", "web", "--timeout=90s")
		w.assertAtRest("web:v1", 4)
		assert.Equal(t, map[string]int{"Deployment": 1}, w.owners())
		assert.Equal(t, 5, w.peakOfPods())
	})
}

// The Deployment owns no pod meanwhile, so these three see it differently than in other releases.
func TestAnAutoscalerABudgetAndKstatusWorkBesideAShrunkenStableSide(t *testing.T) {
	t.Parallel()
	deployment := sandbox.Deployment("web", "web:v1", 4) + "        resources: {requests: {cpu: 100m}}\n"
	w := adopted(t, setup{app: deployment + sandbox.Service("web", "web") + sandbox.Route("web", "web"), steps: threeQuarters, more: "surge: 1"})
	var demand atomic.Int64
	demand.Store(80)
	w.shareDemand(30, &demand)
	w.apply(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web},
		minReplicas: 4, maxReplicas: 8, metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]}}`)
	w.apply("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}")
	w.kubectl("wait", "hpa/web", "--for=condition=ScalingActive", "--timeout=90s")

	w.start("web:v2")
	w.awaitPauseWith("web-v2", 2, 3)
	w.consistently(func() { assert.EqualValues(t, 4, w.deployment().Replicas) })
	assert.Equal(t, kstatus.InProgressStatus, kstatusOf(t, w.object(write.Deployment, "web")))
	w.awaitBudgets()
	assert.EqualValues(t, 2, get(w, api.Live.Budgets, "web").Status.ExpectedPods)

	demand.Store(800)
	w.awaitPauseWith("web-v2", 3, 6)
	w.awaitBudgets()
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	w.assertAtRest("web:v2", 8)
	w.eventually(func(t *assert.CollectT) {
		assert.Equal(t, kstatus.CurrentStatus, kstatusOf(t, w.object(write.Deployment, "web")))
	})
	assert.Equal(t, 9, w.peakOfPods())
}
