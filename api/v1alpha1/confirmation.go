package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Result is the proxies' joint answer to a routing change.
// +kubebuilder:validation:Enum=Confirmed;Pending;Rejected;Unverifiable
type Result string

// The values of Result.
const (
	ResultConfirmed    Result = "Confirmed"
	ResultPending      Result = "Pending"
	ResultRejected     Result = "Rejected"
	ResultUnverifiable Result = "Unverifiable"
)

// Evidence is what a Result rests on.
type Evidence string

// The values of Evidence.
const (
	EvidenceProbe    Evidence = "Probe"
	EvidenceSync     Evidence = "Sync"
	EvidenceXDS      Evidence = "xDS"
	EvidenceReport   Evidence = "Report"
	EvidenceSettle   Evidence = "Settle"
	EvidencePodCount Evidence = "PodCount"
)

// EvidencePolicy chooses the evidence to gather.
// +kubebuilder:validation:Enum=Strongest;Settle
type EvidencePolicy string

// The values of EvidencePolicy.
const (
	PreferStrongest EvidencePolicy = "Strongest"
	PreferSettle    EvidencePolicy = "Settle"
)

// Confirmation sums up the proxies' answers to one routing change.
type Confirmation struct {
	// Result is Confirmed when every expected proxy has applied the change, Pending while some have not, and
	// Rejected when the change was refused. It is Unverifiable when some proxies cannot be asked and none of the
	// others is lagging.
	Result Result `json:"result"`
	// Evidence is the weakest kind of evidence behind the result. Probe: each proxy was asked. Sync: each answered
	// Sluice's push of its configuration. xDS: the clients acknowledged the change. Report: a control plane counted
	// the proxies that have it. Settle: Sluice waits for a fixed time instead of an answer. PodCount: there is no
	// route, so pod counts set the share of traffic.
	// +optional
	Evidence Evidence `json:"evidence,omitempty"`
	// Confirmed is the number of proxies that have confirmed.
	Confirmed int32 `json:"confirmed"`
	// Expected is the number of proxies that must confirm.
	Expected int32 `json:"expected"`
	// Lagging names up to 16 of the proxies that have not confirmed.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Lagging []LaggingProxy `json:"lagging,omitempty"`
	// Reason is the cause of the result, in one word.
	Reason string `json:"reason"`
	// Message describes the result.
	Message string `json:"message"`
	// Since is the time at which this change first had this result.
	Since metav1.MicroTime `json:"since"`
}

// LaggingProxy is a proxy that has not confirmed.
type LaggingProxy struct {
	// Name is the proxy's pod or address.
	Name string `json:"name"`
	// Detail says what the proxy answered, or why it has not confirmed.
	Detail string `json:"detail"`
}
