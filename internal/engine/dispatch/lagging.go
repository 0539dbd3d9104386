package dispatch

import (
	"context"
	"time"

	"go.uber.org/zap"
)

// outwait asks a TrafficRouting's lagging proxies in the background, without Temporal. The key is busy meanwhile,
// and is looked at again afterwards. If this worker dies, the next one to lead finds the same work due.
func (d *Dispatcher) outwait(ctx context.Context, next item) {
	// An item whose tasks are not delivered is handled even while it is busy.
	if next.area.waiters.Busy(next.key) {
		return
	}
	next.area.waiters.Reserve(next.key, time.Second)
	go func() {
		_ = d.contain(ctx, next, func() {
			watch := next.area.waiters.Watch(next.key)
			defer watch.Close(false)
			if err := d.followLagging(ctx, next.key, watch); err != nil && ctx.Err() == nil {
				d.logOf(next).Error("Cannot ask the proxies that lag", zap.Error(err))
			}
		})
	}()
}
