package activities

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

// Distributions holds the activity of the Distribution workflow. Its keys have a namespace and no name.
type Distributions struct {
	*Cluster
	Waiters reconcile.Waiters
}

// Distributed counts the resources whose condition TallyReports has written.
type Distributed struct {
	Written int `json:"written,omitempty"`
}

// TallyReports writes the Reconciled condition of a namespace's resources, where it has changed.
func (d *Distributions) TallyReports(ctx context.Context, key Key) (Distributed, error) {
	defer heartbeat(ctx)()
	leave := d.Waiters.Watch(key).Close
	defer leave(false)
	return d.tally(ctx, key)
}

// KeepSafe tallies without Temporal: Istio tells for only a minute that it has finished with an abort. It is not an activity.
func (d *Distributions) KeepSafe(ctx context.Context, key Key) error {
	_, err := d.tally(ctx, key)
	return err
}

func (d *Distributions) tally(ctx context.Context, key Key) (Distributed, error) {
	var done Distributed
	resources, _, err := d.outdated(ctx, key)
	for chunk := range slices.Chunk(resources, writers) {
		var writes []write.Request
		for _, resource := range chunk {
			writes = append(writes, resource.write)
		}
		for i, result := range d.ApplyEach(ctx, writes) {
			for pass := 0; kube.Outdated(result) && pass < maxPasses; pass++ {
				result = cmp.Or(breathe(ctx, pass), d.retry(ctx, chunk[i].Resource))
			}
			if err = cmp.Or(err, result); result == nil {
				done.Written++
			}
		}
	}
	return done, err
}

// retry reads a resource and the reports again, and writes what they now call for.
func (d *Distributions) retry(ctx context.Context, stale *ack.Resource) error {
	board, err := d.Cache.LiveReports(ctx, d.ReportsStaleAfter, time.Now())
	if err != nil {
		return err
	}
	var request *write.Request
	if stale.Kind == write.TrafficRouting {
		routing, err := d.Client.Live.Routings.Get(ctx, stale.Namespace, stale.Name)
		if routing == nil {
			return err
		}
		request = d.reconcileRouting(board, routing)
	} else {
		resource, err := d.Client.Live.IstioResources[stale.Kind].Get(ctx, stale.Namespace, stale.Name)
		if resource == nil || !board.Counts(resource) {
			return err
		}
		request = board.Reconcile(resource, nil, time.Now())
	}
	if request == nil {
		return nil
	}
	return d.ApplyEach(ctx, []write.Request{*request})[0]
}

// Due decides on the cache alone whether a namespace needs its workflow. It is not an activity.
func (d *Distributions) Due(ctx context.Context, key Key) (reconcile.Due, error) {
	resources, board, err := d.outdated(ctx, key)
	return reconcile.Due{Now: len(resources) > 0, At: board.ExpiresAt}, err
}

type outdatedResource struct {
	*ack.Resource
	write write.Request
}

func (d *Distributions) outdated(ctx context.Context, key Key) (all []outdatedResource, _ ack.ReportSet, _ error) {
	board, err := d.Cache.LiveReports(ctx, d.ReportsStaleAfter, time.Now())
	if err != nil {
		return nil, board, err
	}
	routings, err := d.Cache.Routings.List(ctx, key.Namespace, nil)
	if err != nil {
		return nil, board, err
	}
	// A panic on one resource leaves the others of its namespace their conditions.
	for _, routing := range routings {
		d.Cache.Panics.Contain(write.TrafficRouting.Name, Key{Namespace: key.Namespace, Name: routing.Name}.String(), func() {
			if write := d.reconcileRouting(board, routing); write != nil {
				all = append(all, outdatedResource{ack.ResourceOf(routing), *write})
			}
		})
	}
	for _, reader := range d.Cache.IstioResources {
		resources, err := reader.List(ctx, key.Namespace, nil)
		if err != nil {
			return nil, board, err
		}
		for _, resource := range slices.DeleteFunc(resources, func(r *ack.Resource) bool { return !board.Counts(r) }) {
			d.Cache.Panics.Contain(resource.Kind.Name, Key{Namespace: key.Namespace, Name: resource.Name}.String(), func() {
				if write := board.Reconcile(resource, nil, time.Now()); write != nil {
					all = append(all, outdatedResource{resource, *write})
				}
			})
		}
	}
	return all, board, nil
}

func (d *Distributions) reconcileRouting(board ack.ReportSet, routing *v1alpha1.TrafficRouting) *write.Request {
	resource, audiences := ack.ResourceOf(routing), traffic.Audiences(routing)
	if len(audiences)+len(resource.Conditions) == 0 && !board.Counts(resource) {
		return nil
	}
	var clients []ack.Answer
	for _, audience := range audiences {
		audience.Subscribers = d.Cache.Subscribers(routing.Namespace, audience.Service)
		clients = append(clients, board.Clients(routing, audience)...)
	}
	return board.Reconcile(resource, clients, time.Now())
}
