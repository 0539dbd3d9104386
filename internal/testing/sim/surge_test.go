package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

var twelve = Config{Replicas: 12}

// forbidOverload fails the test if a proxy ever gives a pod more than it gets where only some pods share all the traffic.
func (s *scenario) forbidOverload(pods int) {
	failed := false
	s.watch(func(change) {
		for _, p := range s.Proxies {
			for service, share := range map[string]int{app: 100 - int(p.Weight()), canaryService: int(p.Weight())} {
				// Weights are whole percentages, and a proxy learns of a further pod a moment after it has been listed.
				if has := max(len(p.pods(service)), int(s.listed()[service])); !failed && share > 0 && (has == 0 || (share-1)*pods > 100*has) {
					failed = true
					s.t.Errorf("At %s, %s sends %d%% to the %d pods of Service %s: %s", s.now.Sub(epoch), p.address, share, has, service, s.Status().Message)
				}
			}
		}
	})
}

// shrinkStable takes 12 replicas with a surge of 3 to a pause at 75%.
func (s *scenario) shrinkStable(more string) {
	s.t.Helper()
	s.adopt("surge: 25%, steps: [{weight: 25}, {weight: 75}, {pause: {}}], " + more)
	s.forbidOverload(9)
	s.release("web:v2")
	s.awaitPause(3)
	s.awaitWeight(75)
	require.Len(s.t, s.podsOf("web:v1"), 6)
}

// assertRestsOn lets the cluster come to rest, and checks that all its pods run an image.
func (s *scenario) assertRestsOn(image string) {
	s.t.Helper()
	s.Settle()
	s.CheckRest()
	assert.Len(s.t, s.podsOf(image), int(s.Workload().Replicas))
	s.assertShare(image, 100)
}

func TestAReleaseStaysWithinItsSurge(t *testing.T) {
	play(t, twelve, func(s *scenario) {
		s.shrinkStable("")
		assert.Greater(s.t, s.Status().Release.Moves, int32(1), "the step does not fit in one move")
		s.Promote()
		s.awaitStable("web-v2")
		s.assertRestsOn("web:v2")

		s.Undo("web-v1")
		s.awaitStable("web-v1")
		s.assertRestsOn("web:v1")
	})
}

// Argo Rollouts' issue 4898 is an abort that waits for room which only the canary's going can make.
func TestAnAbortWithNoRoomLeftReturnsTrafficAsStableRegrows(t *testing.T) {
	play(t, twelve, func(s *scenario) {
		s.shrinkStable("standby: {duration: 1h, replicas: 100%}")
		s.GateReadiness = true
		s.abort()
		s.awaitPhase(v1alpha1.PhaseAborting, "web-v1 has 6 of 12 pods ready, and web-v2 still gets")
		s.Run(quiet)
		assert.Positive(s.t, s.Proxies[0].Weight())
		s.GateReadiness = false
		s.setReady(true, s.podsOf("web:v1")...)
		s.awaitAborted()
		s.assertRestsOn("web:v1")
	})
}

// In Argo Rollouts' issue 3888, an abort at 100% gives all the traffic at once to stable pods that have only just started.
func TestAnAbortAtFullWeightReturnsTrafficInSteps(t *testing.T) {
	play(t, twelve, func(s *scenario) {
		s.adopt("surge: 25%, steps: [{weight: 100}, {pause: {}}]")
		s.forbidOverload(9)
		s.release("web:v2")
		s.awaitPause(2)
		s.awaitWeight(100)
		require.Len(s.t, s.podsOf("web:v1"), 3)
		var weights []int32
		s.watch(func(change) { weights = append(weights, s.Proxies[0].Weight()) })
		s.abort()
		s.awaitAborted()
		s.assertRestsOn("web:v1")
		weights = slices.Compact(weights)
		assert.IsDecreasing(s.t, weights)
		assert.GreaterOrEqual(s.t, len(weights), 4, weights)
	})
}

// In Argo Rollouts' issue 3020, the shrunken stable side gets all the traffic at once.
func TestARevertInGitSparesTheShrunkenStableSide(t *testing.T) {
	play(t, twelve, func(s *scenario) {
		s.shrinkStable("")
		s.release("web:v1")
		s.awaitStable("web-v1")
		s.assertRestsOn("web:v1")
	})
}

// In Argo Rollouts' issue 3372, it does too.
func TestANewTemplateSparesTheShrunkenStableSide(t *testing.T) {
	play(t, twelve, func(s *scenario) {
		s.shrinkStable("")
		s.release("web:v3")
		s.awaitPause(3)
		s.assertShare("web:v3", 75)
		s.Promote()
		s.assertRestsOn("web:v3")
	})
}

// In Argo Rollouts' issue 4973, the canary grows.
func TestAScaleUpOnTheWayBackGoesToTheStableSide(t *testing.T) {
	play(t, twelve, func(s *scenario) {
		s.shrinkStable("")
		s.abort()
		s.awaitPhase(v1alpha1.PhaseAborting, "")
		s.setReplicas(20)
		s.watch(func(change) { assert.LessOrEqual(s.t, len(s.podsOf("web:v2")), 9) })
		s.awaitAborted()
		s.assertRestsOn("web:v1")
	})
}

