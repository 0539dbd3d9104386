package judgesim

import (
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/judge"
)

// Threshold returns the usual rule of other tools: abort at the first minute in which less than 99% of the canary's
// requests succeed, and end a step after five good minutes.
func Threshold() []judge.Rule { return []judge.Rule{&threshold{}} }

type threshold struct {
	elapsed time.Duration
	minute  v1alpha1.Count
	good    int
}

func (t *threshold) Weigh(_ *v1alpha1.Judgement, s judge.Situation, in judge.Interval) (v1alpha1.JudgeResult, string) {
	t.minute.Requests, t.minute.Bad = t.minute.Requests+in.Errors.Canary.Requests, t.minute.Bad+in.Errors.Canary.Bad
	if t.elapsed += in.Elapsed; t.elapsed < time.Minute || s.Stage != v1alpha1.StageJudging {
		return "", ""
	}
	minute := t.minute
	t.elapsed, t.minute, t.good = 0, v1alpha1.Count{}, t.good+1
	switch {
	case 100*minute.Bad > minute.Requests:
		return v1alpha1.JudgeTripped, "a minute under 99%"
	case t.good%5 == 0:
		return v1alpha1.JudgePassed, "five good minutes"
	default:
		return "", ""
	}
}
