package judge

import (
	"math"
	"slices"

	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
)

// line is a rate of bad requests for the canary, as a function of the stable side's: ratio times that, plus offset.
type line struct{ ratio, offset float64 }

// window is a group of requests that is weighed as one.
type window struct{ canary, stable, canaryBad, stableBad float64 }

func windowOf(c v1alpha1.Counts) window {
	return window{float64(c.Canary.Requests), float64(c.Stable.Requests), float64(c.Canary.Bad), float64(c.Stable.Bad)}
}

// logPayoff is the logarithm of what a bet pays on a window. The bet is that the canary's rate is k times the line's.
//
// If requests go bad independently, then whatever the stable side's rate, the mean payoff is at most 1 for a canary on
// the other side of the line. By Ville's inequality, a product of payoffs then ever reaches x with probability at most 1/x.
func (l line) logPayoff(k float64, w window) float64 {
	r := (l.ratio*w.canary + w.stable) / (k*l.ratio*w.canary + w.stable)
	return w.canaryBad*math.Log(k) + (w.canaryBad+w.stableBad)*math.Log(r) - (k*r-1)*l.offset*w.canary
}

// exceededBy reports whether some counts lie above the line, however few they are.
func (l line) exceededBy(c v1alpha1.Counts) bool {
	return c.Canary.Requests > 0 && rate(c.Canary) > l.ratio*rate(c.Stable)+l.offset
}

func rate(c v1alpha1.Count) float64 { return float64(c.Bad) / float64(max(c.Requests, 1)) }

// lines has the two lines of a signal. A canary is fine up to the one, and bad from the other. Either verdict is right between them.
type lines struct{ fine, bad line }

var (
	errorLines   = lines{fine: line{1.2, 0.0001}, bad: line{2, 0.001}}
	latencyLines = lines{fine: line{1.5, 0.02}, bad: line{2, 0.05}}
	// unfinishedLines are for the stable side's finished requests as a multiple of the canary's, each for its weight.
	unfinishedLines = lines{fine: line{ratio: 1.25}, bad: line{ratio: 1.6}}
	tripwireLine    = line{1, 0.25}
)

// within moves the fine line to a user's tolerance, and the bad line with it.
func (l lines) within(t v1alpha1.Tolerance) lines {
	fine := line{1 + ptr.Deref(t.Percent, 100*(l.fine.ratio-1))/100, ptr.Deref(t.Points, 100*l.fine.offset) / 100}
	return lines{fine: fine, bad: line{fine.ratio + l.bad.ratio - l.fine.ratio, fine.offset + l.bad.offset - l.fine.offset}}
}

// mean returns the mean of some numbers, given their logarithms. That of no numbers is 0.
func mean(logs []float64) float64 {
	var sum float64
	for _, log := range logs {
		sum += math.Exp(log) / float64(len(logs))
	}
	return sum
}

// logSum returns the logarithm of a sum, given the logarithms of its terms.
func logSum(a, b float64) float64 { return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b))) }

// evidence returns a signal's evidence for each of some bets. It starts again from a value if it is not theirs.
func evidence(signal *v1alpha1.Signal, bets []float64, start float64) []float64 {
	if len(signal.LogEvidence) != len(bets) {
		signal.LogEvidence, signal.Windows = slices.Repeat([]float64{start}, len(bets)), 0
	}
	return signal.LogEvidence
}
