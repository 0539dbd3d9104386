package activities

import (
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/release"
)

// Progress is where a release stands after an activity.
type Progress struct {
	Part  release.Part   `json:"part"`
	Step  int32          `json:"step,omitempty"`
	Phase v1alpha1.Phase `json:"phase,omitempty"`
	// Ended is true once nothing is left to do.
	Ended bool `json:"ended,omitempty"`
	// Title names the stage, and Message says what it waits for.
	Title   string `json:"title,omitempty"`
	Message string `json:"message,omitempty"`
	// Answer is what the proxies said to the last change, or the judge to the last step, if that is what has ended the activity.
	Answer  string   `json:"answer,omitempty"`
	Traffic *Traffic `json:"traffic,omitempty"`
	// Verdicts are those of the judge that the release has acted on, in words. Unwatched says why the judge reads no counters.
	Verdicts  []string `json:"verdicts,omitempty"`
	Unwatched string   `json:"unwatched,omitempty"`
	// Hints are the commands that a person can run now.
	Hints []control.Hint `json:"hints,omitempty"`
	// Outcome is set once it is decided: when the release is committed or is being rolled back. Cause is why it is being rolled back.
	Outcome v1alpha1.Outcome `json:"outcome,omitempty"`
	Cause   string           `json:"cause,omitempty"`
	// Steps are the release's steps in words, and Revision is what it releases. Only Start gives them.
	Steps    []string `json:"steps,omitempty"`
	Revision string   `json:"revision,omitempty"`
	// WaitFor is how long until the release has to be looked at again, if nothing changes.
	WaitFor time.Duration `json:"waitFor,omitempty"`
}

// Traffic is the canary's weight, and the proxies' answers to the last change.
type Traffic struct {
	Requested int32  `json:"requested"`
	Confirmed int32  `json:"confirmed"`
	Proxies   string `json:"proxies,omitempty"`
	// WaitingFor names the proxies that have not confirmed, each with what it answered instead.
	WaitingFor []string `json:"waitingFor,omitempty"`
}

// shownVerdicts limits what each activity adds to the workflow's history.
const shownVerdicts = 5

func progressOf(rollout *v1alpha1.Rollout, key ReleaseKey) Progress {
	if rollout == nil || rollout.Status.Release == nil || rollout.Status.Release.ID != key.Release {
		return pastProgress(rollout, key)
	}
	status, current := &rollout.Status, rollout.Status.Release
	progress := Progress{
		Part: release.PartOf(current.Position()), Step: current.Step, Phase: status.Phase, Ended: !current.Active(),
		Title: release.Title(status), Message: status.Message, Answer: current.LastAnswer,
	}
	for _, verdict := range current.Verdicts[max(len(current.Verdicts)-shownVerdicts, 0):] {
		progress.Verdicts = append(progress.Verdicts, release.DescribeVerdict(current, verdict))
	}
	if record := status.CurrentJudgement(); record != nil {
		progress.Unwatched = record.NotWatched
	}
	if current.Unwind != nil {
		progress.Cause = current.Unwind.Message
	}
	if current.Position().Course != v1alpha1.Stepping {
		progress.Outcome = release.Outcome(current)
	}
	if current.Active() {
		progress.Traffic, progress.Hints = trafficOf(status), control.Hints(rollout)
	}
	return progress
}

// pastProgress describes a release that is no longer the Rollout's current one.
func pastProgress(rollout *v1alpha1.Rollout, key ReleaseKey) Progress {
	progress := Progress{Part: release.Finish, Ended: true, Title: "The Rollout has been deleted, or no longer records this release"}
	if rollout == nil {
		return progress
	}
	if end := rollout.Status.LastEntry(key.Release, v1alpha1.Action.IsOutcome); end != nil {
		progress.Outcome, progress.Title = v1alpha1.Outcome(end.Action), end.Revision+": "+string(end.Action)
		if progress.Outcome != v1alpha1.OutcomeSucceeded {
			progress.Cause = end.Reason
		}
	}
	return progress
}

func trafficOf(status *v1alpha1.RolloutStatus) *Traffic {
	traffic := &Traffic{Requested: status.RequestedWeight, Confirmed: status.ConfirmedWeight}
	if answers := status.Confirmation; answers != nil {
		traffic.Proxies = answers.Message
		for _, proxy := range answers.Lagging {
			traffic.WaitingFor = append(traffic.WaitingFor, proxy.Name+": "+proxy.Detail)
		}
	}
	return traffic
}
