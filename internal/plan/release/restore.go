package release

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// reclaim takes back the objects that a restore from a backup has left with old UIDs and no owners.
// They come in any order, so it runs before every plan.
func (p *planner) reclaim() {
	if p.workloadGone() || p.Rival != "" || p.leaving() {
		return
	}
	p.Writes = append(p.Writes, p.Orphans.Reclaim(write.Deployment, p.Deployment)...)
	uid := string(p.WorkloadUID())
	for _, rs := range p.Orphans.ReplicaSets {
		rev := p.Named(rs.Annotations[v1alpha1.AnnotationRevision])
		if rev != nil && rs.Labels[v1alpha1.LabelWorkloadUID] != uid && !p.awaitsDeployment(rs) {
			p.takeBack(write.ReplicaSet, rs, v1alpha1.LabelWorkloadUID, uid, write.Revision.Controller(rev))
		}
	}
	for _, service := range p.Services {
		p.reclaimService(service)
	}
	if routing := named(p.Routings, p.Rollout.Name); routing != nil && workload.Owner(routing) == "" && routing.DeletionTimestamp == nil &&
		routing.Labels[v1alpha1.LabelRolloutUID] != "" && !isOwn(p.Rollout, routing) {
		p.takeBack(write.TrafficRouting, routing, v1alpha1.LabelRolloutUID, string(p.Rollout.UID), write.Rollout.Controller(p.Rollout))
	}
}

func (p *planner) takeBack(kind write.Kind, object metav1.Object, label, uid string, owner []metav1.OwnerReference) {
	p.write(write.Patch(kind, object, write.Fields{"labels": write.Fields{label: uid}, "ownerReferences": owner}, nil, "take it back after a restore"))
}

// awaitsDeployment reports whether the Deployment controller will adopt an orphaned ReplicaSet by itself.
func (p *planner) awaitsDeployment(rs *workload.ReplicaSet) bool {
	selector, err := metav1.LabelSelectorAsSelector(&p.Deployment.Selector)
	return err == nil && selector.Matches(labels.Set(rs.Labels))
}

// reclaimService knows a Service by the pods that it is pinned to or guarded for.
func (p *planner) reclaimService(service *corev1.Service) {
	uid, hash := p.WorkloadUID(), cmp.Or(service.Spec.Selector[workload.HashLabel], recordedHash(service))
	ours := p.replicaSet(v1alpha1.RevisionRef{PodTemplateHash: hash}) != nil
	switch {
	case MadeFor(service) != "":
		if MadeFor(service) != uid && workload.Owner(service) == "" && (ours || selects(service, p.Deployment.Template.Labels)) {
			p.takeBack(write.Service, service, v1alpha1.LabelWorkloadUID, string(uid), write.Deployment.Controller(p.Deployment))
		}
	case MarkedFor(service) != "" && MarkedFor(service) != uid && ours:
		marks := write.Fields{}
		for _, key := range []string{v1alpha1.AnnotationPinnedFor, v1alpha1.AnnotationGuardedFor} {
			if service.Annotations[key] != "" {
				marks[key] = string(uid)
			}
		}
		p.write(write.Patch(write.Service, service, write.Fields{"annotations": marks}, nil, "take it back after a restore"))
	}
}

// restored reports whether the Deployment carries the mark of a Rollout that no longer exists.
func (p *planner) restored() bool {
	mark := p.Deployment.AdoptedBy()
	return mark != "" && mark != p.Rollout.UID
}

// awaitsRestore reports whether to wait for more of a restore. To go on would give an aborted template a new revision, and release it.
func (p *planner) awaitsRestore() bool {
	d := p.Deployment
	if !p.restored() {
		return false
	}
	_, _, unrecorded := p.Unrecorded(d)
	_, problem := p.nextTraffic()
	missing := unrecorded || problem != nil || len(p.Orphans.ReplicaSets) > 0 || (len(p.ReplicaSets) == 0 && d.Replicas > 0) ||
		(p.Rollout.Spec.Traffic != nil && p.ownRouting() == nil) || (p.Applied != "" && d.Component() == nil)
	latest := slices.MaxFunc([]time.Time{d.CreationTimestamp.Time, p.Rollout.CreationTimestamp.Time}, time.Time.Compare)
	return missing && !p.elapsed(latest.Add(revision.RestoreWait))
}

// noteOldAbort marks a restored template as aborted if only the outcome of its last release says so, as in a backup of an earlier version.
func (p *planner) noteOldAbort() {
	rev := p.Of(p.Deployment.Template)
	if rev == nil || rev.Annotations[v1alpha1.AnnotationOutcome] != string(v1alpha1.OutcomeAborted) || rev.Annotations[v1alpha1.AnnotationAborted] != "" {
		return
	}
	if rs := p.replicaSet(p.refTo(rev)); rs == nil || !rs.HasPods() {
		note := write.Fields{v1alpha1.AnnotationAborted: "before the backup was taken"}
		p.write(write.Patch(write.Revision, rev, write.Fields{"annotations": note}, nil, "record the abort"))
	}
}

// recall fills a new status with what the objects show of an earlier one: the abort, the standby, and a release that was under way.
func (p *planner) recall(t *v1alpha1.Traffic) {
	status, current := &p.Status, p.Of(p.Deployment.Template)
	if current.Annotations[v1alpha1.AnnotationAborted] != "" && !p.runs(*status.Stable) {
		status.AbortedRevision = current.Name
	}
	if t == nil {
		return
	}
	for _, rs := range p.parked() {
		rev := p.revisionOf(rs)
		if rev == nil || rs.Replicas == 0 || p.isStable(rs) {
			continue
		}
		ref := v1alpha1.RevisionRef{Revision: rev.Name, PodTemplateHash: rs.Hash}
		canary := named(p.Services, traffic.CanaryService(t))
		routed := canary != nil && canary.Spec.Selector[workload.HashLabel] == rs.Hash
		if spec := p.Rollout.Spec.Standby; spec != nil && status.Standby == nil && rev.Passed() && !routed {
			status.Standby = &v1alpha1.StandbyStatus{RevisionRef: ref, Replicas: rs.Replicas, Until: p.standbyEnd(spec)}
		} else if !status.Release.Active() || routed {
			p.unwindRestored(ref, rev, t)
		}
	}
}

// unwindRestored takes the traffic off pods that a lost release has left. Its position has gone with the status, so it begins again afterwards.
func (p *planner) unwindRestored(to v1alpha1.RevisionRef, rev *revision.Revision, t *v1alpha1.Traffic) {
	p.Status.Release = p.newRelease(to, t)
	release := p.Status.Release
	release.Template, release.Routed, release.Stage = rev.Template.Digest(), true, v1alpha1.StageWithdrawing
	release.Unwind = &v1alpha1.Unwind{Reason: v1alpha1.UnwindRestored, Message: fmt.Sprintf("the pods of %s are from a release whose status has been lost", rev.Name)}
	p.working("%s", Title(&p.Status))
}
