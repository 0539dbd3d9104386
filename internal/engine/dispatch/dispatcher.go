// Package dispatch turns changes in the cluster into signals for workflows.
//
// It coalesces: a key waits in the queue once, however often it changes, and has
// one signal in flight at most. It signals only when the cache shows that there
// is something to do, and keeps looking until there no longer is. That second
// look is what recovers from a failed activity, a terminated workflow and the
// loss of Temporal's database.
package dispatch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.uber.org/zap"
	"k8s.io/client-go/util/workqueue"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/autoscalers"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/engine/rollouts"
	"sluice.dev/sluice/internal/engine/routes"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/dataplane"
	"sluice.dev/sluice/workflows"
)

const (
	senders       = 8
	signalTimeout = 2 * time.Second
	// busyInterval is how soon to look again at a key that an activity is at work on.
	busyInterval = 50 * time.Millisecond
	// headStart is how long a signal, or the express lane, has a key to itself.
	headStart = 150 * time.Millisecond
	// demandDelay gathers the changes that come together before an HPA's demand is measured.
	demandDelay = time.Second
	// timerGrace lets a workflow's own timer fire before the dispatcher steps in.
	timerGrace = 1500 * time.Millisecond
)

// area is one kind of object that has a workflow.
type area struct {
	name    string
	lane    workflows.TaskQueue
	waiters *reconcile.Waiters
	due     func(context.Context, activities.Key) (reconcile.Due, error)
	// keepSafe, if any, does what cannot wait for Temporal.
	keepSafe func(context.Context, activities.Key) error
	// stall, if any, tells the object's owner of a panic.
	stall func(context.Context, activities.Key, *panics.Error) error
	// workflow returns the ID, function and input of the workflow to wake.
	workflow func(activities.Key, reconcile.Due) (id string, function, input any)
}

type item struct {
	area *area
	key  activities.Key
}

type queues struct {
	normal, express workqueue.TypedRateLimitingInterface[item]
	// demand holds HPAs. It is apart from the others because a metrics API may be slow.
	demand workqueue.TypedRateLimitingInterface[item]
	// overdue counts the items that have come back to normal more than once.
	overdue atomic.Int32
	wakes   wakes
}

// retry has an item looked at again, later each time.
func (q *queues) retry(next item) {
	if q.normal.AddRateLimited(next); q.normal.NumRequeues(next) == 2 {
		q.overdue.Add(1)
	}
}

func (q *queues) forget(next item) {
	if q.normal.NumRequeues(next) >= 2 {
		q.overdue.Add(-1)
	}
	q.normal.Forget(next)
}

// Dispatcher wakes workflows.
type Dispatcher struct {
	temporal client.Client
	names    workflows.ClusterName
	cache    *kube.Cache
	log      *zap.Logger
	panics   *panics.Log
	signals  *prometheus.CounterVec

	events       reconcile.EventRecorder
	mesh         *dataplane.Index
	proxies      *activities.Gateways
	pollInterval time.Duration

	rollouts, routings, revisions, components, dataplanes, distributions, gateways, analyses, notifications *area

	// aborts and withdrawals are rollouts and routings in the express lane.
	aborts, withdrawals *area
	// unreachable and undelivered are the Rollouts' keepSafe, and say in status why releases stand still.
	unreachable, undelivered func(context.Context, activities.Key) error
	// followLagging asks the proxies of a TrafficRouting that have lagged for long.
	followLagging func(context.Context, activities.Key, *reconcile.Watch) error
	intakes       map[workflows.TaskQueue]*intake
	// underWay asks the API server, not the cache, about a release.
	underWay func(ctx context.Context, key activities.Key, release string) bool

	// autoscalers has no workflow.
	autoscalers *area

	// queues is set while this worker leads.
	queues atomic.Pointer[queues]
	// outage is true while Temporal does not answer. A signal that fails raises doubt.
	outage atomic.Bool
	doubt  chan struct{}
	pinged atomic.Pointer[error]
	// releases holds the ID of the release last seen under way, by Rollout's key.
	releases sync.Map
}

