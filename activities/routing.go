package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/api/equality"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// Routings holds the activities of the TrafficRouting workflow.
type Routings struct {
	*Cluster
	Waiters Waiters
	// polls counts the activities that are asking proxies.
	polls atomic.Int32
}

// KeepSafe renders the routes without Temporal. It is not an activity.
func (r *Routings) KeepSafe(ctx context.Context, key Key) error {
	_, err := r.render(ctx, key)
	return err
}

// maxRewrites is how many writes in a row may fail to stick. Each one reloads every gateway.
const maxRewrites = 6

// render writes until the routes are as the claims say, and returns the snapshot that shows it.
func (r *Routings) render(ctx context.Context, key Key) (look, error) {
	if err := r.renderFromCache(ctx, key); err != nil {
		return look{}, err
	}
	var outdated error
	// written counts the passes that wrote for one generation: on a shared TrafficRouting, generations may follow fast.
	var generation, written int64
	refusals := map[string]error{}
	for pass := range maxPasses {
		s, err := r.snapshot(ctx, r.Client.Live, key)
		if err != nil || s.Routing == nil {
			return look{}, r.reportFailure(ctx, key, err)
		}
		if generation != s.Routing.Generation {
			generation, written = s.Routing.Generation, 0
		}
		rendering := traffic.Render(s, time.Now())
		switch writes := rendering.Without(refusals); {
		case len(writes) > 0:
			results := slices.Repeat([]error{fmt.Errorf("write the routes of TrafficRouting %s: %w", key, errRestless)}, len(writes))
			if written < maxRewrites {
				results = r.applyEach(ctx, writes)
			}
			for i, err := range results {
				if kube.Refused(err) || errors.Is(err, errRestless) {
					refusals[writes[i].Target()], results[i] = err, nil
				}
			}
			if outdated, err = sortOut(results); err != nil {
				return look{}, r.reportFailure(ctx, key, err)
			} else if outdated == nil {
				written++
			}
		case len(rendering.Writes) > 0:
			return look{}, errors.Join(append(slices.Collect(maps.Values(refusals)), r.askOnce(ctx, s, rendering))...)
		case s.Active():
			return look{Snapshot: s, rendering: rendering}, nil
		default:
			if err = r.askOnce(ctx, s, rendering); !kube.Outdated(err) {
				return look{Snapshot: s}, err
			}
		}
		if err := breathe(ctx, pass); err != nil {
			return look{}, err
		}
	}
	return look{}, r.reportFailure(ctx, key, fmt.Errorf("render TrafficRouting %s: %w", key, cmp.Or(outdated, errRestless)))
}

// renderFromCache makes the first write for new claims without reading the routes. A stale
// route only makes it fail, and whatever goes wrong is met again, and reported, by render.
func (r *Routings) renderFromCache(ctx context.Context, key Key) error {
	view := *r.Cache.View
	view.Routings, view.Rollouts = r.Client.Live.Routings, r.Client.Live.Rollouts
	if cached, err := r.Cache.Routings.Get(ctx, key.Namespace, key.Name); cached == nil || len(cached.Spec.Claims) == 0 || cached.Status.ObservedGeneration == cached.Generation {
		return err
	}
	if s, err := r.snapshot(ctx, &view, key); err == nil && s.Routing != nil && len(s.Claims()) > 0 {
		r.applyEach(ctx, traffic.Render(s, time.Now()).Writes)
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
			parts[i] = "the way to " + string(claim.Service)
		case v1alpha1.ClaimWithdrawn:
			parts[i] = "all traffic to " + string(claim.Service)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "the restored routes")
}

// askOnce stores the status of routes that will not be polled: there is nothing to
// confirm, or a write has been refused. The claims on other routes still get their answer.
func (r *Routings) askOnce(ctx context.Context, s traffic.Snapshot, rendering traffic.Rendering) error {
	survey, err := r.survey(ctx, r.Client.Live, s, rendering)
	if err != nil {
		return err
	}
	replies := (&poll{confirmed: map[string]bool{}}).round(ctx, survey.Questions)
	_, err = r.store(ctx, s.Routing, traffic.Status(s, survey, replies, time.Now()))
	return err
}

// reportFailure puts an error, if there is one, into status, and returns it.
func (r *Routings) reportFailure(ctx context.Context, key Key, cause error) error {
	if cause == nil {
		return nil
	}
	routing, err := r.Client.Live.Routings.Get(ctx, key.Namespace, key.Name)
	if routing != nil {
		_, err = r.store(ctx, routing, traffic.Failed(routing, cause))
	}
	return errors.Join(cause, err)
}

func (r *Routings) store(ctx context.Context, routing *v1alpha1.TrafficRouting, status v1alpha1.TrafficRoutingStatus) (*v1alpha1.TrafficRouting, error) {
	if equality.Semantic.DeepEqual(routing.Status, status) {
		return routing, nil
	}
	next := *routing
	next.Status = status
	return kube.UpdateStatus(ctx, r.Client, write.TrafficRouting, &next)
}

// Due decides on the cache alone whether a TrafficRouting needs its workflow. It is not an activity.
func (r *Routings) Due(ctx context.Context, key Key) (Due, error) {
	look, err := r.look(ctx, r.Cache.View, key)
	if look.Routing != nil && unchangedForLong(look.Routing) && traffic.AwaitsReplies(look.survey, look.Routing.Status) {
		return Due{Lagging: true}, err
	}
	return Due{Now: look.Routing != nil && (look.unrendered() || !traffic.Settled(look.Snapshot, look.survey)), At: look.wakeAt()}, err
}

// look is a snapshot and, unless its routes need a write first, its survey.
type look struct {
	traffic.Snapshot
	rendering traffic.Rendering
	survey    traffic.ProbePlan
}

func (r *Routings) look(ctx context.Context, view *kube.View, key Key) (l look, err error) {
	if l.Snapshot, err = r.snapshot(ctx, view, key); err != nil || l.Routing == nil {
		return look{}, err
	}
	if l.rendering = traffic.Render(l.Snapshot, time.Now()); !l.unrendered() {
		l.survey, err = r.survey(ctx, view, l.Snapshot, l.rendering)
	}
	return l, err
}

func (l look) unrendered() bool { return len(l.rendering.Writes) > 0 }

func (l look) wakeAt() time.Time {
	if expiry := l.survey.ExpiresAt; l.rendering.WakeAt.IsZero() || (!expiry.IsZero() && expiry.Before(l.rendering.WakeAt)) {
		return expiry
	}
	return l.rendering.WakeAt
}

// predates reports whether the cache that gave this look has yet to show what another has seen.
func (l look) predates(other look) bool {
	older := func(a, b metav1.Object) bool {
		return a.GetUID() == b.GetUID() && a.GetGeneration() < b.GetGeneration()
	}
	return older(l.Routing, other.Routing) || slices.ContainsFunc(other.Routes, func(seen *route.Route) bool {
		cached := route.Find(l.Routes, seen.Ref())
		return cached != nil && older(cached, seen)
	})
}
