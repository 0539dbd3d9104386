package sim

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// duringHandOver promotes a release that is paused halfway and runs it to its end. It calls
// a function after each write from the commit on, with the write's number counted from 0.
func (s *scenario) duringHandOver(act func(number int)) (writes int) {
	s.t.Helper()
	id := s.Status().Release.ID
	s.Promote()
	s.betweenWrites(func() {
		if s.Status().Release.Committed {
			act(writes)
			writes++
		}
	}, func() bool { return !s.Status().Release.Active() || s.Status().Release.ID != id })
	return writes
}

// atEachWriteOfTheHandOver plays a release for each write of the hand-over, and interrupts it after that write.
func atEachWriteOfTheHandOver(t *testing.T, interrupt, check func(*scenario)) {
	t.Helper()
	for at, reached := 0, true; reached && !t.Failed(); at++ {
		reached = false
		t.Run(fmt.Sprint("write ", at), func(t *testing.T) {
			play(t, Config{Replicas: 2, Proxies: 1}, func(s *scenario) {
				s.pauseHalfway()
				writes := s.duringHandOver(func(number int) {
					if number == at {
						interrupt(s)
					}
				})
				require.Greater(s.t, writes, 15)
				if writes > at {
					// Faults add any number of writes, so only a run without them says whether there are more.
					reached = reached || s.config.Faults == Faults{}
					check(s)
				}
			})
		})
	}
}

// A real API server refuses this request. Here it is stored, so that the planner has to ignore it.
func TestAnAbortBetweenAnyTwoWritesOfTheHandOverChangesNothing(t *testing.T) {
	atEachWriteOfTheHandOver(t, (*scenario).abort, func(s *scenario) {
		assert.Nil(s.t, s.awaitStable("web-v2").Release.Unwind)
		s.assertShare("web:v2", 100)
		s.Settle()
		s.CheckRest()
	})
}

func TestANewTemplateBetweenAnyTwoWritesOfTheHandOverIsReleasedNext(t *testing.T) {
	atEachWriteOfTheHandOver(t, func(s *scenario) { s.release("web:v3") }, func(s *scenario) {
		status := s.awaitPause(2)
		assert.Equal(s.t, "web-v2", status.Stable.Revision)
		assert.EqualValues(s.t, 2, status.Release.Number)
		s.Promote()
		s.awaitStable("web-v3")
		s.Settle()
		assert.Equal(s.t, []string{"Succeeded", "Succeeded"}, []string{s.outcomeOf("web-v2"), s.outcomeOf("web-v3")})
		assert.Len(s.t, s.podsOf("web:v3"), 2)
		assert.Len(s.t, s.podsOf(""), 2)
	})
}

func TestACommittedReleaseDoesNotWaitForAGatewayThatHasGone(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.pauseHalfway("confirm: {drain: 1h}")
		s.Promote()
		s.awaitPhase(v1alpha1.PhaseProgressing, "Drain web-v1")

		// A real proxy stops serving when its Gateway goes.
		s.Excuse(NoLostRequest)
		s.Delete(write.Gateway, "edge")
		s.editRollout("confirm: {drain: 1s}")
		s.awaitStable("web-v2")
	})
}
