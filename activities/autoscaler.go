package activities

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/autoscale"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// FollowDemand tells the admission policy how far a guarded HPA may scale up. Without that, the policy goes by the HPA's own
// average, which rises later. Where that average hides the demand from the HPA altogether, this scales the Deployment up in its place.
// It is not an activity, since scaling must not wait for Temporal.
func (c *Cluster) FollowDemand(ctx context.Context, key Key) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error { return c.followDemand(ctx, key) })
}

func (c *Cluster) followDemand(ctx context.Context, key Key) error {
	hpa, err := c.Cache.Autoscalers.Get(ctx, key.Namespace, key.Name)
	if hpa == nil || hpa.Labels[v1alpha1.LabelGuarded] == "" {
		return err
	}
	d, err := c.Client.Live.Deployments.Get(ctx, key.Namespace, hpa.Spec.ScaleTargetRef.Name)
	if d == nil {
		return err
	}
	rollouts := kube.Find(c.Cache, c.Cache.Rollouts, kube.For(d.UID))
	if len(rollouts) == 0 || rollouts[0].Status.Stable == nil {
		return nil
	}
	demand, overlooked, err := c.demand(ctx, rollouts[0].Status, d, hpa)
	if err != nil {
		return err
	}
	var writes []write.Request
	wanted := ""
	if demand > 0 {
		wanted = strconv.Itoa(int(demand))
	}
	if patch := write.Difference(hpa.Annotations, map[string]string{v1alpha1.AnnotationDemand: wanted}); len(patch) > 0 {
		writes = append(writes, write.Patch(write.Autoscaler, hpa, write.Fields{"annotations": patch}, nil, "record the demand"))
	}
	if overlooked > d.Replicas {
		request := write.PatchUsers(write.Deployment, d, nil, write.Fields{"replicas": overlooked}, "meet the demand")
		request.Event = new(write.Normal(write.Deployment, d, "ScaledUp",
			"Scaled up to %d, because the pods that serve are above the target of HorizontalPodAutoscaler %s, whose average includes idle ones", overlooked, hpa.Name))
		writes = append(writes, request)
	}
	outdated, err := c.Apply(ctx, writes)
	return cmp.Or(err, outdated)
}

// demand returns the number of replicas that the pods with traffic call for, and how many of those the HPA will not ask for by itself.
func (c *Cluster) demand(ctx context.Context, status v1alpha1.RolloutStatus, d *workload.Deployment, hpa *autoscalingv2.HorizontalPodAutoscaler) (demand, overlooked int32, _ error) {
	stableHash, canaryHash := status.Stable.PodTemplateHash, ""
	stable, canary := autoscale.Side{Percent: 100, Size: d.Replicas}, autoscale.Side{}
	if release := status.Release; release.Active() && release.To != *status.Stable && status.Pods != nil {
		canaryHash, canary = release.To.PodTemplateHash, autoscale.Side{Percent: status.ConfirmedWeight, Size: status.Pods.CanaryWanted}
		stable.Percent -= canary.Percent
	}
	pods, err := c.Client.WholePods(ctx, d.Namespace, d.Selector)
	if err != nil {
		return 0, 0, err
	}
	for _, metric := range hpa.Spec.Metrics {
		loads, err := c.loads(ctx, d, metric, pods)
		if err != nil {
			return 0, 0, err
		}
		stable.Load, canary.Load = autoscale.Sum(loads[stableHash]), autoscale.Sum(loads[canaryHash])
		needed := autoscale.Demand(d.Replicas, stable, canary)
		demand = max(demand, needed)
		overlooked = max(overlooked, min(needed, autoscale.Overlooked(hpa, slices.Concat(slices.Collect(maps.Values(loads))...))))
	}
	return demand, overlooked, nil
}

// loads returns the ready pods' values of a metric, each divided by its target, by pod-template-hash. A metric that is not the pods' own has none.
func (c *Cluster) loads(ctx context.Context, d *workload.Deployment, metric autoscalingv2.MetricSpec, pods []corev1.Pod) (_ map[string][]float64, err error) {
	var values map[string]float64
	source := autoscale.ResourceMetric(metric)
	switch {
	case source != nil:
		values, err = c.Client.ResourceUsage(ctx, d.Namespace, d.Selector, source.Name, source.Container)
	case metric.Pods != nil:
		source = &autoscalingv2.ContainerResourceMetricSource{Target: metric.Pods.Target}
		values, err = c.Client.PodMetric(ctx, d.Namespace, d.Selector, metric.Pods.Metric)
	default:
		return nil, nil
	}
	loads := map[string][]float64{}
	for _, pod := range pods {
		view, _ := c.Cache.Pods.Get(ctx, pod.Namespace, pod.Name)
		if target := autoscale.Target(source, &pod); view != nil && view.Ready && target > 0 {
			hash := pod.Labels[workload.HashLabel]
			loads[hash] = append(loads[hash], values[pod.Name]/target)
		}
	}
	return loads, err
}
