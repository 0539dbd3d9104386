package dispatch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.uber.org/zap"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/state"
)

// Temporal may accept a signal and then hand out no task for it. That an item stays due does not show this, since its
// activity may be failing or at work in another process. So the dispatcher asks Temporal whether a task is waiting.

const (
	// overdueAfter is how long a task may wait before its safe part is done directly.
	overdueAfter = 3 * time.Second
	// undeliveredAfter is how long it may wait, while this worker could take it and gets nothing, before status says so.
	undeliveredAfter = 10 * time.Second
	// undeliveredAtLatest is how long it may wait while other tasks arrive, as they do when only one of Temporal's partitions is stuck.
	undeliveredAtLatest = time.Minute
)

// delivery is what has become of an item's signals.
type delivery int

const (
	// timely: no task has been waiting for long.
	timely delivery = iota
	// overdue: a task is waiting, perhaps only behind others.
	overdue
	// undelivered: a task is waiting although this worker is free to take it, or for longer than a queue explains.
	undelivered
)

// intake follows the activities that this process gets from one task queue.
type intake struct {
	slots int

	mu      sync.Mutex
	running int
	// last is when an activity last began, or a slot came free when there was none.
	last time.Time
}

func (i *intake) begin() (end func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.running++
	i.last = time.Now()
	return func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.running >= i.slots {
			i.last = time.Now()
		}
		i.running--
	}
}

// idleFor is how long this process has had room for an activity and got none. Behind a queue that is merely long, that is never long.
func (i *intake) idleFor() time.Duration {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.running >= i.slots {
		return 0
	}
	return time.Since(i.last)
}

// wake is the first signal for an item since it last had nothing to do.
type wake struct {
	at       time.Time
	delivery delivery
}

// wakes holds the items that have been signalled and are not known to be done.
type wakes struct {
	mu    sync.Mutex
	items map[item]wake
}

func (w *wakes) get(next item) (_ wake, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sent, found := w.items[next]
	return sent, found
}

func (w *wakes) set(next item, sent wake) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.items[next] = sent
}

func (w *wakes) forget(next item) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.items, next)
}

func (w *wakes) undelivered(next item) bool {
	sent, _ := w.get(next)
	return sent.delivery == undelivered
}

// Undelivered counts the workflows whose tasks Temporal does not deliver. Only a worker that leads knows of any.
func (d *Dispatcher) Undelivered() (count int) {
	q := d.queues.Load()
	if q == nil {
		return 0
	}
	q.wakes.mu.Lock()
	defer q.wakes.mu.Unlock()
	for _, sent := range q.wakes.items {
		if sent.delivery == undelivered {
			count++
		}
	}
	return count
}

// trace finds out what has become of an item's signals, and has the item looked at again when that may change.
func (d *Dispatcher) trace(ctx context.Context, q *queues, next item, due reconcile.Due) delivery {
	sent, found := q.wakes.get(next)
	switch {
	case !due.Now && sent.delivery == timely:
		q.wakes.forget(next)
		return timely
	case !found:
		sent.at = time.Now()
		q.wakes.set(next, sent)
	}
	if left := overdueAfter - time.Since(sent.at); left > 0 {
		q.normal.AddAfter(next, left)
		return timely
	}
	was := sent.delivery
	id, _, _ := next.area.workflow(next.key, due)
	switch waited, err := d.waited(ctx, id, sent); {
	case err != nil:
		// Nothing shows that the work is in hand.
		sent.delivery = max(was, overdue)
		d.raiseDoubt()
	case waited < overdueAfter:
		if sent.delivery = timely; waited > 0 {
			q.normal.AddAfter(next, max(overdueAfter-waited, time.Second))
		}
	case was == undelivered:
		// It stays so until the task is delivered, even if others are.
	case waited >= undeliveredAtLatest, min(waited, d.intakes[next.area.lane].idleFor()) >= undeliveredAfter:
		sent.delivery = undelivered
	default:
		sent.delivery = overdue
		q.normal.AddAfter(next, undeliveredAfter-min(waited, d.intakes[next.area.lane].idleFor()))
	}
	if q.wakes.set(next, sent); !due.Now && sent.delivery == timely {
		q.wakes.forget(next)
	}
	if (was == undelivered) != (sent.delivery == undelivered) {
		d.announce(next, sent.delivery)
	}
	return sent.delivery
}

// announce tells the log, and the Rollouts that may wait for an item, that its tasks have stopped or started arriving.
func (d *Dispatcher) announce(next item, now delivery) {
	if now == undelivered {
		d.logOf(next).Error("Temporal does not deliver a workflow's tasks: releases stand still, while aborts, sizing and repairs go on",
			zap.String("taskQueue", d.names.QueueName(next.area.lane)))
	} else {
		d.logOf(next).Info("Temporal delivers a workflow's tasks again")
	}
	for _, rollout := range list(d, d.cache.Rollouts, next.key.Namespace) {
		if slices.Contains(d.helpers(rollout), next) {
			d.mark(d.rollouts, rollout.Namespace, rollout.Name)
		}
	}
}

// helpers returns the items whose workflows a Rollout cannot go on without.
func (d *Dispatcher) helpers(rollout *v1alpha1.Rollout) []item {
	named := func(area *area, name string) item {
		return item{area, activities.Key{Namespace: rollout.Namespace, Name: name}}
	}
	if !rollout.Status.Release.Active() {
		return []item{named(d.revisions, state.WorkloadName(rollout))}
	}
	items := []item{named(d.analyses, rollout.Name)}
	for _, name := range state.RoutingNames(rollout) {
		items = append(items, named(d.routings, name))
	}
	return items
}

// lacksHelp reports whether a Rollout waits for another workflow, whose tasks are not delivered.
func (d *Dispatcher) lacksHelp(q *queues, key activities.Key) bool {
	rollout := get(d, d.cache.Rollouts, key.Namespace, key.Name)
	return rollout != nil && slices.ContainsFunc(d.helpers(rollout), q.wakes.undelivered)
}

// waited asks Temporal how long a workflow's oldest task has been waiting for a worker. It is 0 if none is.
func (d *Dispatcher) waited(parent context.Context, id string, sent wake) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(parent, signalTimeout)
	defer cancel()
	described, err := d.temporal.DescribeWorkflow(ctx, id, "")
	if _, absent := errors.AsType[*serviceerror.NotFound](err); absent {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return longestWait(described.RawResponse, sent.at, time.Now()), nil
}

func longestWait(described *workflowservice.DescribeWorkflowExecutionResponse, signalled, now time.Time) (longest time.Duration) {
	switch task := described.GetPendingWorkflowTask(); {
	case task.GetAttempt() > 1:
		// Each attempt is scheduled anew. The earlier ones were handed out and never came back.
		longest = now.Sub(signalled)
	case task.GetState() == enumspb.PENDING_WORKFLOW_TASK_STATE_SCHEDULED:
		longest = max(now.Sub(task.GetScheduledTime().AsTime()), 0)
	}
	for _, activity := range described.GetPendingActivities() {
		if activity.GetState() == enumspb.PENDING_ACTIVITY_STATE_SCHEDULED {
			longest = max(longest, now.Sub(activity.GetScheduledTime().AsTime()))
		}
	}
	return longest
}
