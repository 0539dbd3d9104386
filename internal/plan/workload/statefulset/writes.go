package statefulset

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Hold implements workload.Driver.
func (d *Driver) Hold(rollout types.UID, paused bool) []write.Request {
	if d.Set.AdoptedBy() == rollout && d.Set.Paused == paused {
		return nil
	}
	return d.Set.Mark(string(rollout), hold(paused))
}

// hold returns the patch of the spec that holds a StatefulSet, or lets it roll.
func hold(held bool) write.Fields {
	if held {
		return workload.SetPartition(workload.HeldPartition)
	}
	return workload.SetPartition(0)
}

// KeepPausedReady implements workload.Driver. Tools take a StatefulSet for ready whatever its partition is.
func (*Driver) KeepPausedReady(bool) []write.Request { return nil }

// Create implements workload.Driver. It makes the revision that the controller would have made, or has deleted since.
func (d *Driver) Create(ref v1alpha1.RevisionRef) []write.Request {
	if rev := d.Named(ref.Revision); rev != nil {
		return d.createNative(ref.PodTemplateHash, rev.Template)
	}
	return nil
}

// createNative gives the revision the highest number, so that the controller deletes it last.
func (d *Driver) createNative(hash string, template workload.Template) []write.Request {
	number, patch := int64(1), template.Fields()
	if len(d.Native) > 0 {
		number += slices.MaxFunc(d.Native, revision.ByNumber).Number
	}
	patch["$patch"] = "replace"
	meta := metav1.ObjectMeta{Namespace: d.Set.Namespace, Name: hash, Labels: template.Labels, OwnerReferences: write.StatefulSet.Controller(d.Set)}
	return []write.Request{write.Create(write.Revision, meta, write.Fields{"revision": number, "data": write.Fields{"spec": write.Fields{"template": patch}}}, "let the StatefulSet make pods from it")}
}

// Stamp implements workload.Driver.
func (d *Driver) Stamp(copies, seen workload.Versions) write.Request {
	return d.Set.Stamp(copies, seen, hold(true))
}

// Unstamp implements workload.Driver. A revision cannot be changed, so the pods get the hash of one without the stamp.
func (d *Driver) Unstamp(set *workload.PodSet) (writes []write.Request) {
	bare := set.Template.Unstamped()
	hash := d.hashOf(bare)
	switch {
	case !d.Set.Paused:
		return d.Hold(d.Set.AdoptedBy(), true)
	case list.Named(d.Native, hash) == nil:
		return d.createNative(hash, bare)
	}
	for _, pod := range list.Filter(set.Pods, (*workload.Pod).Live) {
		writes = append(writes, relabel(pod, hash, "", "keep it from being replaced"))
	}
	if len(writes) == 0 {
		writes, _ = d.steer(steering{partition: workload.HeldPartition, current: v1alpha1.RevisionRef{Revision: hash, PodTemplateHash: hash}})
	}
	return writes
}

// HandBack implements workload.Driver.
func (d *Driver) HandBack(_ *v1alpha1.RevisionRef, stayPaused bool) (_ []write.Request, last bool) {
	if d.Set.Stateful.OnDelete {
		return d.Set.Unmark(write.Fields{}), true
	}
	return d.Set.Unmark(hold(stayPaused)), true
}

// DeleteLeftovers implements workload.Driver. The StatefulSet owns all its pods, so Sluice has none to delete.
func (*Driver) DeleteLeftovers() []write.Request { return nil }

// KeepOrphans implements workload.Driver. The garbage collector does that.
func (*Driver) KeepOrphans(v1alpha1.RevisionRef, int32) []write.Request { return nil }

// Reclaim implements workload.Driver. The controller adopts its own revisions and its pods by itself.
func (d *Driver) Reclaim() (_ []write.Request, orphans bool) {
	return d.Orphans.Reclaim(write.StatefulSet, d.Set), false
}
