package judge

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/proptest"
)

// reading has each side's good and failed requests. It leaves out a counter that is zero, as a proxy does.
func reading(instance string, canary, canaryFailed, stable, stableFailed float64) Reading {
	r := Reading{Instance: instance, Counters: map[string]Counter{}}
	for name, counter := range map[string]Counter{
		"c200": {Side: Canary, Counts: Requests, Value: canary}, "c500": {Side: Canary, Counts: Requests | Errors, Value: canaryFailed},
		"s200": {Side: Stable, Counts: Requests, Value: stable}, "s500": {Side: Stable, Counts: Requests | Errors, Value: stableFailed},
	} {
		if counter.Value > 0 {
			r.Counters[name] = counter
		}
	}
	return r
}

func seen(readings ...Reading) Observation { return Observation{Source: "proxies", Readings: readings} }

func counts(canary, canaryBad, stable, stableBad int64) v1alpha1.Counts {
	return v1alpha1.Counts{Canary: v1alpha1.Count{Requests: canary, Bad: canaryBad}, Stable: v1alpha1.Count{Requests: stable, Bad: stableBad}}
}

func TestTheMeterCountsWhatIsNew(t *testing.T) {
	delayed := func(r Reading) Observation { return Observation{Readings: []Reading{r}, Delayed: true} }
	probed := func(r Reading, routing string) Observation {
		r.Probes = 2
		return Observation{Readings: []Reading{r}, Routing: routing, Generation: int64(len(routing))}
	}
	for name, c := range map[string]struct {
		observations []Observation
		want         v1alpha1.Counts
	}{
		"a baseline":   {[]Observation{seen(reading("a", 50, 5, 500, 1))}, counts(0, 0, 0, 0)},
		"growth":       {[]Observation{seen(reading("a", 50, 5, 500, 1)), seen(reading("a", 60, 7, 590, 2))}, counts(12, 2, 91, 1)},
		"a new series": {[]Observation{seen(reading("a", 0, 0, 500, 0)), seen(reading("a", 0, 3, 510, 0))}, counts(3, 3, 10, 0)},
		"a new instance": {
			[]Observation{seen(reading("a", 1, 0, 1, 0)), seen(reading("a", 2, 0, 2, 0), reading("b", 70, 70, 70, 70))}, counts(1, 0, 1, 0),
		},
		"a restart drops both sides": {
			[]Observation{seen(reading("a", 1, 0, 500, 0)), seen(reading("a", 5, 5, 40, 0)), seen(reading("a", 6, 5, 49, 0))}, counts(1, 0, 9, 0),
		},
		"a missed scrape": {
			[]Observation{seen(reading("a", 1, 0, 1, 0)), seen(reading("b", 1, 0, 1, 0)), seen(reading("a", 3, 0, 9, 0))}, counts(2, 0, 8, 0),
		},
		"a series that begins again": {
			[]Observation{seen(reading("a", 0, 900, 5000, 0)), seen(reading("a", 0, 0, 5010, 0)), seen(reading("a", 0, 4, 5020, 0))}, counts(4, 4, 20, 0),
		},
		"a series that comes back as it was": {
			[]Observation{seen(reading("a", 0, 900, 10, 0)), seen(reading("a", 0, 0, 10, 0)), seen(reading("a", 0, 901, 10, 0))}, counts(1, 1, 0, 0),
		},
		"a replica that lags": {
			[]Observation{delayed(reading("a", 100, 0, 0, 0)), delayed(reading("a", 120, 0, 0, 0)), delayed(reading("a", 110, 0, 0, 0)), delayed(reading("a", 130, 0, 0, 0))},
			counts(30, 0, 0, 0),
		},
		"probes that fail":   {[]Observation{probed(reading("a", 0, 0, 1, 0), "1"), probed(reading("a", 5, 2, 9, 0), "2")}, counts(5, 0, 8, 0)},
		"two confirmations":  {[]Observation{probed(reading("a", 0, 0, 1, 0), "1"), probed(reading("a", 5, 4, 9, 0), "123")}, counts(5, 0, 8, 0)},
		"no change to probe": {[]Observation{probed(reading("a", 0, 0, 1, 0), "1"), probed(reading("a", 5, 2, 9, 0), "1")}, counts(7, 2, 8, 0)},
	} {
		var m meter
		var total v1alpha1.Counts
		for _, o := range c.observations {
			total = add(total, m.measure(o, time.Second).Errors)
		}
		assert.Equal(t, c.want, total, name)
	}
}

func TestAProxyThatLagsDoesNotHideTheErrorsOfThoseThatHaveConfirmed(t *testing.T) {
	var m meter
	var last Interval
	for second := range 20 {
		r := reading("a", 0, float64(second), float64(9*second), 0)
		r.Probes = 2
		last = m.measure(Observation{Readings: []Reading{r}, Probing: true}, time.Second)
	}
	assert.Equal(t, counts(1, 1, 9, 0), last.Errors)
}

func TestTheMeterCountsRequestsAboveEachBoundThatIsJudged(t *testing.T) {
	buckets := func(values ...float64) Observation {
		r := Reading{Instance: "a", Counters: map[string]Counter{}}
		for i, bound := range []float64{5, 100, 10000, math.Inf(1)} {
			r.Counters[string(rune('a'+i))] = Counter{Side: Canary, Counts: Bucket, BoundMillis: bound, Value: values[i]}
		}
		return seen(r)
	}
	var m meter
	m.measure(buckets(1, 1, 1, 1), 0)
	assert.Equal(t, map[int64]v1alpha1.Counts{100: counts(10, 3, 0, 0)}, m.measure(buckets(2, 8, 10, 11), time.Second).Slower)
}

func TestNoRequestCountsTwiceWhateverCrashes(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		situation := Situation{Weight: 50, HasPods: true, Stage: v1alpha1.StagePausing}
		var stored v1alpha1.Judgement
		var served, exported [2]float64
		j := Resume(stored, Rules())
		for _, event := range rapid.SliceOfN(rapid.IntRange(0, 9), 1, 60).Draw(t, "events") {
			switch proxy := event % 2; event {
			case 0:
				j = Resume(stored, Rules())
			case 1:
				stored = *j.Record.DeepCopy()
			case 2, 3:
				exported[proxy] = 0
			case 4, 5, 6:
				more := float64(rapid.IntRange(1, 50).Draw(t, "requests"))
				served[proxy], exported[proxy] = served[proxy]+more, exported[proxy]+more
			case 7:
				j.Observe(situation, seen(reading("a", exported[0], 0, 0, 0)), time.Second)
			default:
				j.Observe(situation, seen(reading("a", exported[0], 0, 0, 0), reading("b", exported[1], 0, 0, 0)), time.Second)
			}
			assert.LessOrEqual(t, float64(j.Record.Errors.Canary.Requests), served[0]+served[1])
		}
	})
}
