// Package revision decides which ControllerRevisions a workload needs.
//
// A revision is one pod template. Its data is {"spec":{"template":…}}, and a
// template that comes back keeps the revision that it had.
package revision

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/phrase"
	"sluice.dev/sluice/internal/workload"
)

// Revision is a view of a ControllerRevision.
type Revision struct {
	metav1.ObjectMeta
	Number   int64
	Template workload.Template
}

// Decode makes a view of an unstructured ControllerRevision. Other controllers'
// revisions hold anything, and get an empty Template.
func Decode(object map[string]any) (*Revision, error) {
	var stored struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Revision int64             `json:"revision"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &stored); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	stored.Metadata.ManagedFields = nil
	revision := &Revision{ObjectMeta: stored.Metadata, Number: stored.Revision}
	if revision.Labels[v1alpha1.LabelWorkloadUID] == "" {
		return revision, nil
	}
	data, _, err := unstructured.NestedMap(object, "data")
	if err != nil {
		return nil, fmt.Errorf("read data: %w", err)
	}
	revision.Template, err = workload.TemplateOf(data)
	return revision, err
}

// Passed reports whether the revision has been stable.
func (r *Revision) Passed() bool { return r.Annotations[v1alpha1.AnnotationPassed] == "true" }

// Name returns the name of a workload's revision.
func Name(workloadName string, number int64) string {
	return phrase.Name(workloadName, "-v"+strconv.FormatInt(number, 10), validation.DNS1123SubdomainMaxLength)
}

// History is a workload's revisions, and the ReplicaSets made from them.
type History struct {
	Revisions   []*Revision
	ReplicaSets []*workload.ReplicaSet
}

// Of returns the revision that holds a template, or nil.
func (h History) Of(template workload.Template) *Revision {
	for _, revision := range h.Revisions {
		if revision.Template.Equal(template) {
			return revision
		}
	}
	// After an upgrade the API server may fill new defaults into Deployments and
	// ReplicaSets, but never into a revision's data.
	for _, rs := range h.ReplicaSets {
		if rs.Template.Equal(template) {
			if revision := h.Named(rs.Annotations[v1alpha1.AnnotationRevision]); revision != nil {
				return revision
			}
		}
	}
	return nil
}

// Named returns the revision with a name, or nil.
func (h History) Named(name string) *Revision {
	for _, revision := range h.Revisions {
		if revision.Name == name {
			return revision
		}
	}
	return nil
}

// Cut is a revision to create.
type Cut struct {
	// Number follows the highest that exists, so that two writers who saw the same
	// history collide on the name instead of making two revisions.
	Number int64

	deployment *workload.Deployment
	template   workload.Template
	cause      string
	passed     bool
}

// Next returns the oldest revision that an adopted Deployment lacks: one for each
// ReplicaSet that it owns, and one for its template. It returns nil when there is none.
func Next(d *workload.Deployment, h History) *Cut {
	if d == nil || d.AdoptedBy() == "" || d.DeletionTimestamp != nil {
		return nil
	}
	cut := &Cut{Number: 1, deployment: d}
	for _, revision := range h.Revisions {
		cut.Number = max(cut.Number, revision.Number+1)
	}
	oldestFirst := slices.SortedFunc(slices.Values(h.ReplicaSets), func(a, b *workload.ReplicaSet) int {
		return cmp.Or(cmp.Compare(a.Sequence(), b.Sequence()), cmp.Compare(a.Name, b.Name))
	})
	for _, rs := range oldestFirst {
		if workload.Owner(rs) == d.UID && h.Of(rs.Template) == nil {
			cut.template, cut.cause, cut.passed = rs.Template, rs.Annotations[workload.ChangeCauseAnnotation], true
			return cut
		}
	}
	if h.Of(d.Template) != nil {
		return nil
	}
	cut.template, cut.cause = d.Template, d.Annotations[workload.ChangeCauseAnnotation]
	return cut
}

// Write creates the revision.
func (c *Cut) Write() change.Write {
	meta := metav1.ObjectMeta{
		Namespace: c.deployment.Namespace, Name: Name(c.deployment.Name, c.Number),
		Labels:          map[string]string{v1alpha1.LabelWorkloadUID: string(c.deployment.UID)},
		OwnerReferences: change.Deployment.Controller(c.deployment),
	}
	if c.cause != "" {
		metav1.SetMetaDataAnnotation(&meta, workload.ChangeCauseAnnotation, c.cause)
	}
	if c.passed {
		metav1.SetMetaDataAnnotation(&meta, v1alpha1.AnnotationPassed, "true")
	}
	write := change.Create(change.Revision, meta, change.Fields{
		"revision": c.Number,
		"data":     change.Fields{"spec": change.Fields{"template": c.template.Fields()}},
	}, "cut a revision")
	write.Event = new(change.Normal(change.Deployment, c.deployment, "RevisionCreated", "Created revision %s", meta.Name))
	return write
}
