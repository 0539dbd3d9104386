package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/configs"
	"sluice.dev/sluice/internal/engine/metrics"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/revisions"
	"sluice.dev/sluice/internal/engine/rollouts"
	"sluice.dev/sluice/internal/engine/routes"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/write"
)

// A worker is one of Sluice's processes: the product's controllers, on a cache of its own that lags.
type worker struct {
	*Cluster
	name    string
	cache   *store
	watches map[string]*stream
	// behind counts the changes that have yet to reach its cache.
	behind int
	// tasks holds what it has been running since it last started.
	tasks []*task

	rollouts  *rollouts.Controller
	routes    *routes.Controller
	revisions *revisions.Workloads
	configs   *configs.Controller
}

// recorder is shared, since no run reads it and registering takes longer than a release.
var recorder = metrics.New(prometheus.NewRegistry(), nil)

func (c *Cluster) newWorker(number int) *worker {
	w := &worker{Cluster: c, name: fmt.Sprint("worker ", number), cache: newStore(), watches: map[string]*stream{}}
	for _, kind := range kinds {
		w.watches[kind.Name] = &stream{}
	}
	client := &kube.Client{Live: c.api.live.ViewAfter(w.beforeRequest), Dynamic: w}
	access := reconcile.Kube{Client: client, Cache: w.cache.Cache, Events: w, Log: zap.NewNop(), Runtime: c.scheduler}
	w.rollouts = &rollouts.Controller{Kube: access, Policies: &kube.Policies{}, Metrics: recorder}
	w.routes = &routes.Controller{Kube: access, Ask: c.ask, Metrics: recorder}
	w.revisions = &revisions.Workloads{Kind: c.Kind(), Store: revisions.Store{Kube: access, Limit: 3}}
	w.configs = &configs.Controller{Kube: access, PolicyInstalled: func() bool { return c.config.Policies == OnChange }}
	return w
}

// Snapshot returns what a planner would be given now, if no cache lagged.
func (c *Cluster) Snapshot() state.Snapshot {
	reader := rollouts.Controller{Kube: reconcile.Kube{Cache: c.api.live.Cache, Runtime: c.scheduler}, Policies: &kube.Policies{}}
	snapshot, err := reader.CachedSnapshot(context.Background(), c.Rollout())
	must(nil, err)
	return snapshot
}

// Record implements reconcile.EventRecorder.
func (w *worker) Record(events ...write.Event) { w.Events = append(w.Events, events...) }

// hear brings a change to the cache. Each kind has a watch of its own, so they overtake each other.
func (w *worker) hear(changed change) {
	lag := w.upTo(2 * time.Millisecond)
	if w.chance(0.1) {
		lag = w.upTo(w.faults().CacheLag)
	}
	w.behind++
	w.deliver(w.watches[changed.object().kind.Name], lag, func() {
		w.behind--
		w.cache.apply(changed)
		if w == w.workers[0] {
			w.wakeWorkflows(changed)
		}
	})
}

// crashBy kills the process with some probability. Its tasks end where they stand, and Temporal starts them again.
func (w *worker) crashBy(probability float64) {
	if !w.chance(probability) {
		return
	}
	w.logf("%s crashes", w.name)
	for _, t := range w.tasks {
		if t != w.current {
			t.stop()
		}
		w.after(2500*time.Millisecond, t.onTimeout)
	}
	w.tasks = nil
	panic(killed{})
}

// A workflow stands in for the dispatcher and for Temporal, for one object. It runs one activity at a time, on any worker.
type workflow struct {
	controller
	key reconcile.Key
	due func(*worker, context.Context, reconcile.Key) (reconcile.Due, error)
	// activity does the work, and direct, if there is one, does its safe part during an outage of Temporal.
	activity, direct func(*worker, context.Context, reconcile.Key) error

	running *task
	wakeAt  time.Time
	// waiting is true between an activity and the next look.
	waiting bool
	// retries counts the activities since the object last changed.
	retries int
}

func (c *Cluster) wakeWorkflows(changed change) {
	o := changed.object()
	if changed.was == nil && !slices.ContainsFunc(c.workflows[o.kind.Name], func(f *workflow) bool { return f.key.Name == o.view.GetName() }) {
		c.addWorkflow(o.kind, o.view.GetName())
	}
	// The real dispatcher knows which objects a change matters to. Here every change wakes nearly all.
	for _, kind := range []write.Kind{write.Rollout, write.TrafficRouting, c.Kind(), write.ConfigMap} {
		switch {
		case kind == write.TrafficRouting && slices.Contains([]write.Kind{write.Pod, write.ReplicaSet, write.Revision, c.Kind()}, o.kind):
		case kind == c.Kind() && !slices.Contains([]write.Kind{write.Rollout, write.ReplicaSet, write.Revision, c.Kind()}, o.kind):
		case kind == write.ConfigMap && slices.Contains([]write.Kind{write.TrafficRouting, write.Service, write.EndpointSlice, write.HTTPRoute}, o.kind):
		default:
			for _, f := range c.workflows[kind.Name] {
				f.retries = 0
				c.enqueue(&f.controller, 30*time.Millisecond)
			}
		}
	}
}

