package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	podresource "k8s.io/component-helpers/resource"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// quota checks that the extra pods of a release fit: a full set beside the stable ones, or as many as its surge allows.
func (d *Doctor) quota(ctx context.Context, rollout *v1alpha1.Rollout) error {
	items, err := d.Client.Dynamic.Resource(write.Quota.GroupVersionResource).Namespace(d.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list the ResourceQuotas: %w", err)
	}
	w, err := d.Client.Live.Workload(ctx, d.Namespace, state.WorkloadOf(rollout))
	if w == nil || len(items.Items) == 0 {
		return err
	}
	quotas := make([]*corev1.ResourceQuota, len(items.Items))
	for i, item := range items.Items {
		if quotas[i], err = kube.Decode[corev1.ResourceQuota](item.Object); err != nil {
			return fmt.Errorf("read ResourceQuota %s: %w", item.GetName(), err)
		}
	}
	template, err := kube.Decode[corev1.Pod](w.Template.Fields())
	if err != nil {
		return fmt.Errorf("read the pod template: %w", err)
	}
	// The template must do for those who may not list pods.
	pods, _ := d.Client.WholePods(ctx, d.Namespace, w.Selector)
	d.findRoom(demandOf(rollout, w, template, pods), quotas)
	return nil
}

// demand is what a release asks of the quotas.
type demand struct {
	// pod is like those of the next release.
	pod      *corev1.Pod
	replicas int32
	surge    *intstr.IntOrString
	// inPlace is true if each new pod takes the place of an old one.
	inPlace bool
	// started is how many of a full set of new pods need no new room: the canary has them already, or pods that drain will make way for them.
	started int32
	// extra is how many pods run above the replicas. They all count against a surge.
	extra int32
}

func demandOf(rollout *v1alpha1.Rollout, w *workload.Workload, template *corev1.Pod, pods []corev1.Pod) demand {
	need := demand{pod: template, replicas: w.Replicas, surge: rollout.Spec.Surge, inPlace: w.Kind == write.StatefulSet}
	status := rollout.Status
	if status.Stable == nil {
		return need
	}
	model, counted := *status.Stable, map[string]bool{}
	if status.Release.Active() {
		model, counted[status.Release.To.PodTemplateHash] = status.Release.To, true
	}
	for _, drain := range status.Draining {
		counted[drain.PodTemplateHash] = true
	}
	var running int32
	for i, pod := range pods {
		if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
			continue
		}
		running++
		hash := pod.Labels[workload.HashLabel]
		if hash == model.PodTemplateHash {
			// A real pod has the defaults of LimitRanges, and injected sidecars.
			need.pod = &pods[i]
		}
		if counted[hash] {
			need.started++
		}
	}
	need.extra = max(running-w.Replicas, 0)
	return need
}

// findRoom says whether a demand fits, and proposes a surge if it does not.
func (d *Doctor) findRoom(need demand, quotas []*corev1.ResourceQuota) {
	if need.inPlace {
		d.find(OK, "A StatefulSet's pods are replaced one at a time, so a release needs no room for extra pods")
		return
	}
	what, count, outcome := "a full set of new pods", need.replicas-need.started, "will"
	if need.surge != nil {
		// Whether it gets by with less depends on its steps.
		what, count, outcome = "a surge of "+need.surge.String(), workload.PodCount(need.replicas, need.surge)-need.extra, "may"
	}
	found := shortages(quotas, need.pod, count, what)
	if len(found) == 0 {
		d.find(OK, "%s fits beside the stable pods", "A"+what[1:])
		return
	}
	remedy := "raise the quota"
	if surge := largestSurge(need, quotas); surge > 0 {
		remedy = fmt.Sprintf("set `spec.surge: %d`, which fits, or raise the quota", surge)
	}
	for _, shortage := range found {
		d.find(Failed, "%s, so a release %s be aborted at its progress deadline; %s", shortage, outcome, remedy)
	}
}

// largestSurge is the most pods above the replicas that all quotas have room for. It is a count, because a quota does not grow with the replicas.
func largestSurge(need demand, quotas []*corev1.ResourceQuota) int {
	return sort.Search(int(need.replicas), func(surge int) bool {
		return len(shortages(quotas, need.pod, int32(surge)+1-need.extra, "")) > 0
	})
}

// shortages says what the quotas lack for some more pods.
func shortages(quotas []*corev1.ResourceQuota, pod *corev1.Pod, count int32, what string) (found []string) {
	for _, quota := range quotas {
		if !inScope(quota.Spec, pod) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(quota.Status.Hard)) {
			room, needed := quota.Status.Hard[name].DeepCopy(), usage(pod, name)
			room.Sub(quota.Status.Used[name])
			needed.Mul(int64(count))
			if needed.Sign() > 0 && needed.Cmp(room) > 0 {
				if room.Sign() < 0 {
					room.Set(0)
				}
				found = append(found, fmt.Sprintf("ResourceQuota %s has %s left of its limit on %s, and %s needs %s more", quota.Name, &room, name, what, &needed))
			}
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
