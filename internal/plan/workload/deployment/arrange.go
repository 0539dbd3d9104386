package deployment

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// A pod whose pod-template-hash changes leaves its ReplicaSet, which starts another. So Services are pinned by LabelServing,
// which no ReplicaSet selects. A pod that is taken out of them also gets the lowest deletion cost, so the next scale-down removes it.

// maxPodWrites keeps a plan short, so that an abort does not wait behind the labels of a thousand pods.
const maxPodWrites = 100

// Arrange implements workload.Driver.
func (d *Driver) Arrange(a workload.Arrangement) (writes []write.Request, progress workload.Progress) {
	if a.Shrunk {
		writes = d.takeStable(a.Stable.RevisionRef)
	} else {
		writes, _ = d.Promote(a.Stable.RevisionRef)
	}
	stable, canary := d.replicaSet(a.Stable.RevisionRef), d.replicaSet(a.Canary.RevisionRef)
	if canary == nil && !a.Canary.Retired {
		writes = append(writes, d.Create(a.Canary.RevisionRef)...)
	}
	// Until a ReplicaSet has the intent, a delayed write may still change its size.
	fenced := func(rs *workload.ReplicaSet) bool {
		return rs == nil || !isParked(rs) || rs.Annotations[v1alpha1.AnnotationIntent] == a.Intent
	}
	ready := a.Shrunk && stable != nil && isParked(stable) && canary != nil
	for rs, side := range d.parkedSides(a) {
		size := side.Replicas
		if (rs != stable && !fenced(stable)) || (rs != canary && !fenced(canary)) {
			size = min(size, rs.Replicas)
		}
		pods := list.Filter(d.Pods, func(pod *workload.Pod) bool { return workload.Owner(pod) == rs.UID && pod.Live() })
		// The controller has then deleted all the pods that it is going to.
		settled := fenced(rs) && rs.Observed && len(pods) <= int(rs.Replicas)
		var labels []write.Request
		if a.Pinned && !side.Retired {
			labels = labelPods(a, rs, pods, settled)
			ready = ready && rs.LabelsPods && rs.Observed && len(labels) == 0 && len(pods) >= int(rs.Pods)
		}
		writes = slices.Concat(writes, resize(rs, size, a.Intent, a.Pinned && !side.Retired), labels)
		if a.Deleting() && a.Move.From.PodTemplateHash == rs.Hash {
			progress.Removed = settled && rs.Replicas <= a.Move.Replicas
		}
	}
	if ready {
		progress.PinLabel = v1alpha1.LabelServing
	}
	return writes, progress
}

// parkedSides yields the ReplicaSets that Sluice sizes for an arrangement.
func (d *Driver) parkedSides(a workload.Arrangement) func(func(*workload.ReplicaSet, workload.Side) bool) {
	return func(yield func(*workload.ReplicaSet, workload.Side) bool) {
		for _, side := range []workload.Side{a.Stable, a.Canary} {
			rs := d.replicaSet(side.RevisionRef)
			if rs != nil && isParked(rs) && (a.Shrunk || side != a.Stable) && !yield(rs, side) {
				return
			}
		}
	}
}

// takeStable parks the stable ReplicaSet last. A paused Deployment would scale up any other that it still owned.
func (d *Driver) takeStable(ref v1alpha1.RevisionRef) (writes []write.Request) {
	owned := d.owned()
	for _, rs := range owned {
		if rs.Hash != ref.PodTemplateHash || len(owned) == 1 {
			writes = append(writes, d.park(rs)...)
		}
	}
	if d.replicaSet(ref) == nil {
		writes = append(writes, d.Create(ref)...)
	}
	return writes
}

// labelPods returns the writes that put a ReplicaSet's pods into its Services, or take them out. A pod is put back only once no scale-down can remove it.
func labelPods(a workload.Arrangement, rs *workload.ReplicaSet, pods []*workload.Pod, mayPutBack bool) (writes []write.Request) {
	for _, pod := range pods {
		value, why, metadata := rs.Hash, "let Services select it", write.Fields{}
		switch {
		case a.TakesOut(pod):
			value, why = a.MoveID, "take it out of its Services"
			metadata["annotations"] = write.Fields{corev1.PodDeletionCost: strconv.Itoa(math.MinInt32 + 1)}
		case pod.TakenOut() != "" && !mayPutBack:
			continue
		case pod.TakenOut() != "":
			metadata["annotations"] = write.Fields{corev1.PodDeletionCost: nil}
		}
		if pod.Labels[v1alpha1.LabelServing] != value && len(writes) < maxPodWrites {
			metadata["labels"] = write.Fields{v1alpha1.LabelServing: value}
			writes = append(writes, write.Patch(write.Pod, pod, metadata, nil, why))
		}
	}
	return writes
}

// labelNewPods returns the patch of a ReplicaSet's spec that gives its new pods LabelServing, or no longer does. It replaces no pod.
func labelNewPods(hash string) write.Fields {
	return write.Fields{"template": write.Fields{"metadata": write.Fields{"labels": write.Fields{v1alpha1.LabelServing: write.OrNothing(hash)}}}}
}

// NextToGo implements workload.Driver. Like the ReplicaSet controller, it picks the pods that are not ready, and then the newest.
func (*Driver) NextToGo(set *workload.PodSet, _ time.Time) (_ []*workload.Pod, blocked string) {
	rank := map[bool]int{true: 1}
	pods := list.Filter(set.Pods, (*workload.Pod).Live)
	if len(pods) < int(set.Replicas) && set.Failure == "" {
		// A pod that the cache has never had could not be counted while it shuts down.
		return nil, set.Title + " is still creating pods"
	}
	slices.SortFunc(pods, func(a, b *workload.Pod) int {
		return cmp.Or(cmp.Compare(rank[a.Ready], rank[b.Ready]), b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return pods, ""
}
