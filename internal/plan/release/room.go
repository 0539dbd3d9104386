package release

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// A release with a surge limit, like one that replaces pods, has room for only so many. This file
// divides that room between the two sides. A side grows into whatever is free, and shrinks by a move.

// Room is the workload's replicas, and how many pods a release may run above them. That is none where pods are replaced.
type Room struct{ Replicas, Surge int32 }

func (m Room) limit() int32 { return m.Replicas + m.Surge }

// Divide returns the sizes of both sides behind a route, given the weight that has been asked for and the canary's wish.
// The stable side keeps every pod that the canary has no need of, since each makes an abort quicker.
func (m Room) Divide(weight, wish int32) (stable, canary int32) {
	// With a pod left, no proxy has to learn of the stable Service's endpoints anew on the way back.
	needed := max(podsForWeight(m.Replicas, 100-weight), min(m.Replicas, 1))
	if m.Surge == 0 {
		// Nothing is left over for rounding, so the stable side does with a pod less, if it can still carry its share.
		needed = max(needed-1, podsForWeight(Capacity{Replicas: m.Replicas}.enoughStable(), 100-weight), 1)
	}
	canary = max(min(wish, m.Replicas, m.limit()-needed), 0)
	return min(m.Replicas, m.limit()-canary), canary
}

// DivideByCount is Divide where pod counts set the shares. Short of 100%, the stable side keeps a pod.
func (m Room) DivideByCount(weight, wish int32) (stable, canary int32) {
	kept := int32(0)
	if weight < 100 {
		kept = min(m.Replicas, 1)
	}
	canary = min(wish, m.Replicas, m.limit()-kept)
	return max(m.Replicas-canary, kept), canary
}

func roomOf(s *state.State) Room {
	room := Room{Replicas: s.Workload.Replicas}
	switch surge := s.Rollout.Spec.Surge; {
	case s.Driver.Replacement() == workload.ReplacesPods:
	case surge != nil:
		room.Surge = workload.PodCount(room.Replicas, surge)
	default:
		room.Surge = room.Replicas
	}
	return room
}

// sharesRoom reports whether the two sides must be sized together. That ends when the workload gets one side's pods.
func sharesRoom(r run) bool {
	return r.Limited() && r.InControl() && r.stage.target != (target{}) && r.stage.target.canary != leaveToWorkload &&
		r.Status.Stable.PodTemplateHash == r.Release.From.PodTemplateHash
}

// sizesOf returns how many pods each side is to have, once all the moves for the present position have been made.
func sizesOf(r run) (stable, canary int32) {
	room, at := roomOf(r.State), r.At()
	has := func(ref v1alpha1.RevisionRef) int32 { return ptr.Deref(r.PodSet(ref), workload.PodSet{}).Replicas }
	switch {
	case at.Unwinding():
		return room.Replicas, min(has(r.Release.To), room.Surge)
	case at.Committed():
		return min(has(r.Release.From), room.Replicas), room.Replicas
	case !hasRoute(r):
		stable, canary = room.DivideByCount(weightSoFar(r.Release), wishedCanary(r))
		if closing(r) {
			// What need not make room goes after the commit.
			stable = min(has(r.Release.From), room.Surge)
		}
		return stable, canary
	case !at.Routed() || at.Suspended():
		// No pod can go before there is a route by which the proxies can confirm that.
		return room.Replicas, min(max(wishedCanary(r), has(r.Release.To)), room.Surge)
	default:
		return room.Divide(r.Status.RequestedWeight, max(wishedCanary(r), has(r.Release.To)))
	}
}

// freeRoom is how many more pods may be started. Those that are shutting down count, until their grace period has ended.
func freeRoom(r run) int32 {
	free := roomOf(r.State).limit()
	for _, set := range r.PodSets {
		size := set.Replicas
		if set.Manager == workload.ByWorkload && r.IsStable(set) {
			size = max(size, r.Workload.Replicas)
		}
		live := int32(len(list.Filter(set.Pods, (*workload.Pod).Live)))
		free -= max(size, live) + int32(len(shuttingDown(r.State, set)))
	}
	return max(free-uncachedPods(r.State), 0)
}

// uncachedPods counts the shrunken side's pods that the API server has and the cache lacks.
// Another worker may have deleted such a pod just after it started, and it takes room until it has shut down.
func uncachedPods(s *state.State) (count int32) {
	if len(s.LiveShrunkenPods) == 0 {
		return 0
	}
	cached := make(map[types.UID]bool, len(s.Pods))
	for _, pod := range s.Pods {
		cached[pod.UID] = true
	}
	owners := map[types.UID]bool{s.Workload.UID: true}
	for _, set := range s.PodSets {
		owners[set.UID] = true
	}
	for _, pod := range s.LiveShrunkenPods {
		if owners[workload.Owner(pod)] && !cached[pod.UID] && !pod.Ended {
			count++
		}
	}
	return count
}

// shuttingDown leaves out a pod on a lost node, which stays for ever but serves no longer than its grace period.
func shuttingDown(s *state.State, set *workload.PodSet) []*workload.Pod {
	return list.Filter(set.Pods, func(pod *workload.Pod) bool {
		return !pod.Ended && pod.DeletionTimestamp != nil && !s.Reached(pod.DeletionTimestamp.Time)
	})
}

// arrangementOf returns what the driver is to make of both sides now. The canary does not grow unless it may start pods.
func arrangementOf(r run, mayStart bool) workload.Arrangement {
	release, free := r.Release, freeRoom(r)
	side := func(ref v1alpha1.RevisionRef, target int32, mayGrow bool) workload.Side {
		size := ptr.Deref(r.PodSet(ref), workload.PodSet{}).Replicas
		switch move := release.Move; {
		case r.Workload.Replicas == 0:
			size = 0
		case move != nil && move.From == ref && move.Phase == v1alpha1.MoveDeleting:
			size = min(size, move.Replicas)
		case mayGrow && size < target && (move == nil || move.From != ref):
			more := min(target-size, free)
			size, free = size+more, free-more
		}
		return workload.Side{RevisionRef: ref, Replicas: size}
	}
	stable, canary := sizesOf(r)
	a := workload.Arrangement{Shrunk: release.Shrunk, Pinned: hasRoute(r) && !r.At().Committed(), Move: release.Move, MoveID: moveID(release), Intent: intentOf(r.State)}
	a.Stable = side(release.From, stable, release.Shrunk)
	a.Canary = side(release.To, canary, mayStart && r.stage.target.canary != freezeCanary)
	a.Canary.Retired = r.At().Unwinding() && !returning(r)
	return a
}

// keepSides is keepPods for two sides that share their room.
func keepSides(r run, othersReady bool) []write.Request {
	hold := r.Driver.Hold(r.Rollout.UID, true)
	// No pod starts before the Services have been pinned and its revision is safe.
	mayStart := r.stage.target.canary != startCanary || (othersReady && len(hold) == 0 && mayStartPods(r))
	a := arrangementOf(r, mayStart)
	grows := func(side workload.Side) bool {
		set := r.PodSet(side.RevisionRef)
		return r.Release.Moves > 0 && set != nil && side.Replicas > set.Replicas
	}
	if grows(a.Stable) {
		r.RoomFrom = a.Canary.PodTemplateHash
	} else if grows(a.Canary) {
		r.RoomFrom = a.Stable.PodTemplateHash
	}
	writes, _ := r.Driver.Arrange(a)
	others := list.Filter(r.Managed(workload.BySluice), func(set *workload.PodSet) bool { return !r.InRelease(set) })
	return slices.Concat(hold, writes, shrinkLeftovers(r, others))
}
