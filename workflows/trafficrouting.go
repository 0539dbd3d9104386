package workflows

import (
	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/phrase"
)

var routings *activities.Routings

// TrafficRoutingID is the ID of a TrafficRouting's workflow.
func TrafficRoutingID(key activities.Key) string { return id("trafficrouting", key) }

// TrafficRouting renders routes from their claims, repairs drift, aggregates the
// proxies' answers, and restores the routes.
func TrafficRouting(ctx workflow.Context, key activities.Key) error {
	return serve(ctx, key, func() (next, error) {
		rendered, err := call[activities.Rendered](ctx, "Write the routes", routings.RenderRoutes, key)
		switch {
		case err != nil:
			return wait, err
		case rendered.Gone:
			return end, nil
		case rendered.Claims == "":
			workflow.SetCurrentDetails(ctx, "No release claims these routes")
			return wait, nil
		}
		workflow.SetCurrentDetails(ctx, "Confirming "+phrase.Markdown(rendered.Claims))
		tally, err := call[activities.Tally](ctx, "Confirm "+rendered.Claims, routings.AwaitProxies, key)
		if tally.Again {
			return again, nil
		}
		workflow.SetCurrentDetails(ctx, phrase.Markdown(rendered.Claims+": "+tally.Message))
		return wait, err
	})
}
