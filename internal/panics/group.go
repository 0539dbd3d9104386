package panics

import (
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// ErrGroup is an errgroup.Group whose Wait raises a member's panic, in the goroutine
// that can catch it. The other members finish first. The zero value is ready to use.
type ErrGroup struct {
	group  errgroup.Group
	caught atomic.Pointer[Error]
}

// SetLimit bounds how many members run at once.
func (g *ErrGroup) SetLimit(n int) { g.group.SetLimit(n) }

// Go calls a function in a new goroutine.
func (g *ErrGroup) Go(f func() error) {
	g.group.Go(func() (err error) {
		g.caught.CompareAndSwap(nil, Catch(func() { err = f() }))
		return err
	})
}

// Wait waits for all members, and returns the first error.
func (g *ErrGroup) Wait() error {
	err := g.group.Wait()
	if caught := g.caught.Load(); caught != nil {
		panic(caught)
	}
	return err
}

// WaitGroup is an ErrGroup for members that cannot fail.
type WaitGroup struct{ ErrGroup }

// Go calls a function in a new goroutine.
func (g *WaitGroup) Go(f func()) { g.ErrGroup.Go(func() error { f(); return nil }) }

// Wait waits for all members.
func (g *WaitGroup) Wait() { _ = g.ErrGroup.Wait() }
