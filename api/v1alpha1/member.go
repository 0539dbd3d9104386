package v1alpha1

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FleetRef names the Fleet that a Rollout has agreed to wait for.
type FleetRef struct {
	// Name is the Fleet's name.
	Name ObjectName `json:"name"`
	// Namespace is the Fleet's namespace. The default is the Rollout's.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Cluster is the hub: the cluster that has the Fleet. The default is this one.
	// +optional
	Cluster ClusterName `json:"cluster,omitempty"`
}

// From fills in what a reference leaves out, for a Rollout in a namespace and a cluster.
func (r FleetRef) From(namespace string, cluster ClusterName) FleetRef {
	return FleetRef{Name: r.Name, Namespace: cmp.Or(r.Namespace, namespace), Cluster: cmp.Or(r.Cluster, cluster)}
}

// OrderAction is what a hub tells a member to do about a version.
type OrderAction string

// The values of OrderAction. Within one release, a member's order only ever moves down this list.
const (
	// OrderHold keeps the version's revision, and starts nothing.
	OrderHold OrderAction = "Hold"
	// OrderRelease is the grant.
	OrderRelease OrderAction = "Release"
	// OrderHalt aborts the canary, and leaves a promoted version.
	OrderHalt OrderAction = "Halt"
	// OrderAwaitRevert does the same, while later groups or waves go back first.
	OrderAwaitRevert OrderAction = "AwaitRevert"
	// OrderRevert also takes a promoted version back.
	OrderRevert OrderAction = "Revert"
)

// Rank is an action's place in that list.
func (a OrderAction) Rank() int {
	return slices.Index([]OrderAction{OrderHold, OrderRelease, OrderHalt, OrderAwaitRevert, OrderRevert}, a)
}

// Stops reports whether an action ends the release of the version.
func (a OrderAction) Stops() bool { return a.Rank() >= OrderHalt.Rank() }

// Order is what a hub has told one member. It can open a gate or take a version back, and never carries a manifest.
type Order struct {
	// Epoch rises with each order of the hub.
	Epoch int64 `json:"epoch"`
	// Release is the number of the Fleet's release, or 0 before the first.
	// +optional
	Release int64 `json:"release,omitempty"`
	// Version is the version of that release.
	// +optional
	Version string `json:"version,omitempty"`
	// Previous is the Fleet's stable version from before that release.
	// +optional
	Previous string `json:"previous,omitempty"`
	// Action is Hold, Release, Halt, AwaitRevert or Revert.
	Action OrderAction `json:"action"`
	// Pause keeps the canary at its weight.
	// +optional
	Pause bool `json:"pause,omitempty"`
	// PromoteStep ends the wait for promotion at the step with this number.
	// +optional
	PromoteStep int32 `json:"promoteStep,omitempty"`
	// Cause says why the release was halted or reverted.
	// +optional
	Cause string `json:"cause,omitempty"`
}

// MemberResult is what has come of a grant.
type MemberResult string

// The values of MemberResult.
const (
	ResultUnchanged MemberResult = "Unchanged"
	ResultPromoted  MemberResult = "Promoted"
	ResultFailed    MemberResult = "Failed"
	// ResultStopped is for a canary that was aborted on the hub's order.
	ResultStopped MemberResult = "Stopped"
)

// MaxVersions is how many versions a member remembers.
const MaxVersions = 12

