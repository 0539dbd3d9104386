package judge

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
)

// Situation is where a release stands, as far as the rules need to know.
type Situation struct {
	Settings v1alpha1.Judge
	Step     int32
	Stage    v1alpha1.Stage
	// Retrial is true once the canary's pods have been replaced.
	Retrial bool
	// Weight is the percentage of requests that the canary is meant to get, and Confirmed is true if the proxies have confirmed it.
	Weight    int32
	Confirmed bool
	// HasPods is true while the canary has a ready pod.
	HasPods bool
	// Age is how long the release has been watched at this step and stage, with a canary that has pods. The Judge sets it.
	Age time.Duration
}

// Applies reports whether a Rollout has a release that the judge could still turn back.
func Applies(rollout *v1alpha1.Rollout) bool {
	release := rollout.Status.Release
	return release.Position().Course == v1alpha1.Stepping && release.Reverses == ""
}

// HasStep reports whether any of some steps is a judge step.
func HasStep(steps []v1alpha1.Step) bool {
	return slices.ContainsFunc(steps, func(step v1alpha1.Step) bool { return step.Judge != nil })
}

// TripwireIsOn reports whether some settings leave the tripwire on.
func TripwireIsOn(settings v1alpha1.Judge) bool { return ptr.Deref(settings.Tripwire, true) }

// SituationOf returns the situation of a Rollout to which the judge applies.
func SituationOf(rollout *v1alpha1.Rollout) Situation {
	status, release := &rollout.Status, rollout.Status.Release
	s := Situation{
		Settings: rollout.Spec.Judge, Step: release.Step, Stage: release.Stage, Retrial: release.Restart != nil,
		Weight: status.RequestedWeight, HasPods: status.Pods != nil && status.Pods.CanaryReady > 0,
	}
	switch {
	case release.Position().Suspended():
		s.Weight = 0
	case release.Traffic == nil:
		s.Weight = status.ConfirmedWeight
	case release.Carried != nil:
		s.Weight = release.Carried.Weight
	}
	// A weight that cannot be verified counts as confirmed once it has had its time to settle.
	s.Confirmed = s.Weight == status.ConfirmedWeight && status.Confirmation != nil && status.Confirmation.Result != v1alpha1.ResultPending
	return s
}

func (s Situation) judging() bool {
	return s.Stage == v1alpha1.StageJudging || s.Stage == v1alpha1.StageRejudging
}

// retrialWarmUps is how many times as long the second pods get to warm up. A slow start may be why the first ones lost.
const retrialWarmUps = 6

func (s Situation) firstWarmUp() time.Duration { return cmp.Or(s.Settings.WarmUp, "30s").Value() }

func (s Situation) warmUp() time.Duration {
	if s.Retrial {
		return retrialWarmUps * s.firstWarmUp()
	}
	return s.firstWarmUp()
}

// warm reports whether latency counts. While the canary is being scaled, some of its pods are always new.
func (s Situation) warm() bool { return s.Age >= s.warmUp() && s.Stage != v1alpha1.StageScaling }

// timeout leaves the second pods as much time after their warm-up as the first had.
func (s Situation) timeout() time.Duration {
	return cmp.Or(s.Settings.Timeout, "5m").Value() + s.warmUp() - s.firstWarmUp()
}
