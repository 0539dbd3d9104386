package release

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// refTo returns a revision with the hash of its ReplicaSet, present or future.
func (p *planner) refTo(rev *revision.Revision) v1alpha1.RevisionRef {
	ref := v1alpha1.RevisionRef{Revision: rev.Name, PodTemplateHash: names.Digest(10, string(rev.UID), string(p.WorkloadUID()))}
	if rs := find(p.ReplicaSets, func(rs *workload.ReplicaSet) bool { return p.revisionOf(rs) == rev || rs.Template.Equal(rev.Template) }); rs != nil {
		ref.PodTemplateHash = rs.Hash
	}
	return ref
}

func (p *planner) isStable(rs *workload.ReplicaSet) bool {
	return p.Status.Stable != nil && rs.Hash == p.Status.Stable.PodTemplateHash
}

// keepOwnership sees to it that the Deployment owns the stable ReplicaSet and no
// other. It takes before it gives: with two that have pods, the Deployment
// controller would divide the replicas between them.
func (p *planner) keepOwnership() (done bool) {
	strays := filter(p.owned(), func(rs *workload.ReplicaSet) bool { return !p.isStable(rs) })
	for _, rs := range strays {
		p.park(rs)
	}
	if slices.ContainsFunc(strays, (*workload.ReplicaSet).HasPods) {
		return false
	}
	stable := p.replicaSet(*p.Status.Stable)
	switch d := p.Deployment; {
	case stable == nil && d.Replicas > 0 && d.Paused:
		p.createReplicaSet(*p.Status.Stable)
	case stable == nil:
		return len(strays) == 0
	case p.isParked(stable):
		newest := slices.MaxFunc(p.ReplicaSets, func(a, b *workload.ReplicaSet) int { return int(a.Sequence() - b.Sequence()) })
		p.give(stable, newest.Sequence()+1)
	case stable.Labels[v1alpha1.LabelWorkloadUID] != string(d.UID):
		p.write(write.Patch(write.ReplicaSet, stable, write.Fields{
			"labels":      write.Fields{v1alpha1.LabelWorkloadUID: string(d.UID)},
			"annotations": write.Fields{v1alpha1.AnnotationRevision: p.Status.Stable.Revision},
		}, nil, "label the stable ReplicaSet"))
	default:
		return len(strays) == 0
	}
	return false
}

// park moves a ReplicaSet from the Deployment to its revision. It loses the
// Deployment's selector labels, so that nothing adopts it by accident.
func (p *planner) park(rs *workload.ReplicaSet) {
	rev := p.Of(rs.Template)
	if rev == nil || !rev.Passed() || (rs.HasPods() && rev.DeletionTimestamp == nil && !slices.Contains(rev.Finalizers, v1alpha1.FinalizerPods)) {
		return
	}
	labels := write.Fields{}
	for key := range rs.Template.Labels {
		labels[key] = nil
	}
	labels[v1alpha1.LabelWorkloadUID] = string(p.Deployment.UID)
	p.write(write.Patch(write.ReplicaSet, rs, write.Fields{
		"labels": labels, "ownerReferences": write.Revision.Controller(rev),
		"annotations": write.Fields{v1alpha1.AnnotationRevision: rev.Name},
	}, nil, "take the ReplicaSet from the Deployment"))
}

// give moves a ReplicaSet to the Deployment, as if the Deployment had made it.
func (p *planner) give(rs *workload.ReplicaSet, sequence int64) {
	p.write(write.Patch(write.ReplicaSet, rs, write.Fields{
		"labels": rs.Template.LabelsWith(rs.Hash), "ownerReferences": write.Deployment.Controller(p.Deployment),
		"annotations": write.Fields{workload.SequenceAnnotation: strconv.FormatInt(sequence, 10), v1alpha1.AnnotationIntent: nil},
	}, nil, "give the ReplicaSet to the Deployment"))
}

// createReplicaSet makes a revision's ReplicaSet, empty. A create cannot be
// fenced, so one that lands late must be harmless; pods come by a fenced write.
func (p *planner) createReplicaSet(ref v1alpha1.RevisionRef) {
	d, hash := p.Deployment, ref.PodTemplateHash
	rev := p.Named(ref.Revision)
	if rev == nil {
		return
	}
	selector := d.Selector.DeepCopy()
	selector.MatchLabels = map[string]string{workload.HashLabel: hash}
	maps.Insert(selector.MatchLabels, maps.All(d.Selector.MatchLabels))
	p.write(write.Create(write.ReplicaSet, metav1.ObjectMeta{
		Namespace: d.Namespace, Name: names.Join(d.Name, "-"+hash, validation.DNS1123SubdomainMaxLength),
		Labels:          map[string]string{v1alpha1.LabelWorkloadUID: string(d.UID), workload.HashLabel: hash},
		Annotations:     map[string]string{v1alpha1.AnnotationRevision: rev.Name},
		OwnerReferences: write.Revision.Controller(rev),
	}, write.Fields{"spec": write.Fields{
		"replicas": 0, "minReadySeconds": d.MinReadySeconds, "selector": selector, "template": rev.Template.FieldsWith(hash),
	}}, "create the ReplicaSet of "+rev.Name))
}

