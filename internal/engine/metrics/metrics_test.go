package metrics

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
)

// observed stands for a histogram with one series.
type observed struct {
	prometheus.ObserverVec
	seconds []float64
}

func (o *observed) WithLabelValues(...string) prometheus.Observer {
	return prometheus.ObserverFunc(func(value float64) { o.seconds = append(o.seconds, value) })
}

func TestEachChangeIsTimedOnceAndFromItsStart(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	tally := func(generation int64, result v1alpha1.Result, second int64) v1alpha1.TrafficRoutingStatus {
		confirmation := &v1alpha1.Confirmation{Result: result}
		confirmation.Since.Time = at(second)
		return v1alpha1.TrafficRoutingStatus{ObservedGeneration: generation, Confirmation: confirmation}
	}
	const confirmed, pending = v1alpha1.ResultConfirmed, v1alpha1.ResultPending
	for name, c := range map[string]struct {
		was, is v1alpha1.TrafficRoutingStatus
		want    []float64
	}{
		"confirmed within one activity": {tally(1, confirmed, 10), tally(2, confirmed, 103), []float64{3}},
		"pending since an earlier one":  {tally(2, pending, 40), tally(2, confirmed, 103), []float64{63}},
		"pending for an older change":   {tally(1, pending, 40), tally(2, confirmed, 103), []float64{3}},
		"stored again":                  {tally(2, confirmed, 103), tally(2, confirmed, 103), nil},
		"still pending":                 {tally(1, confirmed, 10), tally(2, pending, 103), nil},
		"only settled":                  {tally(1, confirmed, 10), tally(2, v1alpha1.ResultUnverifiable, 103), nil},
	} {
		histogram := &observed{}
		(&Recorder{propagation: histogram}).TallyStored(c.was, c.is, at(100))
		assert.Equal(t, c.want, histogram.seconds, name)
	}
}
