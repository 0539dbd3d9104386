package dispatch

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"sluice.dev/sluice/internal/engine/reconcile"
)

// restAfterPanic is how long a release goes unwatched before the judge is tried on it again.
const restAfterPanic = 30 * time.Second

// judgeRunner follows each release with a goroutine of its own.
type judgeRunner struct {
	follow reconcileFunc
	direct *directRunner
}

// run works until the queue is shut down. The queue holds an item back while it is being followed, and hands it out again
// afterwards if the Rollout has changed meanwhile.
func (r *judgeRunner) run(ctx context.Context, from queue) {
	var running sync.WaitGroup
	defer running.Wait()
	for {
		next, closed := from.Get()
		if closed {
			return
		}
		running.Go(func() {
			defer from.Done(next)
			if r.direct.contain(ctx, next, func() {
				if err := r.follow(ctx, next.key); err != nil {
					next.logTo(r.direct.log).Error("Cannot judge a release", zap.Error(err))
				}
			}) != nil {
				reconcile.System{}.Sleep(ctx, restAfterPanic)
				from.Add(next)
			}
		})
	}
}
