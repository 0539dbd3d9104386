package routes

import (
	"context"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// Forecast returns the tally that a release of one Service would get through its gateways, if each that is asked
// answered. It renders the routes in memory as a release does, writes nothing and asks no proxy.
func (c *Controller) Forecast(ctx context.Context, routing *v1alpha1.TrafficRouting, t v1alpha1.Traffic) (v1alpha1.Confirmation, error) {
	canary := traffic.CanaryService(&t)
	s := traffic.Snapshot{Routing: routing.DeepCopy()}
	s.Routing.Finalizers = []string{v1alpha1.FinalizerRestoreRoutes}
	s.Routing.Spec.Claims = []v1alpha1.Claim{{Traffic: t, CanaryService: v1alpha1.ObjectName(canary), State: v1alpha1.ClaimSplitting}}
	var err error
	if s.Routes, err = c.Cache.ReadRoutes(ctx, c.Client.Live, routing.Namespace, t.Routes); err != nil {
		return v1alpha1.Confirmation{}, err
	}
	rendering := traffic.Render(s, c.Now())
	for _, request := range rendering.Writes {
		at := slices.IndexFunc(s.Routes, func(r *route.Route) bool { return r.UID == request.UID })
		if at >= 0 && request.Verb == write.VerbPatch {
			if s.Routes[at], err = c.Client.Preview(ctx, s.Routes[at], request); err != nil {
				return v1alpha1.Confirmation{}, err
			}
		}
	}
	topology, err := c.topology(ctx, c.Client.Live, s)
	// The stable pods stand in for the canary's.
	topology.Backends[canary] = topology.Backends[string(t.Service)]
	probes := traffic.PlanProbes(s, topology)
	var answers []ack.Answer
	for _, finding := range slices.Concat(probes.Findings, rendering.Findings) {
		if finding.Result == v1alpha1.ResultPending && finding.Proxy != "" {
			// It has had no change to confirm.
			finding.Result = v1alpha1.ResultConfirmed
		}
		answers = append(answers, finding.Answer)
	}
	for _, question := range probes.Questions {
		answers = append(answers, question.IfCurrent())
	}
	return ack.Count(answers), err
}
