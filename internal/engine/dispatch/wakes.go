package dispatch

import (
	"sync"
	"time"
)

// wake is the first signal for an item since it last had nothing to do.
type wake struct {
	at       time.Time
	delivery delivery
}

// wakes holds the items that have been signalled and are not known to be done.
type wakes struct {
	mu    sync.Mutex
	items map[item]wake
}

func (w *wakes) get(next item) (_ wake, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sent, found := w.items[next]
	return sent, found
}

func (w *wakes) set(next item, sent wake) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.items[next] = sent
}

func (w *wakes) forget(next item) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.items, next)
}

func (w *wakes) undelivered(next item) bool {
	sent, _ := w.get(next)
	return sent.delivery == undelivered
}

func (w *wakes) countUndelivered() (count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, sent := range w.items {
		if sent.delivery == undelivered {
			count++
		}
	}
	return count
}
