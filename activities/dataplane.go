package activities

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
	// batchSize is how many Pods are planned at once, and writers how many of them are written at once.
	batchSize, writers = 200, 16
	// gather is how long an activity waits for more Pods, so that a trickle does not cost one activity each.
	gather = 500 * time.Millisecond
)

// Dataplanes holds the activity of the DataplaneSync workflow. Its keys have a namespace and no name.
type Dataplanes struct {
	*Cluster
	Index   *dataplane.Index
	Waiters reconcile.Waiters
}

// Synced counts what SyncDataplanes has done.
type Synced struct {
	Created int `json:"created,omitempty"`
	Updated int `json:"updated,omitempty"`
	Deleted int `json:"deleted,omitempty"`
	// Failed counts the Pods that got a warning.
	Failed int `json:"failed,omitempty"`
	// Again is true when there may be more to do.
	Again bool `json:"again,omitempty"`
}

// SyncDataplanes brings the objects of a namespace's Pods up to date, batch after batch.
func (d *Dataplanes) SyncDataplanes(ctx context.Context, key Key) (synced Synced, _ error) {
	defer heartbeat(ctx)()
	watching := d.Waiters.Watch(key)
	changes, leave := watching.Changes, watching.Close
	defer func() { leave(synced.Again) }()
	for began := time.Now(); time.Since(began) < inlineWait && ctx.Err() == nil && !stopping(ctx); {
		if d.batch(ctx, key, &synced) {
			continue
		}
		select {
		case <-changes:
		case <-time.After(gather):
			return synced, nil
		}
	}
	synced.Again = true
	return synced, ctx.Err()
}

// KeepSafe syncs without Temporal, since xDS clients would otherwise call pods that have gone. It is not an activity.
func (d *Dataplanes) KeepSafe(ctx context.Context, key Key) error {
	for more := true; more && ctx.Err() == nil; {
		more = d.batch(ctx, key, &Synced{})
	}
	return ctx.Err()
}

// Due says whether a namespace needs its workflow. It is not an activity.
func (d *Dataplanes) Due(_ context.Context, key Key) (due reconcile.Due, _ error) {
	due.Now, due.At = d.Index.Due(key.Namespace, time.Now())
	return due, nil
}

// batch reports whether there was anything to do. One Pod's failure holds up no other.
func (d *Dataplanes) batch(ctx context.Context, key Key, synced *Synced) bool {
	tasks := d.Index.Take(key.Namespace, batchSize, time.Now())
	// When a selector moves, the new pods join before the old ones leave, so that no client is served none.
	for _, withdraws := range []bool{false, true} {
		d.doAll(ctx, slices.DeleteFunc(slices.Clone(tasks), func(task dataplane.Task) bool { return task.Withdraws != withdraws }), synced)
	}
	return len(tasks) > 0
}

func (d *Dataplanes) doAll(ctx context.Context, tasks []dataplane.Task, synced *Synced) {
	var mu sync.Mutex
	var group panics.WaitGroup
	group.SetLimit(writers)
	for _, task := range tasks {
		if task.Panic != nil {
			d.Cache.Panics.Record(write.Pod.Name, Key{Namespace: task.Pod.Namespace, Name: task.Pod.Name}.String(), task.Panic)
		}
		group.Go(func() {
			made, warnings := d.do(ctx, task)
			d.Events.Record(warnings...)
			mu.Lock()
			defer mu.Unlock()
			if count := map[write.Verb]*int{write.VerbCreate: &synced.Created, write.VerbPatch: &synced.Updated, write.VerbDelete: &synced.Deleted}[made]; count != nil {
				*count++
			}
			synced.Failed += min(len(warnings), 1)
		})
	}
	group.Wait()
}

func (d *Dataplanes) do(ctx context.Context, task dataplane.Task) (made write.Verb, warnings []write.Event) {
	if task.Warning != nil {
		warnings = append(warnings, *task.Warning)
	}
	request := task.Write
	if request == nil {
		return "", warnings
	}
	if request.Verb == write.VerbDelete {
		// A client whose Dataplane has gone is no longer waited for, so a stale cache must not decide this.
		if pod, err := d.Client.Live.Pods.Get(ctx, request.Namespace, request.Name); err != nil || !task.Current(pod) {
			return "", warnings
		}
	}
	switch err := d.Client.Do(ctx, *request); {
	case kube.Outdated(err) || ctx.Err() != nil:
		return "", warnings
	case err != nil:
		d.Log.Warn("Cannot sync a Pod", zap.Error(err))
		return "", append(warnings, d.Index.Failed(task, err, kube.Refused(err), time.Now())...)
	}
	if request.Event != nil {
		if err := d.EventWriter.Write(ctx, *request.Event); err != nil {
			d.Log.Debug("Cannot record an event", zap.Error(err))
		}
	}
	return request.Verb, warnings
}
