package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// passage is a stretch of a Rollout's life, each write of which is made by another worker.
type passage struct {
	*world
	name string
	// begin sets it off, and over reports whether it has ended as it should.
	begin func()
	over  func() bool

	// turn is held from a write's arrival until its answer, and guards the rest.
	turn   sync.Mutex
	writes []string
}

// life is one worker's time, in which each passage gets one write.
type life struct {
	ended chan struct{}
	spent sync.Map
}

// allow lets a write through if it is the first of its passage in this life. Others wait, and die with their worker.
func (l *life) allow(p *passage, next request) {
	p.turn.Lock()
	_, spent := l.spent.Load(p)
	if spent {
		p.turn.Unlock()
		<-l.ended
		next.status.Store(http.StatusServiceUnavailable)
		return
	}
	go func() {
		defer p.turn.Unlock()
		if next.answer() < http.StatusMultipleChoices {
			p.writes = append(p.writes, next.method+" "+next.resource)
			l.spent.Store(p, true)
		}
	}()
}

func (w *world) isAt(phase v1alpha1.Phase, saying string) func() bool {
	return func() bool {
		rollout := get(w, api.Live.Rollouts, "web")
		return rollout != nil && rollout.Status.ObservedGeneration == rollout.Generation && rollout.Status.Phase == phase && strings.Contains(rollout.Status.Message, saying)
	}
}

func TestSurvivesAKillAfterEveryWrite(t *testing.T) {
	small, slow := setup{app: app(2), steps: halfway}, setup{app: app(2), confirm: "drain: 1h"}
	adopting, stepping, promoting, finishing := serving(t, small), adopted(t, small), pausedHalfway(t, slow), pausedHalfway(t, slow)
	aborting, removing := pausedHalfway(t, small), pausedHalfway(t, small)
	finishing.sluice("promote", "web")
	finishing.awaitPhase(v1alpha1.PhaseProgressing, "Drain web-v1")
	passages := []*passage{
		{world: adopting, name: "adoption", begin: func() { adopting.apply(rollout("web", small)) }, over: adopting.isAt(v1alpha1.PhaseHealthy, "web-v1")},
		{world: stepping, name: "the steps", begin: func() { stepping.start("web:v2") }, over: stepping.isAt(v1alpha1.PhasePaused, "50%")},
		{world: promoting, name: "the hand-over", begin: func() { promoting.sluice("promote", "web") }, over: promoting.isAt(v1alpha1.PhaseProgressing, "Drain web-v1")},
		{
			world: finishing, name: "the end of a release", over: finishing.isAt(v1alpha1.PhaseHealthy, "web-v2"),
			begin: func() { finishing.patch(write.Rollout, "web", `{"spec":{"confirm":{"drain":"300ms"}}}`) },
		},
		{world: aborting, name: "an abort", begin: func() { aborting.sluice("abort", "web") }, over: aborting.isAt(v1alpha1.PhaseAborted, "web-v2")},
		{
			world: removing, name: "a removal", begin: func() { removing.kubectl("delete", "rollout", "web", "--wait=false") },
			over: func() bool { return get(removing, api.Live.Rollouts, "web") == nil },
		},
	}
	limited, checkLimited := limitedPassages(t)
	passages = append(passages, limited...)
	worker.Kill()
	for _, p := range passages {
		p.begin()
	}
	defer func() { worker = adopting.startWorker("worker-after-the-kills") }()
	for lives, open := 0, slices.Clone(passages); len(open) > 0; lives++ {
		require.Less(t, lives, 100, "%s does not end", open[0].name)
		liveOnce(open)
		open = slices.DeleteFunc(open, func(p *passage) bool { return p.over() })
	}

	for _, p := range passages {
		p.turn.Lock()
		t.Logf("Killed after each of the %d writes of %s: %s", len(p.writes), p.name, strings.Join(p.writes, ", "))
		assert.GreaterOrEqual(t, len(p.writes), 8, p.name)
		p.turn.Unlock()
	}
	stepping.assertShare("web:v2", 50)
	promoting.assertShare("web:v2", 100)
	for w, image := range map[*world]string{adopting: "web:v1", finishing: "web:v2", aborting: "web:v1", removing: "web:v1"} {
		w.assertAtRest(image, 2)
	}
	assert.Empty(t, removing.deployment().AdoptedBy())
	checkLimited()
}

