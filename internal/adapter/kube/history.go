package kube

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Workloads returns the reader of a kind of workload.
func (v *View) Workloads(kind write.Kind) Reader[*workload.Workload] {
	if kind == write.StatefulSet {
		return v.StatefulSets
	}
	return v.Deployments
}

// Workload returns a workload, or nil.
func (v *View) Workload(ctx context.Context, namespace string, ref workload.Ref) (*workload.Workload, error) {
	return v.Workloads(ref.Kind).Get(ctx, namespace, ref.Name)
}

// History reads the revisions and ReplicaSets of a workload, of its Component,
// or of both. The workload may be nil, or a later one of the same name.
func (v *View) History(ctx context.Context, namespace string, of v1alpha1.AdoptedWorkload, d *workload.Workload) (h revision.History, err error) {
	if d != nil && d.UID != of.UID {
		d = nil
	}
	if d != nil {
		h.Applied = d.Annotations[v1alpha1.AnnotationApplied]
	}
	switch {
	case of.Kind == write.StatefulSet.Name:
		h.Native, err = OwnedBy(ctx, v.Revisions, d)
	case of.UID != "":
		h.ReplicaSets, err = v.replicaSets(ctx, namespace, of.UID, d)
	}
	if err != nil {
		return h, err
	}
	for _, owner := range []types.UID{of.UID, of.ComponentUID} {
		if owner == "" {
			continue
		}
		revisions, err := v.Revisions.List(ctx, namespace, labels.Set{v1alpha1.LabelWorkloadUID: string(owner)})
		if err != nil {
			return h, err
		}
		// One that has been orphaned may still have pods to look after.
		h.Revisions = append(h.Revisions, slices.DeleteFunc(revisions, func(r *revision.Revision) bool {
			return workload.Owner(r) != owner && workload.Owner(r) != ""
		})...)
	}
	return h, nil
}

// OwnedBy returns the objects that a workload selects and owns. It may be nil, and then has none.
func OwnedBy[T metav1.Object](ctx context.Context, reader Reader[T], w *workload.Workload) ([]T, error) {
	if w == nil {
		return nil, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(&w.Selector)
	if err != nil {
		return nil, fmt.Errorf("read the selector of %s in namespace %s: %w", w.Ref(), w.Namespace, err)
	}
	selected, err := reader.Select(ctx, w.Namespace, selector)
	return slices.DeleteFunc(selected, func(object T) bool { return workload.Owner(object) != w.UID }), err
}

func (v *View) replicaSets(ctx context.Context, namespace string, uid types.UID, d *workload.Workload) ([]*workload.ReplicaSet, error) {
	selected, err := OwnedBy(ctx, v.ReplicaSets, d)
	if err != nil {
		return nil, err
	}
	// One that has the label comes from this list alone, so that a change of owner
	// between the two cannot hide it or show it twice.
	labelled, err := v.ReplicaSets.List(ctx, namespace, labels.Set{v1alpha1.LabelWorkloadUID: string(uid)})
	return append(slices.DeleteFunc(selected, func(rs *workload.ReplicaSet) bool {
		return slices.ContainsFunc(labelled, func(other *workload.ReplicaSet) bool { return other.UID == rs.UID })
	}), labelled...), err
}
