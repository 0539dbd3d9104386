package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
)

func TestADrainThatTheUserWroteEndsTheReleaseOrYieldsToTheNext(t *testing.T) {
	play(t, Config{Replicas: 2}, func(s *scenario) {
		s.setGracePeriod(time.Hour)
		s.pauseHalfway("confirm: {drain: 0s}")
		s.abort()
		s.awaitAborted()
		assert.Empty(s.t, s.podsOf("web:v2"))

		s.editRollout("confirm: {drain: 1h}")
		s.release("web:v3")
		s.awaitPause(2)
		s.Promote()
		s.awaitPhase(v1alpha1.PhaseProgressing, "Drain web-v1")
		s.release("web:v4")
		assert.Equal(s.t, "web-v4", s.awaitPause(2).Release.To.Revision)
		assert.Len(s.t, s.podsOf("web:v1"), 2)
		s.assertShare("web:v1", 0)
	})
}
