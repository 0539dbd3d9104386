package reconcile

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var web, cart = Key{Namespace: "shop", Name: "web"}, Key{Namespace: "shop", Name: "cart"}

func TestEveryWatchOfAKeyHearsOfItsChangesOnce(t *testing.T) {
	var w Waiters
	first, second, closed, other := w.Watch(web), w.Watch(web), w.Watch(web), w.Watch(cart)
	closed.Close(false)
	w.Notify(web)
	w.Notify(web)
	assert.Len(t, first.Changes, 1)
	assert.Len(t, second.Changes, 1)
	assert.Empty(t, closed.Changes)
	assert.Empty(t, other.Changes)
}

func TestWhenAKeyStopsBeingBusy(t *testing.T) {
	after := func(d time.Duration, f func()) { time.AfterFunc(d, f) }
	watchFor := func(w *Waiters, d time.Duration, anotherFollows bool) {
		watch := w.Watch(web)
		after(d, func() { watch.Close(anotherFollows) })
	}
	for name, c := range map[string]struct {
		begin func(*Waiters)
		want  time.Duration
	}{
		"when its watch is closed":  {func(w *Waiters) { watchFor(w, time.Minute, false) }, time.Minute},
		"when its reservation ends": {func(w *Waiters) { w.Reserve(web, time.Minute) }, time.Minute},
		"when the last of its watches is closed": {func(w *Waiters) {
			watchFor(w, time.Second, false)
			watchFor(w, time.Minute, false)
		}, time.Minute},
		"when a renewed reservation ends": {func(w *Waiters) {
			w.Reserve(web, 2*time.Second)
			after(time.Second, func() { w.Reserve(web, time.Minute) })
		}, time.Second + time.Minute},
		"when the watch that it was reserved for is closed": {func(w *Waiters) {
			w.Reserve(web, time.Minute)
			after(time.Second, func() { watchFor(w, time.Second, false) })
		}, 2 * time.Second},
		"when a reservation made during its watch ends": {func(w *Waiters) {
			watchFor(w, time.Second, false)
			w.Reserve(web, time.Minute)
		}, time.Minute},
		"when the activity that should follow has not come": {func(w *Waiters) { watchFor(w, time.Minute, true) }, time.Minute + handOff},
		"when the activity that follows ends": {func(w *Waiters) {
			watchFor(w, time.Second, true)
			after(time.Second+handOff/2, func() { watchFor(w, time.Minute, false) })
		}, time.Second + handOff/2 + time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var w Waiters
				var calls atomic.Int32
				assert.False(t, w.Postpone(web, func() { t.Error("an idle key keeps no function") }))
				c.begin(&w)
				require.True(t, w.Postpone(web, func() { t.Error("this function has been replaced") }))
				require.True(t, w.Postpone(web, func() { calls.Add(1) }))
				assert.False(t, w.Busy(cart))

				time.Sleep(c.want - time.Millisecond)
				assert.True(t, w.Busy(web))
				assert.Zero(t, calls.Load())
				time.Sleep(2 * time.Millisecond)
				assert.False(t, w.Busy(web))
				assert.EqualValues(t, 1, calls.Load())

				time.Sleep(time.Hour)
				assert.EqualValues(t, 1, calls.Load())
				w.mu.Lock()
				defer w.mu.Unlock()
				assert.Zero(t, len(w.watches)+len(w.reserved)+len(w.whenIdle), "nothing is kept for an idle key")
			})
		})
	}
}

func TestHowLongAWatchAwaitsWork(t *testing.T) {
	// The key changes after one second, and the deadline is after ten.
	for name, c := range map[string]struct {
		wakeIn, dueIn, wantAfter time.Duration
		dueNow, stopped, want    bool
	}{
		"until a change brings work":             {dueNow: true, want: true, wantAfter: time.Second},
		"until the deadline if none does":        {wantAfter: 10 * time.Second},
		"until the time that the caller knows":   {wakeIn: 5 * time.Second, want: true, wantAfter: 5 * time.Second},
		"which the cache can bring forward":      {wakeIn: 5 * time.Second, dueIn: 3 * time.Second, want: true, wantAfter: 3 * time.Second},
		"but cannot put off":                     {wakeIn: 5 * time.Second, dueIn: 8 * time.Second, want: true, wantAfter: 5 * time.Second},
		"not for a time beyond the deadline":     {wakeIn: time.Minute, wantAfter: 10 * time.Second},
		"not at all once the worker is stopping": {stopped: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var w Waiters
				began, watch, stop := time.Now(), w.Watch(web), make(chan struct{})
				in := func(d time.Duration) time.Time {
					if d == 0 {
						return time.Time{}
					}
					return began.Add(d)
				}
				watch.Stop = stop
				if c.stopped {
					close(stop)
				}
				defer time.AfterFunc(time.Second, func() { w.Notify(web) }).Stop()
				due := watch.AwaitDue(t.Context(), in(c.wakeIn), in(10*time.Second), func() Due { return Due{Now: c.dueNow, At: in(c.dueIn)} })
				assert.Equal(t, c.want, due)
				assert.Equal(t, c.wantAfter, time.Since(began))
			})
		})
	}
}
