package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
	"sluice.dev/sluice/internal/testing/sandbox"
)

var (
	soakSeed   = flag.Uint64("soak.seed", 1, "the seed of the soak")
	soakRounds = flag.Int("soak.rounds", 1, "how often the soak plays all its moves")
)

// soak plays what users do and what goes wrong, in random order, under load and under audit.
type soak struct {
	*world
	random *rand.Rand
	// unfenced switches the fence of a stalled write off.
	unfenced bool

	confirm string
	// What the user has last asked for.
	image, edit, config int
	replicas            int32
}

func newSoak(t *testing.T, confirm string) *soak {
	t.Helper()
	w := behindAProxy(t, "on-change")
	w.startProxy()
	w.listProxies(w.proxies...)
	s := &soak{world: w, random: rand.New(rand.NewPCG(*soakSeed, 0)), image: 1, replicas: 2, confirm: confirm}
	s.upgradeWithHelm("--install")
	s.awaitConfigReleased("web-v2")
	s.startLoad()
	return s
}

// manifests returns what the user has last asked for.
func (s *soak) manifests() string {
	// Several releases fit into this grace period, so their drains overlap.
	application := levelConfig(fmt.Sprint(s.config)) + usingConfig(withGracePeriod(int(s.replicas), "6"))
	if s.edit > 0 {
		application += fmt.Sprintf("    filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: x-edit, value: '%d'}]}}]\n", s.edit)
	}
	const steps = "{weight: 25}, {pause: {}}, {weight: 60}, {pause: {duration: 1s}}"
	return setup{app: application, confirm: s.confirm, steps: steps, more: listsConfig}.manifests(fmt.Sprint("web:v", s.image))
}

// upgradeWithHelm forces, since the other moves write the same fields under other managers' names.
func (s *soak) upgradeWithHelm(flags ...string) {
	require.NoError(s, s.newChart(s.manifests()).upgrade("web:v1", append(flags, "--force-conflicts")...))
}

func (s *soak) syncWithFlux(files ...string) {
	_, err := kustomization{s.world, files}.reconcile(s.manifests())
	require.NoError(s, err)
}

// moves returns everything that can happen. A fault that lasts ends with its move.
func (s *soak) moves() map[string]func() {
	return map[string]func(){
		"a new template": s.newTemplate,
		// Either may come too late, and is then refused.
		"abort":                              func() { s.trySluice("abort", "web") },
		"promote in full":                    func() { s.trySluice("promote", "web", "--full") },
		"scale up":                           func() { s.replicas++; s.scale(s.replicas) },
		"overwrite the route":                s.overwriteRoute,
		"a proxy lags":                       func() { s.proxies[0].hold(""); s.idle(); s.proxies[0].release() },
		"a proxy lags across an abort":       s.lagAcrossAbort,
		"a write stalls across an abort":     s.stallAcrossAbort,
		"each side loses pods in turn":       s.losePods,
		"the worker is killed":               s.replaceWorker,
		"the worker freezes for a while":     s.freezeWorker,
		"Temporal is killed":                 func() { s.restartTemporal(false) },
		"Temporal loses its database":        func() { s.restartTemporal(true) },
		"the workflows are terminated":       s.terminateWorkflows,
		"the worker's watches are dropped":   workerTap.dropWatches,
		"the API server restarts":            s.restartAndAwaitAdmission,
		"a forced apply":                     func() { s.apply(s.manifests(), forcedApply...) },
		"Helm upgrades":                      func() { s.upgradeWithHelm() },
		"Helm upgrades to a new template":    func() { s.image++; s.upgradeWithHelm() },
		"a ConfigMap edit":                   s.editConfig,
		"Helm upgrades to new configuration": func() { s.config++; s.upgradeWithHelm() },
		"Flux syncs":                         func() { s.syncWithFlux() },
		"Flux syncs with ignore rules":       func() { s.syncWithFlux(ignoreRules) },
		"answers are lost":                   func() { s.loseAnswers(); s.idle(); s.beforeWrites(func(request) {}) },
		"requests fail": func() {
			s.failInBursts([]int{http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError}[s.random.IntN(3)], 8)
			s.idle()
			workerTap.failures.Delete(s.namespace)
		},
	}
}

