package write

import (
	"bytes"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"sluice.dev/sluice/api/v1alpha1"
)

// The API server gives a field to whoever changed it last, and the next server-side apply of its former owner then
// meets a conflict. So after changing the user's spec, Sluice writes managedFields too. It keeps its own labels and
// annotations: an apply that removes its last label would take unowned ones with it.

// argoCD is Argo CD's field manager. It never applies without force, and its ignoreDifferences rule
// finds a release's edits by their owner. So Sluice owns what it has edited together with that manager.
const argoCD = "argocd-controller"

// Applies reports whether an entry is that of a server-side apply to the object itself.
func Applies(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// IsHelm reports whether an entry is that of Helm's server-side apply, whichever program Helm is part of.
func IsHelm(entry metav1.ManagedFieldsEntry) bool {
	return Applies(entry) && Owns(entry, "metadata", "annotations", "meta.helm.sh/release-name")
}

// IsFlux reports whether an entry is that of a Flux Kustomization.
func IsFlux(entry metav1.ManagedFieldsEntry) bool {
	return Applies(entry) && entry.Manager == "kustomize-controller"
}

// MayWait reports whether an entry belongs to a tool that may wait for readiness after it applies. kubectl does not wait,
// and Argo CD checks health continuously.
func MayWait(entry metav1.ManagedFieldsEntry) bool {
	return Applies(entry) && entry.Manager != "kubectl" && !isArgoCD(entry)
}

func ours(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == v1alpha1.FieldManager && entry.Subresource == ""
}

func isArgoCD(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == argoCD }

// fieldsOf returns what an entry owns. The API server stores no entry that it cannot read itself.
func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 == nil || fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
		return fieldpath.NewSet()
	}
	return fields
}

func withFields(entry metav1.ManagedFieldsEntry, fields *fieldpath.Set) metav1.ManagedFieldsEntry {
	// What came from JSON can be written as JSON.
	encoded, _ := fields.ToJSON()
	entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	return entry
}

// fieldAt returns the set of one field.
func fieldAt(names ...string) *fieldpath.Set {
	path := make(fieldpath.Path, len(names))
	for i, name := range names {
		path[i].FieldName = &name
	}
	return fieldpath.NewSet(path)
}

// within returns those of some fields that are at or below a path.
func within(fields *fieldpath.Set, path ...string) *fieldpath.Set {
	return fields.Difference(fields.RecursiveDifference(fieldAt(path...)))
}

// Owns reports whether an entry owns anything at or below a path.
func Owns(entry metav1.ManagedFieldsEntry, path ...string) bool {
	return !within(fieldsOf(entry), path...).Empty()
}

func writeOwners(kind Kind, seen metav1.Object, entries []metav1.ManagedFieldsEntry, why string) Request {
	entries = slices.DeleteFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return fieldsOf(entry).Empty() })
	if len(entries) == 0 {
		// An empty list means "unchanged" to the API server, and one empty entry "none".
		entries = []metav1.ManagedFieldsEntry{{}}
	}
	// It must be a write of its own: one that changes a field would take that field again.
	return Patch(kind, seen, Fields{"managedFields": entries}, nil, why)
}

// Disown returns the write, if one is due, that gives up the fields that Sluice should not own in a user's object. While
// the object is guarded those are the fields of its spec, and afterwards all fields. edited says that Sluice's edits are
// in the spec.
func Disown(kind Kind, seen metav1.Object, edited bool) []Request {
	entries := slices.Clone(seen.GetManagedFields())
	at := slices.IndexFunc(entries, ours)
	switch {
	case at < 0 || (edited && slices.ContainsFunc(entries, isArgoCD)):
		return nil
	case !edited && seen.GetLabels()[v1alpha1.LabelGuarded] == "":
		entries = slices.DeleteFunc(entries, ours)
	case Owns(entries[at], "spec"):
		entries[at] = withFields(entries[at], fieldsOf(entries[at]).RecursiveDifference(fieldAt("spec")))
	default:
		return nil
	}
	return []Request{writeOwners(kind, seen, entries, "give up field ownership")}
}

// RestoreOwners returns the write, if one is due, that gives back what a patch of Sluice's has taken of a spec.
// A manager that does not apply on the server gains nothing from owning a field, and would only be in the way
// of one that does, so it gets nothing back. The policy sluice-keep-owners does the same in admission.
func RestoreOwners(kind Kind, stored metav1.Object, before []metav1.ManagedFieldsEntry) []Request {
	entries := slices.Clone(stored.GetManagedFields())
	at := slices.IndexFunc(entries, ours)
	if at < 0 || !Owns(entries[at], "spec") {
		return nil
	}
	taken := within(fieldsOf(entries[at]), "spec")
	if kind == Deployment || kind == StatefulSet || !slices.ContainsFunc(before, isArgoCD) {
		entries[at] = withFields(entries[at], fieldsOf(entries[at]).Difference(taken))
	}
	for _, was := range before {
		if Applies(was) || isArgoCD(was) {
			entries = addFields(entries, was, fieldsOf(was).Intersection(taken))
		}
	}
	return []Request{writeOwners(kind, stored, entries, "give the fields back to their owners")}
}

