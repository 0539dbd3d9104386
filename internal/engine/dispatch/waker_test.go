package dispatch

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/engine/reconcile"
)

func TestABusyKeyWaitsForItsActivityWithoutPolling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, q := leading(t)
		var handled, looks atomic.Int32
		d.controllers.routings.due = func(context.Context, reconcile.Key) (reconcile.Due, error) {
			looks.Add(1)
			return reconcile.Due{}, nil
		}
		go drain(t.Context(), q.normal, func(next item) {
			handled.Add(1)
			d.waker.handle(t.Context(), q, next)
		})
		watch := d.controllers.routings.waiters.Watch(web)
		d.enqueuer.enqueue(d.controllers.routings, web.Namespace, web.Name)
		time.Sleep(time.Minute)
		assert.EqualValues(t, 1, handled.Load())
		assert.Zero(t, looks.Load())

		watch.Close(false)
		time.Sleep(100 * time.Millisecond)
		assert.EqualValues(t, 1, looks.Load(), "the change is not lost")
	})
}

func TestALookThatHangsGivesItsWorkerBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, q := leading(t)
		d.controllers.gateways.due = func(ctx context.Context, _ reconcile.Key) (reconcile.Due, error) {
			select {
			case <-ctx.Done():
			case <-time.After(time.Hour):
			}
			return reconcile.Due{}, ctx.Err()
		}
		began, next := time.Now(), item{controller: d.controllers.gateways, key: web}
		d.waker.handle(t.Context(), q, next)
		assert.LessOrEqual(t, time.Since(began), 10*time.Second)
		assert.Equal(t, 1, q.normal.NumRequeues(next), "it is tried again")
	})
}

func TestASlowPollHoldsUpNoLookAndItsNewsWakesTheWorkflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, q := leading(t)
		temporal, components := &completed{}, d.controllers.components
		d.waker.signaller.temporal = temporal
		var drifted atomic.Bool
		components.due = func(context.Context, reconcile.Key) (reconcile.Due, error) {
			return reconcile.Due{Now: drifted.Load(), Poll: true}, nil
		}
		components.poll = func(context.Context, reconcile.Key) (bool, error) {
			time.Sleep(20 * time.Second)
			return !drifted.Swap(true), nil
		}
		began := time.Now()
		d.waker.handle(t.Context(), q, item{controller: components, key: web})
		assert.Zero(t, time.Since(began))
		assert.Zero(t, temporal.newRuns)

		next, _ := q.polls.Get()
		d.waker.poll(t.Context(), q, next)
		next, _ = q.normal.Get()
		d.waker.handle(t.Context(), q, next)
		assert.Equal(t, 1, temporal.newRuns)
	})
}
