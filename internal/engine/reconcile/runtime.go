package reconcile

import (
	"context"
	"time"

	"sluice.dev/sluice/internal/panics"
)

// Runtime is time and concurrency. The simulator has its own, so that a seed replays a run exactly.
type Runtime interface {
	Now() time.Time
	// Sleep returns after a time, or when the context ends.
	Sleep(ctx context.Context, d time.Duration)
	// Parallel calls a function with each number below n, in any order, and returns when all calls have.
	Parallel(n int, f func(i int))
}

// maxParallel bounds the requests that one call of Parallel has under way.
const maxParallel = 32

// System is the real Runtime.
type System struct{}

// Now implements Runtime.
func (System) Now() time.Time { return time.Now() }

// Sleep implements Runtime.
func (System) Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// Parallel implements Runtime.
func (System) Parallel(n int, f func(i int)) {
	var group panics.WaitGroup
	group.SetLimit(maxParallel)
	for i := range n {
		group.Go(func() { f(i) })
	}
	group.Wait()
}
