package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/write"
)

// Every run begins on Tuesday, 1 January 2030, at noon in UTC.
const frozen = `{kind: ReleasePolicy, metadata: {name: holidays}, spec: {freezes: [{from: "2030-01-01T00:00:00Z", to: "2030-01-03T00:00:00Z", reason: new year}]}}`

func (s *scenario) awaitMessage(phase v1alpha1.Phase, part string) {
	s.t.Helper()
	s.await(part, func(status v1alpha1.RolloutStatus) bool {
		return status.Phase == phase && strings.Contains(status.Message, part)
	})
}

func TestAReleaseWaitsUntilEveryPolicyAllowsItsStart(t *testing.T) {
	sideBySide(t)
	play(t, Config{}, func(s *scenario) {
		s.adopt("steps: [{weight: 50}, {pause: {duration: 2h}}]")
		s.Apply(frozen + "\n---\n" + `{kind: ReleasePolicy, metadata: {name: office}, spec: {windows: [{days: [Mon, Thu], from: "09:00", to: "10:00", zone: Europe/Berlin}]}}`)
		s.Run(5 * time.Second)
		s.release("web:v2")
		s.awaitMessage(v1alpha1.PhasePaused, "web-v2 waits until 2030-01-03T08:00:00Z, because ReleasePolicy holidays has a freeze: new year")
		require.True(t, s.Await(72*time.Hour, func() bool { return len(s.ReplicaSets()) > 1 }))
		assert.WithinDuration(t, time.Date(2030, 1, 3, 8, 0, 30, 0, time.UTC), s.Now(), 30*time.Second)
		assert.Nil(t, s.Status().Waiting)

		// The window closes during the pause.
		s.Run(2 * time.Hour)
		s.awaitStable("web-v2")
	})
}

func TestAFreezeDelaysNeitherAnAbortNorAnUndo(t *testing.T) {
	sideBySide(t)
	play(t, Config{}, func(s *scenario) {
		s.adopt(halfway)
		s.releaseFully("web:v2", "web-v2")
		s.release("web:v3")
		s.awaitPause(2)
		s.Apply(frozen)
		s.abort()
		s.awaitMessage(v1alpha1.PhaseAborted, "web-v3 was aborted")
		s.Request("{retry: true}")
		s.awaitMessage(v1alpha1.PhasePaused, "has a freeze")
		s.Undo("web-v1")
		s.awaitStable("web-v1")
	})
}

func TestDefaultsFillInOnlyWhatARolloutLeavesOut(t *testing.T) {
	sideBySide(t)
	play(t, Config{}, func(s *scenario) {
		s.Apply(sharedSteps)
		s.adopt("")
		s.release("web:v2")
		s.awaitPause(2)
		assert.EqualValues(t, 25, s.Status().ConfirmedWeight)
		s.Promote()
		s.awaitStable("web-v2")
		assert.NotNil(t, s.Status().Standby)

		s.Apply("{kind: ReleasePolicy, metadata: {name: team}, spec: {defaults: {steps: [{weight: 5}]}}}")
		s.Run(5 * time.Second)
		s.release("web:v3")
		s.awaitMessage(v1alpha1.PhaseStalled, "The ReleasePolicies shared and team both cover this Rollout and both give spec.defaults.steps")
		s.editRollout("steps: []")
		s.Delete(write.ReleasePolicy, "team")
		s.awaitStable("web-v3")
	})
}

const sharedSteps = "{kind: ReleasePolicy, metadata: {name: shared}, spec: {defaults: {steps: [{weight: 25}, {pause: {}}], standby: {duration: 1h, replicas: 1}}}}"

func (s *scenario) warnsOfKeptSteps() bool {
	return strings.Contains(strings.Join(s.Status().Warnings, "\n"), "No ReleasePolicy gives this Rollout steps any more")
}

func TestARolloutKeepsItsDefaultStepsWhenNoPolicyGivesThemAnyMore(t *testing.T) {
	sideBySide(t)
	for name, lose := range map[string]func(*scenario){
		"deleted": func(s *scenario) { s.Delete(write.ReleasePolicy, "shared") },
		"another selector": func(s *scenario) {
			s.Apply(strings.Replace(sharedSteps, "spec: {", "spec: {selector: {matchLabels: {team: other}}, ", 1))
		},
		"other defaults": func(s *scenario) {
			s.Apply("{kind: ReleasePolicy, metadata: {name: shared}, spec: {defaults: {confirm: {drain: 5s}}}}")
		},
		"deleted before the first step": func(s *scenario) {
			s.release("web:v2")
			s.await("the start", func(status v1alpha1.RolloutStatus) bool { return status.Release.Active() })
			s.Delete(write.ReleasePolicy, "shared")
		},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, Config{}, func(s *scenario) {
				s.Apply(sharedSteps)
				s.adopt("")
				assert.False(t, s.warnsOfKeptSteps())
				lose(s)
				s.Run(time.Minute)
				s.release("web:v2")
				s.awaitPause(2)
				assert.EqualValues(t, 25, s.Status().ConfirmedWeight)
				assert.True(t, s.warnsOfKeptSteps())
				assert.Nil(t, s.Status().Defaults.Standby, "only the steps are kept")
			})
		})
	}
}

func TestKeptDefaultStepsGiveWayToAnyOthers(t *testing.T) {
	sideBySide(t)
	policyWith := func(steps string) func(*scenario) {
		return func(s *scenario) {
			s.Apply("{kind: ReleasePolicy, metadata: {name: next}, spec: {defaults: {steps: " + steps + "}}}")
		}
	}
	for name, c := range map[string]struct {
		fix   func(*scenario)
		steps int
	}{
		"a copy in the Rollout": {func(s *scenario) { s.editRollout("steps: [{weight: 25}, {pause: {}}]") }, 2},
		"none in the Rollout":   {func(s *scenario) { s.editRollout("steps: []") }, 0},
		"those of a policy":     {policyWith("[{weight: 50}]"), 1},
		"none in a policy":      {policyWith("[]"), 0},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, Config{}, func(s *scenario) {
				s.Apply(sharedSteps)
				s.adopt("")
				s.Delete(write.ReleasePolicy, "shared")
				s.await("the warning", func(v1alpha1.RolloutStatus) bool { return s.warnsOfKeptSteps() })
				c.fix(s)
				s.Run(time.Minute)
				assert.False(t, s.warnsOfKeptSteps())
				s.release("web:v2")
				s.await("the start", func(status v1alpha1.RolloutStatus) bool { return status.Release != nil })
				assert.Len(t, s.Status().Release.Steps, c.steps)
			})
		})
	}
}

func TestEachClusterOfAFleetHasItsOwnPoliciesWhichNeverDelayARevert(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{}, func(s *fleetScenario) {
		s.Member("us", "web").Apply(frozen)
		s.commit("2")
		s.awaitMessage(v1alpha1.PhasePaused, "web in us is paused: web-v2 waits until 2030-01-03T00:00:00Z, because ReleasePolicy holidays")
		s.assertRuns("2 2 | 2 2 | 2 1")
		for m := range s.Members {
			m.Apply(frozen)
		}
		s.ask(fleet.Abort{})
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.Run(72 * time.Hour)
		s.assertRuns("1 1 | 1 1 | 1 1")
	})
}
