package control

import (
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
)

// Hint is a command that a person may want to run next.
type Hint struct {
	// Purpose says what it is for, such as "To abort".
	Purpose string `json:"purpose"`
	Command string `json:"command"`
}

// Hints returns the commands that apply to a Rollout now. The one that moves it on comes first.
// Each names the namespace and the release, so it is safe to paste at any later time.
func Hints(rollout *v1alpha1.Rollout) []Hint {
	status, release, asked := rollout.Status, rollout.Status.Release, rollout.Requests()
	if status.Waiting != nil && status.Phase == v1alpha1.PhasePaused {
		return []Hint{{"To start now, if you have that right", fmt.Sprintf("sluice promote %s -n %s --override --reason WHY", rollout.Name, rollout.Namespace)}}
	}
	if release == nil {
		return nil
	}
	hint := func(purpose, verb, flags string) Hint {
		return Hint{purpose, fmt.Sprintf("sluice %s %s -n %s --release %s%s", verb, rollout.Name, rollout.Namespace, release.ID, flags)}
	}
	switch course := release.Position().Course; {
	case course == v1alpha1.AtRest && status.Phase == v1alpha1.PhaseAborted && rollout.Spec.Fleet == nil:
		return []Hint{hint("To try again", "retry", "")}
	case release.Position().Unwinding() && !asked.Force && status.Confirmation != nil && len(status.Confirmation.Lagging) > 0:
		return []Hint{hint("To stop waiting for the proxies, at the risk of failed requests", "abort", " --force")}
	case course != v1alpha1.Stepping || asked.Abort:
		return nil
	}
	var hints []Hint
	step := fmt.Sprintf(" --step %d", release.Step)
	switch {
	case asked.Pause:
		hints = append(hints, hint("To resume", "promote", ""))
	case awaitsPromotion(rollout):
		hints = append(hints, hint("To continue now", "promote", step))
	}
	for _, waiver := range holdingChecks(rollout, "") {
		if release.Step > 0 {
			hints = append(hints, hint("To continue without an inconclusive check", "promote", step+" --check "+waiver.Check))
		}
	}
	return append(hints, hint("To abort", "abort", ""))
}

// AtGate reports whether a release waits at a `pause: {}` step that nobody has promoted yet. A release that a
// person has paused is not at a gate, because a pipeline that promoted it would override them.
func AtGate(rollout *v1alpha1.Rollout) bool {
	release, asked := rollout.Status.Release, rollout.Requests()
	if m := rollout.Membership(); m.Grants(release) && (m.Order.Pause || m.Order.PromoteStep == release.Step) {
		return false
	}
	return rollout.Status.Phase == v1alpha1.PhasePaused && release.Position().Course == v1alpha1.Stepping &&
		atPauseStep(release) && release.Steps[release.Step-1].Pause.Duration == "" &&
		asked.PromoteStep != release.Step && !asked.PromoteFull && !asked.Pause && !asked.Abort
}
