package control

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/fleet"
)

// Fleet returns a Fleet, or a refusal if there is none of that name.
func (c Controller) Fleet(ctx context.Context, name string) (*v1alpha1.Fleet, error) {
	found, err := c.Client.Live.Fleets.Get(ctx, c.Namespace, name)
	if err == nil && found == nil {
		return nil, control.Refusal(fmt.Sprintf("there is no Fleet %s in namespace %s; a Fleet is in its hub cluster, where `kubectl get fleets -A` shows them all", name, c.Namespace))
	}
	return found, err
}

// AskFleet stores a command about the release with an ID or, with none, about the release of the Fleet as it was seen.
// It returns the Fleet afterwards, and what has been done.
func (c Controller) AskFleet(ctx context.Context, seen *v1alpha1.Fleet, releaseID string, command fleet.Command) (_ *v1alpha1.Fleet, message string, _ error) {
	current, requester := seen, c.requester(ctx)
	err := kube.RetryOnError(kube.ConflictBackoff, apierrors.IsConflict, func() error {
		decision, err := fleet.Ask(fleet.CommandSnapshot{Fleet: current, Seen: seen, ReleaseID: releaseID, Requester: requester}, command)
		if message = decision.Message; decision.Write == nil {
			return err
		}
		return c.writeAndRead(ctx, *decision.Write, func() (err error) {
			current, err = c.Fleet(ctx, seen.Name)
			return err
		})
	})
	return current, message, err
}
