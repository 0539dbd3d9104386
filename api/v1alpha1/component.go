package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Component holds a workload's manifest and keeps a numbered history of it.
// Sluice records each change of the manifest as a ControllerRevision, and applies
// the latest revision or the one that spec.revisionName names. Anyone who may
// write a Component can use it to create objects in its namespace, of any kind
// that the worker's --component-kinds allows.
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
	// Status shows which revisions Sluice has recorded and applied.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ComponentStatus `json:"status,omitzero"`
}

// ComponentSpec holds a manifest.
type ComponentSpec struct {
	// Workload is the manifest of any namespaced object, up to 500 KiB in size. The
	// object is created in the Component's namespace. If the manifest has no name,
	// the object gets the Component's name.
	// +kubebuilder:pruning:PreserveUnknownFields
	Workload runtime.RawExtension `json:"workload"`
	// RevisionName pins the Component to one of its revisions. Sluice applies that
	// revision instead of the latest, and does not delete it while it is pinned.
	// +optional
	RevisionName ObjectName `json:"revisionName,omitempty"`
	// RevisionHistoryLimit is how many revisions to keep, not counting a pinned one.
	// Revisions that are in use are kept even beyond the limit. The default is the
	// worker's --revision-history-limit.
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

// ComponentStatus shows which revisions Sluice has recorded and applied.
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
	// Conditions are Ready and Stalled. Ready means that Sluice has recorded the
	// manifest and applied the workload. To see whether the workload is healthy,
	// read its own status.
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
	// Revision is the revision's number.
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
	// Revision is the name of the revision that the object was applied from.
	Revision string `json:"revision"`
}

// ComponentList is a list of Components.
// +kubebuilder:object:root=true
type ComponentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Component `json:"items"`
}
