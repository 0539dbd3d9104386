// Package list looks things up in the lists of a snapshot, without modifying them.
package list

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Find returns the first item that matches, or nil.
func Find[T any](items []*T, match func(*T) bool) *T {
	if at := slices.IndexFunc(items, match); at >= 0 {
		return items[at]
	}
	return nil
}

// Filter returns the items that match, in a new list.
func Filter[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}

// Named returns the object with a name, or nil.
func Named[T metav1.Object](objects []T, name string) (found T) {
	if at := slices.IndexFunc(objects, func(object T) bool { return object.GetName() == name }); at >= 0 {
		return objects[at]
	}
	return found
}
