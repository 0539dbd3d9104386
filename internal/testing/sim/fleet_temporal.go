package sim

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/write"
)

// temporal stands in for Temporal and for the Fleet workflow's own code. The decisions are those of the product's Exchange.
type temporal struct {
	// run is the workflow's, if one is running.
	run *fleetRun
	// hubDown is true while the hub has no worker.
	hubDown bool
	// waiting holds the activities whose worker is away, and tasks all that have been started.
	waiting []*activity
	tasks   []*task
	// LateVisits is the probability that a visit is made once more, up to a few minutes later, as by an activity that was thought lost.
	LateVisits float64
	// Visits counts those that have been sent.
	Visits int
}

// fleetRun is one run of the Fleet workflow.
type fleetRun struct {
	exchange *fleet.Exchange
	// inbox holds the signals and results that the workflow has yet to see.
	inbox    []func()
	visits   map[v1alpha1.ClusterName]*activity
	planning bool
	at       fleet.Progress

	plannedAt, timerAt time.Time
}

// activity is tried until it succeeds, or is no longer wanted.
type activity struct {
	run *fleetRun
	// available reports whether a worker can take it.
	available func() bool
	work      func() error
	ended     bool
}

// signal delivers a signal, and starts the workflow if it is not running.
func (f *Fleet) signal(receive func(*fleet.Exchange)) {
	if f.run == nil {
		f.startRun(fleet.Carried{})
	}
	run := f.run
	f.deliverTo(run, func() { receive(run.exchange) })
}

func (f *Fleet) startRun(carried fleet.Carried) {
	f.run = &fleetRun{exchange: fleet.NewExchange(carried), visits: map[v1alpha1.ClusterName]*activity{}}
}

func (f *Fleet) deliverTo(run *fleetRun, receive func()) {
	run.inbox = append(run.inbox, receive)
	f.after(f.upTo(20*time.Millisecond), f.step)
}

func (f *Fleet) wake() {
	if !f.hubDown {
		f.signal((*fleet.Exchange).Wake)
	}
}

func (s *Site) reachable() bool { return !s.down && !s.cutOff }

func (s *Site) signal() {
	if s.reachable() {
		s.fleet.signal(func(x *fleet.Exchange) { x.Changed(v1alpha1.ClusterName(s.Name)) })
	}
}

// fleetChanged stands in for the hub's dispatcher.
func (f *Fleet) fleetChanged(changed change) {
	if changed.object().kind != write.Fleet {
		return
	}
	f.checkFleet(changed)
	if changed.by == user {
		f.after(f.upTo(50*time.Millisecond), f.wake)
	}
	if changed.is == nil && !f.hubDown {
		for _, c := range viewOf[*v1alpha1.Fleet](changed.was).Status.Clusters {
			f.signal(func(x *fleet.Exchange) { x.Changed(c.Name) })
		}
	}
}

// step is one task of the workflow.
func (f *Fleet) step() {
	run := f.run
	if run == nil || f.hubDown {
		return
	}
	for len(run.inbox) > 0 {
		receive := run.inbox[0]
		run.inbox = run.inbox[1:]
		receive()
	}
	x := run.exchange
	if run.planning {
		return
	}
	if f.Hub.faults() != (Faults{}) && f.chance(0.02) {
		f.Hub.logf("The workflow continues as new")
		f.startRun(x.Carry())
		f.after(f.upTo(time.Second), f.step)
		return
	}
	for _, request := range x.Visits(f.now) {
		f.visit(run, request)
	}
	if x.Ready(f.now) {
		f.plan(run)
		return
	}
	deadline := x.Deadline(f.now)
	if idleAt := run.plannedAt.Add(time.Minute); run.at.Stage == v1alpha1.FleetFinished {
		if !f.now.Before(idleAt) && x.Quiet(f.now) {
			f.run = nil
			return
		}
		if idleAt.After(f.now) && (deadline.IsZero() || idleAt.Before(deadline)) {
			deadline = idleAt
		}
	}
	if !deadline.IsZero() && (!run.timerAt.After(f.now) || deadline.Before(run.timerAt)) {
		run.timerAt = deadline
		f.at(deadline, f.step)
	}
}

