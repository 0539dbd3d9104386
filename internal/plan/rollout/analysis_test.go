package rollout

import (
	"errors"
	"testing"
	"time"

	"sluice.dev/sluice/internal/plan/state"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/workload"
)

// analysing is confirmedHalfway once it has gone on to an analysis.
func analysing(t *testing.T) fixture {
	s := confirmedHalfway(t)
	s.Templates = append(s.Templates, decode(t, analysis.Decode,
		`{metadata: {name: gate}, spec: {checks: [{name: a, interval: 1m, count: 1, http: {url: "http://gate"}}]}}`))
	s.Rollout.Status.Release.Steps[1] = v1alpha1.Step{Analysis: &v1alpha1.AnalysisRef{Template: "gate"}}
	s.Rollout.Status = decide(s, state.Everything, now).Status
	require.Equal(t, v1alpha1.StageAnalysing, s.Rollout.Status.Release.Stage)
	require.NotNil(t, s.Rollout.Status.Analyses[0].Since)
	return s
}

func lag(s *fixture) { s.Routings[0].Status.Claims[0].Confirmation.Result = v1alpha1.ResultPending }

func TestAnAnalysisMeasuresWhileTheCanaryHasTraffic(t *testing.T) {
	for name, c := range map[string]struct {
		upset    func(*fixture)
		after    time.Duration
		measures bool
		stage    v1alpha1.Stage
	}{
		"a proxy that joins late": {lag, time.Minute, true, v1alpha1.StageAnalysing},
		"one that stays silent":   {lag, time.Hour, false, v1alpha1.StageWithdrawing},
		"no ready pod":            {func(s *fixture) { s.ReplicaSets[1].Available = 0 }, time.Minute, false, v1alpha1.StageAnalysing},
	} {
		s := analysing(t)
		c.upset(&s)
		status := decide(s, state.Everything, now.Add(c.after)).Status
		assert.Equal(t, c.stage, status.Release.Stage, name)
		assert.Equal(t, c.measures, status.Analyses[0].Since.Equal(s.Rollout.Status.Analyses[0].Since), name)
	}
}

func TestFailingPodsAbortOnlyOnceTheirTimeIsUp(t *testing.T) {
	trouble := func(severity workload.Severity) func(*fixture) {
		return func(s *fixture) { s.Pods[0].Trouble = workload.Trouble{Message: "it fails", Severity: severity} }
	}
	for name, c := range map[string]struct {
		upset func(*fixture)
		after time.Duration
		phase v1alpha1.Phase
	}{
		"a crash loop":          {trouble(workload.Fatal), 0, v1alpha1.PhaseAborting},
		"a first failed pull":   {trouble(workload.CannotPull), 30*time.Second - time.Second, v1alpha1.PhaseProgressing},
		"pulls that go on":      {trouble(workload.CannotPull), 30 * time.Second, v1alpha1.PhaseAborting},
		"within the deadline":   {trouble(workload.MayMend), 59 * time.Second, v1alpha1.PhaseProgressing},
		"past the deadline":     {trouble(workload.MayMend), time.Minute, v1alpha1.PhaseAborting},
		"past it, while paused": {func(s *fixture) { s.Rollout.Spec.Control = &v1alpha1.Control{Release: "r-1", Pause: true} }, time.Hour, v1alpha1.PhasePaused},
		"in a reversal": {func(s *fixture) {
			trouble(workload.Fatal)(s)
			s.Rollout.Status.Release.Reverses = "a check failed"
		}, 0, v1alpha1.PhaseStalled},
	} {
		s := confirmedHalfway(t)
		s.Deployment.ProgressDeadline, s.ReplicaSets[1].Available = time.Minute, 0
		c.upset(&s)
		settle(&s, now)
		assert.Equal(t, c.phase, decide(s, state.Everything, now.Add(c.after)).Status.Phase, name)
	}
}

// recordNoData records a measurement that says nothing.
func recordNoData(s *fixture, at time.Time) {
	template := s.Templates[0]
	template.Record(&s.Rollout.Status.Analyses[0], template.Checks[0], analysis.NewVerdict(v1alpha1.VerdictNoData, "nothing"), at)
}

func TestACheckThatCannotTellAbortsAfterTenMinutesUnlessToldOtherwise(t *testing.T) {
	waive := func(step int32) func(*fixture) {
		return func(s *fixture) {
			s.Rollout.Spec.Control = &v1alpha1.Control{Release: "r-1", Waive: []v1alpha1.Waiver{{Step: step, Role: v1alpha1.RoleStep, Check: "a"}}}
		}
	}
	for name, c := range map[string]struct {
		upset   func(*fixture)
		after   time.Duration
		aborted bool
	}{
		"just before":        {func(*fixture) {}, 10*time.Minute - time.Second, false},
		"by default":         {func(*fixture) {}, 10 * time.Minute, true},
		"with a longer wait": {func(s *fixture) { s.Templates[0].Checks[0].HoldTimeout = "1h" }, 59 * time.Minute, false},
		"with a waiver":      {waive(2), time.Hour, false},
		"promoted in full": {func(s *fixture) {
			s.Rollout.Spec.Control, s.Rollout.Status.Analyses[0].Role = &v1alpha1.Control{Release: "r-1", PromoteFull: true}, v1alpha1.RoleBackground
		}, time.Hour, false},
		"with another step's":       {waive(1), time.Hour, true},
		"with no template any more": {func(s *fixture) { s.Templates = nil }, 10 * time.Minute, true},
	} {
		s := analysing(t)
		recordNoData(&s, now)
		c.upset(&s)
		settle(&s, now)
		settle(&s, now.Add(c.after))
		assert.Equal(t, c.aborted, s.Rollout.Status.Release.Unwind != nil, name)
	}
}

func TestABackgroundAnalysisIsNotWaivedAtZeroReplicas(t *testing.T) {
	s := analysing(t)
	release, run := s.Rollout.Status.Release, &s.Rollout.Status.Analyses[0]
	release.Steps, release.Step, release.Stage, release.Analysis.Background = nil, 1, v1alpha1.StageShifting, &run.AnalysisRef
	run.Role, s.Deployment.Replicas, s.ReplicaSets[1].Replicas = v1alpha1.RoleBackground, 0, 0
	settle(&s, now)
	assert.False(t, s.Rollout.Status.Release.Committed)
	assert.Contains(t, s.Rollout.Status.Message, "has no pod of web-v2 to measure")
}

func TestAWriteThatStaysRefusedDoesNotKeepTrafficOnTheCanary(t *testing.T) {
	s := confirmedHalfway(t)
	s.Rollout.Status = Refused(s.Rollout, Plan{Status: s.Rollout.Status}, errors.New("no"), now).Status
	assert.Nil(t, decide(s, state.Everything, now.Add(10*time.Minute-time.Second)).Status.Release.Unwind)
	assert.Equal(t, v1alpha1.UnwindStalled, decide(s, state.Everything, now.Add(10*time.Minute)).Status.Release.Unwind.Reason)
}

func TestACanaryThatFlapsTooOftenToBeMeasuredIsAborted(t *testing.T) {
	s := analysing(t)
	at := now
	for flap := int32(0); s.Rollout.Status.Release.Unwind == nil; flap++ {
		require.Less(t, at.Sub(now), 12*time.Minute)
		at, s.ReplicaSets[1].Available = at.Add(20*time.Second), flap%2
		settle(&s, at)
	}
	assert.GreaterOrEqual(t, at.Sub(now), 10*time.Minute)
	assert.Contains(t, s.Rollout.Status.Release.Unwind.Message, "check \"a\" could not be measured for 10m0s")
}
