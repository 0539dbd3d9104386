package activities

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
)

const (
	// measureFor is how long one activity measures. It is well above a source's longest timeout, and the next activity asks again what this one gives up.
	measureFor = 3 * time.Minute
	// jobInterval is how soon a running Job is looked at again while other checks are measured.
	jobInterval = 5 * time.Second
)

// id changes with anything that makes a measurement under way worthless.
func (s sample) id() string {
	return fmt.Sprint(s.run.Role, s.run.Since.UnixMicro(), s.template.UID, s.template.Generation, s.check.Name, analysis.StatusOf(&s.run, s.check.Name).Taken)
}

type sampleResult struct {
	sample
	reading analysis.Reading
	// abandoned is true if the measurement was given up, for which the source is not to blame.
	abandoned bool
}

// measure starts each measurement when it is due, whatever others are under way, and records each in the
// Rollout's status as it comes. Once none is under way, it returns the Rollout and the measurements in words.
func (a *Analyses) measure(ctx context.Context, rollout *v1alpha1.Rollout, changes <-chan struct{}) (_ *v1alpha1.Rollout, taken []string, _ error) {
	measuring, stop := context.WithTimeout(ctx, measureFor)
	defer stop()
	results, underWay, notBefore := make(chan sampleResult), map[string]context.CancelFunc{}, map[string]time.Time{}
	for {
		due, next, err := a.schedule(ctx, rollout)
		if err != nil {
			return nil, taken, err
		}
		for id, abandon := range underWay {
			if !slices.ContainsFunc(due, func(s sample) bool { return s.id() == id }) {
				abandon()
			}
		}
		for _, s := range due {
			if underWay[s.id()] == nil && time.Now().After(notBefore[s.id()]) {
				underWay[s.id()] = a.start(measuring, rollout, s, results)
			}
		}
		if len(underWay) == 0 {
			return rollout, taken, nil
		}
		wait := jobInterval
		if !next.IsZero() {
			wait = min(wait, time.Until(next))
		}
		select {
		case <-measuring.Done():
			return rollout, taken, ctx.Err()
		case <-time.After(wait):
		case <-changes:
		case result := <-results:
			delete(underWay, result.id())
			if result.abandoned || result.reading.Verdict == "" {
				// A Job that still runs has no verdict.
				notBefore[result.id()] = time.Now().Add(jobInterval)
				break
			}
			if err := a.amend(ctx, rollout, func(status *v1alpha1.RolloutStatus) { result.record(status, result.reading) }); err != nil {
				return nil, taken, err
			}
			taken = append(taken, fmt.Sprintf("%s: %s, %.200s", result.check.Name, result.reading.Verdict, result.reading.Message))
		}
		if rollout, err = a.Client.Live.Rollouts.Get(ctx, rollout.Namespace, rollout.Name); rollout == nil {
			return nil, taken, err
		}
	}
}

// start takes a measurement in the background. The returned function gives it up.
func (a *Analyses) start(measuring context.Context, rollout *v1alpha1.Rollout, s sample, results chan<- sampleResult) context.CancelFunc {
	ctx, abandon := context.WithCancel(measuring)
	go func() {
		defer abandon()
		var reading analysis.Reading
		if caught := a.Cache.Panics.Catch("Analysis", Key{Namespace: rollout.Namespace, Name: rollout.Name}.String(), func() { reading = a.read(ctx, rollout, s) }); caught != nil {
			// As a check that cannot tell, it holds the release for a limited time.
			reading = analysis.NewVerdict(v1alpha1.VerdictError, "%v", caught)
		}
		select {
		case results <- sampleResult{s, reading, ctx.Err() != nil}:
		case <-measuring.Done():
		}
	}()
	return abandon
}
