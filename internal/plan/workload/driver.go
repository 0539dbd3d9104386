package workload

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// A Driver hides the kind of a workload from the rest of the engine. It is made from one
// snapshot, does no I/O, and returns the writes that it takes to get somewhere from there.
type Driver interface {
	Kind() write.Kind
	Replacement() Replacement

	// Workload returns the object with the workload's name, or nil. It may be a later one than the one that was adopted.
	Workload() *Workload
	// PodSets returns the pods of each revision.
	PodSets() []*PodSet
	// Recorded reports whether the workload's template, and each that it runs, has a revision.
	Recorded() bool
	// Ref returns a revision with the hash that its pods have, or will have.
	Ref(revision string) v1alpha1.RevisionRef

	// Rolling reports whether the workload's own controller is, or is about to be, between two revisions.
	Rolling() bool
	// Settled reports whether that controller has nothing more to do, so that the workload can be adopted.
	Settled() bool
	// FirstStable picks the revision that is stable at adoption.
	FirstStable() v1alpha1.RevisionRef
	// Hold marks the workload as a Rollout's, and pauses or resumes it.
	Hold(rollout types.UID, paused bool) []write.Request
	// CanResume reports whether its controller, once resumed, would keep a revision's pods.
	CanResume(stable v1alpha1.RevisionRef) bool
	// KeepPausedReady keeps tools from waiting for ever for a workload that is paused at rest, or undoes that.
	KeepPausedReady(on bool) []write.Request

	// Create makes a revision's pod set, with no pods.
	Create(v1alpha1.RevisionRef) []write.Request
	// Scale sizes a pod set that Sluice manages, and stamps it with an intent.
	Scale(set *PodSet, replicas int32, intent string) []write.Request
	// Promote leaves one revision's pods, and no others, to the workload's own controller. It reports whether that has been done.
	Promote(stable v1alpha1.RevisionRef) (_ []write.Request, done bool)

	// Stamp makes the template name some copies of its configuration, and holds the workload. Seen is for SeenConfig to return.
	Stamp(copies, seen Versions) write.Request
	// Unstamp returns the next writes that make a pod set's new pods use the original configuration. It replaces no pod.
	Unstamp(set *PodSet) []write.Request

	// HandBack returns the next writes that give the workload back, with no stamp in its template. Stable is nil if no revision is.
	HandBack(stable *v1alpha1.RevisionRef, stayPaused bool) (_ []write.Request, last bool)
	// DeleteLeftovers deletes Sluice's pod sets of a workload that has gone.
	DeleteLeftovers() []write.Request
	// Reclaim takes back what a restore from a backup has left without an owner. It reports whether any pod set still has none.
	Reclaim() (_ []write.Request, orphans bool)
}

// Replacement says how a kind of workload gets the pods of a new revision.
type Replacement int

// The values of Replacement.
const (
	// AddsPods runs the canary beside all the stable pods.
	AddsPods Replacement = iota
	// ReplacesPods takes a stable pod away for each of the canary's. No old pod is left over to drain or to stay on standby.
	ReplacesPods
)

// Workload is what every kind of workload has.
type Workload struct {
	metav1.ObjectMeta
	Replicas int32
	// Paused is true while its own controller starts no pod of a new template.
	Paused   bool
	Selector metav1.LabelSelector
	Template Template
	// ProgressDeadline is the user's, also while Sluice has switched it off.
	ProgressDeadline time.Duration
	// AppliedAt is when Helm or Flux last changed it, if either has.
	AppliedAt time.Time
}

// AdoptedBy is the UID of the Rollout whose mark the workload carries, if any.
func (w *Workload) AdoptedBy() types.UID { return types.UID(w.Labels[v1alpha1.LabelRolloutUID]) }

// Component returns the reference to the Component that applies the workload, or nil.
func (w *Workload) Component() *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(w); owner != nil && owner.Kind == "Component" && strings.HasPrefix(owner.APIVersion, v1alpha1.GroupVersion.Group+"/") {
		return owner
	}
	return nil
}

// Identity is what finds the workload's history, even after it has been deleted.
func (w *Workload) Identity() v1alpha1.AdoptedWorkload {
	identity := v1alpha1.AdoptedWorkload{Name: w.Name, UID: w.UID}
	if component := w.Component(); component != nil {
		identity.ComponentUID = component.UID
	}
	return identity
}

// Lifted reports whether a person has exempted the workload from the hold.
func (w *Workload) Lifted() bool { return w.Labels[v1alpha1.LabelHold] == v1alpha1.HoldLifted }

// PodSet is the pods of one revision.
type PodSet struct {
	// Title names it for people, as in "ReplicaSet web-5d4f".
	Title string
	UID   types.UID
	Hash  string
	// Revision is the name of the revision that it was made from, if that exists.
	Revision string
	Template Template
	Manager  Manager
	// Replicas is the size asked for, and Available is how many of its pods can serve.
	Replicas, Available int32
	// HasPods is true if it has pods or is about to. Emptied is true once its controller has deleted them all.
	HasPods, Emptied bool
	// Failure says why its pods cannot be created, if they cannot. OverQuota is true when that is a ResourceQuota's refusal.
	Failure   string
	OverQuota bool
	Pods      []*Pod
}

// HasPods reports whether a pod set has pods, or is about to.
func HasPods(set *PodSet) bool { return set.HasPods }

// Manager is who decides the size of a pod set.
type Manager int

// The values of Manager. A pod set that the user has orphaned is nobody's, and is left alone.
const (
	ByNobody Manager = iota
	ByWorkload
	BySluice
)

// PodCount turns a count or a percentage into a number of pods, of at most the replicas.
func PodCount(replicas int32, count *intstr.IntOrString) int32 {
	// The API server admits only counts and percentages, so this does not fail.
	pods, _ := intstr.GetScaledValueFromIntOrPercent(count, int(replicas), true)
	return int32(min(pods, int(replicas)))
}
