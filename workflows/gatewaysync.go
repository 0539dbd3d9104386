package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
)

var gateways *activities.Gateways

// GatewaySync pushes to a GatewayProxy's instances or probes them, and attributes the results.
func GatewaySync(ctx workflow.Context, key activities.Key) error {
	return serve(ctx, key, func() (next, error) {
		round, err := retryOnConflict[activities.Round](ctx, "Sync the instances", gateways.SyncGateway, key)
		switch {
		case round.Gone:
			return end, nil
		case round.Again:
			return again, nil
		}
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("%d of %d instances failed; the GatewayProxy's status names them", round.Failed, round.Instances))
		return wait, err
	})
}
