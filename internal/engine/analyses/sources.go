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

// read takes one measurement. In a comparison, both sides must cover the same window of time.
func (c *Controller) read(ctx context.Context, rollout *v1alpha1.Rollout, s measure.Sample) analysis.Reading {
	var canary, stable analysis.Reading
	switch {
	case s.Check.Job != nil:
		return c.runJob(ctx, rollout, s)
	case s.Check.Compare == nil:
		canary = c.ask(ctx, s, measure.Canary, time.Time{})
	case s.Check.Prometheus != nil:
		// Prometheus can be asked about the moment of the canary's answer.
		canary = c.ask(ctx, s, measure.Canary, time.Time{})
		if canary.Verdict == "" {
			stable = c.ask(ctx, s, measure.Stable, canary.At)
		}
	default:
		// Other sources know only the present, so they are asked about both sides at once.
		sides := []string{measure.Canary, measure.Stable}
		readings := make([]analysis.Reading, len(sides))
		c.Parallel(len(sides), func(i int) { readings[i] = c.ask(ctx, s, sides[i], time.Time{}) })
		canary, stable = readings[0], readings[1]
	}
	return s.Check.Judge(canary, stable)
}

// ask returns a source's answer about one side, at a given time or else now.
func (c *Controller) ask(ctx context.Context, s measure.Sample, side string, at time.Time) analysis.Reading {
	variables := s.Variables.For(s.Check, side)
	request, err := s.Check.Request(variables)
	if err != nil {
		return analysis.NewVerdict(v1alpha1.VerdictError, "%v", err)
	}
	credentials, err := secrets.Reader{Source: c.Client, Namespace: s.Template.Namespace}.Credentials(ctx, request.Access)
	if err != nil {
		return analysis.NewVerdict(v1alpha1.VerdictError, "%v", err)
	}
	sender := egress.Sender{Policy: c.Egress, Namespace: s.Template.Namespace, Addresses: c.Cache}
	return metricsource.Read(ctx, sender, s.Check, request, variables, credentials, at)
}