// scale sizes a ReplicaSet that the Deployment does not own, and stamps it with the intent.
func (p *planner) scale(rs *workload.ReplicaSet, replicas int32) {
	intent := p.intent()
	if intent != "" {
		// Each step counts on the pods that it finds, so an earlier step's shrink must not land later.
		intent += "/" + strconv.Itoa(int(lastSizingStep(p.Status.Release)))
	}
	if rs.Replicas == replicas && (intent == "" || rs.Annotations[v1alpha1.AnnotationIntent] == intent) {
		return
	}
	p.write(write.Patch(write.ReplicaSet, rs, write.Fields{"annotations": stamp(intent)},
		write.Fields{"replicas": replicas}, "scale to "+strconv.Itoa(int(replicas))))
}

// retire scales every ReplicaSet but the Deployment's to zero, or to the pods that are
// to stay, and reports whether the others have gone.
func (p *planner) retire() (gone bool) {
	gone = true
	for _, rs := range p.parked() {
		if p.isStable(rs) && !p.workloadGone() {
			continue
		}
		if kept := p.keptPods(rs); rs.Replicas > kept {
			p.scale(rs, kept)
		}
		// Nothing waits for the end of a drain in the background.
		gone = gone && (p.keptPods(rs) > 0 || drainOf(&p.Status, rs.Hash) != nil || p.retired(rs))
	}
	return gone
}

// retired reports whether a ReplicaSet is down to the pods that are to stay.
func (p *planner) retired(rs *workload.ReplicaSet) bool {
	if kept := p.keptPods(rs); kept > 0 {
		return rs.Replicas <= kept
	}
	return !rs.HasPods() && rs.Observed && !slices.ContainsFunc(p.Pods, func(pod *workload.Pod) bool {
		// A pod on a lost node stays for ever, but serves no longer than its grace period.
		return workload.Owner(pod) == rs.UID && !pod.Ended && (pod.DeletionTimestamp == nil || !p.elapsed(pod.DeletionTimestamp.Time))
	})
}

// keepRevisions gives a revision its finalizer while a ReplicaSet of its own has
// pods or is about to, and records how its release ended.
func (p *planner) keepRevisions() {
	release := p.Status.Release
	for _, rev := range p.Revisions {
		releasing := release.Active() && release.Stage != v1alpha1.StageCleaningUp
		needed := (releasing && rev.Name == release.To.Revision) || slices.ContainsFunc(p.ReplicaSets, func(rs *workload.ReplicaSet) bool {
			return rs.HasPods() && p.revisionOf(rs) == rev && (releasing || p.isParked(rs) || (p.inControl() && !p.isStable(rs)))
		})
		metadata := write.Fields{}
		if finalizers, changed := write.Finalizers(rev, v1alpha1.FinalizerPods, needed); changed && (!needed || rev.DeletionTimestamp == nil) {
			metadata["finalizers"] = finalizers
		}
		if notes := p.missingNotes(rev); len(notes) > 0 {
			metadata["annotations"] = notes
		}
		if len(metadata) > 0 {
			p.write(write.Patch(write.Revision, rev, metadata, nil, "update the revision's record"))
		}
	}
}

func (p *planner) missingNotes(rev *revision.Revision) write.Fields {
	notes := map[string]string{}
	// The abort is on the revision too, so that it outlasts the Rollout's status.
	switch {
	case !p.inControl():
	case rev.Name == p.Status.AbortedRevision:
		notes[v1alpha1.AnnotationAborted] = cmp.Or(text.Line(p.abortCause(), 300), "for a reason that was not recorded")
	default:
		notes[v1alpha1.AnnotationAborted] = ""
	}
	if release := p.Status.Release; release.Active() && release.Unwind == nil && release.From.Revision == rev.Name {
		notes[v1alpha1.AnnotationTargetPorts] = p.targetsRecord(release.From)
	}
	if release := p.Status.Release; release.Active() && !release.Undo && release.To.Revision == rev.Name {
		notes[v1alpha1.AnnotationWaived] = strings.Join(release.Waived, ", ")
	}
	// What the Deployment owns has run at full size: it is stable, or was before the adoption.
	ran := p.inControl() && slices.ContainsFunc(p.owned(), func(rs *workload.ReplicaSet) bool { return p.Of(rs.Template) == rev })
	if stable := p.Status.Stable; ran || (stable != nil && stable.Revision == rev.Name) {
		notes[v1alpha1.AnnotationPassed] = "true"
	}
	if release := p.Status.Release; release.Active() && release.Stage == v1alpha1.StageCleaningUp && release.To.Revision == rev.Name &&
		(release.Unwind == nil || release.Unwind.Reason != v1alpha1.UnwindRestored) {
		notes[v1alpha1.AnnotationOutcome] = string(outcome(release))
	}
	if release := p.Status.Release; release.Active() && release.Committed && release.Undo && release.From.Revision == rev.Name {
		notes[v1alpha1.AnnotationOutcome] = string(v1alpha1.OutcomeUndone)
		if release.Reverses != "" {
			notes[v1alpha1.AnnotationOutcome] = string(v1alpha1.OutcomeAborted)
		}
		if notes[v1alpha1.AnnotationPassed] == "" {
			// No undo may ship it again past its pauses and analyses.
			notes[v1alpha1.AnnotationPassed] = "false"
		}
	}
	return write.Difference(rev.Annotations, notes)
}
