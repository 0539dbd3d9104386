package autoscale

import (
	"maps"
	"slices"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Loads holds the ready pods' values of one metric by pod-template-hash. Each is divided by the metric's target.
type Loads map[string][]float64

// Snapshot is a guarded HPA, its Deployment, and the status of the Rollout that has adopted that Deployment.
type Snapshot struct {
	Autoscaler *autoscalingv2.HorizontalPodAutoscaler
	Deployment *workload.Workload
	Rollout    v1alpha1.RolloutStatus
	// Metrics holds the loads of each of the HPA's metrics.
	Metrics []Loads
}

// Plan tells the admission policy how far the HPA may scale up. Without that, the policy goes by the HPA's own average,
// which rises later. Where that average hides the demand from the HPA altogether, Plan scales the Deployment up in its place.
func Plan(s Snapshot) (writes []write.Request) {
	demand, overlooked := s.demand()
	wanted := ""
	if demand > 0 {
		wanted = strconv.Itoa(int(demand))
	}
	if patch := write.Difference(s.Autoscaler.Annotations, map[string]string{v1alpha1.AnnotationDemand: wanted}); len(patch) > 0 {
		writes = append(writes, write.Patch(write.Autoscaler, s.Autoscaler, write.Fields{"annotations": patch}, nil, "record how many replicas are needed"))
	}
	if overlooked > s.Deployment.Replicas {
		request := write.PatchUsers(write.Deployment, s.Deployment, nil, write.Fields{"replicas": overlooked}, "scale up in place of the HorizontalPodAutoscaler")
		request.Event = new(write.Normal(write.Deployment, s.Deployment, "ScaledUp",
			"Scaled up to %d, because the pods that get traffic are above the target of HorizontalPodAutoscaler %s. The autoscaler does not see this, because its average includes idle pods",
			overlooked, s.Autoscaler.Name))
		writes = append(writes, request)
	}
	return writes
}

// demand returns the number of replicas that the pods with traffic call for, and how many of those the HPA will not ask for by itself.
func (s Snapshot) demand() (demand, overlooked int32) {
	status, replicas := s.Rollout, s.Deployment.Replicas
	stableHash, canaryHash := status.Stable.PodTemplateHash, ""
	stable, canary := Side{Percent: 100, Size: replicas}, Side{}
	if release := status.Release; release.Active() && release.To != *status.Stable && status.Pods != nil {
		canaryHash, canary = release.To.PodTemplateHash, Side{Percent: status.ConfirmedWeight, Size: status.Pods.CanaryWanted}
		if release.Shrunk {
			stable.Size = status.Pods.StableWanted
		}
		stable.Percent -= canary.Percent
	}
	for _, loads := range s.Metrics {
		stable.Load, canary.Load = Sum(loads[stableHash]), Sum(loads[canaryHash])
		needed := Demand(replicas, stable, canary)
		demand = max(demand, needed)
		overlooked = max(overlooked, min(needed, Overlooked(s.Autoscaler, slices.Concat(slices.Collect(maps.Values(loads))...))))
	}
	return demand, overlooked
}
