package main

import (
	"runtime/debug"

	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/testing/judgesim"
)

// Showing a rate of at most 0.1% takes many releases. The threshold's rates are high, and its releases are long.
const judgedReleases, fewReleases = 5000, 1000

// benchJudge compares the judge with a 99% threshold, on simulated traffic.
func benchJudge(results *table) {
	type figure struct {
		unit
		of func(judgesim.Summary) float64
	}
	var (
		rolledBack = figure{percent, func(s judgesim.Summary) float64 { return s.RolledBack }}
		restarted  = figure{percent, func(s judgesim.Summary) float64 { return s.Restarted }}
		missed     = figure{percent, func(s judgesim.Summary) float64 { return 1 - s.RolledBack }}
		undecided  = figure{percent, func(s judgesim.Summary) float64 { return s.Undecided }}
		failed     = figure{pieces, func(s judgesim.Summary) float64 { return s.Failed }}
		took       = figure{seconds, func(s judgesim.Summary) float64 { return s.Seconds }}
	)
	// The releases make much garbage, and keep little.
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	const base = 0.001
	for _, c := range []struct {
		work  string
		world judgesim.World
		figure
		limit float64
	}{
		{"Good version rolled back, 0.5% errors", judgesim.World{Stable: 0.005, Canary: 0.005}, rolledBack, 0.001},
		{"Good version rolled back, 1% errors", judgesim.World{Stable: 0.01, Canary: 0.01}, rolledBack, 0.001},
		{"Good version rolled back, both sides fail for a minute", judgesim.World{Stable: base, Canary: base, Outage: true}, rolledBack, 0.001},
		{"Errors from 0.1% to 0.5% missed", judgesim.World{Stable: base, Canary: 0.005}, missed, 0.01},
		{"Requests failed by a version that fails all", judgesim.World{Stable: base, Canary: 1}, failed, 50},
		{"Good version rolled back, pods have bursts of errors", judgesim.World{Stable: base, Canary: base, Bursts: true}, rolledBack, 0.01},
		{"Good version restarted, pods have bursts of errors", judgesim.World{Stable: base, Canary: base, Bursts: true}, restarted, 0},
		{"Good version restarted, pods are slow for a minute", judgesim.World{Stable: base, Canary: base, Cold: 30}, restarted, 0},
		{"Good version rolled back, pods are slow for a minute", judgesim.World{Stable: base, Canary: base, Cold: 30}, rolledBack, 0},
		{"Good version's time to promotion", judgesim.World{Stable: base, Canary: base}, took, 0},
		{"Error-free version's time to promotion", judgesim.World{}, took, 0},
		{"Good version has an undecided step", judgesim.World{Stable: base, Canary: base}, undecided, 0},
		{"Requests failed by a version that fails 5%", judgesim.World{Stable: base, Canary: 0.05}, failed, 0},
		{"Version twice as slow missed", judgesim.World{Stable: base, Canary: base, Slower: 2}, missed, 0},
		{"Version that hangs on half its requests missed", judgesim.World{Stable: base, Canary: base, Hanging: 0.5}, missed, 0},
		{"Errors from 0.1% to 1% missed, 10 requests a second", judgesim.World{Rate: 10, Stable: base, Canary: 0.01}, missed, 0},
		{"Errors from 0.1% to 2% missed, 1 request a second", judgesim.World{Rate: 1, Stable: base, Canary: 0.02}, missed, 0},
		{"Errors of 5% that begin after 10 minutes missed", judgesim.World{Stable: base, Canary: 0.05, Onset: 600}, missed, 0},
	} {
		releases := judgedReleases
		if c.limit == 0 {
			releases = fewReleases
		}
		judged, fixed := judgesim.Run(c.world, judge.Rules, releases), judgesim.Run(c.world, judgesim.Threshold, fewReleases)
		if c.limit > 0 {
			results.atMost(c.work, c.unit, c.of(judged), c.of(fixed), c.limit)
		} else {
			results.note(c.work, c.unit, c.of(judged), c.of(fixed))
		}
	}
}
