// Package workload holds compact views of workloads and their pods, which informers can
// cache and planners can read, and the Driver that each kind of workload implements.
package workload

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

// SequenceAnnotation is where the Deployment controller numbers its ReplicaSets.
const SequenceAnnotation = "deployment.kubernetes.io/revision"

// ChangeCauseAnnotation is the user's note on why a template changed.
const ChangeCauseAnnotation = "kubernetes.io/change-cause"

// Deployment is a view of a Deployment.
type Deployment struct {
	Workload
	MinReadySeconds int32
	// DeadlineOff is true while Sluice has switched the progress deadline off.
	DeadlineOff bool
	// DeadlineFree is true where a tool that waits applies the Deployment, and none would take another deadline for drift.
	DeadlineFree bool
	// Observed is true when the Deployment controller has seen this generation.
	Observed  bool
	Available int32
}

// DecodeDeployment makes a view of an unstructured Deployment.
func DecodeDeployment(object map[string]any) (*Deployment, error) {
	var d appsv1.Deployment
	template, err := split(object, &d)
	if err != nil {
		return nil, err
	}
	seconds := int(ptr.Deref(d.Spec.ProgressDeadlineSeconds, 0))
	off := seconds == math.MaxInt32
	if users, err := strconv.Atoi(d.Labels[v1alpha1.LabelProgressDeadline]); off && err == nil {
		seconds = users
	}
	view := &Deployment{
		Workload: Workload{
			ObjectMeta: compact(d.ObjectMeta), Replicas: ptr.Deref(d.Spec.Replicas, 1), Paused: d.Spec.Paused, Template: template,
			Selector: ptr.Deref(d.Spec.Selector, metav1.LabelSelector{}), ProgressDeadline: time.Duration(seconds) * time.Second,
		},
		MinReadySeconds: d.Spec.MinReadySeconds, DeadlineOff: off, DeadlineFree: deadlineFree(d.ManagedFields),
		Observed: d.Status.ObservedGeneration >= d.Generation, Available: d.Status.AvailableReplicas,
	}
	view.ManagedFields = d.ManagedFields
	for _, entry := range d.ManagedFields {
		if (write.IsHelm(entry) || write.IsFlux(entry)) && entry.Time != nil && entry.Time.After(view.AppliedAt) {
			view.AppliedAt = entry.Time.Time
		}
	}
	return view, nil
}

func deadlineFree(managers []metav1.ManagedFieldsEntry) bool {
	return slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool {
		return write.IsHelm(entry) || (write.IsFlux(entry) && !write.Owns(entry, "spec", "progressDeadlineSeconds"))
	})
}

// ReplicaSet is a view of a ReplicaSet.
type ReplicaSet struct {
	metav1.ObjectMeta
	Hash     string
	Template Template
	// Replicas is the size asked for; Pods and Available are what its controller reports.
	Replicas, Pods, Available int32
	// Observed is true when the ReplicaSet controller has seen this generation.
	Observed bool
	// Failure says why its controller cannot create pods, if it cannot.
	Failure string
	// OverQuota is true when that is a ResourceQuota's refusal.
	OverQuota bool
}

// quotaRefusal finds the words of the ResourceQuota plugin. Those of other admission plugins may quote the template.
var quotaRefusal = regexp.MustCompile(`^pods "[^"]*" is forbidden: ((?:exceeded|failed|insufficient|status unknown for) quota\b.*)$`)

// DecodeReplicaSet makes a view of an unstructured ReplicaSet.
func DecodeReplicaSet(object map[string]any) (*ReplicaSet, error) {
	var rs appsv1.ReplicaSet
	template, err := split(object, &rs)
	if err != nil {
		return nil, err
	}
	view := &ReplicaSet{
		ObjectMeta: compact(rs.ObjectMeta), Hash: rs.Spec.Template.Labels[HashLabel], Template: template,
		Replicas: ptr.Deref(rs.Spec.Replicas, 1), Pods: rs.Status.Replicas, Available: rs.Status.AvailableReplicas,
		Observed: rs.Status.ObservedGeneration >= rs.Generation,
	}
	for _, condition := range rs.Status.Conditions {
		if condition.Type != appsv1.ReplicaSetReplicaFailure || condition.Status != corev1.ConditionTrue {
			continue
		}
		view.Failure = fmt.Sprintf("ReplicaSet %s reports %s; see `kubectl describe replicaset %[1]s`", rs.Name, condition.Reason)
		if words := quotaRefusal.FindStringSubmatch(condition.Message); words != nil {
			view.Failure, view.OverQuota = text.Line(words[1], 500), true
		}
	}
	return view, nil
}

// HasPods reports whether the ReplicaSet has pods, or is about to.
func (rs *ReplicaSet) HasPods() bool { return rs.Replicas > 0 || rs.Pods > 0 }

// Sequence is the Deployment controller's number for the ReplicaSet, or 0.
func (rs *ReplicaSet) Sequence() int64 {
	sequence, err := strconv.ParseInt(rs.Annotations[SequenceAnnotation], 10, 64)
	if err != nil {
		return 0
	}
	return sequence
}

// Owner returns the UID of an object's controller, or nothing.
func Owner(object metav1.Object) types.UID {
	if ref := metav1.GetControllerOfNoCopy(object); ref != nil {
		return ref.UID
	}
	return ""
}

func compact(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta.ManagedFields = nil
	delete(meta.Annotations, corev1.LastAppliedConfigAnnotation)
	return meta
}