func TestNothingElseOverloadsTheShrunkenStableSide(t *testing.T) {
	play(t, twelve, func(s *scenario) {
		s.shrinkStable("")
		s.StopWorkers()
		s.Reapply(write.HTTPRoute)
		s.Reapply(write.Service)
		s.setReplicas(16)
		s.Run(quiet)
		s.assertShare("web:v2", 75)
		s.StartWorkers()
		s.awaitPods("web:v2", 12)
		s.awaitWeight(75)
		s.remove(write.Rollout, app)
		s.assertRestsOn("web:v1")
	})
}

func TestARouteThatIsNotSplitStallsTheReleaseUntilItIsListed(t *testing.T) {
	other := strings.Replace(routeManifest, "name: web, annotations", "name: other, annotations", 1)
	play(t, twelve, func(s *scenario) {
		s.adopt("surge: 3, " + halfway)
		s.Apply(other)
		s.release("web:v2")
		s.awaitStalled("RouteNotSplit", "HTTPRoute other sends requests to the stable pods alone")
		s.patch(write.Rollout, "{spec: {traffic: {routes: [{kind: HTTPRoute, name: web}, {kind: HTTPRoute, name: other}]}}}")
		s.eventually("the release to begin with both routes", func() bool { return s.Status().Release.Active() && len(s.Status().Release.Traffic.Routes) == 2 })
	})
	play(t, twelve, func(s *scenario) {
		s.shrinkStable("")
		s.Apply(other)
		s.awaitStalled("RouteNotSplit", "`sluice abort web`")
		s.abort()
		s.assertRestsOn("web:v1")
	})
}

func TestNoPodLeavesWhileAProxyLags(t *testing.T) {
	play(t, twelve, func(s *scenario) {
		s.adopt("surge: 3, steps: [{weight: 25}, {pause: {}}, {weight: 75}, {pause: {}}]")
		s.forbidOverload(9)
		s.release("web:v2")
		s.awaitPause(2)
		s.Proxies[1].Freeze(2 * quiet)
		s.Promote()
		s.assertPodsStay("web:v1", s.podsOf("web:v1"))
		s.awaitPause(4)
	})
}

func TestASurgeHoldsWithNoRoute(t *testing.T) {
	play(t, Config{Replicas: 12, PreStop: graceful.PreStop}, func(s *scenario) {
		s.adopt("traffic: null, surge: 2, steps: [{weight: 75}, {pause: {}}]")
		s.watch(func(change) { require.GreaterOrEqual(s.t, len(s.Proxies[0].pods(app)), 9) })
		for _, end := range []struct {
			release, stable string
			act             func()
		}{{"web:v2", "web:v1", s.abort}, {"web:v3", "web:v3", s.Promote}} {
			s.release(end.release)
			s.awaitPause(2)
			s.Run(10 * time.Second)
			s.assertShare(end.release, 75)
			end.act()
			s.assertRestsOn(end.stable)
		}
	})
}

func TestRestartedStablePodsKeepTheirShareUntilTheyAreRegistered(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.adopt("surge: 1, confirm: {drain: 1s, register: 30s}, steps: [{weight: 10}, {pause: {}}, {weight: 50}, {pause: {}}]")
		s.release("web:v2")
		s.awaitPause(2)
		for _, pod := range s.podsOf("web:v1")[1:] {
			s.Delete(write.Pod, pod)
			s.Run(5 * time.Second)
		}
		require.EqualValues(s.t, 4, s.Status().Pods.StableReady)
		s.forbidOverload(3)
		s.Promote()
		s.awaitPause(4)
		s.assertShare("web:v2", 50)
	})
}

func TestStragglersFollowMaxUnavailable(t *testing.T) {
	for maxUnavailable, goesOn := range map[int]bool{0: false, 3: true} {
		t.Run(fmt.Sprint(maxUnavailable), func(t *testing.T) {
			play(t, twelve, func(s *scenario) {
				s.patch(write.Deployment, "{spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: %d}}}}", maxUnavailable)
				s.adopt("surge: 4, steps: [{weight: 50}, {pause: {}}]")
				s.forbidOverload(9)
				s.GateReadiness = true
				s.release("web:v2")
				first := s.awaitPods("web:v2", 4)
				s.GateReadiness = false
				s.setReady(true, first[1:]...)
				if !goesOn {
					s.consistently("the step waits", func() bool { return s.Status().Phase != v1alpha1.PhasePaused })
					s.SetReady(first[0], true)
				}
				assert.LessOrEqual(s.t, s.awaitPause(2).ConfirmedWeight*12, 100*s.Status().Pods.CanaryReady)
				s.Promote()
				s.awaitStable("web-v2")
				s.SetReady(first[0], true)
				s.assertRestsOn("web:v2")
			})
		})
	}
}
