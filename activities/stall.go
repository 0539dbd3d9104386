package activities

import (
	"context"
	"time"

	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

// Each Stall tells an object's owner that the work on it has panicked. None is an activity. They read as little as they can, so as not to
// meet the same bug. A status is written on the cached object, and so fails if that has changed. It also makes the object due, so the first
// look that succeeds replaces it. Where the status is another planner's, which would take the news out again, there is an event instead.

// Stall stalls a Rollout.
func (r *Rollouts) Stall(ctx context.Context, key Key, cause *panics.Error) error {
	rollout, err := r.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return err
	}
	if plan := release.Panicked(rollout, cause, time.Now()); !plan.Idle(rollout) {
		_, err = r.store(ctx, rollout, plan)
	}
	return err
}

// Stall withdraws a TrafficRouting's tally, and says why.
func (r *Routings) Stall(ctx context.Context, key Key, cause *panics.Error) error {
	routing, err := r.Cache.Routings.Get(ctx, key.Namespace, key.Name)
	if routing != nil {
		_, err = r.store(ctx, routing, traffic.Failed(routing, cause))
	}
	return err
}

// Stall stalls a Component.
func (c *Components) Stall(ctx context.Context, key Key, cause *panics.Error) error {
	component, err := c.Cache.Components.Get(ctx, key.Namespace, key.Name)
	if component == nil {
		return err
	}
	problem := revision.Problemf(panics.Reason, "This Component has run into %v", cause)
	return c.store(ctx, component, revision.Snapshot{Component: component}.Status(component.Status.Workload, problem, time.Now()))
}

// Stall says in a GatewayProxy's conditions that nothing is known of its instances.
func (g *Gateways) Stall(ctx context.Context, key Key, cause *panics.Error) error {
	proxy, err := g.Cache.GatewayProxies.Get(ctx, key.Namespace, key.Name)
	if proxy == nil {
		return err
	}
	return g.report(ctx, gatewaySnapshot{proxy: proxy, problem: problemf(panics.Reason, "This GatewayProxy has run into %v", cause)}, nil)
}

// Stall warns a Deployment.
func (r *Revisions) Stall(ctx context.Context, key Key, cause *panics.Error) error {
	deployment, err := r.Cache.Deployments.Get(ctx, key.Namespace, key.Name)
	if deployment != nil {
		r.Events.Record(write.Warning(write.Deployment, deployment, panics.Reason, "Keeping the revisions has run into %v", cause))
	}
	return err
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

// Object returns the key. Every activity's input has this method, since it is a Key or embeds one.
func (k Key) Object() Key { return k }