// Config is what a Dispatcher works with.
type Config struct {
	Temporal client.Client
	Cluster  workflows.ClusterName
	Cache    *kube.Cache
	Events   reconcile.EventRecorder
	Log      *zap.Logger
	activities.Set
	Autoscalers *autoscalers.Controller
	// These have a client of their own, so that nothing else uses up an abort's rate limit.
	ExpressRollouts *rollouts.Controller
	ExpressRoutes   *routes.Controller
	Metrics         prometheus.Registerer
	// PollInterval is how often the instances of GatewayProxies are looked at.
	PollInterval time.Duration
	// Concurrency is how many activities this process runs at once in each lane.
	Concurrency int
}

// New returns a Dispatcher that follows the cache. From then on it tells this
// process's activities of changes; it wakes workflows only during Lead.
func New(config Config) (*Dispatcher, error) {
	d := &Dispatcher{
		temporal: config.Temporal, names: config.Cluster, cache: config.Cache, log: config.Log, panics: config.Cache.Panics,
		events: config.Events, mesh: config.Dataplanes.Index, proxies: config.Gateways, pollInterval: config.PollInterval,
		rollouts:      &area{"Rollout", workflows.ReleasesQueue, &config.Rollouts.Waiters, config.Rollouts.Due, config.Rollouts.ReconcileDirect, config.Rollouts.Stall, rolloutWorkflow(config.Cluster)},
		routings:      &area{"TrafficRouting", workflows.RoutingQueue, &config.Routings.Waiters, config.Routings.Due, config.Routings.ReconcileDirect, config.Routings.Stall, byKey(config.Cluster.TrafficRoutingID, workflows.TrafficRouting)},
		revisions:     &area{"Deployment", workflows.ReleasesQueue, &config.Revisions.Waiters, config.Revisions.Due, nil, config.Revisions.Stall, revisionWorkflow(config.Cluster, workflows.OwnerDeployment)},
		components:    &area{"Component", workflows.ReleasesQueue, &config.Components.Waiters, config.Components.Due, nil, config.Components.Stall, revisionWorkflow(config.Cluster, workflows.OwnerComponent)},
		dataplanes:    &area{"Dataplane", workflows.MeshQueue, &config.Dataplanes.Waiters, config.Dataplanes.Due, config.Dataplanes.ReconcileDirect, nil, byKey(config.Cluster.DataplaneSyncID, workflows.DataplaneSync)},
		distributions: &area{"Distribution", workflows.MeshQueue, &config.Distributions.Waiters, config.Distributions.Due, config.Distributions.ReconcileDirect, nil, byKey(config.Cluster.DistributionID, workflows.Distribution)},
		gateways:      &area{"GatewayProxy", workflows.RoutingQueue, &config.Gateways.Waiters, config.Gateways.Due, config.Gateways.ReconcileDirect, config.Gateways.Stall, byKey(config.Cluster.GatewaySyncID, workflows.GatewaySync)},
		analyses:      &area{"Analysis", workflows.ReleasesQueue, &config.Analyses.Waiters, config.Analyses.Due, config.Analyses.ReconcileDirect, config.Analyses.Stall, byKey(config.Cluster.AnalysisID, workflows.Analysis)},
		notifications: &area{"Notification", workflows.ReleasesQueue, &config.Notifications.Waiters, config.Notifications.Due, nil, config.Notifications.Stall, byKey(config.Cluster.NotificationID, workflows.Notification)},
		aborts:        &area{name: "Rollout", waiters: &config.Rollouts.Waiters, stall: config.Rollouts.Stall, keepSafe: config.ExpressRollouts.ReconcileDirect},
		withdrawals:   &area{name: "TrafficRouting", waiters: &config.Routings.Waiters, stall: config.Routings.Stall, keepSafe: config.ExpressRoutes.ReconcileDirect},
		unreachable:   config.Rollouts.ReconcileDuringOutage, undelivered: config.Rollouts.ReconcileWithoutTasks, followLagging: config.Routings.FollowLagging,
		intakes: map[workflows.TaskQueue]*intake{}, doubt: make(chan struct{}, 1), underWay: config.Rollouts.UnderWay,
	}
	for _, lane := range workflows.TaskQueues {
		d.intakes[lane] = &intake{slots: config.Concurrency, last: time.Now()}
	}
	d.autoscalers = &area{name: "HorizontalPodAutoscaler", keepSafe: config.Autoscalers.ReconcileDirect}
	d.registerMetrics(config.Metrics)
	return d, d.cache.OnChange(d.changed)
}

