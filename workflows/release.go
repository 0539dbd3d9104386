package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/text"
)

// Result is how a release ended.
type Result struct {
	Outcome v1alpha1.Outcome `json:"outcome,omitempty"`
	// Cause is why it did not succeed.
	Cause string `json:"cause,omitempty"`
}

// Release runs one release. A run that begins in the middle of one learns from Start where that stands.
func Release(ctx workflow.Context, key activities.ReleaseKey) (Result, error) {
	r := &releaseRun{key: key, at: activities.Progress{Part: release.Start}}
	err := r.run(ctx)
	forgetWakes(ctx)
	return Result{Outcome: r.at.Outcome, Cause: r.at.Cause}, err
}

type releaseRun struct {
	key activities.ReleaseKey
	at  activities.Progress
	// steps and revision come from Start.
	steps    []string
	revision string
}

func (r *releaseRun) run(ctx workflow.Context) error {
	if err := r.complete(ctx, "Start the canary", rollouts.Start, r.key); err != nil {
		return err
	}
	// The last step is the move to 100%. Once that is confirmed, the release is committed.
	for r.at.Part == release.Step {
		step := activities.StepKey{ReleaseKey: r.key, Step: r.at.Step}
		if err := r.complete(ctx, r.steps[step.Step-1], rollouts.Step, step); err != nil {
			return err
		}
	}
	if r.at.Part == release.Promote {
		if err := r.complete(ctx, "Promote "+r.revision, rollouts.Promote, r.key); err != nil {
			return err
		}
	}
	// Any of the above may have ended with the release being turned back.
	if r.at.Part == release.Abort {
		if err := r.complete(ctx, "Abort "+r.revision+": "+r.at.Cause, rollouts.Abort, r.key); err != nil {
			return err
		}
	}
	if r.at.Ended {
		return nil
	}
	return r.complete(ctx, r.at.Title, rollouts.Finish, r.key)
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
		if err := renewal(ctx, r.key); err != nil || moved {
			return err
		}
	}
}

// record keeps an activity's result, and shows it in the workflow's current details with the steps.
func (r *releaseRun) record(ctx workflow.Context, at activities.Progress) {
	r.at = at
	if at.Steps != nil {
		r.steps, r.revision = at.Steps, at.Revision
	}
	page := []string{"**" + text.Markdown(at.Title) + "**\n"}
	for _, line := range []string{at.Message, at.Cause} {
		if line != "" && line != at.Title {
			page = append(page, text.Markdown(line)+"\n")
		}
	}
	for i, step := range r.steps {
		mark := ""
		switch number := int32(i + 1); {
		case number == at.Step && at.Part == release.Step:
			mark = " ← now"
		case number < at.Step || (number == at.Step && at.Cause == ""):
			mark = " ✓"
		}
		page = append(page, fmt.Sprintf("%d. %s%s", i+1, text.Markdown(step), mark))
	}
	workflow.SetCurrentDetails(ctx, strings.Join(page, "\n"))
}
