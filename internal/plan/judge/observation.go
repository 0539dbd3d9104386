package judge

import (
	"time"

	"sluice.dev/sluice/api/v1alpha1"
)

// Observation is what a source has read at one moment.
type Observation struct {
	// Source says in words whose counters they are.
	Source string
	// Readings has one entry for each instance that has answered.
	Readings []Reading
	// NotWatched says why there are none. With neither, the source has yet to answer.
	NotWatched string
	// Notes say which requests the counters miss, and which they include although only one side gets them.
	Notes []string

	// Routing changes whenever the routes or the proxies do. Probing is true while Sluice waits for proxies to confirm that.
	// Generation rises by one with each change that Sluice asks of the routes.
	Routing    string
	Probing    bool
	Generation int64
	// Divided is true if the weight alone decides which side gets a request that is counted.
	Divided bool
	// Delayed is true if the instances' counters may be of different moments, many seconds apart.
	Delayed bool
}

// Reading is the counters of one instance, each since the instance started.
type Reading struct {
	// Instance tells it from other instances. It may stay the same when the instance restarts.
	Instance string
	// Counters holds them by a name that is unique in the instance. A counter that may come to matter later in the release
	// must be listed from the start, with no side. Otherwise all its past requests would count as new ones then.
	Counters map[string]Counter
	// Probes is the most requests that one confirmation by Sluice adds to the canary's counters.
	Probes int64
}

// Counter is one series.
type Counter struct {
	Side   Side
	Counts Measure
	// BoundMillis is the upper bound of a histogram's bucket.
	BoundMillis float64
	Value       float64
}

// Side says whose requests a Counter counts.
type Side int

// The values of Side.
const (
	Neither Side = iota
	Canary
	Stable
)

// Measure says what a Counter counts. The values can be combined.
type Measure int

// The values of Measure.
const (
	// Requests are finished ones, whether or not they have failed.
	Requests Measure = 1 << iota
	// Errors are requests that have failed.
	Errors
	// Bucket is requests that took at most a bound. The bucket with an infinite bound has them all.
	Bucket
)

// Interval is the requests that have finished between two Observations.
type Interval struct {
	Elapsed time.Duration
	// Errors counts all requests, and those that have failed. Sluice's probes have been taken out.
	Errors v1alpha1.Counts
	// Slower counts, for each bound in milliseconds, the requests that were timed and those that took longer.
	Slower map[int64]v1alpha1.Counts
	// Settled is true if the routes stayed as they were, so that the counts are exact.
	Settled bool
	// Divided and Delayed are those of the Observation.
	Divided, Delayed bool
}

func add(a, b v1alpha1.Counts) v1alpha1.Counts {
	sum := func(a, b v1alpha1.Count) v1alpha1.Count {
		return v1alpha1.Count{Requests: a.Requests + b.Requests, Bad: a.Bad + b.Bad}
	}
	return v1alpha1.Counts{Canary: sum(a.Canary, b.Canary), Stable: sum(a.Stable, b.Stable)}
}
