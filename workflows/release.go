package workflows

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
)

// Result is how a release ended.
type Result struct {
	Outcome v1alpha1.Outcome `json:"outcome,omitempty"`
	// Cause is why it did not succeed.
	Cause string `json:"cause,omitempty"`
}

// Release runs one release, from wherever its cursor in the Rollout's status stands.
func Release(ctx workflow.Context, key activities.ReleaseKey) (Result, error) {
	outline, err := call[activities.Outline](ctx, "Find where the release stands", rollouts.ReadCursor, key)
	if err != nil {
		return Result{}, err
	}
	r := &releaseRun{key: key, steps: outline.Steps, at: outline.Position}
	r.run(ctx)
	if r.err == nil && r.at.Stage != v1alpha1.StageFinished {
		r.err = fmt.Errorf("release %s is at stage %q, which this worker does not know", key.Release, r.at.Stage)
	}
	r.show(ctx)
	forgetWakes(ctx)
	return Result{Outcome: r.at.Outcome, Cause: r.at.Cause}, r.err
}

type releaseRun struct {
	key   activities.ReleaseKey
	steps []string
	at    activities.Position
	// err ends the run: every later stage is skipped.
	err error
}

// run is the release. A stage that the cursor has passed, or that does not apply, is skipped.
func (r *releaseRun) run(ctx workflow.Context) {
	r.forward(ctx, v1alpha1.StagePreparing)
	r.forward(ctx, v1alpha1.StageConnecting)
	r.forward(ctx, v1alpha1.StageJoining)

	for r.stepping() {
		r.forward(ctx, v1alpha1.StageScaling)
		r.forward(ctx, v1alpha1.StageShifting)
		r.forward(ctx, v1alpha1.StageAnalysing)
		r.forward(ctx, v1alpha1.StagePausing)
	}

	// 100% is confirmed, and the release is committed.
	r.forward(ctx, v1alpha1.StageRegistering)
	r.forward(ctx, v1alpha1.StageSwitching)
	r.forward(ctx, v1alpha1.StageHandingOver)
	r.forward(ctx, v1alpha1.StageDraining)
	r.forward(ctx, v1alpha1.StageRetiring)
	r.forward(ctx, v1alpha1.StageReturning)
	r.forward(ctx, v1alpha1.StageRestoring)
	r.forward(ctx, v1alpha1.StageCleaningUp)

	// Or it has been turned back.
	r.back(ctx, v1alpha1.StageWithdrawing)
	r.back(ctx, v1alpha1.StageDraining)
	r.back(ctx, v1alpha1.StageRetiring)
	r.back(ctx, v1alpha1.StageCleaningUp)
}

func (r *releaseRun) stepping() bool {
	return r.err == nil && !r.at.Unwinding &&
		slices.Contains([]v1alpha1.Stage{v1alpha1.StageScaling, v1alpha1.StageShifting, v1alpha1.StageAnalysing, v1alpha1.StagePausing}, r.at.Stage)
}

func (r *releaseRun) forward(ctx workflow.Context, stage v1alpha1.Stage) { r.pass(ctx, stage, false) }
func (r *releaseRun) back(ctx workflow.Context, stage v1alpha1.Stage)    { r.pass(ctx, stage, true) }

// pass works on a stage until the cursor has left it.
func (r *releaseRun) pass(ctx workflow.Context, stage v1alpha1.Stage, unwinding bool) {
	for r.err == nil && r.at.Stage == stage && r.at.Unwinding == unwinding {
		from := r.at.Cursor
		r.show(ctx)
		forgetWakes(ctx)
		at, err := call[activities.Position](ctx, r.at.Title, string(stage), activities.AdvanceInput{ReleaseKey: r.key, From: from})
		if err != nil {
			at = r.at
			at.Message, at.WaitFor = "Failed, and will try again: "+err.Error(), 0
		}
		r.at = at
		if at.Steps != nil {
			r.steps = at.Steps
		}
		if at.Cursor == from {
			r.show(ctx)
			_, r.err = sleep(ctx, at.WaitFor, at.Title)
		} else {
			r.tell(ctx, from)
		}
		if r.err == nil {
			r.err = renewal(ctx, r.key)
		}
	}
}

// tell puts what ended a stage into the history, where the UI's timeline shows it.
func (r *releaseRun) tell(ctx workflow.Context, from activities.Cursor) {
	news := r.at.Tally
	if r.at.Unwinding && !from.Unwinding {
		news = "Turned back: " + r.at.Cause
	}
	if news != "" {
		note(ctx, news)
	}
}

// show sets the workflow's current details: the steps, and where the release stands.
func (r *releaseRun) show(ctx workflow.Context) {
	page := []string{"**" + text.Markdown(r.at.Title) + "**\n"}
	for _, line := range []string{r.at.Message, r.at.Cause} {
		if line != "" && line != r.at.Title {
			page = append(page, text.Markdown(line)+"\n")
		}
	}
	for i, step := range r.steps {
		mark := ""
		switch number := int32(i + 1); {
		case number == r.at.Step && r.stepping():
			mark = " ← now"
		case number < r.at.Step || (number == r.at.Step && !r.at.Unwinding):
			mark = " ✓"
		}
		page = append(page, fmt.Sprintf("%d. %s%s", i+1, text.Markdown(step), mark))
	}
	workflow.SetCurrentDetails(ctx, strings.Join(page, "\n"))
}
