// Package distributions is the controller that sums distribution reports up in the Reconciled condition of the resources that they list.
package distributions

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

// maxWriters is how many conditions are written at once.
const maxWriters = 16

// Controller reconciles the conditions of a namespace's resources. Its keys have a namespace and no name.
type Controller struct {
	reconcile.Kube
	// ReportsStaleAfter is how long a distribution report counts without being written again.
	ReportsStaleAfter time.Duration
	Waiters           reconcile.Waiters
}

// Result counts the resources whose condition Reconcile has written.
type Result struct {
	Written int `json:"written,omitempty"`
}

// update is the write of one resource's condition.
type update struct {
	resource *ack.Resource
	request  write.Request
}

// Due decides on the cache alone whether a namespace needs its workflow.
func (c *Controller) Due(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	updates, expiresAt, err := c.plan(ctx, key.Namespace)
	return reconcile.Due{Now: len(updates) > 0, At: expiresAt}, err
}

// Reconcile writes the Reconciled condition of a namespace's resources, where it has changed.
func (c *Controller) Reconcile(ctx context.Context, key reconcile.Key) (result Result, _ error) {
	updates, _, firstErr := c.plan(ctx, key.Namespace)
	for chunk := range slices.Chunk(updates, maxWriters) {
		var writes []write.Request
		for _, u := range chunk {
			writes = append(writes, u.request)
		}
		for i, err := range c.ApplyEach(ctx, writes) {
			if kube.Outdated(err) {
				err = c.Retry(ctx, reconcile.MaxPasses, func() error { return c.reconcileLive(ctx, chunk[i].resource) })
			}
			if err == nil {
				result.Written++
			}
			firstErr = cmp.Or(firstErr, err)
		}
	}
	return result, firstErr
}

// ReconcileDirect tallies without Temporal, because Istio reports for only a minute that it has finished with an abort.
func (c *Controller) ReconcileDirect(ctx context.Context, key reconcile.Key) error {
	_, err := c.Reconcile(ctx, key)
	return err
}

// plan returns the writes that the cache calls for, and the time at which the first report goes stale.
func (c *Controller) plan(ctx context.Context, namespace string) (updates []update, expiresAt time.Time, _ error) {
	reports, err := c.Cache.LiveReports(ctx, c.ReportsStaleAfter, c.Now())
	if err != nil {
		return nil, expiresAt, err
	}
	routings, err := c.Cache.Routings.List(ctx, namespace, nil)
	if err != nil {
		return nil, expiresAt, err
	}
	// A panic on one resource must not keep the others of its namespace from getting their conditions.
	for _, routing := range routings {
		c.Cache.Panics.Contain(write.TrafficRouting.Name, reconcile.Key{Namespace: namespace, Name: routing.Name}.String(), func() {
			if request := traffic.SetReconciled(routing, reports, c.Cache.Subscribers, c.Now()); request != nil {
				updates = append(updates, update{resource: ack.ResourceOf(routing), request: *request})
			}
		})
	}
	for _, reader := range c.Cache.IstioResources {
		resources, err := reader.List(ctx, namespace, nil)
		if err != nil {
			return nil, expiresAt, err
		}
		for _, resource := range slices.DeleteFunc(resources, func(r *ack.Resource) bool { return !reports.Counts(r) }) {
			c.Cache.Panics.Contain(resource.Kind.Name, reconcile.Key{Namespace: namespace, Name: resource.Name}.String(), func() {
				if request := reports.Reconcile(resource, nil, c.Now()); request != nil {
					updates = append(updates, update{resource: resource, request: *request})
				}
			})
		}
	}
	return updates, reports.ExpiresAt, nil
}

// reconcileLive reads a resource from the API server, and writes what it and the reports now call for.
func (c *Controller) reconcileLive(ctx context.Context, stale *ack.Resource) error {
	reports, err := c.Cache.LiveReports(ctx, c.ReportsStaleAfter, c.Now())
	if err != nil {
		return err
	}
	var request *write.Request
	if stale.Kind == write.TrafficRouting {
		routing, err := c.Client.Live.Routings.Get(ctx, stale.Namespace, stale.Name)
		if routing == nil {
			return err
		}
		request = traffic.SetReconciled(routing, reports, c.Cache.Subscribers, c.Now())
	} else {
		resource, err := c.Client.Live.IstioResources[stale.Kind].Get(ctx, stale.Namespace, stale.Name)
		if resource == nil || !reports.Counts(resource) {
			return err
		}
		request = reports.Reconcile(resource, nil, c.Now())
	}
	if request == nil {
		return nil
	}
	return c.ApplyEach(ctx, []write.Request{*request})[0]
}
