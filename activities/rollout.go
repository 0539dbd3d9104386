package activities

import (
	"context"
	"fmt"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/release"
)

// Rollouts holds the activities of the Rollout and Release workflows.
type Rollouts struct {
	*Cluster
	Waiters Waiters
}

// Standing is how a Rollout stands after Tend.
type Standing struct {
	Gone    bool           `json:"gone,omitempty"`
	Phase   v1alpha1.Phase `json:"phase,omitempty"`
	Message string         `json:"message,omitempty"`
	// Release is the ID of the release under way, and Title its name for people.
	Release string `json:"release,omitempty"`
	Title   string `json:"title,omitempty"`
	// Cluster begins the ID of its workflow.
	Cluster string `json:"cluster,omitempty"`
}

// Tend adopts a Deployment, keeps it in order or hands it back, up to the point
// where it is at rest or a release has been recorded.
func (r *Rollouts) Tend(ctx context.Context, key Key) (standing Standing, _ error) {
	defer heartbeat(ctx)()
	_, leave := r.Waiters.join(key)
	defer func() { leave(standing.Release != "") }()
	releasing := func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Release.Active() }
	rollout, _, err := r.converge(ctx, key, release.Everything, releasing)
	if err != nil || rollout == nil {
		return Standing{Gone: err == nil}, err
	}
	standing = Standing{Phase: rollout.Status.Phase, Message: rollout.Status.Message, Cluster: r.Name}
	if current := rollout.Status.Release; current.Active() {
		standing.Release, standing.Title = current.ID, fmt.Sprintf("Release %s in place of %s", current.To.Revision, current.From.Revision)
		if current.Undo {
			standing.Title = fmt.Sprintf("Undo %s, back to %s", current.From.Revision, current.To.Revision)
		}
	}
	return standing, nil
}

// KeepSafe aborts, sizes and repairs without Temporal. It is not an activity.
func (r *Rollouts) KeepSafe(ctx context.Context, key Key) error {
	return r.settle(ctx, key, release.SafetyOnly)
}

// Strand is KeepSafe, and says in status that Temporal cannot be reached. It is not an activity.
func (r *Rollouts) Strand(ctx context.Context, key Key) error {
	return r.settle(ctx, key, release.Stranded)
}

// StrandUndelivered is KeepSafe, and says in status that Temporal delivers no tasks. It is not an activity.
func (r *Rollouts) StrandUndelivered(ctx context.Context, key Key) error {
	return r.settle(ctx, key, release.Undelivered)
}

func (r *Rollouts) settle(ctx context.Context, key Key, scope release.Scope) error {
	_, _, err := r.converge(ctx, key, scope, func(*v1alpha1.Rollout) bool { return false })
	return err
}

// Due decides on the cache alone whether a Rollout needs a workflow. It is not an activity.
func (r *Rollouts) Due(ctx context.Context, key Key) (Due, error) {
	rollout, err := r.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if err != nil || rollout == nil {
		return Due{}, err
	}
	s, err := r.snapshot(ctx, r.Cache.View, rollout)
	if err != nil {
		return Due{}, err
	}
	plan := release.Decide(s, release.Everything, time.Now())
	due := Due{Now: s.NeedsHoldCheck() || !plan.Idle(rollout), At: plan.WakeAt}
	if current := rollout.Status.Release; current.Active() {
		due.Release = current.ID
	}
	return due, nil
}
