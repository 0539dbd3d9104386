package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// MaxMovePods is the greatest number of pods that one move removes.
const MaxMovePods = 250

// Move is the removal of some pods from a side that still gets traffic.
type Move struct {
	// From is the side that loses the pods.
	From RevisionRef `json:"from"`
	// Pods are the ones that go.
	// +kubebuilder:validation:MaxItems=250
	// +listType=atomic
	// +optional
	Pods []PodRef `json:"pods,omitempty"`
	// Replicas is how many pods the side has afterwards.
	Replicas int32 `json:"replicas"`
	// Phase is Shifting, Unlisting, Witnessing, Confirming, Draining or Deleting, in that order.
	Phase MovePhase `json:"phase"`
	// Since is when the phase began.
	Since metav1.MicroTime `json:"since"`
}

// PodRef names a pod.
type PodRef struct {
	// Name is the pod's name.
	Name string `json:"name"`
	// UID distinguishes it from a later pod of the same name.
	UID types.UID `json:"uid"`
}

// MovePhase is how far a move has got.
type MovePhase string

// The values of MovePhase, in their order.
const (
	// MoveShifting waits for the proxies to confirm a weight that does without the pods.
	MoveShifting MovePhase = "Shifting"
	// MoveUnlisting takes the pods out of the Services' endpoints.
	MoveUnlisting MovePhase = "Unlisting"
	// MoveWitnessing creates a temporary Service, whose endpoints are newer than that change.
	MoveWitnessing MovePhase = "Witnessing"
	// MoveConfirming waits for every proxy to reach that Service.
	MoveConfirming MovePhase = "Confirming"
	// MoveDraining lets the pods finish their requests.
	MoveDraining MovePhase = "Draining"
	// MoveDeleting has the pods deleted.
	MoveDeleting MovePhase = "Deleting"
)
