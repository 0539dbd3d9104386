package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// TrafficRouting splits a set of routes for releases, and records which proxies have confirmed each change.
// Sluice edits routes only through a TrafficRouting. A Rollout with spec.traffic creates its own. Create one
// yourself to share it between the Rollouts that name it in trafficRoutingRef. Proxies confirm a version of this
// object, which is its UID and its generation.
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

	// Spec lists the Services and their routes, and the splits that releases have asked for.
	Spec TrafficRoutingSpec `json:"spec"`
	// Status shows whether the proxies have confirmed the current generation.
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

// TrafficRoutingSpec lists Services and their routes, and the splits that releases have asked for.
type TrafficRoutingSpec struct {
	// Traffic lists the Services that may be split, each with its routes. A change takes effect with the Service's
	// next release.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=service
	Traffic []Traffic `json:"traffic"`
	// Strategy says which requests go to the canary of each Service while that Service is being released. A change
	// takes effect at once, except that a higher weight waits until the canary has enough pods.
	// +optional
	Strategy *Strategy `json:"strategy,omitempty"`
	// Settle is how long to wait for proxies that cannot be asked, when the routes are restored outside a release.
	// That happens when a Rollout disappears without ending its release. A release uses its Rollout's confirm.settle
	// instead.
	// +kubebuilder:default="30s"
	// +optional
	Settle Duration `json:"settle,omitempty"`
	// Evidence says how changes are confirmed. Strongest asks the proxies wherever Sluice can find them. Settle
	// never asks them, and waits for the settle time instead.
	// +kubebuilder:default=Strongest
	// +optional
	Evidence EvidencePolicy `json:"evidence,omitempty"`
	// Claims are the splits that Rollouts have asked for, one for each Service that is being released. With no
	// claim, the routes are as you wrote them. Sluice writes this field, so leave it out of your manifests.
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

	// CanaryService is the name of the Service that selects only the canary's pods.
	CanaryService ObjectName `json:"canaryService"`
	// Subsets are the Service's DestinationRule subsets that select the canary's pods.
	// A VirtualService's destination that names another subset is not split.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=atomic
	// +optional
	Subsets []string `json:"subsets,omitempty"`
	// Mirror is the percentage of requests that are copied to the canary.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	Mirror int32 `json:"mirror,omitempty"`
	// State says what the proxies must confirm. Splitting: they use the weight, and can reach the canary Service.
	// Returning: they use the weight, and can reach the pods of the original Service. Withdrawn: they use the routes
	// as you wrote them.
	State ClaimState `json:"state"`
	// WitnessService is a temporary Service that the proxies must reach, in place of the one that the state names.
	// It is created after another Service's endpoints have changed, so a proxy that reaches it has seen that change.
	// +optional
	WitnessService ObjectName `json:"witnessService,omitempty"`
	// Rollout is the name of the Rollout that made the claim.
	Rollout ObjectName `json:"rollout"`
	// RolloutUID is that Rollout's UID, which distinguishes it from a later Rollout with the same name.
	RolloutUID types.UID `json:"rolloutUID"`
	// Release is the ID of the release that the claim is for, or of the last one. It may be empty.
	// +kubebuilder:validation:MaxLength=64
	Release string `json:"release"`
	// Repairs is how many times the Rollout has had to repair a pin. When it changes, the proxies must confirm
	// again.
	// +optional
	Repairs int32 `json:"repairs,omitempty"`
	// Restarted is true for the claim of a canary whose pods the judge has had replaced. The claim of its first pods stays withdrawn.
	// +optional
	Restarted bool `json:"restarted,omitempty"`
	// StableShrunk is true if the Service has too few pods for all requests. The admission policies then refuse a route without the split.
	// +optional
	StableShrunk bool `json:"stableShrunk,omitempty"`
	// CanaryEmpty is true while the canary has no pod for the proxies to reach. When it changes, they must confirm again.
	// +optional
	CanaryEmpty bool `json:"canaryEmpty,omitempty"`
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

// TrafficRoutingStatus shows whether the proxies have confirmed one generation.
type TrafficRoutingStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Phase is Initial until the routes can be split, Healthy while there is no claim, Progressing while traffic is
	// split, Finalizing while the routes are being restored, and Terminating once the object has been deleted.
	// +optional
	Phase RoutingPhase `json:"phase,omitempty"`
	// Message says what is happening, or what blocks progress.
	// +optional
	Message string `json:"message,omitempty"`
	// Confirmation sums up the proxies' answers for all routes. It is set while any route is split or being
	// restored.
	// +optional
	Confirmation *Confirmation `json:"confirmation,omitempty"`
	// Claims has the proxies' answers for each claim. A release waits only for those of its own claim.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=service
	// +optional
	Claims []ClaimStatus `json:"claims,omitempty"`
	// Routes are the versions of the routes that the proxies were asked to confirm.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Routes []ObservedRoute `json:"routes,omitempty"`
	// A digest of the proxies to ask and of the questions for them. When it changes, the proxies are asked again.
	// +optional
	ProbePlan string `json:"survey,omitempty"`
	// ProbedGateways lists the Gateways that have answered a probe in this release or an earlier one, each with the
	// route on which it answered. If such a Gateway stops answering, it counts as lagging, and never as impossible
	// to probe. A Gateway stays listed for as long as one of the routes names it.
	// +kubebuilder:validation:MaxItems=256
	// +listType=set
	// +optional
	ProbedGateways []string `json:"probedGateways,omitempty"`
	// Conditions has the condition Reconciled, if xDS clients use this object or distribution reports list it.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ClaimStatus is the proxies' answers for one claim.
type ClaimStatus struct {
	// Service is the claim's Service.
	Service string `json:"service"`
	// Digest identifies what the claim asked for.
	Digest string `json:"digest"`
	// Confirmation sums up the proxies' answers for this claim.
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
	// Generation is the route's generation. After a split has been removed, it is the first generation since which
	// the route has sent nothing to a canary.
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
