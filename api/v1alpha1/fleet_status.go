package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FleetStatus is the record of a Fleet's current or last release, and of what each cluster has last reported.
type FleetStatus struct {
	// ObservedGeneration is the generation of the Fleet that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Phase sums the Fleet up.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// Message says what is happening, or what the Fleet waits for.
	// +optional
	Message string `json:"message,omitempty"`
	// Wave is the release's position for display, such as 2/3.
	// +optional
	Wave string `json:"wave,omitempty"`
	// Hub is the name by which Temporal knows this cluster.
	// +optional
	Hub ClusterName `json:"hub,omitempty"`
	// TemporalUI is the page of the Fleet's workflow in Temporal's UI. It is set if the worker knows the UI's address.
	// +optional
	TemporalUI string `json:"temporalUI,omitempty"`
	// Epoch rises whenever the order to a cluster changes. A member ignores an order with a lower epoch than the one that it has.
	// +optional
	Epoch int64 `json:"epoch,omitempty"`
	// StableVersion is the last version that has passed every wave and has not been reverted.
	// +optional
	StableVersion string `json:"stableVersion,omitempty"`
	// Release is the release under way, or the record of the last one.
	// +optional
	Release *FleetRelease `json:"release,omitempty"`
	// Rollouts is spec.rollouts as it applies now.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Rollouts []Group `json:"rollouts,omitempty"`
	// Waves is spec.waves as it applies now.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Waves []Wave `json:"waves,omitempty"`
	// Clusters has an entry for each cluster, in the order of the waves.
	// +kubebuilder:validation:MaxItems=200
	// +listType=atomic
	// +optional
	Clusters []ClusterStatus `json:"clusters,omitempty"`
	// Log lists the last requests and the outcomes of the last releases, oldest first. `sluice history` shows it.
	// +kubebuilder:validation:MaxItems=40
	// +listType=atomic
	// +optional
	Log []LogEntry `json:"log,omitempty"`
	// ObservedControl is a copy of spec.control from when the log was last brought up to date.
	// +optional
	ObservedControl *FleetControl `json:"observedControl,omitempty"`
	// ObservedAsk is the value of the annotation sluice.dev/ask for which every cluster was last asked.
	// +optional
	ObservedAsk string `json:"observedAsk,omitempty"`
	// Outbox holds the notifications, while spec.notify has a receiver.
	// +optional
	Outbox *Outbox `json:"outbox,omitempty"`
	// Warnings are problems that do not hold the release up at present.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`
	// Conditions are Ready, Reconciling and Stalled.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Members returns the Rollouts in their order, without the groups.
func (s *FleetStatus) Members() []RolloutName { return slices.Concat(s.Rollouts...) }

// Cluster returns a cluster's entry, or nil.
func (s *FleetStatus) Cluster(name ClusterName) *ClusterStatus {
	for i := range s.Clusters {
		if s.Clusters[i].Name == name {
			return &s.Clusters[i]
		}
	}
	return nil
}

// FleetStage is where a Fleet's release stands.
type FleetStage string

// The values of FleetStage. The four from FleetApproving to FleetBaking repeat for each wave.
const (
	// FleetChecking tells every cluster of the version, and checks its members.
	FleetChecking FleetStage = "Checking"
	// FleetApproving waits for `sluice promote`.
	FleetApproving FleetStage = "Approving"
	// FleetConfirming asks the clusters of the earlier waves whether the version still serves. It also follows the last wave.
	FleetConfirming FleetStage = "Confirming"
	// FleetReleasing grants the wave's clusters one group after another.
	FleetReleasing FleetStage = "Releasing"
	// FleetBaking waits for the wave's bake, and for its analyses after promotion.
	FleetBaking FleetStage = "Baking"
	// FleetHalting aborts the canaries, and leaves what has been promoted.
	FleetHalting FleetStage = "Halting"
	// FleetReverting aborts the canaries, and takes the waves back from the last to the first.
	FleetReverting FleetStage = "Reverting"
	// FleetFinished is the end, whatever the outcome.
	FleetFinished FleetStage = "Finished"
)

// The outcomes of a Fleet's release, besides OutcomeSucceeded.
const (
	OutcomeReverted Outcome = "Reverted"
	OutcomeHalted   Outcome = "Halted"
)

// FleetRelease is the record of one release of a Fleet, with its position.
type FleetRelease struct {
	// ID names the release: the start of the Fleet's UID, and Number.
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id"`
	// Number counts the Fleet's releases from 1.
	Number int64 `json:"number"`
	// Version is the value of the label sluice.dev/version that is being released.
	Version string `json:"version"`
	// Previous is the version that was stable before.
	// +optional
	Previous string `json:"previous,omitempty"`
	// Stage is Checking, Approving, Confirming, Releasing, Baking, Halting, Reverting or Finished.
	Stage FleetStage `json:"stage"`
	// Wave is the current wave, counted from 1. It is one more than the number of waves while the last is confirmed, and it falls during a revert.
	// +optional
	Wave int32 `json:"wave,omitempty"`
	// BakeUntil is when the current wave's bake ends.
	// +optional
	BakeUntil *metav1.Time `json:"bakeUntil,omitempty"`
	// Paused is true from `sluice pause` until `sluice promote`.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Skipped lists what the release does not wait for, as CLUSTER or CLUSTER/ROLLOUT.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Skipped []string `json:"skipped,omitempty"`
	// Promoted lists the steps at which members have last been promoted.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Promoted []Gate `json:"promoted,omitempty"`
	// Cause says why the release was halted or reverted.
	// +optional
	Cause string `json:"cause,omitempty"`
	// Withdrawn is true once the first wave has shown the previous version again. If this version returns, it is released anew.
	// +optional
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Outcome is Succeeded, Halted or Reverted, once the release has finished.
	// +optional
	Outcome Outcome `json:"outcome,omitempty"`
	// StartedAt is when the release began.
	StartedAt metav1.Time `json:"startedAt"`
}

// Active reports whether there is a release and it has not finished.
func (r *FleetRelease) Active() bool { return r != nil && r.Stage != FleetFinished }

// Forward reports whether a release is under way, and is being neither halted nor reverted.
func (r *FleetRelease) Forward() bool {
	return r.Active() && r.Stage != FleetHalting && r.Stage != FleetReverting
}

// Reverts reports whether a release is being reverted, or has been.
func (r *FleetRelease) Reverts() bool {
	return r != nil && (r.Stage == FleetReverting || r.Outcome == OutcomeReverted)
}

// Halts reports whether a release is being halted, or has been.
func (r *FleetRelease) Halts() bool {
	return r != nil && (r.Stage == FleetHalting || r.Outcome == OutcomeHalted)
}

// Ending returns how a release will end if it stays on its course.
func (r *FleetRelease) Ending() Outcome {
	switch {
	case r.Halts():
		return OutcomeHalted
	case r.Reverts():
		return OutcomeReverted
	default:
		return OutcomeSucceeded
	}
}

// RetryVersion returns the version that a retry would release: the release's own, or the previous one if the workloads have gone back to that.
func (r *FleetRelease) RetryVersion() string {
	switch {
	case r == nil:
		return ""
	case r.Withdrawn:
		return r.Previous
	default:
		return r.Version
	}
}

// Skips reports whether a release does not wait for a member or, given none, for its whole cluster.
func (r *FleetRelease) Skips(cluster ClusterName, rollout RolloutName) bool {
	return r != nil && len(r.Skipped) > 0 &&
		(slices.Contains(r.Skipped, string(cluster)) || slices.Contains(r.Skipped, string(cluster)+"/"+string(rollout)))
}

// ClusterStatus is the hub's order to one cluster, and that cluster's last report.
type ClusterStatus struct {
	// Name is the cluster's name.
	Name ClusterName `json:"name"`
	// Wave is the number of its wave.
	Wave int32 `json:"wave"`
	// Granted is how many groups it may release.
	// +optional
	Granted int32 `json:"granted,omitempty"`
	// Epoch is that of the hub's order to it.
	Epoch int64 `json:"epoch"`
	// Acknowledged is the epoch of the last order that it has answered.
	// +optional
	Acknowledged int64 `json:"acknowledged,omitempty"`
	// Silent is true while it does not answer.
	// +optional
	Silent bool `json:"silent,omitempty"`
	// Unreverted holds the numbers of earlier releases whose revert it has yet to confirm.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Unreverted []int64 `json:"unreverted,omitempty"`
	// Version is the one that all of its members show, if they agree.
	// +optional
	Version string `json:"version,omitempty"`
	// PromotedAt is when the last of its members was promoted.
	// +optional
	PromotedAt *metav1.Time `json:"promotedAt,omitempty"`
	// Members are in the order of status.rollouts. There are none until it has reported on the current release.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Members []MemberStatus `json:"members,omitempty"`
}

// Answered reports whether the cluster's last report follows the hub's present order.
func (c *ClusterStatus) Answered() bool { return c.Acknowledged == c.Epoch && len(c.Members) > 0 }

// MemberState is where one Rollout in one cluster stands in its Fleet's release.
type MemberState string

// The values of MemberState.
const (
	// MemberUnknown has no order about this release yet.
	MemberUnknown MemberState = "Unknown"
	// MemberMissing does not exist, and MemberNotAgreed does not name the Fleet in its spec.fleet.
	MemberMissing   MemberState = "Missing"
	MemberNotAgreed MemberState = "NotAgreed"
	// MemberIdle is in a Fleet that has had no release.
	MemberIdle MemberState = "Idle"
	// MemberOtherVersion does not have the version.
	MemberOtherVersion MemberState = "OtherVersion"
	// MemberWaiting has something new, and waits for its turn.
	MemberWaiting MemberState = "Waiting"
	// MemberUnchanged has nothing to release or to revert.
	MemberUnchanged MemberState = "Unchanged"
	MemberReleasing MemberState = "Releasing"
	MemberPaused    MemberState = "Paused"
	MemberStalled   MemberState = "Stalled"
	// MemberAnalysing has been promoted, and its analysis after promotion is still running.
	MemberAnalysing MemberState = "Analysing"
	MemberReleased  MemberState = "Released"
	MemberFailed    MemberState = "Failed"
	MemberReverting MemberState = "Reverting"
	MemberReverted  MemberState = "Reverted"
	// MemberAborted had a canary when the release was halted or reverted, and MemberNotStarted was still waiting then.
	MemberAborted    MemberState = "Aborted"
	MemberNotStarted MemberState = "NotStarted"
)

// MemberStatus is what a cluster has reported about one Rollout.
type MemberStatus struct {
	// State is Unknown, Missing, NotAgreed, Idle, OtherVersion, Waiting, Unchanged, Releasing, Paused, Stalled, Analysing, Released, Failed, Reverting, Reverted, Aborted or NotStarted.
	State MemberState `json:"state"`
	// Version is the one that it shows, if the cluster's members do not agree.
	// +optional
	Version string `json:"version,omitempty"`
	// Arriving is true until that version has its revision.
	// +optional
	Arriving bool `json:"arriving,omitempty"`
	// Edited is true if its pod template has changed since that version arrived.
	// +optional
	Edited bool `json:"edited,omitempty"`
	// Outdated is true if its workload has gone back to the version before a halted or reverted release, and it does not run that version.
	// +optional
	Outdated bool `json:"outdated,omitempty"`
	// Weight is the confirmed weight of its release under way.
	// +optional
	Weight int32 `json:"weight,omitempty"`
	// Gate is the number of the step at which it waits for promotion, if it does.
	// +optional
	Gate int32 `json:"gate,omitempty"`
	// Message says why it has failed or cannot go on. Only the first few members of a cluster have one.
	// +optional
	Message string `json:"message,omitempty"`
}
