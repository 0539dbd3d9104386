package judgesim

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/judge"
)

// lagSeconds is how long a canary keeps its traffic after a verdict, and replaceSeconds how long new pods take.
const lagSeconds, replaceSeconds = 2, 30

// Summary is the mean outcome of many releases.
type Summary struct {
	// RolledBack, Restarted and Undecided are shares of the releases. A release is undecided if any of its steps was.
	RolledBack, Restarted, Undecided float64
	// Failed is the requests that the canary has failed, and Seconds the time until the release was promoted or rolled back.
	Failed, Seconds float64
}

// Run makes some releases. The nth has the same random numbers whatever the rules.
func Run(w World, rules func() []judge.Rule, releases int) (mean Summary) {
	count := func(sum *float64, happened bool) {
		if happened {
			*sum++
		}
	}
	var mutex sync.Mutex
	reconcile.System{}.Parallel(releases, func(seed int) {
		r := release{traffic: newTraffic(w, rand.New(rand.NewPCG(uint64(seed), 1))), rules: rules} //nolint:gosec // It must repeat.
		promoted := r.run()
		mutex.Lock()
		defer mutex.Unlock()
		count(&mean.RolledBack, !promoted)
		count(&mean.Restarted, r.at.Retrial)
		count(&mean.Undecided, r.undecided)
		mean.Failed, mean.Seconds = mean.Failed+r.canary.failed, mean.Seconds+float64(r.now)
	})
	n := float64(releases)
	return Summary{mean.RolledBack / n, mean.Restarted / n, mean.Undecided / n, mean.Failed / n, mean.Seconds / n}
}

// release stands in for package release. It acts on verdicts as that does.
type release struct {
	*traffic
	rules     func() []judge.Rule
	judge     *judge.Judge
	at        judge.Situation
	changes   int
	undecided bool
}

// run reports whether the canary is promoted.
func (r *release) run() bool {
	r.startAttempt()
	for i, weight := range []int32{10, 25, 50} {
		r.at.Step = 2*int32(i) + 1
		result := r.step(weight)
		if result == v1alpha1.JudgeWorse && !r.at.Retrial {
			r.replacePods()
			result = r.step(weight)
		}
		if result != v1alpha1.JudgePassed && result != v1alpha1.JudgeUndecided {
			return false
		}
		r.undecided = r.undecided || result == v1alpha1.JudgeUndecided
	}
	return true
}

func (r *release) startAttempt() {
	r.judge, r.at.Weight, r.at.HasPods = judge.Resume(v1alpha1.Judgement{}, r.rules()), 0, true
	r.observe()
}

func (r *release) replacePods() {
	r.canary.pods, r.at.Retrial = nil, true
	for range replaceSeconds {
		r.second(0)
	}
	r.at.Step--
	r.startAttempt()
}

// step shifts a weight to the canary and judges it.
func (r *release) step(weight int32) v1alpha1.JudgeResult {
	for len(r.canary.pods) < (replicas*int(weight)+99)/100 {
		r.canary.pods = append(r.canary.pods, pod{})
	}
	r.changes++
	r.at.Stage, r.at.Weight, r.at.Confirmed = v1alpha1.StageShifting, weight, true
	for waited := time.Duration(0); r.verdict() == "" && (waited == 0 || waited < judge.LookTime(&r.judge.Record, r.changes == 1)); waited += time.Second {
		r.second(weight)
		r.observe()
	}
	r.at.Step, r.at.Stage = r.at.Step+1, v1alpha1.StageJudging
	for r.verdict() == "" {
		r.second(weight)
		r.observe()
	}
	if r.verdict().Against() {
		for range lagSeconds {
			r.second(weight)
		}
	}
	return r.verdict()
}

func (r *release) observe() {
	reading := judge.Reading{Instance: "proxy", Counters: r.read(), Probes: int64(len(r.canary.pods) + 1)}
	r.judge.Observe(r.at, judge.Observation{Source: "a simulated proxy", Readings: []judge.Reading{reading}, Routing: strconv.Itoa(r.changes), Divided: true}, time.Second)
}

func (r *release) verdict() v1alpha1.JudgeResult {
	if v := r.judge.Record.Verdict; v != nil && (v.Result.Against() || v.Step == r.at.Step) {
		return v.Result
	}
	return ""
}
