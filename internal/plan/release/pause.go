package release

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

const reasonAwaitingPromotion = "AwaitingPromotion"

func (p *planner) inTimedPause() bool {
	release := p.Status.Release
	return p.at(v1alpha1.StagePausing) && StepAt(release.Steps, release.Step).Pause.Duration != ""
}

// keepPauseClock stops the clock of a timed pause while the canary lacks pods, and starts it again once its traffic is confirmed.
func (p *planner) keepPauseClock() {
	release := p.Status.Release
	if !p.inTimedPause() || !p.inControl() {
		return
	}
	hasPods := p.Deployment.Replicas > 0 && p.readyCanary() >= p.wantedCanary()
	switch {
	case !hasPods && release.StoppedAt == nil:
		release.StoppedAt = new(metav1.NewMicroTime(p.now))
	case hasPods && release.StoppedAt != nil && !p.lacksTraffic() && p.landed():
		release.Since, release.StoppedAt = metav1.NewMicroTime(release.Since.Add(p.now.Sub(release.StoppedAt.Time))), nil
	}
}

// lacksTraffic reports whether the routes are to give the canary less than the step has asked for.
func (p *planner) lacksTraffic() bool {
	carried := p.Status.Release.Carried
	return carried != nil && (carried.NoCanaryPod || carried.Weight < p.Status.RequestedWeight)
}

func (p *planner) pauseOver() bool {
	release := p.Status.Release
	duration, at := StepAt(release.Steps, release.Step).Pause.Duration, p.describe(p.Status.ConfirmedWeight)
	switch end := release.Since.Add(duration.Value()); {
	case p.Rollout.Requests().PromoteStep == release.Step:
		return true
	case duration == "":
		p.report(v1alpha1.PhasePaused, reasonAwaitingPromotion, "Paused at %s until `sluice promote %s`", at, p.Rollout.Name)
	case release.StoppedAt != nil && p.Deployment.Replicas == 0:
		p.report(v1alpha1.PhasePaused, "PausedForDuration", "Paused at %s; Deployment %s is scaled to zero, and the pause counts only while %s has its traffic", at, p.Deployment.Name, release.To.Revision)
	case release.StoppedAt != nil && end.After(release.StoppedAt.Time):
		p.report(v1alpha1.PhasePaused, "PausedForDuration", "Paused at %s; %s of the pause are left, and count once %s has its pods and its traffic",
			at, end.Sub(release.StoppedAt.Time).Round(time.Second), release.To.Revision)
	case p.elapsed(end):
		return true
	default:
		p.report(v1alpha1.PhasePaused, "PausedForDuration", "Paused at %s until %s", at, end.UTC().Format(time.RFC3339))
	}
	return false
}
