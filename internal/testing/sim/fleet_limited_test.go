package sim

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
)

func TestAFleetReleasesAndRevertsWorkloadsThatHaveNoRoomForASecondSide(t *testing.T) {
	sideBySide(t)
	for name, setup := range map[string]fleetSetup{"StatefulSets": {stateful: &Stateful{}}, "a surge limit": {rollout: "surge: 1"}} {
		t.Run(name, func(t *testing.T) {
			playFleet(t, setup, func(s *fleetScenario) {
				undone := s.recordStarts(true)
				s.commit("2", "us/web", "web:v2"+Crashing)
				s.awaitEnd("2", v1alpha1.OutcomeReverted)
				s.assertRuns("1 1 | 1 1 | 1 1")
				assert.Equal(t, []string{"us/payments", "eu/web", "eu/payments", "staging/web", "staging/payments"}, *undone)

				s.commit("3")
				s.awaitEnd("3", v1alpha1.OutcomeSucceeded)
				s.assertRuns("3 3 | 3 3 | 3 3")
			})
		})
	}
}
