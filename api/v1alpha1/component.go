package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Component is a workload manifest with a numbered history. Each change of the
// manifest becomes a ControllerRevision, and Sluice applies the latest or a
// pinned one. Whoever may write a Component can create, in its namespace, any
// kind that the worker's --component-kinds allows.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.status.workload.kind`
// +kubebuilder:printcolumn:name="Latest",type=string,JSONPath=`.status.latestRevision.name`
// +kubebuilder:printcolumn:name="Applied",type=string,JSONPath=`.status.workload.revision`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Component struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the manifest.
	Spec ComponentSpec `json:"spec"`
	// Status says what has been recorded and applied.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ComponentStatus `json:"status,omitzero"`
}

// ComponentSpec holds a manifest.
type ComponentSpec struct {
	// Workload is the manifest of any namespaced object, of at most 500 KiB. Its
	// name defaults to the Component's, and its namespace is the Component's.
	// +kubebuilder:pruning:PreserveUnknownFields
	Workload runtime.RawExtension `json:"workload"`
	// RevisionName pins one of this Component's revisions: it is applied instead of
	// the latest, and is never collected.
	// +optional
	RevisionName ObjectName `json:"revisionName,omitempty"`
	// RevisionHistoryLimit is how many revisions to keep, not counting a pinned one.
	// Those in use are kept in any case. The default is the worker's.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`
	// Log says who ran `sluice undo`, when and why, if the workload has no Rollout. Leave it out of your manifests.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Log []LogEntry `json:"log,omitempty"`
}

// ComponentStatus says what has been recorded and applied.
type ComponentStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// LatestRevision is the newest revision of spec.workload.
	// +optional
	LatestRevision *NumberedRevision `json:"latestRevision,omitempty"`
	// Workload is the object that Sluice has applied.
	// +optional
	Workload *AppliedWorkload `json:"workload,omitempty"`
	// Conditions are Ready and Stalled. Ready means recorded and applied; the
	// workload's own status says how it runs.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// NumberedRevision names a ControllerRevision.
type NumberedRevision struct {
	// Name is the ControllerRevision's name.
	Name string `json:"name"`
	// Revision is its number.
	Revision int64 `json:"revision"`
}

// AppliedWorkload names the object that a Component has applied.
type AppliedWorkload struct {
	// APIVersion is the object's API group and version.
	APIVersion string `json:"apiVersion"`
	// Kind is the object's kind.
	Kind string `json:"kind"`
	// Name is the object's name.
	Name string `json:"name"`
	// Revision is the name of the revision that it was applied from.
	Revision string `json:"revision"`
}

// ComponentList is a list of Components.
// +kubebuilder:object:root=true
type ComponentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Component `json:"items"`
}
