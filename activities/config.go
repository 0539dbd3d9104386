package activities

import (
	"context"

	"sluice.dev/sluice/internal/engine/configs"
)

// Configs holds the activity of the Config workflow.
type Configs struct{ *configs.Controller }

// SyncConfig copies the ConfigMaps and Secrets that a Rollout lists, stamps its pod template with the copies, and deletes unused copies.
func (c *Configs) SyncConfig(ctx context.Context, key Key) (configs.Result, error) {
	_, done := watch(ctx, &c.Waiters, key)
	defer done(false)
	return c.Sync(ctx, key)
}
