package route

import (
	"encoding/json"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/internal/plan/names"
)

// Fields is an unstructured part of a route.
type Fields = map[string]any

// Map returns the object at a path, or nil. It is not a copy, so a change to it changes the route.
func Map(fields Fields, path ...string) Fields {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	object, _ := value.(Fields)
	return object
}

// String returns the text in a field, or nothing.
func String(fields Fields, name string) string {
	text, _, _ := unstructured.NestedString(fields, name)
	return text
}

// List returns the objects in a field as a new slice. The objects themselves are not copied, as they would be by unstructured.NestedSlice.
func List(fields Fields, name string) []Fields {
	items, _ := fields[name].([]any)
	list := make([]Fields, 0, len(items))
	for _, item := range items {
		if object, ok := item.(Fields); ok {
			list = append(list, object)
		}
	}
	return list
}

// SetList stores objects in a field without copying them. With no objects, it removes the field.
func SetList(fields Fields, name string, list []Fields) {
	if len(list) == 0 {
		delete(fields, name)
		return
	}
	items := make([]any, len(list))
	for i, item := range list {
		items[i] = item
	}
	fields[name] = items
}

// DeleteFrom removes some objects from a field, and leaves it as it is if there are none.
func DeleteFrom(fields Fields, name string, unwanted func(Fields) bool) {
	if list := List(fields, name); slices.ContainsFunc(list, unwanted) {
		SetList(fields, name, slices.DeleteFunc(list, unwanted))
	}
}

// Ensure returns the object at a path, which it makes if need be.
func Ensure(fields Fields, path ...string) Fields {
	for _, name := range path {
		if Map(fields, name) == nil {
			fields[name] = Fields{}
		}
		fields = Map(fields, name)
	}
	return fields
}

// Clone returns a deep copy.
func Clone(fields Fields) Fields { return runtime.DeepCopyJSON(fields) }

// Digest identifies some unstructured values.
func Digest(values ...any) string {
	// What came from JSON can be written as JSON.
	encoded, _ := json.Marshal(values)
	return names.Digest(10, string(encoded))
}

// AsStored returns the stored rule that contains a rendered rule, or else the rendered rule. An admission policy
// may add fields to every rule. Without this, Sluice would remove them and the policy add them again, for ever.
func AsStored(rule Fields, stored []Fields) Fields {
	// A backend's filters must be equal, because an extra one may be left from an earlier step.
	sameFilters := func(a, b Fields) bool { return reflect.DeepEqual(a["filters"], b["filters"]) }
	if at := slices.IndexFunc(stored, func(s Fields) bool {
		return contains(s, rule) && slices.EqualFunc(List(s, "backendRefs"), List(rule, "backendRefs"), sameFilters)
	}); at >= 0 {
		return stored[at]
	}
	return rule
}

// contains reports whether a value has all that another has, and perhaps more fields or items.
func contains(whole, part any) bool {
	switch part := part.(type) {
	case Fields:
		fields, _ := whole.(Fields)
		for name, value := range part {
			if !contains(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := whole.([]any)
		return !slices.ContainsFunc(part, func(value any) bool {
			return !slices.ContainsFunc(items, func(item any) bool { return contains(item, value) })
		})
	default:
		return whole == part
	}
}
