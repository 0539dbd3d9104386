package analyses

import (
	"context"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/metricsource"
	"sluice.dev/sluice/internal/engine/secrets"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/measure"
)

// Sources takes the measurements of Prometheus and HTTP checks. The worker and `sluice analysis run`
// both use it, so they send the same requests and reach the same verdicts.
type Sources struct {
	Secrets secrets.Source
	// Sender gets its Namespace from each check's template.
	Sender egress.Sender
	// Parallel calls a function with each number below n, and returns when all calls have.
	Parallel func(n int, f func(i int))
	// Observe, if set, is told of each request and its answer. It may be called for both sides at once.
	Observe func(side string, request analysis.Request, answer analysis.Reading)
}

func (c *Controller) sources() Sources {
	return Sources{Secrets: c.Client, Sender: egress.Sender{Policy: c.Egress, Addresses: c.Cache}, Parallel: c.Parallel}
}

// read takes one measurement of any kind of check.
func (c *Controller) read(ctx context.Context, rollout *v1alpha1.Rollout, s measure.Sample) analysis.Reading {
	if s.Check.Job != nil {
		return c.runJob(ctx, rollout, s)
	}
	return c.sources().Measure(ctx, s)
}

// Measure takes one measurement and judges it. In a comparison, both sides must cover the same window of time.
func (src Sources) Measure(ctx context.Context, s measure.Sample) analysis.Reading {
	var canary, stable analysis.Reading
	switch {
	case s.Check.Compare == nil:
		canary = src.ask(ctx, s, measure.Canary, time.Time{})
	case s.Check.Prometheus != nil:
		// Prometheus can be asked about the moment of the canary's answer.
		canary = src.ask(ctx, s, measure.Canary, time.Time{})
		if canary.Verdict == "" {
			stable = src.ask(ctx, s, measure.Stable, canary.At)
		}
	default:
		// Other sources know only the present, so they are asked about both sides at once.
		sides := []string{measure.Canary, measure.Stable}
		readings := make([]analysis.Reading, len(sides))
		src.Parallel(len(sides), func(i int) { readings[i] = src.ask(ctx, s, sides[i], time.Time{}) })
		canary, stable = readings[0], readings[1]
	}
	return s.Check.Judge(canary, stable)
}

// ask returns a source's answer about one side, at a given time or else now.
func (src Sources) ask(ctx context.Context, s measure.Sample, side string, at time.Time) (answer analysis.Reading) {
	variables := s.Variables.For(s.Check, side)
	request, err := s.Check.Request(variables)
	if err != nil {
		return analysis.NewVerdict(v1alpha1.VerdictError, "%v", err)
	}
	if src.Observe != nil {
		defer func() { src.Observe(side, request, answer) }()
	}
	credentials, err := secrets.Reader{Source: src.Secrets, Namespace: s.Template.Namespace}.Credentials(ctx, request.Access)
	if err != nil {
		return analysis.NewVerdict(v1alpha1.VerdictError, "%v", err)
	}
	sender := src.Sender
	sender.Namespace = s.Template.Namespace
	return metricsource.Read(ctx, sender, s.Check, request, variables, credentials, at)
}
