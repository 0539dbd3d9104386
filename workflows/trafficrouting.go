package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/engine/routes"
	"sluice.dev/sluice/internal/plan/text"
)

var routings *activities.Routings

// TrafficRouting writes the claims into the routes, and aggregates the proxies' acks until every one has confirmed.
// It also repairs drift, and restores the routes.
func TrafficRouting(ctx workflow.Context, key activities.Key) error {
	var pending acks
	return serve(ctx, key, func() (next, error) {
		summary, input := "Write and confirm the routes", activities.RoutesInput{Key: key}
		if len(pending.claims) > 0 {
			summary, input.Resumed, input.Acked = pending.summary(), true, pending.confirmed
		}
		result, err := retryOnConflict[activities.RoutesResult](ctx, summary, routings.SyncRoutes, input)
		pending.add(result.Lag)
		showRoutes(ctx, result.Answers, pending)
		switch {
		case result.Gone:
			return end, nil
		case result.Lag != nil:
			return again, nil
		default:
			return wait, err
		}
	})
}

// acks aggregates the answers to one change over several activities, so that each asks only the proxies that have yet to confirm.
type acks struct {
	claims     string
	generation int64
	// confirmed holds the IDs of the acks so far, and missing names the proxies that the change still waits for.
	confirmed []string
	missing   []string
}

// add takes in what an activity has collected. With no lag the change has its answer, and the acks have served their purpose.
func (a *acks) add(lag *routes.Lag) {
	if lag == nil || lag.Generation != a.generation {
		*a = acks{}
	}
	if lag != nil {
		a.claims, a.generation, a.missing = lag.Claims, lag.Generation, lag.Missing
		a.confirmed = append(a.confirmed, lag.Acked...)
	}
}

func (a *acks) summary() string {
	if len(a.missing) == 0 {
		return "Wait for the proxies to confirm " + a.claims
	}
	return fmt.Sprintf("Wait for %s to confirm %s", text.List(a.missing), a.claims)
}

func showRoutes(ctx workflow.Context, answers []string, pending acks) {
	if pending.claims != "" {
		answers = append(answers, pending.summary())
	}
	var lines []string
	for _, answer := range answers {
		lines = append(lines, "- "+text.Markdown(answer))
	}
	if len(lines) > 0 {
		workflow.SetCurrentDetails(ctx, strings.Join(lines, "\n"))
	}
}
