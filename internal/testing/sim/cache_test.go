package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/plan/write"
)

func TestACacheThatLagsDoesNotUndoWhatWasWrittenFromALiveRead(t *testing.T) {
	play(t, Config{Replicas: 2}, func(s *scenario) {
		s.adopt("steps: [{weight: 50}, {pause: {duration: 3m}}, {pause: {}}], standby: {duration: 2m, replicas: 1}")
		s.releaseFully("web:v2", "web-v2")
		s.release("web:v3")
		s.awaitPause(2)

		// The caches never learn that the standby's pod has gone, and would give its revision the finalizer back.
		for _, w := range s.workers {
			s.deliver(w.watches[write.ReplicaSet.Name], time.Hour, func() {})
		}
		writes := 0
		s.watch(func(changed change) {
			if o := changed.object(); o.kind == write.Revision && o.view.GetName() == "web-v1" {
				writes++
			}
		})
		s.awaitPause(3)
		assert.Empty(s.t, s.api.get(write.Revision, "web-v1").view.GetFinalizers())
		assert.Less(s.t, writes, 4, "each worker is misled once at most")
	})
}

func TestAWorkerWithOldEndpointsDoesNotMoveTheWeight(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.pauseHalfway()
		canary := s.podsOf("web:v2")
		s.setReady(false, canary...)
		s.awaitWeight(0)
		s.deliver(s.workers[1].watches[write.EndpointSlice.Name], time.Hour, func() {})
		s.setReady(true, canary...)
		s.awaitWeight(50)
		s.assertWeightStays()
	})
}

func TestAWorkerWithOldPodsDoesNotMoveTheWeight(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.pauseHalfway()
		s.deliver(s.workers[1].watches[write.Pod.Name], time.Hour, func() {})
		for _, pod := range s.podsOf("web:v2") {
			s.Delete(write.Pod, pod)
		}
		s.Run(quiet)
		s.awaitWeight(50)
		s.assertWeightStays()
	})
}

func TestAWorkerWithOldPodsStaysWithinTheSurge(t *testing.T) {
	play(t, Config{Replicas: 12, PreStop: graceful.PreStop}, func(s *scenario) {
		s.adopt("traffic: null, surge: 2, steps: [{weight: 50}, {pause: {}}, {weight: 65}, {pause: {}}]")
		s.release("web:v2")
		s.awaitPause(2)
		s.Run(quiet)
		// This worker never hears of the two pods that the next step starts, and that the abort removes first.
		s.deliver(s.workers[1].watches[write.Pod.Name], time.Minute, func() {})
		s.Promote()
		s.awaitPause(4)
		s.Run(10 * time.Second)
		s.abort()
		s.keepWorkersBusy(20, time.Second)
		s.assertRestsOn("web:v1")
	})
}

func (s *scenario) assertWeightStays() {
	s.t.Helper()
	moved := false
	s.watch(func(change) { moved = moved || s.Status().Release.Carried != nil })
	s.keepWorkersBusy(10, 5*time.Second)
	assert.False(s.t, moved)
}

// keepWorkersBusy edits the Rollout again and again. Each edit is work that either worker may get.
func (s *scenario) keepWorkersBusy(edits int, interval time.Duration) {
	for minutes := 1; minutes <= edits; minutes++ {
		s.editRollout(fmt.Sprintf("confirm: {timeout: %dm}", minutes))
		s.Run(interval)
	}
}
