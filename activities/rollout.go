package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/kube"
	"sluice.dev/sluice/internal/release"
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
}

// Tend adopts a Deployment, keeps it in order or hands it back, up to the point
// where it is at rest or a release has been recorded.
func (r *Rollouts) Tend(ctx context.Context, key Key) (Standing, error) {
	defer heartbeat(ctx)()
	_, leave := r.Waiters.join(key)
	releasing := func(rollout *v1alpha1.Rollout) bool { return rollout.Status.Release.Active() }
	rollout, _, err := r.converge(ctx, key, release.Everything, releasing)
	leave(rollout != nil && releasing(rollout))
	if err != nil || rollout == nil {
		return Standing{Gone: err == nil}, err
	}
	standing := Standing{Phase: rollout.Status.Phase, Message: rollout.Status.Message}
	if current := rollout.Status.Release; current.Active() {
		standing.Release, standing.Title = current.ID, fmt.Sprintf("Release %s in place of %s", current.To.Revision, current.From.Revision)
	}
	return standing, nil
}

// KeepSafe aborts, sizes and repairs without Temporal. It is not an activity.
func (r *Rollouts) KeepSafe(ctx context.Context, key Key) error {
	_, _, err := r.converge(ctx, key, release.SafetyOnly, func(*v1alpha1.Rollout) bool { return false })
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

// converge reads, decides and writes until there is nothing to do, or until stop
// says that the Rollout is no longer the caller's business. It returns the Rollout
// as it then is, nil when it has gone, and when to look again.
func (r *Rollouts) converge(ctx context.Context, key Key, scope release.Scope, stop func(*v1alpha1.Rollout) bool) (*v1alpha1.Rollout, time.Time, error) {
	rollout, err := r.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	var outdated error
	for pass := 0; err == nil; pass++ {
		var s release.Snapshot
		if s, err = r.observe(ctx, key, rollout); err != nil {
			break
		}
		if rollout = s.Rollout; rollout == nil || stop(rollout) {
			return rollout, time.Time{}, nil
		}
		plan := release.Decide(s, scope, time.Now())
		switch {
		case plan.Idle(rollout):
			return rollout, plan.WakeAt, nil
		case pass == maxPasses:
			err = fmt.Errorf("keep Rollout %s: %w", key, cmp.Or(outdated, errRestless))
			return nil, time.Time{}, r.reportRefusal(ctx, rollout, plan, err)
		case len(plan.Writes) > 0:
			if outdated, err = r.apply(ctx, plan.Writes); err != nil {
				return nil, time.Time{}, r.reportRefusal(ctx, rollout, plan, err)
			}
		default:
			if s.Rollout, err = r.store(ctx, rollout, plan); kube.Outdated(err) {
				err = nil
			} else if err == nil {
				rollout = s.Rollout
				// Most changes of status call for nothing more, which needs no new reads to tell.
				if next := release.Decide(s, scope, time.Now()); stop(rollout) || next.Idle(rollout) {
					return rollout, next.WakeAt, nil
				}
			}
		}
		err = cmp.Or(err, breathe(ctx, pass))
	}
	return nil, time.Time{}, err
}

// store writes a plan's status, and with it the cursor, if the Rollout is still the one that was read.
func (r *Rollouts) store(ctx context.Context, rollout *v1alpha1.Rollout, plan release.Plan) (*v1alpha1.Rollout, error) {
	next := *rollout
	next.Status = plan.Status
	stored, err := kube.UpdateStatus(ctx, r.Client, change.Rollout, &next)
	if err == nil {
		r.Events.Record(plan.Events...)
	}
	return stored, err
}

// reportRefusal puts a failure that will not pass by itself into status, and returns it.
func (r *Rollouts) reportRefusal(ctx context.Context, rollout *v1alpha1.Rollout, plan release.Plan, cause error) error {
	if !kube.Refused(cause) && !apierrors.IsAlreadyExists(cause) {
		return cause
	}
	refused := release.Refused(rollout, plan, cause, time.Now())
	if refused.Idle(rollout) {
		return cause
	}
	_, err := r.store(ctx, rollout, refused)
	return errors.Join(cause, err)
}
