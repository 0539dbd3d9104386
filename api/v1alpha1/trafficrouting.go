package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// TrafficRouting is the one writer of a set of routes, and the tally of their
// proxies' answers. A Rollout with spec.traffic creates its own; one that you
// write is shared by the Rollouts that name it in trafficRoutingRef. The object's
// UID and generation are the version that proxies confirm.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Result",type=string,JSONPath=`.status.confirmation.result`
// +kubebuilder:printcolumn:name="Confirmed",type=integer,JSONPath=`.status.confirmation.confirmed`
// +kubebuilder:printcolumn:name="Expected",type=integer,JSONPath=`.status.confirmation.expected`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TrafficRouting struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec names the routes, and holds the releases' claims on them.
	Spec TrafficRoutingSpec `json:"spec"`
	// Status is the tally for the current generation.
	// +kubebuilder:default={"observedGeneration":-1,"phase":"Initial","message":"No worker has looked at this TrafficRouting yet"}
	// +optional
	Status TrafficRoutingStatus `json:"status,omitzero"`
}

// Normalize leaves the object's own namespace out of its references to routes, so that each route has one spelling.
func (r *TrafficRouting) Normalize() {
	for i := range r.Spec.Traffic {
		r.Spec.Traffic[i].normalize(r.Namespace)
	}
}

// TrafficRoutingSpec names routes, and holds the releases' claims on them.
type TrafficRoutingSpec struct {
	// Traffic lists the Services that may be split, each with its routes. A change
	// applies from a Service's next release.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=service
	Traffic []Traffic `json:"traffic"`
	// Strategy is how the requests of each Service reach its canary, for as long as it
	// has one. A change applies at once, and a higher weight once there are pods for it.
	// +optional
	Strategy *Strategy `json:"strategy,omitempty"`
	// Settle is how long proxies that cannot be asked are given, when routes are restored
	// with no release left to wait for them.
	// +kubebuilder:default="30s"
	// +optional
	Settle Duration `json:"settle,omitempty"`
	// Evidence is Strongest to ask proxies wherever they can be listed, or Settle never to ask.
	// +kubebuilder:default=Strongest
	// +optional
	Evidence EvidencePolicy `json:"evidence,omitempty"`
	// Claims are written by Rollouts, one for each Service being released. With
	// none, the routes are as their owner wrote them. Leave them out of your manifests.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=service
	// +optional
	Claims []Claim `json:"claims,omitempty"`
}

// ClaimState is what a claim asks of the routes.
// +kubebuilder:validation:Enum=Splitting;Returning;Withdrawn
type ClaimState string

// The values of ClaimState.
const (
	ClaimSplitting ClaimState = "Splitting"
	ClaimReturning ClaimState = "Returning"
	ClaimWithdrawn ClaimState = "Withdrawn"
)

// Claim is one release's request for traffic.
// +kubebuilder:validation:XValidation:rule="self.service != self.canaryService",message="canaryService must differ from service"
type Claim struct {
	Traffic  `json:",inline"`
	Strategy `json:",inline"`

	// CanaryService selects the canary's pods.
	CanaryService ObjectName `json:"canaryService"`
	// Subsets are the Service's DestinationRule subsets that select the canary's pods.
	// A VirtualService's destination that names another subset is not split.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=atomic
	// +optional
	Subsets []string `json:"subsets,omitempty"`
	// Mirror is the percentage of requests of which the canary gets a copy.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	Mirror int32 `json:"mirror,omitempty"`
	// State is Splitting to route by the weight and prove that proxies reach the
	// canary; Returning to route by it and prove that they reach the Service; or
	// Withdrawn to route as the user wrote, and prove that they do.
	State ClaimState `json:"state"`
	// WitnessService, for Returning, is to be reached in place of the Service. It was
	// made after the Service's endpoints changed.
	// +optional
	WitnessService ObjectName `json:"witnessService,omitempty"`
	// Rollout is the name of the Rollout that made the claim.
	Rollout ObjectName `json:"rollout"`
	// RolloutUID tells it from a later Rollout of the same name.
	RolloutUID types.UID `json:"rolloutUID"`
	// Release is the ID of the Rollout's latest release.
	// +kubebuilder:validation:MaxLength=64
	Release string `json:"release"`
	// Repairs is the Rollout's count of repaired pins. A new count asks for a new confirmation.
	// +optional
	Repairs int32 `json:"repairs,omitempty"`
}

// RoutingPhase sums up a TrafficRouting in one word.
// +kubebuilder:validation:Enum=Initial;Healthy;Progressing;Finalizing;Terminating
type RoutingPhase string

// The values of RoutingPhase.
const (
	RoutingInitial     RoutingPhase = "Initial"
	RoutingHealthy     RoutingPhase = "Healthy"
	RoutingProgressing RoutingPhase = "Progressing"
	RoutingFinalizing  RoutingPhase = "Finalizing"
	RoutingTerminating RoutingPhase = "Terminating"
)

// TrafficRoutingStatus is the tally for one generation.
type TrafficRoutingStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Phase is Initial until the routes can be split, Healthy with no claim, Progressing
	// while traffic is split, Finalizing while routes are restored, and
	// Terminating once the object has been deleted.
	// +optional
	Phase RoutingPhase `json:"phase,omitempty"`
	// Message says what is happening, or what is in the way.
	// +optional
	Message string `json:"message,omitempty"`
	// Confirmation is the tally of all routes, while any is split or being restored.
	// +optional
	Confirmation *Confirmation `json:"confirmation,omitempty"`
	// Claims holds each claim's own tally, which is what its release waits for.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=service
	// +optional
	Claims []ClaimStatus `json:"claims,omitempty"`
	// Routes are the versions of the routes that the tally is about.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Routes []ObservedRoute `json:"routes,omitempty"`
	// A digest of what was asked of whom. When it changes, the proxies are asked again.
	// +optional
	ProbePlan string `json:"survey,omitempty"`
	// ProbedGateways have answered a probe, in this release or an earlier one, each on a route.
	// If one stops answering it counts as lagging, never as impossible to probe. A Gateway
	// stays listed for as long as one of the routes names it.
	// +kubebuilder:validation:MaxItems=256
	// +listType=set
	// +optional
	ProbedGateways []string `json:"probedGateways,omitempty"`
	// Conditions holds Reconciled, where xDS clients or reporters follow this object.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ClaimStatus is the tally of one claim.
type ClaimStatus struct {
	// Service is the claim's Service.
	Service string `json:"service"`
	// Digest identifies what the claim asked for.
	Digest string `json:"digest"`
	// Confirmation is the proxies' answer.
	Confirmation Confirmation `json:"confirmation"`
}

// TallyOf returns the tally of the claim on a Service, if there is one.
func (s TrafficRoutingStatus) TallyOf(service ObjectName) *Confirmation {
	for _, claim := range s.Claims {
		if claim.Service == string(service) {
			return &claim.Confirmation
		}
	}
	return nil
}

// ObservedRoute is one version of one route.
type ObservedRoute struct {
	// Kind is the route's kind.
	Kind string `json:"kind"`
	// Name is the route's name.
	Name string `json:"name"`
	// UID is the route's UID.
	UID types.UID `json:"uid"`
	// Generation is the route's generation. Once a split has been withdrawn, it is the first generation since which the route has led to no canary.
	Generation int64 `json:"generation"`
	// Companions is a digest of the versions of an Ingress's canary Ingresses.
	// +optional
	Companions string `json:"companions,omitempty"`
}

// TrafficRoutingList is a list of TrafficRoutings.
// +kubebuilder:object:root=true
type TrafficRoutingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TrafficRouting `json:"items"`
}
