package config

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// keepCopies makes a deleted copy again or reports it as lost, and deletes the copies that nothing uses.
func (p *planner) keepCopies() {
	kept := map[v1alpha1.ConfigRef]bool{}
	for _, used := range p.used {
		kept[used.Copy()] = true
		if Find(p.Copies, used.Copy()) != nil {
			continue
		}
		switch source := p.sourceOf(used); {
		case source != nil:
			create := p.create(used, source)
			create.Event = new(write.Warning(write.Rollout, p.Rollout, "ConfigCopyRestored", "%s had been deleted, and has been copied from %s again", used.Copy(), source.Ref()))
			p.Writes = append(p.Writes, create)
		case used.Kind == v1alpha1.KindSecret && !p.SecretsAllowed:
			// The worker cannot see that copy.
		case len(p.Status.Lost) < v1alpha1.MaxLostCopies:
			p.Status.Lost = append(p.Status.Lost, used)
			if !slices.Contains(p.stored.Lost, used) {
				p.Events = append(p.Events, write.Warning(write.Rollout, p.Rollout, ReasonCopyLost, "%s", describeLost(used)))
			}
		}
	}
	// The first of these are about to be stamped. A Secret is compared with the second, to tell whether it has changed.
	for _, version := range slices.Concat(versionsOf(p.Status).Sorted(), p.workload.SeenConfig().Sorted()) {
		kept[version.Copy()] = true
	}
	owner := p.owner()
	for _, c := range p.Copies {
		switch ours := workload.Owner(c) == owner[0].UID; {
		case c.DeletionTimestamp != nil:
		case kept[c.Ref()] && !ours:
			p.Writes = append(p.Writes, write.Patch(Kinds[c.Kind], c, write.Fields{"ownerReferences": owner}, nil, "reclaim the copy after a restore"))
		case !kept[c.Ref()] && ours:
			// A copy with no owner may belong to a revision that has yet to be restored.
			p.Writes = append(p.Writes, write.Delete(Kinds[c.Kind], c, "delete a copy that no revision and no pod uses"))
		}
	}
}

// sourceOf returns an object that has the content of a version, or nil. Other workloads' copies are read once, and not again after the version has been reported as lost.
func (p *planner) sourceOf(version v1alpha1.ConfigVersion) *Object {
	if observed(p.Status, version.ConfigRef).Version == version.Version {
		return Find(p.Originals, version.ConfigRef)
	}
	if version.Kind != v1alpha1.KindConfigMap || slices.Contains(p.stored.Lost, version) {
		return nil
	}
	return list.Find(p.OtherCopies, func(c *Object) bool {
		return c.Annotations[v1alpha1.AnnotationCopyOf] == version.Name && p.configMapVersion(c) == version.Version
	})
}

// usedVersions returns the versions that need a copy, those of the template and of pods first.
func (p *planner) usedVersions() (used []v1alpha1.ConfigVersion) {
	stamps := []workload.Versions{p.workload.Template.Copies}
	last := ""
	for _, pod := range p.Pods {
		// Most pods have the same stamp as the one before.
		if stamp := pod.Annotations[v1alpha1.AnnotationConfigCopies]; stamp != last {
			stamps, last = append(stamps, workload.ParseVersions(stamp)), stamp
		}
	}
	for _, set := range p.Driver.PodSets(nil, time.Time{}) {
		stamps = append(stamps, set.Template.Copies)
	}
	for _, revision := range p.Revisions {
		stamps = append(stamps, revision.Template.Copies)
	}
	listed := map[v1alpha1.ConfigVersion]bool{}
	for _, stamp := range stamps {
		for _, version := range stamp.Sorted() {
			if version.Version != v1alpha1.ConfigAbsent && !listed[version] {
				used, listed[version] = append(used, version), true
			}
		}
	}
	return used
}

// prepareCopies plans the writes that must come before a stamp, and reports whether none are left.
func (p *planner) prepareCopies(stamp workload.Versions) (ready bool) {
	ready = true
	for _, version := range stamp.Sorted() {
		if version.Version == v1alpha1.ConfigAbsent || version.Version == p.workload.Template.Copies[version.ConfigRef] {
			continue
		}
		switch c, fence := Find(p.Copies, version.Copy()), observed(p.Status, version.ConfigRef).ResourceVersion; {
		case c == nil:
			ready = false
			// keepCopies has planned the copy of a version that is in use.
			if !slices.Contains(p.used, version) {
				p.Writes = append(p.Writes, p.create(version, Find(p.Originals, version.ConfigRef)))
			}
		case c.Annotations[v1alpha1.AnnotationIntent] != fence:
			// The copy may have been unused, and its deletion may still be on its way. This write makes that fail.
			ready = false
			p.Writes = append(p.Writes, write.Patch(Kinds[c.Kind], c, write.Fields{"annotations": write.Fields{v1alpha1.AnnotationIntent: fence}}, nil, "use the copy again"))
		}
	}
	return ready
}

// create copies an object. The copy gets none of its labels and annotations, by which Helm, Flux or Argo CD would take it for
// their own and prune it. It gets no type either: pods do not see a Secret's type, and controllers would act on it.
func (p *planner) create(version v1alpha1.ConfigVersion, source *Object) write.Request {
	content := p.content(source)
	fields := write.Fields{"immutable": true, "data": content.Data}
	if len(content.BinaryData) > 0 {
		fields["binaryData"] = content.BinaryData
	}
	return write.Create(Kinds[version.Kind], metav1.ObjectMeta{
		Namespace: source.Namespace, Name: version.Copy().Name, OwnerReferences: p.owner(),
		Labels:      map[string]string{v1alpha1.LabelConfig: workload.ConfigLabel(p.workload.Ref())},
		Annotations: map[string]string{v1alpha1.AnnotationCopyOf: version.Name, v1alpha1.AnnotationIntent: source.ResourceVersion},
	}, fields, "copy "+version.String())
}

// owner is the owner of the workload's revisions, so that the copies last for as long as those do.
func (p *planner) owner() []metav1.OwnerReference {
	if component := p.workload.Component(); component != nil {
		return []metav1.OwnerReference{*component}
	}
	return p.Driver.Kind().Controller(p.workload)
}
