package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/release"
)

// Result is the result of a release that has succeeded.
type Result struct {
	Outcome v1alpha1.Outcome `json:"outcome"`
}

// Release runs one release. A run that begins in the middle of one learns from Start where that stands.
//
// It completes if the release succeeds, fails if it is aborted, and ends as cancelled if it is superseded.
// A request to cancel it does not end it: that aborts the release, and the workflow then carries the abort out.
func Release(ctx workflow.Context, key activities.ReleaseKey) (Result, error) {
	r := &releaseRun{key: key, at: activities.Progress{Part: release.Start, Phase: v1alpha1.PhaseProgressing, Title: "Start the canary"}}
	cancelled := ctx.Done()
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		cancelled.Receive(ctx, nil)
		r.requestAbort(ctx)
	})
	r.show(ctx)
	err := r.run(ctx)
	forgetWakes(ctx)
	if err != nil {
		return Result{}, err
	}
	return r.result()
}

type releaseRun struct {
	key activities.ReleaseKey
	at  activities.Progress
	// steps and revision come from Start.
	steps    []string
	revision string
	// cancelling is true from a request to cancel until that is stored in the Rollout, and cancelAnswer says what came of it.
	cancelling   bool
	cancelAnswer string
	// indexedPhase and indexedRevision are what the search attributes were last updated for.
	indexedPhase, indexedRevision string
}

func (r *releaseRun) run(ctx workflow.Context) error {
	if err := r.complete(ctx, "Start the canary", rollouts.Start, r.key); err != nil {
		return err
	}
	// The last step is the move to 100%. Once that is confirmed, the release is committed.
	for r.at.Part == release.Step || r.at.Part == release.Restart {
		var err error
		if step := r.at.Step; r.at.Part == release.Step {
			err = r.complete(ctx, r.steps[step-1], rollouts.Step, activities.StepKey{ReleaseKey: r.key, Step: step})
		} else {
			err = r.complete(ctx, "Replace the pods of "+r.revision+", which the judge has found worse", rollouts.Restart, r.key)
		}
		if err != nil {
			return err
		}
	}
	if r.at.Part == release.Promote {
		if err := r.complete(ctx, "Promote "+r.revision, rollouts.Promote, r.key); err != nil {
			return err
		}
	}
	// Any of the above may have ended with the release being rolled back.
	if r.at.Part == release.Abort {
		if err := r.complete(ctx, "Roll back "+r.revision+": "+r.at.Cause, rollouts.Abort, r.key); err != nil {
			return err
		}
	}
	if r.at.Ended {
		return nil
	}
	return r.complete(ctx, r.at.Title, rollouts.Finish, r.key)
}

// result ends the workflow in a way that tells the release's outcome in a list of workflows.
func (r *releaseRun) result() (Result, error) {
	what := cmp.Or(r.revision, "Release "+r.key.Release)
	switch outcome := r.at.Outcome; outcome {
	case v1alpha1.OutcomeSucceeded:
		return Result{Outcome: outcome}, nil
	case v1alpha1.OutcomeAborted:
		// A benign failure is not logged or counted as an error of the worker.
		return Result{}, temporal.NewApplicationErrorWithOptions(what+" was aborted: "+r.at.Cause, string(outcome),
			temporal.ApplicationErrorOptions{NonRetryable: true, Category: temporal.ApplicationErrorCategoryBenign})
	case v1alpha1.OutcomeSuperseded:
		return Result{}, temporal.NewCanceledError(what + " was superseded: " + r.at.Cause)
	default:
		return Result{}, temporal.NewNonRetryableApplicationError(r.at.Title, "OutcomeUnknown", nil)
	}
}

// complete runs an activity until the release has moved on. In between it waits for a signal, or for the time that the activity names.
func (r *releaseRun) complete(ctx workflow.Context, summary string, activity, input any) error {
	from, first := r.at, summary
	if from.Answer != "" {
		first = fmt.Sprintf("%s (after %s)", summary, from.Answer)
	}
	for next := first; ; next = summary {
		forgetWakes(ctx)
		at, err := retryOnConflict[activities.Progress](ctx, next, activity, input)
		if err != nil {
			// The dispatcher sends another signal for as long as the work stays due.
			at = r.at
			at.Message, at.WaitFor = "Failed, and will try again: "+err.Error(), 0
		}
		r.record(ctx, at)
		if at.Ended {
			return nil
		}
		moved := at.Part != from.Part || (at.Part == release.Step && at.Step != from.Step)
		if !moved {
			if _, err := sleep(ctx, at.WaitFor, at.Title); err != nil {
				return err
			}
		}
		// A new run would not know that this one was asked to cancel.
		if err := renewal(ctx, r.key); err != nil && !r.cancelling {
			return err
		}
		if moved {
			return nil
		}
	}
}

// record keeps an activity's result, and shows it.
func (r *releaseRun) record(ctx workflow.Context, at activities.Progress) {
	if at.Ended && at.Outcome == "" && r.at.Outcome != "" {
		// The Rollout has been deleted since the outcome was decided.
		at.Outcome, at.Cause, at.Step = r.at.Outcome, r.at.Cause, r.at.Step
	}
	r.at = at
	if at.Steps != nil {
		r.steps, r.revision = at.Steps, at.Revision
	}
	r.show(ctx)
	r.index(ctx)
}

// requestAbort stores a request to abort in the Rollout, as `sluice abort` does. It runs beside the release's own activities,
// which act on the request. Nothing else would retry it, so it is retried for as long as the release lasts.
func (r *releaseRun) requestAbort(ctx workflow.Context) {
	r.cancelling = true
	ctx = workflow.WithActivityOptions(ctx, untilItSucceeds("Request an abort, because the workflow was cancelled"))
	if err := workflow.ExecuteActivity(ctx, rollouts.RequestAbort, r.key).Get(ctx, &r.cancelAnswer); err != nil {
		r.cancelAnswer = "The abort could not be requested: " + err.Error()
	}
	r.cancelling = false
	r.show(ctx)
}
