package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/write"
)

func TestAFleetReleasesInOrderWithItsBakesAndApprovals(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging], bake: 10m}, {clusters: [eu, us], approve: true, parallel: 1}]", rollout: timedSteps}, func(s *fleetScenario) {
		started := s.recordStarts(false)
		s.commit("2")
		s.awaitMessage(v1alpha1.PhaseProgressing, "bakes in wave 1 (staging)")
		s.awaitMember(s.Member("us", "web"), v1alpha1.PhasePaused, "Version 2 is held until Fleet shop gives this Rollout its turn")
		s.awaitMessage(v1alpha1.PhasePaused, "waits for approval before wave 2 (eu, us)")
		visits := s.Visits
		s.Run(24 * time.Hour)
		assert.Less(t, s.Visits-visits, 10, "a wait for a person costs nothing")
		s.assertRuns("2 2 | 1 1 | 1 1")
		s.ask(fleet.Promote{Wave: 2})
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
		assert.Equal(t, []string{"staging/payments", "staging/web", "eu/payments", "eu/web", "us/payments", "us/web"}, *started)
		s.Settle()
		assert.Equal(t, v1alpha1.PhaseHealthy, s.Status().Phase)
	})
}

func TestAFailureInTheLastWaveRevertsAllInReverseOrder(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{rollout: "revisionHistoryLimit: 0"}, func(s *fleetScenario) {
		undone := s.recordStarts(true)
		s.commit("2", "us/web", "web:v2"+Crashing)
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.assertRuns("1 1 | 1 1 | 1 1")
		assert.Equal(t, []string{"us/payments", "eu/web", "eu/payments", "staging/web", "staging/payments"}, *undone)
		assert.Contains(t, s.Status().Message, "web in us failed: pod ")
		s.Settle()
		for m := range s.Members {
			s.awaitMember(m, v1alpha1.PhaseAborted, "sluice retry fleet/shop")
			assert.Contains(t, imageOf(m.Workload().Template.Fields()), "web:v2", "Git is not written")
		}

		// The fix changes one service. The others keep the templates that were reverted.
		for m := range s.Members {
			m.Deploy("3", "web:v2")
		}
		s.awaitEnd("3", v1alpha1.OutcomeSucceeded)
		s.assertRuns("2 2 | 2 2 | 2 2")
	})
}

func TestAMemberWithNothingNewCountsAsDoneAndIsLeftAlone(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{}, func(s *fleetScenario) {
		m := s.Member("staging", "payments")
		pods := m.Pods()
		s.commit("2", "staging/payments", "web:v1", "us/web", "web:v2"+Crashing)
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.Settle()
		assert.Equal(t, pods, m.Pods())
		assert.Nil(t, m.Status().Release)
		assert.Equal(t, v1alpha1.PhaseHealthy, m.Status().Phase)
	})
}

func TestVersionedConfigGoesOutAndBackWithTheFleet(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{rollout: VersionedConfig}, func(s *fleetScenario) {
		content := func(m *Member) (all []string) {
			for _, pod := range m.Pods() {
				all = append(all, m.podConfig[pod.Name])
			}
			return slices.Compact(all)
		}
		s.Settle()
		first := content(s.Member("staging", "web"))
		for m := range s.Members {
			// The ConfigMap comes after the Deployment, as it may in any apply.
			m.Deploy("2", "web:v1")
			s.after(time.Second, func() { m.SetConfig(write.ConfigMap, "c2") })
		}
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
		s.Settle()
		for m := range s.Members {
			require.Len(t, content(m), 1)
			assert.Contains(t, content(m)[0], "c2", m.String())
		}
		require.ErrorContains(t, s.Ask(fleet.Abort{}), "add --revert")
		s.ask(fleet.Abort{Revert: true})
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.Settle()
		for m := range s.Members {
			assert.Equal(t, first, content(m), m.String())
		}
	})
}

func TestAWaveWaitsForAMemberOnAnotherVersionAndNamesIt(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{}, func(s *fleetScenario) {
		s.Member("staging", "web").Deploy("2", "web:v2")
		s.awaitMessage(v1alpha1.PhaseProgressing, "Waiting for payments in staging to get version 2, because it has version 1")
		s.Run(quiet)
		assert.Equal(t, "1", s.Status().Release.Version)
		for m := range s.Members {
			if m != s.Member("eu", "web") {
				m.Deploy("2", "web:v2")
			}
		}
		s.awaitMessage(v1alpha1.PhaseProgressing, "Waiting for web in eu to get version 2, because it has version 1")
		s.Run(time.Hour)
		s.assertRuns("2 2 | 2 1 | 1 1")
		s.Member("eu", "web").Deploy("2", "web:v2")
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
	})
}

