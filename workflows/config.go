package workflows

import (
	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/engine/configs"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/text"
)

var configuration *activities.Configs

// Config makes an edit of a Rollout's ConfigMaps and Secrets a change of its pod template, once the rest of the apply has arrived.
// The Revision and Rollout workflows then record and release that template like any other.
func Config(ctx workflow.Context, key activities.Key) error {
	return serve(ctx, key, func() (next, error) {
		done, err := retryOnConflict[configs.Result](ctx, "Copy the configuration of "+key.Name, configuration.SyncConfig, key)
		switch {
		case done.Stalled != "":
			workflow.SetCurrentDetails(ctx, "Stalled, as the Rollout's status says: "+text.Markdown(done.Stalled))
		case len(done.Wrote) > 0:
			workflow.SetCurrentDetails(ctx, "Last wrote "+text.Markdown(text.List(done.Wrote)))
		default:
			workflow.SetCurrentDetails(ctx, "")
		}
		if err != nil || !done.Settling {
			return wait, err
		}
		if _, err := sleep(ctx, config.SettleTime, "Wait for the rest of the change"); err != nil {
			return end, err
		}
		return again, nil
	})
}
