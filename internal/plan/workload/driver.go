package workload

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/write"
)

// A Driver hides the kind of a workload from the rest of the engine. It is made from one
// snapshot, does no I/O, and returns the writes that it takes to get somewhere from there.
type Driver interface {
	Kind() write.Kind
	Replacement() Replacement
	// HashLabel is the label that tells the pods of its revisions apart.
	HashLabel() string
	// Problem says why the workload cannot be released as its user has written it, if it cannot.
	Problem() *stall.Problem

	// Workload returns the object with the workload's name, or nil. It may be a later one than the one that was adopted.
	Workload() *Workload
	// PodSets returns the pods of each revision. Stable is nil if no revision is.
	PodSets(stable *v1alpha1.RevisionRef, now time.Time) []*PodSet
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
	// Scale sizes a pod set that Sluice manages, and stamps it with an intent. Where pods are replaced, it removes one at a time, and adds none.
	Scale(set *PodSet, replicas int32, intent string) []write.Request
	// Promote leaves one revision's pods, and no others, to the workload's own controller. It reports whether that has been done.
	Promote(stable v1alpha1.RevisionRef) (_ []write.Request, done bool)

	// Arrange takes the place of Create, Scale and Promote while both sides of a release must share a limited number of pods.
	Arrange(Arrangement) ([]write.Request, Progress)
	// NextToGo returns the pods that a set may lose now, in the order in which they should go, or else says what they wait for.
	NextToGo(set *PodSet, now time.Time) (_ []*Pod, blocked string)
	// KeepOrphans leaves a revision's pods running, at a size, if the workload has been deleted without its pods.
	KeepOrphans(stable v1alpha1.RevisionRef, replicas int32) []write.Request

	// Stamp makes the template name some copies of its configuration, and holds the workload. Seen is for SeenConfig to return.
	Stamp(copies, seen Versions) write.Request
	// Unstamp returns the next writes, if any are left, that make a pod set's new pods use the original configuration. It replaces no pod.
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
	// NextAvailable is when a further pod becomes available with time alone, if no change of an object will tell of that.
	NextAvailable time.Time
	// Successor is the hash of the pods that take the place of those that Scale removes, where pods are replaced.
	Successor string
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
