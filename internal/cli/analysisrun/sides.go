package analysisrun

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
)

// variables are the built-in variables of one analysis.
type variables struct {
	Sides
	// now stands for the pods that serve now.
	now analysis.Variables
	// inRelease are those that a release would validate the template with. Between releases the two sides are the
	// same pods, so with the others every comparison would be refused for asking the same about both.
	inRelease analysis.Variables
}

// variablesOf returns the real sides while a release is going forward, and otherwise the stable pods for both.
// The Rollout must have a stable revision. Its traffic is nil if it has no route.
func variablesOf(rollout *v1alpha1.Rollout, traffic *v1alpha1.Traffic, afterPromotion bool) variables {
	role, current := v1alpha1.RoleStep, rollout.Status.Release
	if afterPromotion {
		role = v1alpha1.RoleAfterPromotion
	}
	onStandby := current != nil && current.Outcome == v1alpha1.OutcomeSucceeded && rollout.Status.Standby != nil
	if current.Position().Forward() || (afterPromotion && onStandby) {
		sides := Sides{Release: current.ID, Stable: current.From.Revision, Canary: current.To.Revision}
		inRelease := release.Variables(rollout, current, role)
		if current.Position().Course == v1alpha1.Stepping {
			// Until the promotion, only the canary Service leads to the canary.
			role = v1alpha1.RoleStep
		}
		return variables{Sides: sides, now: release.Variables(rollout, current, role), inRelease: inRelease}
	}
	stable := *rollout.Status.Stable
	next := v1alpha1.RevisionRef{Revision: "next", PodTemplateHash: "next"}
	return variables{
		Sides: Sides{Stable: stable.Revision, Canary: stable.Revision},
		// As after a promotion, there is no canary Service, so both sides have the user's own.
		now:       release.Variables(rollout, &v1alpha1.Release{From: stable, To: stable, Traffic: traffic}, v1alpha1.RoleAfterPromotion),
		inRelease: release.Variables(rollout, &v1alpha1.Release{From: stable, To: next, Traffic: traffic}, role),
	}
}

// traffic returns the Service and routes of a Rollout. In a shared TrafficRouting, they are those whose Service selects its pods.
func (r *Runner) traffic(ctx context.Context, rollout *v1alpha1.Rollout) (*v1alpha1.Traffic, error) {
	shared := state.SharedRouting(rollout)
	if traffic := state.Traffic(rollout); traffic != nil || shared == "" {
		return traffic, nil
	}
	routing, err := r.Client.Live.Routings.Get(ctx, rollout.Namespace, shared)
	if err != nil {
		return nil, err
	}
	if routing == nil {
		return nil, fmt.Errorf("TrafficRouting %s does not exist; create it, or correct the Rollout's spec.trafficRoutingRef", shared)
	}
	w, err := r.Client.Live.Workload(ctx, rollout.Namespace, state.WorkloadOf(rollout))
	if w == nil {
		return nil, cmp.Or(err, fmt.Errorf("there is no %s; create it, or correct the Rollout's spec.workloadRef", state.WorkloadOf(rollout)))
	}
	for _, traffic := range routing.Spec.Traffic {
		service, err := r.Client.Live.Services.Get(ctx, rollout.Namespace, string(traffic.Service))
		if err != nil {
			return nil, err
		}
		if service == nil || len(service.Spec.Selector) == 0 {
			continue
		}
		// Sluice may have pinned the Service to a revision, with a label that no pod template has.
		selector := workload.WithoutPin(service.Spec.Selector)
		if labels.SelectorFromSet(selector).Matches(labels.Set(w.Template.Labels)) {
			return &traffic, nil
		}
	}
	return nil, fmt.Errorf("no Service in TrafficRouting %s selects the pods of Rollout %s; add one to its spec.traffic", shared, rollout.Name)
}