func TestANewTemplateUnderAnOldLabelIsHeldButARestartIsNot(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{}, func(s *fleetScenario) {
		web, payments := s.Member("eu", "web"), s.Member("eu", "payments")
		require.NoError(t, web.SetImage("web:v2"))
		require.NoError(t, payments.Patch(write.Deployment, app, "{spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}}"))
		s.awaitMember(web, v1alpha1.PhaseStalled, "web-v2 is held, because version 1 has been used already")
		s.awaitMember(payments, v1alpha1.PhaseHealthy, "web-v2 is stable")
		s.Settle()
		assert.Nil(t, web.Status().Release)

		// The restarted pods have nothing new in the next version.
		started := s.recordStarts(false)
		s.commit("2", "staging/payments", "web:v1", "eu/payments", "web:v1", "us/payments", "web:v1")
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
		assert.Equal(t, []string{"staging/web", "eu/web", "us/web"}, *started)
	})
}

func TestABakeWaitsForTheAnalysisAfterPromotion(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{rollout: "standby: {duration: 5m, replicas: 1}, analysis: {afterPromotion: {template: errors}}"}, func(s *fleetScenario) {
		s.commit("2", "eu/web", "web:v2"+Faulty)
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		assert.Contains(t, s.Status().Message, "web in eu failed: after promotion, in analysis errors")
		s.assertRuns("1 1 | 1 1 | 1 1")
		assert.Nil(t, s.Member("us", "payments").Status().Release, "the next wave has never started")
	})
}

func TestAVersionThatLosesAllItsPodsInABakeIsReverted(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging], bake: 2m}, {clusters: [eu, us]}]"}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitMessage(v1alpha1.PhaseProgressing, "bakes in wave 1")
		m := s.Member("staging", "web")
		m.Excuse(NoLostRequest)
		for _, pod := range m.Pods() {
			m.SetReady(pod.Name, false)
		}
		s.awaitMessage(v1alpha1.PhaseStalled, "web in staging is stalled: It has been promoted, but has no ready pod")
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.assertRuns("1 1 | 1 1 | 1 1")
	})
}

func TestHaltLeavesWhatHasBeenPromoted(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: threeWaves + ", onFailure: Halt", rollout: timedSteps}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitCanary("eu", "web")
		s.ask(fleet.Abort{})
		s.awaitEnd("2", v1alpha1.OutcomeHalted)
		s.Settle()
		s.assertRuns("2 2 | 2 1 | 1 1")

		started := s.recordStarts(false)
		s.ask(fleet.Retry{})
		s.awaitCanary("us", "payments").Request("{abort: true}")
		s.awaitMessage(v1alpha1.PhaseAborted, "halted, because payments in us failed")
		assert.Equal(t, []string{"eu/web", "us/payments"}, *started)

		s.ask(fleet.Abort{Revert: true})
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.assertRuns("1 1 | 1 1 | 1 1")
	})
}

func TestOnePauseAndOnePromoteActOnEveryCanary(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging, eu, us]}]", rollout: "steps: [{weight: 50}, {pause: {}}, {pause: {duration: 1m}}]"}, func(s *fleetScenario) {
		s.commit("2")
		s.eventually("three gates", func() bool { return len(fleet.Gates(s.Object())) == 3 })
		s.ask(fleet.Promote{})
		for _, site := range s.Sites {
			s.awaitMember(site.Members[0], v1alpha1.PhasePaused, "Paused at 50% until 20")
		}
		s.ask(fleet.Pause{})
		s.Run(time.Hour)
		s.assertRuns("1 1 | 1 1 | 1 1")
		s.awaitMember(s.Member("us", "payments"), v1alpha1.PhasePaused, "Version 2 is paused with Fleet shop")
		s.ask(fleet.Promote{})
		s.eventually("three more gates", func() bool { return len(fleet.Gates(s.Object())) == 3 })
		s.Run(time.Hour)
		s.assertRuns("2 1 | 2 1 | 2 1")
	})
}

func TestANewerVersionWaitsForTheRunningOneAndTheNewestGoesNext(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{rollout: timedSteps + ", revisionHistoryLimit: 1"}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitCanary("staging", "payments")
		// More versions arrive than a member remembers.
		for _, version := range []string{"3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16"} {
			s.commit(version)
			s.Run(10 * time.Second)
		}
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
		s.assertRuns("2 2 | 2 2 | 2 2")
		s.awaitEnd("16", v1alpha1.OutcomeSucceeded)
		s.assertRuns("16 16 | 16 16 | 16 16")
		assert.EqualValues(t, 3, s.Status().Release.Number)
	})
}

