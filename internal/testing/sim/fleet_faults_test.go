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

func TestAClusterThatIsDownStallsItsWaveUntilItIsSkipped(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{}, func(s *fleetScenario) {
		s.Site("eu").Stop()
		s.commit("2")
		s.awaitMessage(v1alpha1.PhaseStalled, "Cluster eu does not answer")
		s.Run(time.Hour)
		s.assertRuns("2 2 | 1 1 | 1 1")
		s.ask(fleet.Skip{Targets: []string{"eu"}})
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
		s.Site("eu").Start()
		s.Settle()
		s.assertRuns("2 2 | 1 1 | 2 2")

		s.ask(fleet.Retry{})
		s.Settle()
		s.assertRuns("2 2 | 2 2 | 2 2")
		assert.Equal(t, "Version 2 is stable", s.Status().Message)
	})
}

func TestAClusterThatGoesDownAfterItsGrantIsNoticed(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{rollout: timedSteps}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitCanary("eu", "payments")
		s.Run(5 * time.Second)
		s.Site("eu").Stop()
		s.awaitMessage(v1alpha1.PhaseStalled, "Cluster eu does not answer")
		s.Site("eu").Start()
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
	})
}

func TestARevertIsIncompleteUntilTheClusterIsBack(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{rollout: timedSteps}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitCanary("us", "web")
		s.Site("eu").Stop()
		s.ask(fleet.Abort{})
		s.awaitMessage(v1alpha1.PhaseStalled, "The revert of version 2 is incomplete. Cluster eu does not answer")
		s.assertRuns("1 1 | 2 2 | 1 1")
		s.Site("eu").Start()
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.assertRuns("1 1 | 1 1 | 1 1")
	})
}

func TestAClusterThatMissedARevertMakesItUpBeforeTheNextVersion(t *testing.T) {
	sideBySide(t)
	for _, hubForgets := range []bool{false, true} {
		playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging]}, {clusters: [eu], approve: true}, {clusters: [us], approve: true}]"}, func(s *fleetScenario) {
			s.commit("2")
			s.awaitMessage(v1alpha1.PhasePaused, "approval before wave 2")
			s.ask(fleet.Promote{})
			s.awaitMessage(v1alpha1.PhasePaused, "approval before wave 3")
			s.Site("eu").Stop()
			s.ask(fleet.Abort{})
			s.awaitMessage(v1alpha1.PhaseStalled, "incomplete")

			// The fix does not wait for a cluster that is down.
			s.commit("3")
			s.awaitMessage(v1alpha1.PhasePaused, "Version 3 waits for approval before wave 2")
			assert.Contains(t, strings.Join(s.Status().Warnings, "\n"), "The revert of an earlier version is incomplete in cluster eu")
			if hubForgets {
				s.Remake()
				s.Run(2 * time.Minute)
			}
			undone := s.recordStarts(true)
			s.Site("eu").Start()
			s.Run(10 * time.Minute)
			s.assertRuns("3 3 | 1 1 | 1 1")
			assert.Equal(t, []string{"eu/web", "eu/payments"}, *undone)
			assert.Empty(t, s.Status().Warnings)
			s.ask(fleet.PromoteFull{})
			s.awaitEnd("3", v1alpha1.OutcomeSucceeded)
		})
	}
}

func TestAClusterThatWasAwayTakesTheLatestOrderBeforeItMoves(t *testing.T) {
	sideBySide(t)
	for name, away := range map[string]func(*Site) (back func()){
		"cut off": func(site *Site) func() { site.CutOff(10 * time.Minute); return func() {} },
		"down":    func(site *Site) func() { site.Stop(); return site.Start },
	} {
		t.Run(name, func(t *testing.T) {
			playFleet(t, fleetSetup{rollout: timedSteps}, func(s *fleetScenario) {
				s.commit("2")
				m := s.awaitCanary("eu", "payments")
				back := away(s.Site("eu"))
				s.ask(fleet.Abort{})
				s.Run(9 * time.Minute)
				assert.EqualValues(t, 50, m.Proxies[0].Weight(), "it stays at its weight, although its pause is over")
				back()
				s.awaitEnd("2", v1alpha1.OutcomeReverted)
				assert.Equal(t, v1alpha1.UnwindFleetAborted, m.Status().Release.Unwind.Reason)
				assert.EqualValues(t, 2, m.Status().Release.Step, "it has not left its pause")
			})
		})
	}
}

func TestAClusterThatIsCutOffCanAbortByItself(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{rollout: timedSteps}, func(s *fleetScenario) {
		s.commit("2")
		m := s.awaitCanary("eu", "payments")
		s.Site("eu").CutOff(10 * time.Minute)
		m.Request("{abort: true}")
		require.True(t, s.Await(time.Minute, func() bool { return m.Proxies[0].Weight() == 0 }))
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.assertRuns("1 1 | 1 1 | 1 1")
	})
}

func TestALateGrantDoesNotUndoARevert(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{rollout: timedSteps}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitCanary("staging", "web")
		before := s.Status().Epoch
		s.ask(fleet.Abort{})
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		started := s.recordStarts(false)
		// The second comes from a hub that has lost its status, and has gone above every epoch.
		for _, epoch := range []int64{before, before + 1000} {
			s.Site("eu").Deliver(fleet.Request{
				Subject:      fleet.Subject{Fleet: fleetRef, Release: 2, Version: "2", Groups: s.Status().Rollouts},
				ClusterOrder: fleet.ClusterOrder{Cluster: "eu", Epoch: epoch, Action: v1alpha1.OrderRelease, Granted: 2},
			})
			s.Settle()
		}
		assert.Empty(t, *started)
	})
}