// Membership is a Rollout's record of its Fleet.
type Membership struct {
	// Fleet is the one that this record is about.
	Fleet FleetRef `json:"fleet"`
	// Version is the value of the workload's label sluice.dev/version.
	// +optional
	Version string `json:"version,omitempty"`
	// Versions lists the last values of that label in the order of their first arrival, each with its revision.
	// +kubebuilder:validation:MaxItems=12
	// +listType=atomic
	// +optional
	Versions []VersionRevision `json:"versions,omitempty"`
	// Edited is true while the workload's pod template is not the one that its version has arrived with.
	// +optional
	Edited bool `json:"edited,omitempty"`
	// Order is the hub's last order.
	// +optional
	Order Order `json:"order,omitzero"`
	// ObservedEpoch is the epoch of the order that the rest of the status describes.
	// +optional
	ObservedEpoch int64 `json:"observedEpoch,omitempty"`
	// Problem is the hub's answer if the Fleet does not exist, or does not list this Rollout.
	// +optional
	Problem string `json:"problem,omitempty"`
	// CutOff is true from when the worker may have missed an order until the hub has been heard again.
	// +optional
	CutOff bool `json:"cutOff,omitempty"`
	// BackSince is when the worker could reach Temporal again after that.
	// +optional
	BackSince *metav1.Time `json:"backSince,omitempty"`
	// Result is Unchanged, Promoted, Failed or Stopped, once the order's version has had its turn.
	// +optional
	Result MemberResult `json:"result,omitempty"`
	// Cause says why it failed.
	// +optional
	Cause string `json:"cause,omitempty"`
	// Replaced is the revision to which a revert goes back. It is set while the order's version is stable in its place.
	// +optional
	Replaced string `json:"replaced,omitempty"`
	// PromotedAt is when the release of the order's version succeeded.
	// +optional
	PromotedAt *metav1.Time `json:"promotedAt,omitempty"`
	// UnavailableSince is set while that version has been promoted and has no ready pod.
	// +optional
	UnavailableSince *metav1.Time `json:"unavailableSince,omitempty"`
	// UnavailableTooLong is true once that has lasted for the workload's progress deadline.
	// +optional
	UnavailableTooLong bool `json:"unavailableTooLong,omitempty"`
}

// VersionRevision ties a version to the revision that arrived with it.
type VersionRevision struct {
	// Version is the label's value.
	Version string `json:"version"`
	// Revision is empty until the rest of the change has had time to arrive.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Since is when the version arrived.
	Since metav1.MicroTime `json:"since"`
}

// Index returns a version's place in the order of arrival, or -1.
func (m *Membership) Index(version string) int {
	return slices.IndexFunc(m.Versions, func(v VersionRevision) bool { return v.Version == version })
}

// RevisionOf returns the name of a version's revision, or nothing.
func (m *Membership) RevisionOf(version string) string {
	if at := m.Index(version); at >= 0 {
		return m.Versions[at].Revision
	}
	return ""
}

// Offered returns the revision of the order's version, if the workload shows that version or one that has arrived after it.
func (m *Membership) Offered() string {
	if m.Index(m.Version) < m.Index(m.Order.Version) {
		return ""
	}
	return m.RevisionOf(m.Order.Version)
}

// InUse names the revisions that the Fleet may yet release or go back to.
// The workload's own version is among them even if it is older than the order's, because a retry may release it.
func (m *Membership) InUse() (revisions []string) {
	for _, v := range m.Versions[max(m.Index(m.Order.Version), 0):] {
		revisions = append(revisions, v.Revision)
	}
	return slices.DeleteFunc(append(revisions, m.Replaced, m.RevisionOf(m.Version)), func(name string) bool { return name == "" })
}

// Grants reports whether the order is the grant under which a release runs.
func (m *Membership) Grants(release *Release) bool {
	return m != nil && release != nil && m.Order.Action == OrderRelease && m.Order.Release == release.FleetRelease && m.Order.Version == release.Version
}

// GrantWithdrawn reports whether a Fleet has started the release, and its present order no longer allows it. An undo needs no grant.
func (s RolloutStatus) GrantWithdrawn() bool {
	release := s.Release
	return s.Fleet != nil && release != nil && release.FleetRelease != 0 && !release.Undo && !s.Fleet.Grants(release)
}

// Membership returns the record of the Fleet that the spec names. It is nil if the spec names none, and new if status has no record of that Fleet.
func (r *Rollout) Membership() *Membership {
	named, stored, cluster := r.Spec.Fleet, r.Status.Fleet, ClusterName(r.Status.Cluster)
	switch {
	case named == nil:
		return nil
	case stored != nil && stored.Fleet.From(r.Namespace, cluster) == named.From(r.Namespace, cluster):
		return stored
	default:
		return &Membership{Fleet: *named}
	}
}
