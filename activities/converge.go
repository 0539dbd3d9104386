package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// converge reads, decides and writes until there is nothing to do, or until stop
// says that the Rollout is no longer the caller's business. It returns the Rollout
// as it then is, nil when it has gone, and when to look again.
func (r *Rollouts) converge(ctx context.Context, key Key, scope release.Scope, stop func(*v1alpha1.Rollout) bool) (*v1alpha1.Rollout, time.Time, error) {
	rollout, err := r.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if err == nil && rollout != nil && stop(rollout) {
		// The cache is often a write behind the caller.
		rollout, err = r.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
	}
	var outdated error
	for pass := 0; err == nil; pass++ {
		var s release.Snapshot
		var plan release.Plan
		if s, plan, err = r.decide(ctx, key, rollout, scope, outdated == nil, pass > 0); err != nil {
			break
		}
		if rollout = s.Rollout; rollout == nil || stop(rollout) {
			return rollout, time.Time{}, nil
		}
		if plan.Idle(rollout) {
			return rollout, plan.WakeAt, nil
		}
		if pass == maxPasses {
			err = fmt.Errorf("keep Rollout %s: %w", key, cmp.Or(outdated, errRestless))
			return nil, time.Time{}, r.reportRefusal(ctx, rollout, plan, err)
		}
		switch err = r.fence(ctx, plan.Fences); {
		case kube.Outdated(err):
			outdated, err = err, nil
		case err != nil:
		case len(plan.Writes) > 0:
			if outdated, err = r.apply(ctx, plan.Writes); err != nil {
				return nil, time.Time{}, r.reportRefusal(ctx, rollout, plan, err)
			}
			if outdated == nil && rollout.Status.Release.Active() {
				r.awaitCache(ctx, rollout, scope, plan.Writes)
			}
		default:
			if s.Rollout, err = r.store(ctx, rollout, plan); kube.Outdated(err) {
				rollout, err = r.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
			} else if err == nil {
				gate := plan.Gate(rollout)
				rollout, plan = s.Rollout, release.Decide(s, scope, time.Now())
				if gate != release.NoGate && gate != release.EveryGate {
					// The next stage's first writes need not wait for its activity, which meets any failure again.
					// Storing the intent was as good as reading it, and came after the targets.
					r.applyEach(ctx, plan.Writes)
				}
				// Most changes of status call for nothing more, which needs no new reads to tell.
				if stop(rollout) || plan.Idle(rollout) {
					return rollout, plan.WakeAt, nil
				}
			}
		}
		err = cmp.Or(err, breathe(ctx, pass))
	}
	return nil, time.Time{}, err
}

// fence makes a plan's fences. Where one is refused, so is the write that it is meant to defeat.
func (r *Rollouts) fence(ctx context.Context, fences []write.Request) error {
	for _, write := range fences {
		if err := r.Client.Do(ctx, write); err != nil && !kube.Refused(err) {
			return err
		}
	}
	return nil
}

// decide returns a snapshot and its plan.
//
// Within a stage of a release the targets may come from the cache: a stale one only
// makes its write fail, as a stale Rollout does that of its status. Nothing fences a gate
// in that way, so the cursor moves on what the API server itself says of the gate's
// objects, and everything outside a release on what it says of all. The intent is
// read even for a plan with no writes, unless the hint is known to be current.
func (r *Rollouts) decide(ctx context.Context, key Key, hint *v1alpha1.Rollout, scope release.Scope, trustCache, current bool) (release.Snapshot, release.Plan, error) {
	if !trustCache || hint == nil || !hint.Status.Release.Active() {
		return r.decideFrom(ctx, r.Client.Live, key, hint, scope)
	}
	s, err := r.snapshot(ctx, r.Cache.View, hint)
	if err != nil {
		return s, release.Plan{}, err
	}
	guess := release.Decide(s, scope, time.Now())
	gate := guess.Gate(hint)
	// A new generation may come from an apply that has changed the Deployment too, and whose wait trusts the next status.
	current = current && hint.Status.ObservedGeneration == hint.Generation
	if gate == release.AbortGate || (gate == release.NoGate && len(guess.Writes) == 0 && current) {
		return s, guess, nil
	}
	s, plan, err := r.decideFrom(ctx, r.viewFor(gate, hint.Status.Release.To.PodTemplateHash), key, hint, scope)
	if err != nil || s.Rollout == nil || gate == release.EveryGate {
		return s, plan, err
	}
	if passed := plan.Gate(s.Rollout); s.Rollout.Status.Release.Active() && (passed == gate || passed == release.NoGate) {
		return s, plan, nil
	}
	return r.decideFrom(ctx, r.Client.Live, key, s.Rollout, scope)
}

// viewFor reads the Deployment and a gate's objects from the API server, and all else from the cache.
func (r *Rollouts) viewFor(gate release.Gate, canary string) *kube.View {
	view, live := *r.Cache.View, r.Client.Live
	view.Deployments = live.Deployments
	switch gate {
	case release.CapacityGate:
		view.ReplicaSets = view.ReplicaSets.RefreshedBy(live.ReplicaSets, func(rs *workload.ReplicaSet) bool { return rs.Hash == canary })
	case release.ProxyGate:
		view.Routings, view.Routes = live.Routings, live.Routes
	case release.EveryGate:
		return live
	case release.NoGate, release.AbortGate:
	}
	return &view
}

func (r *Rollouts) decideFrom(ctx context.Context, view *kube.View, key Key, hint *v1alpha1.Rollout, scope release.Scope) (release.Snapshot, release.Plan, error) {
	s, err := r.observe(ctx, view, key, hint)
	if err != nil || s.Rollout == nil {
		return s, release.Plan{}, err
	}
	return s, release.Decide(s, scope, time.Now()), nil
}

// guess is the plan that the cache alone gives. It must not be carried out.
func (r *Rollouts) guess(ctx context.Context, rollout *v1alpha1.Rollout, scope release.Scope) (release.Plan, error) {
	s, err := r.snapshot(ctx, r.Cache.View, rollout)
	if err != nil {
		return release.Plan{}, err
	}
	return release.Decide(s, scope, time.Now()), nil
}

// awaitCache gives the cache a moment to show some writes, so that the next pass
// does not make them again. If it takes longer, they fail as outdated.
func (r *Rollouts) awaitCache(ctx context.Context, rollout *v1alpha1.Rollout, scope release.Scope, made []write.Request) {
	repeated := func(next write.Request) bool {
		return slices.ContainsFunc(made, func(w write.Request) bool {
			// The guess takes the Rollout from the caller, and so cannot show a write to it.
			return w.Kind != write.Rollout && w.Kind == next.Kind && w.Name == next.Name && w.ResourceVersion == next.ResourceVersion
		})
	}
	for delay := time.Millisecond; delay < 100*time.Millisecond; delay += delay / 2 {
		if plan, err := r.guess(ctx, rollout, scope); err != nil || !slices.ContainsFunc(plan.Writes, repeated) {
			return
		}
		time.Sleep(delay)
	}
}

// store writes a plan's status, and with it the cursor, if the Rollout is still the one that was read.
func (r *Rollouts) store(ctx context.Context, rollout *v1alpha1.Rollout, plan release.Plan) (*v1alpha1.Rollout, error) {
	next := *rollout
	next.Status = plan.Status
	next.Status.Cluster = r.Name
	stored, err := kube.UpdateStatus(ctx, r.Client, write.Rollout, &next)
	if err == nil {
		r.Events.Record(plan.Events...)
		r.Metrics.ReleaseStored(rollout.Status.Release, stored.Status.Release)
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
