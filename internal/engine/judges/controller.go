// Package judges reads the counters of each release under way, has package judge weigh them, and stores that in the
// Rollout's status. It runs in the worker that leads and not in a workflow, so that the tripwire works while Temporal is down.
package judges

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/judge"
	"sluice.dev/sluice/internal/plan/text"
)

const (
	// tick is how often a release is looked at. All releases share the moment, and so the scrapes.
	tick = time.Second
	// maxElapsed keeps a worker that has hung from counting that time towards a step's timeout.
	maxElapsed = 15 * time.Second
	// storeTimeout bounds one write of the evidence.
	storeTimeout = 10 * time.Second
)

// A Source has counters of both sides' requests.
type Source interface {
	// Serves reports whether a Rollout's settings choose this source.
	Serves(v1alpha1.Judge) bool
	// Interval is how often it has something new.
	Interval() time.Duration
	// Read returns the counters of a Rollout's release, as they were at no earlier time than the one given.
	Read(ctx context.Context, rollout *v1alpha1.Rollout, since time.Time) judge.Observation
}

// Sources returns all sources. A Rollout has the first that serves it, and the last serves any.
func Sources(access reconcile.Kube, policy egress.Policy) []Source {
	return []Source{&prometheus{Kube: access, egress: policy}, &proxies{Kube: access}}
}

// Controller follows releases.
type Controller struct {
	reconcile.Kube
	Sources []Source
}

// attempt is the judging of one attempt of a release, from one stored record on.
type attempt struct {
	*judge.Judge
	stored                    v1alpha1.Judgement
	begunAt, readAt, storedAt time.Time
}

// Follow judges a Rollout's releases for as long as there is one to judge.
func (c *Controller) Follow(ctx context.Context, key reconcile.Key) error {
	var a *attempt
	for ctx.Err() == nil {
		rollout, err := c.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
		if rollout == nil || !judge.Applies(rollout) {
			return err
		}
		if a == nil || !isOf(&a.Record, rollout.Status.Release) {
			a = c.resume(&rollout.Status)
		}
		c.read(ctx, a, rollout)
		if a.NeedsStoring(&a.stored, judge.SituationOf(rollout), c.Now().Sub(a.storedAt)) {
			a = c.store(ctx, a, rollout)
		}
		c.Sleep(ctx, c.Now().Truncate(tick).Add(tick).Sub(c.Now()))
	}
	return nil
}

func isOf(record *v1alpha1.Judgement, release *v1alpha1.Release) bool {
	return release != nil && record.Release == release.ID && record.Attempt == release.Attempt()
}

// recordIn returns a status's record, or the one that its release's attempt begins with.
func recordIn(status *v1alpha1.RolloutStatus) v1alpha1.Judgement {
	if stored := status.CurrentJudgement(); stored != nil {
		return *stored
	}
	return v1alpha1.Judgement{Release: status.Release.ID, Attempt: status.Release.Attempt()}
}

func (c *Controller) resume(status *v1alpha1.RolloutStatus) *attempt {
	record := recordIn(status)
	return &attempt{Judge: judge.Resume(record, judge.Rules()), stored: record, begunAt: c.Now(), storedAt: c.Now()}
}

func (c *Controller) read(ctx context.Context, a *attempt, rollout *v1alpha1.Rollout) {
	source := c.Sources[slices.IndexFunc(c.Sources, func(s Source) bool { return s.Serves(rollout.Spec.Judge) })]
	elapsed := min(c.Now().Sub(a.readAt), maxElapsed)
	switch {
	case a.readAt.IsZero():
		elapsed = 0
	case elapsed < source.Interval()-tick:
		return
	}
	a.readAt = c.Now()
	seen := judge.Observation{NotWatched: "spec.judge.tripwire is false, and the release has no judge step"}
	if judge.TripwireIsOn(rollout.Spec.Judge) || judge.HasStep(rollout.Status.Release.Steps) {
		seen = source.Read(ctx, rollout, a.begunAt)
	}
	if ctx.Err() == nil {
		a.Observe(judge.SituationOf(rollout), seen, elapsed)
	}
}

// store writes the evidence, and returns the attempt to go on with. If another worker has written since this one began,
// both may have counted the same requests. The attempt then begins again from what is stored.
func (c *Controller) store(parent context.Context, a *attempt, rollout *v1alpha1.Rollout) *attempt {
	ctx, cancel := context.WithTimeout(parent, storeTimeout)
	defer cancel()
	record, next := a.Record.DeepCopy(), a
	record.Checkpoint++
	err := c.AmendStatus(ctx, rollout, func(status *v1alpha1.RolloutStatus) {
		switch next = a; {
		case !isOf(record, status.Release) || status.Release.Position().Course != v1alpha1.Stepping:
			next = nil
		case recordIn(status).Checkpoint != a.stored.Checkpoint:
			next = c.resume(status)
		default:
			status.Judgement = record
		}
	})
	switch {
	case err != nil && parent.Err() == nil:
		c.Log.Error("Cannot store the judge's evidence", zap.String("object", rollout.Namespace+"/"+rollout.Name), zap.Error(err))
	case err == nil && next == a:
		a.Record.Checkpoint, a.stored, a.storedAt = record.Checkpoint, *record, c.Now()
	}
	return next
}

// Stall says in status that a release is not watched, because following it has panicked.
func (c *Controller) Stall(ctx context.Context, key reconcile.Key, cause *panics.Error) error {
	rollout, err := c.Cache.Rollouts.Get(ctx, key.Namespace, key.Name)
	if rollout == nil {
		return err
	}
	return c.AmendStatus(ctx, rollout, func(status *v1alpha1.RolloutStatus) {
		if status.Release.Position().Course == v1alpha1.Stepping {
			record := recordIn(status)
			record.Checkpoint, record.Source, record.NotWatched = record.Checkpoint+1, "", text.Line("the judge has run into "+cause.Error(), 512)
			status.Judgement = &record
		}
	})
}
