package activities

import (
	"context"
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/engine/rollouts"
	"sluice.dev/sluice/internal/plan/state"
)

// Rollouts holds the activities of the Rollout and Release workflows.
type Rollouts struct {
	*rollouts.Controller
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
	leave := r.Waiters.Watch(key).Close
	defer func() { leave(standing.Release != "") }()
	releasing := func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Release.Active() }
	rollout, _, err := r.Converge(ctx, key, state.Everything, releasing)
	if err != nil || rollout == nil {
		return Standing{Gone: err == nil}, err
	}
	standing = Standing{Phase: rollout.Status.Phase, Message: rollout.Status.Message, Cluster: r.ClusterName}
	if current := rollout.Status.Release; current.Active() {
		standing.Release, standing.Title = current.ID, fmt.Sprintf("Release %s in place of %s", current.To.Revision, current.From.Revision)
		if current.Undo {
			standing.Title = fmt.Sprintf("Undo %s, back to %s", current.From.Revision, current.To.Revision)
		}
	}
	return standing, nil
}
