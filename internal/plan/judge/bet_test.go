package judge

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"sluice.dev/sluice/internal/testing/proptest"
)

// binomial is the probability of x bad requests among n.
func binomial(n, x int, p float64) float64 {
	choices := 1.0
	for i := range x {
		choices *= float64(n-i) / float64(i+1)
	}
	return choices * math.Pow(p, float64(x)) * math.Pow(1-p, float64(n-x))
}

// meanPayoff sums over every outcome of a window, so it is exact.
func meanPayoff(l line, k float64, canary, stable int, canaryRate, stableRate float64) (sum float64) {
	for xc := range canary + 1 {
		for xs := range stable + 1 {
			sum += binomial(canary, xc, canaryRate) * binomial(stable, xs, stableRate) * math.Exp(l.logPayoff(k, window{float64(canary), float64(stable), float64(xc), float64(xs)}))
		}
	}
	return sum
}

// Every bound on a wrong verdict rests on this.
func TestABetPaysAtMostOneOnAverageIfItIsWrong(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		l := rapid.SampledFrom([]line{errorLines.fine, errorLines.bad, latencyLines.fine, latencyLines.bad, tripwireLine}).Draw(t, "line")
		k := rapid.SampledFrom(slices.Concat(worseBets[:], betterBets)).Draw(t, "bet")
		canary, stable := rapid.IntRange(1, 30).Draw(t, "canary"), rapid.IntRange(1, 60).Draw(t, "stable")
		stableRate, distance := rapid.Float64Range(0, 1).Draw(t, "rate"), rapid.Float64Range(0, 1).Draw(t, "distance")
		onLine := l.ratio*stableRate + l.offset
		canaryRate := min(onLine, 1) * (1 - distance)
		if k < 1 {
			if onLine > 1 {
				t.Skip("no canary can be that bad")
			}
			canaryRate = onLine + (1-onLine)*distance
		}
		assert.LessOrEqual(t, meanPayoff(l, k, canary, stable, canaryRate, stableRate), 1+1e-9)
	})
}

func TestABetPaysMoreThanOneOnAverageIfItIsRight(t *testing.T) {
	assert.Greater(t, meanPayoff(errorLines.fine, 10, 10, 90, 0.05, 0.001), 2.0)
	assert.Greater(t, meanPayoff(errorLines.bad, 0.4, 50, 50, 0.01, 0.01), 1.1)
}
