package sim

import (
	"context"
	"time"

	"sluice.dev/sluice/internal/plan/fleet"
)

// StopHub stops the hub's workers, and StartHub starts them again.
func (f *Fleet) StopHub() {
	f.Hub.logf("The hub goes down")
	f.hubDown = true
}

// StartHub ends what StopHub has begun.
func (f *Fleet) StartHub() {
	f.Hub.logf("The hub is back")
	f.hubDown = false
	f.wake()
	f.resume()
}

// LoseTemporal has Temporal forget every workflow, signal and task. The hub's restarter notices that if the Fleet has work, and each worker at its next ping.
func (f *Fleet) LoseTemporal() {
	f.Hub.logf("Temporal loses its database")
	f.run, f.waiting = nil, nil
	f.after(f.upTo(10*time.Second), func() {
		if stored := f.Object(); f.run == nil && stored != nil && fleet.HasWork(stored) {
			f.wake()
		}
	})
	for _, site := range f.Sites {
		f.after(f.upTo(30*time.Second), site.signal)
	}
	f.after(f.upTo(30*time.Second), f.wake)
}

// Stop stops a site's workers until Start.
func (s *Site) Stop() {
	s.down = true
	for _, m := range s.Members {
		m.StopWorkers()
	}
}

// Start starts a site's workers again. As real ones do, they first make each member with a grant wait for the hub.
func (s *Site) Start() {
	s.fleet.startTask(func() {
		// A worker that dies here is started again.
		done := false
		defer func() {
			if !done {
				s.fleet.after(time.Second, s.Start)
			}
		}()
		if done = s.visitor.NoteRestart(context.Background()) == nil; !done {
			return
		}
		s.down = false
		for _, m := range s.Members {
			m.StartWorkers()
		}
		s.signal()
		s.fleet.resume()
	}, func() {})
}

// CutOff keeps a site's workers from Temporal for a time.
func (s *Site) CutOff(d time.Duration) {
	if s.cutOff {
		return
	}
	s.cutOff = true
	for _, m := range s.Members {
		m.StopTemporal(d)
	}
	s.fleet.after(d, func() {
		s.cutOff = false
		s.signal()
		s.fleet.resume()
	})
}
