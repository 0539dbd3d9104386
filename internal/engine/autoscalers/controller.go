// Package autoscalers is the controller that measures the demand behind each HPA that Sluice guards.
// It has no workflow, because scaling must not wait for Temporal.
package autoscalers

import (
	"cmp"
	"context"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/autoscale"
	"sluice.dev/sluice/internal/plan/workload"
)

// maxPasses is low because each pass queries a metrics API, and the HPA's next change brings another call.
const maxPasses = 6

// Controller reconciles HorizontalPodAutoscalers.
type Controller struct{ reconcile.Kube }

// ReconcileDirect records the demand on a guarded HPA, and scales its Deployment up where the HPA would not.
func (c *Controller) ReconcileDirect(ctx context.Context, key reconcile.Key) error {
	return c.Retry(ctx, maxPasses, func() error {
		s, err := c.snapshot(ctx, key)
		if s == nil {
			return err
		}
		outdated, err := c.Apply(ctx, autoscale.Plan(*s))
		return cmp.Or(err, outdated)
	})
}

// snapshot returns nil unless the HPA is guarded and a Rollout has adopted its Deployment.
func (c *Controller) snapshot(ctx context.Context, key reconcile.Key) (*autoscale.Snapshot, error) {
	hpa, err := c.Cache.Autoscalers.Get(ctx, key.Namespace, key.Name)
	if hpa == nil || hpa.Labels[v1alpha1.LabelGuarded] == "" {
		return nil, err
	}
	d, err := c.Client.Live.Deployments.Get(ctx, key.Namespace, hpa.Spec.ScaleTargetRef.Name)
	if d == nil {
		return nil, err
	}
	rollouts := kube.Find(c.Cache, c.Cache.Rollouts, kube.For(d.UID))
	if len(rollouts) == 0 || rollouts[0].Status.Stable == nil {
		return nil, nil
	}
	pods, err := c.Client.WholePods(ctx, d.Namespace, d.Selector)
	if err != nil {
		return nil, err
	}
	s := &autoscale.Snapshot{Autoscaler: hpa, Deployment: d, Rollout: rollouts[0].Status}
	for _, metric := range hpa.Spec.Metrics {
		loads, err := c.loads(ctx, d, metric, pods)
		if err != nil {
			return nil, err
		}
		s.Metrics = append(s.Metrics, loads)
	}
	return s, nil
}

// loads reads one metric of the ready pods. A metric that is not the pods' own has no loads.
func (c *Controller) loads(ctx context.Context, d *workload.Workload, metric autoscalingv2.MetricSpec, pods []corev1.Pod) (_ autoscale.Loads, err error) {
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
	loads := autoscale.Loads{}
	for _, pod := range pods {
		view, _ := c.Cache.Pods.Get(ctx, pod.Namespace, pod.Name)
		if target := autoscale.Target(source, &pod); view != nil && view.Ready && target > 0 {
			hash := pod.Labels[workload.HashLabel]
			loads[hash] = append(loads[hash], values[pod.Name]/target)
		}
	}
	return loads, err
}
