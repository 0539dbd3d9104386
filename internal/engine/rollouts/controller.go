// Package rollouts is the controller of Rollouts: it reads a snapshot, has it planned, and writes until nothing is left to do.
package rollouts

import (
	"context"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/metrics"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/release"
)

// Controller reconciles Rollouts.
type Controller struct {
	reconcile.Kube
	// ClusterName is the name by which Temporal knows the cluster.
	ClusterName string
	Policies    *kube.Policies
	Metrics     *metrics.Recorder
	// JobsAllowed says whether an analysis may run Jobs.
	JobsAllowed bool
	Waiters     reconcile.Waiters
}

// Due decides on the cache alone whether a Rollout needs a workflow.
func (c *Controller) Due(ctx context.Context, key reconcile.Key) (reconcile.Due, error) {
	rollout, err := c.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if err != nil || rollout == nil {
		return reconcile.Due{}, err
	}
	s, err := c.snapshot(ctx, c.Cache.View, rollout)
	if err != nil {
		return reconcile.Due{}, err
	}
	plan := release.Decide(s, release.Everything, c.Now())
	due := reconcile.Due{Now: s.NeedsHoldCheck() || !plan.Idle(rollout), At: plan.WakeAt}
	if current := rollout.Status.Release; current.Active() {
		due.Release = current.ID
	}
	return due, nil
}

// UnderWay reports whether the API server shows a release as under way. It is false if the API server does not answer.
func (c *Controller) UnderWay(ctx context.Context, key reconcile.Key, id string) bool {
	rollout, _ := c.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
	return rollout != nil && rollout.Status.Release.Active() && rollout.Status.Release.ID == id
}

// ReconcileDirect aborts, sizes and repairs without Temporal.
func (c *Controller) ReconcileDirect(ctx context.Context, key reconcile.Key) error {
	return c.reconcileIn(ctx, key, release.SafetyOnly)
}

// ReconcileDuringOutage is ReconcileDirect, and says in status that Temporal cannot be reached.
func (c *Controller) ReconcileDuringOutage(ctx context.Context, key reconcile.Key) error {
	return c.reconcileIn(ctx, key, release.Stranded)
}

// ReconcileWithoutTasks is ReconcileDirect, and says in status that Temporal delivers no tasks.
func (c *Controller) ReconcileWithoutTasks(ctx context.Context, key reconcile.Key) error {
	return c.reconcileIn(ctx, key, release.Undelivered)
}

func (c *Controller) reconcileIn(ctx context.Context, key reconcile.Key, scope release.Scope) error {
	_, _, err := c.Converge(ctx, key, scope, func(*v1alpha1.Rollout) bool { return false })
	return err
}

// Stall says in status that the work on a Rollout has panicked. It reads as little as it can, so as not to meet the same
// bug. The new status makes the Rollout due, so the first reconcile that succeeds replaces it.
func (c *Controller) Stall(ctx context.Context, key reconcile.Key, cause *panics.Error) error {
	rollout, err := c.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return err
	}
	if plan := release.Panicked(rollout, cause, c.Now()); !plan.Idle(rollout) {
		_, err = c.store(ctx, rollout, plan)
	}
	return err
}
