// Package releasequeue is the controller of ReleasePolicies. It gives out the places under their caps, and says whether each is valid.
package releasequeue

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/releasepolicy"
	"sluice.dev/sluice/internal/plan/write"
)

// Controller works on all of a cluster's ReleasePolicies together, since a Rollout may need a place under several. Its key is empty.
type Controller struct {
	reconcile.Kube
	Waiters reconcile.Waiters
}

// Result is how the queue stands after Sync.
type Result struct {
	Admitted int `json:"admitted"`
}

// Due decides on the cache alone whether any policy's status must change.
func (c *Controller) Due(ctx context.Context, _ reconcile.Key) (reconcile.Due, error) {
	queue, err := c.snapshot(ctx, c.Cache.View)
	return reconcile.Due{Now: err == nil && len(queue.Decide(c.Now())) > 0}, err
}

// Sync frees the places of releases that have ended, and gives them to the Rollouts that have waited longest.
func (c *Controller) Sync(ctx context.Context) (result Result, err error) {
	err = c.Retry(ctx, reconcile.MaxPasses, func() error {
		queue, err := c.snapshot(ctx, c.Client.Live)
		if err != nil {
			return err
		}
		changed := queue.Decide(c.Now())
		for _, policy := range changed {
			if _, err := kube.UpdateStatus(ctx, c.Client, write.ReleasePolicy, policy); err != nil {
				return err
			}
		}
		if len(changed) > 0 {
			return reconcile.ErrAgain
		}
		for _, policy := range queue.Policies {
			result.Admitted += len(policy.Status.Admitted)
		}
		return nil
	})
	return result, err
}

// snapshot reads the policies from a view, and after them the Rollouts that have a place. The others come from the cache.
func (c *Controller) snapshot(ctx context.Context, view *kube.View) (q releasepolicy.Queue, err error) {
	q = releasepolicy.Queue{Manages: c.Cache.Scope.Covers, Namespaces: map[string]labels.Set{}}
	if q.Policies, err = view.ReleasePolicies.List(ctx, metav1.NamespaceAll, nil); err != nil {
		return q, err
	}
	read := map[reconcile.Key]bool{}
	for _, policy := range q.Policies {
		for _, place := range policy.Status.Admitted {
			if key := (reconcile.Key{Namespace: place.Namespace, Name: place.Name}); !read[key] && q.Manages(place.Namespace) {
				holders, err := view.Rollouts.GetAll(ctx, place.Namespace, []string{place.Name})
				if err != nil {
					return q, err
				}
				q.Rollouts, read[key] = append(q.Rollouts, holders...), true
			}
		}
	}
	if queued := kube.Find(c.Cache, c.Cache.Rollouts, kube.Queued); len(queued) > 0 {
		q.Rollouts = append(q.Rollouts, slices.DeleteFunc(kube.Find(c.Cache, c.Cache.Rollouts, kube.Queued, kube.Busy), func(rollout *v1alpha1.Rollout) bool {
			return read[reconcile.Key{Namespace: rollout.Namespace, Name: rollout.Name}]
		})...)
	}
	for _, rollout := range q.Rollouts {
		if q.Namespaces[rollout.Namespace], err = c.NamespaceLabels(ctx, rollout.Namespace, q.Policies); err != nil {
			return q, err
		}
	}
	return q, nil
}
