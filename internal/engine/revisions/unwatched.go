package revisions

import (
	"context"
	"time"

	"sluice.dev/sluice/internal/engine/reconcile"
)

// unwatchedInterval is how often the worker checks on a workload of a kind that it does not watch.
const unwatchedInterval = time.Minute

// Poll reads a Component's workload of a kind that is not watched, and leaves what it finds for Due. It reports whether
// that is news. A workload that cannot be read counts as drifted, so that Sync finds out why and says so in status.
func (c *Components) Poll(ctx context.Context, key reconcile.Key) (changed bool, _ error) {
	s, err := c.snapshot(ctx, c.Cache.View, key)
	if err != nil || s.Component == nil || s.Component.Status.Workload == nil {
		return false, err
	}
	// Due reports a target that is missing.
	target, _ := s.Target()
	if target == nil {
		return false, nil
	}
	_, live, err := c.locate(ctx, s, referenceTo(s.Component.Status.Workload))
	drifted := err != nil || live == nil || !s.Runs(live, target)
	changed = drifted != c.drifted.Get(key)
	c.drifted.Set(key, drifted)
	return changed, nil
}
