package sim

import (
	"flag"
	"fmt"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	firstSeed = flag.Uint64("sim.seed", 1, "the seed of the first run")
	runs      = flag.Uint64("sim.runs", 100, "how many runs to make")
	logRuns   = flag.Bool("sim.log", false, "print everything that happens")
	until     = flag.String("sim.until", "", "stop once this invariant has been broken")
)

// sideBySide lets the longer tests use every core, since a run uses only one. It does not if their logs would be mixed up.
func sideBySide(t *testing.T) {
	if !*logRuns {
		t.Parallel()
	}
}

func TestMain(m *testing.M) {
	// A run makes much garbage, and keeps little.
	debug.SetGCPercent(1000)
	m.Run()
}

func TestRandomRunsKeepTheInvariants(t *testing.T) { checkRandomRuns(t, *runs, RandomRun) }

func TestRandomRunsWithLimitedRoomKeepTheInvariants(t *testing.T) {
	checkRandomRuns(t, max(*runs/2, 1), RandomLimitedRun)
}

// These seeds lead to what the first hundred do not.
func TestRareRunsWithLimitedRoomKeepTheInvariants(t *testing.T) {
	sideBySide(t)
	for seed, what := range map[uint64]string{
		69:  "a StatefulSet's only canary pod is evicted, and the release is aborted while a proxy lags",
		74:  "pods that wait for the repair of a pin have the room that the canary needs",
		307: "a restored pod is ready before it is listed, behind a load balancer that registers pods",
		338: "a canary pod is ready before it is listed, behind such a load balancer",
		368: "a release with no route is aborted before the cache has all the canary's pods",
		788: "a revision is past the history limit while its last pod shuts down",
	} {
		assert.Empty(t, RandomLimitedRun(seed, nil).Violations(), what)
	}
}

func checkRandomRuns(t *testing.T, runs uint64, run func(uint64, func(string)) *Cluster) {
	t.Helper()
	sideBySide(t)
	var log func(string)
	if *logRuns {
		log = func(line string) { fmt.Println(line) }
	}
	began, releases := time.Now(), 0
	for seed := *firstSeed; seed < *firstSeed+runs; seed++ {
		c := run(seed, log)
		releases += c.Releases
		for _, violation := range c.Violations() {
			t.Errorf("Seed %d, %s", seed, violation)
			if violation.Invariant == *until {
				return
			}
		}
	}
	if t.Failed() {
		t.Log("To see a run: make sim SEED=N RUNS=1 LOG=true")
	}
	assert.GreaterOrEqual(t, releases, int(runs), "the runs must get to the end of releases")
	t.Logf("%d releases, %.0f a minute", releases, float64(releases)/time.Since(began).Minutes())
}

func TestRandomRunsOfFleetsKeepTheInvariants(t *testing.T) {
	sideBySide(t)
	var log func(string)
	if *logRuns {
		log = func(line string) { fmt.Println(line) }
	}
	// A run has six applications.
	for seed := *firstSeed; seed < *firstSeed+max(*runs/10, 1); seed++ {
		for _, violation := range RandomFleetRun(seed, log).Violations() {
			t.Errorf("Seed %d, %s", seed, violation)
			if violation.Invariant == *until {
				return
			}
		}
	}
	if t.Failed() {
		t.Log("To see a run: make sim SEED=N RUNS=1 LOG=true")
	}
}

func TestASeedReplaysARunExactly(t *testing.T) {
	sideBySide(t)
	for seed := range uint64(5) {
		var first, second []string
		RandomRun(seed, func(line string) { first = append(first, line) })
		RandomRun(seed, func(line string) { second = append(second, line) })
		require.Greater(t, len(first), 100)
		require.Equal(t, first, second, "seed %d", seed)
	}
	var first, second []string
	RandomFleetRun(1, func(line string) { first = append(first, line) })
	RandomFleetRun(1, func(line string) { second = append(second, line) })
	require.Equal(t, first, second, "a Fleet")
}
