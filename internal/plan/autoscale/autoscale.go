// Package autoscale tells the demand on a workload from the effect that Sluice's extra pods have on an HPA.
//
// An HPA averages over all pods. Those that get few requests or none add their idle usage to its sum, and hide a busy side
// in its average. The side that is busier for its size shows what each pod would use if no release were under way.
package autoscale

import (
	"math"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// tolerance is how far above its target an HPA lets a metric be, by default. The admission policies have the same number.
const tolerance = 1.1

// Side is the pods of one revision.
type Side struct {
	// Percent is its share of the requests, and Size the number of pods that it should have.
	Percent, Size int32
	// Load sums its ready pods' values of one metric, each divided by the target.
	Load float64
}

func (s Side) perPod() float64 {
	if s.Percent == 0 || s.Size == 0 {
		return 0
	}
	return s.Load / float64(s.Size)
}

// Demand returns the number of replicas that one metric calls for, or 0 if no side with traffic is above its target.
func Demand(replicas int32, stable, canary Side) int32 {
	busiest := canary.perPod()
	if stable.perPod() > 0 && busiest > 0 {
		// If the canary uses more than its share of the requests explains, the new version is the cause, and not demand.
		busiest = min(busiest, stable.Load*float64(canary.Percent)/float64(stable.Percent)/float64(canary.Size))
	}
	busiest = max(busiest, stable.perPod())
	if busiest <= tolerance {
		return 0
	}
	return int32(min(math.Ceil(busiest*float64(replicas)), math.MaxInt32))
}

// Sum adds some pods' loads up.
func Sum(loads []float64) (sum float64) {
	for _, load := range loads {
		sum += load
	}
	return sum
}

// Overlooked returns the replica count that one metric calls for when an HPA does not see it, because the extra pods bring
// the average within the HPA's tolerance. Each load is a ready pod's value, divided by the target. The result is 0 if the
// HPA will act by itself.
func Overlooked(hpa *autoscalingv2.HorizontalPodAutoscaler, loads []float64) int32 {
	sum := Sum(loads)
	if len(loads) == 0 || math.Abs(sum/float64(len(loads))-1) > tolerance-1 {
		return 0
	}
	// The user wants scale-ups to wait, or not to happen.
	if behavior := hpa.Spec.Behavior; behavior != nil && behavior.ScaleUp != nil &&
		(ptr.Deref(behavior.ScaleUp.StabilizationWindowSeconds, 0) > 0 || ptr.Deref(behavior.ScaleUp.SelectPolicy, "") == autoscalingv2.DisabledPolicySelect) {
		return 0
	}
	return min(int32(math.Ceil(sum)), hpa.Spec.MaxReplicas)
}

// CountsPods reports whether the number of pods enters an HPA's result. It does not for an average that is taken over the replicas.
func CountsPods(hpa *autoscalingv2.HorizontalPodAutoscaler) bool {
	return slices.ContainsFunc(hpa.Spec.Metrics, func(metric autoscalingv2.MetricSpec) bool {
		return (metric.Object == nil || metric.Object.Target.AverageValue == nil) && (metric.External == nil || metric.External.Target.AverageValue == nil)
	})
}

// ResourceMetric returns a metric of CPU or memory in one form. Container is empty where it is about the whole pod.
func ResourceMetric(metric autoscalingv2.MetricSpec) *autoscalingv2.ContainerResourceMetricSource {
	if source := metric.Resource; source != nil {
		return &autoscalingv2.ContainerResourceMetricSource{Name: source.Name, Target: source.Target}
	}
	return metric.ContainerResource
}

// Target returns the usage at which a pod meets the target of a resource metric. It is 0 if the pod lacks the request for that.
func Target(source *autoscalingv2.ContainerResourceMetricSource, pod *corev1.Pod) float64 {
	if value := source.Target.AverageValue; value != nil {
		return value.AsApproximateFloat64()
	}
	if source.Target.AverageUtilization == nil {
		return 0
	}
	var requested float64
	for i, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		running := i < len(pod.Spec.Containers) || container.RestartPolicy != nil
		if request := container.Resources.Requests[source.Name]; running && (source.Container == "" || source.Container == container.Name) {
			requested += request.AsApproximateFloat64()
		}
	}
	if whole := pod.Spec.Resources; whole != nil && source.Container == "" {
		if request, set := whole.Requests[source.Name]; set {
			requested = request.AsApproximateFloat64()
		}
	}
	return requested * float64(*source.Target.AverageUtilization) / 100
}
