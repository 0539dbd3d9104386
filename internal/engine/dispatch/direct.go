package dispatch

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/workflows"
)

// What cannot wait for Temporal is done directly: an abort's first writes always, and
// sizing and repair during an outage or when their task is overdue. The writes are fenced, so a workflow may do the same.

const (
	directTimeout = 30 * time.Second
	// pingEvery is how often Temporal is asked without cause, and pingTimeout how long it may then take.
	pingEvery, pingTimeout = 30 * time.Second, 10 * time.Second
)

func (d *Dispatcher) direct(parent context.Context, next item, act func(context.Context, activities.Key) error) {
	if act == nil {
		return
	}
	ctx, cancel := context.WithTimeout(parent, directTimeout)
	defer cancel()
	if err := act(ctx, next.key); err != nil && parent.Err() == nil {
		d.logOf(next).Error("Cannot act without Temporal", zap.Error(err))
	}
}

// strand keeps a Rollout safe, and has its status say why it does not go on.
func (d *Dispatcher) strand(ctx context.Context, next item, act func(context.Context, activities.Key) error) {
	d.direct(ctx, next, act)
	// Another worker may get tasks from Temporal, and take the message out again.
	next.area.waiters.Reserve(next.key, time.Second)
}

// hurryAbort sees that a request to abort is recorded and the claim withdrawn. The workflow does the rest.
func (d *Dispatcher) hurryAbort(rollout *v1alpha1.Rollout) {
	if current := rollout.Status.Release; current.Active() && !current.Committed && current.Unwind == nil && rollout.Requests().Abort {
		d.hurry(d.aborts, rollout.Namespace, rollout.Name)
	}
}

// hurryWithdrawal sees that the routes are written for a release that has been turned back.
func (d *Dispatcher) hurryWithdrawal(routing *v1alpha1.TrafficRouting) {
	if routing.Status.ObservedGeneration == routing.Generation {
		return
	}
	for _, claim := range routing.Spec.Claims {
		rollout := get(d, d.cache.Rollouts, routing.Namespace, string(claim.Rollout))
		if claim.State == v1alpha1.ClaimWithdrawn && rollout != nil && rollout.Status.Release.Active() && !rollout.Status.Release.Committed {
			d.hurry(d.withdrawals, routing.Namespace, routing.Name)
		}
	}
}

func (d *Dispatcher) hurry(area *area, namespace, name string) {
	if q := d.queues.Load(); q != nil {
		key := activities.Key{Namespace: namespace, Name: name}
		area.waiters.Reserve(key, headStart)
		q.express.Add(item{area, key})
	}
}

// watchTemporal tells an outage from one signal that has failed, and waits for its end.
func (d *Dispatcher) watchTemporal(ctx context.Context) {
	defer d.outage.Store(false)
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.doubt:
		}
		err := d.ping(ctx, signalTimeout)
		if err == nil || ctx.Err() != nil {
			continue
		}
		d.log.Error("Cannot reach Temporal: releases stand still, while aborts, sizing and repairs go on", zap.Error(err))
		d.outage.Store(true)
		d.Resync()
		if wait.PollUntilContextCancel(ctx, time.Second, false, func(ctx context.Context) (bool, error) { return d.ping(ctx, signalTimeout) == nil, nil }) != nil {
			return
		}
		d.log.Info("Temporal is reachable again")
		d.outage.Store(false)
		d.Resync()
	}
}

// checkTemporal notices an outage while there is nothing to signal.
func (d *Dispatcher) checkTemporal(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if d.ping(ctx, pingTimeout) != nil {
			d.raiseDoubt()
		}
	}, pingEvery)
}

func (d *Dispatcher) raiseDoubt() {
	select {
	case d.doubt <- struct{}{}:
	default:
	}
}

// ping signals a workflow that does not exist, which takes Temporal's database to answer.
func (d *Dispatcher) ping(parent context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	err := d.temporal.SignalWorkflow(ctx, string(d.names)+"/ping", "", workflows.SignalWake, nil)
	if _, answered := errors.AsType[*serviceerror.NotFound](err); answered {
		err = nil
	}
	if parent.Err() == nil {
		d.pinged.Store(&err)
	}
	return err
}

// LastPing says whether Temporal has been asked yet, and why it did not answer the last time.
func (d *Dispatcher) LastPing() (asked bool, _ error) {
	if err := d.pinged.Load(); err != nil {
		return true, *err
	}
	return false, nil
}
