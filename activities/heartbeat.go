package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"sluice.dev/sluice/internal/engine/reconcile"
)

// inlineWait is how long an activity waits for a change itself. Most come within
// seconds; for the others the workflow waits, which costs nothing.
const inlineWait = 10 * time.Second

// beatEvery is about half the workflows' heartbeat timeout. Beats are much of what a wait costs Temporal.
const beatEvery = 1200 * time.Millisecond

// heartbeat tells Temporal that this worker is alive, until the returned function is called.
func heartbeat(ctx context.Context) (stop func()) {
	beating, stop := context.WithCancel(ctx)
	go func() {
		ticker := time.NewTicker(beatEvery)
		defer ticker.Stop()
		for {
			select {
			case <-beating.Done():
				return
			case <-ticker.C:
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return stop
}

// watch starts an activity's work on a key: it beats, and hears of the key's changes, until done is called.
func watch(ctx context.Context, waiters *reconcile.Waiters, key Key) (_ *reconcile.Watch, done func(anotherFollows bool)) {
	stop, w := heartbeat(ctx), waiters.Watch(key)
	w.Stop = activity.GetWorkerStopChannel(ctx)
	return w, func(anotherFollows bool) {
		stop()
		w.Close(anotherFollows)
	}
}
