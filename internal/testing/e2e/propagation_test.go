package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

func TestOutgoingPodsStayUntilTheSlowGatewayHasMoved(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		command, outgoing string
		stage             v1alpha1.Stage
		ending            v1alpha1.Phase
	}{
		{"promote", "web:v1", v1alpha1.StageShifting, v1alpha1.PhaseHealthy},
		{"abort", "web:v2", v1alpha1.StageWithdrawing, v1alpha1.PhaseAborted},
	} {
		t.Run(c.command, func(t *testing.T) {
			t.Parallel()
			w := pausedHalfway(t, setup{app: app(2), proxies: 2})
			fast, slow, outgoing := w.proxies[0], w.proxies[1], w.pods(c.outgoing)
			slow.hold("")

			w.sluice(c.command, "web")
			status := w.awaitLagging(c.stage, slow.Address)
			assert.EqualValues(t, 50, status.ConfirmedWeight)
			assert.Contains(t, w.sluice("status", "web"), slow.Address+" still uses an earlier version of the route")
			assert.Zero(t, w.shares(fast.URL)[c.outgoing])
			assert.InDelta(t, 50, w.shares(slow.URL)[c.outgoing], 2)
			w.consistently(func() { assert.Equal(t, outgoing, w.pods(c.outgoing)) })

			slow.release()
			w.awaitPhase(c.ending, "")
			assert.Empty(t, w.pods(c.outgoing))
		})
	}
}

func TestAProxyThatLearnsOfEndpointsLateGetsNoErrorAndNoOldVersion(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(2), proxies: 2, steps: halfway})
	late := w.proxies[1]

	late.hold("endpointslices")
	w.start("web:v2")
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.NotNil(t, status.Confirmation)
		require.Len(t, status.Confirmation.Lagging, 1)
		assert.Contains(t, status.Confirmation.Lagging[0].Detail, "cannot reach Service web-canary")
	})
	w.consistently(func() { assert.Equal(t, v1alpha1.StageConnecting, w.status().Release.Stage) })
	late.release()
	w.awaitPause(2)

	late.hold("endpointslices")
	w.sluice("promote", "web")
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.EqualValues(t, 100, status.ConfirmedWeight)
	})
	confirmed := time.Now()
	w.awaitLagging(v1alpha1.StageReturning, late.Address)
	w.consistently(func() { assert.Equal(t, v1alpha1.StageReturning, w.status().Release.Stage) })
	late.release()
	w.awaitStable("web-v2")

	for _, response := range w.stopLoad() {
		if response.Sent.After(confirmed) {
			require.Equal(t, "web:v2", response.Image)
		}
	}
}

func TestSlowRequestsInFlightCompleteAfterAnAbort(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(2), confirm: "drain: 3s"})
	w.startLoad(w.proxies[0].URL + "?sleep=2s")
	w.eventually(func(t *assert.CollectT) { assert.NotEmpty(t, w.load.Responses()) })

	aborted := time.Now()
	w.sluice("abort", "web")
	w.awaitAborted()

	inFlight := 0
	for _, response := range w.stopLoad() {
		require.Equal(t, http.StatusOK, response.Status)
		if response.Image == "web:v2" && response.Sent.After(aborted.Add(-time.Second)) {
			inFlight++
		}
	}
	assert.Positive(t, inFlight, "the canary had requests in flight")
}

func TestASilentProxyIsNamedAndATimeoutKeepsThePodsUntilForced(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{proxies: 2, steps: "{weight: 25}, {pause: {}}, {weight: 50}, {pause: {}}"})
	w.start("web:v2")
	w.awaitPause(2)
	silent := w.proxies[1]
	silent.hold("")
	w.sluice("promote", "web")
	assert.Equal(t, "False/ProxiesLagging", condition(w.awaitLagging(v1alpha1.StageShifting, silent.Address), v1alpha1.ConditionVerified))
	w.patch(write.Rollout, "web", `{"spec":{"confirm":{"timeout":"1s"}}}`)

	status := w.awaitLagging(v1alpha1.StageWithdrawing, silent.Address)
	assert.Equal(t, v1alpha1.UnwindConfirmTimeout, status.Release.Unwind.Reason)
	assert.Contains(t, status.Message, "sluice abort web --force")
	assert.Zero(t, w.shares(w.proxies[0].URL)["web:v2"])
	w.consistently(func() { assert.Len(t, w.pods("web:v2"), 2) })

	w.startLoad(w.proxies[0].URL)
	w.sluice("abort", "web", "--force")
	assert.Contains(t, w.awaitAborted().Message, silent.Address)
	assert.Empty(t, w.pods("web:v2"))
}

func TestADeadProxyLeavesTheCountAndANewOneEntersIt(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(2), proxies: 2})
	steady, dying := w.proxies[0], w.proxies[1]
	w.kubectl("delete", "gatewayproxy", "edge")
	w.apply(gatewayService("{gateway.networking.k8s.io/gateway-name: edge}") + w.gatewaySlice(steady, dying))
	w.adopt(setup{steps: "{pause: {}}, {weight: 50}, {pause: {}}"})
	w.start("web:v2")
	w.awaitPause(1)

	dying.hold("")
	w.sluice("promote", "web")
	w.awaitLagging(v1alpha1.StageShifting, w.podOf(dying))

	joining := &proxy{Traefik: &sandbox.Traefik{Address: box.Address()}}
	w.apply(w.gatewaySlice(steady, dying, joining))
	w.awaitPhase(v1alpha1.PhaseProgressing, "1/3 proxies confirmed")

	w.startLoad(steady.URL)
	dying.Kill()
	w.consistently(func() {
		assert.EqualValues(t, 3, w.status().Confirmation.Expected, "it is expected while it is listed as ready")
	})
	w.apply(w.gatewaySlice(steady, joining))
	assert.EqualValues(t, 2, w.awaitLagging(v1alpha1.StageShifting, w.podOf(joining)).Confirmation.Expected)

	traefik, err := box.StartTraefik(w.ctx, sandbox.TraefikOptions{Address: joining.Address, Namespace: w.namespace})
	require.NoError(t, err)
	defer traefik.Kill()
	assert.Equal(t, "2/2 proxies confirmed", w.awaitPause(3).Confirmation.Message)
}

func TestACanaryAtZeroPercentAnswersNoOrdinaryRequest(t *testing.T) {
	t.Parallel()
	internal := sandbox.Service("web-internal", "web")
	w := adopted(t, setup{app: app(4) + internal, steps: "{replicas: 100%}, {pause: {}}"})
	w.start("web:v2")

	status := w.awaitPause(2)
	assert.EqualValues(t, 4, status.Pods.CanaryReady)
	for _, service := range []string{"web", "web-internal"} {
		assert.Equal(t, map[string]string{"app": "web", "pod-template-hash": status.Stable.PodTemplateHash}, get(w, api.Live.Services, service).Spec.Selector)
	}
	for _, response := range w.stopLoad() {
		require.Equal(t, "web:v1", response.Image)
	}
	w.assertShare("web:v2", 0)

	w.startLoad()
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	assert.Equal(t, map[string]string{"app": "web"}, get(w, api.Live.Services, "web-internal").Spec.Selector)
}
