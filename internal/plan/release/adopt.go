package release

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

const reasonBypassed = string(v1alpha1.UnwindHoldBypassed)

// adopt holds a Deployment at once, and makes a revision stable when nothing is in the way. It records the
// Deployment in status before it marks it, so that a removal always knows what to hand back.
func (p *planner) adopt() {
	d := p.Deployment
	if p.awaitsRestore() {
		p.report(v1alpha1.PhaseProgressing, "Restoring", "Deployment %s has been released before; waiting for the rest of a restore", d.Name)
		return
	}
	p.report(v1alpha1.PhaseProgressing, "Adopting", "Adopting Deployment %s", d.Name)
	if p.stalledFor() == reasonBypassed {
		p.stallBypassed()
	}
	if p.scope != Everything || p.keepFinalizer() {
		return
	}
	if p.Status.Workload == nil {
		p.Status.Workload = new(d.Identity())
		return
	}
	if p.restored() {
		if p.noteOldAbort(); p.busy() {
			return
		}
	}
	// A rolling update that is under way may finish. The mark has admission hold any further template.
	settled := d.Paused || (d.Observed && !p.rolling())
	if p.keepHold(settled); p.busy() {
		return
	}
	t, problem := p.nextTraffic()
	_, _, unrecorded := p.Unrecorded(d)
	switch {
	case problem != nil:
		p.stallOn(problem)
	case !settled && p.stalledFor() != reasonBypassed:
		p.report(v1alpha1.PhaseProgressing, "WorkloadUnsettled", "Waiting for Deployment %s to finish its own rollout, which began before this Rollout and has no steps", d.Name)
	case !settled:
	case unrecorded:
		p.awaitRevision()
	default:
		stable := p.firstStable()
		p.Status.Stable = &stable
		p.report(v1alpha1.PhaseProgressing, "Adopting", "Adopting Deployment %s", d.Name)
		p.announce("Adopted", "Adopted Deployment %s at revision %s", d.Name, stable.Revision)
		p.recall(t)
	}
}

// keepFinalizer reports whether it has had to add the Rollout's finalizer.
func (p *planner) keepFinalizer() bool {
	finalizers, missing := write.Finalizers(p.Rollout, v1alpha1.FinalizerHandBack, true)
	if missing {
		p.write(write.Patch(write.Rollout, p.Rollout, write.Fields{"finalizers": finalizers}, nil, "add the finalizer"))
	}
	return missing
}

// rolling reports whether the Deployment controller is, or is about to be,
// between two ReplicaSets. Whether the pods are healthy plays no part: a broken
// workload is the one that most needs a release.
func (p *planner) rolling() bool {
	active := filter(p.owned(), (*workload.ReplicaSet).HasPods)
	if len(active) > 1 {
		return true
	}
	if p.Deployment.Paused {
		return false
	}
	if len(active) == 0 {
		active = p.owned()
	}
	return !slices.ContainsFunc(active, func(rs *workload.ReplicaSet) bool { return rs.Template.Equal(p.Deployment.Template) })
}

// rollsByItself reports whether the Deployment controller starts, or has started, pods that a pin would hide.
func (p *planner) rollsByItself() bool {
	d := p.Deployment
	if d.Lifted() || p.stalledFor() == reasonBypassed {
		return true
	}
	return !d.Paused && p.rolling()
}

// relieving reports whether pods of a rolling update that the hold has stopped halfway must stay, because the stable
// ReplicaSet has yet to make up for them. They stay no longer than the Deployment's progress deadline.
func (p *planner) relieving() bool {
	stable, ready := p.replicaSet(*p.Status.Stable), meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionReady)
	if p.Status.Release != nil || stable == nil || ready == nil || stable.Available >= p.Deployment.Replicas {
		return false
	}
	return slices.ContainsFunc(p.ReplicaSets, func(rs *workload.ReplicaSet) bool {
		return rs != stable && rs.Replicas > 0 && rs.Available > 0 && p.keptPods(rs) == 0
	}) && !p.elapsed(ready.LastTransitionTime.Add(p.Deployment.ProgressDeadline))
}

func (p *planner) stallBypassed() {
	p.stall(reasonBypassed, "Deployment %s was unpaused and rolls its template by itself; Sluice adopts it again once it has settled",
		WorkloadName(p.Rollout))
}

// firstStable picks what is stable at adoption: the ReplicaSet with the most available pods, the older of two that
// have as many, else the one for the template, else the newest, else the last revision that passed.
func (p *planner) firstStable() v1alpha1.RevisionRef {
	d := p.Deployment
	owned := p.owned()
	if active := filter(owned, (*workload.ReplicaSet).HasPods); len(active) > 0 {
		return p.refOf(slices.MaxFunc(active, func(a, b *workload.ReplicaSet) int {
			return cmp.Or(cmp.Compare(a.Available, b.Available), cmp.Compare(b.Sequence(), a.Sequence()), cmp.Compare(a.Name, b.Name))
		}))
	}
	if current := filter(owned, func(rs *workload.ReplicaSet) bool { return rs.Template.Equal(d.Template) }); len(current) > 0 {
		owned = current
	}
	if len(owned) > 0 {
		return p.refOf(slices.MaxFunc(owned, func(a, b *workload.ReplicaSet) int {
			return cmp.Or(cmp.Compare(a.Sequence(), b.Sequence()), cmp.Compare(a.Name, b.Name))
		}))
	}
	rev := p.Of(d.Template)
	if !rev.Passed() {
		rev = cmp.Or(p.Newest((*revision.Revision).Passed), rev)
	}
	return p.refTo(rev)
}

func (p *planner) refOf(rs *workload.ReplicaSet) v1alpha1.RevisionRef {
	return v1alpha1.RevisionRef{Revision: p.Of(rs.Template).Name, PodTemplateHash: rs.Hash}
}

// keepHold keeps the Deployment marked as adopted, and paused or not.
func (p *planner) keepHold(paused bool) {
	d := p.Deployment
	if d.AdoptedBy() != p.Rollout.UID || d.Paused != paused {
		p.writeHold(string(p.Rollout.UID), paused, "hold the Deployment")
	}
}

// writeHold carries the Deployment's resourceVersion, so it cannot unpause a
// template that it has not seen.
func (p *planner) writeHold(mark any, paused bool, why string) {
	spec := write.Fields{"paused": nil}
	if paused {
		spec["paused"] = true
	}
	p.write(write.PatchUsers(write.Deployment, p.Deployment, write.Fields{"labels": write.Fields{v1alpha1.LabelRolloutUID: mark}}, spec, why))
}
