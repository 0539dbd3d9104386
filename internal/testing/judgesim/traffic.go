// Package judgesim releases simulated versions under seeded traffic, and has package judge decide about them.
//
// A release has 10 replicas and steps of 10%, 25% and 50%, each followed by a judge step. Requests arrive at random, and a
// proxy counts them as Traefik does. The counters are read once a second.
package judgesim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strconv"

	"sluice.dev/sluice/internal/plan/judge"
)

// World is how two versions behave.
type World struct {
	// Rate is the requests of a second. The default is 100.
	Rate float64
	// Stable and Canary are the shares of each side's requests that fail.
	Stable, Canary float64
	// Onset is how many seconds the canary's pods behave as the stable ones do, before Canary, Slower and Hanging apply.
	Onset int
	// Outage makes both sides fail 20% more for a minute, which starts within the first two.
	Outage bool
	// Bursts makes each pod of either side fail 30% of its requests about once an hour, for 10 seconds on average.
	Bursts bool
	// Slower is how many times as long the canary's requests take. The stable side's median is 60 ms.
	Slower float64
	// Cold makes a new pod three times as slow, with an excess that fades over this many seconds.
	Cold float64
	// Hanging is the share of the canary's requests that never finish.
	Hanging float64
}

const (
	replicas                   = 10
	medianMillis, latencySigma = 60, 0.5
	burstsPerSecond            = 1.0 / 3600
	burstSeconds, burstErrors  = 10, 0.3
	outageSeconds, outageRate  = 60, 0.2
)

var (
	bounds    = [...]float64{100, 300, 1200, 5000, math.Inf(1)}
	logBounds = [...]float64{math.Log(100), math.Log(300), math.Log(1200), math.Log(5000), math.Inf(1)}
)

type pod struct {
	age      int
	bursting bool
}

// side is the pods of one version, and the proxy's counters for them.
type side struct {
	pods              []pod
	succeeded, failed float64
	within            [len(bounds)]float64
}

// traffic is one run of a World.
type traffic struct {
	World
	random         *rand.Rand
	now, outageAt  int
	canary, stable side
	// counters is used again for each reading.
	counters map[string]judge.Counter
}

func newTraffic(w World, random *rand.Rand) *traffic {
	return &traffic{World: w, random: random, outageAt: random.IntN(120), stable: side{pods: make([]pod, replicas)}, counters: map[string]judge.Counter{}}
}

// second serves the requests of one second.
func (t *traffic) second(weight int32) {
	t.now++
	for _, pods := range [][]pod{t.canary.pods, t.stable.pods} {
		for i := range pods {
			chance := burstsPerSecond
			if pods[i].bursting {
				chance = 1 - 1.0/burstSeconds
			}
			pods[i] = pod{age: pods[i].age + 1, bursting: t.Bursts && t.random.Float64() < chance}
		}
	}
	rate := cmp.Or(t.Rate, 100)
	for at := t.random.ExpFloat64() / rate; at < 1; at += t.random.ExpFloat64() / rate {
		t.request(t.random.Int32N(100) < weight)
	}
}

func (t *traffic) request(toCanary bool) {
	to, errors, median := &t.stable, t.Stable, float64(medianMillis)
	if toCanary {
		to = &t.canary
	}
	served := to.pods[t.random.IntN(len(to.pods))]
	if toCanary && to.pods[0].age > t.Onset {
		if t.random.Float64() < t.Hanging {
			return
		}
		errors, median = t.Canary, median*cmp.Or(t.Slower, 1)
	}
	if toCanary && t.Cold > 0 {
		median *= 1 + 2*math.Exp(-float64(served.age)/t.Cold)
	}
	if served.bursting {
		errors += burstErrors
	}
	if t.Outage && t.outageAt < t.now && t.now <= t.outageAt+outageSeconds {
		errors += outageRate
	}
	to.count(t.random.Float64() < errors, math.Log(median)+latencySigma*t.random.NormFloat64())
}

func (s *side) count(failed bool, logMillis float64) {
	if failed {
		s.failed++
	} else {
		s.succeeded++
	}
	for i, bound := range logBounds {
		if logMillis <= bound {
			s.within[i]++
		}
	}
}

// read returns the proxy's counters.
func (t *traffic) read() map[string]judge.Counter {
	number := 0
	list := func(counter judge.Counter) {
		t.counters[strconv.Itoa(number)] = counter
		number++
	}
	for i, s := range []*side{&t.canary, &t.stable} {
		which := judge.Canary + judge.Side(i)
		list(judge.Counter{Side: which, Counts: judge.Requests, Value: s.succeeded})
		list(judge.Counter{Side: which, Counts: judge.Requests | judge.Errors, Value: s.failed})
		for b, bound := range bounds {
			list(judge.Counter{Side: which, Counts: judge.Bucket, BoundMillis: bound, Value: s.within[b]})
		}
	}
	return t.counters
}
