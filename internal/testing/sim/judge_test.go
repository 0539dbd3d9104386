package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

const judgedHalfway = "steps: [{weight: 50}, {judge: {}}, {pause: {}}]"

func (s *scenario) releaseJudged(spec, image string) {
	s.t.Helper()
	s.SetCounters(true)
	s.adopt(spec)
	s.release(image)
}

func results(status v1alpha1.RolloutStatus) (all []v1alpha1.JudgeResult) {
	for _, verdict := range status.Release.Verdicts {
		all = append(all, verdict.Result)
	}
	return all
}

func TestAWorseCanaryGetsNewPodsOnceAndIsThenRolledBack(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		const image = "web:v2" + Worse
		s.releaseJudged(judgedHalfway, image)
		first := s.awaitPods(image, 2)
		s.await("the second attempt", func(status v1alpha1.RolloutStatus) bool {
			return status.Release.Restart != nil && status.Release.Stage == v1alpha1.StageJudging
		})
		s.assertShare(image, 50)
		for _, pod := range s.awaitPods(image, 2) {
			assert.NotContains(s.t, first, pod)
		}
		status := s.awaitAborted()
		assert.Equal(s.t, v1alpha1.UnwindJudgedWorse, status.Release.Unwind.Reason)
		assert.Contains(s.t, status.Message, "again with new pods: the counts")
	})
}

func TestAStrikeDuringAPauseReturnsToThatPauseOnceTheNewPodsHavePassed(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		const image = "web:v2" + Unlucky
		s.releaseJudged(judgedHalfway, image)
		s.await("the strike", func(status v1alpha1.RolloutStatus) bool {
			return status.Release != nil && status.Release.Restart != nil
		})
		status := s.awaitPause(3)
		assert.Equal(s.t, []v1alpha1.JudgeResult{v1alpha1.JudgePassed, v1alpha1.JudgeWorse, v1alpha1.JudgePassed}, results(status))
		s.assertShare(image, 50)
		s.Promote()
		s.awaitStable("web-v2")
	})
}

func TestAStrikeTakesTheTrafficOffAPausedReleaseAndKeepsItsPods(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		const image = "web:v2" + Unlucky
		s.releaseJudged(judgedHalfway, image)
		s.await("step 3", func(status v1alpha1.RolloutStatus) bool { return status.Release != nil && status.Release.Step == 3 })
		s.Request("{pause: true}")
		s.await("the withdrawal", func(status v1alpha1.RolloutStatus) bool {
			return status.Release.Restart != nil && status.ConfirmedWeight == 0
		})
		s.assertShare(image, 0)
		s.assertPodsStay(image, s.awaitPods(image, 2))
	})
}

func TestStruckPodsStayUntilEveryProxyHasLeftThem(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		const image = "web:v2" + Worse
		s.releaseJudged(judgedHalfway, image)
		s.await("the judge step", func(status v1alpha1.RolloutStatus) bool { return status.Release != nil && status.Release.Step == 2 })
		s.Proxies[0].Freeze(5 * time.Minute)
		pods := s.podsOf(image)
		s.awaitLagging(v1alpha1.StageSuspending, s.Proxies[0])
		s.assertPodsStay(image, pods)
	})
}

func TestTheTripwireAbortsAPausedReleaseWhileTemporalIsDown(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		const image = "web:v2" + Failing
		s.adopt(halfway)
		s.release(image)
		s.awaitPause(2)
		s.Request("{pause: true}")
		s.StopTemporal(time.Hour)
		s.SetCounters(true)
		s.await("the withdrawal", func(status v1alpha1.RolloutStatus) bool { return status.Release.Unwind != nil })
		s.eventually("no traffic on the canary", func() bool { return s.shareOf(s.Proxies[0], image)+s.shareOf(s.Proxies[1], image) == 0 })
		assert.Equal(s.t, v1alpha1.UnwindTripwire, s.Status().Release.Unwind.Reason)
	})
}

func TestAJudgeStepWithNoCountersStallsBeforeAnyPodStarts(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.adopt(judgedHalfway)
		s.release("web:v2")
		s.awaitStalled("JudgeNoSource", "the proxies export no counters")
		s.assertPodsStay("web:v2", nil)
		s.SetCounters(true)
		assert.Equal(s.t, []v1alpha1.JudgeResult{v1alpha1.JudgePassed}, results(s.awaitPause(3)))
	})
}

func TestAJudgeStepBeforeAnyWeightStallsAtRest(t *testing.T) {
	play(t, Config{}, func(s *scenario) {
		s.adopt(halfway)
		s.editRollout("steps: [{judge: {}}, {weight: 50}]")
		s.awaitStalled("JudgeInvalid", "step 1 is a judge step, but only one side has a weight")
	})
}

func TestAnUndecidedStepProceedsWithAWarningOrHoldsOrAborts(t *testing.T) {
	const steps, image = "steps: [{weight: 50}, {judge: {}}], ", "web:v2" + Quiet
	t.Run("Proceed", func(t *testing.T) {
		play(t, Config{}, func(s *scenario) {
			s.releaseJudged(steps+"judge: {}", image)
			assert.Equal(s.t, []string{"At step 2, web-v2 has gone on without a verdict from the judge: the counts"}, s.awaitStable("web-v2").Warnings)
		})
	})
	t.Run("Hold", func(t *testing.T) {
		play(t, Config{}, func(s *scenario) {
			s.releaseJudged(steps+"judge: {onUndecided: Hold}", image)
			require.Contains(s.t, s.awaitPause(2).Message, "until the judge has enough evidence")
			s.Run(time.Hour)
			s.awaitPause(2)
			s.Promote()
			assert.Len(s.t, s.awaitStable("web-v2").Warnings, 1)
		})
	})
	t.Run("Abort", func(t *testing.T) {
		play(t, Config{}, func(s *scenario) {
			s.releaseJudged(steps+"judge: {onUndecided: Abort}", image)
			assert.Equal(s.t, v1alpha1.UnwindJudgeUndecided, s.awaitAborted().Release.Unwind.Reason)
		})
	})
}