func (c *Cluster) addWorkflow(kind write.Kind, name string) {
	f := &workflow{key: reconcile.Key{Namespace: Namespace, Name: name}}
	switch kind {
	case write.ConfigMap:
		if name != app {
			return
		}
		// This stands for the Config workflow of the Rollout that has the same name.
		f.due, f.activity, f.direct = (*worker).configDue, (*worker).syncConfig, (*worker).syncConfig
	case write.Rollout:
		f.due, f.activity, f.direct = (*worker).rolloutDue, (*worker).advance, (*worker).keepRolloutSafe
	case write.TrafficRouting:
		f.due, f.activity, f.direct = (*worker).routesDue, (*worker).confirm, (*worker).keepRoutesSafe
	case c.Kind():
		f.due, f.activity = (*worker).revisionsDue, (*worker).syncRevisions
	default:
		return
	}
	f.sync = func() { c.dispatch(f) }
	c.workflows[kind.Name] = append(c.workflows[kind.Name], f)
}

func (c *Cluster) dispatch(f *workflow) {
	if f.running != nil || c.down {
		return
	}
	due, err := f.due(c.workers[0], context.Background(), f.key)
	must(nil, err)
	if !due.At.IsZero() && !due.At.Equal(f.wakeAt) {
		f.wakeAt = due.At
		c.at(due.At, f.sync)
	}
	work := f.activity
	if c.now.Before(c.outageUntil) {
		work = f.direct
	}
	if (!due.Now && !due.Lagging) || work == nil {
		return
	}
	w, t := c.workers[c.random.IntN(len(c.workers))], &task{}
	t.onTimeout = func() {
		if f.running == t {
			f.running, f.waiting = nil, true
			// Work that stays due is looked at again, later each time.
			c.after(min(10*time.Millisecond<<min(f.retries, 11), 15*time.Second), func() {
				f.waiting = false
				f.sync()
			})
			f.retries++
		}
	}
	f.running, w.tasks = t, append(w.tasks, t)
	c.start(t, func() {
		if err := work(w, context.Background(), f.key); err != nil {
			c.logf("%s fails: %v", w.name, err)
		}
		w.tasks = slices.DeleteFunc(w.tasks, func(other *task) bool { return other == t })
		t.onTimeout()
	})
}

// runBesideWorkflows does the safe part of every workflow's work at once, as the dispatcher does for an abort or an overdue task.
func (c *Cluster) runBesideWorkflows() {
	if c.down {
		return
	}
	for _, f := range slices.Concat(c.workflows[write.Rollout.Name], c.workflows[write.TrafficRouting.Name], c.workflows[write.ConfigMap.Name]) {
		w, t := c.workers[0], &task{onTimeout: func() {}}
		w.tasks = append(w.tasks, t)
		c.start(t, func() {
			_ = f.direct(w, context.Background(), f.key)
			w.tasks = slices.DeleteFunc(w.tasks, func(other *task) bool { return other == t })
		})
	}
}

// StopTemporal makes an outage. Meanwhile no release moves on.
func (c *Cluster) StopTemporal(d time.Duration) {
	c.logf("Temporal is down for %s", d)
	c.outageUntil = c.now.Add(d)
	c.after(d, func() {
		for _, f := range c.allWorkflows() {
			c.dispatch(f)
		}
	})
}

// StopWorkers kills every worker. None runs until StartWorkers.
func (c *Cluster) StopWorkers() {
	c.logf("The workers go down")
	c.down = true
	for _, w := range c.workers {
		for _, t := range w.tasks {
			t.stop()
			t.onTimeout()
		}
		w.tasks = nil
	}
}

// StartWorkers ends what StopWorkers has begun.
func (c *Cluster) StartWorkers() {
	c.logf("The workers are back")
	c.down = false
	for _, f := range c.allWorkflows() {
		c.dispatch(f)
	}
}

func (c *Cluster) allWorkflows() []*workflow {
	return slices.Concat(c.workflows[write.Rollout.Name], c.workflows[write.TrafficRouting.Name], c.workflows[c.Kind().Name], c.workflows[write.ConfigMap.Name])
}

func (w *worker) rolloutDue(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	return w.rollouts.Due(ctx, key)
}

// advance ends, as an activity does, when the release has left its part or its step.
func (w *worker) advance(ctx context.Context, key reconcile.Key) error {
	part := func(rollout *v1alpha1.Rollout) string {
		if rollout == nil || !rollout.Status.Release.Active() {
			return ""
		}
		return fmt.Sprint(rollout.Status.Release.ID, release.PartOf(rollout.Status.Release.Position()), rollout.Status.Release.Step)
	}
	from := part(viewOf[*v1alpha1.Rollout](w.api.get(write.Rollout, key.Name)))
	_, _, err := w.rollouts.Converge(ctx, key, state.Everything, func(rollout *v1alpha1.Rollout) bool { return part(rollout) != from })
	return err
}

func (w *worker) keepRolloutSafe(ctx context.Context, key reconcile.Key) error {
	if w.now.Before(w.outageUntil) {
		return w.rollouts.ReconcileDuringOutage(ctx, key)
	}
	return w.rollouts.ReconcileDirect(ctx, key)
}

func (w *worker) routesDue(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	return w.routes.Due(ctx, key)
}

func (w *worker) confirm(ctx context.Context, key reconcile.Key) error {
	_, err := w.routes.Confirm(ctx, key, routes.Poll{Limit: 10 * time.Second})
	return err
}

func (w *worker) keepRoutesSafe(ctx context.Context, key reconcile.Key) error {
	return w.routes.ReconcileDirect(ctx, key)
}

func (w *worker) revisionsDue(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	return w.revisions.Due(ctx, key)
}

func (w *worker) syncRevisions(ctx context.Context, key reconcile.Key) error {
	_, err := w.revisions.Sync(ctx, key)
	return err
}

func (w *worker) configDue(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	return w.configs.Due(ctx, key)
}

func (w *worker) syncConfig(ctx context.Context, key reconcile.Key) error {
	return w.configs.ReconcileDirect(ctx, key)
}
