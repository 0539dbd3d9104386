package activities

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/analysis"
	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/kube"
	"sluice.dev/sluice/internal/release"
)

// Analyses holds the activity of the Analysis workflow.
type Analyses struct {
	*Cluster
	Waiters Waiters
}

// Measured is how a Rollout's analyses stand after Measure.
type Measured struct {
	// Taken are the new measurements, and Lines every check's record, in words.
	Taken []string `json:"taken,omitempty"`
	Lines []string `json:"lines,omitempty"`
	// WaitFor is how long until the next measurement, if there is to be one.
	WaitFor time.Duration `json:"waitFor,omitempty"`
}

// sample is a measurement to be taken.
type sample struct {
	run       v1alpha1.AnalysisRun
	template  *analysis.Template
	check     *analysis.Check
	variables analysis.Variables
}

// schedule returns the measurements that are due, and when the next one is after those.
func (a *Analyses) schedule(ctx context.Context, rollout *v1alpha1.Rollout) (due []sample, next time.Time, _ error) {
	if rollout == nil || rollout.Status.Release == nil {
		return nil, next, nil
	}
	for _, run := range rollout.Status.Analyses {
		template, err := a.Cache.Templates.Get(ctx, rollout.Namespace, string(run.Template))
		if err != nil {
			return nil, next, err
		}
		if template == nil || run.Since == nil {
			continue
		}
		variables, mistake := template.Bind(run.AnalysisRef, release.Variables(rollout, rollout.Status.Release, run.Role), a.JobsAllowed)
		for _, check := range template.Checks {
			// The Rollout's status tells of a mistake.
			switch at, pending := check.Next(&run); {
			case !pending || mistake != nil:
			case !at.After(time.Now()):
				due = append(due, sample{run, template, check, variables})
			case next.IsZero() || at.Before(next):
				next = at
			}
		}
	}
	return due, next, nil
}

// Due decides on the cache alone whether a Rollout's analyses need their workflow. It is not an activity.
func (a *Analyses) Due(ctx context.Context, key Key) (Due, error) {
	rollout, err := a.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if err != nil {
		return Due{}, err
	}
	due, next, err := a.schedule(ctx, rollout)
	return Due{Now: len(due) > 0, At: next}, err
}

// Measure takes the measurements that are due, and records each in the Rollout's status as it comes.
func (a *Analyses) Measure(ctx context.Context, key Key) (m Measured, _ error) {
	defer heartbeat(ctx)()
	_, leave := a.Waiters.join(key)
	defer leave(false)
	rollout, err := a.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
	if err != nil {
		return m, err
	}
	due, _, err := a.schedule(ctx, rollout)
	var mu sync.Mutex
	var measuring sync.WaitGroup
	for _, s := range due {
		measuring.Go(func() {
			reading := a.read(ctx, rollout, s)
			mu.Lock()
			defer mu.Unlock()
			// A Job that still runs has no verdict, and a worker that is stopping must not blame the source.
			if reading.Verdict == "" || ctx.Err() != nil {
				return
			}
			if recordErr := a.amend(ctx, rollout, func(status *v1alpha1.RolloutStatus) { s.record(status, reading) }); recordErr != nil {
				err = recordErr
			}
			m.Taken = append(m.Taken, fmt.Sprintf("%s: %s, %.200s", s.check.Name, reading.Verdict, reading.Message))
		})
	}
	measuring.Wait()
	if err != nil {
		return m, err
	}
	if rollout, err = a.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name); rollout == nil {
		return m, err
	}
	for _, run := range rollout.Status.Analyses {
		for _, check := range run.Checks {
			m.Lines = append(m.Lines, fmt.Sprintf("%s (%s), %s", run.Template, run.Role, analysis.Describe(check)))
		}
	}
	_, next, err := a.schedule(ctx, rollout)
	if !next.IsZero() {
		m.WaitFor = max(time.Until(next), time.Millisecond)
	}
	return m, err
}

// record counts a reading, unless the clock has stopped meanwhile or another attempt has taken this measurement.
func (s sample) record(status *v1alpha1.RolloutStatus, reading analysis.Reading) {
	run := status.Analysis(s.run.Role)
	if run != nil && run.Since.Equal(s.run.Since) && analysis.StatusOf(run, s.check.Name).Taken == analysis.StatusOf(&s.run, s.check.Name).Taken {
		s.template.Record(run, s.check, reading, time.Now())
	}
}

func (a *Analyses) read(ctx context.Context, rollout *v1alpha1.Rollout, s sample) analysis.Reading {
	if s.check.Job != nil {
		return a.runJob(ctx, rollout, s)
	}
	side := func(name string) analysis.Reading {
		variables := s.variables.For(s.check, name)
		request, err := s.check.Request(variables)
		if err != nil {
			return analysis.Says(v1alpha1.VerdictError, "%v", err)
		}
		credentials, err := a.credentials(ctx, s.template.Namespace, request.Access)
		if err != nil {
			return analysis.Says(v1alpha1.VerdictError, "%v", err)
		}
		return a.sender(s.template.Namespace).Read(ctx, s.check, request, variables, credentials, time.Time{})
	}
	var stable analysis.Reading
	if s.check.Compare != nil {
		stable = side("stable")
	}
	return s.check.Judge(side("canary"), stable)
}

// amend changes a part of a Rollout's status that the planner leaves alone, on the very Rollout that was seen.
func (c *Cluster) amend(ctx context.Context, seen *v1alpha1.Rollout, edit func(*v1alpha1.RolloutStatus)) (err error) {
	for pass := range maxPasses {
		rollout, readErr := c.Client.Live.Rollouts.Get(ctx, seen.Namespace, seen.Name)
		if rollout == nil || rollout.UID != seen.UID {
			return readErr
		}
		next := rollout.DeepCopy()
		if edit(&next.Status); equality.Semantic.DeepEqual(next.Status, rollout.Status) {
			return nil
		}
		if _, err = kube.UpdateStatus(ctx, c.Client, change.Rollout, next); !kube.Outdated(err) || breathe(ctx, pass) != nil {
			break
		}
	}
	return err
}
