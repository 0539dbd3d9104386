package v1alpha1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Fleet releases several Rollouts in order, over waves of clusters. One release is one value of the label
// sluice.dev/version on their workloads. The Fleet lives in one cluster, the hub, which may also be in a wave.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.release.version`
// +kubebuilder:printcolumn:name="Wave",type=string,JSONPath=`.status.wave`
// +kubebuilder:printcolumn:name="Stable",type=string,JSONPath=`.status.stableVersion`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Fleet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to release, where, and in which order.
	Spec FleetSpec `json:"spec"`
	// Status is the record of the current or last release, and of what each cluster has last reported.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status FleetStatus `json:"status,omitzero"`
}

// The limits of a Fleet. They keep its status, and each payload in Temporal, far below the limits on those.
const (
	MaxFleetRollouts = 100
	MaxFleetClusters = 200
)

// FleetSpec says what to release, where, and in which order.
type FleetSpec struct {
	// Rollouts lists groups of Rollouts, each as NAME or NAMESPACE/NAME. In every cluster, a group starts when the one before it
	// has been promoted. There may be 100 Rollouts in all. A change applies from the next release.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	Rollouts []Group `json:"rollouts"`
	// Waves lists the clusters, of which there may be 200. Without it, the Fleet has the hub alone. A change applies from the next release.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Waves []Wave `json:"waves,omitempty"`
	// OnFailure says what a failure or `sluice abort` does. Both values abort the canaries. Revert also takes the promoted
	// Rollouts back. Halt leaves them, for a version whose data the old one cannot read.
	// +kubebuilder:default=Revert
	// +optional
	OnFailure FailureAction `json:"onFailure,omitempty"`
	// Notify lists the receivers of notifications.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Notify []Receiver `json:"notify,omitempty"`
	// Control holds requests about one release. `sluice pause`, `promote`, `abort` and `retry` write it; leave it out of your manifests.
	// +optional
	Control *FleetControl `json:"control,omitempty"`
}

// Group is Rollouts that are released at the same time.
// +kubebuilder:validation:MinItems=1
// +kubebuilder:validation:MaxItems=100
type Group []RolloutName

// RolloutName names a Rollout as NAME or NAMESPACE/NAME.
// +kubebuilder:validation:MaxLength=317
// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?/)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
type RolloutName string

// Split returns the Rollout's namespace and name, given the Fleet's namespace.
func (n RolloutName) Split(fleetNamespace string) (namespace, name string) {
	if namespace, name, qualified := strings.Cut(string(n), "/"); qualified {
		return namespace, name
	}
	return fleetNamespace, string(n)
}

// ClusterName is the name that a cluster's workers have been given with the chart's value clusterName.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type ClusterName string

// Wave is clusters that get a version together.
type Wave struct {
	// Clusters are named by the chart's value clusterName in each.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=200
	// +listType=set
	Clusters []ClusterName `json:"clusters"`
	// Approve makes the wave wait for `sluice promote` before it starts.
	// +optional
	Approve bool `json:"approve,omitempty"`
	// Parallel is how many of the clusters release at the same time. The default is all of them.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Parallel int32 `json:"parallel,omitempty"`
	// Bake is how long to wait after the wave's last promotion. The wave also waits for each Rollout's analysis after promotion.
	// +optional
	Bake Duration `json:"bake,omitempty"`
}

// FailureAction is what a Fleet does when a release fails.
// +kubebuilder:validation:Enum=Revert;Halt
type FailureAction string

// The values of FailureAction.
const (
	OnFailureRevert FailureAction = "Revert"
	OnFailureHalt   FailureAction = "Halt"
)

const (
	// MaxSkips is how many clusters and members one release can skip.
	MaxSkips = 64
	// MaxGates is how many members one request can promote.
	MaxGates = 256
)

// FleetControl carries requests about one release of a Fleet. It has no effect on any other.
type FleetControl struct {
	// Release is the release's ID, from status.release.id.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Release string `json:"release"`
	// Pause, if true, starts no further Rollout and keeps each canary at its weight. False resumes the release.
	// +optional
	Pause *bool `json:"pause,omitempty"`
	// ApproveWave approves the wave with this number, counted from 1, and no other.
	// +kubebuilder:validation:Minimum=1
	// +optional
	ApproveWave int32 `json:"approveWave,omitempty"`
	// EndBake ends the bake of the wave with this number, and no other.
	// +kubebuilder:validation:Minimum=1
	// +optional
	EndBake int32 `json:"endBake,omitempty"`
	// Promote lists the steps at which members are to stop waiting for promotion.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Promote []Gate `json:"promote,omitempty"`
	// PromoteFull skips the remaining bakes and approvals.
	// +optional
	PromoteFull bool `json:"promoteFull,omitempty"`
	// Skip lists what the release does not wait for, as CLUSTER or CLUSTER/ROLLOUT.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=350
	// +listType=set
	// +optional
	Skip []string `json:"skip,omitempty"`
	// Abort ends the release as a failure would.
	// +optional
	Abort bool `json:"abort,omitempty"`
	// Revert takes every member back, even with onFailure: Halt, and even if the release has finished.
	// +optional
	Revert bool `json:"revert,omitempty"`
	// Retry releases the version again. If the workloads have gone back to the previous version, it releases that to the members that do not run it.
	// +optional
	Retry bool `json:"retry,omitempty"`
	// Log says who made the last of these requests, when and why. The worker copies it to status.log.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Log []LogEntry `json:"log,omitempty"`
}

// Gate is a step of one member that waits for promotion.
type Gate struct {
	// Cluster is the member's cluster.
	Cluster ClusterName `json:"cluster"`
	// Rollout is the member, as spec.rollouts names it.
	Rollout RolloutName `json:"rollout"`
	// Step is the step's number.
	Step int32 `json:"step"`
}

// Requests returns what has been asked of the current or last release.
func (f *Fleet) Requests() FleetControl {
	if f.Status.Release == nil {
		return FleetControl{}
	}
	if c := f.Spec.Control; c != nil && c.Release == f.Status.Release.ID {
		return *c
	}
	return FleetControl{Release: f.Status.Release.ID}
}

// FleetList is a list of Fleets.
// +kubebuilder:object:root=true
type FleetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Fleet `json:"items"`
}