func (f *Fleet) plan(run *fleetRun) {
	seen := run.exchange.Observe(f.now)
	a := &activity{run: run, available: func() bool { return !f.hubDown }}
	a.work = func() error {
		directive, err := f.hub.Advance(context.Background(), reconcile.Key{Namespace: Namespace, Name: fleetName}, seen)
		if err == nil && a.finish() {
			f.deliverTo(run, func() {
				// The workflow takes every signal of a task before it acts on a result.
				run.inbox = append(run.inbox, func() {
					run.exchange.Follow(directive, f.now)
					run.planning, run.at, run.plannedAt = false, directive.Progress, f.now
				})
			})
		}
		return err
	}
	run.planning = true
	f.schedule(a)
}

func (f *Fleet) visit(run *fleetRun, request fleet.Request) {
	if last := run.visits[request.Cluster]; last != nil {
		last.ended = true
	}
	f.Visits++
	at := slices.IndexFunc(f.Sites, func(s *Site) bool { return s.Name == string(request.Cluster) })
	a := &activity{run: run, available: func() bool { return at >= 0 && f.Sites[at].reachable() }}
	a.work = func() error {
		site := f.Sites[at]
		if f.chance(f.LateVisits) {
			f.after(f.upTo(3*time.Minute), func() { site.Deliver(request) })
		}
		report, err := site.visitor.Visit(context.Background(), request)
		if err == nil && !site.reachable() {
			err = errTimeout
		}
		if err == nil && a.finish() {
			f.deliverTo(run, func() {
				if run.visits[request.Cluster] == a {
					run.exchange.Answer(report, f.now)
				}
			})
		}
		return err
	}
	run.visits[request.Cluster] = a
	f.schedule(a)
}

// Deliver makes a visit whose answer nobody waits for.
func (s *Site) Deliver(request fleet.Request) {
	if !s.down {
		s.fleet.startTask(func() { _, _ = s.visitor.Visit(context.Background(), request) }, func() {})
	}
}

// finish reports whether this is the attempt whose result counts.
func (a *activity) finish() bool {
	first := !a.ended
	a.ended = true
	return first
}

// schedule starts an attempt once a worker can take it, and another if that fails, hangs or dies.
func (f *Fleet) schedule(a *activity) {
	f.after(f.upTo(20*time.Millisecond), func() {
		switch {
		case a.ended || a.run != f.run:
		case !a.available():
			f.waiting = append(f.waiting, a)
		default:
			retried := false
			retry := func() {
				if !retried {
					retried = true
					f.schedule(a)
				}
			}
			f.startTask(func() {
				defer f.after(2500*time.Millisecond, retry)
				_ = a.work()
			}, retry)
		}
	})
}

func (f *Fleet) startTask(work, onTimeout func()) {
	t := &task{onTimeout: onTimeout}
	f.tasks = append(f.tasks, t)
	f.start(t, func() {
		work()
		f.tasks = slices.DeleteFunc(f.tasks, func(other *task) bool { return other == t })
	})
}

// resume hands out what has waited for a worker.
func (f *Fleet) resume() {
	waiting := f.waiting
	f.waiting = nil
	for _, a := range waiting {
		f.schedule(a)
	}
	f.after(0, f.step)
}

// siteConnection takes a visit's writes to the Cluster of the service that they name.
type siteConnection struct {
	dynamic.NamespaceableResourceInterface
	site *Site
}

// Resource implements dynamic.Interface.
func (c siteConnection) Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return c
}

func (c siteConnection) Namespace(string) dynamic.ResourceInterface { return c }

func (c siteConnection) UpdateStatus(ctx context.Context, body *unstructured.Unstructured, options metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	service := body.GetName()
	body.SetName(app)
	stored, err := connection{worker: c.site.fleet.Member(c.site.Name, service).workers[0], kind: write.Rollout}.UpdateStatus(ctx, body, options)
	if stored != nil {
		stored.Object = merge(stored.Object, fields{"metadata": fields{"name": service}})
	}
	return stored, err
}

// asJSON returns a patch as an API server would receive it.
func asJSON(patch write.Fields) (received fields) {
	encoded, err := json.Marshal(patch)
	must(nil, err)
	must(nil, json.Unmarshal(encoded, &received))
	return received
}
