package sim

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

func TestAnUndoSkipsPausesButItsWeightNeverOutrunsSlowPods(t *testing.T) {
	play(t, Config{Replicas: 10}, func(s *scenario) {
		s.adopt("steps: [{weight: 10}, {pause: {}}, {weight: 50}, {pause: {duration: 1h}}]")
		s.releaseFully("web:v2", "web-v2")
		require.Empty(s.t, s.podsOf("web:v1"))
		s.GateReadiness = true
		var ready []string
		s.watch(func(change) {
			assert.NotEqual(s.t, v1alpha1.PhasePaused, s.Status().Phase)
			for _, claim := range s.routing().Spec.Claims {
				assert.LessOrEqual(s.t, int(claim.Weight), 10*len(ready))
			}
		})

		s.Undo("web-v1")
		for count, wanted := range []int{1, 5, 5, 5, 5, 10, 10, 10, 10, 10} {
			s.awaitPhase(v1alpha1.PhaseProgressing, fmt.Sprintf("%d of %d ready", count, wanted))
			waiting := slices.DeleteFunc(s.awaitPods("web:v1", wanted), func(pod string) bool { return slices.Contains(ready, pod) })
			ready = append(ready, waiting[0])
			s.setReady(true, waiting[0])
		}
		assert.Equal(s.t, "web-v1", s.awaitStable("web-v1").Stable.Revision)
		assert.ElementsMatch(s.t, ready, s.podsOf(""))
	})
}

func TestUndoWaitsForProxiesAndGivesAnUnprovenRevisionAllItsSteps(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.pauseHalfway()
		s.Undo("web-v1")
		s.awaitStable("web-v1")
		s.releaseFully("web:v3", "web-v3")

		s.Undo("web-v2")
		assert.Equal(s.t, "web-v2", s.awaitPause(2).Release.To.Revision)

		s.Undo("web-v3")
		s.awaitStable("web-v3")
		s.Proxies[0].Freeze(3 * quiet)
		s.Undo("web-v1")
		assert.True(s.t, s.awaitLagging(v1alpha1.StageConnecting, s.Proxies[0]).Release.Undo)
		s.awaitStable("web-v1")

		s.release("web:v3")
		assert.False(s.t, s.awaitPause(2).Release.Undo, "only undo skips pauses")
	})
}

func TestStandbyOutlastsAnAbortAndEndsWithTheRollout(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		before := s.userObjects()
		s.adopt(halfway + ", standby: {duration: 1h, replicas: 1}, revisionHistoryLimit: 0")
		s.releaseFully("web:v2", "web-v2")
		warm := s.awaitPods("web:v1", 1)

		s.release("web:v3")
		s.awaitPause(2)
		s.assertShare("web:v1", 0)
		s.abort()
		s.awaitAborted()
		assert.Equal(s.t, warm, s.podsOf("web:v1"))
		s.assertShare("web:v2", 100)

		s.remove(write.Rollout, app)
		assert.Empty(s.t, s.podsOf("web:v1"))
		assert.Equal(s.t, before, s.userObjects())
	})
}
