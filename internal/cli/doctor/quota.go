package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresource "k8s.io/component-helpers/resource"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// quota checks that a full set of new pods fits beside the stable ones, as the closing step of a release needs.
func (d *Doctor) quota(ctx context.Context, rollout *v1alpha1.Rollout) error {
	quotas, err := d.Client.Dynamic.Resource(write.Quota.GroupVersionResource).Namespace(d.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list the ResourceQuotas: %w", err)
	}
	deployment, err := d.Client.Live.Workload(ctx, d.Namespace, state.WorkloadOf(rollout))
	if deployment == nil || len(quotas.Items) == 0 {
		return err
	}
	pod, started, err := d.newPod(ctx, rollout, deployment)
	if err != nil {
		return err
	}
	fits := true
	for _, item := range quotas.Items {
		quota, err := kube.Decode[corev1.ResourceQuota](item.Object)
		if err != nil {
			return fmt.Errorf("read ResourceQuota %s: %w", item.GetName(), err)
		}
		for _, shortage := range shortages(quota, pod, deployment.Replicas-started) {
			fits = false
			d.find(Failed, "%s; raise the quota, or a release will be aborted at its progress deadline", shortage)
		}
	}
	if fits {
		d.find(OK, "A full set of new pods fits beside the stable ones")
	}
	return nil
}

// newPod returns a pod like those of the next release, and how many need no new room: the canary has them already, or pods that drain will make way for them.
func (d *Doctor) newPod(ctx context.Context, rollout *v1alpha1.Rollout, deployment *workload.Workload) (_ *corev1.Pod, started int32, _ error) {
	pod, err := kube.Decode[corev1.Pod](deployment.Template.Fields())
	if err != nil {
		return nil, 0, fmt.Errorf("read the pod template: %w", err)
	}
	status := rollout.Status
	if status.Stable == nil {
		return pod, 0, nil
	}
	// A real pod has the defaults of LimitRanges, and injected sidecars. The template must do for those who may not list pods.
	pods, _ := d.Client.WholePods(ctx, d.Namespace, deployment.Selector)
	model, counted := *status.Stable, map[string]bool{}
	if status.Release.Active() {
		model, counted[status.Release.To.PodTemplateHash] = status.Release.To, true
	}
	for _, drain := range status.Draining {
		counted[drain.PodTemplateHash] = true
	}
	for i := range pods {
		hash := pods[i].Labels[workload.HashLabel]
		if hash == model.PodTemplateHash {
			pod = &pods[i]
		}
		if counted[hash] {
			started++
		}
	}
	return pod, started, nil
}

// shortages says what a quota lacks for some more pods.
func shortages(quota *corev1.ResourceQuota, pod *corev1.Pod, count int32) (found []string) {
	if !inScope(quota.Spec, pod) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(quota.Status.Hard)) {
		room, needed := quota.Status.Hard[name].DeepCopy(), usage(pod, name)
		room.Sub(quota.Status.Used[name])
		needed.Mul(int64(count))
		if needed.Sign() > 0 && needed.Cmp(room) > 0 {
			found = append(found, fmt.Sprintf("ResourceQuota %s has room for %s more of %s, and a full set of new pods needs %s", quota.Name, &room, name, &needed))
		}
	}
	return found
}

// usage is how much of something that a quota limits one pod takes.
func usage(pod *corev1.Pod, name corev1.ResourceName) resource.Quantity {
	if name == corev1.ResourcePods || name == "count/pods" {
		return resource.MustParse("1")
	}
	if limited, isLimit := strings.CutPrefix(string(name), "limits."); isLimit {
		return podresource.PodLimits(pod, podresource.PodResourcesOptions{})[corev1.ResourceName(limited)]
	}
	return podresource.PodRequests(pod, podresource.PodResourcesOptions{})[corev1.ResourceName(strings.TrimPrefix(string(name), "requests."))]
}

// inScope reports whether a quota counts a Deployment's pod, which never has a deadline.
func inScope(spec corev1.ResourceQuotaSpec, pod *corev1.Pod) bool {
	var requirements []corev1.ScopedResourceSelectorRequirement
	if spec.ScopeSelector != nil {
		requirements = slices.Clone(spec.ScopeSelector.MatchExpressions)
	}
	for _, scope := range spec.Scopes {
		requirements = append(requirements, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	class := pod.Spec.PriorityClassName
	bestEffort := len(podresource.PodRequests(pod, podresource.PodResourcesOptions{}))+len(podresource.PodLimits(pod, podresource.PodResourcesOptions{})) == 0
	return !slices.ContainsFunc(requirements, func(r corev1.ScopedResourceSelectorRequirement) bool {
		classFits := map[corev1.ScopeSelectorOperator]bool{
			corev1.ScopeSelectorOpIn: slices.Contains(r.Values, class), corev1.ScopeSelectorOpNotIn: !slices.Contains(r.Values, class),
			corev1.ScopeSelectorOpExists: class != "", corev1.ScopeSelectorOpDoesNotExist: class == "",
		}[r.Operator]
		return !map[corev1.ResourceQuotaScope]bool{
			corev1.ResourceQuotaScopeNotTerminating: true, corev1.ResourceQuotaScopePriorityClass: classFits,
			corev1.ResourceQuotaScopeBestEffort: bestEffort, corev1.ResourceQuotaScopeNotBestEffort: !bestEffort,
		}[r.ScopeName]
	})
}
