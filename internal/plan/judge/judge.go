// Package judge compares a canary with the stable side, by the counters of their requests.
//
// It has two seams. A source of counters gives Observations, which a meter turns into the requests of each Interval.
// Rules weigh the Intervals, keep their evidence in the Rollout's status, and give verdicts. docs/judge.md has the method.
package judge

import (
	"cmp"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
)

// A Rule gives one kind of verdict.
type Rule interface {
	// Weigh adds an interval's evidence to the record. It returns a verdict's result and message, or an empty result.
	Weigh(*v1alpha1.Judgement, Situation, Interval) (v1alpha1.JudgeResult, string)
}

// Rules returns the rules for one attempt. Where several give a verdict, the gravest stands.
func Rules() []Rule { return []Rule{&tripwire{}, &regression{}, &round{}} }

const (
	// outageGrace is how long counters that have been read may be missing before the release counts as not watched.
	// It covers the restart of a proxy.
	outageGrace = 30 * time.Second
	maxNotes    = 8
)

// Judge follows one attempt of a release. What it holds beside its record may be lost at any time: that skips some
// requests, and counts none twice.
type Judge struct {
	Record v1alpha1.Judgement

	rules []Rule
	meter meter
	// step and stage are where the release was last seen, and age is how long it has been watched there.
	step  int32
	stage v1alpha1.Stage
	age   time.Duration
	// weighted is true if the canary had a weight then.
	weighted bool
	// confirmedAt is when the meter first read at a confirmed weight, if it has.
	confirmedAt *time.Duration
	// unread is how long no counters have been read.
	unread time.Duration
}

// Resume returns a Judge that goes on from a record. The first reading of each instance is only a baseline, and must
// have been taken after the record was stored.
func Resume(record v1alpha1.Judgement, rules []Rule) *Judge {
	j := &Judge{Record: *record.DeepCopy(), rules: rules}
	if round := record.Round; round != nil {
		j.step, j.stage, j.age = round.Step, round.Stage, time.Duration(round.ElapsedMillis)*time.Millisecond
	}
	return j
}

// Observe takes in what a source has read, some time after the last call.
func (j *Judge) Observe(s Situation, o Observation, elapsed time.Duration) {
	if !j.watch(o, elapsed) {
		return
	}
	interval := j.meter.measure(o, elapsed)
	if s.Step != j.step || s.Stage != j.stage {
		j.step, j.stage, j.age = s.Step, s.Stage, 0
		// Some of these requests belong to the stage before.
		interval.Settled, interval.Elapsed = false, 0
	}
	if !j.weighted {
		// Some of these are Sluice's probes, which went to the stable side until the proxies had the probe's rules.
		interval.Errors.Stable, interval.Settled = v1alpha1.Count{}, false
	}
	j.weighted = s.Weight > 0
	if j.weighted && s.Confirmed {
		j.confirmedAt = cmp.Or(j.confirmedAt, new(j.meter.now))
		j.Record.Looked = j.Record.Looked || j.meter.now-*j.confirmedAt >= lookedAfter
	}
	if !s.HasPods {
		return
	}
	j.age += interval.Elapsed
	s.Age = j.age
	if s.Weight == 0 {
		interval = Interval{Elapsed: interval.Elapsed}
	}
	j.Record.Errors = add(j.Record.Errors, interval.Errors)
	for _, rule := range j.rules {
		if result, message := rule.Weigh(&j.Record, s, interval); result != "" {
			j.decide(v1alpha1.JudgeVerdict{Result: result, Step: s.Step, Stage: s.Stage, Message: message})
		}
	}
}

// watch records whose counters are read, or why none are. It reports whether there are any.
func (j *Judge) watch(o Observation, elapsed time.Duration) bool {
	record := &j.Record
	if len(o.Readings) == 0 {
		j.unread += elapsed
		if o.NotWatched != "" && (record.Source == "" || j.unread >= outageGrace) {
			record.Source, record.NotWatched, record.Notes = "", text.Line(o.NotWatched, 512), nil
		} else if o.NotWatched != "" {
			record.Notes = []string{text.Line("No counters can be read at the moment: "+o.NotWatched, 512)}
		}
		return false
	}
	j.unread, record.Source, record.NotWatched, record.Notes = 0, o.Source, "", nil
	for _, note := range o.Notes[:min(len(o.Notes), maxNotes)] {
		record.Notes = append(record.Notes, text.Line(note, 512))
	}
	return true
}

// precedence orders the results. Within a stage, a verdict gives way only to one that comes later here.
var precedence = []v1alpha1.JudgeResult{v1alpha1.JudgeUndecided, v1alpha1.JudgeBothFail, v1alpha1.JudgePassed, v1alpha1.JudgeWorse, v1alpha1.JudgeTripped}

func (j *Judge) decide(next v1alpha1.JudgeVerdict) {
	last := j.Record.Verdict
	stands := last != nil && (last.Result.Against() || (last.Step == next.Step && last.Stage == next.Stage))
	if !stands || slices.Index(precedence, next.Result) > slices.Index(precedence, last.Result) {
		j.Record.Verdict = &next
	}
}
