package workload

import (
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
)

// An Arrangement is how the two sides of a release are to share a limited number of pods.
type Arrangement struct {
	Stable, Canary Side
	// Shrunk is true once the stable side is not to keep all the workload's replicas.
	Shrunk bool
	// Pinned is true if Services are pinned to the sides, so that a pod must leave them before it goes.
	Pinned bool
	// Move is the one under way, if any, and MoveID the value that its pods get for the label that Services select.
	Move   *v1alpha1.Move
	MoveID string
	// Intent is as for Scale.
	Intent string
}

// Side is what an Arrangement asks of one revision's pods.
type Side struct {
	v1alpha1.RevisionRef
	// Replicas is its size, where pods are added and not replaced.
	Replicas int32
	// Retired is true if its pods get no more traffic, and are left as they are.
	Retired bool
}

// Progress is how far the objects have got with an Arrangement.
type Progress struct {
	// PinLabel is the label that Services must select for a pod to be able to leave them. It is empty until a move can begin.
	PinLabel string
	// Removed is true once the move's pods have been removed.
	Removed bool
}

// TakesOut reports whether a pod is to be out of its Services.
func (a Arrangement) TakesOut(pod *Pod) bool {
	return a.Move != nil && a.Move.Phase != v1alpha1.MoveShifting && Moves(a.Move, pod)
}

// Deleting reports whether the move's pods are to be removed now.
func (a Arrangement) Deleting() bool { return a.Move != nil && a.Move.Phase == v1alpha1.MoveDeleting }

// Moves reports whether a pod is one of a move's.
func Moves(move *v1alpha1.Move, pod *Pod) bool {
	return slices.ContainsFunc(move.Pods, func(ref v1alpha1.PodRef) bool { return ref.UID == pod.UID })
}
