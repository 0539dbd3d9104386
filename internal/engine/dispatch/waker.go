package dispatch

import (
	"context"
	"time"

	"go.uber.org/zap"

	"sluice.dev/sluice/internal/engine/reconcile"
)

const (
	// cacheDelay lets the cache catch up with an activity's last write, which would otherwise look like work that is due.
	cacheDelay = 25 * time.Millisecond
	// lookTimeout bounds a look. Nearly all read only the cache, but one at a GatewayProxy may read its stored state.
	lookTimeout = 5 * time.Second
	// timerGrace lets a workflow's own timer fire before the dispatcher steps in.
	timerGrace = 1500 * time.Millisecond
)

// waker decides what to do about each item of the normal queue: nothing, wake its workflow, or do the work directly.
type waker struct {
	rollouts *controller
	// duringOutage and withoutTasks reconcile a Rollout directly, and say in its status why its release stands still.
	duringOutage, withoutTasks reconcileFunc
	// followLagging asks the proxies of a TrafficRouting that have lagged for long.
	followLagging func(context.Context, reconcile.Key, *reconcile.Watch) error

	signaller *signaller
	delivery  *deliveryTracker
	health    *healthMonitor
	direct    *directRunner
	log       *zap.Logger
}

// handle looks at an item, and contains any panic.
func (w *waker) handle(ctx context.Context, q *queues, next item) {
	if w.direct.contain(ctx, next, func() { w.look(ctx, q, next) }) != nil {
		// No workflow has been woken, so no task can be missing. The item is retried because the cause may go away unnoticed.
		q.wakes.forget(next)
		q.retry(next)
	}
}

// look acts on what is due for an item, and has the item looked at again until nothing is.
func (w *waker) look(ctx context.Context, q *queues, next item) {
	// An undelivered item is tracked even while it is busy, because its activity may run for minutes and Rollouts wait to hear that it has begun.
	if !q.wakes.undelivered(next) && next.controller.waiters.Postpone(next.key, func() { q.normal.AddAfter(next, cacheDelay) }) {
		return
	}
	looking, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	due, err := next.controller.due(looking, next.key)
	if err != nil {
		next.logTo(w.log).Error("Cannot tell what is due", zap.Error(err))
		q.retry(next)
		return
	}
	if due.Poll {
		q.polls.Add(next)
	}
	if next.controller == w.rollouts {
		w.signaller.wakeEndedRelease(ctx, next.key, due.Release)
	}
	tasks := timely
	if w.health.unreachable() {
		q.wakes.forget(next)
		w.actDuringOutage(ctx, next, due)
	} else {
		tasks = w.delivery.track(ctx, q, next, due)
		w.act(ctx, q, next, due, tasks)
	}
	if due.Now || due.Lagging || tasks != timely {
		q.retry(next)
	} else {
		q.forget(next)
	}
	if !due.At.IsZero() {
		q.normal.AddAfter(next, time.Until(due.At)+timerGrace)
	}
}

// poll reads what is not watched for an item, and has the item looked at again if that has changed.
func (w *waker) poll(parent context.Context, q *queues, next item) {
	ctx, cancel := context.WithTimeout(parent, directTimeout)
	defer cancel()
	_ = w.direct.contain(parent, next, func() {
		changed, err := next.controller.poll(ctx, next.key)
		if err != nil {
			next.logTo(w.log).Error("Cannot poll a workload", zap.Error(err))
		}
		if changed {
			q.normal.Add(next)
		}
	})
}

// act gets an item's work done while Temporal answers.
func (w *waker) act(ctx context.Context, q *queues, next item, due reconcile.Due, tasks delivery) {
	switch {
	case next.controller == w.rollouts && (tasks == undelivered || w.delivery.dependencyUndelivered(q, next.key)):
		w.direct.runAndReserve(ctx, next, w.withoutTasks)
	case due.Lagging:
		w.direct.runInBackground(ctx, next, w.followLagging)
	case !due.Now:
	case tasks == undelivered:
		w.direct.run(ctx, next, next.controller.reconcileDirect)
	default:
		sent := w.signaller.signal(ctx, next, due)
		if !sent || tasks == overdue {
			w.direct.run(ctx, next, next.controller.reconcileDirect)
		}
	}
}

// actDuringOutage does the part of an item's work that cannot wait for Temporal.
func (w *waker) actDuringOutage(ctx context.Context, next item, due reconcile.Due) {
	switch {
	case next.controller == w.rollouts && (due.Now || due.Release != ""):
		w.direct.runAndReserve(ctx, next, w.duringOutage)
	case due.Lagging:
		w.direct.runInBackground(ctx, next, w.followLagging)
	case due.Now:
		w.direct.run(ctx, next, next.controller.reconcileDirect)
	}
}