func byKey(id func(activities.Key) string, function any) func(activities.Key, reconcile.Due) (string, any, any) {
	return func(key activities.Key, _ reconcile.Due) (string, any, any) { return id(key), function, key }
}

func rolloutWorkflow(cluster workflows.ClusterName) func(activities.Key, reconcile.Due) (string, any, any) {
	return func(key activities.Key, due reconcile.Due) (id string, function, input any) {
		if due.Release == "" {
			return cluster.RolloutID(key), workflows.Rollout, key
		}
		release := activities.ReleaseKey{Key: key, Release: due.Release}
		return cluster.ReleaseID(release), workflows.Release, release
	}
}

func revisionWorkflow(cluster workflows.ClusterName, kind string) func(activities.Key, reconcile.Due) (string, any, any) {
	return func(key activities.Key, _ reconcile.Due) (id string, function, input any) {
		history := workflows.HistoryKey{Kind: kind, Key: key}
		return cluster.RevisionID(history), workflows.Revision, history
	}
}

// Lead wakes workflows until the context ends.
func (d *Dispatcher) Lead(ctx context.Context) {
	q := newQueues()
	d.queues.Store(q)
	defer d.queues.CompareAndSwap(q, nil)
	// What the last leader had queued is gone with it.
	d.Resync()

	direct := func(next item) { _ = d.contain(ctx, next, func() { d.direct(ctx, next, next.area.keepSafe) }) }
	var running sync.WaitGroup
	running.Go(func() { d.pollGateways(ctx) })
	running.Go(func() { d.watchTemporal(ctx) })
	running.Go(func() { d.checkTemporal(ctx) })
	for range senders {
		running.Go(func() {
			drain(ctx, q.normal, func(next item) {
				if d.contain(ctx, next, func() { d.handle(ctx, q, next) }) != nil {
					// No workflow is woken for it, so no task is missed. The cause may go with a change that marks nothing.
					q.wakes.forget(next)
					q.retry(next)
				}
			})
		})
		running.Go(func() { drain(ctx, q.express, direct) })
	}
	running.Go(func() { drain(ctx, q.demand, direct) })
	<-ctx.Done()
	q.shutDown()
	running.Wait()
}

func newQueues() *queues {
	return &queues{normal: newQueue(), express: newQueue(), demand: newQueue(), wakes: wakes{items: map[item]wake{}}}
}

func (q *queues) shutDown() {
	q.normal.ShutDown()
	q.express.ShutDown()
	q.demand.ShutDown()
}

func newQueue() workqueue.TypedRateLimitingInterface[item] {
	return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[item](time.Second, 15*time.Second))
}

func drain(ctx context.Context, queue workqueue.TypedInterface[item], handle func(item)) {
	for next, closed := queue.Get(); !closed; next, closed = queue.Get() {
		if ctx.Err() == nil {
			handle(next)
		}
		queue.Done(next)
	}
}

func (d *Dispatcher) mark(area *area, namespace, name string) {
	if !d.cache.Scope.Covers(namespace) {
		return
	}
	key := activities.Key{Namespace: namespace, Name: name}
	area.waiters.Notify(key)
	if q := d.queues.Load(); q != nil {
		q.normal.Add(item{area, key})
	}
}

func (d *Dispatcher) logOf(next item) *zap.Logger {
	return d.log.With(zap.String("kind", next.area.name), zap.Stringer("object", next.key))
}

