package metricsource

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/common/model"

	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/redact"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/counters"
)

// Series returns every series that a query selects at a time.
func Series(ctx context.Context, s egress.Sender, request analysis.Request, credentials egress.Credentials, at time.Time) (all []counters.Series, _ error) {
	reading := query(ctx, s, request, credentials, at, func(value model.Value) analysis.Reading {
		vector, ok := value.(model.Vector)
		for _, sample := range vector {
			if ok = ok && sample != nil && sample.Timestamp != 0 && sample.Histogram == nil; ok {
				series := counters.Series{Labels: counters.Labels{}, Value: float64(sample.Value)}
				for name, value := range sample.Metric {
					series.Labels[string(name)] = string(value)
				}
				all = append(all, series)
			}
		}
		if !ok {
			return analysis.Reading{Message: "the answer is not a list of counters in Prometheus' format; check the address and the query"}
		}
		return analysis.Reading{}
	})
	if reading.Message != "" {
		return nil, errors.New(redact.Secrets(reading.Message, credentials.Secrets...))
	}
	return all, nil
}
