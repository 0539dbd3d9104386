package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// TrafficRouting is the one writer of a set of routes, and the tally of their
// proxies' answers. A Rollout with spec.traffic creates its own. The object's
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
	// +optional
	Status TrafficRoutingStatus `json:"status,omitzero"`
}

// TrafficRoutingSpec names routes, and holds the releases' claims on them.
// +kubebuilder:validation:XValidation:rule="!has(self.claims) || self.claims.all(c, self.traffic.exists(t, t.service == c.service))",message="every claim must name a Service listed in traffic"
type TrafficRoutingSpec struct {
	// Traffic lists the Services that may be split, each with its routes.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=service
	Traffic []Traffic `json:"traffic"`
	// Evidence is Strongest to ask proxies wherever they can be listed, or Settle never to ask.
	// +kubebuilder:default=Strongest
	// +optional
	Evidence EvidencePolicy `json:"evidence,omitempty"`
	// Claims are written by Rollouts, one for each Service being released. With
	// none, the routes are as their owner wrote them.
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
	// Service is the Service whose traffic is split.
	Service ObjectName `json:"service"`
	// CanaryService selects the canary's pods.
	CanaryService ObjectName `json:"canaryService"`
	// Weight is the canary's percentage of the Service's traffic.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Weight int32 `json:"weight"`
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
	// Release is the release's ID.
	// +kubebuilder:validation:MaxLength=64
	Release string `json:"release"`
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
	// Phase is Initial while a route is missing, Healthy with no claim, Progressing
	// while traffic is split, Finalizing while routes are restored, and
	// Terminating once the object has been deleted.
	// +optional
	Phase RoutingPhase `json:"phase,omitempty"`
	// Message says what is happening, or what is in the way.
	// +optional
	Message string `json:"message,omitempty"`
	// Confirmation is the tally, while there is a claim.
	// +optional
	Confirmation *Confirmation `json:"confirmation,omitempty"`
	// Routes are the versions of the routes that the tally is about.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Routes []ObservedRoute `json:"routes,omitempty"`
	// Survey is a digest of what was asked of whom. When it changes, the proxies are asked again.
	// +optional
	Survey string `json:"survey,omitempty"`
	// ProbedGateways have answered a probe under the present claims. If one stops
	// answering it counts as lagging, never as impossible to probe.
	// +kubebuilder:validation:MaxItems=256
	// +listType=set
	// +optional
	ProbedGateways []string `json:"probedGateways,omitempty"`
}

// ObservedRoute is one version of one route.
type ObservedRoute struct {
	// Name is the route's name.
	Name string `json:"name"`
	// UID is the route's UID.
	UID types.UID `json:"uid"`
	// Generation is the route's generation.
	Generation int64 `json:"generation"`
}

// TrafficRoutingList is a list of TrafficRoutings.
// +kubebuilder:object:root=true
type TrafficRoutingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TrafficRouting `json:"items"`
}
