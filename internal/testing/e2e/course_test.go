package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

func TestAThirdVersionWaitsUntilNoProxyRoutesToTheFirstCanary(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{proxies: 2, steps: "{weight: 10}, {pause: {}}, {weight: 30}, {pause: {}}"})
	w.start("web:v2")
	w.awaitPause(2)
	w.sluice("promote", "web")
	w.awaitPause(4)
	canary, slow := w.pods("web:v2"), w.proxies[1]
	w.makeUnready(w.pods("web:v1")[0])
	slow.hold("")

	w.start("web:v3")
	w.awaitLagging(v1alpha1.StageWithdrawing, slow.Address)
	w.consistently(func() {
		assert.Equal(t, canary, w.pods("web:v2"))
		assert.Empty(t, w.pods("web:v3"))
	})
	slow.release()

	status := w.awaitPause(2)
	assert.Equal(t, "web-v3", status.Release.To.Revision)
	assert.Empty(t, w.pods("web:v2"))
	w.assertShare("web:v3", 10)
	assert.Equal(t, "Superseded", get(w, api.Live.Revisions, "web-v2").Annotations[v1alpha1.AnnotationOutcome])
}

func TestPuttingTheStableTemplateBackUnwindsAndStartsNothing(t *testing.T) {
	long(t)
	t.Parallel()
	w := pausedHalfway(t, setup{})
	stable, release := w.pods("web:v1"), w.status().Release.ID

	w.apply(app(4))
	w.awaitStable("web-v1")
	w.consistently(func() { assert.Equal(t, release, w.status().Release.ID) })
	assert.Equal(t, stable, w.pods(""))
	assert.Len(t, list(w, api.Live.Revisions), 2)
	assert.False(t, w.deployment().Paused)
}

func TestAbortAfterAFullPromotionOfPodsThatNeverGetReadyIsImmediate(t *testing.T) {
	long(t)
	t.Parallel()
	// With these, any wait for a proxy or a drain would outlast the test.
	w := adopted(t, setup{steps: halfway, confirm: "drain: 1h"})
	w.proxies[0].hold("")
	w.start("web:v2-unready")
	w.awaitPhase(v1alpha1.PhaseProgressing, "0 of 2 ready")

	w.sluice("promote", "web", "--full")
	w.consistently(func() { assert.Zero(t, w.status().RequestedWeight) })
	w.sluice("abort", "web")
	w.awaitAborted()
	assert.Empty(t, w.pods("web:v2-unready"))
}

func TestAHealthyVersionCanReplaceStablePodsThatAllFail(t *testing.T) {
	long(t)
	t.Parallel()
	w := serving(t, setup{})
	w.stopLoad()
	w.makeUnready(w.pods("web:v1")...)
	w.eventually(func(t *assert.CollectT) { assert.Zero(t, w.deployment().Available) })
	w.apply(rollout("web", setup{steps: "{weight: 50}"}))
	w.awaitPhase(v1alpha1.PhaseProgressing, "web-v1 has no ready pod")

	w.sluice("start", "web", "--image", "web:v2", "--watch")
	w.assertShare("web:v2", 100)
}

func TestTheCanaryGrowsAtOnceAndShrinksOnlyWithoutTraffic(t *testing.T) {
	long(t)
	t.Parallel()
	w := adopted(t, setup{app: gracefulApp(4), steps: "{replicas: 50%}, {pause: {}}, {weight: 50}, {pause: {}}"})
	w.start("web:v2")
	w.awaitPause(2)
	w.scale(10)
	w.awaitPods("web:v2", 5)
	w.scale(4)
	w.awaitPods("web:v2", 2)

	w.sluice("promote", "web")
	w.awaitPause(4)
	w.scale(10)
	grown := w.awaitPods("web:v2", 5)
	w.scale(4)
	w.awaitPods("web:v1", 4)
	w.consistently(func() { assert.Equal(t, grown, w.pods("web:v2")) })

	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	assert.Subset(t, grown, w.awaitPods("", 4))
}

