package notifications

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/write"
)

// subject is a Rollout or a Fleet, as far as its notifications go.
type subject struct {
	metav1.Object
	receivers []v1alpha1.Receiver
	outbox    *v1alpha1.Outbox
	// store writes the status with another outbox, if the object is still the one that was read.
	store func(context.Context, *v1alpha1.Outbox) error
}

// read returns the object with a key, or nil.
func (c *Controller) read(ctx context.Context, view *kube.View, key reconcile.Key) (*subject, error) {
	if c.Kind == write.Fleet {
		fleet, err := view.Fleets.Get(ctx, key.Namespace, key.Name)
		if fleet == nil {
			return nil, err
		}
		return &subject{fleet, fleet.Spec.Notify, fleet.Status.Outbox, func(ctx context.Context, outbox *v1alpha1.Outbox) error {
			next := *fleet
			next.Status.Outbox = outbox
			_, err := kube.UpdateStatus(ctx, c.Client, write.Fleet, &next)
			return err
		}}, nil
	}
	rollout, err := view.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return nil, err
	}
	return &subject{rollout, rollout.Spec.Notify, rollout.Status.Outbox, func(ctx context.Context, outbox *v1alpha1.Outbox) error {
		next := *rollout
		next.Status.Outbox = outbox
		_, err := kube.UpdateStatus(ctx, c.Client, write.Rollout, &next)
		return err
	}}, nil
}
