package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout says how one Deployment or StatefulSet is released. Any change to its
// pod template starts a release, which moves traffic to the new pods step by
// step and goes on only when every proxy has confirmed the step.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.step`
// +kubebuilder:printcolumn:name="Requested",type=integer,JSONPath=`.status.requestedWeight`
// +kubebuilder:printcolumn:name="Confirmed",type=integer,JSONPath=`.status.confirmedWeight`
// +kubebuilder:printcolumn:name="Stable",type=string,JSONPath=`.status.stable.revision`
// +kubebuilder:printcolumn:name="Evidence",type=string,JSONPath=`.status.confirmation.evidence`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="!(self.?spec.?control.?abort.orValue(false) && self.?status.?release.?committed.orValue(false) && !has(self.status.release.unwind) && self.spec.control.release == self.status.release.id) || (has(oldSelf.spec.control) && oldSelf.spec.control == self.spec.control)",message="this release is committed, so it is too late to abort it; to go back, run `sluice undo`",fieldPath=".spec.control.abort"
type Rollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to release, and how.
	Spec RolloutSpec `json:"spec"`
	// Status is the record of the workload and of its current or last release.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status RolloutStatus `json:"status,omitzero"`

	// UsesDefaultSteps is true once Normalize has filled in spec.steps from status.defaults. It is never stored.
	UsesDefaultSteps bool `json:"-"`
}

// RolloutSpec says what to release, and how.
// +kubebuilder:validation:XValidation:rule="!has(self.standby) || has(self.traffic) || has(self.trafficRoutingRef)",message="needs spec.traffic: without a route, nothing keeps requests away from the standby pods",fieldPath=".standby"
// +kubebuilder:validation:XValidation:rule="!has(self.traffic) || !has(self.trafficRoutingRef)",message="give either traffic or trafficRoutingRef",fieldPath=".trafficRoutingRef"
// +kubebuilder:validation:XValidation:rule="has(self.traffic) || !has(self.steps) || self.steps.all(s, !has(s.match) && !has(s.requestHeaderModifier))",message="match and requestHeaderModifier need spec.traffic; with trafficRoutingRef, put them in that TrafficRouting's spec.strategy",fieldPath=".steps"
// +kubebuilder:validation:XValidation:rule="has(self.traffic) || has(self.trafficRoutingRef) || !has(self.steps) || self.steps.all(s, !has(s.mirror))",message="mirror needs a route; add spec.traffic",fieldPath=".steps"
// +kubebuilder:validation:XValidation:rule="!has(self.trafficRoutingRef) || self.?confirm.?evidence.orValue('Strongest') == 'Strongest'",message="with trafficRoutingRef, set that TrafficRouting's spec.evidence instead",fieldPath=".confirm.evidence"
// +kubebuilder:validation:XValidation:rule="!self.?analysis.?afterPromotion.hasValue() || has(self.standby)",message="needs spec.standby, whose duration is how long it may run",fieldPath=".analysis.afterPromotion"
// +kubebuilder:validation:XValidation:rule="!has(self.unpinnedServices) || !has(self.traffic) || !(self.traffic.service in self.unpinnedServices)",message="must not name spec.traffic.service, which a release always pins",fieldPath=".unpinnedServices"
// +kubebuilder:validation:XValidation:rule="!has(self.surge) || self.workloadRef.kind != 'StatefulSet'",message="a StatefulSet's pods are replaced in place, so it has no surge; remove the field",fieldPath=".surge"
type RolloutSpec struct {
	// WorkloadRef names the Deployment or the StatefulSet to adopt, in this namespace.
	WorkloadRef WorkloadRef `json:"workloadRef"`
	// Surge is the most pods that a release may run above the Deployment's replicas: a count, or a percentage of the replicas,
	// rounded up. The stable side shrinks to stay within it, so an abort takes longer. Without it, the stable side keeps all its pods.
	// A change applies at once.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? (self >= 1 && self <= 1000000) : (self != '0%' && (self == '100%' || (size(self) <= 3 && self.endsWith('%'))))",message="must be a count from 1 to 1000000 without quotes, or a percentage from 1% to 100%"
	// +kubebuilder:validation:Pattern=`^(0|[1-9][0-9]*)%$`
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Surge *intstr.IntOrString `json:"surge,omitempty"`
	// Traffic names the Service to split and the routes that lead to it. Without
	// it, pod counts set the canary's share. A change applies from the next release.
	// +optional
	Traffic *Traffic `json:"traffic,omitempty"`
	// TrafficRoutingRef names a shared TrafficRouting in this namespace, in place of
	// traffic. One of its Services must select the workload's pods. A release applies
	// that TrafficRouting's strategy before its first step. A change applies from the next release.
	// +optional
	TrafficRoutingRef ObjectName `json:"trafficRoutingRef,omitempty"`
	// UnpinnedServices are Services that a release leaves alone, such as one that also selects another
	// workload's pods. Canary and standby pods get their share of such a Service's requests by pod count.
	// +kubebuilder:validation:MaxItems=16
	// +listType=set
	// +optional
	UnpinnedServices []ObjectName `json:"unpinnedServices,omitempty"`
	// Config lists ConfigMaps and Secrets whose content is part of the revision. An edit of one starts a release, and
	// each side's pods keep their own side's content. It needs a cluster that serves MutatingAdmissionPolicy.
	// +optional
	Config Config `json:"config,omitzero"`
	// Fleet names the Fleet that this Rollout has agreed to wait for. A new template is then released only
	// with a new value of the workload's label sluice.dev/version, and only when the Fleet says so.
	// +optional
	Fleet *FleetRef `json:"fleet,omitempty"`
	// Steps run in order. After the last one the canary gets 100% and is promoted.
	// A change applies to the current release if that has not begun its first step, and otherwise to the next release.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Steps []Step `json:"steps,omitempty"`
	// Analysis names the analyses that run in the background or after promotion. A change applies at the same time as a change of steps.
	// +optional
	Analysis Analyses `json:"analysis,omitzero"`
	// Judge has the settings of the tripwire and of judge steps, which need none to work. A change applies at once.
	// +optional
	Judge Judge `json:"judge,omitzero"`
	// Notify lists the receivers of notifications.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Notify []Receiver `json:"notify,omitempty"`
	// Confirm says how long to wait for proxies, and what to do when one stays
	// silent. A change applies at once.
	// +optional
	Confirm Confirm `json:"confirm,omitzero"`
	// Standby keeps some old pods running after a promotion, so that an undo can start
	// moving traffic at once. They get no requests in the meantime.
	// +optional
	Standby *Standby `json:"standby,omitempty"`
	// RevisionHistoryLimit is how many revisions to keep. Those in use are kept in
	// any case. A Component's own limit comes first, and the default is the worker's.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`
	// Control holds requests about one release. `sluice pause`, `promote`,
	// `abort`, `retry` and `undo` write it; leave it out of your manifests.
	// +optional
	Control *Control `json:"control,omitempty"`
	// ApplyMarker is set by Sluice, and removed when Helm or Flux next applies the Rollout. That raises the
	// generation, so the tool does not mistake the earlier status for the result of its apply. Leave it out of your manifests.
	// +optional
	ApplyMarker bool `json:"applyMarker,omitempty"`
}

