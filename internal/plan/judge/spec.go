package judge

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
)

// CheckSteps returns an error for a judge step that could not compare two sides. The steps may have a route, and that may be
// a shared TrafficRouting's, whose strategy can give the canary a weight before any step does.
func CheckSteps(steps []v1alpha1.Step, settings v1alpha1.Judge, routed, shared bool) error {
	bothServe := shared
	for i, step := range steps {
		switch {
		case step.Weight != nil:
			// Without a route the stable side keeps its pods, and so its traffic, at any weight.
			bothServe = *step.Weight > 0 && (*step.Weight < 100 || !routed)
		case step.Replicas != nil && !routed:
			bothServe = *step.Replicas != intstr.FromInt32(0) && *step.Replicas != intstr.FromString("0%")
		case step.Judge == nil:
		case !routed && settings.Prometheus == nil:
			return fmt.Errorf("step %d is a judge step, but without a route no proxy counts each side's requests; add spec.traffic, or name the application's own counters in spec.judge.prometheus", i+1)
		case !bothServe:
			return fmt.Errorf("step %d is a judge step, but only one side has a weight then; put it after a weight from 1 to 99", i+1)
		}
	}
	return nil
}

// Query selects one kind of counter of one side.
type Query struct {
	analysis.Request
	// Field is the one in spec.judge.prometheus that it comes from.
	Field  string
	Side   Side
	Counts Measure
}

// Queries fills in the queries of a Prometheus source, once for each side.
func Queries(source *v1alpha1.PrometheusCounters, variables analysis.Variables) (queries []Query, _ error) {
	for _, q := range []struct {
		field    string
		selector v1alpha1.CounterQuery
		counts   Measure
	}{{"requests", source.Requests, Requests}, {"errors", source.Errors, Errors}, {"latency", source.Latency, Bucket}} {
		if q.selector == "" {
			continue
		}
		check := &analysis.Check{Check: v1alpha1.Check{Prometheus: &v1alpha1.PrometheusCheck{Access: source.Access, Address: source.Address, Query: string(q.selector)}}}
		canary, err := check.Request(variables.As("canary"))
		stable, _ := check.Request(variables.As("stable"))
		if err == nil && canary.Query == stable.Query {
			err = errors.New(`query: it selects the same series for both sides; add a matcher such as pod=~"{{workload}}-{{side.hash}}-.*"`)
		}
		if err != nil {
			// The error begins with the name that the field has in a check.
			field, why, _ := strings.Cut(strings.TrimPrefix(err.Error(), "prometheus."), ": ")
			if field == "query" {
				field = q.field
			}
			return nil, fmt.Errorf("spec.judge.prometheus.%s: %s", field, why)
		}
		queries = append(queries, Query{canary, q.field, Canary, q.counts}, Query{stable, q.field, Stable, q.counts})
	}
	return queries, nil
}
