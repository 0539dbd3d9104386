package reconcile

import "sync"

// Memory holds a value for each key between calls, in this process only. A key
// with no value has the zero value. The zero Memory is ready to use.
type Memory[V any] struct{ values sync.Map }

// Get returns a key's value.
func (m *Memory[V]) Get(key Key) V {
	stored, _ := m.values.Load(key)
	value, _ := stored.(V)
	return value
}

// Set stores a key's value.
func (m *Memory[V]) Set(key Key, value V) { m.values.Store(key, value) }

// Take returns a key's value and forgets it.
func (m *Memory[V]) Take(key Key) V {
	stored, _ := m.values.LoadAndDelete(key)
	value, _ := stored.(V)
	return value
}

// Forget removes a key's value.
func (m *Memory[V]) Forget(key Key) { m.values.Delete(key) }
