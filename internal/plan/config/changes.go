package config

import (
	"maps"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
)

// A Change is an object of which two pod templates name different versions. A version is empty where a template names no copy.
type Change struct {
	v1alpha1.ConfigRef
	From, To string
}

// Changes compares the stamps of two templates.
func Changes(from, to workload.Template) (changes []Change) {
	both := workload.Versions{}
	maps.Copy(both, from.Copies)
	maps.Copy(both, to.Copies)
	for _, entry := range both.Sorted() {
		if ref := entry.ConfigRef; from.Copies[ref] != to.Copies[ref] {
			changes = append(changes, Change{ref, from.Copies[ref], to.Copies[ref]})
		}
	}
	return changes
}

// KeyAction is what has happened to a key.
type KeyAction string

// The values of KeyAction.
const (
	KeyAdded   KeyAction = "added"
	KeyChanged KeyAction = "changed"
	KeyRemoved KeyAction = "removed"
)

// A KeyChange is a key that differs between two contents.
type KeyChange struct {
	Key    string    `json:"key"`
	Action KeyAction `json:"action"`
}

// ChangedKeys compares two contents, and returns the keys in order.
func ChangedKeys(from, to Content) (changes []KeyChange) {
	was, is := from.values(), to.values()
	keys := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		before, existed := was[key]
		switch after, exists := is[key]; {
		case !existed:
			changes = append(changes, KeyChange{key, KeyAdded})
		case !exists:
			changes = append(changes, KeyChange{key, KeyRemoved})
		case before != after:
			changes = append(changes, KeyChange{key, KeyChanged})
		}
	}
	return changes
}

type value struct {
	encoded string
	binary  bool
}

func (c Content) values() map[string]value {
	values := map[string]value{}
	for key, text := range c.Data {
		values[key] = value{text, false}
	}
	for key, encoded := range c.BinaryData {
		values[key] = value{encoded, true}
	}
	return values
}