func TestARevertInGitIsARevertAndNoNewRelease(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{rollout: timedSteps}, func(s *fleetScenario) {
		s.commit("2")
		s.awaitCanary("eu", "web")
		started, undone := s.recordStarts(false), s.recordStarts(true)
		s.commit("1")
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.Settle()
		assert.Equal(t, "Version 1 is stable, and version 2 has been reverted", s.Status().Message)
		assert.Empty(t, *started)
		assert.Equal(t, []string{"eu/payments", "staging/web", "staging/payments"}, *undone)
		for m := range s.Members {
			assert.Equal(t, v1alpha1.PhaseHealthy, m.Status().Phase, m.String())
		}

		s.commit("2")
		s.eventually("version 2 again", func() bool { return s.Status().Release.Number == 3 })
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
		// A rollback of staging alone must not take production back.
		for _, m := range s.Site("staging").Members {
			m.Deploy("1", "web:v1")
		}
		s.awaitMessage(v1alpha1.PhasePaused, "The first wave has gone back to version 1")
		s.Settle()
		s.assertRuns("2 2 | 2 2 | 2 2")
		s.commit("1")
		s.awaitEnd("2", v1alpha1.OutcomeReverted)
		s.assertRuns("1 1 | 1 1 | 1 1")
	})
}

func TestAHotfixSkipsBakesAndApprovalsButKeepsTheOrder(t *testing.T) {
	sideBySide(t)
	playFleet(t, fleetSetup{fleet: "waves: [{clusters: [staging], bake: 24h}, {clusters: [eu], approve: true, bake: 24h}, {clusters: [us], approve: true}]", rollout: "steps: [{weight: 50}]"}, func(s *fleetScenario) {
		started := s.recordStarts(false)
		s.commit("2")
		s.eventually("the release", func() bool { return s.Status().Release.Active() })
		s.ask(fleet.PromoteFull{})
		s.awaitEnd("2", v1alpha1.OutcomeSucceeded)
		assert.Equal(t, []string{"staging/payments", "staging/web", "eu/payments", "eu/web", "us/payments", "us/web"}, *started)
	})
}

func TestAMistakeIsNamedBeforeAnythingMoves(t *testing.T) {
	sideBySide(t)
	for name, c := range map[string]struct {
		make func(*fleetScenario)
		want string
	}{
		"a cluster listed twice": {
			func(s *fleetScenario) {
				s.Create("{rollouts: [[payments], [web]], waves: [{clusters: [staging, us]}, {clusters: [eu, us]}]}")
			},
			"spec.waves[1].clusters[1] is corrected: cluster us is listed twice, in waves 1 and 2",
		},
		"a cluster that does not exist": {
			func(s *fleetScenario) {
				s.Create("{rollouts: [[payments], [web]], waves: [{clusters: [staging, eu, us]}, {clusters: [mars]}]}")
			},
			"Cluster mars has never answered",
		},
		"a Rollout that does not exist": {
			func(s *fleetScenario) { s.Create("{rollouts: [[payments], [web, cart]], " + threeWaves + "}") },
			"Cluster staging has no Rollout cart in namespace shop",
		},
		"a member that has not agreed": {
			func(s *fleetScenario) {
				must(nil, s.Member("us", "web").Patch(write.Rollout, app, "{spec: {fleet: null}}"))
			},
			"Rollout web in us has not agreed to be in this Fleet; add `fleet: {name: shop, cluster: hub}` to its spec",
		},
		"a Rollout in two Fleets": {
			func(s *fleetScenario) {
				must(nil, s.Member("us", "web").Patch(write.Rollout, app, "{spec: {fleet: {name: other}}}"))
			},
			"Rollout web in us can be in only one Fleet, and its spec.fleet names Fleet shop/other in cluster hub",
		},
	} {
		t.Run(name, func(t *testing.T) {
			playFleet(t, fleetSetup{}, func(s *fleetScenario) {
				c.make(s)
				s.awaitMessage(v1alpha1.PhaseStalled, c.want)
				for _, m := range s.Site("staging").Members {
					m.Deploy("2", "web:v2")
				}
				s.Run(5 * time.Minute)
				s.awaitMessage(v1alpha1.PhaseStalled, c.want)
				assert.Nil(t, s.Member("staging", "payments").Status().Release)
			})
		})
	}
}

func TestATemplateThatComesWithSpecFleetWaitsForTheFleet(t *testing.T) {
	sideBySide(t)
	play(t, Config{}, func(s *scenario) {
		s.adopt(halfway)
		s.GateReadiness = true
		s.release("web:v2")
		s.await("the release", func(status v1alpha1.RolloutStatus) bool { return status.Release.Active() })
		s.editRollout("fleet: {name: shop}")
		s.await("the hold", func(status v1alpha1.RolloutStatus) bool { return status.Phase == v1alpha1.PhaseStalled })
		assert.Equal(t, v1alpha1.OutcomeSuperseded, s.Status().Release.Outcome)
		assert.Contains(t, s.Status().Message, "web-v2 is held, because Fleet shop releases by the label sluice.dev/version, and Deployment web has none")
	})
}
