// Package statefulset is the workload.Driver for StatefulSets.
//
// The hold is a partition that no ordinal reaches. The StatefulSet controller then replaces no pod, and makes each missing one
// from the ControllerRevision in status.currentRevision, which Sluice keeps at the stable revision. A revision's hash is the name
// of the ControllerRevision that this controller has for it, which is also the controller-revision-hash of its pods.
package statefulset

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Driver implements workload.Driver on one snapshot.
type Driver struct {
	// UID is that of the StatefulSet that has been adopted.
	UID types.UID
	// Set is nil if none has its name.
	Set *workload.Workload
	revision.History
	// Orphans may be its own too, after a restore.
	Orphans revision.Orphans
	// Pods holds those of the StatefulSet, and may hold others.
	Pods []*workload.Pod
	// Guarded is true if the admission policies are known to be in force.
	Guarded bool
}

// Kind implements workload.Driver.
func (*Driver) Kind() write.Kind { return write.StatefulSet }

// Replacement implements workload.Driver.
func (*Driver) Replacement() workload.Replacement { return workload.ReplacesPods }

// HashLabel implements workload.Driver.
func (*Driver) HashLabel() string { return workload.RevisionLabel }

// Workload implements workload.Driver.
func (d *Driver) Workload() *workload.Workload { return d.Set }

// Problem implements workload.Driver.
func (d *Driver) Problem() *stall.Problem {
	const reason = "WorkloadUnsupported"
	switch set, stateful := d.Set, d.Set.Stateful; {
	case stateful.OnDelete:
		return stall.Problemf(reason, "%s has spec.updateStrategy.type OnDelete, so any pod that is deleted comes back with the new template, and Sluice cannot hold it; set the type to RollingUpdate", set.Ref())
	case !stateful.KeepsHistory:
		return stall.Problemf(reason, "%s has spec.revisionHistoryLimit 0, so Kubernetes would delete the revision that an abort needs; set it to 1 or more", set.Ref())
	case set.Component() != nil:
		return stall.Problemf(reason, "%s is applied by Component %s, and Sluice releases only a Component's Deployment; apply the StatefulSet itself", set.Ref(), set.Component().Name)
	case set.AdoptedBy() == "" && !set.Paused && stateful.Partition > 0:
		return stall.Problemf(reason, "%s has spec.updateStrategy.rollingUpdate.partition %d, and Sluice needs that field for its hold; remove it", set.Ref(), stateful.Partition)
	default:
		return nil
	}
}

// PodSets implements workload.Driver. There is one for each of the controller's revisions, and one for any other hash that a pod has.
func (d *Driver) PodSets(stable *v1alpha1.RevisionRef, now time.Time) (sets []*workload.PodSet) {
	byHash := map[string]*workload.PodSet{}
	add := func(hash string) *workload.PodSet {
		byHash[hash] = &workload.PodSet{Title: "revision " + hash, UID: types.UID(hash), Hash: hash}
		sets = append(sets, byHash[hash])
		return byHash[hash]
	}
	for _, native := range d.Native {
		set := add(native.Name)
		set.Template = native.Template
		if rev := d.Of(native.Template); rev != nil {
			set.Revision = rev.Name
		}
	}
	for _, pod := range d.ownPods() {
		set := byHash[pod.Hash()]
		if set == nil {
			set = add(pod.Hash())
		}
		d.count(set, pod, now)
	}
	for _, set := range sets {
		set.HasPods, set.Emptied = set.Replicas > 0, set.Replicas == 0
		d.assign(set, stable)
	}
	return sets
}

func (d *Driver) count(set *workload.PodSet, pod *workload.Pod, now time.Time) {
	set.Pods = append(set.Pods, pod)
	if pod.DeletionTimestamp == nil {
		set.Replicas++
	}
	switch from := d.availableFrom(pod); {
	case !pod.Ready:
	case !now.Before(from):
		set.Available++
	case set.NextAvailable.IsZero() || from.Before(set.NextAvailable):
		set.NextAvailable = from
	}
}

func (d *Driver) availableFrom(pod *workload.Pod) (from time.Time) {
	if d.exists() && d.Set.MinReadySeconds > 0 {
		from = pod.ReadySince.Add(time.Duration(d.Set.MinReadySeconds) * time.Second)
	}
	return from
}

// assign says who manages a pod set. Under the hold, Sluice removes the pods of every revision but the stable one.
func (d *Driver) assign(set *workload.PodSet, stable *v1alpha1.RevisionRef) {
	switch {
	case !d.exists():
	case stable != nil && set.Hash == stable.PodTemplateHash:
		set.Manager = workload.ByWorkload
	case stable != nil && d.Set.Paused:
		set.Manager, set.Successor = workload.BySluice, stable.PodTemplateHash
	case set.HasPods:
		set.Manager = workload.ByWorkload
	}
}

