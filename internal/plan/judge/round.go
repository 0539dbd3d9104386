package judge

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
)

// betterBets are the fractions of the bad line that the judge bets on.
var betterBets = []float64{0.7, 0.4, 0.05}

const (
	// passEvidence is what every signal needs for a step to pass.
	passEvidence = 20
	// Both sides fail badly when each has failed this share of its last recentRequests, and the stable side at least outageErrors.
	outageRate     = 0.1
	recentRequests = 100
	outageErrors   = 5
	// outagePatience is how long past its timeout a step waits for that to end.
	outagePatience = 10 * time.Minute
)

// round is the rule that ends a judge step: when the canary is fine on every signal, or when the time is up.
type round struct {
	pools          map[signalID]*pool
	canary, stable recent
}

// recent counts a side's requests, and lets the older ones fade.
type recent struct{ requests, errors float64 }

func (r *recent) add(c v1alpha1.Count) {
	kept := math.Exp(-float64(c.Requests) / recentRequests)
	r.requests, r.errors = kept*r.requests+float64(c.Requests), kept*r.errors+float64(c.Bad)
}

func (r *recent) failing() bool { return r.errors > outageRate*r.requests }

func (r *round) Weigh(record *v1alpha1.Judgement, s Situation, in Interval) (v1alpha1.JudgeResult, string) {
	r.canary.add(in.Errors.Canary)
	r.stable.add(in.Errors.Stable)
	if !s.judging() {
		return "", ""
	}
	if last := record.Round; last == nil || last.Step != s.Step || last.Stage != s.Stage {
		record.Round, r.pools = &v1alpha1.Round{Step: s.Step, Stage: s.Stage}, nil
	}
	// The stable side's errors could hide the canary's, so they neither count for it nor let a step end.
	outage := !s.Settings.Errors.Ignore && r.canary.failing() && r.stable.failing() && r.stable.errors >= outageErrors
	r.gather(record.Round, s, in, outage)
	signals := record.Round.For
	switch timeout := s.timeout(); {
	case outage && s.Age >= timeout+outagePatience:
		return v1alpha1.JudgeBothFail, "both sides keep failing, so they cannot be compared: " + describe(signals[0])
	case outage || (r.stable.requests == 0 && failedBefore(signals) && s.Age < timeout+outagePatience):
		return "", ""
	case len(signals) > 0 && s.warm() && evidenceFor(signals) >= passEvidence:
		return v1alpha1.JudgePassed, describePass(signals)
	case s.Age >= timeout:
		return v1alpha1.JudgeUndecided, fmt.Sprintf("%s of requests was not enough to tell: %s", describeDuration(timeout), describeWeakest(signals))
	default:
		return "", ""
	}
}

// failedBefore reports whether the stable side has failed badly over a whole round. A worker that has just taken over knows no more than that.
func failedBefore(signals []v1alpha1.Signal) bool {
	return len(signals) > 0 && signals[0].Kind == v1alpha1.SignalErrors && signals[0].Counts.Stable.Bad >= outageErrors && rate(signals[0].Counts.Stable) > outageRate
}

func (r *round) gather(stored *v1alpha1.Round, s Situation, in Interval, outage bool) {
	if r.pools == nil {
		r.pools = map[signalID]*pool{}
	}
	all := samples(s, in)
	stored.ElapsedMillis, stored.For = s.Age.Milliseconds(), signalsFor(stored.For, all, s, in)
	for i, next := range all {
		signal := &stored.For[i]
		if r.pools[next.signalID] == nil {
			r.pools[next.signalID] = &pool{}
		}
		w, shown, full := r.pools[next.signalID].fill(next)
		// People see requests at once, also where there are too few for a window.
		if next.kind != v1alpha1.SignalUnfinished {
			signal.Counts = add(signal.Counts, next.counts)
		} else if full {
			signal.Counts = add(signal.Counts, shown)
		}
		logs := evidence(signal, betterBets, 0)
		if full && !outage {
			signal.Windows++
			for bet, k := range betterBets {
				logs[bet] += next.bad.logPayoff(k, w)
			}
		}
	}
}

func byEvidence(a, b v1alpha1.Signal) int {
	return cmp.Compare(mean(a.LogEvidence), mean(b.LogEvidence))
}

// evidenceFor is that of the weakest signal. There must be one.
func evidenceFor(signals []v1alpha1.Signal) float64 {
	return mean(slices.MinFunc(signals, byEvidence).LogEvidence)
}
