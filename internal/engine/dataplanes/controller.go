// Package dataplanes is the controller that keeps the Dataplanes, ZoneIngresses and ZoneEgresses of Pods.
package dataplanes

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/dataplane"
	"sluice.dev/sluice/internal/plan/write"
)

const (
	// batchSize is how many Pods are planned at once, and maxWriters how many of them are written at once.
	batchSize, maxWriters = 200, 16
	// gatherFor is how long Reconcile waits for more Pods, so that a trickle does not cost one activity each.
	gatherFor = 500 * time.Millisecond
	// workFor is how long Reconcile goes on starting batches.
	workFor = 10 * time.Second
)

// EventWriter records an event before it returns. The background recorder would drop some of a batch's events.
type EventWriter interface {
	Write(ctx context.Context, event write.Event) error
}

// Controller reconciles the objects of Pods. Its keys have a namespace and no name.
type Controller struct {
	reconcile.Kube
	// Index says which Pods need work. The dispatcher keeps it current.
	Index       *dataplane.Index
	EventWriter EventWriter
	Waiters     reconcile.Waiters
}

// Result counts what Reconcile has done.
type Result struct {
	Created int `json:"created,omitempty"`
	Updated int `json:"updated,omitempty"`
	Deleted int `json:"deleted,omitempty"`
	// Failed counts the Pods that got a warning.
	Failed int `json:"failed,omitempty"`
	// Again is true when there may be more to do.
	Again bool `json:"again,omitempty"`
}

func (r *Result) count(made write.Verb, warned bool) {
	switch made {
	case write.VerbCreate:
		r.Created++
	case write.VerbPatch:
		r.Updated++
	case write.VerbDelete:
		r.Deleted++
	}
	if warned {
		r.Failed++
	}
}

// Due says whether a namespace needs its workflow.
func (c *Controller) Due(_ context.Context, key reconcile.Key) (due reconcile.Due, _ error) {
	due.Now, due.At = c.Index.Due(key.Namespace, c.Now())
	return due, nil
}

// Reconcile brings the objects of a namespace's Pods up to date, batch after batch.
func (c *Controller) Reconcile(ctx context.Context, key reconcile.Key, watch *reconcile.Watch) (result Result, _ error) {
	deadline := c.Now().Add(workFor)
	for c.Now().Before(deadline) && ctx.Err() == nil && !watch.Stopped() {
		if c.syncBatch(ctx, key, &result) {
			continue
		}
		select {
		case <-watch.Changes:
		case <-time.After(gatherFor):
			return result, nil
		}
	}
	result.Again = true
	return result, ctx.Err()
}

// ReconcileDirect syncs without Temporal, since xDS clients would otherwise call pods that have gone.
func (c *Controller) ReconcileDirect(ctx context.Context, key reconcile.Key) error {
	for ctx.Err() == nil {
		if !c.syncBatch(ctx, key, &Result{}) {
			break
		}
	}
	return ctx.Err()
}

// syncBatch reports whether there was anything to do. One Pod's failure holds up no other.
func (c *Controller) syncBatch(ctx context.Context, key reconcile.Key, result *Result) bool {
	tasks := c.Index.Take(key.Namespace, batchSize, c.Now())
	// When a selector moves, the new pods join before the old ones leave, so that no client is served none.
	for _, withdraws := range []bool{false, true} {
		c.syncPods(ctx, slices.DeleteFunc(slices.Clone(tasks), func(task dataplane.Task) bool { return task.Withdraws != withdraws }), result)
	}
	return len(tasks) > 0
}

func (c *Controller) syncPods(ctx context.Context, tasks []dataplane.Task, result *Result) {
	var mu sync.Mutex
	var group panics.WaitGroup
	group.SetLimit(maxWriters)
	for _, task := range tasks {
		if task.Panic != nil {
			c.Cache.Panics.Record(write.Pod.Name, reconcile.Key{Namespace: task.Pod.Namespace, Name: task.Pod.Name}.String(), task.Panic)
		}
		group.Go(func() {
			made, warnings := c.syncPod(ctx, task)
			c.Events.Record(warnings...)
			mu.Lock()
			defer mu.Unlock()
			result.count(made, len(warnings) > 0)
		})
	}
	group.Wait()
}

func (c *Controller) syncPod(ctx context.Context, task dataplane.Task) (made write.Verb, warnings []write.Event) {
	if task.Warning != nil {
		warnings = append(warnings, *task.Warning)
	}
	request := task.Write
	if request == nil {
		return "", warnings
	}
	if request.Verb == write.VerbDelete {
		// A client whose Dataplane has gone is no longer waited for, so a stale cache must not decide this.
		if pod, err := c.Client.Live.Pods.Get(ctx, request.Namespace, request.Name); err != nil || !task.Current(pod) {
			return "", warnings
		}
	}
	switch err := c.Client.Do(ctx, *request); {
	case kube.Outdated(err) || ctx.Err() != nil:
		return "", warnings
	case err != nil:
		c.Log.Warn("Cannot sync a Pod", zap.Error(err))
		return "", append(warnings, c.Index.Failed(task, err, kube.Refused(err), c.Now())...)
	}
	if request.Event != nil {
		if err := c.EventWriter.Write(ctx, *request.Event); err != nil {
			c.Log.Debug("Cannot record an event", zap.Error(err))
		}
	}
	return request.Verb, warnings
}
