package sim

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

var seeds = flag.Uint64("sim.seeds", 2, "how many seeds each scripted scenario runs with, both with and without faults")

const (
	// patience is how long anything may take on the fake clock.
	patience = 9 * time.Minute
	// quiet is how long something must not happen for a scenario to believe that it will not.
	quiet = time.Minute
	// halfway is the usual release: half the traffic, then a pause until it is promoted.
	halfway = "steps: [{weight: 50}, {pause: {}}]"
)

// graceful has pods that outlive their deletion for a moment. Scenarios use it where pods go
// in a way that nothing can confirm: the user scales down or takes over, or there is no route.
var graceful = Config{PreStop: 3 * time.Second}

var usualFaults = Faults{
	CacheLag: time.Second, ProxyLag: time.Second, EndpointLag: 200 * time.Millisecond, Crash: 0.02, LateWrite: 0.02, LostAnswer: 0.02,
}

// A scenario is one run of a test's script.
type scenario struct {
	*Cluster
	t *testing.T
}

// play runs a script over a few seeds, with and without faults. The run must break no invariant.
func play(t *testing.T, config Config, script func(*scenario)) {
	t.Helper()
	playSeeds(t, "seed=", config, script)
	config.Faults = usualFaults
	playSeeds(t, "faults,seed=", config, script)
}

func playSeeds(t *testing.T, prefix string, config Config, script func(*scenario)) {
	t.Helper()
	if *logRuns {
		config.Log = func(line string) { fmt.Println(line) }
	}
	for config.Seed = *firstSeed; config.Seed < *firstSeed+*seeds; config.Seed++ {
		t.Run(fmt.Sprint(prefix, config.Seed), func(t *testing.T) {
			c := New(config)
			defer c.Close()
			defer func() { assert.Empty(t, c.Violations()) }()
			script(&scenario{c, t})
		})
	}
}

// adopt creates the Rollout with some fields of its spec, and waits until it is Healthy.
func (s *scenario) adopt(spec string) {
	s.t.Helper()
	s.CreateRollout("{confirm: {drain: 1s}}")
	s.editRollout(spec)
	s.awaitStable("web-v1")
}

// pauseHalfway adopts the application with the usual steps and some further fields, and releases web:v2 up to 50%.
func (s *scenario) pauseHalfway(more ...string) {
	s.t.Helper()
	s.adopt(strings.Join(append(more, halfway), ", "))
	s.release("web:v2")
	s.awaitPause(2)
}

// patch edits the application's object of a kind.
func (s *scenario) patch(kind write.Kind, format string, args ...any) {
	s.t.Helper()
	require.NoError(s.t, s.Patch(kind, app, format, args...))
}

func (s *scenario) editRollout(spec string) {
	s.t.Helper()
	s.patch(write.Rollout, "{spec: {%s}}", spec)
}

func (s *scenario) release(image string) {
	s.t.Helper()
	require.NoError(s.t, s.SetImage(image))
}

// releaseFully releases an image past all its pauses.
func (s *scenario) releaseFully(image, revision string) {
	s.t.Helper()
	s.release(image)
	s.await("the release of "+revision, func(status v1alpha1.RolloutStatus) bool {
		return status.Release.Active() && status.Release.To.Revision == revision
	})
	s.Request("{promoteFull: true}")
	s.awaitStable(revision)
}

func (s *scenario) abort() { s.Request("{abort: true}") }

func (s *scenario) setReplicas(replicas int) {
	s.t.Helper()
	s.patch(s.Kind(), "{spec: {replicas: %d}}", replicas)
}

// setGracePeriod makes the Deployment again, before it is adopted, with pods that may take a time to shut down.
func (s *scenario) setGracePeriod(d time.Duration) {
	s.Delete(write.Deployment, app)
	s.Settle()
	s.Apply(strings.Replace(fmt.Sprintf(deploymentManifest, s.config.Replicas), "GracePeriodSeconds: 30", fmt.Sprint("GracePeriodSeconds: ", d.Seconds()), 1))
	s.Settle()
}

func (s *scenario) setReady(ready bool, pods ...string) {
	for _, pod := range pods {
		s.SetReady(pod, ready)
	}
}

// watch calls a function after each write from now on. The function must not write.
func (s *scenario) watch(see func(change)) { s.api.watch(see) }

// betweenWrites runs the cluster until a condition holds, and calls a function after each of Sluice's writes, before the next.
func (s *scenario) betweenWrites(act func(), done func() bool) {
	s.t.Helper()
	written := false
	s.watch(func(changed change) { written = written || changed.by.name == sluice })
	for range 10000 {
		s.eventually("another write", func() bool { return written || done() })
		if done() {
			return
		}
		written = false
		act()
	}
	s.t.Fatal("Sluice does not stop writing")
}