// LeaveToAppliers is like RestoreOwners, for the fields of a spec that an admission policy has changed on Sluice's behalf.
func LeaveToAppliers(kind Kind, seen metav1.Object, fields ...string) []Request {
	entries, due := slices.Clone(seen.GetManagedFields()), false
	for i := range entries {
		for _, field := range fields {
			if entry := entries[i]; !Applies(entry) && !isArgoCD(entry) && !ours(entry) && Owns(entry, "spec", field) {
				entries[i], due = withFields(entry, fieldsOf(entry).RecursiveDifference(fieldAt("spec", field))), true
			}
		}
	}
	if !due {
		return nil
	}
	return []Request{writeOwners(kind, seen, entries, "leave the fields to the tools that apply them")}
}

// addFields adds to a manager's entry, which it makes if the manager has lost all its fields.
func addFields(entries []metav1.ManagedFieldsEntry, to metav1.ManagedFieldsEntry, fields *fieldpath.Set) []metav1.ManagedFieldsEntry {
	for i, entry := range entries {
		if entry.Manager == to.Manager && entry.Operation == to.Operation && entry.Subresource == to.Subresource && entry.APIVersion == to.APIVersion {
			entries[i] = withFields(entry, fieldsOf(entry).Union(fields))
			return entries
		}
	}
	return append(entries, withFields(to, fields))
}

// HandBack returns the write, if one is due, that leaves a manager none of a workload's fields. Each goes to
// the applier that had it before. With adopt, the applier of the manifest also gets what is new in the pod template,
// so that its next apply removes whatever the manifest lacks.
func HandBack(kind Kind, stored metav1.Object, before []metav1.ManagedFieldsEntry, manager string, adopt bool) []Request {
	taken, entries := fieldpath.NewSet(), []metav1.ManagedFieldsEntry{}
	for _, entry := range stored.GetManagedFields() {
		if entry.Manager == manager {
			taken = taken.Union(fieldsOf(entry))
		} else {
			entries = append(entries, entry)
		}
	}
	if taken.Empty() {
		return nil
	}
	appliers := slices.DeleteFunc(slices.Clone(before), func(entry metav1.ManagedFieldsEntry) bool { return !Applies(entry) })
	// No manifest has the stamp that names the copies of the configuration.
	stamp := fieldAt("spec", "template", "metadata", "labels", v1alpha1.LabelConfig).Union(fieldAt("spec", "template", "metadata", "annotations", v1alpha1.AnnotationConfigCopies))
	unowned := within(taken, "spec", "template").Difference(stamp)
	for _, was := range appliers {
		entries, unowned = addFields(entries, was, fieldsOf(was).Intersection(taken)), unowned.Difference(fieldsOf(was))
	}
	for _, was := range appliers {
		// The owner of the selector applies the whole manifest: every workload's manifest has a selector, and no partial apply does.
		if adopt && Owns(was, "spec", "selector") {
			entries = addFields(entries, was, unowned)
		}
	}
	return []Request{writeOwners(kind, stored, entries, "give the fields back to their owners")}
}

// TemplateAppliers returns as much of a workload's managedFields as HandBack needs after a change of the pod template.
func TemplateAppliers(seen metav1.Object) (appliers []metav1.ManagedFieldsEntry) {
	for _, entry := range seen.GetManagedFields() {
		fields := fieldsOf(entry)
		fields = within(fields, "spec", "template").Union(within(fields, "spec", "selector"))
		if Applies(entry) && !fields.Empty() {
			appliers = append(appliers, withFields(entry, fields))
		}
	}
	return appliers
}

// Give returns the write, if one is due, that makes an applier the only owner of a field. Its next apply then removes the field.
func Give(kind Kind, seen metav1.Object, applier string, path ...string) []Request {
	field, entries, due := fieldAt(path...), slices.Clone(seen.GetManagedFields()), false
	for i, entry := range entries {
		switch heir := Applies(entry) && entry.Manager == applier; {
		case heir == Owns(entry, path...):
		case heir:
			entries[i], due = withFields(entry, fieldsOf(entry).Union(field)), true
		default:
			entries[i], due = withFields(entry, fieldsOf(entry).Difference(field)), true
		}
	}
	if !due {
		return nil
	}
	return []Request{writeOwners(kind, seen, entries, "give a field to "+applier)}
}

// LastWriter returns the manager, other than Sluice, that last wrote one of some fields of an object's spec, and when.
func LastWriter(seen metav1.Object, fields ...string) (manager string, at time.Time) {
	for _, entry := range seen.GetManagedFields() {
		owner := slices.ContainsFunc(fields, func(field string) bool { return Owns(entry, "spec", field) })
		if owner && !ours(entry) && entry.Time != nil && !entry.Time.Time.Before(at) {
			manager, at = entry.Manager, entry.Time.Time
		}
	}
	return manager, at
}
