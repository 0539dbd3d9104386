package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

func TestAbortAfterAFullPromotionOfPodsThatNeverGetReadyIsImmediate(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		// With these, any wait for a proxy or a drain would outlast the test.
		s.adopt(halfway + ", confirm: {drain: 1h}")
		s.Proxies[0].Freeze(time.Hour)
		s.release("web:v2" + NeverReady)
		s.awaitPhase(v1alpha1.PhaseProgressing, "0 of 2 ready")

		s.Request("{promoteFull: true}")
		s.consistently("no weight is requested", func() bool { return s.Status().RequestedWeight == 0 })
		s.abort()
		s.awaitAborted()
		assert.Empty(s.t, s.podsOf("web:v2"+NeverReady))
	})
}

func TestAbortLeavesNothingThatPointsAtNothing(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		before := s.userObjects()
		s.pauseHalfway()
		s.watch(func(changed change) {
			if changed.is == nil && changed.was.kind == write.Service {
				assert.NotContains(s.t, fmt.Sprint(s.api.get(write.HTTPRoute, app).fields["spec"]), canaryService)
			}
		})

		s.abort()
		assert.Equal(s.t, "True/Aborted", condition(s.awaitAborted(), v1alpha1.ConditionStalled))
		assert.Equal(s.t, before, s.userObjects())
		assert.Empty(s.t, s.routing().Spec.Claims)
		assert.True(s.t, s.Workload().Paused)
		s.assertPodsStay("web:v2", nil)
	})
}

func TestOnlyANewHighInReadyPodsIsProgress(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		const image = "web:v2" + NeverReady
		s.adopt(halfway)
		s.patch(write.Deployment, "{spec: {progressDeadlineSeconds: 40}}")
		s.release(image)
		flapping := s.awaitPods(image, 2)[0]

		for flaps := 0; s.Status().Release.Unwind == nil; flaps++ {
			require.Less(s.t, flaps, 20)
			s.setReady(flaps%2 == 0, flapping)
			s.Run(5 * time.Second)
		}
		status := s.awaitAborted()
		assert.Equal(s.t, "web-v2", status.Release.To.Revision)
		assert.Equal(s.t, v1alpha1.UnwindProgressDeadline, status.Release.Unwind.Reason)
		assert.Contains(s.t, status.Message, "progress deadline of 40s")
	})
}
