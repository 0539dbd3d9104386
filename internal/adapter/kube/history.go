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
)

// History reads the revisions and ReplicaSets of a Deployment, of its Component,
// or of both. The Deployment may be nil, or a later one of the same name.
func (v *View) History(ctx context.Context, namespace string, of v1alpha1.AdoptedWorkload, d *workload.Deployment) (h revision.History, err error) {
	if d != nil && d.UID != of.UID {
		d = nil
	}
	if d != nil {
		h.Applied = d.Annotations[v1alpha1.AnnotationApplied]
	}
	if of.UID != "" {
		if h.ReplicaSets, err = v.replicaSets(ctx, namespace, of.UID, d); err != nil {
			return h, err
		}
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

func (v *View) replicaSets(ctx context.Context, namespace string, uid types.UID, d *workload.Deployment) (selected []*workload.ReplicaSet, _ error) {
	if d != nil {
		selector, err := metav1.LabelSelectorAsSelector(&d.Selector)
		if err != nil {
			return nil, fmt.Errorf("read the selector of Deployment %s/%s: %w", namespace, d.Name, err)
		}
		if selected, err = v.ReplicaSets.Select(ctx, namespace, selector); err != nil {
			return nil, err
		}
	}
	// One that has the label comes from this list alone, so that a change of owner
	// between the two cannot hide it or show it twice.
	labelled, err := v.ReplicaSets.List(ctx, namespace, labels.Set{v1alpha1.LabelWorkloadUID: string(uid)})
	return append(slices.DeleteFunc(selected, func(rs *workload.ReplicaSet) bool {
		return workload.Owner(rs) != uid || slices.ContainsFunc(labelled, func(other *workload.ReplicaSet) bool { return other.UID == rs.UID })
	}), labelled...), err
}
