package judge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/api/v1alpha1"
)

// trial is a release at 50%, behind one proxy.
type trial struct {
	*Judge
	at     Situation
	totals [4]float64
}

func newTrial(stage v1alpha1.Stage, settings v1alpha1.Judge) *trial {
	r := &trial{Judge: Resume(v1alpha1.Judgement{}, Rules()), at: Situation{Settings: settings, Step: 2, Stage: stage, Weight: 50, Confirmed: true, HasPods: true}}
	r.run(1, 0, 0, 0, 0)
	return r
}

// run has each second bring the same good and failed requests of each side, until there is a verdict. It returns the seconds that have passed.
func (r *trial) run(seconds int, each ...float64) int {
	for second := range seconds {
		if r.Record.Verdict != nil {
			return second
		}
		for i := range r.totals {
			r.totals[i] += each[i]
		}
		r.Observe(r.at, seen(reading("a", r.totals[0], r.totals[1], r.totals[2], r.totals[3])), time.Second)
	}
	return seconds
}

func TestVerdicts(t *testing.T) {
	const judging, pausing = v1alpha1.StageJudging, v1alpha1.StagePausing
	for name, c := range map[string]struct {
		stage    v1alpha1.Stage
		settings v1alpha1.Judge
		each     []float64
		result   v1alpha1.JudgeResult
		seconds  int
		message  string
	}{
		"all fail":            {pausing, v1alpha1.Judge{}, []float64{0, 50, 50, 0}, v1alpha1.JudgeTripped, 1, "canary 50 of 50 failed (100.0%), stable 0 of 50 (0.0%)"},
		"the tripwire is off": {pausing, v1alpha1.Judge{Tripwire: new(false)}, []float64{0, 50, 50, 0}, "", 1000, ""},
		"5% with no step":     {pausing, v1alpha1.Judge{}, []float64{95, 5, 100, 0}, "", 1000, ""},
		"5%":                  {judging, v1alpha1.Judge{}, []float64{95, 5, 100, 0}, v1alpha1.JudgeWorse, 21, "canary 105 of 2,100 failed (5.0%), stable 0 of 2,100 (0.0%)"},
		"5% is tolerated":     {judging, v1alpha1.Judge{Errors: v1alpha1.Tolerance{Points: new(10.0)}}, []float64{95, 5, 100, 0}, v1alpha1.JudgePassed, 30, "canary 150 of 3,000 failed"},
		"not before warm-up":  {judging, v1alpha1.Judge{}, []float64{5000, 0, 5000, 0}, v1alpha1.JudgePassed, 30, "canary 0 of 150,000 failed"},
		"no requests":         {judging, v1alpha1.Judge{}, []float64{0, 0, 0, 0}, v1alpha1.JudgeUndecided, 300, "5m of requests was not enough to tell: canary 0 of 0 failed, stable 0 of 0"},
		"both fail":           {judging, v1alpha1.Judge{}, []float64{50, 50, 50, 50}, v1alpha1.JudgeBothFail, 900, "both sides keep failing"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTrial(c.stage, c.settings)
			assert.Equal(t, c.seconds, r.run(1000, c.each...))
			if c.result == "" {
				assert.Nil(t, r.Record.Verdict)
				return
			}
			require.NotNil(t, r.Record.Verdict)
			assert.Equal(t, c.result, r.Record.Verdict.Result)
			assert.Contains(t, r.Record.Verdict.Message, c.message)
		})
	}
}

func TestEvidenceAgainstGoesOnGatheringAfterAStepHasPassed(t *testing.T) {
	r := newTrial(v1alpha1.StageJudging, v1alpha1.Judge{})
	r.run(300, 500, 0, 500, 0)
	require.Equal(t, v1alpha1.JudgePassed, r.Record.Verdict.Result)
	r.Record.Verdict, r.at.Step, r.at.Stage = nil, 3, v1alpha1.StagePausing
	r.run(3600, 500, 0, 500, 0)
	assert.Less(t, r.run(300, 475, 25, 500, 0), 120)
	assert.Equal(t, v1alpha1.JudgeWorse, r.Record.Verdict.Result)
	assert.Contains(t, r.Record.Verdict.Message, "(5.0%)", "the counts leave out the good hour")
}

