package activities

import (
	"sync"
	"time"
)

// handOff is how long a key stays busy after an activity that another follows,
// which is time enough for the workflow to start that one.
const handOff = 300 * time.Millisecond

// Waiters lets running activities hear of changes straight from this process's
// informers, which spares a signal and two round trips to Temporal for each.
// The zero value is ready to use.
type Waiters struct {
	mu      sync.Mutex
	waiting map[Key]map[chan struct{}]bool
	handOff map[Key]time.Time
}

// join returns a channel that is ready whenever the key has changed since it was
// last read. To leave with more set says that another activity follows at once.
func (w *Waiters) join(key Key) (changes <-chan struct{}, leave func(more bool)) {
	channel := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting == nil {
		w.waiting, w.handOff = map[Key]map[chan struct{}]bool{}, map[Key]time.Time{}
	}
	if w.waiting[key] == nil {
		w.waiting[key] = map[chan struct{}]bool{}
	}
	w.waiting[key][channel] = true
	delete(w.handOff, key)
	return channel, func(more bool) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.waiting[key], channel); len(w.waiting[key]) == 0 {
			delete(w.waiting, key)
		}
		if more {
			w.handOff[key] = time.Now().Add(handOff)
			time.AfterFunc(handOff, func() { w.Busy(key) })
		}
	}
}

// Notify tells the activities that wait on a key of a change.
func (w *Waiters) Notify(key Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for channel := range w.waiting[key] {
		select {
		case channel <- struct{}{}:
		default:
		}
	}
}

// Busy reports whether an activity in this process is at work on a key, or about to be.
func (w *Waiters) Busy(key Key) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Now().Before(w.handOff[key]) {
		return true
	}
	delete(w.handOff, key)
	return len(w.waiting[key]) > 0
}
