package revision

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/write"
)

// MaxManifestBytes leaves a revision, which holds a manifest and its pod template, room within etcd's limit.
const MaxManifestBytes = 500 << 10

// Repeats reports whether a condition already describes a problem. It ignores the body of the hook's answer, which may
// differ every time, because each change of status wakes the workflow.
func Repeats(p *stall.Problem, condition *metav1.Condition) bool {
	gist := func(message string) string { return strings.SplitN(message, " err: ", 2)[0] }
	return condition != nil && condition.Reason == p.Reason && gist(condition.Message) == gist(p.Message)
}

// ReasonInvalid is the reason for a workload that is not a valid manifest.
const ReasonInvalid = "WorkloadInvalid"

// Manifest is a Component's workload, in a form that does not depend on key order.
type Manifest struct{ canonical string }

func manifestOf(fields map[string]any) Manifest {
	// What has been decoded from JSON encodes again.
	canonical, _ := json.Marshal(fields)
	return Manifest{string(canonical)}
}

// ManifestOf checks a Component's workload, and gives it a name if it has none.
func ManifestOf(component *v1alpha1.Component) (Manifest, error) {
	if size := len(component.Spec.Workload.Raw); size > MaxManifestBytes {
		return Manifest{}, stall.Problemf("WorkloadTooLarge", "spec.workload is %d KiB, but the limit is %d KiB; move data into a ConfigMap", size>>10, MaxManifestBytes>>10)
	}
	var fields map[string]any
	if err := kjson.Unmarshal(component.Spec.Workload.Raw, &fields); err != nil || fields == nil {
		return Manifest{}, stall.Problemf(ReasonInvalid, "spec.workload must be a manifest with apiVersion and kind")
	}
	var header metav1.PartialObjectMetadata
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &header); err != nil {
		return Manifest{}, stall.Problemf(ReasonInvalid, "spec.workload has a malformed apiVersion, kind or metadata (%v); quote label and annotation values", err)
	}
	if header.Name == "" {
		header.Name = component.Name
	}
	if err := checkHeader(&header, component.Namespace); err != nil {
		return Manifest{}, err
	}
	// What `kubectl get -o yaml` adds is not content.
	delete(fields, "status")
	metadata := write.Fields{"name": header.Name}
	if len(header.Labels) > 0 {
		metadata["labels"] = header.Labels
	}
	if len(header.Annotations) > 0 {
		metadata["annotations"] = header.Annotations
	}
	fields["metadata"] = metadata
	return manifestOf(fields), nil
}

func checkHeader(header *metav1.PartialObjectMetadata, namespace string) error {
	version, err := schema.ParseGroupVersion(header.APIVersion)
	switch {
	case err != nil || version.Version == "" || header.Kind == "" || len(content.IsPathSegmentName(version.Version)) > 0:
		return stall.Problemf(ReasonInvalid, "spec.workload needs an apiVersion and a kind, such as apps/v1 and Deployment")
	case len(content.IsPathSegmentName(header.Name)) > 0:
		return stall.Problemf(ReasonInvalid, "spec.workload.metadata.name %q is not a valid object name", header.Name)
	case header.Namespace != "" && header.Namespace != namespace:
		return stall.Problemf(ReasonInvalid, "spec.workload.metadata.namespace is %q, but a Component can create objects only in its own namespace; remove the field", header.Namespace)
	case len(header.OwnerReferences)+len(header.Finalizers) > 0:
		return stall.Problemf(ReasonInvalid, "spec.workload.metadata may not have ownerReferences or finalizers; remove them")
	}
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(header.Labels)), slices.Sorted(maps.Keys(header.Annotations))) {
		if key == v1alpha1.LabelRolloutUID || key == v1alpha1.LabelWorkloadUID || key == v1alpha1.LabelHold || key == v1alpha1.AnnotationApplied {
			return stall.Problemf(ReasonInvalid, "spec.workload.metadata has %s, which a Component may not set; remove it", key)
		}
	}
	return nil
}

// Empty reports whether there is no manifest.
func (m Manifest) Empty() bool { return m.canonical == "" }

// Digest identifies the manifest's content.
func (m Manifest) Digest() string { return names.Digest(32, m.canonical) }

// JSON returns the manifest as JSON.
func (m Manifest) JSON() []byte { return []byte(m.canonical) }

// Object returns a copy of the manifest.
func (m Manifest) Object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{}}
	// An empty Manifest gives an empty object; any other is valid JSON.
	_ = kjson.Unmarshal(m.JSON(), &object.Object)
	return object
}

// Check validates a manifest from another source in the same way as a Component's own.
func (m Manifest) Check(component *v1alpha1.Component) (Manifest, error) {
	holder := *component
	holder.Spec.Workload = runtime.RawExtension{Raw: m.JSON()}
	return ManifestOf(&holder)
}

// Replace returns another manifest's content under this one's identity.
func (m Manifest) Replace(raw []byte, component *v1alpha1.Component) (Manifest, error) {
	var fields map[string]any
	if err := kjson.Unmarshal(raw, &fields); err != nil || fields == nil {
		return Manifest{}, stall.Problemf(ReasonInvalid, "spec.workload is not an object")
	}
	own, other := m.Object(), unstructured.Unstructured{Object: fields}
	other.SetGroupVersionKind(own.GroupVersionKind())
	other.SetName(own.GetName())
	other.SetNamespace("")
	return manifestOf(other.Object).Check(component)
}