// idle lets a release get to some other point. Nothing is checked by it.
func (s *soak) idle() { time.Sleep(time.Duration(s.random.IntN(2000)) * time.Millisecond) }

func (s *soak) newTemplate() {
	s.image++
	s.setImage(fmt.Sprint("web:v", s.image))
}

func (s *soak) editConfig() {
	s.config++
	s.patch(write.ConfigMap, "web", fmt.Sprintf(`{"data":{"LEVEL":"%d"}}`, s.config))
}

// stir sees that something is going on for the next move to disturb: one time in three, a hand-over.
// Now and then it is only the wait for the configuration, which comes before each release.
func (s *soak) stir() {
	handOver, early := s.random.IntN(3) == 0, s.random.IntN(6) == 0
	s.eventually(func(t *assert.CollectT) {
		status := s.status()
		switch status.Phase {
		case v1alpha1.PhaseHealthy, v1alpha1.PhaseAborted:
			if status.ObservedTemplate == s.deployment().Template.Digest() {
				s.newTemplate()
			}
		case v1alpha1.PhasePaused:
			s.trySluice("promote", "web")
		default:
		}
		assert.True(t, early || status.Release.Active(), status.Message)
		assert.True(t, !handOver || (status.Release.Active() && status.Release.Committed), status.Message)
	})
	s.idle()
}

func (s *soak) overwriteRoute() {
	s.edit++
	s.patch(write.HTTPRoute, "web", fmt.Sprintf(`{"spec":{"rules":[{"backendRefs":[{"name":"web","port":80}],
		"filters":[{"type":"ResponseHeaderModifier","responseHeaderModifier":{"set":[{"name":"x-edit","value":"%d"}]}}]}]}}`, s.edit))
}

func (s *soak) freezeWorker() {
	frozen := worker
	frozen.Signal(syscall.SIGSTOP)
	worker = s.startWorker("worker-beside-" + s.namespace)
	// Long enough for its Lease and its activities to pass to the other.
	time.Sleep(4 * time.Second)
	frozen.Signal(syscall.SIGCONT)
	s.idle()
	frozen.Kill()
}

// restartAndAwaitAdmission returns once applies work again. The policies refuse a custom resource until they have loaded its schema.
func (s *soak) restartAndAwaitAdmission() {
	s.audit()
	s.restartAPIServer()
	s.startRecording()
	s.eventually(func(t *assert.CollectT) {
		assert.NoError(t, s.tryApply(s.manifests(), append(slices.Clone(forcedApply), "--dry-run=server")...))
	})
}

func (s *soak) terminateWorkflows() {
	if s.status().Release == nil {
		return
	}
	for _, id := range s.releaseWorkflows() {
		// It may have ended by itself.
		_ = s.temporal().TerminateWorkflow(s.ctx, id, "", "by hand")
	}
}

// pauseAfresh waits for a new template to have its first weight.
func (s *soak) pauseAfresh() {
	s.newTemplate()
	s.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.Equal(t, v1alpha1.PhasePaused, status.Phase, status.Message)
		assert.Equal(t, s.deployment().Template.Digest(), status.Release.Template)
	})
}

func (s *soak) lagAcrossAbort() {
	s.pauseAfresh()
	slow := s.proxies[1]
	s.eventually(func(t *assert.CollectT) {
		assert.Contains(t, s.answers(s.client, slow.URL), fmt.Sprint("web:v", s.image))
	})
	slow.hold("")
	defer slow.release()
	s.sluice("abort", "web")
	s.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.True(t, status.Phase == v1alpha1.PhaseAborted || strings.Contains(status.Message, slow.Address), status.Message)
	})
	if slices.Contains(s.answers(s.client, slow.URL), "nobody") {
		s.broken = append(s.broken, noRequestIsLost)
	}
}

