package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ReleasePolicy says when the Rollouts that it covers may start a release, and gives them shared defaults.
// It never delays an abort, an undo or a revert, and never stops a release under way. It is cluster-scoped.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=sluice
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Cap",type=integer,JSONPath=`.spec.maxConcurrent`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ReleasePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which Rollouts the policy covers, and what it asks of them.
	Spec ReleasePolicySpec `json:"spec"`
	// Status says whether the policy is valid, and who has a place under its cap.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ReleasePolicyStatus `json:"status,omitzero"`
}

// ReleasePolicySpec says which Rollouts a policy covers, and what it asks of them.
type ReleasePolicySpec struct {
	// NamespaceSelector picks namespaces by their labels. The default is all.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Selector picks Rollouts by their own labels. The default is all.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Windows are the times at which a release may start. Without any, it may start at any time.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`
	// Freezes are periods in which no release starts, even within a window.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Freezes []Freeze `json:"freezes,omitempty"`
	// MaxConcurrent is how many of the Rollouts may have a release under way. The others wait, in the order of their arrival.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	MaxConcurrent int32 `json:"maxConcurrent,omitempty"`
	// Defaults fill in what a Rollout leaves out. No two policies that cover a Rollout may give the same one.
	// +optional
	Defaults Defaults `json:"defaults,omitzero"`
}

// Weekday is a day of the week.
// +kubebuilder:validation:Enum=Mon;Tue;Wed;Thu;Fri;Sat;Sun
type Weekday string

// TimeOfDay is a time on a 24-hour clock.
// +kubebuilder:validation:MaxLength=5
// +kubebuilder:validation:XValidation:rule="self.matches('^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$')",message="must be a time from \"00:00\" to \"24:00\", in quotes and with two digits for the hour"
type TimeOfDay string

// Window is a time of the week at which releases may start. It follows the zone's clock, also when that is changed.
// +kubebuilder:validation:XValidation:rule="self.from != self.to && self.from != '24:00'",message="from must differ from to, and be before 24:00; write from: \"00:00\" and to: \"24:00\" for the whole day"
type Window struct {
	// Days are those on which the window opens. The default is every day.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=7
	// +listType=set
	// +optional
	Days []Weekday `json:"days,omitempty"`
	// From is when it opens, such as "09:00".
	From TimeOfDay `json:"from"`
	// To is when it closes. A time before from is on the next day.
	To TimeOfDay `json:"to"`
	// Zone is the name of a time zone in the IANA database, such as Europe/Berlin. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Zone string `json:"zone,omitempty"`
}

// Freeze is a period in which no release starts.
// +kubebuilder:validation:XValidation:rule="self.from < self.to",message="to must be later than from"
type Freeze struct {
	// From is when it begins, such as "2030-12-20T00:00:00Z".
	From metav1.Time `json:"from"`
	// To is when it ends.
	To metav1.Time `json:"to"`
	// Reason is shown in the status of each Rollout that waits.
	// +kubebuilder:validation:MaxLength=200
	// +optional
	Reason string `json:"reason,omitempty"`
}

// ReleasePolicyStatus says whether a policy is valid, and who has a place under its cap.
type ReleasePolicyStatus struct {
	// ObservedGeneration is the generation of the policy that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Admitted lists the Rollouts that have a place under maxConcurrent. Each keeps it until its release has ended.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	// +optional
	Admitted []Admission `json:"admitted,omitempty"`
	// Conditions are Ready and Stalled.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Admission is one Rollout's place under a cap.
type Admission struct {
	// Namespace is the Rollout's namespace.
	Namespace string `json:"namespace"`
	// Name is the Rollout's name.
	Name string `json:"name"`
	// UID distinguishes it from a later Rollout of the same name.
	UID types.UID `json:"uid"`
	// QueuedAt is the Rollout's status.waiting.queuedAt. The place is good for that one wait.
	QueuedAt metav1.MicroTime `json:"queuedAt"`
}

// Waiting describes a release that a ReleasePolicy keeps from starting.
type Waiting struct {
	// Revision is the one that is to be released.
	Revision string `json:"revision"`
	// Policy names the ReleasePolicy.
	Policy string `json:"policy"`
	// Since is when the wait began, which decides the Rollout's place in the queue.
	Since metav1.MicroTime `json:"since"`
	// Until is the next time at which all windows and freezes allow a start, while they do not.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
	// QueuedAt is set while only a cap is in the way.
	// +optional
	QueuedAt *metav1.MicroTime `json:"queuedAt,omitempty"`
}

// ReleasePolicyList is a list of ReleasePolicies.
// +kubebuilder:object:root=true
type ReleasePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ReleasePolicy `json:"items"`
}
