package activities

import (
	"context"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
)

// patience is how long an activity waits for a gate itself. Most open within
// seconds; for the others the workflow waits, which costs nothing.
const patience = 10 * time.Second

// ReleaseKey names a release.
type ReleaseKey struct {
	Key
	Release string `json:"release"`
}

// Cursor is a point in a release.
type Cursor struct {
	Stage     v1alpha1.Stage `json:"stage"`
	Step      int32          `json:"step,omitempty"`
	Unwinding bool           `json:"unwinding,omitempty"`
}

// Position is where a release stands, in words too.
type Position struct {
	Cursor
	// Title names the stage, and Message says what it waits for.
	Title   string `json:"title,omitempty"`
	Message string `json:"message,omitempty"`
	// Tally is the proxies' answer that ended the previous stage, if one did.
	Tally string `json:"tally,omitempty"`
	// Cause is why the release unwinds.
	Cause   string           `json:"cause,omitempty"`
	Outcome v1alpha1.Outcome `json:"outcome,omitempty"`
	// Steps are the release's steps in words. They are given once, when the first begins and they can no longer change.
	Steps []string `json:"finalSteps,omitempty"`
	// WaitFor is how long until the stage has to be looked at again, if nothing changes.
	WaitFor time.Duration `json:"waitFor,omitempty"`
}

// Outline is a release's steps in words, and its position.
type Outline struct {
	Steps    []string `json:"steps"`
	Position Position `json:"position"`
}

// ReadCursor tells a run of the Release workflow where to start.
func (r *Rollouts) ReadCursor(ctx context.Context, key ReleaseKey) (Outline, error) {
	leave := r.Waiters.Watch(key.Key).Close
	defer leave(true)
	rollout, err := r.Client.Live.Rollouts.Get(ctx, key.Namespace, key.Name)
	if err != nil {
		return Outline{}, err
	}
	outline := Outline{Position: positionOf(rollout, key)}
	if outline.Position.Stage != v1alpha1.StageFinished {
		outline.Steps = describeSteps(rollout.Status.Release)
	}
	return outline, nil
}

func describeSteps(current *v1alpha1.Release) (steps []string) {
	for number := range int32(len(current.Steps)) + 1 {
		steps = append(steps, release.DescribeStep(v1alpha1.StepAt(current.Steps, number+1), current.To.Revision))
	}
	return steps
}

// Note does nothing. Its summary is a line of a release's story.
func Note(context.Context) error { return nil }

// AdvanceInput names a release, and the point at which its workflow believes it to be.
type AdvanceInput struct {
	ReleaseKey
	From Cursor `json:"from"`
}

// Advance works on a release's stage until the cursor has left it, or until the
// wait is long enough to be the workflow's.
func (r *Rollouts) Advance(ctx context.Context, in AdvanceInput) (at Position, err error) {
	changes, leave := watch(ctx, &r.Waiters, in.Key)
	defer func() { leave(err == nil && at.Cursor != in.From && at.Stage != v1alpha1.StageFinished) }()

	moved := func(rollout *v1alpha1.Rollout) bool { return positionOf(rollout, in.ReleaseKey).Cursor != in.From }
	deadline := time.Now().Add(patience)
	for {
		rollout, wakeAt, err := r.Converge(ctx, in.Key, state.Everything, moved)
		if err != nil {
			return Position{}, err
		}
		at = positionOf(rollout, in.ReleaseKey)
		if in.From.Step == 0 && at.Step > 0 {
			at.Steps = describeSteps(rollout.Status.Release)
		}
		if at.Cursor != in.From {
			return at, nil
		}
		if rollout.Status.Phase == v1alpha1.PhasePaused || !r.await(ctx, in.Key, changes, wakeAt, deadline) {
			if !wakeAt.IsZero() {
				at.WaitFor = max(time.Until(wakeAt), time.Millisecond)
			}
			return at, ctx.Err()
		}
	}
}

// await reports whether there came to be something to do before the deadline.
func (r *Rollouts) await(ctx context.Context, key Key, changes *reconcile.Watch, wakeAt, deadline time.Time) bool {
	return changes.AwaitDue(ctx, wakeAt, deadline, func() reconcile.Due {
		due, err := r.Due(ctx, key)
		// A Rollout that has gone names no release.
		due.Now = due.Now || err != nil || due.Release == ""
		return due
	})
}

func positionOf(rollout *v1alpha1.Rollout, key ReleaseKey) Position {
	if rollout == nil || rollout.Status.Release == nil || rollout.Status.Release.ID != key.Release {
		return Position{Cursor: Cursor{Stage: v1alpha1.StageFinished}, Title: "The Rollout no longer records this release"}
	}
	current := rollout.Status.Release
	at := Position{
		Cursor: Cursor{Stage: current.Stage, Step: current.Step, Unwinding: current.Unwind != nil},
		Title:  release.Title(&rollout.Status), Message: rollout.Status.Message, Tally: current.Tally, Outcome: current.Outcome,
	}
	if current.Unwind != nil {
		at.Cause = current.Unwind.Message
	}
	return at
}
