// Package deployment is the workload.Driver for Deployments.
//
// A paused Deployment owns the stable ReplicaSet and no other. Each of the others is parked: its revision owns it, and Sluice sizes it.
// A stable ReplicaSet that must shrink is parked too, because the Deployment would scale it up again.
package deployment

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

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
	// UID is that of the Deployment that has been adopted.
	UID types.UID
	// Deployment is nil if none has its name.
	Deployment *workload.Workload
	revision.History
	// Orphans may be its own too, after a restore.
	Orphans revision.Orphans
	// Pods holds those of the ReplicaSets, and may hold others.
	Pods []*workload.Pod
}

// Kind implements workload.Driver.
func (*Driver) Kind() write.Kind { return write.Deployment }

// Replacement implements workload.Driver.
func (*Driver) Replacement() workload.Replacement { return workload.AddsPods }

// HashLabel implements workload.Driver.
func (*Driver) HashLabel() string { return workload.HashLabel }

// Problem implements workload.Driver. Any Deployment can be released.
func (*Driver) Problem() *stall.Problem { return nil }

// Workload implements workload.Driver.
func (d *Driver) Workload() *workload.Workload { return d.Deployment }

// PodSets implements workload.Driver.
func (d *Driver) PodSets(*v1alpha1.RevisionRef, time.Time) []*workload.PodSet {
	sets, byUID := make([]*workload.PodSet, len(d.ReplicaSets)), map[types.UID]*workload.PodSet{}
	for i, rs := range d.ReplicaSets {
		set := &workload.PodSet{
			Title: "ReplicaSet " + rs.Name, UID: rs.UID, Hash: rs.Hash, Template: rs.Template, Replicas: rs.Replicas, Available: rs.Available,
			HasPods: rs.HasPods(), Emptied: !rs.HasPods() && rs.Observed, Failure: rs.Failure, OverQuota: rs.OverQuota,
		}
		if rev := d.revisionOf(rs); rev != nil {
			set.Revision = rev.Name
		}
		if d.owns(rs) {
			set.Manager = workload.ByWorkload
		} else if isParked(rs) {
			set.Manager = workload.BySluice
		}
		sets[i], byUID[rs.UID] = set, set
	}
	for _, pod := range d.Pods {
		if set := byUID[workload.Owner(pod)]; set != nil {
			set.Pods = append(set.Pods, pod)
		}
	}
	return sets
}

// Recorded implements workload.Driver.
func (d *Driver) Recorded() bool {
	_, _, missing := d.Unrecorded(d.Deployment)
	return !missing
}

// Ref implements workload.Driver.
func (d *Driver) Ref(name string) v1alpha1.RevisionRef {
	rev := d.Named(name)
	if rs := list.Find(d.ReplicaSets, func(rs *workload.ReplicaSet) bool { return d.revisionOf(rs) == rev || rs.Template.Equal(rev.Template) }); rs != nil {
		return v1alpha1.RevisionRef{Revision: name, PodTemplateHash: rs.Hash}
	}
	ref := v1alpha1.RevisionRef{Revision: name, PodTemplateHash: names.Digest(10, string(rev.UID), string(d.UID))}
	// A ReplicaSet that has lost its stamp keeps the hash of the revision that it was made from.
	for d.replicaSet(ref) != nil {
		ref.PodTemplateHash = names.Digest(10, ref.PodTemplateHash)
	}
	return ref
}

// Rolling implements workload.Driver. Whether the pods are healthy plays no part: a broken workload is the one that most needs a release.
func (d *Driver) Rolling() bool {
	active := list.Filter(d.owned(), (*workload.ReplicaSet).HasPods)
	if len(active) > 1 || d.Deployment.Paused {
		return len(active) > 1
	}
	if len(active) == 0 {
		active = d.owned()
	}
	return !slices.ContainsFunc(active, d.isCurrent)
}

// Settled implements workload.Driver.
func (d *Driver) Settled() bool {
	return d.Deployment.Paused || (d.Deployment.Observed && !d.Rolling())
}

// FirstStable implements workload.Driver. It picks the ReplicaSet with the most available pods, the older of two
// that have as many, else the one for the template, else the newest, else the last revision that passed.
func (d *Driver) FirstStable() v1alpha1.RevisionRef {
	refOf := func(rs *workload.ReplicaSet) v1alpha1.RevisionRef {
		return v1alpha1.RevisionRef{Revision: d.Of(rs.Template).Name, PodTemplateHash: rs.Hash}
	}
	owned := d.owned()
	if active := list.Filter(owned, (*workload.ReplicaSet).HasPods); len(active) > 0 {
		return refOf(slices.MaxFunc(active, func(a, b *workload.ReplicaSet) int {
			return cmp.Or(cmp.Compare(a.Available, b.Available), cmp.Compare(b.Sequence(), a.Sequence()), cmp.Compare(a.Name, b.Name))
		}))
	}
	if current := list.Filter(owned, d.isCurrent); len(current) > 0 {
		owned = current
	}
	if len(owned) > 0 {
		return refOf(slices.MaxFunc(owned, bySequence))
	}
	rev := d.Of(d.Deployment.Template)
	if !rev.Passed() {
		rev = cmp.Or(d.Newest((*revision.Revision).Passed), rev)
	}
	return d.Ref(rev.Name)
}

// CanResume implements workload.Driver.
func (d *Driver) CanResume(stable v1alpha1.RevisionRef) bool {
	if rs := d.replicaSet(stable); rs != nil {
		return d.owns(rs) && d.isCurrent(rs)
	}
	// With replicas, Sluice is about to make the ReplicaSet, and the controller would make a second.
	rev := d.Named(stable.Revision)
	return rev != nil && rev.Template.Equal(d.Deployment.Template) && d.Deployment.Replicas == 0
}

func bySequence(a, b *workload.ReplicaSet) int {
	return cmp.Or(cmp.Compare(a.Sequence(), b.Sequence()), cmp.Compare(a.Name, b.Name))
}

func (d *Driver) replicaSet(ref v1alpha1.RevisionRef) *workload.ReplicaSet {
	return list.Find(d.ReplicaSets, func(rs *workload.ReplicaSet) bool { return rs.Hash == ref.PodTemplateHash })
}

// revisionOf returns the revision that a ReplicaSet was made from.
func (d *Driver) revisionOf(rs *workload.ReplicaSet) *revision.Revision {
	if owner := list.Find(d.Revisions, func(r *revision.Revision) bool { return r.UID == workload.Owner(rs) }); owner != nil {
		return owner
	}
	return d.Of(rs.Template)
}

func (d *Driver) owned() []*workload.ReplicaSet     { return list.Filter(d.ReplicaSets, d.owns) }
func (d *Driver) owns(rs *workload.ReplicaSet) bool { return workload.Owner(rs) == d.UID }
func (d *Driver) isCurrent(rs *workload.ReplicaSet) bool {
	return rs.Template.Equal(d.Deployment.Template)
}

func isParked(rs *workload.ReplicaSet) bool {
	owner := metav1.GetControllerOfNoCopy(rs)
	return owner != nil && owner.Kind == write.Revision.Name
}
