// Package analyses is the controller that takes the measurements of a Rollout's analyses, and counts them in its status.
package analyses

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/measure"
	"sluice.dev/sluice/internal/plan/release"
)

// Controller measures for Rollouts.
type Controller struct {
	reconcile.Kube
	// Egress and JobsAllowed bound what users can have the worker do for them.
	Egress      egress.Policy
	JobsAllowed bool
	Waiters     reconcile.Waiters
}

// Result is how a Rollout's analyses stand after Reconcile.
type Result struct {
	// Taken are the new measurements, and Lines every check's record, in words.
	Taken []string `json:"taken,omitempty"`
	Lines []string `json:"lines,omitempty"`
	// WaitFor is how long until the next measurement, if there is to be one.
	WaitFor time.Duration `json:"waitFor,omitempty"`
}

// Due decides on the cache alone whether a Rollout's analyses need their workflow.
func (c *Controller) Due(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	rollout, err := c.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return reconcile.Due{}, err
	}
	if at, pending := release.NextPreflight(rollout); pending {
		return reconcile.Due{Now: !at.After(c.Now()), At: at}, nil
	}
	due, next, scheduleErr := c.schedule(ctx, rollout)
	stops, stopsErr := c.jobStops(ctx, rollout)
	return reconcile.Due{Now: len(due)+len(stops) > 0, At: next}, errors.Join(scheduleErr, stopsErr)
}

// Reconcile stops the Jobs that are no longer needed, tries a new release's queries, and takes the measurements that are due.
func (c *Controller) Reconcile(ctx context.Context, key reconcile.Key, watch *reconcile.Watch) (result Result, _ error) {
	rollout, err := c.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return result, err
	}
	// A Job that cannot be stopped must not keep the next release from being judged.
	stopErr := c.stopJobs(ctx, rollout)
	if err := c.preflight(ctx, rollout); err != nil {
		return result, err
	}
	rollout, result.Taken, err = c.measure(ctx, rollout, watch)
	if rollout == nil {
		return result, err
	}
	for _, run := range rollout.Status.Analyses {
		for _, check := range run.Checks {
			result.Lines = append(result.Lines, fmt.Sprintf("%s (%s), %s", run.Template, run.Role, analysis.Describe(check)))
		}
	}
	_, next, err := c.schedule(ctx, rollout)
	if !next.IsZero() {
		result.WaitFor = max(next.Sub(c.Now()), time.Millisecond)
	}
	return result, errors.Join(err, stopErr)
}

// ReconcileDirect stops Jobs without Temporal, and takes no measurement.
func (c *Controller) ReconcileDirect(ctx context.Context, key reconcile.Key) error {
	rollout, err := c.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return err
	}
	return c.stopJobs(ctx, rollout)
}

// Stall warns a Rollout that measuring has panicked.
func (c *Controller) Stall(ctx context.Context, key reconcile.Key, cause *panics.Error) error {
	return c.WarnRolloutOfPanic(ctx, key, "Measuring", cause)
}

// schedule returns the measurements that are due, and the time of the first one after those.
func (c *Controller) schedule(ctx context.Context, rollout *v1alpha1.Rollout) (due []measure.Sample, next time.Time, _ error) {
	var names []string
	for _, run := range rollout.Status.Analyses {
		names = append(names, string(run.Template))
	}
	templates, err := c.Cache.Templates.GetAll(ctx, rollout.Namespace, names)
	due, next = measure.Snapshot{Rollout: rollout, Templates: templates, JobsAllowed: c.JobsAllowed}.Schedule(c.Now())
	return due, next, err
}
