package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/adapter/metricsource"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/write"
)

// Analyses holds the activity of the Analysis workflow.
type Analyses struct {
	*Cluster
	Waiters reconcile.Waiters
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
func (a *Analyses) Due(ctx context.Context, key Key) (reconcile.Due, error) {
	rollout, err := a.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return reconcile.Due{}, err
	}
	due, next, err := a.schedule(ctx, rollout)
	if at, pending := release.NextPreflight(rollout); pending {
		return reconcile.Due{Now: !at.After(time.Now()), At: at}, err
	}
	return reconcile.Due{Now: len(due) > 0 || len(a.obsoletePods(rollout)) > 0, At: next}, err
}

// Measure tries a new release's queries, stops the Jobs that are no longer needed, and takes the measurements that are due.
func (a *Analyses) Measure(ctx context.Context, key Key) (m Measured, _ error) {
	defer heartbeat(ctx)()
	watching := a.Waiters.Watch(key)
	changes, leave := watching.Changes, watching.Close
	defer leave(false)
	rollout, err := a.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return m, err
	}
	// A Job that cannot be stopped must not keep the next release from being judged.
	stopErr := a.stopJobs(ctx, rollout)
	if err := a.preflight(ctx, rollout); err != nil {
		return m, err
	}
	if rollout, m.Taken, err = a.measure(ctx, rollout, changes); rollout == nil {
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
	return m, errors.Join(err, stopErr)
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
	if s.check.Compare == nil {
		return s.check.Judge(a.ask(ctx, s, "canary", time.Time{}), analysis.Reading{})
	}
	// Both sides must cover the same window. Prometheus can be asked about a moment, and other sources only about the present.
	var canary, stable analysis.Reading
	if s.check.Prometheus != nil {
		if canary = a.ask(ctx, s, "canary", time.Time{}); canary.Verdict == "" {
			stable = a.ask(ctx, s, "stable", canary.At)
		}
		return s.check.Judge(canary, stable)
	}
	var asking panics.WaitGroup
	asking.Go(func() { stable = a.ask(ctx, s, "stable", time.Time{}) })
	canary = a.ask(ctx, s, "canary", time.Time{})
	asking.Wait()
	return s.check.Judge(canary, stable)
}

// ask returns a source's answer about one side.
func (a *Analyses) ask(ctx context.Context, s sample, side string, at time.Time) analysis.Reading {
	variables := s.variables.For(s.check, side)
	request, err := s.check.Request(variables)
	if err != nil {
		return analysis.NewVerdict(v1alpha1.VerdictError, "%v", err)
	}
	credentials, err := a.credentials(ctx, s.template.Namespace, request.Access)
	if err != nil {
		return analysis.NewVerdict(v1alpha1.VerdictError, "%v", err)
	}
	return metricsource.Read(ctx, a.sender(s.template.Namespace), s.check, request, variables, credentials, at)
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
		if _, err = kube.UpdateStatus(ctx, c.Client, write.Rollout, next); !kube.Outdated(err) || breathe(ctx, pass) != nil {
			break
		}
	}
	return err
}