// limitedPassages returns the passages of a release with a surge limit and of a StatefulSet, and a check of how they have ended.
func limitedPassages(t *testing.T) (_ []*passage, check func()) {
	t.Helper()
	// With two replicas and a surge of one, the second step has to take a pod from the stable side.
	surge, set := setup{app: app(2), steps: halfway + ", {weight: 100}, {pause: {}}", more: "surge: 1"}, stateful(setup{steps: halfway}, 2)
	shrinking, regrowing := adopted(t, surge), adopted(t, surge)
	replacing, restoring, completing := adopted(t, set), adopted(t, set), adopted(t, set)
	underWay := []*world{shrinking, regrowing, restoring, completing}
	for _, w := range underWay {
		w.start("web:v2")
	}
	for _, w := range underWay {
		w.awaitPause(2)
	}
	regrowing.sluice("promote", "web")
	regrowing.awaitPauseWith("web-v2", 1, 2)
	passages := []*passage{
		{world: shrinking, name: "a move", begin: func() { shrinking.sluice("promote", "web") }, over: shrinking.isAt(v1alpha1.PhasePaused, "100%")},
		{world: regrowing, name: "an abort after a move", begin: func() { regrowing.sluice("abort", "web") }, over: regrowing.isAt(v1alpha1.PhaseAborted, "web-v2")},
		{world: replacing, name: "a StatefulSet's step", begin: func() { replacing.start("web:v2") }, over: replacing.isAt(v1alpha1.PhasePaused, "50%")},
		{world: restoring, name: "a StatefulSet's abort", begin: func() { restoring.sluice("abort", "web") }, over: restoring.isAt(v1alpha1.PhaseAborted, "web-v2")},
		{world: completing, name: "a StatefulSet's hand-over", begin: func() { completing.sluice("promote", "web") }, over: completing.isAt(v1alpha1.PhaseHealthy, "web-v2")},
	}
	return passages, func() {
		shrinking.assertShare("web:v2", 100)
		shrinking.awaitPods("web:v1", 1)
		replacing.assertShare("web:v2", 50)
		for w, image := range map[*world]string{regrowing: "web:v1", restoring: "web:v1", completing: "web:v2"} {
			w.assertAtRest(image, 2)
		}
		for _, w := range []*world{shrinking, regrowing} {
			assert.Equal(t, 3, w.peakOfPods())
		}
	}
}

// liveOnce runs a worker until each passage has had its write, or some have and the others have had time to.
func liveOnce(passages []*passage) {
	w, l := passages[0].world, &life{ended: make(chan struct{})}
	for _, p := range passages {
		p.beforeWrites(func(next request) { l.allow(p, next) })
	}
	worker = w.startWorker("worker-for-one-write")
	defer func() {
		worker.Kill()
		for _, p := range passages {
			p.beforeWrites(func(request) {})
		}
		close(l.ended)
	}()
	var first time.Time
	w.eventually(func(t *assert.CollectT) {
		waiting := slices.DeleteFunc(slices.Clone(passages), func(p *passage) bool {
			_, spent := l.spent.Load(p)
			// Its last write may have landed just after the previous kill.
			return spent || p.over()
		})
		if len(waiting) < len(passages) && first.IsZero() {
			first = time.Now()
		}
		assert.True(t, len(waiting) == 0 || (!first.IsZero() && time.Since(first) > 4*time.Second), "no write of %s", passages[0].name)
	})
}

// assertAtRest checks that one image serves, and that a release has left nothing in the way of its requests.
func (w *world) assertAtRest(image string, replicas int) {
	w.Helper()
	assert.Equal(w, w.awaitPods("", replicas), w.pods(image))
	assert.Equal(w, []string{"web"}, slices.DeleteFunc(listed(list(w, api.Live.Services)), func(name string) bool { return name == governingService }))
	assert.Equal(w, map[string]string{"app": "web"}, get(w, api.Live.Services, "web").Spec.Selector)
	if rules := w.rules("web"); assert.Len(w, rules, 1) {
		assert.Len(w, rules[0].BackendRefs, 1)
	}
	for _, p := range w.proxies {
		assert.Equal(w, []string{image}, w.answers(w.client, p.URL))
	}
}
