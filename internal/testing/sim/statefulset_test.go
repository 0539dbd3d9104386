package sim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// playStateful plays a script with 4 replicas under each pod management policy. Under Parallel the ordinals start at 8.
func playStateful(t *testing.T, script func(*scenario)) {
	t.Helper()
	t.Run("OrderedReady", func(t *testing.T) { play(t, Config{Stateful: &Stateful{}}, script) })
	t.Run("Parallel", func(t *testing.T) { play(t, Config{Stateful: &Stateful{Parallel: true, Start: 8}}, script) })
}

// forbidTwoDown fails the test if more than one pod is ever not ready.
func (s *scenario) forbidTwoDown() {
	s.watch(func(change) {
		ready := list.Filter(s.Pods(), func(pod *workload.Pod) bool { return pod.Ready })
		require.GreaterOrEqual(s.t, len(ready), int(s.Workload().Replicas)-1, s.Status().Message)
	})
}

func TestAStatefulSetIsReleasedAbortedAndUndoneOnePodAtATime(t *testing.T) {
	playStateful(t, func(s *scenario) {
		s.forbidTwoDown()
		s.forbidOverload(3)
		s.pauseHalfway()
		s.awaitWeight(50)
		highest := map[bool][]string{false: {"web-2", "web-3"}, true: {"web-10", "web-11"}}[s.config.Stateful.Parallel]
		assert.Equal(s.t, highest, s.podsOf("web:v2"))
		s.abort()
		s.awaitAborted()
		s.assertRestsOn("web:v1")

		s.releaseFully("web:v3", "web-v3")
		s.assertRestsOn("web:v3")
		s.Undo("web-v1")
		s.awaitStable("web-v1")
		s.assertRestsOn("web:v1")
	})
}

func TestAnAbortMovesAStatefulSetsTrafficBeforeItRestoresAPod(t *testing.T) {
	playStateful(t, func(s *scenario) {
		s.adopt("steps: [{weight: 25}, {pause: {}}]")
		s.release("web:v2")
		s.awaitPause(2)
		s.abort()
		s.eventually("the traffic to return", func() bool { return s.Proxies[0].Weight()+s.Proxies[1].Weight() == 0 })
		assert.Len(s.t, s.podsOf("web:v2"), 1)
		s.assertRestsOn("web:v1")
	})
}

func TestAnAbortRestoresAStuckPod(t *testing.T) {
	playStateful(t, func(s *scenario) {
		s.adopt(halfway)
		s.forbidTwoDown()
		for _, image := range []string{"web:v2" + Crashing, "web:v3" + NeverReady} {
			s.release(image)
			s.awaitPods(image, 1)
			s.assertRestsOn("web:v1")
			s.awaitAborted()
		}
	})
}

func TestAStatefulSetIsJudgedAndAnalysed(t *testing.T) {
	playStateful(t, func(s *scenario) {
		s.SetCounters(true)
		s.adopt("steps: [{weight: 25}, {judge: {}}, {weight: 50}, {analysis: {template: errors}}]")
		s.forbidTwoDown()
		for _, image := range []string{"web:v2" + Worse, "web:v3" + Faulty} {
			s.release(image)
			s.awaitPods(image, 1)
			s.awaitAborted()
			s.assertRestsOn("web:v1")
		}
		s.release("web:v4")
		s.assertRestsOn("web:v4")
	})
}

func TestAStatefulSetGoesBackAfterAFailedAnalysisOfThePromotion(t *testing.T) {
	playStateful(t, func(s *scenario) {
		s.adopt("steps: [{weight: 50}], standby: {duration: 5m}, analysis: {afterPromotion: {template: errors}}")
		s.forbidTwoDown()
		s.release("web:v2" + Faulty)
		s.awaitPods("web:v2"+Faulty, 4)
		assert.Zero(s.t, s.Status().Standby.Replicas, "no old pod is left to stay")
		s.assertRestsOn("web:v1")
	})
}

func TestAStatefulSetsConfigurationIsReleased(t *testing.T) {
	playStateful(t, func(s *scenario) {
		s.versionConfig()
		s.SetConfig(write.ConfigMap, "c2")
		s.awaitPauseOf("web-v3")
		s.awaitConfigs(map[string]int{"s1 c1": 2, "s1 c2": 2})
		s.Promote()
		s.assertRestsOn("web:v1")
		s.awaitConfigs(map[string]int{"s1 c2": 4})

		pods := s.Pods()
		s.remove(write.Rollout, app)
		s.assertRestsOn("web:v1")
		assert.Equal(s.t, pods, list.Filter(pods, s.exists), "no pod is replaced when the Rollout goes")
	})
}

func TestAnEvictedPodOfAStatefulSetNeverGetsAnUnreleasedTemplate(t *testing.T) {
	playStateful(t, func(s *scenario) {
		s.pauseHalfway()
		s.Delete(write.Pod, s.podsOf("web:v1")[0])
		s.Run(quiet)
		s.awaitWeight(50)
		s.Delete(write.Pod, s.podsOf("web:v2")[0])
		s.Run(3 * quiet)
		s.awaitWeight(50)
		assert.Len(s.t, s.podsOf("web:v2"), 2)

		s.remove(write.Rollout, app)
		s.assertRestsOn("web:v1")
		s.Delete(write.Pod, s.podsOf("")[3])
		s.assertRestsOn("web:v1")
	})
}
