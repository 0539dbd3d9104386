package activities

import (
	"context"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/autoscale"
	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/kube"
	"sluice.dev/sluice/internal/workload"
)

// RecordDemand tells the admission policy how far a guarded HPA may scale up. Without that, the policy
// goes by the HPA's own average, which rises later. It is not an activity, since scaling must not wait for Temporal.
func (c *Cluster) RecordDemand(ctx context.Context, key Key) error {
	hpa, err := c.Cache.Autoscalers.Get(ctx, key.Namespace, key.Name)
	if hpa == nil || hpa.Labels[v1alpha1.LabelGuarded] == "" {
		return err
	}
	d, err := c.Cache.Deployments.Get(ctx, key.Namespace, hpa.Spec.ScaleTargetRef.Name)
	if d == nil {
		return err
	}
	var demand int32
	for _, rollout := range kube.Find(c.Cache, c.Cache.Rollouts, kube.For(d.UID)) {
		if demand, err = c.demand(ctx, rollout.Status, d, hpa); err != nil {
			return err
		}
	}
	wanted := ""
	if demand > 0 {
		wanted = strconv.Itoa(int(demand))
	}
	if patch := change.Difference(hpa.Annotations, map[string]string{v1alpha1.AnnotationDemand: wanted}); len(patch) > 0 {
		// If the HPA has changed meanwhile, that change brings another look.
		_, err = c.apply(ctx, []change.Write{change.Patch(change.Autoscaler, hpa, change.Fields{"annotations": patch}, nil, "record the demand")})
	}
	return err
}

func (c *Cluster) demand(ctx context.Context, status v1alpha1.RolloutStatus, d *workload.Deployment, hpa *autoscalingv2.HorizontalPodAutoscaler) (demand int32, _ error) {
	if status.Stable == nil {
		return 0, nil
	}
	stableHash, canaryHash := status.Stable.PodTemplateHash, ""
	stable, canary := autoscale.Side{Percent: 100, Size: d.Replicas}, autoscale.Side{}
	if release := status.Release; release.Active() && release.To != *status.Stable && status.Pods != nil {
		canaryHash, canary = release.To.PodTemplateHash, autoscale.Side{Percent: status.ConfirmedWeight, Size: status.Pods.CanaryWanted}
		stable.Percent -= canary.Percent
	}
	pods, err := c.Client.WholePods(ctx, d.Namespace, d.Selector)
	if err != nil {
		return 0, err
	}
	for _, metric := range hpa.Spec.Metrics {
		loads, err := c.loads(ctx, d, metric, pods)
		if err != nil {
			return 0, err
		}
		stable.Load, canary.Load = loads[stableHash], loads[canaryHash]
		demand = max(demand, autoscale.Demand(d.Replicas, stable, canary))
	}
	return demand, nil
}

// loads sums the ready pods' values of a metric, each divided by its target, by pod-template-hash. A metric that is not the pods' own has none.
func (c *Cluster) loads(ctx context.Context, d *workload.Deployment, metric autoscalingv2.MetricSpec, pods []corev1.Pod) (_ map[string]float64, err error) {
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
	loads := map[string]float64{}
	for _, pod := range pods {
		view, _ := c.Cache.Pods.Get(ctx, pod.Namespace, pod.Name)
		if target := autoscale.Target(source, &pod); view != nil && view.Ready && target > 0 {
			loads[pod.Labels[workload.HashLabel]] += values[pod.Name] / target
		}
	}
	return loads, err
}
