package analyses

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/measure"
)

const (
	// measureFor is how long one call measures. It is well above a source's longest timeout, and the next call asks again what this one gives up.
	measureFor = 3 * time.Minute
	// jobInterval is how soon a running Job is looked at again while other checks are measured.
	jobInterval = 5 * time.Second
)

// outcome is what has come of a sample.
type outcome struct {
	measure.Sample
	reading analysis.Reading
	// abandoned is true if the measurement was given up, for which the source is not to blame.
	abandoned bool
}

// measure starts each measurement when it is due, whatever others are under way, and records each in the
// Rollout's status as it comes. Once none is under way, it returns the Rollout and the measurements in words.
func (c *Controller) measure(ctx context.Context, rollout *v1alpha1.Rollout, watch *reconcile.Watch) (_ *v1alpha1.Rollout, taken []string, _ error) {
	measuring, stop := context.WithTimeout(ctx, measureFor)
	defer stop()
	outcomes := make(chan outcome)
	// Both maps are keyed by a sample's ID.
	underWay, notBefore := map[string]context.CancelFunc{}, map[string]time.Time{}
	for {
		due, next, err := c.schedule(ctx, rollout)
		if err != nil {
			return nil, taken, err
		}
		for id, abandon := range underWay {
			if !slices.ContainsFunc(due, func(s measure.Sample) bool { return s.ID() == id }) {
				abandon()
			}
		}
		for _, s := range due {
			if underWay[s.ID()] == nil && c.Now().After(notBefore[s.ID()]) {
				underWay[s.ID()] = c.start(measuring, rollout, s, outcomes)
			}
		}
		if len(underWay) == 0 {
			return rollout, taken, nil
		}
		wait := jobInterval
		if !next.IsZero() {
			wait = min(wait, next.Sub(c.Now()))
		}
		select {
		case <-measuring.Done():
			return rollout, taken, ctx.Err()
		case <-time.After(wait):
		case <-watch.Changes:
		case o := <-outcomes:
			delete(underWay, o.ID())
			if o.abandoned || o.reading.Verdict == "" {
				// A Job that still runs has no verdict.
				notBefore[o.ID()] = c.Now().Add(jobInterval)
				break
			}
			if err := c.AmendStatus(ctx, rollout, func(status *v1alpha1.RolloutStatus) { o.Record(status, o.reading, c.Now()) }); err != nil {
				return nil, taken, err
			}
			taken = append(taken, fmt.Sprintf("%s: %s, %.200s", o.Check.Name, o.reading.Verdict, o.reading.Message))
		}
		rollout, err = c.Client.Live.Rollouts.Get(ctx, rollout.Namespace, rollout.Name)
		if rollout == nil {
			return nil, taken, err
		}
	}
}

// start takes a measurement in the background, and returns the function that gives it up.
func (c *Controller) start(measuring context.Context, rollout *v1alpha1.Rollout, s measure.Sample, outcomes chan<- outcome) context.CancelFunc {
	ctx, abandon := context.WithCancel(measuring)
	go func() {
		defer abandon()
		var reading analysis.Reading
		key := reconcile.Key{Namespace: rollout.Namespace, Name: rollout.Name}
		if caught := c.Cache.Panics.Catch("Analysis", key.String(), func() { reading = c.read(ctx, rollout, s) }); caught != nil {
			// Like any inconclusive check, it blocks the release for a limited time.
			reading = analysis.NewVerdict(v1alpha1.VerdictError, "%v", caught)
		}
		select {
		case outcomes <- outcome{Sample: s, reading: reading, abandoned: ctx.Err() != nil}:
		case <-measuring.Done():
		}
	}()
	return abandon
}
