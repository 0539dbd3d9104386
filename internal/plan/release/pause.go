package release

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/state"
)

// ReasonAwaitingPromotion is the reason of a Rollout that waits for `sluice promote`.
const ReasonAwaitingPromotion = "AwaitingPromotion"

// ReasonPausedForDuration is that of one in a pause step that ends by itself.
const ReasonPausedForDuration = "PausedForDuration"

func inPause(r run) bool      { return stepIsPause(r) && !r.At().Restarting() }
func inTimedPause(r run) bool { return inPause(r) && currentStep(r).Pause.Duration != "" }

// awaitsPerson reports whether the release waits, with no time limit, because the user has asked for that.
func awaitsPerson(r run) bool { return (inPause(r) && !inTimedPause(r)) || awaitsDecision(r) }

// startPause has status say so in the write that begins the pause.
func startPause(r run) state.Decision {
	keepPauseClock(r)
	return pauseOver(r).decision()
}

// keepPauseClock stops the clock of a timed pause while the canary lacks pods, and starts it again once its traffic is confirmed.
func keepPauseClock(r run) {
	release := r.Release
	if !inTimedPause(r) || !r.InControl() {
		return
	}
	hasPods := r.Workload.Replicas > 0 && canaryHasEnough(r)
	switch {
	case !hasPods && release.StoppedAt == nil:
		release.StoppedAt = new(metav1.NewMicroTime(r.Now))
	case hasPods && release.StoppedAt != nil && !lacksTraffic(r) && routingInForce(r):
		release.Since, release.StoppedAt = metav1.NewMicroTime(release.Since.Add(r.Now.Sub(release.StoppedAt.Time))), nil
	}
}

// lacksTraffic reports whether the routes are to give the canary less than the step has asked for.
func lacksTraffic(r run) bool {
	if r.Limited() {
		// With stragglers, or with too little room, the canary never gets all of that.
		return !state.Equal(r.Release.Carried, carried(r))
	}
	carried := r.Release.Carried
	return carried != nil && (carried.NoCanaryPod || carried.Weight < r.Status.RequestedWeight)
}

func pauseOver(r run) verdict {
	release, duration := r.Release, currentStep(r).Pause.Duration
	paused := func(reason, format string, args ...any) verdict {
		message := "Paused at " + describe(r, r.Status.ConfirmedWeight) + fmt.Sprintf(format, args...)
		return verdict{closed: true, report: state.Report{Phase: v1alpha1.PhasePaused, Reason: reason, Message: message}}
	}
	switch end := release.Since.Add(duration.Value()); {
	case promoted(r):
		return open
	case duration == "":
		return paused(ReasonAwaitingPromotion, " until `sluice promote %s`", r.Rollout.Name)
	case release.StoppedAt != nil && r.Workload.Replicas == 0:
		return paused(ReasonPausedForDuration, "; %s is scaled to zero, and the pause's timer runs only while %s has its traffic", r.WorkloadTitle(), release.To.Revision)
	case release.StoppedAt != nil && end.After(release.StoppedAt.Time):
		return paused(ReasonPausedForDuration, "; the pause has %s left, and its timer is stopped until %s has its pods and its traffic again", end.Sub(release.StoppedAt.Time).Round(time.Second), release.To.Revision)
	default:
		return paused(ReasonPausedForDuration, " until %s", end.UTC().Format(time.RFC3339)).upTo(r, end)
	}
}

// pausedByRequest says who has run `sluice pause`, and why.
func pausedByRequest(r run) state.Report {
	by := "request"
	if request := r.Status.LastEntry(r.Release.ID, func(a v1alpha1.Action) bool { return a == v1alpha1.ActionPause }); request != nil {
		by = control.Who(*request)
		if request.Reason != "" {
			by += " (" + request.Reason + ")"
		}
	}
	if r.At().Suspended() {
		by += ", while the judge has the canary's pods replaced"
	}
	return state.Reportf(v1alpha1.PhasePaused, "PausedByRequest", "Paused at %d%% by %s; resume with `sluice promote %s`", r.Status.RequestedWeight, by, r.Rollout.Name)
}