// cursorIn returns the release that a write of the Rollout's status would store.
func cursorIn(next request) *v1alpha1.Release {
	var rollout v1alpha1.Rollout
	if next.resource != "rollouts/web/status" || json.Unmarshal([]byte(next.body), &rollout) != nil {
		return nil
	}
	return rollout.Status.Release
}

func TestScalingAtEveryStageEndsWithTheLastCount(t *testing.T) {
	t.Parallel()
	// Between them, the two runs scale both up and down at each stage.
	for _, first := range []int32{10, 4} {
		t.Run(fmt.Sprint("starting with ", first), func(t *testing.T) {
			if first == 4 {
				long(t)
			}
			t.Parallel()
			w := adopted(t, setup{app: gracefulApp(4), steps: "{weight: 50}, {pause: {duration: 1s}}"})
			var mu sync.Mutex
			last, stages := 14-first, map[string]bool{}
			w.beforeWrites(func(next request) {
				mu.Lock()
				defer mu.Unlock()
				if cursor := cursorIn(next); cursor.Active() && !stages[fmt.Sprint(cursor.Stage, cursor.Step)] {
					stages[fmt.Sprint(cursor.Stage, cursor.Step)], last = true, 14-last
					w.scale(last)
				}
			})

			w.sluice("start", "web", "--image", "web:v2", "--watch")
			mu.Lock()
			defer mu.Unlock()
			assert.Len(t, stages, 14)
			assert.Equal(t, w.awaitPods("", int(last)), w.pods("web:v2"))
			assert.Equal(t, map[string]int{"Deployment": 1, "ControllerRevision": 1}, w.owners())
		})
	}
}

func TestASideWithWeightHasAPodAndStatusShowsTheRealShare(t *testing.T) {
	t.Parallel()
	weights := []int32{1, 15, 95}
	for _, c := range []struct {
		replicas int
		noRoute  bool
		pods     []int
		shares   []int32
	}{
		{0, false, []int{0, 0, 0}, weights},
		{1, false, []int{1, 1, 1}, weights},
		{2, false, []int{1, 1, 2}, weights},
		{10, false, []int{1, 2, 10}, weights},
		{0, true, []int{0, 0, 0}, []int32{0, 0, 0}},
		{1, true, []int{1, 1, 1}, []int32{50, 50, 50}},
		{2, true, []int{1, 1, 2}, []int32{33, 33, 50}},
		{10, true, []int{1, 2, 10}, []int32{9, 17, 50}},
	} {
		t.Run(fmt.Sprintf("replicas=%d,noRoute=%t", c.replicas, c.noRoute), func(t *testing.T) {
			if c.replicas != 1 {
				long(t)
			}
			t.Parallel()
			w, manifests := newWorld(t, "on-change"), app(c.replicas)
			if c.noRoute {
				manifests = gracefulApp(c.replicas)
			}
			w.apply(box.Gateway() + manifests)
			w.listProxies(w.startProxy())
			if w.awaitSettled(); c.replicas > 0 {
				w.startLoad()
			}
			w.adopt(setup{noRoute: c.noRoute, steps: "{weight: 1}, {pause: {}}, {weight: 15}, {pause: {}}, {weight: 95}, {pause: {}}"})
			w.start("web:v2")

			for i, weight := range weights {
				status := w.awaitPause(int32(2*i + 2))
				assert.Equal(t, weight, status.RequestedWeight)
				assert.Equal(t, c.shares[i], status.ConfirmedWeight)
				assert.Len(t, w.pods("web:v2"), c.pods[i])
				assert.Len(t, w.pods("web:v1"), c.replicas)
				if c.noRoute {
					assert.Equal(t, v1alpha1.EvidencePodCount, status.Confirmation.Evidence)
					assert.Equal(t, map[string]string{"app": "web"}, get(w, api.Live.Services, "web").Spec.Selector)
				}
				if c.replicas > 0 {
					w.awaitCanaryShare(float64(c.shares[i]))
				}
				w.sluice("promote", "web")
			}
			w.awaitStable("web-v2")
			w.scale(int32(max(c.replicas, 1)))
			assert.Equal(t, w.awaitPods("", max(c.replicas, 1)), w.pods("web:v2"))
		})
	}
}

