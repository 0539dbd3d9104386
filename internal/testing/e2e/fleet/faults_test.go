package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

// stopWorker kills a cluster's worker. It runs again once the returned function has been called, or the test has ended.
func (w *world) stopWorker(cluster string) (start func()) {
	c, stopped := clusters.Cluster(cluster), true
	c.Worker.Kill()
	start = func() {
		if stopped {
			stopped = false
			require.NoError(w, c.RestartWorker(w.ctx))
		}
	}
	w.Cleanup(start)
	return start
}

func TestAClusterThatIsDownIsNamedAndCanBeSkippedAndFinishesARevertLater(t *testing.T) {
	w := shop(t, setup{fleet: "waves: [{clusters: [staging]}, {clusters: [eu]}, {clusters: [us], bake: 24h}]"})
	startUS := w.stopWorker("us")
	printed, code := w.trySluice("staging", "doctor", "fleet/shop")
	assert.Equal(t, 1, code)
	assert.Contains(t, printed, "Fleet shop: Cluster us does not answer")
	assert.Contains(t, printed, "the workers of 2 clusters answer the hub")

	w.commit("2", "staging/payments", "1", "eu/payments", "1", "us/payments", "1")
	w.awaitMessage(v1alpha1.PhaseStalled, "Cluster us does not answer")
	w.awaitMetric("staging", `sluice_fleet_cluster_silent{fleet="shop",member_cluster="us",namespace=%q} 1`)
	w.sluice("promote", "fleet/shop", "--skip", "us")
	w.awaitEnd("2", v1alpha1.OutcomeSucceeded)
	startUS()
	w.assertServing("1 2 | 1 2 | 1 1")

	startEU := w.stopWorker("eu")
	w.sluice("abort", "fleet/shop", "--revert")
	w.awaitMessage(v1alpha1.PhaseStalled, "The revert of version 2 is incomplete. Cluster eu does not answer")
	w.assertServing("1 1 | 1 2 | 1 1")
	startEU()
	w.awaitEnd("2", v1alpha1.OutcomeReverted)
	w.assertServing("1 1 | 1 1 | 1 1")
}

func TestAClusterThatIsCutOffKeepsItsWeightAndTakesTheLatestOrderFirst(t *testing.T) {
	w := shop(t, setup{fleet: "waves: [{clusters: [staging, eu, us]}]", steps: gated})
	w.commit("2")
	for _, cluster := range []string{"eu", "us"} {
		w.awaitGate(cluster, "payments")
		clusters.Cluster(cluster).Uplink.Cut()
		t.Cleanup(clusters.Cluster(cluster).Uplink.Restore)
	}
	// This promotion would take effect the moment that Temporal is back.
	w.sluiceIn("eu", "promote", "payments")
	w.sluiceIn("us", "abort", "payments")
	w.eventually(func(t *assert.CollectT) { assert.True(t, w.member("eu", "payments").Fleet.CutOff) })
	w.sluice("abort", "fleet/shop")
	w.awaitServing("1 1 | 1+2 1 | 1 1")

	clusters.Cluster("eu").Uplink.Restore()
	clusters.Cluster("us").Uplink.Restore()
	w.awaitEnd("2", v1alpha1.OutcomeReverted)
	release := w.member("eu", "payments").Release
	assert.Equal(t, v1alpha1.UnwindFleetAborted, release.Unwind.Reason)
	assert.EqualValues(t, 2, release.Step, "it has not left its pause")
	w.assertServing("1 1 | 1 1 | 1 1")
}

func TestAHubThatWasDownReadsFailuresFirstAndARestoredOneHonoursTheRevert(t *testing.T) {
	const waves = "waves: [{clusters: [eu, us]}]"
	w := shop(t, setup{fleet: waves, steps: gated})
	w.commit("2")
	w.awaitGate("eu", "payments")
	w.awaitGate("us", "payments")
	start := w.stopWorker("staging")
	assert.Contains(t, w.sluice("promote", "fleet/shop", "--full"), "The hub's worker has not acted on the last request")
	w.sluiceIn("eu", "promote", "payments")
	w.sluiceIn("us", "abort", "payments")
	w.awaitMember("eu", "payments", v1alpha1.PhaseHealthy, "payments-v2 is stable")
	w.awaitMember("us", "payments", v1alpha1.PhaseAborted, "was aborted")
	start()
	w.awaitEnd("2", v1alpha1.OutcomeReverted)
	assert.Nil(t, w.member("eu", "web").Release, "web in eu was next")
	w.assertServing("1 1 | 1 1 | 1 1")

	before := w.status()
	w.kubectl("staging", "delete", "fleet", "shop")
	w.createFleet(waves)
	w.awaitEnd("2", v1alpha1.OutcomeReverted)
	assert.Equal(t, before.Release.Cause, w.status().Release.Cause)
	assert.Greater(t, w.status().Epoch, w.member("eu", "payments").Fleet.Order.Epoch-1)
	w.awaitMessage(v1alpha1.PhaseAborted, "Version 2 was reverted")
	assert.Equal(t, before.Release.Number, w.status().Release.Number, "no new release has begun")
	w.assertServing("1 1 | 1 1 | 1 1")
}

func TestTheHubAbortsItsOwnCanariesWithoutTemporalAndGoesOnWhenTheDatabaseIsLost(t *testing.T) {
	w := shop(t, setup{fleet: "waves: [{clusters: [eu]}, {clusters: [staging, us]}]"})
	for _, cluster := range []string{"staging", "us"} {
		w.kubectl(cluster, "patch", "rollout", "web", "--type=merge", "-p", `{"spec": {"steps": [{"weight": 50}, {"pause": {}}]}}`)
	}
	w.commit("2", "staging/payments", "1", "eu/payments", "1", "us/payments", "1")
	w.awaitGate("staging", "web")
	w.awaitGate("us", "web")

	hub := clusters.Hub()
	hub.Temporal.Kill()
	w.sluice("abort", "fleet/shop")
	w.awaitServing("1 1 | 1 2 | 1 1+2")
	w.awaitMessage(v1alpha1.PhaseAborting, "The hub cannot reach Temporal")
	require.NoError(t, hub.WipeTemporal())
	require.NoError(t, hub.StartTemporal(w.ctx))
	w.awaitEnd("2", v1alpha1.OutcomeReverted)
	w.assertServing("1 1 | 1 1 | 1 1")
}
