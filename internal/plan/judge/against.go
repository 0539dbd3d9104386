package judge

import (
	"math"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
)

// worseBets are the multiples of the fine line that the judge bets on.
var worseBets = [...]float64{1.5, 3, 10, 100}

// The evidence that a verdict needs. A fine canary reaches x with probability at most 1/x, so two strikes are as sure as the tripwire.
const (
	tripwireEvidence     = 1000
	firstStrikeEvidence  = 100
	secondStrikeEvidence = 10
)

// A pace limits how fast the logarithm of the evidence may rise: by jump at once, and beyond that by perSecond. Requests do not fail
// independently when one pod has a bad moment, and a few seconds of that would be proof enough. At a pace, only a difference that lasts
// can be a strike. Lowering evidence never makes a wrong strike more likely.
type pace struct{ jump, perSecond float64 }

var lasting, unlimited = pace{jump: 2, perSecond: 0.2}, pace{jump: math.Inf(1)}

// prosecution gathers the evidence of one signal against the canary.
type prosecution struct {
	pool
	// spent is how much of the pace's jump each bet has used.
	spent [len(worseBets)]float64
}

func (p *prosecution) weigh(signal *v1alpha1.Signal, next sample, elapsed time.Duration, limit pace) {
	for i := range p.spent {
		p.spent[i] = max(p.spent[i]-limit.perSecond*elapsed.Seconds(), 0)
	}
	w, shown, full := p.fill(next)
	if !full {
		return
	}
	if !suspect(*signal, next.fine) {
		signal.Counts = v1alpha1.Counts{}
	}
	logs := evidence(signal, worseBets[:], math.Inf(-1))
	signal.Counts, signal.Windows = add(signal.Counts, shown), signal.Windows+1
	// Each window gets a stake of its own, and the stakes add up to 1. So a long good start cannot hide a late regression.
	stake := -math.Log(float64(signal.Windows) * float64(signal.Windows+1))
	for i, k := range worseBets {
		payoff := min(next.fine.logPayoff(k, w), limit.jump-p.spent[i])
		p.spent[i] = max(p.spent[i]+payoff, 0)
		logs[i] = logSum(logs[i], stake) + payoff
	}
}

// suspect reports whether a signal's counts lie above the fine line.
func suspect(signal v1alpha1.Signal, fine line) bool {
	if signal.Kind == v1alpha1.SignalUnfinished {
		return rate(signal.Counts.Canary) > 1-1/fine.ratio
	}
	return fine.exceededBy(signal.Counts)
}

// tripwire is the rule against a canary that fails far more often than the stable side.
type tripwire struct{ prosecution }

func (t *tripwire) Weigh(record *v1alpha1.Judgement, s Situation, in Interval) (v1alpha1.JudgeResult, string) {
	if !TripwireIsOn(s.Settings) {
		return "", ""
	}
	limit := unlimited
	if in.Delayed {
		// Such counters may show the start of a common outage on the canary first.
		limit = lasting
	}
	t.weigh(&record.Tripwire, sample{lines: lines{fine: tripwireLine}, counts: in.Errors}, in.Elapsed, limit)
	if mean(record.Tripwire.LogEvidence) < tripwireEvidence {
		return "", ""
	}
	return v1alpha1.JudgeTripped, DescribeErrors(record.Tripwire.Counts)
}

// regression is the rule against a canary that is worse than the tolerances allow. It runs from the first judge step on.
type regression struct{ signals map[signalID]*prosecution }

func (r *regression) Weigh(record *v1alpha1.Judgement, s Situation, in Interval) (v1alpha1.JudgeResult, string) {
	if record.Round == nil && !s.judging() {
		return "", ""
	}
	if r.signals == nil {
		r.signals = map[signalID]*prosecution{}
	}
	all := samples(s, in)
	record.Against = signalsFor(record.Against, all, s, in)
	for i, next := range all {
		if r.signals[next.signalID] == nil {
			r.signals[next.signalID] = &prosecution{}
		}
		r.signals[next.signalID].weigh(&record.Against[i], next, in.Elapsed, lasting)
	}
	if evidenceAgainst(record.Against) < strikeEvidence(s.Retrial) {
		return "", ""
	}
	return v1alpha1.JudgeWorse, describe(slices.MaxFunc(record.Against, byEvidence))
}

func strikeEvidence(retrial bool) float64 {
	if retrial {
		return secondStrikeEvidence
	}
	return firstStrikeEvidence
}

// evidenceAgainst gives errors half of the say, and shares the other half among the other signals.
func evidenceAgainst(signals []v1alpha1.Signal) float64 {
	var errors, others, count float64
	for _, signal := range signals {
		if signal.Kind == v1alpha1.SignalErrors {
			errors = mean(signal.LogEvidence)
		} else {
			others, count = others+mean(signal.LogEvidence), count+1
		}
	}
	return (errors + others/max(count, 1)) / 2
}