func TestAShortBurstIsNoStrike(t *testing.T) {
	r := newTrial(v1alpha1.StageJudging, v1alpha1.Judge{})
	r.run(10, 80, 20, 100, 0)
	r.run(20, 100, 0, 100, 0)
	assert.Nil(t, r.Record.Verdict)
}

func TestAnotherWorkerGoesOnFromTheStoredEvidenceAndTime(t *testing.T) {
	r := newTrial(v1alpha1.StageJudging, v1alpha1.Judge{})
	r.run(200, 1, 0, 1, 0)
	r.Judge = Resume(r.Record, Rules())
	assert.Equal(t, 100, r.run(300, 1, 0, 1, 0))
	assert.Contains(t, r.Record.Verdict.Message, "canary 0 of 299 failed", "the second in between is skipped")
}

func TestTimeWithoutCountersDoesNotEndAStep(t *testing.T) {
	r := newTrial(v1alpha1.StageJudging, v1alpha1.Judge{})
	r.Observe(r.at, Observation{NotWatched: "it is down"}, 10*time.Second)
	assert.Empty(t, r.Record.NotWatched, "a proxy may be restarting")
	assert.Equal(t, []string{"No counters can be read at the moment: it is down"}, r.Record.Notes)
	r.Observe(r.at, Observation{NotWatched: "it is down"}, time.Hour)
	assert.Equal(t, "it is down", r.Record.NotWatched)
	assert.Nil(t, r.Record.Verdict)
	r.run(1, 1, 0, 1, 0)
	assert.Empty(t, r.Record.NotWatched)
}

func TestTheStableSidesRequestsFromBeforeTheFirstWeightDoNotCount(t *testing.T) {
	r := newTrial(v1alpha1.StageConnecting, v1alpha1.Judge{})
	r.at.Weight = 0
	r.run(1, 0, 0, 0, 0)
	r.at.Weight = 10
	r.run(2, 1, 0, 9, 0)
	assert.Equal(t, counts(2, 0, 9, 0), r.Record.Errors)
}

func TestAStepWaitsForAWorkerThatIsLateToReadTheCounters(t *testing.T) {
	r := newTrial(v1alpha1.StageShifting, v1alpha1.Judge{})
	assert.Equal(t, secondLook, LookTime(&r.Record, true))
	r.run(2, 0, 0, 0, 0)
	assert.Equal(t, firstLook, LookTime(&r.Record, true))
}

func TestLookTime(t *testing.T) {
	watched := func(c v1alpha1.Counts) *v1alpha1.Judgement {
		return &v1alpha1.Judgement{Source: "proxies", Errors: c, Looked: true}
	}
	assert.Zero(t, LookTime(&v1alpha1.Judgement{NotWatched: "no counters"}, true))
	assert.Equal(t, firstLook, LookTime(watched(counts(0, 0, 0, 0)), true))
	assert.Zero(t, LookTime(watched(counts(0, 0, 0, 0)), false))
	assert.Equal(t, firstLook, LookTime(watched(counts(1, 0, 9, 0)), false))
	assert.Equal(t, secondLook, LookTime(watched(counts(2, 2, 9, 0)), false))
	assert.Zero(t, LookTime(watched(counts(5, 1, 45, 0)), true))
}

func TestCheckSteps(t *testing.T) {
	weight := func(percent int32) v1alpha1.Step { return v1alpha1.Step{Weight: &percent} }
	judged, application := v1alpha1.Step{Judge: &v1alpha1.JudgeStep{}}, v1alpha1.Judge{Prometheus: &v1alpha1.PrometheusCounters{}}
	type steps = []v1alpha1.Step
	require.NoError(t, CheckSteps(steps{weight(10), {Pause: &v1alpha1.Pause{}}, judged}, v1alpha1.Judge{}, true, false))
	require.NoError(t, CheckSteps(steps{judged}, v1alpha1.Judge{}, true, true))
	require.NoError(t, CheckSteps(steps{{Replicas: new(intstr.FromInt32(1))}, judged}, application, false, false))
	require.ErrorContains(t, CheckSteps(steps{weight(10), judged, weight(100), judged}, v1alpha1.Judge{}, true, false), "step 4 is a judge step, but only one side")
	require.ErrorContains(t, CheckSteps(steps{weight(0), judged}, v1alpha1.Judge{}, true, true), "put it after a weight from 1 to 99")
	require.ErrorContains(t, CheckSteps(steps{weight(10), judged}, v1alpha1.Judge{}, false, false), "without a route")
}
