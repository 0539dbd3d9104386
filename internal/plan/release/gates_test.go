package release_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/testing/audit"
	"sluice.dev/sluice/internal/testing/sim"
)

func TestNoGateChangesTheStatus(t *testing.T) {
	c := sim.New(sim.Config{})
	defer c.Close()
	asked := map[v1alpha1.Stage]int{}
	c.OnChange = func(objects audit.State) {
		if objects.Rollout == nil || !objects.Rollout.Status.Release.Active() {
			return
		}
		// The gates read the clocks and the counts that a decision records first.
		s := state.New(c.Snapshot(), state.SafetyOnly, c.Now())
		release.Decide(s)
		before := s.Status.DeepCopy()
		asked[s.At().Stage] += release.AskEveryGate(s)
		require.Equal(t, *before, s.Status)
	}
	c.CreateRollout("{confirm: {register: 10s}, steps: [{weight: 50}, {analysis: {template: errors}}, {pause: {duration: 1m}}]}")
	c.Settle()
	require.NoError(t, c.SetImage("web:v2"))
	c.Settle()
	require.NoError(t, c.SetImage("web:v3"+sim.Faulty))
	c.Run(time.Hour)
	assert.Len(t, asked, 15, "every stage but Joining and Finished: %v", asked)
}
