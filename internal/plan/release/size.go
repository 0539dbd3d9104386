package release

import (
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
)

// podsForWeight is the capacity that a weight needs behind a route. Any weight
// above zero gets a pod.
func podsForWeight(replicas, weight int32) int32 {
	return int32((int64(replicas)*int64(weight) + 99) / 100)
}

// podsForShare is the canary size that comes closest to a weight when pod counts
// set the share. The stable side keeps its size, so the share stops at one half.
func podsForShare(replicas, weight int32) int32 {
	if weight == 0 || replicas == 0 {
		return 0
	}
	if weight >= 50 {
		return replicas
	}
	rest := int64(100 - weight)
	return max(int32((2*int64(replicas)*int64(weight)+rest)/(2*rest)), 1)
}

func podsForStep(replicas int32, count *intstr.IntOrString) int32 {
	pods, err := intstr.GetScaledValueFromIntOrPercent(count, int(replicas), true)
	if err != nil {
		// The API server admits only counts and percentages.
		return 0
	}
	return int32(min(pods, int(replicas)))
}

// share is a part as a rounded percentage, which is 0 or 100 only when that is exact.
func share(part, rest int32) int32 {
	switch {
	case part == 0:
		return 0
	case rest == 0:
		return 100
	}
	total := int64(part) + int64(rest)
	return min(max(int32((200*int64(part)+total)/(2*total)), 1), 99)
}

// StepAt returns a release's step by number. The one after the last is the move to 100%.
func StepAt(steps []v1alpha1.Step, number int32) v1alpha1.Step {
	if int(number) > len(steps) {
		return v1alpha1.Step{Weight: new(int32(100))}
	}
	return steps[number-1]
}

// canarySize is how many pods the canary needs at the cursor. Before the first
// step it is sized for that step, so that its pods start only once.
func canarySize(release *v1alpha1.Release, requested, replicas int32) int32 {
	var weight, forWeight, forReplicas, latest int32
	for number := int32(1); number <= max(release.Step, 1); number++ {
		switch step := StepAt(release.Steps, number); {
		case step.Weight != nil:
			weight = *step.Weight
			forWeight, latest = podsForWeight(replicas, weight), podsForShare(replicas, weight)
		case step.Mirror != nil:
			forWeight = podsForWeight(replicas, min(max(weight, requested)+step.Mirror.Percent, 100))
		case step.Replicas != nil:
			forReplicas = podsForStep(replicas, step.Replicas)
			latest = forReplicas
		}
	}
	if release.Traffic == nil {
		return latest
	}
	// One pod at least, to prove that the proxies can reach the canary.
	return max(forWeight, forReplicas, podsForWeight(replicas, requested), min(replicas, 1))
}

// lastSizingStep is the latest step so far that is neither a pause nor an analysis, or 0.
func lastSizingStep(release *v1alpha1.Release) int32 {
	number := release.Step
	for number > 0 && (StepAt(release.Steps, number).Pause != nil || StepAt(release.Steps, number).Analysis != nil) {
		number--
	}
	return number
}

// hadTraffic reports whether any proxy may have been told to send the canary requests.
func hadTraffic(release *v1alpha1.Release, requested int32) bool {
	for number := int32(1); number <= release.RoutedStep; number++ {
		if step := StepAt(release.Steps, number); len(step.Match) > 0 || step.Mirror != nil || ptr.Deref(step.Weight, 0) > 0 {
			return true
		}
	}
	return requested > 0 || release.Joined
}
