package analysis

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/proptest"
)

var (
	start    = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	verdicts = map[rune]v1alpha1.Verdict{'P': passed, 'F': failed, 'N': noData, 'E': errored}
)

func begin(role v1alpha1.AnalysisRole) *v1alpha1.AnalysisRun {
	return &v1alpha1.AnalysisRun{Role: role, Since: new(metav1.NewMicroTime(start)), Verdict: running}
}

// measure records a check's outcomes, given by their initials, each when it is due.
func measure(t require.TestingT, tmpl *Template, run *v1alpha1.AnalysisRun, check int, outcomes string) {
	for _, initial := range outcomes {
		at, pending := tmpl.Checks[check].Next(run)
		require.True(t, pending)
		tmpl.Record(run, tmpl.Checks[check], NewVerdict(verdicts[initial], "%c", initial), at)
	}
}

func standing(run *v1alpha1.AnalysisRun) string {
	return fmt.Sprintf("%s: %s", run.Verdict, run.Message)
}

func TestARunsVerdict(t *testing.T) {
	for _, c := range [][3]string{
		{"count: 3", "PP", "Running: 2 of 3 measurements passed"},
		{"count: 3", "PPP", "Passed: 3 of 3 measurements passed"},
		{"count: 3", "PPF", "Failed: check \"a\" failed: F"},
		{"count: 2, failureLimit: 1", "PFP", "Passed: 2 of 2 measurements passed"},
		{"count: 2, failureLimit: 1", "FPF", "Failed: check \"a\" failed: F"},
		{"count: 2", "PN", "NoData: check \"a\" is inconclusive: N"},
		{"count: 2", "NE", "Error: check \"a\" is inconclusive: E"},
		{"count: 2", "NNNEEEP", "Running: 1 of 2 measurements passed"},
		{"onNoData: Pass", "N", "Passed: 1 of 1 measurements passed"},
		{"onNoData: Pass", "E", "Error: check \"a\" is inconclusive: E"},
		{"onNoData: Fail", "N", "Failed: check \"a\" failed: N"},
		{"onError: Pass", "E", "Passed: 1 of 1 measurements passed"},
		{"onError: Fail", "N", "NoData: check \"a\" is inconclusive: N"},
		{"onError: Fail, failureLimit: 1", "EE", "Failed: check \"a\" failed: E"},
	} {
		tmpl, run := template(t, c[0]), begin(v1alpha1.RoleStep)
		measure(t, tmpl, run, 0, c[1])
		assert.Equal(t, c[2], standing(run), c)
		_, pending := tmpl.Checks[0].Next(run)
		assert.Equal(t, run.Verdict != passed && run.Verdict != failed, pending, c)
	}
}

func TestAllChecksMustPassAndOneMayFail(t *testing.T) {
	tmpl, run := template(t, "", ""), begin(v1alpha1.RoleBackground)
	measure(t, tmpl, run, 1, "PPP")
	assert.Equal(t, "Running: 1 of 2 measurements passed", standing(run))
	measure(t, tmpl, run, 0, "P")
	assert.Equal(t, passed, run.Verdict)
	measure(t, tmpl, run, 0, "N")
	assert.Equal(t, noData, run.Verdict, "in the background, a pass is not final")
	measure(t, tmpl, run, 1, "F")
	assert.Equal(t, "Failed: check \"b\" failed: F", standing(run))
	assert.Equal(t, "b: 3 passed, 1 failed; last measurement: Failed (F)", Describe(run.Checks[1]))

	template(t, "", "failureLimit: 9").Judge(run)
	assert.Equal(t, failed, run.Verdict, "a failure is final")
}

func TestWhenAMeasurementIsDue(t *testing.T) {
	for _, c := range []struct {
		check, outcomes string
		restart, want   time.Duration
	}{
		{"", "", 0, time.Minute},
		{"delay: 0s", "", 0, 0},
		{"delay: 5m", "", 0, 5 * time.Minute},
		{"delay: 5m", "N", 0, 6 * time.Minute},
		{"delay: 0s, count: 3", "PP", 0, 2 * time.Minute},
		{"count: 3", "P", time.Hour, time.Hour + time.Minute},
	} {
		tmpl, run := template(t, c.check), begin(v1alpha1.RoleStep)
		measure(t, tmpl, run, 0, c.outcomes)
		run.Since.Time = start.Add(c.restart)
		at, _ := tmpl.Checks[0].Next(run)
		assert.Equal(t, c.want, at.Sub(start), c)

		run.Since = nil
		_, pending := tmpl.Checks[0].Next(run)
		assert.False(t, pending, "while the clock stands")
	}
}

func TestAnEditOfTheTemplateAppliesAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		checks []string
		want   string
	}{
		"a held check needs no more": {[]string{"failureLimit: 1", "count: 1"}, "Passed: 2 of 2 measurements passed"},
		"a held check is removed":    {[]string{"count: 2, failureLimit: 1"}, "Running: 1 of 2 measurements passed"},
		"a failure is one too many":  {[]string{"count: 2"}, "Failed: check \"a\" failed: F"},
	} {
		tmpl, run := template(t, "count: 2, failureLimit: 1", "count: 2"), begin(v1alpha1.RoleStep)
		measure(t, tmpl, run, 0, "FP")
		measure(t, tmpl, run, 1, "PNNN")
		template(t, c.checks...).Judge(run)
		assert.Equal(t, c.want, standing(run), name)
		assert.Zero(t, StatusOf(run, "b").Held, name)
	}
}

func TestARunCountsEverythingAndKeepsLittle(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		count, limit := rapid.IntRange(1, 5).Draw(t, "count"), rapid.IntRange(0, 9).Draw(t, "limit")
		outcomes := rapid.StringMatching("[PFNE]{1,30}").Draw(t, "outcomes")
		tmpl, run := template(t, fmt.Sprintf("count: %d, failureLimit: %d", count, limit)), begin(v1alpha1.RoleBackground)
		for _, initial := range outcomes {
			tmpl.Record(run, tmpl.Checks[0], NewVerdict(verdicts[initial], "%s", strings.Repeat("é\n", 150)), start)
		}
		status, passes, failures := run.Checks[0], strings.Count(outcomes, "P"), strings.Count(outcomes, "F")
		held := len(outcomes) - len(strings.TrimRight(outcomes, "NE"))
		assert.Equal(t, []int{len(outcomes), passes, failures, held}, []int{int(status.Taken), int(status.Passed), int(status.Failed), int(status.Held)})
		assert.Equal(t, failures > limit, run.Verdict == failed)
		assert.Equal(t, failures <= limit && passes >= count && held == 0, run.Verdict == passed)

		last := outcomes[max(len(outcomes)-kept, 0):]
		require.Len(t, status.Measurements, len(last))
		for i, initial := range last {
			assert.Equal(t, verdicts[initial], status.Measurements[i].Verdict)
			assert.Regexp(t, `^.{1,200}$`, status.Measurements[i].Message)
		}
	})
}
