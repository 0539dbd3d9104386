// Package routes is the controller of TrafficRoutings: it writes their claims into routes, and asks the proxies to confirm them.
package routes

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/metrics"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// Controller reconciles TrafficRoutings.
type Controller struct {
	reconcile.Kube
	// Ask puts a question to one proxy.
	Ask     func(context.Context, traffic.Question) traffic.Reply
	Metrics *metrics.Recorder
	// ReportsStaleAfter is how long a distribution report counts without being written again.
	ReportsStaleAfter time.Duration
	Waiters           reconcile.Waiters

	// polls counts the calls that are asking proxies.
	polls atomic.Int32
}

// ReconcileDirect writes the routes without Temporal, and asks no proxy.
func (c *Controller) ReconcileDirect(ctx context.Context, key reconcile.Key) error {
	_, err := c.render(ctx, key)
	return err
}

// Stall withdraws a TrafficRouting's tally after a panic, and says why.
func (c *Controller) Stall(ctx context.Context, key reconcile.Key, cause *panics.Error) error {
	routing, err := c.Cache.Routings.Get(ctx, key.Namespace, key.Name)
	if routing != nil {
		_, err = c.store(ctx, routing, traffic.Failed(routing, cause))
	}
	return err
}

func (c *Controller) store(ctx context.Context, routing *v1alpha1.TrafficRouting, status v1alpha1.TrafficRoutingStatus) (*v1alpha1.TrafficRouting, error) {
	if equality.Semantic.DeepEqual(routing.Status, status) {
		return routing, nil
	}
	next := *routing
	next.Status = status
	return kube.UpdateStatus(ctx, c.Client, write.TrafficRouting, &next)
}

// DueAfter is Due, but finds nothing due while the cache has yet to show a resourceVersion of the TrafficRouting.
func (c *Controller) DueAfter(ctx context.Context, key reconcile.Key, version string) (reconcile.Due, error) {
	if cached, _ := c.Cache.Routings.Get(ctx, key.Namespace, key.Name); cached != nil {
		if order, err := resourceversion.CompareResourceVersion(cached.ResourceVersion, version); err == nil && order < 0 {
			return reconcile.Due{}, nil
		}
	}
	return c.Due(ctx, key)
}

// Due decides on the cache alone whether a TrafficRouting needs its workflow.
func (c *Controller) Due(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	l, err := c.observe(ctx, c.Cache.View, key)
	if l.Routing != nil && c.unchangedForLong(l.Routing) && traffic.AwaitsReplies(l.probes, l.Routing.Status) {
		return reconcile.Due{Lagging: true}, err
	}
	return reconcile.Due{Now: l.Routing != nil && (l.unrendered() || !traffic.Settled(l.Snapshot, l.probes)), At: l.wakeAt()}, err
}

// observation is a snapshot and, unless its routes need a write first, whom to ask.
type observation struct {
	traffic.Snapshot
	rendering traffic.RenderPlan
	probes    traffic.ProbePlan
}

func (c *Controller) observe(ctx context.Context, view *kube.View, key reconcile.Key) (l observation, err error) {
	if l.Snapshot, err = c.snapshot(ctx, view, key); err != nil || l.Routing == nil {
		return observation{}, err
	}
	if l.rendering = traffic.Render(l.Snapshot, c.Now()); !l.unrendered() {
		l.probes, err = c.planProbes(ctx, view, l.Snapshot, l.rendering)
	}
	return l, err
}

func (l observation) unrendered() bool { return len(l.rendering.Writes) > 0 }

func (l observation) wakeAt() time.Time {
	if expiry := l.probes.ExpiresAt; l.rendering.WakeAt.IsZero() || (!expiry.IsZero() && expiry.Before(l.rendering.WakeAt)) {
		return expiry
	}
	return l.rendering.WakeAt
}

// predates reports whether the cache that gave this observation has yet to show what another has seen.
func (l observation) predates(other observation) bool {
	older := func(a, b metav1.Object) bool {
		return a.GetUID() == b.GetUID() && a.GetGeneration() < b.GetGeneration()
	}
	return older(l.Routing, other.Routing) || slices.ContainsFunc(other.Routes, func(seen *route.Route) bool {
		cached := route.Find(l.Routes, seen.Ref())
		return cached != nil && older(cached, seen)
	})
}
