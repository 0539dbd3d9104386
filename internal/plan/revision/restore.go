package revision

import (
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// A restore from a backup gives every object a new UID and drops its owners. Sluice must then recognise its objects by
// their names, labels and annotations.

// RestoreWait is how long an object that has been restored waits for the others that it had.
const RestoreWait = 30 * time.Second

// Orphans are revisions and ReplicaSets that Sluice has made or labelled, and that have no owner.
type Orphans struct {
	Revisions   []*Revision
	ReplicaSets []*workload.ReplicaSet
}

var numberSuffix = regexp.MustCompile(`-v\d+$`)

// OrphanOf returns the stem of the revision's name, if an object is an orphaned revision or the orphaned ReplicaSet of one.
func OrphanOf(object metav1.Object) string {
	if workload.Owner(object) != "" || object.GetLabels()[v1alpha1.LabelWorkloadUID] == "" || object.GetDeletionTimestamp() != nil {
		return ""
	}
	name := object.GetName()
	if _, isReplicaSet := object.(*workload.ReplicaSet); isReplicaSet {
		name = object.GetAnnotations()[v1alpha1.AnnotationRevision]
	}
	return numberSuffix.ReplaceAllString(name, "")
}

// Stems returns the prefixes that the names of an owner's revisions have before their number. The prefix is the owner's
// name, shortened if that is too long.
func Stems(owner string) (stems []string) {
	for number := int64(1); number < 1_000_000; number *= 10 {
		stems = append(stems, numberSuffix.ReplaceAllString(Name(owner, number), ""))
	}
	return slices.Compact(stems)
}

// Reclaim returns the writes that give an owner its orphaned revisions: those with a manifest to a Component, and the others to a Deployment.
func (o Orphans) Reclaim(kind write.Kind, owner metav1.Object) (writes []write.Request) {
	for _, r := range o.Revisions {
		if r.Name != Name(owner.GetName(), r.Number) || r.Manifest.Empty() == (kind == write.Component) || r.Labels[v1alpha1.LabelWorkloadUID] == string(owner.GetUID()) {
			continue
		}
		writes = append(writes, write.Patch(write.Revision, r, write.Fields{
			"labels": write.Fields{v1alpha1.LabelWorkloadUID: string(owner.GetUID())}, "ownerReferences": kind.Controller(owner),
		}, nil, "reclaim the revision after a restore"))
	}
	return writes
}

// restoredSuffix follows the UID on a Component that has been restored, so that it also reclaims objects that are restored later.
const restoredSuffix = " restored"

// restored reports whether a Component comes from a backup. A new Component with the same name must leave the old one's
// objects alone. One that was backed up under an earlier version of Sluice records no UID, and is recognised by
// ReplicaSets that were restored before it.
func (s Snapshot) restored() bool {
	stamp := s.Component.Annotations[v1alpha1.AnnotationUID]
	return stamp != string(s.Component.UID) && (stamp != "" || len(s.Orphans.ReplicaSets) > 0)
}

// Restore returns what a Component must do before it may cut or apply a revision: make some writes, or wait until a time.
func (s Snapshot) Restore(now time.Time) (writes []write.Request, until time.Time) {
	c, stamp := s.Component, string(s.Component.UID)
	if s.restored() {
		stamp += restoredSuffix
		if writes := s.Orphans.Reclaim(write.Component, c); len(writes) > 0 {
			return writes, time.Time{}
		}
	}
	if c.Annotations[v1alpha1.AnnotationUID] == stamp {
		return nil, time.Time{}
	}
	// Without its revisions and its Deployment, it would start an aborted version as if it were the first.
	cut, _ := s.NextContent()
	incomplete := cut != nil || (DeploymentName(c) != "" && s.Workload == nil && !s.DeploymentOrphaned)
	until = c.CreationTimestamp.Add(RestoreWait)
	if s.restored() && incomplete && now.Before(until) {
		return nil, until
	}
	stamped := write.Fields{"annotations": write.Fields{v1alpha1.AnnotationUID: stamp}}
	return []write.Request{write.Patch(write.Component, c, stamped, nil, "record the UID")}, time.Time{}
}
