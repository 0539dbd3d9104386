package activities

import (
	"context"

	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/write"
)

// Each Stall tells an object's owner that the work on it has panicked. None is an activity. They read as little as they can, so as not to
// meet the same bug. A status is written on the cached object, and so fails if that has changed. It also makes the object due, so the first
// look that succeeds replaces it. Where the status is another planner's, which would take the news out again, there is an event instead.

// Stall says in a GatewayProxy's conditions that nothing is known of its instances.
func (g *Gateways) Stall(ctx context.Context, key Key, cause *panics.Error) error {
	proxy, err := g.Cache.GatewayProxies.Get(ctx, key.Namespace, key.Name)
	if proxy == nil {
		return err
	}
	return g.report(ctx, gatewaySnapshot{proxy: proxy, problem: stall.Problemf(panics.Reason, "This GatewayProxy has run into %v", cause)}, nil)
}

// Stall warns a Rollout.
func (a *Analyses) Stall(ctx context.Context, key Key, cause *panics.Error) error {
	return a.warnRollout(ctx, key, "Measuring", cause)
}

// Stall warns a Rollout.
func (n *Notifications) Stall(ctx context.Context, key Key, cause *panics.Error) error {
	return n.warnRollout(ctx, key, "Notifying", cause)
}

func (c *Cluster) warnRollout(ctx context.Context, key Key, work string, cause *panics.Error) error {
	rollout, err := c.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout != nil {
		c.Events.Record(write.Warning(write.Rollout, rollout, panics.Reason, "%s has run into %v", work, cause))
	}
	return err
}
