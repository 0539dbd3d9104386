package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/text"
)

// show writes the release's current details, which Temporal's UI renders as Markdown.
func (r *releaseRun) show(ctx workflow.Context) {
	workflow.SetCurrentDetails(ctx, r.page())
}

func (r *releaseRun) page() string {
	at := r.at
	heading := fmt.Sprintf("%s: %s", r.phase(), at.Title)
	switch {
	case at.Ended:
		heading = at.Title
	case at.Part == release.Step && int(at.Step) < len(r.steps):
		heading = fmt.Sprintf("%s at step %d of %d: %s", r.phase(), at.Step, len(r.steps)-1, at.Title)
	}
	paragraphs := []string{"**" + text.Markdown(heading) + "**"}
	add := func(label, words string) {
		if words != "" && words != at.Title {
			paragraphs = append(paragraphs, label+text.Markdown(words))
		}
	}
	if !at.Ended && (at.Traffic == nil || at.Message != at.Title+": "+at.Traffic.Proxies) {
		add("", at.Message)
	}
	add("Rolled back because: ", at.Cause)
	add("Cancel: ", r.cancelAnswer)
	if traffic := at.Traffic; traffic != nil {
		add("Weight: ", fmt.Sprintf("%d%% requested, %d%% confirmed", traffic.Requested, traffic.Confirmed))
		add("Proxies: ", traffic.Proxies)
		if len(traffic.WaitingFor) > 0 {
			paragraphs = append(paragraphs, bullets(traffic.WaitingFor))
		}
	}
	add("Not watched by the tripwire: ", at.Unwatched)
	if len(at.Verdicts) > 0 {
		paragraphs = append(paragraphs, "Verdicts:", bullets(at.Verdicts))
	}
	for _, hint := range at.Hints {
		// A command has only Kubernetes names and numbers in it.
		paragraphs = append(paragraphs, fmt.Sprintf("%s: `%s`", hint.Purpose, hint.Command))
	}
	return strings.Join(append(paragraphs, r.stepList()), "\n\n")
}

func bullets(lines []string) string {
	items := make([]string, len(lines))
	for i, line := range lines {
		items[i] = "- " + text.Markdown(line)
	}
	return strings.Join(items, "\n")
}

func (r *releaseRun) stepList() string {
	items := make([]string, len(r.steps))
	for i, step := range r.steps {
		mark := ""
		switch at, number := r.at, int32(i+1); {
		case number == at.Step && (at.Part == release.Step || at.Part == release.Restart):
			mark = " ← now"
		case number == at.Step && at.Cause != "":
			mark = " ✗"
		case number <= at.Step || at.Outcome == v1alpha1.OutcomeSucceeded:
			mark = " ✓"
		}
		items[i] = fmt.Sprintf("%d. %s%s", i+1, text.Markdown(step), mark)
	}
	return strings.Join(items, "\n")
}

// phase is the Rollout's phase while the release runs, and then the release's outcome.
func (r *releaseRun) phase() string {
	switch {
	case !r.at.Ended:
		return string(r.at.Phase)
	case r.at.Outcome == "":
		return "Unknown"
	default:
		return string(r.at.Outcome)
	}
}
