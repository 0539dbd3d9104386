package sim

import (
	"container/heap"
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime/debug"
	"time"
)

// epoch is when every run begins.
var epoch = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// scheduler is the fake clock. It runs one thing at a time, in an order that depends on the seed alone.
// It is the reconcile.Runtime of the product's controllers, which run in it as coroutines.
type scheduler struct {
	random *rand.Rand
	now    time.Time
	events events
	posted int
	// current is the task that is running, if one is.
	current *task
	// onPanic hears of a panic in a task.
	onPanic func(message string)
}

func newRandom(seed, purpose uint64) *rand.Rand {
	return rand.New(rand.NewPCG(seed, purpose)) //nolint:gosec // A run must repeat.
}

type event struct {
	at    time.Time
	order int
	run   func()
}

type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(event)) }

func (e events) Less(i, j int) bool {
	return e[i].at.Before(e[j].at) || (e[i].at.Equal(e[j].at) && e[i].order < e[j].order)
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

func (s *scheduler) at(moment time.Time, run func()) {
	s.posted++
	heap.Push(&s.events, event{moment, s.posted, run})
}

func (s *scheduler) after(d time.Duration, run func()) { s.at(s.now.Add(d), run) }

// runNext moves the clock to the next event, and runs it.
func (s *scheduler) runNext() {
	next := heap.Pop(&s.events).(event)
	if next.at.After(s.now) {
		s.now = next.at
	}
	next.run()
}

// await runs events until a condition holds, for at most a time. It calls a function with each moment that the clock is about to move to.
func (s *scheduler) await(limit time.Duration, condition func() bool, beforeMove func(time.Time)) bool {
	end := s.now.Add(limit)
	for !condition() {
		if len(s.events) == 0 || s.events[0].at.After(end) {
			beforeMove(end)
			s.now = end
			return false
		}
		beforeMove(s.events[0].at)
		s.runNext()
	}
	return true
}

// upTo returns a random time of at most a limit, in whole microseconds as status stores them.
func (s *scheduler) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(limit.Microseconds()+1)) * time.Microsecond
}

func (s *scheduler) chance(probability float64) bool {
	return probability > 0 && s.random.Float64() < probability
}

// A stream delivers things late, but in order, as a watch does.
type stream struct{ last time.Time }

func (s *scheduler) deliver(on *stream, lag time.Duration, run func()) {
	if due := s.now.Add(lag); due.After(on.last) {
		on.last = due
	}
	s.at(on.last, run)
}

// A task is one call into the product. It lets other things happen whenever it waits.
type task struct {
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
	// began is when it started, and onTimeout is called if it hangs for so long that another is started in its place.
	began     time.Time
	onTimeout func()
}

// killed unwinds the stack of a task whose process has died.
type killed struct{}

func (s *scheduler) start(t *task, work func()) {
	t.began = s.now
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (killed{}) {
				s.onPanic(fmt.Sprintf("%v\n%s", cause, debug.Stack()))
			}
		}()
		t.yield = yield
		work()
	})
	s.after(0, func() { s.switchTo(t) })
}

func (s *scheduler) switchTo(t *task) {
	s.current = t
	t.resume()
	s.current = nil
}

// wait suspends the running task.
func (s *scheduler) wait(d time.Duration) {
	t := s.current
	s.after(d, func() { s.switchTo(t) })
	if !t.yield(struct{}{}) {
		panic(killed{})
	}
}

// Now implements reconcile.Runtime.
func (s *scheduler) Now() time.Time { return s.now }

// Sleep implements reconcile.Runtime. It oversleeps, as a busy process does, which also spares rounds of polling.
func (s *scheduler) Sleep(_ context.Context, d time.Duration) { s.wait(d + s.upTo(4*d)) }

// Parallel implements reconcile.Runtime.
func (s *scheduler) Parallel(n int, f func(int)) {
	for _, i := range s.random.Perm(n) {
		f(i)
	}
}
