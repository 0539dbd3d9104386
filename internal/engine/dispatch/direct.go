package dispatch

import (
	"context"
	"time"

	"go.uber.org/zap"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
)

// directTimeout bounds one direct call of a controller.
const directTimeout = 30 * time.Second

// directRunner calls controllers in this process, without Temporal. That is always done for an abort's first writes, and
// for sizing and repair during an outage or when their task is overdue. The writes are fenced, so a workflow may do the same.
type directRunner struct {
	panics *panics.Log
	log    *zap.Logger
}

// handle reconciles an item of a controller that has no workflow, and contains any panic.
func (r *directRunner) handle(ctx context.Context, next item) {
	_ = r.contain(ctx, next, func() { r.run(ctx, next, next.controller.reconcileDirect) })
}

// run does some work on an item, if there is any, and logs its failure.
func (r *directRunner) run(parent context.Context, next item, work reconcileFunc) {
	if work == nil {
		return
	}
	ctx, cancel := context.WithTimeout(parent, directTimeout)
	defer cancel()
	if err := work(ctx, next.key); err != nil && parent.Err() == nil {
		next.logTo(r.log).Error("Cannot act without Temporal", zap.Error(err))
	}
}

// runAndReserve is for work that says in status why a release stands still. Another worker may get tasks
// from Temporal and take the message out again, so the key is left alone for a moment to keep the two from racing.
func (r *directRunner) runAndReserve(ctx context.Context, next item, work reconcileFunc) {
	r.run(ctx, next, work)
	next.controller.waiters.Reserve(next.key, time.Second)
}

// runInBackground is for asking a TrafficRouting's lagging proxies. The key is busy meanwhile, and is
// looked at again afterwards. If this worker dies, the next one to lead finds the same work due.
func (r *directRunner) runInBackground(ctx context.Context, next item, work func(context.Context, reconcile.Key, *reconcile.Watch) error) {
	// An item whose tasks are not delivered is handled even while it is busy.
	if next.controller.waiters.Busy(next.key) {
		return
	}
	watch := next.controller.waiters.Watch(next.key)
	go func() {
		defer watch.Close(false)
		_ = r.contain(ctx, next, func() {
			if err := work(ctx, next.key, watch); err != nil && ctx.Err() == nil {
				next.logTo(r.log).Error("Cannot ask the proxies that lag", zap.Error(err))
			}
		})
	}()
}

// contain does some work on an item. If that panics, it stalls the item and returns the panic.
func (r *directRunner) contain(parent context.Context, next item, work func()) *panics.Error {
	caught := r.panics.Catch(next.controller.kind, next.key.String(), work)
	if caught == nil || next.controller.stall == nil {
		return caught
	}
	ctx, cancel := context.WithTimeout(parent, directTimeout)
	defer cancel()
	r.panics.Contain(next.controller.kind, next.key.String(), func() {
		if err := next.controller.stall(ctx, next.key, caught); err != nil && !kube.Outdated(err) && parent.Err() == nil {
			next.logTo(r.log).Error("Cannot report an internal error", zap.Error(err))
		}
	})
	return caught
}