func TestWhileTheHubIsDownGrantedMembersGoOnAndTheirFailuresAreReadFirst(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging, eu]}, {clusters: [us]}]", rollout: timedSteps}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitCanary("staging", "payments")
		failing := s.awaitCanary("eu", "payments")
		s.StopHub()
		// One member has to wait for an order that does not come, and then goes on by itself.
		s.Site("staging").CutOff(time.Minute)
		started := s.recordStarts(false)
		s.Run(20 * time.Second)
		failing.Request("{abort: true}")
		s.Run(10 * time.Minute)
		s.assertRuns("2 1 | 1 1 | 1 1")
		s.StartHub()
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		assert.Empty(t, *started, "web in staging was next")
		s.assertRuns("1 1 | 1 1 | 1 1")
	})
}

func TestAHubThatHasLostItsStatusHonoursARevert(t *testing.T) {
	sideBySide(t)
	for name, lose := range map[string]func(*fleetScenario) func(){
		"restored":   func(s *fleetScenario) func() { return s.Backup() },
		"made again": func(s *fleetScenario) func() { return s.Remake },
	} {
		t.Run(name, func(t *testing.T) {
			playFleet(t, fleetSetup{rollout: timedSteps}, func(s *fleetScenario) {
				s.commit("2")
				s.awaitCanary("staging", "web")
				restore := lose(s)
				m := s.awaitCanary("us", "payments")
				s.ask(fleet.Abort{})
				s.eventually("the abort", func() bool { return m.Status().Release.Unwind != nil })
				epoch, started := s.Status().Epoch, s.recordStarts(false)
				restore()
				s.awaitEnd("2", v1alpha1.OutcomeReverted)
				s.Settle()
				assert.Empty(t, *started)
				s.assertRuns("1 1 | 1 1 | 1 1")
				assert.Greater(t, s.Status().Epoch, epoch)
				assert.Contains(t, s.Status().Message, "dev requested an abort")
			})
		})
	}
}

func TestAFleetThatIsMadeAgainGoesOnWithTheReleaseAndItsPause(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging], bake: 10m}, {clusters: [eu], approve: true}, {clusters: [us]}]", rollout: timedSteps}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitMessage(v1alpha1.PhasePaused, "approval")
		s.ask(fleet.Promote{})
		m := s.awaitCanary("eu", "payments")
		s.ask(fleet.Pause{})
		s.awaitMember(m, v1alpha1.PhasePaused, "paused with Fleet shop")
		s.Remake()
		s.awaitMessage(v1alpha1.PhasePaused, "Version 2 is paused")
		s.Run(time.Hour)
		s.assertRuns("2 2 | 1 1 | 1 1")
		s.ask(fleet.Promote{})
		require.True(t, s.Await(8*time.Minute, func() bool { return s.Status().StableVersion == "2" }), "neither the bake nor the approval is repeated: %s", s.Status().Message)
	})
}

func TestAFleetGoesOnWhenTemporalLosesItsDatabase(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging], bake: 5m}, {clusters: [eu, us]}]", rollout: timedSteps}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitMessage(v1alpha1.PhaseProgressing, "bakes")
		s.LoseTemporal()
		s.awaitCanary("eu", "web").Request("{abort: true}")
		s.Run(100 * time.Millisecond)
		s.LoseTemporal()
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.assertRuns("1 1 | 1 1 | 1 1")
	})
}

func TestTheMembersOfADeletedFleetStayHeldUntilTheyLeave(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging]}, {clusters: [eu, us], approve: true}]"}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitMessage(v1alpha1.PhasePaused, "approval")
		s.Hub.Delete(write.Fleet, fleetName)
		m := s.Member("eu", "web")
		s.awaitMember(m, v1alpha1.PhaseStalled, "Version 2 is held. Fleet shop/shop in cluster hub does not exist")
		s.Settle()
		s.assertRuns("2 2 | 1 1 | 1 1")
		require.NoError(t, m.Patch(write.Rollout, app, "{spec: {fleet: null}}"))
		s.Settle()
		s.assertRuns("2 2 | 1 2 | 1 1")
		assert.Nil(t, m.Status().Fleet)
	})
}

func TestAMemberThatLeavesDoesNotShipARevertedVersion(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{}, func(s *fleetScenario) {
		s.commit("2", "staging/web", "web:v2"+Crashing)
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.Settle()
		for m := range s.Members {
			require.NoError(t, m.Patch(write.Rollout, app, "{spec: {fleet: null}}"))
		}
		s.Settle()
		s.assertRuns("1 1 | 1 1 | 1 1")
	})
}

func TestARevertThatAPersonAbortsInOneClusterSaysSoAndCanBeRetried(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
		s.Settle()
		m := s.Member("eu", "web")
		m.GateReadiness = true
		s.ask(fleet.Abort{Revert: true})
		s.eventually("the revert", func() bool { return m.Status().Release.Active() })
		m.Request("{abort: true}")
		s.awaitMessage(v1alpha1.PhaseStalled, "web in eu is stalled: The revert of version 2 was aborted here")
		s.assertRuns("1 1 | 2 2 | 1 1")
		m.GateReadiness = false
		m.Request("{retry: true}")
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.assertRuns("1 1 | 1 1 | 1 1")
	})
}

func TestAMemberWhoseRolloutWasMadeAgainStillGoesBack(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging]}, {clusters: [eu, us], approve: true}]"}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitMessage(v1alpha1.PhasePaused, "approval")
		m := s.Member("staging", "web")
		m.Delete(write.Rollout, app)
		s.eventually("the removal", func() bool { return m.Rollout() == nil })
		m.CreateRollout("{fleet: {name: shop, cluster: hub}}")
		s.awaitMember(m, v1alpha1.PhaseHealthy, "web-v2 is stable")
		s.ask(fleet.Abort{})
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.assertRuns("1 1 | 1 1 | 1 1")
	})
}
