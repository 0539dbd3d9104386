package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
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

func TestTheLastReleasesPodsStayWhileAProxyDoesNotConfirmTheNext(t *testing.T) {
	play(t, Config{Replicas: 2}, func(s *scenario) {
		s.adopt(halfway + ", standby: {duration: 2m, replicas: 1}, confirm: {timeout: 1h}")
		s.releaseFully("web:v2", "web-v2")
		s.release("web:v3")
		s.awaitPause(2)

		// A Service that is made anew has no pin, so it lists the standby pod too. The stuck proxy may have learnt of that.
		s.Excuse(audit.BackendsAreOneSided, audit.StableHasCapacity, audit.WeightHasCapacity)
		s.Proxies[0].Freeze(5 * time.Minute)
		s.Delete(write.Service, app)
		s.Reapply(write.Service)
		s.Run(4 * time.Minute)
		assert.Len(s.t, s.podsOf("web:v1"), 1)
		s.awaitPods("web:v1", 0)
	})
}
