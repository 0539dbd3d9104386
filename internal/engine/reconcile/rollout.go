package reconcile

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/write"
)

// These methods are for the controllers that work for a Rollout but do not own its status.

// AmendStatus changes a part of a Rollout's status that the release planner leaves alone.
// It does nothing if the Rollout has been deleted, or replaced by another of the same name.
func (k Kube) AmendStatus(ctx context.Context, seen *v1alpha1.Rollout, edit func(*v1alpha1.RolloutStatus)) error {
	return k.Retry(ctx, MaxPasses, func() error {
		rollout, err := k.Client.Live.Rollouts.Get(ctx, seen.Namespace, seen.Name)
		if rollout == nil || rollout.UID != seen.UID {
			return err
		}
		next := rollout.DeepCopy()
		edit(&next.Status)
		if equality.Semantic.DeepEqual(next.Status, rollout.Status) {
			return nil
		}
		_, err = kube.UpdateStatus(ctx, k.Client, write.Rollout, next)
		return err
	})
}

// WarnRolloutOfPanic records an event on a Rollout. A message in status would not last, because the release planner would replace it.
func (k Kube) WarnRolloutOfPanic(ctx context.Context, key Key, work string, cause *panics.Error) error {
	rollout, err := k.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout != nil {
		k.Events.Record(write.Warning(write.Rollout, rollout, panics.Reason, "%s has run into %v", work, cause))
	}
	return err
}
