package revision

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Snapshot is one revision history, and the objects that use it.
type Snapshot struct {
	// Component owns the history or, if that is nil, the workload does.
	Component *v1alpha1.Component
	// Workload is nil for a Component that has no Deployment.
	Workload *workload.Workload
	// Consumers are the Rollouts that name the workload.
	Consumers []*v1alpha1.Rollout
	History
	// Orphans may be the Component's, after a restore. DeploymentOrphaned is true while its Deployment exists with no owner.
	Orphans            Orphans
	DeploymentOrphaned bool
}

// Owner returns the object that owns the history.
func (s Snapshot) Owner() (write.Kind, metav1.Object) {
	if s.Component != nil {
		return write.Component, s.Component
	}
	return s.Workload.Kind, s.Workload
}

// Adopter returns the Rollout that has adopted the workload, or nil.
func (s Snapshot) Adopter() *v1alpha1.Rollout {
	for _, rollout := range s.Consumers {
		if s.Workload != nil && rollout.UID == s.Workload.AdoptedBy() {
			return rollout
		}
	}
	return nil
}

// Cut is a revision to create.
type Cut struct {
	// Number follows the highest that is known, so that two writers who saw the same
	// history collide on the name instead of making two revisions.
	Number   int64
	Template workload.Template
	Manifest Manifest
	// Imported is true for a template that the workload ran before it was adopted.
	Imported bool

	snapshot       Snapshot
	cause, content string
}

func (s Snapshot) newCut() *Cut {
	cut := &Cut{Number: 1, snapshot: s}
	if newest := s.Newest(func(*Revision) bool { return true }); newest != nil {
		cut.Number = newest.Number + 1
	}
	// Status remembers a number whose revision has been deleted.
	if s.Component != nil && s.Component.Status.LatestRevision != nil {
		cut.Number = max(cut.Number, s.Component.Status.LatestRevision.Revision+1)
	}
	return cut
}

// NextTemplate returns the next revision that an adopted workload lacks, or nil.
// A template that comes back keeps the revision that it had. One that may yet be stamped with new configuration gets none.
func (s Snapshot) NextTemplate() *Cut {
	d := s.Workload
	// If the adoption mark names a Rollout that is gone, the Deployment may come from a backup, and its revisions have yet to
	// be reclaimed.
	if s.Adopter() == nil || d.DeletionTimestamp != nil {
		return nil
	}
	template, ran, found := s.Unrecorded(d)
	if !found || (ran == nil && !config.Settled(s.Adopter(), d)) {
		return nil
	}
	cut := s.newCut()
	cut.Template, cut.Imported, cut.cause = template, ran != nil, d.Annotations[workload.ChangeCauseAnnotation]
	if ran != nil {
		cut.cause = ran.Annotations[workload.ChangeCauseAnnotation]
	}
	if applied := s.Named(s.Applied); applied != nil && template.Equal(d.Template) {
		// The template was changed on top of the Component's manifest, as by a restart. The revision keeps that manifest, so it
		// can be pinned like any other.
		cut.Manifest = applied.Manifest
	}
	return cut
}

// NextContent returns the revision that a Component's manifest lacks, or nil. Only
// the latest is compared, so a manifest that comes back gets a new one.
func (s Snapshot) NextContent() (*Cut, error) {
	manifest, err := ManifestOf(s.Component)
	if err != nil {
		return nil, err
	}
	if latest := s.Latest(); latest != nil && latest.Content() == manifest.Digest() {
		return nil, nil
	}
	cut := s.newCut()
	cut.Manifest, cut.content, cut.cause = manifest, manifest.Digest(), s.Component.Annotations[workload.ChangeCauseAnnotation]
	return cut, nil
}

// Key is the same for every attempt to cut this revision, and differs for any other.
func (c *Cut) Key() string {
	_, owner := c.snapshot.Owner()
	content := c.content
	if content == "" {
		content = c.Template.Digest()
	}
	return fmt.Sprintf("%s-%d-%s", owner.GetUID(), c.Number, content)
}

// Write returns the request that creates the revision.
func (c *Cut) Write() write.Request {
	kind, owner := c.snapshot.Owner()
	meta := metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), Name: Name(owner.GetName(), c.Number),
		Labels: map[string]string{v1alpha1.LabelWorkloadUID: string(owner.GetUID())}, OwnerReferences: kind.Controller(owner),
	}
	cause := c.cause
	if last := c.snapshot.Newest(func(r *Revision) bool { return r.Annotations[workload.ChangeCauseAnnotation] != "" }); last != nil &&
		last.Annotations[workload.ChangeCauseAnnotation] == cause {
		// The annotation is left over from that earlier change, and does not describe this one.
		cause = ""
	}
	for key, value := range map[string]string{workload.ChangeCauseAnnotation: cause, v1alpha1.AnnotationContent: c.content} {
		if value != "" {
			metav1.SetMetaDataAnnotation(&meta, key, value)
		}
	}
	if c.Imported {
		metav1.SetMetaDataAnnotation(&meta, v1alpha1.AnnotationPassed, "true")
	}
	spec := write.Fields{}
	if !c.Template.Empty() {
		spec["template"] = c.Template.Fields()
	}
	if !c.Manifest.Empty() {
		spec["workload"] = c.Manifest.Object().Object
	}
	request := write.Create(write.Revision, meta, write.Fields{"revision": c.Number, "data": write.Fields{"spec": spec}}, "record a revision")
	request.Event = new(write.Normal(kind, owner, "RevisionCreated", "Created revision %s", meta.Name))
	return request
}
