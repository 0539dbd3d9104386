package statefulset

import (
	"fmt"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// To replace a pod, Sluice changes its controller-revision-hash, which takes it out of the pinned Services. It then sees to it
// that the controller will make the successor from the right revision, and deletes the pod. It never touches a volume claim.

// steering is what decides the revision of each pod that the controller creates.
type steering struct {
	partition int32
	// current is the revision of the pods below the partition.
	current v1alpha1.RevisionRef
	// move is the ID of the move under way, if there is one.
	move string
}

// Arrange implements workload.Driver.
func (d *Driver) Arrange(a workload.Arrangement) (writes []write.Request, progress workload.Progress) {
	progress.PinLabel = workload.RevisionLabel
	want := steering{partition: workload.HeldPartition, current: a.Stable.RevisionRef}
	var going *workload.Pod
	if a.Move != nil && len(a.Move.Pods) > 0 {
		named := a.Move.Pods[0]
		going, want.move = list.Named(d.ownPods(), named.Name), a.MoveID
		progress.Removed = d.indexOf(named.Name) < 0 || (going != nil && going.UID != named.UID)
		if a.Deleting() && !progress.Removed && a.Move.From == a.Stable.RevisionRef {
			want = d.towards(a.Canary.RevisionRef, d.indexOf(named.Name), want)
		}
	}
	writes, steered := d.steer(want)
	for _, side := range []workload.Side{a.Stable, a.Canary} {
		if steered && !side.Retired {
			writes = append(writes, d.putBack(side.PodTemplateHash, a.TakesOut)...)
		}
	}
	switch {
	case going == nil || !a.TakesOut(going) || going.DeletionTimestamp != nil:
	case going.TakenOut() != a.MoveID:
		writes = append(writes, takeOut(going, a.MoveID))
	case a.Deleting() && steered && d.Set.Stateful.Current == want.current.PodTemplateHash:
		writes = append(writes, write.Delete(write.Pod, going, "replace it"))
	}
	return writes, progress
}

// towards returns the steering under which the pod at an index comes back as the canary.
//
// The partition is the narrower way, since it leaves the pods below it stable. But it gives only the template's revision, and to
// every pod above it too. A reversal, or a Fleet's grant of an earlier version, needs the current revision changed instead.
func (d *Driver) towards(canary v1alpha1.RevisionRef, index int32, want steering) steering {
	if d.updateHash() == canary.PodTemplateHash && !slices.ContainsFunc(d.ownPods(), func(pod *workload.Pod) bool {
		return d.indexOf(pod.Name) > index && pod.Labels[workload.RevisionLabel] != canary.PodTemplateHash
	}) {
		want.partition = index
	} else {
		want.current = canary
	}
	return want
}

// steer returns the next write towards a steering, and reports whether the controller has seen that.
func (d *Driver) steer(want steering) (_ []write.Request, done bool) {
	set, note := d.Set, ""
	if want.move != "" {
		// This is the fence too: it changes with the intent, so a delayed write of a lower partition fails.
		note = fmt.Sprint(want.move, "/", want.partition)
	}
	hash := want.current.PodTemplateHash
	switch metadata := (write.Fields{"annotations": write.Fields{v1alpha1.AnnotationMove: write.OrNothing(note)}}); {
	case set.Stateful.Partition != want.partition:
		return []write.Request{write.PatchUsers(write.StatefulSet, set, metadata, workload.SetPartition(want.partition), fmt.Sprint("set the partition to ", want.partition))}, false
	case set.Annotations[v1alpha1.AnnotationMove] != note:
		return []write.Request{write.Patch(write.StatefulSet, set, metadata, nil, "record which move is under way")}, false
	case list.Named(d.Native, hash) == nil:
		return d.Create(want.current), false
	case set.Stateful.Current != hash && !d.completesUpdate(hash):
		return []write.Request{write.PatchStatus(write.StatefulSet, set, write.Fields{"currentRevision": hash}, "have missing pods made from "+want.current.Revision)}, false
	default:
		return nil, set.Observed || set.Replicas == 0
	}
}

// completesUpdate reports whether the controller would at once replace a current revision with that of the template. It does when
// every pod has that and is ready. With no replicas that is always so, unless an admission policy keeps it from doing it.
func (d *Driver) completesUpdate(current string) bool {
	update := d.Set.Stateful.Update
	updated := list.Filter(d.ownPods(), func(pod *workload.Pod) bool { return pod.Ready && pod.Labels[workload.RevisionLabel] == update })
	return current != update && len(updated) >= int(d.Set.Replicas) && (d.Set.Replicas > 0 || !d.Guarded)
}

func takeOut(pod *workload.Pod, value string) write.Request {
	return relabel(pod, value, pod.Hash(), "take it out of its Services")
}

// putBack returns the writes that undo takeOut for a revision's pods, but for those that must stay out.
func (d *Driver) putBack(hash string, staysOut func(*workload.Pod) bool) (writes []write.Request) {
	for _, pod := range d.ownPods() {
		if pod.TakenOut() != "" && pod.Hash() == hash && pod.DeletionTimestamp == nil && !staysOut(pod) {
			writes = append(writes, relabel(pod, hash, "", "put it back into its Services"))
		}
	}
	return writes
}

func relabel(pod *workload.Pod, value, left, why string) write.Request {
	return write.Patch(write.Pod, pod, write.Fields{
		"labels": write.Fields{workload.RevisionLabel: value}, "annotations": write.Fields{v1alpha1.AnnotationLeftRevision: write.OrNothing(left)},
	}, nil, why)
}

// Scale implements workload.Driver. The pod is taken out first even if it gets no traffic, because the
// controller keeps the stable revision as its current one only while some pod lacks the template's.
func (d *Driver) Scale(set *workload.PodSet, replicas int32, _ string) []write.Request {
	stateful, pod := d.Set.Stateful, d.first(set)
	switch {
	case pod == nil || set.Replicas <= replicas || slices.ContainsFunc(d.ownPods(), func(pod *workload.Pod) bool { return pod.DeletionTimestamp != nil }):
		return nil
	case stateful.Partition != workload.HeldPartition || !d.Set.Observed:
		return nil
	case pod.TakenOut() == "":
		return []write.Request{takeOut(pod, workload.Leaving)}
	case stateful.Current != set.Successor:
		return nil
	default:
		return []write.Request{write.Delete(write.Pod, pod, "replace it with a stable pod")}
	}
}

// Promote implements workload.Driver.
func (d *Driver) Promote(stable v1alpha1.RevisionRef) (writes []write.Request, done bool) {
	if !d.Set.Paused {
		return nil, true
	}
	if writes, done = d.steer(steering{partition: workload.HeldPartition, current: stable}); done {
		writes = d.putBack(stable.PodTemplateHash, func(*workload.Pod) bool { return false })
	}
	return writes, done && len(writes) == 0
}
