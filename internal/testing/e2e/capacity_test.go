package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

func (w *world) makeUnready(pods ...string) { w.annotateUnready(`"true"`, pods) }
func (w *world) makeReady(pods ...string)   { w.annotateUnready("null", pods) }

func (w *world) annotateUnready(value string, pods []string) {
	for _, pod := range pods {
		w.patch(write.Pod, pod, fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, sandbox.UnreadyAnnotation, value))
	}
}

// awaitConfirmed waits until the proxies have confirmed a weight that fits.
func (w *world) awaitConfirmed(fits func(weight int32) bool) v1alpha1.RolloutStatus {
	w.Helper()
	return w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.True(t, fits(status.ConfirmedWeight), "the weight is %d: %s", status.ConfirmedWeight, status.Message)
		assert.Equal(t, v1alpha1.ResultConfirmed, status.Confirmation.Result)
	})
}

// awaitWeight waits until the proxies have confirmed a weight, and checks that web:v2 gets that.
func (w *world) awaitWeight(want int32) v1alpha1.RolloutStatus {
	w.Helper()
	status := w.awaitConfirmed(func(weight int32) bool { return weight == want })
	w.assertShare("web:v2", float64(want))
	return status
}

func TestTheWeightFollowsReadyPodsDownAndUpOnEitherSide(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(8)})
	stable, canary := w.pods("web:v1"), w.pods("web:v2")

	w.makeUnready(canary[1:]...)
	assert.Contains(t, strings.Join(w.awaitWeight(12).Warnings, " "), "web-v2 has 1 of 4 pods ready, so it gets 12% and not 50%")
	// A proxy answers with an error while a Service that it routes to has no ready pod at all.
	w.stopLoad()
	w.makeUnready(canary[0])
	w.awaitWeight(0)
	w.startLoad()
	w.makeReady(canary[0])
	w.awaitWeight(12)
	w.makeReady(canary...)
	assert.Empty(t, w.awaitWeight(50).Warnings)

	w.makeUnready(stable[1:]...)
	w.awaitWeight(80)
	w.sluice("abort", "web")
	w.awaitPhase(v1alpha1.PhaseAborting, "web-v1 has 1 of 8 pods ready")
	w.awaitWeight(80)
	w.makeReady(stable[:3]...)
	w.awaitWeight(50)
	w.stopLoad()
	w.makeUnready(stable[:3]...)
	w.awaitWeight(100)
	w.awaitStalled("StableUnavailable", "web-v1 has no ready pod")
	w.startLoad()
	w.makeReady(stable[:6]...)
	w.awaitAborted()
	w.assertShare("web:v1", 100)
}

func TestATimedPauseCountsOnlyTheTimeInWhichTheCanaryHasItsTraffic(t *testing.T) {
	t.Parallel()
	const duration = 3 * time.Second
	w := adopted(t, setup{steps: fmt.Sprintf("{weight: 50}, {pause: {}}, {pause: {duration: %s}}, {pause: {}}", duration)})
	w.start("web:v2")
	w.awaitPause(2)
	canary := w.pods("web:v2")
	w.makeUnready(canary[0])
	w.awaitWeight(25)
	w.sluice("promote", "web")

	began := w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) { assert.EqualValues(t, 3, status.Release.Step) }).Release.Since
	w.eventually(func(t *assert.CollectT) { assert.Greater(t, time.Since(began.Time), duration) })
	w.consistently(func() { assert.EqualValues(t, 3, w.status().Release.Step) })
	assert.Contains(t, w.status().Message, "3s of the pause are left")
	mended := time.Now()
	w.makeReady(canary[0])
	assert.GreaterOrEqual(t, w.awaitPause(4).Release.Since.Sub(mended), duration)
}

func TestScalingToZeroLeavesNoPodAndTheReleaseGoesOnAfterwards(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: withGracePeriod(4, "3600"), steps: halfway, confirm: defaults, more: "standby: {duration: 1h}"})
	w.releaseFully("web:v2", "web-v2")
	w.start("web:v3")
	w.awaitPause(2)
	w.stopLoad()

	w.scale(0)
	w.awaitPods("", 0)
	w.sluice("promote", "web")
	w.awaitPhase(v1alpha1.PhaseProgressing, "Deployment web is scaled to zero")
	w.consistently(func() { assert.False(t, w.status().Release.Committed) })
	w.scale(4)
	w.awaitStable("web-v3")
	w.assertShare("web:v3", 100)
}

func TestOnlyANewHighInReadyPodsIsProgress(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{steps: halfway})
	box.GateReadiness(w.namespace, func(string) bool { return false })
	w.patch(write.Deployment, "web", `{"spec":{"progressDeadlineSeconds":4}}`)
	w.start("web:v2")
	flapping := w.awaitPods("web:v2", 2)[0]
	box.GateReadiness(w.namespace, func(pod string) bool { return pod == flapping })

	flaps := []func(...string){w.makeUnready, w.makeReady}
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		if status.Release.Unwind == nil && slices.Contains(w.pods("web:v2"), flapping) && status.Pods != nil {
			flaps[1-status.Pods.CanaryReady](flapping)
		}
		require.NotNil(t, status.Release.Unwind)
	})
	w.awaitTurnedBack("web-v2", v1alpha1.UnwindProgressDeadline, "progress deadline of 4s")
}

func TestAQuotasRefusalShowsAtOnceAndTheDoctorForeseesIt(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{steps: halfway})
	w.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: small}, spec: {hard: {pods: 5}}}")
	w.eventually(func(t *assert.CollectT) {
		assert.Contains(t, w.doctor(), "ResourceQuota small has room for 1 more of pods, and the closing step needs 4")
	})

	w.start("web:v2")
	w.awaitPhase(v1alpha1.PhaseProgressing, "1 of 2 ready; exceeded quota: small, requested: pods=1, used: pods=5, limited: pods=5")
	w.awaitEvents("QuotaExceeded: ")
	w.kubectl("delete", "resourcequota", "small")
	w.awaitPause(2)
}
