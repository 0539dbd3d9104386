package ack

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/proptest"
)

const (
	confirmed    = v1alpha1.ResultConfirmed
	pending      = v1alpha1.ResultPending
	rejected     = v1alpha1.ResultRejected
	unverifiable = v1alpha1.ResultUnverifiable
)

func TestTally(t *testing.T) {
	a, b := Answer{Proxy: "a", Result: confirmed}, Answer{Proxy: "b", Result: confirmed}
	unlisted := Answer{Result: unverifiable, Detail: "no list"}
	for name, c := range map[string]struct {
		answers []Answer
		result  v1alpha1.Result
		message string
	}{
		"zero of zero":         {nil, pending, "0/0 proxies confirmed; no proxy serves the route"},
		"all":                  {[]Answer{a, b}, confirmed, "2/2 proxies confirmed"},
		"one of two routes":    {[]Answer{a, b, {Proxy: "b", Result: pending}}, pending, "1/2 proxies confirmed; waiting for b"},
		"nobody to ask":        {[]Answer{unlisted}, unverifiable, "Nothing was verified; no list"},
		"some to ask":          {[]Answer{a, unlisted}, unverifiable, "1/1 proxies confirmed; no list"},
		"lag outweighs settle": {[]Answer{{Proxy: "a", Result: pending}, unlisted}, pending, "0/1 proxies confirmed; waiting for a"},
		"rejection":            {[]Answer{a, {Result: rejected, Detail: "bad\nfilter"}}, rejected, "1/1 proxies confirmed; bad filter"},
	} {
		tally := Count(c.answers)
		assert.Equal(t, c.result, tally.Result, name)
		assert.Equal(t, c.message, tally.Message, name)
	}
}

func TestATallyIsConfirmedOnlyByEveryoneAndIgnoresOrder(t *testing.T) {
	answer := rapid.Custom(func(t *rapid.T) Answer {
		return Answer{
			Proxy:  fmt.Sprint("p", rapid.IntRange(0, 40).Draw(t, "proxy")),
			Result: rapid.SampledFrom([]v1alpha1.Result{confirmed, confirmed, pending, rejected, unverifiable}).Draw(t, "result"),
			Detail: rapid.StringN(0, 3, -1).Draw(t, "detail"),
		}
	})
	proptest.Check(t, func(t *rapid.T) {
		answers := rapid.SliceOfN(answer, 0, 80).Draw(t, "answers")
		tally := Count(answers)
		unanimous := len(answers) > 0 && !slices.ContainsFunc(answers, func(a Answer) bool { return a.Result != confirmed })
		assert.Equal(t, unanimous, tally.Result == confirmed)
		assert.Equal(t, unanimous, tally.Expected > 0 && tally.Confirmed == tally.Expected)
		assert.LessOrEqual(t, len(tally.Lagging), maxLagging)
		assert.Equal(t, tally, Count(rapid.Permutation(answers).Draw(t, "shuffled")))
	})
}
