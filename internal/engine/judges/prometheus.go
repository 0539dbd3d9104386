package judges

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/metricsource"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/secrets"
	"sluice.dev/sluice/internal/plan/counters"
	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/plan/release"
)

const (
	queryInterval, queryTimeout = 5 * time.Second, 10 * time.Second
	// ingestion is how long a scrape gets to reach Prometheus' storage, so that all queries of one reading see it or none does.
	ingestion = 2 * time.Second
)

// prometheus is the source for an application's own counters.
type prometheus struct {
	reconcile.Kube
	egress egress.Policy
}

func (*prometheus) Serves(settings v1alpha1.Judge) bool { return settings.Prometheus != nil }

func (*prometheus) Interval() time.Duration { return queryInterval }

// Read needs no earliest time: every worker reads equally far behind the present.
func (p *prometheus) Read(ctx context.Context, rollout *v1alpha1.Rollout, _ time.Time) judge.Observation {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	seen, err := p.query(ctx, rollout)
	if err != nil {
		return judge.Observation{NotWatched: err.Error()}
	}
	return seen
}

func (p *prometheus) query(ctx context.Context, rollout *v1alpha1.Rollout) (judge.Observation, error) {
	requests, err := judge.Queries(rollout.Spec.Judge.Prometheus, release.Variables(rollout, rollout.Status.Release, v1alpha1.RoleStep))
	if err != nil {
		return judge.Observation{}, err
	}
	credentials, err := secrets.Reader{Source: p.Client, Namespace: rollout.Namespace}.Credentials(ctx, requests[0].Access)
	if err != nil {
		return judge.Observation{}, fmt.Errorf("spec.judge.prometheus: %w", err)
	}
	sender, at := egress.Sender{Policy: p.egress, Namespace: rollout.Namespace, Addresses: p.Cache}, p.Now().Add(-ingestion)
	answers, failures := make([][]counters.Series, len(requests)), make([]error, len(requests))
	p.Parallel(len(requests), func(i int) {
		if answers[i], failures[i] = metricsource.Series(ctx, sender, requests[i].Request, credentials, at); failures[i] != nil {
			failures[i] = fmt.Errorf("the query in spec.judge.prometheus.%s has failed: %w", requests[i].Field, failures[i])
		}
	})
	if err := cmp.Or(failures...); err != nil {
		return judge.Observation{}, err
	}
	return counters.ObserveApplication(requests, answers)
}
