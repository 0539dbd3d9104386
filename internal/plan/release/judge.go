package release

import (
	"fmt"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
)

// The worker reads the counters, and stores the judge's evidence and verdicts in status. This package acts on those.

// firstReadingTimeout is how long a release with no judge step waits to hear whether the tripwire can watch it.
const firstReadingTimeout = 10 * time.Second

// JudgeProblem checks that the judge steps among some steps have something to compare, and that its queries can be made.
func JudgeProblem(s *state.State, t *v1alpha1.Traffic, steps []v1alpha1.Step) *stall.Problem {
	settings := s.Rollout.Spec.Judge
	err := judge.CheckSteps(steps, settings, t != nil, state.SharedRouting(s.Rollout) != "")
	if err == nil && settings.Prometheus != nil {
		_, err = judge.Queries(settings.Prometheus, Variables(s.Rollout, anyRelease(t), v1alpha1.RoleStep))
	}
	if err != nil {
		return stall.Problemf("JudgeInvalid", "%v", err)
	}
	return nil
}

func needsJudge(r run) bool {
	return (judge.HasStep(remainingSteps(r)) || r.At().Restarting()) && !r.Rollout.Requests().PromoteFull
}

// judgeBlocker is what keeps the judge from giving a verdict that the release needs.
func judgeBlocker(r run) *stall.Problem {
	if !needsJudge(r) {
		return nil
	}
	if problem := JudgeProblem(r.State, r.Release.Traffic, r.Release.Steps); problem != nil {
		return problem
	}
	if record := r.Status.CurrentJudgement(); record != nil && record.NotWatched != "" {
		return stall.Problemf("JudgeNoSource", "The judge has no counters to read: %s", record.NotWatched)
	}
	return nil
}

// countersFound keeps a release with a judge step from starting pods before the worker has looked for counters.
func countersFound(r run) verdict {
	if r.At().BeforeSteps() && needsJudge(r) {
		return firstReading(r)
	}
	return open
}

// watchBegun is open once the judge has its baseline, so that the canary's first requests count.
func watchBegun(r run) verdict {
	switch v := firstReading(r); {
	case needsJudge(r) || !v.closed:
		return v
	case !judge.Applies(r.Rollout) || !judge.TripwireIsOn(r.Rollout.Spec.Judge):
		return open
	default:
		return v.upTo(r, r.Release.Since.Add(firstReadingTimeout))
	}
}

func firstReading(r run) verdict {
	if r.Status.CurrentJudgement() == nil {
		return waiting("Looking for the request counters before sending traffic to %s", r.Release.To.Revision)
	}
	return open
}

// tripwireHasLooked gives the tripwire the canary's first requests, before the release moves on to a higher weight.
func tripwireHasLooked(r run) verdict {
	weight, tally := r.Status.ConfirmedWeight, r.Status.Confirmation
	if weight == 0 || weight == 100 || tally == nil || !judge.TripwireIsOn(r.Rollout.Spec.Judge) || r.Rollout.Requests().PromoteFull {
		return open
	}
	before, _ := splitAfter(v1alpha1.Strategy{}, r.Release.Steps[:max(r.At().Step-1, 0)])
	wait := judge.LookTime(r.Status.CurrentJudgement(), before.Weight == 0)
	return waiting("Watching the first requests of %s", r.Release.To.Revision).upTo(r, tally.Since.Add(wait))
}

// judgeFailure is the verdict that ends the release, if there is one.
func judgeFailure(r run) *v1alpha1.Unwind {
	against, own, setting := r.Status.VerdictAgainst(), r.Status.StageVerdict(), r.Rollout.Spec.Judge.OnUndecided
	switch {
	case against != nil && against.Result == v1alpha1.JudgeTripped:
		return because(v1alpha1.UnwindTripwire, "the tripwire found that it fails far more often than the stable side: %s", against.Message)
	case r.Rollout.Requests().PromoteFull:
		return nil
	case against != nil && r.Release.Restart != nil:
		return because(v1alpha1.UnwindJudgedWorse, "the judge found it worse than the stable side, again with new pods: %s", against.Message)
	case against != nil && !canRestart(r):
		return because(v1alpha1.UnwindJudgedWorse, "the judge found it worse than the stable side: %s", against.Message)
	case r.Status.Undecided() && setting != v1alpha1.OnTimeoutHold && (own.Result == v1alpha1.JudgeBothFail || setting == v1alpha1.OnTimeoutAbort):
		return because(v1alpha1.UnwindJudgeUndecided, "the judge could not decide: %s", own.Message)
	default:
		return nil
	}
}

// judged is open when the judge's verdict, or a person, lets the release go on.
func judged(r run) verdict {
	own, asked := r.Status.StageVerdict(), r.Rollout.Requests()
	switch {
	case asked.PromoteFull || (own != nil && own.Result == v1alpha1.JudgePassed):
		return open
	case !r.Status.Undecided():
		return closed
	case awaitsDecision(r) && !promoted(r):
		return verdict{closed: true, report: state.Reportf(v1alpha1.PhasePaused, ReasonAwaitingPromotion,
			"Paused at %s until the judge has enough evidence, or until `sluice promote %s`: %s", describe(r, r.Status.ConfirmedWeight), r.Rollout.Name, own.Message)}
	default:
		return open
	}
}

// awaitsDecision reports whether the judge's time is up, and the user has asked for a wait then.
func awaitsDecision(r run) bool {
	return r.Status.Undecided() && r.Rollout.Spec.Judge.OnUndecided == v1alpha1.OnTimeoutHold
}

func announceVerdict(r run) state.Decision {
	own := r.Status.StageVerdict()
	if own == nil || own.Result.Against() {
		return state.Decision{}
	}
	own = own.DeepCopy()
	if awaitsDecision(r) {
		own.Message += "; at the promotion, " + judge.DescribeErrors(r.Status.Judgement.Errors)
	}
	keepVerdict(r, *own)
	if own.Result == v1alpha1.JudgePassed {
		return state.Decision{Events: r.Announce("JudgePassed", "%s", DescribeVerdict(r.Release, *own))}
	}
	return state.Decision{Events: r.Warn("JudgeUndecided", "%s", DescribeVerdict(r.Release, *own))}
}

func keepVerdict(r run, next v1alpha1.JudgeVerdict) {
	release := r.Release
	release.Verdicts = append(release.Verdicts[max(len(release.Verdicts)-v1alpha1.MaxVerdicts+1, 0):], next)
}

// DescribeVerdict puts one of a release's Verdicts in words.
func DescribeVerdict(release *v1alpha1.Release, v v1alpha1.JudgeVerdict) string {
	what := "has gone on without a verdict from the judge"
	switch v.Result {
	case v1alpha1.JudgePassed:
		what = "has passed the judge"
	case v1alpha1.JudgeWorse:
		what = "did worse than the stable side, and gets a second attempt with new pods"
	}
	return fmt.Sprintf("At step %d, %s %s: %s", v.Step, release.To.Revision, what, v.Message)
}

// JudgeWarning tells of the last step of a release that has ended without a verdict, if one has.
func JudgeWarning(release *v1alpha1.Release) string {
	if release == nil {
		return ""
	}
	for _, v := range slices.Backward(release.Verdicts) {
		if v.Result == v1alpha1.JudgeUndecided || v.Result == v1alpha1.JudgeBothFail {
			return DescribeVerdict(release, v)
		}
	}
	return ""
}
