package judgesim

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/plan/judge"
)

// These are a few releases of each kind. `make bench` measures the rates.
func TestTheJudgeTellsGoodVersionsFromBadOnes(t *testing.T) {
	const base, releases = 0.001, 20
	for name, c := range map[string]struct {
		World
		rolledBack float64
	}{
		"noisy":      {World{Stable: 0.01, Canary: 0.01}, 0},
		"outage":     {World{Stable: base, Canary: base, Outage: true}, 0},
		"bursts":     {World{Stable: base, Canary: base, Bursts: true}, 0},
		"0.5% fail":  {World{Stable: base, Canary: 0.005}, 1},
		"all fail":   {World{Stable: base, Canary: 1}, 1},
		"slow":       {World{Stable: base, Canary: base, Slower: 2}, 1},
		"half hangs": {World{Stable: base, Canary: base, Hanging: 0.5}, 1},
		"all hang":   {World{Stable: base, Canary: base, Hanging: 1}, 1},
	} {
		assert.InDelta(t, c.rolledBack, Run(c.World, judge.Rules, releases).RolledBack, 0, name)
	}
}

func TestTheThresholdRollsBackANoisyVersion(t *testing.T) {
	assert.InDelta(t, 1, Run(World{Stable: 0.01, Canary: 0.01}, Threshold, 20).RolledBack, 0)
}
