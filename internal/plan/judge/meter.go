package judge

import (
	"math"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
)

const (
	// The latency signals are a histogram's bounds from the one to the other. Below that, the network's noise decides.
	minBoundMillis, maxBoundMillis = 25, 5000
	// probesEnd is how long after a change the proxies that have confirmed it are no longer probed, although others lag.
	probesEnd = 10 * time.Second
	// forgetAfter is how long the counters of an instance that does not answer are kept.
	forgetAfter = time.Minute
)

// meter turns counters into the requests since it last saw them.
type meter struct {
	instances map[string]*instance
	now       time.Duration
}

// instance is what the meter last saw of one.
type instance struct {
	// values keeps a counter that has gone too, so that it does not count from zero if it comes back as it was.
	values     map[string]float64
	gone       map[string]bool
	routing    string
	probing    bool
	generation int64
	// seenAt is when that was, and changedAt when the routing last changed.
	seenAt, changedAt time.Duration
}

func (m *meter) measure(o Observation, elapsed time.Duration) Interval {
	if m.instances == nil {
		m.instances = map[string]*instance{}
	}
	m.now += elapsed
	total := Interval{Elapsed: elapsed, Slower: map[int64]v1alpha1.Counts{}, Settled: true, Divided: o.Divided, Delayed: o.Delayed}
	for _, reading := range o.Readings {
		last := m.instances[reading.Instance]
		switch last.compare(reading, o.Delayed) {
		case outdated:
			continue
		case unrelated:
			last = &instance{values: map[string]float64{}, gone: map[string]bool{}, changedAt: m.now}
			m.instances[reading.Instance] = last
		case continued:
			if last.routing != o.Routing {
				last.changedAt = m.now
			}
			confirmations := last.confirmations(o, m.now)
			total.Settled, reading.Probes = total.Settled && confirmations == 0, confirmations*reading.Probes
			last.addGrowth(&total, reading)
		}
		last.routing, last.probing, last.generation, last.seenAt = o.Routing, o.Probing, o.Generation, m.now
		for name, counter := range reading.Counters {
			last.values[name] = counter.Value
		}
		for name := range last.values {
			_, listed := reading.Counters[name]
			last.gone[name] = !listed
		}
	}
	for name, last := range m.instances {
		if m.now-last.seenAt > forgetAfter {
			delete(m.instances, name)
		}
	}
	return total
}

// confirmations is the most times that Sluice may have probed the instance since its last reading.
func (last *instance) confirmations(o Observation, now time.Duration) int64 {
	changes := max(o.Generation-last.generation, 0)
	switch {
	case now-last.changedAt > probesEnd || (last.routing == o.Routing && !last.probing && !o.Probing):
		return 0
	case last.probing:
		return changes + 1
	default:
		return max(changes, 1)
	}
}

// history is how a reading relates to the last one of its instance.
type history int

const (
	// continued: no counter has fallen.
	continued history = iota
	// unrelated: the instance is new or has restarted, so the reading is only a baseline, for both sides.
	unrelated
	// outdated: the reading is a little older than the last, as from another replica of Prometheus. As a baseline it would
	// make the requests between the two count again.
	outdated
)

func (last *instance) compare(reading Reading, delayed bool) history {
	if last == nil {
		return unrelated
	}
	var fallen bool
	var before, now float64
	for name, counter := range reading.Counters {
		if last.gone[name] && counter.Value < last.values[name] && !delayed {
			// A proxy drops the series of a Service that no route names, and begins them again at zero.
			last.values[name] = 0
		}
		fallen = fallen || counter.Value < last.values[name]
		before, now = before+last.values[name], now+counter.Value
	}
	switch {
	case !fallen:
		return continued
	case delayed && now < before && now > before/2:
		return outdated
	default:
		return unrelated
	}
}

// addGrowth adds an instance's new requests to an interval.
func (last *instance) addGrowth(total *Interval, reading Reading) {
	var requests, errors, timed [Stable + 1]int64
	within := map[int64]*[Stable + 1]int64{}
	for name, counter := range reading.Counters {
		side, growth := counter.Side, int64(counter.Value-last.values[name])
		if counter.Counts&Requests != 0 {
			requests[side] += growth
		}
		if counter.Counts&Errors != 0 {
			errors[side] += growth
		}
		switch bound := math.Round(counter.BoundMillis); {
		case counter.Counts != Bucket || side == Neither:
		case math.IsInf(bound, 1):
			timed[side] += growth
		case minBoundMillis <= bound && bound <= maxBoundMillis:
			if within[int64(bound)] == nil {
				within[int64(bound)] = new([Stable + 1]int64)
			}
			within[int64(bound)][side] += growth
		}
	}
	// Nothing tells how many probes there were, or how they went. Taking the most from both counts never raises the error rate.
	total.Errors = add(total.Errors, v1alpha1.Counts{
		Canary: count(requests[Canary]-reading.Probes, errors[Canary]-reading.Probes), Stable: count(requests[Stable], errors[Stable]),
	})
	for bound, fast := range within {
		total.Slower[bound] = add(total.Slower[bound], v1alpha1.Counts{
			Canary: count(timed[Canary], timed[Canary]-fast[Canary]), Stable: count(timed[Stable], timed[Stable]-fast[Stable]),
		})
	}
}

// count allows for counters that were read while a request was being added to them.
func count(requests, bad int64) v1alpha1.Count {
	requests = max(requests, 0)
	return v1alpha1.Count{Requests: requests, Bad: min(max(bad, 0), requests)}
}
