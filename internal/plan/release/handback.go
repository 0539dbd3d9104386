package release

import (
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// handBack undoes an adoption, because the Rollout is being deleted, names another
// Deployment now, or has lost this one. Any release has ended by now.
func (p *planner) handBack() {
	p.report(v1alpha1.PhaseProgressing, "HandingBack", "Handing Deployment %s back", WorkloadName(p.Rollout))
	adopted := p.Status.Workload != nil && p.Rival == ""
	if adopted {
		p.keepRevisions()
		p.keepNeighbours()
		if !p.tidy() || p.busy() {
			return
		}
		if len(p.Status.Draining) > 0 {
			p.report(v1alpha1.PhaseProgressing, "HandingBack", "%s once the pods of %s have drained", p.Status.Message, p.drainingRevisions())
			return
		}
		if p.workloadGone() && len(p.parked()) > 0 {
			// A Component's revisions outlive its Deployment, and would keep these for good.
			for _, rs := range filter(p.parked(), func(rs *workload.ReplicaSet) bool { return rs.DeletionTimestamp == nil }) {
				p.write(write.Delete(write.ReplicaSet, rs, "delete a ReplicaSet of a Deployment that has gone"))
			}
			if p.busy() {
				return
			}
		}
		if !p.workloadGone() && p.Deployment.AdoptedBy() == p.Rollout.UID {
			p.returnWorkload()
			return
		}
	}
	if p.keepOwnRouting(nil, nil); p.ownRouting() != nil {
		return
	}
	if adopted && p.Status.Stable == nil && !p.workloadGone() {
		// The mark of an unfinished adoption may still be on its way.
		p.Fences = write.Fence(write.Deployment, p.Deployment)
	}
	if finalizers, changed := write.Finalizers(p.Rollout, v1alpha1.FinalizerHandBack, false); changed && p.Rollout.DeletionTimestamp != nil {
		p.write(write.Patch(write.Rollout, p.Rollout, write.Fields{"finalizers": finalizers}, nil, "remove the finalizer"))
		return
	}
	p.forgetWorkload()
}

// shipsWithRemoval reports whether one apply of Helm or Flux has brought a new template and removed the Rollout. That asks for an ordinary
// rolling update, as a rollback to a chart without the Rollout does. Left paused, the Deployment would ship nothing while Helm reports success.
func (p *planner) shipsWithRemoval() bool {
	deleted, d, release := p.Rollout.DeletionTimestamp, p.Deployment, p.Status.Release
	if deleted == nil || p.workloadGone() {
		return false
	}
	together := func(at time.Time) bool { return deleted.Sub(at).Abs() <= applyWait }
	if rev := p.Of(d.Template); !together(d.AppliedAt) || (rev != nil && rev.Annotations[v1alpha1.AnnotationAborted] != "") {
		return false
	}
	return release == nil || release.Template != d.Template.Digest() || together(release.StartedAt.Time)
}

// returnWorkload deletes the ReplicaSets that did not pass, hands back the rest,
// and lifts the hold. It ships no template that did not pass, unless that came with the removal.
func (p *planner) returnWorkload() {
	d := p.Deployment
	shippable := !p.rolling() && slices.ContainsFunc(p.owned(), func(rs *workload.ReplicaSet) bool {
		return rs.Template.Equal(d.Template) && (rs.HasPods() || d.Replicas == 0)
	})
	if stable := p.Status.Stable; stable != nil {
		shippable = p.runs(*stable)
	}
	stayPaused := d.Paused && !shippable && !p.shipsWithRemoval()
	if stayPaused && p.Status.Stable != nil {
		// A paused Deployment scales up any empty ReplicaSet that it owns when the
		// stable one is at zero, so the history stays with its revisions.
		p.keepOwnership()
	}
	for _, rs := range p.parked() {
		if rev := p.revisionOf(rs); !p.isStable(rs) && (rev == nil || !rev.Passed()) {
			p.write(write.Delete(write.ReplicaSet, rs, "delete a ReplicaSet that did not pass"))
		} else if !stayPaused {
			p.give(rs, rs.Sequence())
		}
	}
	if p.keepDeadline(false) || p.busy() {
		return
	}
	p.writeHold(nil, stayPaused, "let go of the Deployment")
	event := write.Normal(write.Deployment, d, "HandedBack", "Rollout %s has handed the Deployment back", p.Rollout.Name)
	if stayPaused {
		event = write.Warning(write.Deployment, d, "LeftPaused",
			"Rollout %s has handed the Deployment back paused, because its template has not passed a release. "+
				"Run `kubectl rollout resume deployment/%s` to ship it, or put the stable template back first", p.Rollout.Name, d.Name)
	}
	p.Writes[0].Event = &event
}
