package activities

import (
	"context"

	"sluice.dev/sluice/internal/engine/gateways"
)

// Gateways holds the activity of the GatewaySync workflow.
type Gateways struct{ *gateways.Controller }

// Round is the result of SyncGateway.
type Round = gateways.Result

// SyncGateway pushes the configuration to a GatewayProxy's instances, or asks whether they are up, and records the outcome.
func (g *Gateways) SyncGateway(ctx context.Context, key Key) (round Round, _ error) {
	changes, done := watch(ctx, &g.Waiters, key)
	defer func() { done(round.Again) }()
	return g.Reconcile(ctx, key, changes)
}
