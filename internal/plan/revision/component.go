package revision

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Target returns the revision that a Component should run: the pinned one, or else the latest, if there is one.
func (s Snapshot) Target() (*Revision, error) {
	name := string(s.Component.Spec.RevisionName)
	if name == "" {
		return s.Latest(), nil
	}
	if pinned := s.Named(name); pinned != nil && !pinned.Manifest.Empty() {
		return pinned, nil
	}
	return nil, stall.Problemf("RevisionNotFound", "spec.revisionName is %s, which is not a revision of this Component's manifest; see `sluice history component/%s`",
		name, s.Component.Name)
}

// PinStamp returns a write to a revision that has just been pinned, if one is due. The write changes its resourceVersion,
// so a garbage collection that is already under way cannot delete it.
func (s Snapshot) PinStamp() []write.Request {
	pinned := s.Named(string(s.Component.Spec.RevisionName))
	var writes []write.Request
	for _, r := range s.Revisions {
		if stamped := r.Annotations[v1alpha1.AnnotationIntent] != ""; stamped != (r == pinned) {
			var stamp any
			if r == pinned {
				stamp = "pinned"
			}
			writes = append(writes, write.Patch(write.Revision, r, write.Fields{"annotations": write.Fields{v1alpha1.AnnotationIntent: stamp}}, nil, "record which revision is pinned"))
		}
	}
	return writes
}

// Allowed says why a Component may not apply a manifest's kind, if it may not.
func Allowed(object *unstructured.Unstructured, kinds []schema.GroupKind) error {
	if kind := object.GroupVersionKind().GroupKind(); !slices.Contains(kinds, kind) {
		return stall.Problemf("KindNotAllowed", "Components may not apply %s; an operator can add it to the worker's --component-kinds", kind)
	}
	return nil
}

// Owns says why a Component may not write an object that exists, if it may not.
func (s Snapshot) Owns(live metav1.Object, kind string) error {
	restored := s.restored() && workload.Owner(live) == "" && s.Named(live.GetAnnotations()[v1alpha1.AnnotationApplied]) != nil
	if workload.Owner(live) != s.Component.UID && !restored {
		return stall.Problemf("WorkloadNotOwned", "%s %s already exists and does not belong to this Component, so it is left alone; delete it, or change spec.workload.metadata.name",
			kind, live.GetName())
	}
	return nil
}

// intent is the value that fences writes to a workload. It changes even when the user pins the revision that already runs.
// The workload is then written, which makes a delayed apply of a newer revision fail.
func (s Snapshot) intent() string {
	if s.Component.Spec.RevisionName != "" {
		return "pinned"
	}
	return "latest"
}

// Runs reports whether a workload was applied from a revision, under the present intent.
func (s Snapshot) Runs(live metav1.Object, target *Revision) bool {
	annotations := live.GetAnnotations()
	return workload.Owner(live) == s.Component.UID && annotations[v1alpha1.AnnotationApplied] == target.Name && annotations[v1alpha1.AnnotationIntent] == s.intent()
}

// Desired returns the object to apply for a revision's manifest, given the live one, which may be nil.
func (s Snapshot) Desired(manifest Manifest, revision string, live *unstructured.Unstructured) *unstructured.Unstructured {
	object := manifest.Object()
	object.SetNamespace(s.Component.Namespace)
	object.SetOwnerReferences(write.Component.Controller(s.Component))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{v1alpha1.AnnotationApplied: revision, v1alpha1.AnnotationIntent: s.intent()}))
	if live == nil {
		// An apply that creates the object ignores this resourceVersion. If somebody else has created the object meanwhile, the apply fails.
		object.SetResourceVersion("1")
		return object
	}
	object.SetUID(live.GetUID())
	object.SetResourceVersion(live.GetResourceVersion())
	spec, isObject := object.Object["spec"].(map[string]any)
	liveSpec, _ := live.Object["spec"].(map[string]any)
	if !isObject {
		return object
	}
	// The replica count comes from the manifest if the manifest has changed it, and otherwise from the live object. It is
	// never left out, because a field that only this manager owns would fall back to 1.
	if last := s.Named(live.GetAnnotations()[v1alpha1.AnnotationApplied]); last != nil && liveSpec["replicas"] != nil {
		was, had, _ := unstructured.NestedInt64(last.Manifest.Object().Object, "spec", "replicas")
		if is, has := spec["replicas"].(int64); !has || (had && is == was) {
			spec["replicas"] = liveSpec["replicas"]
		}
	}
	if live.GetLabels()[v1alpha1.LabelRolloutUID] != "" {
		delete(spec, "paused")
		if liveSpec["paused"] == true {
			spec["paused"] = true
		}
	}
	return object
}

// Status returns a Component's status, given the workload as last applied and what is in the way, if anything.
func (s Snapshot) Status(applied *v1alpha1.AppliedWorkload, problem error, now time.Time) v1alpha1.ComponentStatus {
	status := *s.Component.Status.DeepCopy()
	status.ObservedGeneration, status.Workload = s.Component.Generation, applied
	if latest := s.Latest(); latest != nil {
		status.LatestRevision = &v1alpha1.NumberedRevision{Name: latest.Name, Revision: latest.Number}
	}
	condition := metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Applied",
		ObservedGeneration: s.Component.Generation, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
	}
	if found, stalled := errors.AsType[*stall.Problem](problem); stalled {
		condition.Type, condition.Reason, condition.Message = v1alpha1.ConditionStalled, found.Reason, found.Message
		if last := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled); Repeats(found, last) {
			condition.Message = last.Message
		}
		meta.SetStatusCondition(&status.Conditions, condition)
		condition.Type, condition.Status = v1alpha1.ConditionReady, metav1.ConditionFalse
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionStalled)
		if applied != nil {
			condition.Message = applied.Revision + " has been applied"
		}
		if s.Component.Spec.RevisionName != "" {
			condition.Reason, condition.Message = "Pinned", condition.Message+"; newer revisions wait until spec.revisionName is removed"
		}
	}
	meta.SetStatusCondition(&status.Conditions, condition)
	return status
}

// DeploymentName returns the name of the Deployment that a Component has applied or, failing that, describes.
func DeploymentName(component *v1alpha1.Component) string {
	var object metav1.PartialObjectMetadata
	if applied := component.Status.Workload; applied != nil {
		object.APIVersion, object.Kind, object.Name = applied.APIVersion, applied.Kind, applied.Name
	} else if manifest, err := ManifestOf(component); err == nil {
		described := manifest.Object()
		object.APIVersion, object.Kind, object.Name = described.GetAPIVersion(), described.GetKind(), described.GetName()
	}
	if !IsDeployment(object.GroupVersionKind()) {
		return ""
	}
	return object.Name
}

// IsDeployment reports whether a kind is the one that Rollouts release.
func IsDeployment(kind schema.GroupVersionKind) bool {
	return kind == write.Deployment.GroupVersion().WithKind(write.Deployment.Name)
}
