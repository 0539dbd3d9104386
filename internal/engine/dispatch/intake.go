package dispatch

import (
	"sync"
	"time"
)

// intake follows the activities that this process gets from one task queue.
type intake struct {
	slots int

	mu      sync.Mutex
	running int
	// last is when an activity last began, or a slot came free when there was none.
	last time.Time
}

// begin counts an activity as running until the returned function is called.
func (i *intake) begin() (end func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.running++
	i.last = time.Now()
	return func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.running >= i.slots {
			i.last = time.Now()
		}
		i.running--
	}
}

// idleFor is how long this process has had room for an activity and got none. Behind a queue that is merely long, that is never long.
func (i *intake) idleFor() time.Duration {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.running >= i.slots {
		return 0
	}
	return time.Since(i.last)
}
