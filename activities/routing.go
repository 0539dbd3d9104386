package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/kube"
	"sluice.dev/sluice/internal/traffic"
)

// Routings holds the activities of the TrafficRouting workflow.
type Routings struct {
	*Cluster
	Waiters Waiters
}

// Rendered is what the routes say after RenderRoutes.
type Rendered struct {
	Gone bool `json:"gone,omitempty"`
	// Claims is the claims in words. With none, there is nothing to confirm.
	Claims string `json:"claims,omitempty"`
}

// RenderRoutes writes a TrafficRouting's claims into its routes, repairs drift, or restores them.
func (r *Routings) RenderRoutes(ctx context.Context, key Key) (rendered Rendered, err error) {
	defer heartbeat(ctx)()
	_, leave := r.Waiters.join(key)
	defer func() { leave(rendered.Claims != "") }()
	return r.render(ctx, key)
}

// KeepSafe renders the routes without Temporal. It is not an activity.
func (r *Routings) KeepSafe(ctx context.Context, key Key) error {
	_, err := r.render(ctx, key)
	return err
}

// maxRewrites is how many writes in a row may fail to stick. Each one reloads every gateway.
const maxRewrites = 6

func (r *Routings) render(ctx context.Context, key Key) (Rendered, error) {
	var outdated error
	written := 0
	for pass := range maxPasses {
		s, err := r.snapshot(ctx, r.Client.Live, key)
		if err != nil || s.Routing == nil {
			return Rendered{Gone: err == nil}, err
		}
		rendering := traffic.Render(s)
		switch {
		case len(rendering.Writes) > 0:
			if written == maxRewrites {
				err = fmt.Errorf("write the routes of TrafficRouting %s: %w", key, errRestless)
			} else if outdated, err = r.apply(ctx, rendering.Writes); outdated == nil {
				written++
			}
			if kube.Refused(err) || errors.Is(err, errRestless) {
				rendering.Refusals = append(rendering.Refusals, traffic.Refusal(err))
				return Rendered{}, errors.Join(err, r.storeWithoutAsking(ctx, s, rendering))
			}
		case len(s.Claims()) > 0:
			return Rendered{Claims: describeClaims(s.Claims())}, nil
		default:
			if err = r.storeWithoutAsking(ctx, s, rendering); !kube.Outdated(err) {
				return Rendered{}, err
			}
			err = nil
		}
		if err := cmp.Or(err, breathe(ctx, pass)); err != nil {
			return Rendered{}, err
		}
	}
	return Rendered{}, fmt.Errorf("render TrafficRouting %s: %w", key, cmp.Or(outdated, errRestless))
}

func describeClaims(claims []v1alpha1.Claim) string {
	parts := make([]string, len(claims))
	for i, claim := range claims {
		switch claim.State {
		case v1alpha1.ClaimSplitting:
			parts[i] = fmt.Sprintf("%d%% to %s", claim.Weight, claim.CanaryService)
		case v1alpha1.ClaimReturning:
			parts[i] = "the way to " + string(claim.Service)
		case v1alpha1.ClaimWithdrawn:
			parts[i] = "all traffic to " + string(claim.Service)
		}
	}
	return strings.Join(parts, ", ")
}

// storeWithoutAsking writes the status of routes that there is no point in asking proxies about.
func (r *Routings) storeWithoutAsking(ctx context.Context, s traffic.Snapshot, rendering traffic.Rendering) error {
	survey, err := r.survey(ctx, r.Client.Live, s, rendering)
	if err != nil {
		return err
	}
	survey.Questions = nil
	_, err = r.store(ctx, s.Routing, traffic.Status(s, survey, nil, time.Now()))
	return err
}

func (r *Routings) store(ctx context.Context, routing *v1alpha1.TrafficRouting, status v1alpha1.TrafficRoutingStatus) (*v1alpha1.TrafficRouting, error) {
	if equality.Semantic.DeepEqual(routing.Status, status) {
		return routing, nil
	}
	next := *routing
	next.Status = status
	return kube.UpdateStatus(ctx, r.Client, change.TrafficRouting, &next)
}

// Due decides on the cache alone whether a TrafficRouting needs its workflow. It is not an activity.
func (r *Routings) Due(ctx context.Context, key Key) (Due, error) {
	look, err := r.look(ctx, r.Cache.View, key)
	return Due{Now: look.Routing != nil && (look.unrendered || !traffic.Settled(look.Snapshot, look.survey))}, err
}

// look is a snapshot and, unless its routes need a write first, its survey.
type look struct {
	traffic.Snapshot
	unrendered bool
	survey     traffic.Survey
}

func (r *Routings) look(ctx context.Context, view *kube.View, key Key) (l look, err error) {
	if l.Snapshot, err = r.snapshot(ctx, view, key); err != nil || l.Routing == nil {
		return look{}, err
	}
	rendering := traffic.Render(l.Snapshot)
	if l.unrendered = len(rendering.Writes) > 0; !l.unrendered {
		l.survey, err = r.survey(ctx, view, l.Snapshot, rendering)
	}
	return l, err
}
