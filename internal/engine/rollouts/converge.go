package rollouts

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Converge reads, decides and writes until there is nothing to do, or until stop
// says that the Rollout is no longer the caller's business. It returns the Rollout
// as it then is, nil when it has gone, and when to look again.
func (c *Controller) Converge(ctx context.Context, key reconcile.Key, scope release.Scope, stop func(*v1alpha1.Rollout) bool) (*v1alpha1.Rollout, time.Time, error) {
	rollout, err := c.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if err == nil && rollout != nil && stop(rollout) {
		// The cache is often a write behind the caller.
		rollout, err = c.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
	}
	if err != nil {
		return nil, time.Time{}, err
	}
	l := &loop{Controller: c, key: key, scope: scope, stop: stop, rollout: rollout}
	if err := c.Retry(ctx, reconcile.MaxPasses, func() error { return l.pass(ctx) }); err != nil {
		return nil, time.Time{}, c.reportRefusal(ctx, l.rollout, l.plan, err)
	}
	return l.rollout, l.plan.WakeAt, nil
}

// loop is what one call of Converge carries from pass to pass.
type loop struct {
	*Controller
	key   reconcile.Key
	scope release.Scope
	stop  func(*v1alpha1.Rollout) bool

	rollout *v1alpha1.Rollout
	plan    release.Plan
	// current is true once the Rollout has come from the API server.
	current bool
	// cacheBehind is true after a write that failed because the cache was out of date.
	cacheBehind bool
}

// pass makes either a plan's writes or, if it has none, stores its status.
func (l *loop) pass(ctx context.Context) error {
	l.plan = release.Plan{}
	s, plan, err := l.decide(ctx, l.key, l.rollout, l.scope, !l.cacheBehind, l.current)
	if err != nil {
		return err
	}
	l.rollout, l.current = s.Rollout, true
	if l.rollout == nil || l.stop(l.rollout) {
		return nil
	}
	l.plan = plan
	if plan.Idle(l.rollout) {
		return nil
	}
	if err := l.fence(ctx, plan.Fences); err != nil {
		l.cacheBehind = true
		return err
	}
	if len(plan.Writes) == 0 {
		return l.storeStatus(ctx, s)
	}
	outdated, failed := l.Apply(ctx, plan.Writes)
	l.cacheBehind = outdated != nil
	if outdated == nil && failed == nil && l.rollout.Status.Release.Active() {
		l.awaitCache(ctx, plan.Writes)
	}
	return cmp.Or(failed, outdated, reconcile.ErrAgain)
}

func (l *loop) storeStatus(ctx context.Context, s release.Snapshot) error {
	stored, err := l.store(ctx, l.rollout, l.plan)
	if err != nil {
		l.current = false
		return err
	}
	gate := l.plan.Gate(l.rollout)
	s.Rollout = stored
	l.rollout, l.plan = stored, release.Decide(s, l.scope, l.Now())
	if gate != release.NoGate && gate != release.EveryGate {
		// The status write succeeded, so the Rollout is current and need not be read again before the next stage's
		// first writes. The next pass meets any failure of theirs again.
		if outdated, failed := l.Apply(ctx, l.plan.Writes); outdated == nil && failed == nil && !l.stop(stored) {
			l.awaitCache(ctx, l.plan.Writes)
		}
	}
	// Most changes of status call for nothing more, which needs no new reads to tell.
	if l.stop(stored) || l.plan.Idle(stored) {
		return nil
	}
	return reconcile.ErrAgain
}

// fence makes a plan's fences. Where one is refused, so is the write that it is meant to defeat.
func (c *Controller) fence(ctx context.Context, fences []write.Request) error {
	for _, write := range fences {
		if err := c.Client.Do(ctx, write); err != nil && !kube.Refused(err) {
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
func (c *Controller) decide(ctx context.Context, key reconcile.Key, hint *v1alpha1.Rollout, scope release.Scope, trustCache, current bool) (release.Snapshot, release.Plan, error) {
	if !trustCache || hint == nil || !hint.Status.Release.Active() {
		return c.decideFrom(ctx, c.Client.Live, key, hint, scope)
	}
	s, err := c.snapshot(ctx, c.Cache.View, hint)
	if err != nil {
		return s, release.Plan{}, err
	}
	guess := release.Decide(s, scope, c.Now())
	gate := guess.Gate(hint)
	// A new generation may come from an apply that has changed the Deployment too, and whose wait trusts the next status.
	current = current && hint.Status.ObservedGeneration == hint.Generation
	if gate == release.AbortGate || (gate == release.NoGate && len(guess.Writes) == 0 && current) {
		return s, guess, nil
	}
	s, plan, err := c.decideFrom(ctx, c.viewFor(gate, hint.Status.Release.To.PodTemplateHash), key, hint, scope)
	if err != nil || s.Rollout == nil || gate == release.EveryGate {
		return s, plan, err
	}
	if passed := plan.Gate(s.Rollout); s.Rollout.Status.Release.Active() && (passed == gate || passed == release.NoGate) {
		return s, plan, nil
	}
	return c.decideFrom(ctx, c.Client.Live, key, s.Rollout, scope)
}

// viewFor reads the Deployment and a gate's objects from the API server, and all else from the cache.
func (c *Controller) viewFor(gate release.Gate, canary string) *kube.View {
	view, live := *c.Cache.View, c.Client.Live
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

func (c *Controller) decideFrom(ctx context.Context, view *kube.View, key reconcile.Key, hint *v1alpha1.Rollout, scope release.Scope) (release.Snapshot, release.Plan, error) {
	s, err := c.observe(ctx, view, key, hint)
	if err != nil || s.Rollout == nil {
		return s, release.Plan{}, err
	}
	return s, release.Decide(s, scope, c.Now()), nil
}

// awaitCache gives the cache a moment to show some writes, so that the next pass
// does not make them again. If it takes longer, they fail as outdated.
func (c *Controller) awaitCache(ctx context.Context, made []write.Request) {
	behind := func(request write.Request) bool { return !c.Cache.Shows(request) }
	for delay := time.Millisecond; delay < 100*time.Millisecond && slices.ContainsFunc(made, behind); delay += delay / 2 {
		c.Sleep(ctx, delay)
	}
}

// store writes a plan's status, and with it the cursor, if the Rollout is still the one that was read.
func (c *Controller) store(ctx context.Context, rollout *v1alpha1.Rollout, plan release.Plan) (*v1alpha1.Rollout, error) {
	next := *rollout
	next.Status = plan.Status
	next.Status.Cluster = c.ClusterName
	stored, err := kube.UpdateStatus(ctx, c.Client, write.Rollout, &next)
	if err == nil {
		c.Events.Record(plan.Events...)
		c.Metrics.ReleaseStored(rollout.Status.Release, stored.Status.Release)
	}
	return stored, err
}

// reportRefusal puts a failure that will not pass by itself into status, and returns it.
func (c *Controller) reportRefusal(ctx context.Context, rollout *v1alpha1.Rollout, plan release.Plan, cause error) error {
	if len(plan.Writes) == 0 || (!kube.Refused(cause) && !apierrors.IsAlreadyExists(cause)) {
		return cause
	}
	refused := release.Refused(rollout, plan, cause, c.Now())
	if refused.Idle(rollout) {
		return cause
	}
	_, err := c.store(ctx, rollout, refused)
	return errors.Join(cause, err)
}
