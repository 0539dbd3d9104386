package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Phase sums up a Rollout in one word.
// +kubebuilder:validation:Enum=Healthy;Progressing;Paused;Aborting;Aborted;Stalled
type Phase string

// The values of Phase.
const (
	PhaseHealthy     Phase = "Healthy"
	PhaseProgressing Phase = "Progressing"
	PhasePaused      Phase = "Paused"
	PhaseAborting    Phase = "Aborting"
	PhaseAborted     Phase = "Aborted"
	PhaseStalled     Phase = "Stalled"
)

// RolloutStatus is the record of a workload and of its current or last release.
type RolloutStatus struct {
	// ObservedGeneration is the generation of the Rollout that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// ObservedTemplate is a digest of the pod template that this status describes.
	// +optional
	ObservedTemplate string `json:"observedTemplate,omitempty"`
	// Phase sums the Rollout up.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// PhaseSince is when the Rollout entered that phase.
	// +optional
	PhaseSince *metav1.Time `json:"phaseSince,omitempty"`
	// Message says what is happening, or what is in the way.
	// +optional
	Message string `json:"message,omitempty"`
	// Step is the release's position for display, such as 2/5.
	// +optional
	Step string `json:"step,omitempty"`
	// RequestedWeight is the percentage of requests that Sluice has asked the proxies to send to the canary.
	// +optional
	RequestedWeight int32 `json:"requestedWeight"`
	// ConfirmedWeight is the percentage that the proxies last confirmed. Without a
	// route, it is the canary's share of the ready pods.
	// +optional
	ConfirmedWeight int32 `json:"confirmedWeight"`
	// Confirmation is the proxies' answer to the last routing change.
	// +optional
	Confirmation *Confirmation `json:"confirmation,omitempty"`
	// Pods counts the pods of both sides during a release.
	// +optional
	Pods *PodCounts `json:"pods,omitempty"`
	// Cluster is the name by which Temporal knows this cluster. It begins the IDs of the Rollout's workflows.
	// +optional
	Cluster string `json:"cluster,omitempty"`
	// TemporalUI is the page of the current or last release in Temporal's UI. It is set if the worker knows the UI's address.
	// +optional
	TemporalUI string `json:"temporalUI,omitempty"`
	// Workload is the adopted Deployment or StatefulSet.
	// +optional
	Workload *AdoptedWorkload `json:"workload,omitempty"`
	// Hold says how the workload is kept from rolling a new template by itself.
	// +optional
	Hold *Hold `json:"hold,omitempty"`
	// Config describes the objects in spec.config, and their copies.
	// +optional
	Config *ConfigStatus `json:"config,omitempty"`
	// Fleet is the record of the Fleet that spec.fleet names.
	// +optional
	Fleet *Membership `json:"fleet,omitempty"`
	// Defaults is a copy of the spec.defaults of the ReleasePolicies that cover the Rollout.
	// If the Rollout has no steps of its own and no policy gives any, the last default steps stay here.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Defaults *Defaults `json:"defaults,omitempty"`
	// Waiting is set while a ReleasePolicy keeps a release from starting.
	// +optional
	Waiting *Waiting `json:"waiting,omitempty"`
	// Stable is the revision that the workload runs between releases.
	// +optional
	Stable *RevisionRef `json:"stable,omitempty"`
	// PreviousRevision is the revision that was stable before, to which `sluice undo` goes back. It is empty after an undo.
	// +optional
	PreviousRevision string `json:"previousRevision,omitempty"`
	// Standby describes the old pods that are kept running for a fast undo.
	// +optional
	Standby *StandbyStatus `json:"standby,omitempty"`
	// Draining lists the revisions whose pods get no new requests, and keep running to finish those that they have. Each is listed until its pods have been deleted.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Draining []Drain `json:"draining,omitempty"`
	// PinRepair is set from when another writer has broken a pin until the proxies have confirmed its repair. The pods that the pin hides keep running until then.
	// +optional
	PinRepair PinRepair `json:"pinRepair,omitempty"`
	// PinRepairs counts the pins that have been repaired.
	// +optional
	PinRepairs int32 `json:"pinRepairs,omitempty"`
	// AbortedRevision is the revision that was aborted. It is not released again until you run `sluice retry` or change the pod template.
	// +optional
	AbortedRevision string `json:"abortedRevision,omitempty"`
	// Release is the release under way, or the record of the last one.
	// +optional
	Release *Release `json:"release,omitempty"`
	// Analyses has the last release's most recent step analysis, its background analysis and its analysis after promotion.
	// +kubebuilder:validation:MaxItems=3
	// +listType=map
	// +listMapKey=role
	// +optional
	Analyses []AnalysisRun `json:"analyses,omitempty"`
	// Judgement is what the judge has read from the counters during the current or last release.
	// +optional
	Judgement *Judgement `json:"judgement,omitempty"`
	// Log lists the last requests and the outcomes of the last releases, oldest first. `sluice history` shows it.
	// +kubebuilder:validation:MaxItems=40
	// +listType=atomic
	// +optional
	Log []LogEntry `json:"log,omitempty"`
	// ObservedControl is a copy of spec.control from when the log was last brought up to date.
	// +optional
	ObservedControl *Control `json:"observedControl,omitempty"`
	// Outbox holds the notifications, while spec.notify has a receiver.
	// +optional
	Outbox *Outbox `json:"outbox,omitempty"`
	// Warnings are risks that do not stop a release.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`
	// Conditions are Ready, Reconciling, Stalled, Verified and Recorded.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AdoptedWorkload identifies the adopted workload.
type AdoptedWorkload struct {
	// Kind is the workload's kind. If it is absent, the workload is a Deployment.
	// +optional
	Kind string `json:"kind,omitempty"`
	// Name is the workload's name.
	Name string `json:"name"`
	// UID distinguishes it from a later workload of the same name.
	UID types.UID `json:"uid"`
	// ComponentUID is the Component that applies it and owns its revisions, if one does.
	// +optional
	ComponentUID types.UID `json:"componentUID,omitempty"`
}

// StandbyStatus is the old pods that are being kept warm.
type StandbyStatus struct {
	RevisionRef `json:",inline"`

	// Replicas is how many there are.
	Replicas int32 `json:"replicas"`
	// Until is when they are deleted.
	Until metav1.Time `json:"until"`
}

// MaxDrains is the greatest number of revisions that drain in the background.
const MaxDrains = 16

// Drain is the pods of one revision that drain in the background.
type Drain struct {
	RevisionRef `json:",inline"`

	// Since is when the last request may have been routed to them.
	Since metav1.MicroTime `json:"since"`
	// Until is when they are deleted.
	Until metav1.Time `json:"until"`
}

// InUse returns the revisions that the Rollout depends on.
func (s RolloutStatus) InUse() []RevisionRef {
	var refs []RevisionRef
	if s.Stable != nil {
		refs = append(refs, *s.Stable)
	}
	if s.Standby != nil {
		refs = append(refs, s.Standby.RevisionRef)
	}
	for _, drain := range s.Draining {
		refs = append(refs, drain.RevisionRef)
	}
	if s.Release.Active() {
		refs = append(refs, s.Release.From, s.Release.To)
	}
	if s.Fleet != nil {
		for _, name := range s.Fleet.InUse() {
			refs = append(refs, RevisionRef{Revision: name})
		}
	}
	return refs
}

// HoldMode says when an adopted Deployment is paused.
// +kubebuilder:validation:Enum=OnChange;Always
type HoldMode string

// The values of HoldMode.
const (
	HoldOnChange HoldMode = "OnChange"
	HoldAlways   HoldMode = "Always"
)

// Hold is what a dry-run write showed of the cluster's admission policies.
type Hold struct {
	// Mode is OnChange when the Deployment is paused only from a template change
	// to the end of its release, and Always when it is also paused between releases.
	Mode HoldMode `json:"mode"`
	// Enforced is false when no admission policy keeps others from unpausing it.
	Enforced bool `json:"enforced"`
	// Policies is a digest of the policy bindings at the time. When they change,
	// Sluice checks again.
	// +optional
	Policies string `json:"policies,omitempty"`
}

// RevisionRef names a revision and its pods.
type RevisionRef struct {
	// Revision is the name of the ControllerRevision.
	Revision string `json:"revision"`
	// PodTemplateHash is the pod-template-hash label of its pods or, for a StatefulSet, their controller-revision-hash.
	PodTemplateHash string `json:"podTemplateHash"`
}

// PodCounts counts the pods of a release's two sides.
type PodCounts struct {
	// StableReady is the number of available pods of the revision being replaced.
	StableReady int32 `json:"stableReady"`
	// StableWanted is how many pods that revision is to have now.
	// +optional
	StableWanted int32 `json:"stableWanted,omitempty"`
	// CanaryReady is the number of available canary pods.
	CanaryReady int32 `json:"canaryReady"`
	// CanaryWanted is how many pods the canary is to have now.
	CanaryWanted int32 `json:"canaryWanted"`
	// CanaryHigh is the highest number of available pods that the canary has had since it began to lack pods.
	// +optional
	CanaryHigh int32 `json:"canaryHigh,omitempty"`
	// ShortSince is when the canary reached that number. It is set while the canary lacks pods, and the progress deadline counts from it.
	// +optional
	ShortSince *metav1.Time `json:"shortSince,omitempty"`
	// PullFailingSince is since when some pod of the canary has been unable to pull an image.
	// +optional
	PullFailingSince *metav1.Time `json:"pullFailingSince,omitempty"`
}

// PinRepair is what the repair of a broken pin waits for.
// +kubebuilder:validation:Enum=AwaitingEndpoints;AwaitingProxies
type PinRepair string

// The values of PinRepair.
const (
	// AwaitingEndpoints: a Service may still list pods that the pin should hide.
	AwaitingEndpoints PinRepair = "AwaitingEndpoints"
	// AwaitingProxies: a proxy may still route to them.
	AwaitingProxies PinRepair = "AwaitingProxies"
)