// Normalize leaves the Rollout's own namespace out of its references to routes, so that each route has one spelling.
// It also fills in the defaults: first those of its ReleasePolicies, as status has them, and then Sluice's own.
func (r *Rollout) Normalize() {
	r.dropStoredDefaults()
	if r.Status.Defaults != nil {
		if r.Spec.Steps == nil && len(r.Status.Defaults.Steps) > 0 {
			r.UsesDefaultSteps = true
		}
		r.Spec.fillIn(*r.Status.Defaults)
	}
	r.Spec.fillIn(builtIn)
	if r.Spec.Traffic != nil {
		r.Spec.Traffic.normalize(r.Namespace)
	}
}

// WorkloadRef names a workload in the Rollout's namespace.
type WorkloadRef struct {
	// Kind is the workload's kind.
	// +kubebuilder:validation:Enum=Deployment;StatefulSet
	// +kubebuilder:default=Deployment
	// +optional
	Kind string `json:"kind,omitempty"`
	// Name is the workload's name.
	Name ObjectName `json:"name"`
}

// ObjectName is the name of a Kubernetes object.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",message="must be an object's name: lower-case letters, digits, '-' and '.', with no namespace"
type ObjectName string

// Before Kubernetes 1.34, the cost of a rule on an integer-or-string is estimated without its length.
// So those on replicas avoid `type(self) ==` and matches(), which would exceed the budget.

// Standby says how many old pods stay warm, and for how long.
type Standby struct {
	// Duration is how long they stay after the promotion.
	Duration Duration `json:"duration"`
	// Replicas is how many stay: a count, or a percentage of the old pods.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? (self >= 0 && self <= 1000000) : (self == '100%' || (size(self) <= 3 && self.endsWith('%')))",message="must be a count from 0 to 1000000, or a percentage from 0% to 100%"
	// +kubebuilder:validation:Pattern=`^(0|[1-9][0-9]*)%$`
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:default=1
	// +optional
	Replicas intstr.IntOrString `json:"replicas"`
}

// TimeoutAction is what a release does when the time for an answer is up.
// +kubebuilder:validation:Enum=Abort;Hold;Proceed
type TimeoutAction string

// The values of TimeoutAction.
const (
	OnTimeoutAbort   TimeoutAction = "Abort"
	OnTimeoutHold    TimeoutAction = "Hold"
	OnTimeoutProceed TimeoutAction = "Proceed"
)

// Confirm says how a release waits for proxies.
type Confirm struct {
	// Timeout is how long a proxy may take to confirm a change. The default is 10m.
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be longer than zero"
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// OnTimeout is what happens after that time. Abort, the default, rolls the release back. Hold reports
	// Stalled and keeps waiting. Proceed continues without the proxy, and even
	// deletes the old pods, so requests through that proxy may fail.
	// +optional
	OnTimeout TimeoutAction `json:"onTimeout,omitempty"`
	// Drain is how long pods stay after their last request was routed, and a release ends only after that.
	// Without it they stay for their terminationGracePeriodSeconds, and the release ends at once.
	// +optional
	Drain Duration `json:"drain,omitempty"`
	// Settle is how long a change is given to reach proxies that cannot be asked. The default is 30s.
	// +optional
	Settle Duration `json:"settle,omitempty"`
	// Register is how long a load balancer that registers pods itself gets to find new ones healthy.
	// Without it, Sluice allows 1m to 3m where it sees one of AWS's or GKE's, and no time elsewhere.
	// +optional
	Register Duration `json:"register,omitempty"`
	// Evidence is Strongest, the default, to ask proxies wherever they can be listed, or Settle
	// never to ask, for gateways that the worker's network cannot reach.
	// +optional
	Evidence EvidencePolicy `json:"evidence,omitempty"`
}

// RolloutList is a list of Rollouts.
// +kubebuilder:object:root=true
type RolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Rollout `json:"items"`
}