func TestAbortWithoutARouteRemovesTheCanary(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: gracefulApp(4), noRoute: true})
	w.sluice("abort", "web")
	assert.Zero(t, w.awaitAborted().ConfirmedWeight)
	w.assertShare("web:v1", 100)
}

// duringHandOver calls a function before each write that follows a release's
// commit, with the release's number and the write's, counted from 0.
func (w *world) duringHandOver(act func(release int64, write int)) {
	var mu sync.Mutex
	writes := map[int64]int{}
	w.beforeWrites(func(next request) {
		// The TrafficRouting's tally is written a varying number of times, and changes nothing.
		if next.resource == "trafficroutings/web/status" {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if release := w.status().Release; release.Active() && release.Committed {
			act(release.Number, writes[release.Number])
			writes[release.Number]++
		}
	})
}

func TestAbortIsRefusedBetweenAnyTwoWritesOfTheHandOver(t *testing.T) {
	long(t)
	t.Parallel()
	w := pausedHalfway(t, setup{})
	request := fmt.Sprintf(`{"spec":{"control":{"release":%q,"abort":true}}}`, w.status().Release.ID)
	attempts := make(chan int, 1000)
	w.duringHandOver(func(_ int64, write int) {
		printed, code := w.trySluice("abort", "web")
		_, err := w.tryKubectl("", "patch", "rollout", "web", "--type=merge", "-p", request)
		attempts <- write
		assert.Equal(t, 1, code)
		assert.Contains(t, printed, "only goes forward; to undo it")
		assert.ErrorContains(t, err, "only goes forward; to undo it")
	})

	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	assert.Greater(t, len(attempts), 15)
}

func TestANewTemplateBetweenAnyTwoWritesOfTheHandOverIsReleasedNext(t *testing.T) {
	t.Parallel()
	const chains = 6
	for first := range chains {
		t.Run(fmt.Sprint("from write ", first), func(t *testing.T) {
			if first > 0 {
				long(t)
			}
			t.Parallel()
			interruptHandOvers(t, first, chains)
		})
	}
}

// interruptHandOvers has each release interrupted by the template of the next, some writes later
// than the one before. The chain ends with a hand-over that has fewer writes than that.
func interruptHandOvers(t *testing.T, first, stride int) {
	w := adopted(t, setup{app: app(2), confirm: "drain: 100ms"})
	w.duringHandOver(func(release int64, write int) {
		if write == first+stride*int(release-1) {
			w.setImage(fmt.Sprint("web:v", release+2))
		}
	})
	w.start("web:v2")

	var status v1alpha1.RolloutStatus
	for number := int64(1); status.Phase != v1alpha1.PhaseHealthy; number = status.Release.Number + 1 {
		require.Less(t, number, int64(100))
		status = w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
			require.NotNil(t, status.Release)
			assert.True(t, status.Release.Number >= number || status.Phase == v1alpha1.PhaseHealthy)
		})
	}
	assert.GreaterOrEqual(t, first+stride*int(status.Release.Number-1), 15, "the first write that the chain did not reach")
	assert.Equal(t, fmt.Sprint("web-v", status.Release.Number+1), status.Stable.Revision)
	for _, revision := range list(w, api.Live.Revisions) {
		if revision.Number > 1 {
			assert.Equal(t, "Succeeded", revision.Annotations[v1alpha1.AnnotationOutcome], revision.Name)
		}
	}
	assert.Len(t, w.pods(strings.Replace(status.Stable.Revision, "-", ":", 1)), 2)
	assert.Len(t, w.pods(""), 2)
}
