package release

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
)

// A move takes some pods from the side that has too many, and no more than both sides together can spare.

// surplus returns the side that has more pods than it is to have, and how many more. It returns nil if neither has.
func surplus(r run) (from *workload.PodSet, pods int32) {
	stable, canary := sizesOf(r)
	if set := r.PodSet(r.Release.To); set != nil && set.Replicas > canary {
		return set, set.Replicas - canary
	}
	// A workload that has been scaled down does the same to its own pods.
	if set := r.PodSet(r.Release.From); set != nil && set.Replicas > stable && (r.Release.Shrunk || stable < r.Workload.Replicas) {
		return set, set.Replicas - stable
	}
	return nil, 0
}

// sides returns the revision of a pod set, and that of the other side.
func sides(r run, set *workload.PodSet) (own, other v1alpha1.RevisionRef) {
	if set.Hash == r.Release.From.PodTemplateHash {
		return r.Release.From, r.Release.To
	}
	return r.Release.To, r.Release.From
}

// returning reports whether a release on its way back still needs its canary, because the stable side has shrunk.
func returning(r run) bool {
	if !r.At().Unwinding() || !r.Shrunk() || !r.InControl() || forced(r) {
		return false
	}
	if hasRoute(r) {
		return r.Release.Carried != nil
	}
	capacity := capacityOf(r)
	return capacity.Canary > 0 && capacity.Stable < capacity.enoughStable()
}

// mayRemovePods reports whether a move may begin or go on. The way back needs nobody's permission.
func mayRemovePods(r run) bool {
	switch at := r.At(); {
	case r.Workload.Replicas == 0 || r.Status.PinRepair != "" || at.Committed() || at.Suspended():
		return false
	case at.Unwinding():
		return returning(r)
	default:
		return (at.Routed() || !hasRoute(r)) && mayMove(r) && mayStartPods(r)
	}
}

// sparePods is how many ready pods both sides together have above those that they must keep.
func sparePods(r run, mayLack int32) int32 {
	if r.Driver.Replacement() == workload.ReplacesPods {
		mayLack++
	}
	capacity := capacityOf(r)
	return capacity.Stable + capacity.Canary + mayLack - capacity.Replicas
}

// stillGrowing reports whether a side has pods on their way. Each move takes a drain, so it waits for them and then takes more.
func stillGrowing(r run, from *workload.PodSet, other v1alpha1.RevisionRef) bool {
	to := r.PodSet(other)
	stable, canary := sizesOf(r)
	target := map[v1alpha1.RevisionRef]int32{r.Release.From: stable, r.Release.To: canary}[other]
	switch {
	case to == nil || len(shuttingDown(r.State, from)) > 0 || (to.Replicas < target && freeRoom(r) > 0):
		return true
	case to.Failure != "" || to.Replicas > target:
		return false
	default:
		return readyPods(r, other)+latePods(r, to) < to.Replicas
	}
}

// beginMove records the next step towards a move, if one is due, and reports whether it did.
func beginMove(r run) bool {
	release := r.Release
	from, excess := surplus(r)
	if from == nil || !mayRemovePods(r) {
		return false
	}
	if !release.Shrunk {
		release.Shrunk = stableRegistered(r)
		return release.Shrunk
	}
	_, progress := r.Driver.Arrange(arrangementOf(r, false))
	if release.PinLabel == "" {
		release.PinLabel = progress.PinLabel
		return release.PinLabel != ""
	}
	own, other := sides(r, from)
	pods, _ := r.Driver.NextToGo(from, r.Now)
	// Where pods are replaced, the driver knows which to wait for.
	if r.Driver.Replacement() == workload.AddsPods && stillGrowing(r, from, other) {
		return false
	}
	move := &v1alpha1.Move{From: own, Replicas: from.Replicas, Phase: v1alpha1.MoveShifting, Since: metav1.NewMicroTime(r.Now)}
	if from.Failure != "" {
		// Those that cannot be created go first.
		move.Replicas = max(int32(len(list.Filter(from.Pods, (*workload.Pod).Live))), from.Replicas-excess)
	}
	spare := sparePods(r, stragglers(r, other))
	for _, pod := range pods[:min(len(pods), v1alpha1.MaxMovePods)] {
		if pod.Ready {
			spare--
		}
		if move.Replicas <= from.Replicas-excess || (pod.Ready && spare < 0) {
			break
		}
		move.Pods, move.Replicas = append(move.Pods, v1alpha1.PodRef{Name: pod.Name, UID: pod.UID}), move.Replicas-1
	}
	if move.Replicas >= from.Replicas {
		return false
	}
	if !hasRoute(r) || len(move.Pods) == 0 {
		move.Phase = v1alpha1.MoveDeleting
	}
	release.Moves++
	setMove(r, move)
	return true
}

// obstacle says what keeps a side from growing, if that is known.
func obstacle(r run, growing v1alpha1.RevisionRef) string {
	var blocked, failure string
	if sharesRoom(r) {
		if from, _ := surplus(r); from != nil {
			blocked = blockedBy(r.State, from)
		}
	}
	if set := r.PodSet(growing); set != nil {
		failure = set.Failure
	}
	return cmp.Or(failure, blocked)
}

// describeRoom says what is being done to make room for a side, or what is in the way. It is empty if there is nothing to say.
func describeRoom(r run, growing v1alpha1.RevisionRef) string {
	if r.Release.Move != nil {
		return "; " + describeMove(r)
	}
	if words := obstacle(r, growing); words != "" {
		return "; " + words
	}
	return ""
}