// losePods leaves each side one ready pod for a while. The others go on answering, so no request is lost by that.
func (s *soak) losePods() {
	s.replicas = max(s.replicas, 6)
	s.scale(s.replicas)
	s.pauseAfresh()
	s.awaitSettled()
	status := s.awaitConfirmed(func(weight int32) bool { return weight == 25 })
	for hash, follows := range map[string]func(int32) bool{
		status.Release.To.PodTemplateHash:   func(weight int32) bool { return weight < 25 },
		status.Release.From.PodTemplateHash: func(weight int32) bool { return weight > 25 },
	} {
		pods, err := api.Live.Pods.List(s.ctx, s.namespace, labels.Set{workload.HashLabel: hash})
		require.NoError(s, err)
		lost := listed(slices.DeleteFunc(pods, func(pod *workload.Pod) bool { return !pod.Ready }))[1:]
		s.makeUnready(lost...)
		s.awaitConfirmed(follows)
		s.makeReady(lost...)
		s.awaitConfirmed(func(weight int32) bool { return weight == 25 })
	}
}

func (s *soak) stallAcrossAbort() {
	s.pauseAfresh()
	letGo := s.stall(func(next request) bool {
		fits := routeWrite(60)(next)
		next.fate.unfenced = fits && s.unfenced
		return fits
	}, func() { s.sluice("promote", "web") })
	s.sluice("abort", "web")
	s.eventually(func(t *assert.CollectT) { assert.Len(t, s.rules("web")[0].BackendRefs, 1) })
	letGo()
}

const noRequestIsLost = "no request is lost"

// endRound releases one more template, which must end as if nothing had happened. It returns what has been broken.
func (s *soak) endRound() []string {
	s.pauseAfresh()
	s.sluice("promote", "web")
	s.awaitPhase(v1alpha1.PhaseHealthy, "is stable")
	s.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) { assert.Empty(t, status.Draining) })
	s.assertAtRest(fmt.Sprint("web:v", s.image), int(s.replicas))
	s.awaitLevels(map[string]int{fmt.Sprint(s.config): int(s.replicas)})
	if s.edit > 0 {
		assert.Equal(s, fmt.Sprint(s.edit), s.rules("web")[0].Filters[0].ResponseHeaderModifier.Set[0].Value, "the user's last edit stands")
	}
	responses := s.load.Stop()
	s.assertEachRevisionKeepsItsConfig(responses)
	if lost := slices.DeleteFunc(responses, func(r sandbox.Response) bool { return !r.Lost() }); len(lost) > 0 {
		s.Logf("%d requests were lost; the first: %+v", len(lost), lost[0])
		s.broken = append(s.broken, noRequestIsLost)
	}
	s.load = nil
	return s.audit()
}

// beginRound scales down with the load off, since nothing confirms the pods that a user takes away.
func (s *soak) beginRound() {
	s.replicas = 2
	s.scale(s.replicas)
	s.eventually(func(t *assert.CollectT) { assert.Len(t, list(s.world, api.Live.Pods), 2) })
	for _, p := range s.proxies {
		s.eventually(func(t *assert.CollectT) { assert.NotContains(t, s.answers(s.client, p.URL), "nobody") })
	}
	s.startLoad()
	s.startRecording()
}

func TestSurvivesASoak(t *testing.T) {
	t.Logf("Seed %d; repeat it with: make soak SEED=%[1]d ROUNDS=%d", *soakSeed, *soakRounds)
	s := newSoak(t, defaults)
	moves := s.moves()
	for round := range *soakRounds {
		if round > 0 {
			s.beginRound()
		}
		deck := slices.Sorted(maps.Keys(moves))
		s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		for _, name := range deck {
			s.stir()
			t.Logf("Round %d: %s, at: %s", round+1, name, s.status().Message)
			moves[name]()
		}
		require.Empty(t, s.endRound())
	}
}

func TestSurvivesOnlyWithItsGateAndItsFence(t *testing.T) {
	t.Run("no confirmation", func(t *testing.T) {
		t.Parallel()
		s := newSoak(t, "evidence: Settle, settle: 0s, drain: 300ms")
		s.lagAcrossAbort()
		assert.Contains(t, s.endRound(), noRequestIsLost)
		s.excuse(noRequestIsLost, "nothing was confirmed")
	})
	t.Run("no fence", func(t *testing.T) {
		t.Parallel()
		s := newSoak(t, "")
		s.unfenced = true
		s.stallAcrossAbort()
		broken := s.endRound()
		assert.Contains(t, broken, audit.NoWriteUndoesANewer)
		for _, invariant := range broken {
			s.excuse(invariant, "a write had no fence")
		}
	})
}
