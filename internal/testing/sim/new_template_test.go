package sim

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

func TestAThirdVersionWaitsUntilNoProxyRoutesToTheFirstCanary(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.adopt("steps: [{weight: 10}, {pause: {}}, {weight: 30}, {pause: {}}]")
		s.release("web:v2")
		s.awaitPause(2)
		s.Promote()
		s.awaitPause(4)
		canary, slow := s.podsOf("web:v2"), s.Proxies[1]
		s.setReady(false, s.podsOf("web:v1")[0])
		slow.Freeze(3 * quiet)

		s.release("web:v3")
		s.awaitLagging(v1alpha1.StageWithdrawing, slow)
		s.consistently("only the first canary has pods", func() bool {
			return slices.Equal(canary, s.podsOf("web:v2")) && len(s.podsOf("web:v3")) == 0
		})

		assert.Equal(s.t, "web-v3", s.awaitPause(2).Release.To.Revision)
		assert.Empty(s.t, s.podsOf("web:v2"))
		s.assertShare("web:v3", 10)
		assert.Equal(s.t, "Superseded", s.outcomeOf("web-v2"))
	})
}

func TestPuttingTheStableTemplateBackUnwindsAndStartsNothing(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.pauseHalfway()
		stable, release := s.podsOf("web:v1"), s.Status().Release.ID

		s.release("web:v1")
		s.awaitStable("web-v1")
		s.consistently("no other release has begun", func() bool { return s.Status().Release.ID == release })
		assert.Equal(s.t, stable, s.podsOf(""))
		assert.Len(s.t, s.names(write.Revision), 2)
		assert.False(s.t, s.Workload().Paused)
	})
}

func TestAHealthyVersionCanReplaceStablePodsThatAllFail(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.setReady(false, s.podsOf("web:v1")...)
		s.Settle()
		s.CreateRollout("{steps: [{weight: 50}]}")
		s.awaitPhase(v1alpha1.PhaseProgressing, "web-v1 has no ready pod")

		s.release("web:v2")
		s.awaitStable("web-v2")
		s.assertShare("web:v2", 100)
	})
}
