package sim

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/fleet"
)

const approveUS = "waves: [{clusters: [staging]}, {clusters: [eu]}, {clusters: [us], approve: true}]"

func (s *fleetScenario) awaitWarning(part string) {
	s.t.Helper()
	s.eventually(part, func() bool { return strings.Contains(strings.Join(s.Status().Warnings, "\n"), part) })
}

// assertStates checks the grid, as "payments web | … | …" for staging, eu and us.
func (s *fleetScenario) assertStates(want string) {
	s.t.Helper()
	var rows []string
	for _, c := range s.Status().Clusters {
		rows = append(rows, string(c.Members[0].State+" "+c.Members[1].State))
	}
	assert.Equal(s.t, want, strings.Join(rows, " | "))
}

func TestARetryIsRefusedWhileAMemberHasAnotherTemplateUnderThatVersion(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: approveUS}, func(s *fleetScenario) {
		s.commit("2", "staging/payments", "web:v1")
		s.awaitMessage(v1alpha1.PhasePaused, "approval")
		m := s.Member("eu", "web")
		m.Undo("web-v1")
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.assertStates("Unchanged Reverted | Reverted Failed | NotStarted NotStarted")

		for _, image := range []string{"web:v1", "web:fixed"} {
			m.Deploy("2", image)
			s.Settle()
			s.awaitWarning("The pod template of web in eu has changed since version 2 arrived")
			require.ErrorContains(t, s.Ask(fleet.Retry{}), "the pod template of web in eu has changed")
		}
		m.Deploy("2", "web:v2")
		s.Settle()
		s.ask(fleet.Retry{})
		s.awaitMessage(v1alpha1.PhasePaused, "approval")
		s.assertRuns("1 2 | 2 2 | 1 1")

		s.commit("3")
		s.awaitWarning("Version 3 is next, once the release of version 2 has ended")
	})
}

func TestARetryBringsTheStableVersionToAClusterThatHasJoinedSince(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging]}, {clusters: [eu]}]"}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
		s.Create("{rollouts: [[payments], [web]], " + threeWaves + "}")
		s.awaitMessage(v1alpha1.PhaseHealthy, "Version 2 is stable, but payments in us does not run it; release it there with `sluice retry fleet/")
		s.ask(fleet.Retry{})
		s.eventually("the retry", func() bool { return s.Status().Release.Number == 3 })
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
		s.assertRuns("2 2 | 2 2 | 2 2")

		// The same goes for a member that has been undone.
		m := s.Member("eu", "web")
		m.Undo("web-v1")
		s.awaitMessage(v1alpha1.PhaseHealthy, "but web in eu does not run it")
		s.Settle()
		m.Deploy("2", "web:v2")
		s.Settle()
		s.ask(fleet.Retry{})
		s.Settle()
		s.assertRuns("2 2 | 2 2 | 2 2")
	})
}

func TestARetryBringsAClusterForwardToTheVersionThatGitHasGoneBackTo(t *testing.T) {
	sideBySide(t)
	for name, releaseNext := range map[string]func(*fleetScenario){
		"before its turn": func(*fleetScenario) {},
		"after its turn": func(s *fleetScenario) {
			s.ask(fleet.Promote{})
			s.awaitEnd("3", v1alpha1.OutcomeSucceeded)
		},
	} {
		t.Run(name, func(t *testing.T) {
			playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging]}, {clusters: [eu]}]"}, func(s *fleetScenario) {
				s.commit("2")
				s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
				s.Create("{rollouts: [[payments], [web]], " + approveUS + "}")
				s.commit("3")
				s.awaitMessage(v1alpha1.PhasePaused, "Version 3 waits for approval")
				releaseNext(s)
				s.commit("2")
				s.awaitEnd("3", v1alpha1.OutcomeReverted)
				s.Settle()
				s.assertRuns("2 2 | 2 2 | 1 1")
				assert.Contains(t, s.Status().Message, "Version 3 has been reverted. Version 2 is stable, but payments in us does not run it; release it there with `sluice retry fleet/")

				m := s.Member("us", "web")
				m.Deploy("2", "web:edited")
				s.Settle()
				require.ErrorContains(t, s.Ask(fleet.Retry{}), "cannot release version 2 again, because the pod template of web in us has changed")
				m.Deploy("2", "web:v2")
				s.Settle()

				s.ask(fleet.Retry{})
				s.awaitMessage(v1alpha1.PhasePaused, "Version 2 waits for approval before wave 3")
				log := s.Status().Log
				assert.Equal(t, "Retry 2", fmt.Sprint(log[len(log)-1].Action, " ", log[len(log)-1].Revision))
				s.ask(fleet.Promote{})
				s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
				s.Settle()
				s.assertRuns("2 2 | 2 2 | 2 2")
				assert.Equal(t, "Version 2 is stable", s.Status().Message)

				// The reverted version can still return, and a second revert leaves nobody behind.
				s.commit("3")
				s.awaitMessage(v1alpha1.PhasePaused, "Version 3 waits for approval")
				s.commit("2")
				s.awaitEnd("3", v1alpha1.OutcomeReverted)
				s.Settle()
				s.assertRuns("2 2 | 2 2 | 2 2")
				assert.Equal(t, "Version 2 is stable, and version 3 has been reverted", s.Status().Message)
				require.ErrorContains(t, s.Ask(fleet.Retry{}), "the workloads have gone back to 2")
			})
		})
	}
}

func TestAFailedRetryOfTheVersionThatGitHasGoneBackToTakesOnlyTheLateClusterBack(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging]}, {clusters: [eu]}]"}, func(s *fleetScenario) {
		s.commit("2", "us/web", "web:v2"+Crashing)
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
		s.Create("{rollouts: [[payments], [web]], " + threeWaves + "}")
		s.commit("3")
		s.awaitEnd("3", v1alpha1.OutcomeSucceeded)
		s.commit("2", "us/web", "web:v2"+Crashing)
		s.awaitMessage(v1alpha1.PhaseHealthy, "payments in us does not run it")
		s.ask(fleet.Retry{})
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.Settle()
		s.assertRuns("2 2 | 2 2 | 1 1")
		assert.Equal(t, v1alpha1.PhaseAborted, s.Status().Phase)
	})
}

func TestTheGridTellsAnAbortedCanaryFromARevertedMember(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: threeWaves + ", onFailure: Halt", rollout: timedSteps}, func(s *fleetScenario) {
		s.commit("2", "staging/payments", "web:v1")
		s.awaitCanary("eu", "web")
		s.ask(fleet.Abort{})
		s.awaitEnd("2", v1alpha1.OutcomeHalted)
		s.assertStates("Unchanged Released | Released Aborted | NotStarted NotStarted")
		s.commit("1")
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.assertStates("Unchanged Reverted | Reverted Aborted | NotStarted NotStarted")

		s.commit("3", "staging/payments", "web:v1")
		s.awaitEnd("3", v1alpha1.OutcomeSucceeded)
		s.commit("1")
		s.awaitEnd("3", v1alpha1.OutcomeReverted)
		s.assertStates("Unchanged Reverted | Reverted Reverted | Reverted Reverted")
	})
}
