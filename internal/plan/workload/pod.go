package workload

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/internal/plan/text"
)

// MeshDomains are the spellings of the mesh's annotations. The first wins.
var MeshDomains = []string{"sluice.dev/", "dubbo.io/"}

// Pod is a view of a Pod. Of its annotations it has Sluice's and the mesh's.
type Pod struct {
	metav1.ObjectMeta
	// Ended is true once the pod has succeeded, failed or been evicted.
	Ended bool
	// Ready is true while it is ready and has not been deleted.
	Ready bool
	// ReadySince is when it last became ready.
	ReadySince time.Time
	IP         string
	// IPs are its addresses in both families. A pod that has ended has none, as another may have them by now.
	IPs     []string
	Trouble Trouble
	// Ports are those of its containers and sidecars, if it has annotations of the mesh.
	Ports []corev1.ContainerPort
}

// Live reports whether the pod has neither ended nor been deleted.
func (p *Pod) Live() bool { return !p.Ended && p.DeletionTimestamp == nil }

// podFields are the parts of a Pod that the view is made from. Pods are the most numerous objects, so no more is decoded.
type podFields struct {
	Spec struct {
		Containers     []containerFields `json:"containers"`
		InitContainers []containerFields `json:"initContainers"`
	} `json:"spec"`
	Status struct {
		Phase      corev1.PodPhase `json:"phase"`
		Reason     string          `json:"reason"`
		PodIP      string          `json:"podIP"`
		PodIPs     []corev1.PodIP  `json:"podIPs"`
		Conditions []struct {
			Type    corev1.PodConditionType `json:"type"`
			Status  corev1.ConditionStatus  `json:"status"`
			Message string                  `json:"message"`
			Since   metav1.Time             `json:"lastTransitionTime"`
		} `json:"conditions"`
		InitContainers []containerStatus `json:"initContainerStatuses"`
		Containers     []containerStatus `json:"containerStatuses"`
	} `json:"status"`
}

type containerFields struct {
	Ports         []corev1.ContainerPort        `json:"ports"`
	RestartPolicy corev1.ContainerRestartPolicy `json:"restartPolicy"`
}

// DecodePod makes a view of an unstructured Pod.
func DecodePod(object map[string]any) (*Pod, error) {
	var fields podFields
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &fields); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	stored, status := unstructured.Unstructured{Object: object}, fields.Status
	pod := &Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: stored.GetNamespace(), Name: stored.GetName(), UID: stored.GetUID(), ResourceVersion: stored.GetResourceVersion(),
			Labels: stored.GetLabels(), OwnerReferences: stored.GetOwnerReferences(),
			CreationTimestamp: stored.GetCreationTimestamp(), DeletionTimestamp: stored.GetDeletionTimestamp(),
		},
		Ended: status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed || status.Reason == "Evicted",
		IP:    status.PodIP,
	}
	for _, address := range append(status.PodIPs, corev1.PodIP{IP: status.PodIP}) {
		if !pod.Ended && address.IP != "" && !slices.Contains(pod.IPs, address.IP) {
			pod.IPs = append(pod.IPs, address.IP)
		}
	}
	pod.Trouble = troubleOf(slices.Concat(status.InitContainers, status.Containers))
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			pod.Trouble.Message = "it cannot be scheduled: " + text.Line(condition.Message, 300)
		}
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue && pod.Live() {
			pod.Ready, pod.ReadySince = true, condition.Since.Time
		}
	}
	annotations := stored.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return !slices.ContainsFunc(MeshDomains, func(domain string) bool { return strings.HasPrefix(key, domain) })
	})
	if len(annotations) > 0 {
		pod.Annotations = annotations
		sidecars := slices.DeleteFunc(fields.Spec.InitContainers, func(c containerFields) bool { return c.RestartPolicy != corev1.ContainerRestartPolicyAlways })
		for _, container := range slices.Concat(fields.Spec.Containers, sidecars) {
			pod.Ports = append(pod.Ports, container.Ports...)
		}
	}
	return pod, nil
}
