// Package write describes Kubernetes writes as values, so that planners can
// decide on them without doing I/O.
//
// Every write to an existing object carries the resourceVersion that the planner
// saw. A write that stalls on its way therefore fails once anything newer has
// touched the object.
package write

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
)

// Fields is part of an object, unstructured. In a patch, a nil value removes the field.
type Fields = map[string]any

// Verb is the kind of a write.
type Verb string

// The values of Verb.
const (
	VerbCreate Verb = "create"
	VerbPatch  Verb = "patch"
	VerbDelete Verb = "delete"
)

// Request is one request to the API server.
type Request struct {
	Verb            Verb
	Kind            Kind
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	// Body is the object to create, or a JSON merge patch.
	Body Fields
	// Status is true for a patch of the status subresource.
	Status bool
	// Owners are the object's field managers from before a patch of the user's spec. They get their fields back after the patch.
	Owners []metav1.ManagedFieldsEntry
	// CanWait is true if no request depends on the write. A release that is ready to move on does that first,
	// so that another writer who keeps making it necessary does not hold the release up.
	CanWait bool
	// Why says what the write does, in the imperative.
	Why string
	// Event, if any, is recorded once the write has been made.
	Event *Event
}

// Target names the object that is written.
func (w Request) Target() string { return w.Kind.Name + " " + w.Namespace + "/" + w.Name }

// Create makes an object from its metadata and its other top-level fields.
func Create(kind Kind, meta metav1.ObjectMeta, fields Fields, why string) Request {
	body := Fields{"apiVersion": kind.GroupVersion().String(), "kind": kind.Name, "metadata": meta}
	for name, value := range fields {
		body[name] = value
	}
	return Request{Verb: VerbCreate, Kind: kind, Namespace: meta.Namespace, Name: meta.Name, Body: body, Why: why}
}

// Patch changes some of an object's metadata and spec; either may be nil. Fields
// that it does not name stay as they are, known to Sluice or not.
func Patch(kind Kind, seen metav1.Object, metadata, spec Fields, why string) Request {
	fenced := Fields{}
	if version := seen.GetResourceVersion(); version != "" {
		fenced["resourceVersion"] = version
	}
	for name, value := range metadata {
		fenced[name] = value
	}
	write := about(VerbPatch, kind, seen, why)
	write.Body = Fields{"metadata": fenced}
	if spec != nil {
		write.Body["spec"] = spec
	}
	return write
}

// PatchUsers is Patch for an object of the user's, whose field managers must keep what they own.
func PatchUsers(kind Kind, seen metav1.Object, metadata, spec Fields, why string) Request {
	write := Patch(kind, seen, metadata, spec, why)
	if spec != nil {
		write.Owners = seen.GetManagedFields()
	}
	return write
}

// Difference returns the merge patch that gives some keys of a map of labels or annotations their wanted values.
// A key that is wanted empty is removed.
func Difference(current, wanted map[string]string) Fields {
	patch := Fields{}
	for key, value := range wanted {
		if was, present := current[key]; value == "" && present {
			patch[key] = nil
		} else if value != was {
			patch[key] = value
		}
	}
	return patch
}

// OrNothing returns the value for a patch that removes a key if it is to be empty.
func OrNothing(value string) any {
	if value == "" {
		return nil
	}
	return value
}

// Replacement returns the merge patch that turns one map, such as a selector, into another.
func Replacement(current, wanted map[string]string) Fields {
	patch := Fields{}
	for key := range current {
		patch[key] = nil
	}
	for key, value := range wanted {
		patch[key] = value
	}
	return patch
}

// PatchStatus changes some of an object's status.
func PatchStatus(kind Kind, seen metav1.Object, status Fields, why string) Request {
	write := Patch(kind, seen, nil, nil, why)
	write.Body["status"], write.Status = status, true
	return write
}

// Fence returns two writes, to be made in order, that change nothing but an object's resourceVersion.
func Fence(kind Kind, seen metav1.Object) []Request {
	off := about(VerbPatch, kind, seen, "remove the temporary label "+v1alpha1.LabelFence)
	off.Body = Fields{"metadata": Fields{"labels": Fields{v1alpha1.LabelFence: nil}}}
	return []Request{Patch(kind, seen, Fields{"labels": Fields{v1alpha1.LabelFence: "up"}}, nil, "make delayed writes fail"), off}
}

// TakeBack gives an object its owner, and the label with that owner's new UID, after a restore from a backup.
func TakeBack(kind Kind, seen metav1.Object, label string, uid types.UID, owner []metav1.OwnerReference) Request {
	return Patch(kind, seen, Fields{"labels": Fields{label: string(uid)}, "ownerReferences": owner}, nil, "reclaim it after a restore")
}

// Delete deletes an object, on condition that its UID and resourceVersion are still the ones that were read.
func Delete(kind Kind, seen metav1.Object, why string) Request {
	return about(VerbDelete, kind, seen, why)
}

func about(verb Verb, kind Kind, seen metav1.Object, why string) Request {
	return Request{
		Verb: verb, Kind: kind, Namespace: seen.GetNamespace(), Name: seen.GetName(),
		UID: seen.GetUID(), ResourceVersion: seen.GetResourceVersion(), Why: why,
	}
}

// Finalizers returns an object's finalizers with one of them present or absent,
// and whether that differs from what it has.
func Finalizers(seen metav1.Object, finalizer string, present bool) (finalizers []string, changed bool) {
	finalizers = slices.Clone(seen.GetFinalizers())
	switch {
	case slices.Contains(finalizers, finalizer) == present:
		return finalizers, false
	case present:
		return append(finalizers, finalizer), true
	default:
		return slices.DeleteFunc(finalizers, func(f string) bool { return f == finalizer }), true
	}
}

// Kind is a kind of object, and where the API serves it.
type Kind struct {
	schema.GroupVersionResource
	Name string
	// MetadataOnly is true if the cache and the readers of the kind hold no object's content.
	MetadataOnly bool
}

// Controller returns an owner reference to an object of this kind.
func (k Kind) Controller(owner metav1.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, k.GroupVersion().WithKind(k.Name))}
}
