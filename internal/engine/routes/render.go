package routes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/traffic"
)

// maxRewrites is how many writes in a row may fail to stick. Each one reloads every gateway.
const maxRewrites = 6

// render writes until the routes are as the claims say, and returns the snapshot that shows it.
func (c *Controller) render(ctx context.Context, key reconcile.Key) (rendered observation, _ error) {
	if err := c.renderFromCache(ctx, key); err != nil {
		return observation{}, err
	}
	// written counts the passes that wrote for one generation: on a shared TrafficRouting, generations may follow fast.
	var generation, written int64
	refusals := map[string]error{}
	// refused is in the tally already, which a report of failure would wipe.
	var refused error
	err := c.Retry(ctx, reconcile.MaxPasses, func() error {
		s, err := c.snapshot(ctx, c.Client.Live, key)
		if err != nil || s.Routing == nil {
			return err
		}
		if generation != s.Routing.Generation {
			generation, written = s.Routing.Generation, 0
		}
		rendering := traffic.Render(s, c.Now())
		switch writes := rendering.Without(refusals); {
		case len(writes) > 0:
			results := slices.Repeat([]error{fmt.Errorf("write the routes of TrafficRouting %s: %w", key, reconcile.ErrNotConverging)}, len(writes))
			if written < maxRewrites {
				results = c.ApplyEach(ctx, writes)
			}
			for i, err := range results {
				if kube.Refused(err) || errors.Is(err, reconcile.ErrNotConverging) {
					refusals[writes[i].Target()], results[i] = err, nil
				}
			}
			outdated, failed := reconcile.SplitConflicts(results)
			if outdated == nil {
				written++
			}
			return cmp.Or(failed, outdated, reconcile.ErrAgain)
		case len(rendering.Writes) > 0:
			refused = errors.Join(append(slices.Collect(maps.Values(refusals)), c.askOnce(ctx, s, rendering))...)
			return nil
		case s.Active():
			rendered = observation{Snapshot: s, rendering: rendering}
			return nil
		default:
			rendered = observation{Snapshot: s}
			return c.askOnce(ctx, s, rendering)
		}
	})
	if err != nil {
		return observation{}, c.reportFailure(ctx, key, err)
	}
	return rendered, refused
}

// renderFromCache makes the first write for new claims without reading the routes. A stale
// route only makes it fail, and whatever goes wrong is met again, and reported, by render.
func (c *Controller) renderFromCache(ctx context.Context, key reconcile.Key) error {
	view := *c.Cache.View
	view.Routings, view.Rollouts = c.Client.Live.Routings, c.Client.Live.Rollouts
	if cached, err := c.Cache.Routings.Get(ctx, key.Namespace, key.Name); cached == nil || len(cached.Spec.Claims) == 0 || cached.Status.ObservedGeneration == cached.Generation {
		return err
	}
	if s, err := c.snapshot(ctx, &view, key); err == nil && s.Routing != nil && len(s.Claims()) > 0 {
		c.ApplyEach(ctx, traffic.Render(s, c.Now()).Writes)
	}
	return ctx.Err()
}

func describeClaims(claims []v1alpha1.Claim) string {
	parts := make([]string, len(claims))
	for i, claim := range claims {
		switch claim.State {
		case v1alpha1.ClaimSplitting:
			parts[i] = fmt.Sprintf("%s to %s", traffic.Describe(claim.Strategy, claim.Mirror), claim.CanaryService)
		case v1alpha1.ClaimReturning:
			parts[i] = "access to the pods of " + string(claim.Service)
		case v1alpha1.ClaimWithdrawn:
			parts[i] = "all traffic to " + string(claim.Service)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "the restored routes")
}

// askOnce stores the status of routes that will not be polled: there is nothing to
// confirm, or a write has been refused. The claims on other routes still get their answer.
func (c *Controller) askOnce(ctx context.Context, s traffic.Snapshot, rendering traffic.RenderPlan) error {
	probes, err := c.planProbes(ctx, c.Client.Live, s, rendering)
	if err != nil {
		return err
	}
	replies := (&poll{Controller: c, acked: map[string]bool{}}).round(ctx, probes.Questions)
	_, err = c.store(ctx, s.Routing, traffic.Status(s, probes, replies, c.Now()))
	return err
}

// reportFailure puts an error, if there is one, into status, and returns it.
func (c *Controller) reportFailure(ctx context.Context, key reconcile.Key, cause error) error {
	if cause == nil {
		return nil
	}
	routing, err := c.Client.Live.Routings.Get(ctx, key.Namespace, key.Name)
	if routing != nil {
		_, err = c.store(ctx, routing, traffic.Failed(routing, cause))
	}
	return errors.Join(cause, err)
}
