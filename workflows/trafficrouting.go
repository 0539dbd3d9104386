package workflows

import (
	"cmp"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/plan/text"
)

var routings *activities.Routings

// TrafficRouting renders routes from their claims, repairs drift, aggregates the
// proxies' answers, and restores the routes.
func TrafficRouting(ctx workflow.Context, key activities.Key) error {
	var last activities.Tally
	return serve(ctx, key, func() (next, error) {
		summary := "Write and confirm the routes"
		switch last.Next {
		case activities.FollowProxies:
			summary = "Wait for the proxies to confirm " + last.Claims
		case activities.FollowChange:
			summary = "Follow the change after " + last.Claims
		}
		var err error
		last, err = call[activities.Tally](ctx, summary, routings.FollowClaims, activities.FollowInput{Key: key, Follow: last.Next})
		if last.Claims != "" {
			workflow.SetCurrentDetails(ctx, text.Markdown(last.Claims+": "+cmp.Or(last.Message, "not confirmed yet")))
		}
		switch {
		case last.Gone:
			return end, nil
		case last.Next != "":
			return again, nil
		default:
			return wait, err
		}
	})
}