func (d *Dispatcher) handle(ctx context.Context, q *queues, next item) {
	// An activity may run for minutes, and others wait to hear that it has been delivered.
	if next.area.waiters.Busy(next.key) && !q.wakes.undelivered(next) {
		q.normal.AddAfter(next, busyInterval)
		return
	}
	due, err := next.area.due(ctx, next.key)
	if err != nil {
		d.logOf(next).Error("Cannot tell what is due", zap.Error(err))
		q.retry(next)
		return
	}
	if next.area == d.rollouts {
		d.dismissRelease(ctx, next.key, due.Release)
	}
	outage, tasks := d.outage.Load(), timely
	if outage {
		q.wakes.forget(next)
	} else {
		tasks = d.trace(ctx, q, next, due)
	}
	switch rollout := next.area == d.rollouts; {
	case rollout && outage && (due.Now || due.Release != ""):
		d.strand(ctx, next, d.unreachable)
	case rollout && (tasks == undelivered || d.lacksHelp(q, next.key)):
		d.strand(ctx, next, d.undelivered)
	case due.Lagging:
		d.outwait(ctx, next)
	case due.Now && (outage || tasks == undelivered || !d.signal(ctx, next, due) || tasks == overdue):
		d.direct(ctx, next, next.area.keepSafe)
	}
	if due.Now || due.Lagging || tasks != timely {
		q.retry(next)
	} else {
		q.forget(next)
	}
	if !due.At.IsZero() {
		q.normal.AddAfter(next, time.Until(due.At)+timerGrace)
	}
}

// dismissRelease wakes the workflow of a release that has ended, in case that
// happened without it, as when a Rollout's finalizer is removed by hand.
func (d *Dispatcher) dismissRelease(ctx context.Context, key activities.Key, current string) {
	last, _ := d.releases.LoadAndDelete(key)
	if current != "" {
		d.releases.Store(key, current)
	}
	if ended, _ := last.(string); ended != "" && ended != current {
		time.AfterFunc(timerGrace, func() {
			ctx, cancel := context.WithTimeout(ctx, signalTimeout)
			defer cancel()
			// Nearly always the workflow has ended too, and is not found.
			_ = d.temporal.SignalWorkflow(ctx, d.names.ReleaseID(activities.ReleaseKey{Key: key, Release: ended}), "", workflows.SignalWake, nil)
		})
	}
}

func (d *Dispatcher) signal(parent context.Context, next item, due reconcile.Due) (sent bool) {
	ctx, cancel := context.WithTimeout(parent, signalTimeout)
	defer cancel()
	next.area.waiters.Reserve(next.key, headStart)
	err := d.signalWithStart(ctx, next, due)
	switch {
	case err == nil:
		d.signals.WithLabelValues(next.area.name, "sent").Inc()
	case parent.Err() == nil:
		d.signals.WithLabelValues(next.area.name, "failed").Inc()
		d.logOf(next).Warn("Cannot wake a workflow", zap.Error(err))
		d.raiseDoubt()
	}
	return err == nil
}

// signalWithStart signals an item's workflow, and starts it if it is not running.
func (d *Dispatcher) signalWithStart(ctx context.Context, next item, due reconcile.Due) error {
	id, function, input := next.area.workflow(next.key, due)
	send := func(reuse enumspb.WorkflowIdReusePolicy) error {
		_, err := d.temporal.SignalWithStartWorkflow(ctx, id, workflows.SignalWake, nil, client.StartWorkflowOptions{
			ID: id, TaskQueue: d.names.QueueName(next.area.lane), WorkflowTaskTimeout: workflows.TaskTimeout, WorkflowIDReusePolicy: reuse,
		}, function, input)
		return err
	}
	if due.Release != "" {
		// The cache may not show yet that the release has ended, and an empty second run would hide the first in Temporal's UI.
		if err := send(enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY); !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
			return err
		}
		if !d.underWay(ctx, next.key, due.Release) {
			return nil
		}
	}
	return send(enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE)
}
