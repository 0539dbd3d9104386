// Package scrape reads the metrics pages of proxies.
package scrape

import (
	"context"
	"sync"
	"time"

	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/internal/plan/counters"
)

const (
	// minInterval is a little under the second at which releases ask, so that each of their rounds gets a new page.
	minInterval = 900 * time.Millisecond
	// maxInterval is the longest rest of an instance that keeps failing.
	maxInterval = 10 * time.Second
	// patience is how long a reader waits for a scrape, so that one slow instance does not delay the others' counts.
	patience = 500 * time.Millisecond
	// keepFor is how long a page that nobody asks for stays in memory.
	keepFor = 30 * time.Second
)

// Scraper shares each scrape among all releases. It scrapes only when it is asked. The zero value is ready for use.
type Scraper struct {
	mutex   sync.Mutex
	targets map[targetKey]*target
}

type targetKey struct {
	url    string
	format *counters.Format
}

type target struct {
	latest *page
	// done is closed when the last scrape has ended, and next is when another may begin.
	done     chan struct{}
	next     time.Time
	failures int
	expiry   *time.Timer
}

// Read returns an endpoint's latest page. It leaves out one from before a given time, as that may lack requests that have been counted.
func (s *Scraper) Read(ctx context.Context, endpoint counters.Endpoint, since time.Time) counters.Page {
	t, done := s.refresh(ctx, endpoint)
	select {
	case <-done:
	case <-time.After(patience):
	case <-ctx.Done():
	}
	s.mutex.Lock()
	latest := t.latest
	s.mutex.Unlock()
	if latest == nil || (latest.err == nil && latest.startedAt.Before(since)) {
		return counters.Page{}
	}
	return latest.parse(endpoint.Needles)
}

// refresh starts a scrape if one is due.
func (s *Scraper) refresh(ctx context.Context, endpoint counters.Endpoint) (_ *target, done <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := targetKey{endpoint.URL, endpoint.Format}
	t := s.targets[key]
	if t == nil {
		t = &target{expiry: time.AfterFunc(keepFor, func() { s.forget(key) })}
		if s.targets == nil {
			s.targets = map[targetKey]*target{}
		}
		s.targets[key] = t
	}
	t.expiry.Reset(keepFor)
	if time.Now().After(t.next) {
		t.done, t.next = make(chan struct{}), time.Now().Add(keepFor)
		// The scrape is everybody's, and outlasts the release that happened to start it.
		go s.scrape(context.WithoutCancel(ctx), t, endpoint, t.done)
	}
	return t, t.done
}

func (s *Scraper) scrape(ctx context.Context, t *target, endpoint counters.Endpoint, done chan<- struct{}) {
	defer close(done)
	got := &page{startedAt: time.Now()}
	if caught := panics.Catch(func() { got = fetch(ctx, endpoint) }); caught != nil {
		got.err = caught
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if t.failures++; got.err == nil {
		t.failures = 0
	}
	t.latest, t.next = got, got.startedAt.Add(min(minInterval*time.Duration(max(t.failures, 1)), maxInterval))
}

func (s *Scraper) forget(key targetKey) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.targets, key)
}
