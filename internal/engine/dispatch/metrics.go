package dispatch

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

func (d *Dispatcher) registerMetrics(registry prometheus.Registerer) {
	metrics := promauto.With(registry)
	d.signals = metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "sluice_dispatch_signals_total", Help: "Signals sent to workflows, by kind of object and result.",
	}, []string{"kind", "result"})
	gauge := func(name, help string, read func(*queues) int) {
		metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			if q := d.queues.Load(); q != nil {
				return float64(read(q))
			}
			return 0
		})
	}
	gauge("sluice_dispatch_leading", "1 on a worker that wakes workflows.", func(*queues) int { return 1 })
	gauge("sluice_dispatch_backlog", "Objects that wait for a look, or whose work a first signal has not got done.", func(q *queues) int {
		return q.normal.Len() + q.express.Len() + int(q.overdue.Load())
	})
	gauge("sluice_temporal_unreachable", "1 on a worker that wakes workflows, while Temporal does not answer it.", func(*queues) int {
		if d.outage.Load() {
			return 1
		}
		return 0
	})
	gauge("sluice_temporal_undelivered", "Workflows whose tasks Temporal has accepted and does not deliver, although this worker is free to take them.",
		func(*queues) int { return d.Undelivered() })
}
