// Package fleets holds the two controllers of Fleets. The Hub works in the cluster that has the Fleet, and Members in each
// cluster of its waves. Neither can reach the other: the Fleet workflow carries requests and reports between them.
package fleets

import (
	"context"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/metrics"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/fleet"
	"sluice.dev/sluice/internal/plan/write"
)

// Hub keeps the status of this cluster's Fleets.
type Hub struct {
	reconcile.Kube
	Cluster v1alpha1.ClusterName
	// AnswerTimeout is how long a cluster may take to answer before it counts as silent.
	AnswerTimeout time.Duration
	// Link returns the page of a Fleet's workflow in Temporal's UI, or nothing if that is not known.
	Link    func(reconcile.Key) string
	Metrics *metrics.Recorder
}

// Advance stores what has been observed of a Fleet's clusters, and what follows from it. It returns the orders only once that intent is stored.
func (h *Hub) Advance(ctx context.Context, key reconcile.Key, seen fleet.Observation) (directive fleet.Directive, err error) {
	directive = fleet.Gone(v1alpha1.FleetRef{Name: v1alpha1.ObjectName(key.Name), Namespace: key.Namespace, Cluster: h.Cluster})
	if !h.Cache.Scope.Covers(key.Namespace) {
		return directive, nil
	}
	gone := directive
	err = h.Retry(ctx, reconcile.MaxPasses, func() error {
		stored, err := h.Client.Live.Fleets.Get(ctx, key.Namespace, key.Name)
		if stored == nil || stored.DeletionTimestamp != nil {
			directive = gone
			return err
		}
		plan := fleet.Decide(stored, h.Cluster, seen, h.Now())
		if directive = plan.Directive; h.Link != nil {
			plan.Status.TemporalUI = h.Link(key)
		}
		if !plan.ChangesStatus(stored) {
			return nil
		}
		next := *stored
		next.Status = plan.Status
		if _, err := kube.UpdateStatus(ctx, h.Client, write.Fleet, &next); err != nil {
			return err
		}
		h.Events.Record(plan.Events...)
		h.Metrics.FleetStored(stored.Status.Release, next.Status.Release)
		return nil
	})
	directive.AnswerTimeout = h.AnswerTimeout
	return directive, err
}

// Stall warns a Fleet of a panic.
func (h *Hub) Stall(ctx context.Context, key reconcile.Key, cause *panics.Error) error {
	stored, err := h.Cache.Fleets.Get(ctx, key.Namespace, key.Name)
	if stored != nil {
		h.Events.Record(write.Warning(write.Fleet, stored, panics.Reason, "This Fleet has run into %v", cause))
	}
	return err
}

// TurnBackDirect acts on an abort or a failure without Temporal, as far as the hub's own cluster goes. It never moves a release on.
func (h *Hub) TurnBackDirect(ctx context.Context, key reconcile.Key, local *Members) error {
	stored, err := h.Cache.Fleets.Get(ctx, key.Namespace, key.Name)
	if stored == nil {
		return err
	}
	seen := fleet.Observation{UID: stored.UID, Unread: true, TemporalDown: true}
	// The first visit reads a failure, and the second delivers what the hub makes of it.
	for visits := 0; ; visits++ {
		directive, err := h.Advance(ctx, key, seen)
		own := directive.OrderOf(h.Cluster)
		if err != nil || own == nil || visits == 2 {
			return err
		}
		report, err := local.Visit(ctx, fleet.Request{Subject: directive.Subject, ClusterOrder: *own, ReadOnly: !directive.Back})
		if err != nil {
			return err
		}
		seen.Reports = []fleet.Report{report}
	}
}