// Recorded implements workload.Driver. The controller must have its own revision of the template too, because that gives the pods their hash.
func (d *Driver) Recorded() bool {
	_, _, missing := d.Unrecorded(d.Set)
	return !missing && d.nativeOf(d.Set.Template) != nil
}

// Ref implements workload.Driver.
func (d *Driver) Ref(name string) v1alpha1.RevisionRef {
	return v1alpha1.RevisionRef{Revision: name, PodTemplateHash: d.hashOf(d.Named(name).Template)}
}

// hashOf returns the hash that a template's pods have or, if the controller has no revision of it, the one that Create gives them.
func (d *Driver) hashOf(template workload.Template) string {
	if native := d.nativeOf(template); native != nil {
		return native.Name
	}
	return names.Join(d.Set.Name, "-"+names.Digest(10, template.Digest(), string(d.UID)), validation.LabelValueMaxLength)
}

// nativeOf returns the controller's revision of a template, or nil. Of several it picks the one that pods have, or else the one that the controller uses.
func (d *Driver) nativeOf(template workload.Template) *revision.Revision {
	equal := list.Filter(d.Native, func(native *revision.Revision) bool { return native.Template.Equal(template) })
	if len(equal) == 0 {
		return nil
	}
	running := list.Find(equal, func(native *revision.Revision) bool {
		return slices.ContainsFunc(d.ownPods(), func(pod *workload.Pod) bool { return pod.Hash() == native.Name })
	})
	return cmp.Or(running, list.Named(equal, d.Set.Stateful.Update), equal[0])
}

// updateHash is the hash of the pods that the controller makes from the partition on. It is empty while status is about an earlier template.
func (d *Driver) updateHash() string {
	if update := list.Named(d.Native, d.Set.Stateful.Update); update != nil && update.Template.Equal(d.Set.Template) {
		return update.Name
	}
	return ""
}

// Rolling implements workload.Driver.
func (d *Driver) Rolling() bool {
	pods, hash := d.ownPods(), d.updateHash()
	if d.Set.Paused && len(pods) > 0 {
		hash = pods[0].Hash()
	}
	return slices.ContainsFunc(pods, func(pod *workload.Pod) bool { return pod.Hash() != hash })
}

// Settled implements workload.Driver.
func (d *Driver) Settled() bool {
	return d.Set.Stateful.Current != "" && (d.Set.Paused || (d.Set.Observed && !d.Rolling()))
}

// FirstStable implements workload.Driver. It picks the revision with the most ready pods, and of two with as many the current one.
// After a restore from a backup, the controller starts every pod from the template, so one that was aborted does not count.
func (d *Driver) FirstStable() v1alpha1.RevisionRef {
	first, most := d.Ref(d.Of(d.Set.Template).Name), -1
	for _, set := range d.PodSets(nil, time.Time{}) {
		ready, current := len(list.Filter(set.Pods, func(pod *workload.Pod) bool { return pod.Ready })), set.Hash == d.Set.Stateful.Current
		if set.Revision != "" && (set.HasPods || current) && (ready > most || (ready == most && current)) {
			first, most = v1alpha1.RevisionRef{Revision: set.Revision, PodTemplateHash: set.Hash}, ready
		}
	}
	passed := d.Newest(func(r *revision.Revision) bool { return r.Passed() && r.Name != first.Revision })
	if passed != nil && d.Named(first.Revision).Annotations[v1alpha1.AnnotationAborted] != "" && !d.Named(first.Revision).Passed() {
		return d.Ref(passed.Name)
	}
	return first
}

// CanResume implements workload.Driver.
func (d *Driver) CanResume(stable v1alpha1.RevisionRef) bool {
	hash := stable.PodTemplateHash
	return d.updateHash() == hash && d.Set.Stateful.Current == hash && d.Set.Annotations[v1alpha1.AnnotationMove] == "" &&
		!slices.ContainsFunc(d.ownPods(), func(pod *workload.Pod) bool { return pod.Labels[workload.RevisionLabel] != hash })
}

func (d *Driver) exists() bool { return d.Set != nil && d.Set.UID == d.UID }

func (d *Driver) ownPods() []*workload.Pod {
	return list.Filter(d.Pods, func(pod *workload.Pod) bool { return d.UID != "" && workload.Owner(pod) == d.UID })
}
