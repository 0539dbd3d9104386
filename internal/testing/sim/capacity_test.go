package sim

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

func TestTheWeightFollowsReadyPodsDownAndUpOnEitherSide(t *testing.T) {
	play(t, Config{Replicas: 8}, func(s *scenario) {
		s.pauseHalfway()
		stable, canary := s.podsOf("web:v1"), s.podsOf("web:v2")

		s.setReady(false, canary[1:]...)
		assert.Contains(s.t, strings.Join(s.awaitWeight(12).Warnings, " "), "web-v2 has 1 of 4 pods ready, so it gets 12% of the traffic instead of 50%")
		s.setReady(false, canary[0])
		s.awaitWeight(0)
		s.setReady(true, canary[0])
		s.awaitWeight(12)
		s.setReady(true, canary...)
		assert.Empty(s.t, s.awaitWeight(50).Warnings)

		s.setReady(false, stable[1:]...)
		s.awaitWeight(80)
		s.abort()
		s.awaitPhase(v1alpha1.PhaseAborting, "web-v1 has 1 of 8 pods ready")
		s.awaitWeight(80)
		s.setReady(true, stable[:3]...)
		s.awaitWeight(50)
		s.setReady(false, stable[:3]...)
		s.awaitWeight(100)
		s.awaitStalled("StableUnavailable", "web-v1 has no ready pod")
		s.setReady(true, stable[:6]...)
		s.awaitAborted()
		s.assertShare("web:v1", 100)
	})
}

func TestASliceLeftFromTheLastCanaryHoldsTheRelease(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.adopt(halfway)
		// It lists what were the last canary's pods, and are now the stable ones.
		leftover := merge(s.api.list(write.EndpointSlice)[0].fields, fields{"metadata": nil})
		s.apply(write.EndpointSlice, merge(leftover, parse("{metadata: {name: leftover, labels: {kubernetes.io/service-name: web-canary}}}")))

		s.release("web:v2")
		s.awaitPhase(v1alpha1.PhaseProgressing, "Waiting for Service web-canary to list only pods of web-v2")
		s.consistently("no weight is requested", func() bool { return s.Status().RequestedWeight == 0 })
		s.Delete(write.EndpointSlice, "leftover")
		s.awaitPause(2)
		s.assertShare("web:v2", 50)
	})
}

func TestStatusSaysThatStableServesOnlyWhileItDoes(t *testing.T) {
	play(t, Config{Replicas: 1}, func(s *scenario) {
		s.adopt(halfway)
		pod := s.podsOf("web:v1")[0]
		s.setReady(false, pod)
		s.awaitPhase(v1alpha1.PhaseProgressing, "web-v1 has no ready pod")
		s.setReady(true, pod)
		s.awaitStable("web-v1")

		s.release("web:v2" + Crashing)
		assert.Contains(s.t, s.awaitAborted().Message, "web-v1 serves")
		s.setReady(false, pod)
		assert.NotContains(s.t, s.awaitPhase(v1alpha1.PhaseAborted, "web-v1 has no ready pod").Message, "serves")
	})
}
