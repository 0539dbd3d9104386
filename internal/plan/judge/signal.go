package judge

import (
	"maps"
	"math"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
)

const (
	// A window needs this many stable requests, and one of the canary's. With fewer, it says little about the stable side's rate.
	minStableRequests = 20
	// minExpectedRequests is how many requests the canary should have finished in a window of the signal Unfinished.
	minExpectedRequests = 5
	// maxBounds is how many of a histogram's bounds are judged.
	maxBounds = 16
)

// signalID names one way in which requests can go badly.
type signalID struct {
	kind        v1alpha1.SignalKind
	boundMillis int64
}

func idOf(signal v1alpha1.Signal) signalID { return signalID{signal.Kind, signal.BoundMillis} }

// sample is some requests, as one signal sees them.
type sample struct {
	signalID
	lines
	counts v1alpha1.Counts
	// expected is how many requests the weight has sent to the canary, going by those that the stable side has finished.
	expected float64
}

// samples returns an interval's sample of each signal that a judge step looks at. One that does not count now is empty.
func samples(s Situation, in Interval) (all []sample) {
	if !s.Settings.Errors.Ignore {
		all = append(all, sample{signalID: signalID{kind: v1alpha1.SignalErrors}, lines: errorLines.within(s.Settings.Errors), counts: in.Errors})
	}
	if !s.Settings.Latency.Ignore {
		for _, bound := range boundsOf(in) {
			all = append(all, sample{signalID: signalID{v1alpha1.SignalLatency, bound}, lines: latencyLines.within(s.Settings.Latency), counts: in.Slower[bound]})
		}
		if in.Divided && s.Confirmed && s.Weight < 100 {
			expected := float64(in.Errors.Stable.Requests) * float64(s.Weight) / float64(100-s.Weight)
			all = append(all, sample{signalID: signalID{kind: v1alpha1.SignalUnfinished}, lines: unfinishedLines, counts: in.Errors, expected: expected})
		}
	}
	for i := range all {
		if !in.Settled || (all[i].kind != v1alpha1.SignalErrors && !s.warm()) {
			all[i].counts, all[i].expected = v1alpha1.Counts{}, 0
		}
	}
	return all
}

// boundsOf returns an interval's bounds or, if it has too many, some that are spread evenly among them.
func boundsOf(in Interval) (bounds []int64) {
	all := slices.Sorted(maps.Keys(in.Slower))
	for i := 0; i < len(all); i += (len(all) + maxBounds - 1) / maxBounds {
		bounds = append(bounds, all[i])
	}
	return bounds
}

// pool holds requests until they are enough for a window.
type pool struct {
	counts   v1alpha1.Counts
	expected float64
}

// fill adds a sample. If that completes a window, it returns the window and its counts for people, and empties the pool.
func (p *pool) fill(next sample) (_ window, shown v1alpha1.Counts, full bool) {
	p.counts, p.expected = add(p.counts, next.counts), p.expected+next.expected
	w, shown := windowOf(p.counts), p.counts
	full = w.stable >= minStableRequests && w.canary > 0
	if next.kind == v1alpha1.SignalUnfinished {
		// The sides change places: the question is whether the stable side finishes more than its share.
		full = w.stable >= minStableRequests && p.expected >= minExpectedRequests
		w = window{canary: w.stable, stable: p.expected, canaryBad: w.stable, stableBad: w.canary}
		sent := int64(math.Round(p.expected))
		shown = v1alpha1.Counts{Canary: v1alpha1.Count{Requests: sent, Bad: sent - shown.Canary.Requests}, Stable: v1alpha1.Count{Requests: shown.Stable.Requests}}
	}
	if full {
		*p = pool{}
	}
	return w, shown, full
}

// signalsFor returns the stored signal of each sample, in their order. A signal that is no longer sampled is dropped, unless
// it may only be missing for the moment.
func signalsFor(stored []v1alpha1.Signal, all []sample, s Situation, in Interval) []v1alpha1.Signal {
	signals := make([]v1alpha1.Signal, len(all))
	for i, next := range all {
		signals[i] = v1alpha1.Signal{Kind: next.kind, BoundMillis: next.boundMillis}
		if at := slices.IndexFunc(stored, func(signal v1alpha1.Signal) bool { return idOf(signal) == next.signalID }); at >= 0 {
			signals[i] = stored[at]
		}
	}
	for _, signal := range stored {
		sampled := slices.ContainsFunc(all, func(next sample) bool { return next.signalID == idOf(signal) })
		resting := (signal.Kind == v1alpha1.SignalLatency && len(in.Slower) == 0) || (signal.Kind == v1alpha1.SignalUnfinished && !s.Confirmed)
		if !sampled && resting && !s.Settings.Latency.Ignore {
			signals = append(signals, signal)
		}
	}
	return signals
}
