package workload

import (
	"math"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// HeldPartition is the partition of a StatefulSet on hold. No number of replicas reaches it. The admission policies have the same number.
const HeldPartition = math.MaxInt32

// statefulDeadline is a StatefulSet's progress deadline, unless its label gives another. It is a Deployment's default.
const statefulDeadline = 10 * time.Minute

// Stateful is what only a StatefulSet has.
type Stateful struct {
	// GoverningService is its spec.serviceName.
	GoverningService string
	// Start is its first ordinal. Partition counts from there.
	Start, Partition int32
	OnDelete         bool
	// KeepsHistory is false if its controller deletes each ControllerRevision as soon as no pod has it.
	KeepsHistory bool
	// Current and Update name the ControllerRevisions from which pods are made, below the partition and from it on.
	Current, Update string
}

// DecodeStatefulSet makes a view of an unstructured StatefulSet.
func DecodeStatefulSet(object map[string]any) (*Workload, error) {
	var set appsv1.StatefulSet
	template, err := split(object, &set)
	if err != nil {
		return nil, err
	}
	spec, status := set.Spec, set.Status
	partition := ptr.Deref(ptr.Deref(spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	w := newWorkload(write.StatefulSet, set.ObjectMeta, spec.Replicas, spec.Selector, template)
	w.Stateful = Stateful{
		GoverningService: spec.ServiceName, Start: ptr.Deref(spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start, Partition: partition,
		OnDelete: spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType, KeepsHistory: ptr.Deref(spec.RevisionHistoryLimit, 1) != 0,
		Current: status.CurrentRevision, Update: status.UpdateRevision,
	}
	// A partition that Sluice has lowered itself, to replace one pod, is still its hold.
	w.Paused = partition == HeldPartition || strings.HasSuffix(set.Annotations[v1alpha1.AnnotationMove], "/"+strconv.Itoa(int(partition)))
	w.ProgressDeadline, w.MinReadySeconds = statefulDeadline, spec.MinReadySeconds
	if seconds, err := strconv.ParseUint(set.Labels[v1alpha1.LabelProgressDeadline], 10, 31); err == nil && seconds > 0 {
		w.ProgressDeadline = time.Duration(seconds) * time.Second
	}
	w.Observed, w.Available = status.ObservedGeneration >= set.Generation, status.AvailableReplicas
	return w, nil
}

// SetPartition returns the patch of a StatefulSet's spec that gives it a partition.
func SetPartition(partition int32) write.Fields {
	return write.Fields{"updateStrategy": write.Fields{"rollingUpdate": write.Fields{"partition": partition}}}
}
