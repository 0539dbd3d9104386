package e2e

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

func (w *world) eventually(check func(*assert.CollectT)) {
	w.Helper()
	require.EventuallyWithT(w, check, patience, tick)
}

// consistently fails if a check does at any time during the quiet period.
func (w *world) consistently(check func()) {
	w.Helper()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for end := time.Now().Add(quiet); time.Now().Before(end) && !w.Failed(); <-ticker.C {
		check()
	}
}

// await returns the Rollout's status once it passes a check.
func (w *world) await(check func(*assert.CollectT, v1alpha1.RolloutStatus)) v1alpha1.RolloutStatus {
	w.Helper()
	return w.awaitOf("web", check)
}

func (w *world) awaitOf(name string, check func(*assert.CollectT, v1alpha1.RolloutStatus)) (status v1alpha1.RolloutStatus) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		rollout := get(w, api.Live.Rollouts, name)
		require.NotNil(t, rollout)
		status = rollout.Status
		require.Equal(t, rollout.Generation, status.ObservedGeneration)
		check(t, status)
	})
	return status
}

func (w *world) awaitPhase(phase v1alpha1.Phase, saying string) v1alpha1.RolloutStatus {
	w.Helper()
	return w.awaitPhaseOf("web", phase, saying)
}

func (w *world) awaitPhaseOf(name string, phase v1alpha1.Phase, saying string) v1alpha1.RolloutStatus {
	w.Helper()
	return w.awaitOf(name, func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Equal(t, phase, status.Phase, status.Message)
		assert.Contains(t, status.Message, saying)
	})
}

func (w *world) awaitStable(revision string) v1alpha1.RolloutStatus {
	w.Helper()
	return w.awaitPhase(v1alpha1.PhaseHealthy, revision+" is stable")
}

func (w *world) awaitAborted() v1alpha1.RolloutStatus {
	w.Helper()
	return w.awaitPhase(v1alpha1.PhaseAborted, "was aborted")
}

func (w *world) awaitPause(step int32) v1alpha1.RolloutStatus {
	w.Helper()
	return w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.Equal(t, v1alpha1.PhasePaused, status.Phase, status.Message)
		assert.Equal(t, step, status.Release.Step)
	})
}

// awaitLagging waits for a stage at which status names one proxy, and no other, as lagging.
func (w *world) awaitLagging(stage v1alpha1.Stage, name string) v1alpha1.RolloutStatus {
	w.Helper()
	return w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.NotNil(t, status.Confirmation)
		assert.Equal(t, stage, status.Release.Stage, status.Message)
		require.Len(t, status.Confirmation.Lagging, 1)
		assert.Equal(t, name, status.Confirmation.Lagging[0].Name)
		assert.Contains(t, status.Message, name)
	})
}

func (w *world) awaitRouting(name string, phase v1alpha1.RoutingPhase, saying string) (status v1alpha1.TrafficRoutingStatus) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		routing := get(w, api.Live.Routings, name)
		require.NotNil(t, routing)
		status = routing.Status
		assert.Equal(t, routing.Generation, status.ObservedGeneration)
		assert.Equal(t, phase, status.Phase, status.Message)
		assert.Contains(t, status.Message, saying)
	})
	return status
}
