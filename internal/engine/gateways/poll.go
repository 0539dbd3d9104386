package gateways

import (
	"context"
	"errors"
	"fmt"

	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/adapter/probe"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/apisix"
	"sluice.dev/sluice/internal/plan/gatewayproxy"
	"sluice.dev/sluice/internal/plan/traffic"
)

// Poll looks at a GatewayProxy's instances, which cannot be watched, and reports whether they differ from its status. It writes nothing.
func (c *Controller) Poll(ctx context.Context, key reconcile.Key) (differs bool, _ error) {
	proxy, err := c.Cache.GatewayProxies.Get(ctx, key.Namespace, key.Name)
	if proxy == nil {
		return false, err
	}
	s, err := c.findInstances(ctx, c.Cache.View, proxy)
	if err != nil {
		return false, err
	}
	var seen gatewayproxy.Observation
	if proxy.Spec.APISIX == nil {
		seen = s.ping(ctx)
	} else {
		seen = c.readStamps(ctx, s)
	}
	differs = gatewayproxy.Differs(proxy, seen, c.Now())
	if differs && ctx.Err() == nil {
		c.drifted.Set(key, true)
	}
	return differs, nil
}

// ping asks each instance whether all its listeners are up.
func (s snapshot) ping(ctx context.Context) gatewayproxy.Observation {
	if s.problem != nil {
		return gatewayproxy.Observation{Problem: s.problem}
	}
	return gatewayproxy.Observation{Instances: visitAll(s.instances, func(instance traffic.Instance) gatewayproxy.Instance {
		for _, target := range s.gateway.Targets(instance) {
			if err := probe.Ping(ctx, target); err != nil {
				failure, absent := classify(instance, fmt.Errorf("%w at %s", err, target.Address))
				return gatewayproxy.NewInstance(instance.Name, failure, absent)
			}
		}
		return gatewayproxy.NewInstance(instance.Name, "", false)
	})}
}

// readStamps asks each instance of APISIX which push it holds.
func (c *Controller) readStamps(ctx context.Context, s snapshot) gatewayproxy.Observation {
	admins, problem := c.admins(ctx, s)
	if problem != nil {
		return gatewayproxy.Observation{Problem: problem}
	}
	return apisix.Observe(apisix.Translation{}, visitAll(s.instances, func(instance traffic.Instance) apisix.Result {
		stamp, err := admins(instance).Stamp(ctx)
		if err != nil {
			return failedResult(instance, err)
		}
		return apisix.Polled(s.proxy, instance.Name, stamp)
	}))
}

// classify tells an instance that has failed from an endpoint that is neither ready nor listening, and so serves nothing.
func classify(instance traffic.Instance, err error) (failure string, absent bool) {
	if errors.Is(err, egress.ErrDown) && !instance.Ready {
		return "", true
	}
	return err.Error(), false
}

// visitAll visits all instances at once, with no limit, so that those that hang delay no other.
func visitAll[T any](instances []traffic.Instance, visit func(traffic.Instance) T) []T {
	results := make([]T, len(instances))
	var visiting panics.WaitGroup
	for i, instance := range instances {
		visiting.Go(func() { results[i] = visit(instance) })
	}
	visiting.Wait()
	return results
}
