package counters

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/plan/names"
)

// ObserveApplication returns what Prometheus has of an application's own counters, given its answer to each of some queries.
func ObserveApplication(queries []judge.Query, answers [][]Series) (judge.Observation, error) {
	// After an edit of a query, series that it selects for the first time must not count from zero.
	var version string
	for _, query := range queries {
		version = names.Digest(8, version, query.URL, query.Query)
	}
	o, readings := judge.Observation{Source: "the application, through Prometheus", Delayed: true}, map[string]judge.Reading{}
	for i, query := range queries {
		field := "spec.judge.prometheus." + query.Field
		switch {
		case len(answers[i]) > 0 || query.Counts == judge.Errors:
		case query.Counts == judge.Requests && query.Side == judge.Stable:
			return o, fmt.Errorf("%s selects no series of the stable side; check its name and labels in Prometheus", field)
		case query.Side == judge.Stable:
			o.Notes = append(o.Notes, field+" selects no series of the stable side, so latency is not judged")
		case query.Counts == judge.Requests:
			o.Notes = append(o.Notes, field+" selects no series of the canary yet")
		}
		for _, series := range answers[i] {
			bound, err := strconv.ParseFloat(series.Labels["le"], 64)
			switch {
			case series.Labels["instance"] == "" || !IsCount(series.Value):
				return o, fmt.Errorf("%s must select each pod's counters as they are, with the label instance; leave out rate() and sum()", field)
			case query.Counts == judge.Bucket && err != nil:
				return o, fmt.Errorf("%s must select a histogram's buckets, with the label le; its name ends in _bucket", field)
			}
			instance := fmt.Sprint(version, query.Side, series.Labels["instance"])
			if readings[instance].Counters == nil {
				readings[instance] = judge.Reading{Instance: instance, Counters: map[string]judge.Counter{}}
			}
			readings[instance].Counters[query.Field+series.ID()] = judge.Counter{Side: query.Side, Counts: query.Counts, BoundMillis: 1000 * bound, Value: series.Value}
		}
	}
	o.Readings = slices.Collect(maps.Values(readings))
	return o, nil
}
