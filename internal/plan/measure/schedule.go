// Package measure decides which measurements a Rollout's analyses need and when, and describes the Jobs that take some of them.
package measure

import (
	"fmt"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/release"
)

// Snapshot is a Rollout and the templates that it uses.
type Snapshot struct {
	Rollout   *v1alpha1.Rollout
	Templates []*analysis.Template
	// JobsAllowed says whether an analysis may run Jobs.
	JobsAllowed bool
}

// Sample is a measurement to be taken.
type Sample struct {
	Run       v1alpha1.AnalysisRun
	Template  *analysis.Template
	Check     *analysis.Check
	Variables analysis.Variables
}

// Schedule returns the measurements that are due, and the time of the first one after those.
func (s Snapshot) Schedule(now time.Time) (due []Sample, next time.Time) {
	for _, run := range s.Rollout.Status.Analyses {
		template, variables := s.bind(run.AnalysisRef, run.Role)
		if template == nil {
			continue
		}
		for _, check := range template.Checks {
			at, pending := check.Next(&run)
			switch {
			case !pending:
			case !at.After(now):
				due = append(due, Sample{Run: run, Template: template, Check: check, Variables: variables})
			case next.IsZero() || at.Before(next):
				next = at
			}
		}
	}
	return due, next
}

// bind returns a template with its variables, or nil if it is missing or has a mistake. The release planner reports both in status.
func (s Snapshot) bind(ref v1alpha1.AnalysisRef, role v1alpha1.AnalysisRole) (*analysis.Template, analysis.Variables) {
	current := s.Rollout.Status.Release
	at := slices.IndexFunc(s.Templates, func(t *analysis.Template) bool { return t.Name == string(ref.Template) })
	if current == nil || at < 0 {
		return nil, nil
	}
	variables, mistake := s.Templates[at].Bind(ref, release.Variables(s.Rollout, current, role), s.JobsAllowed)
	if mistake != nil {
		return nil, nil
	}
	return s.Templates[at], variables
}

// ID changes with anything that makes a measurement under way worthless.
func (s Sample) ID() string {
	return fmt.Sprint(s.Run.Role, s.Run.Since.UnixMicro(), s.Template.UID, s.Template.Generation, s.Check.Name, s.taken())
}

// taken counts the check's measurements before this one.
func (s Sample) taken() int32 { return analysis.StatusOf(&s.Run, s.Check.Name).Taken }

// Record counts a reading, unless the analysis has stopped meanwhile or another attempt has taken this measurement.
func (s Sample) Record(status *v1alpha1.RolloutStatus, reading analysis.Reading, now time.Time) {
	run := status.Analysis(s.Run.Role)
	if run != nil && run.Since.Equal(s.Run.Since) && analysis.StatusOf(run, s.Check.Name).Taken == s.taken() {
		s.Template.Record(run, s.Check, reading, now)
	}
}
