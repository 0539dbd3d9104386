package kube

import (
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// holdAtMost frees the place of a request that hangs, so that a few such cannot stop all others.
const holdAtMost = 500 * time.Millisecond

// WithMaxInFlight returns a configuration whose clients together have only so many requests under way, watches apart.
// A burst then queues in the worker, where an abort can pass it, and not in the API server, where it cannot.
func WithMaxInFlight(config *rest.Config, atOnce int) *rest.Config {
	config, places := rest.CopyConfig(config), make(chan struct{}, atOnce)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return inFlightLimiter{next: next, places: places} })
	return config
}

type inFlightLimiter struct {
	next   http.RoundTripper
	places chan struct{}
}

func (l inFlightLimiter) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Has("watch") {
		return l.next.RoundTrip(request)
	}
	select {
	case l.places <- struct{}{}:
		free := sync.OnceFunc(func() { <-l.places })
		defer free()
		defer time.AfterFunc(holdAtMost, free).Stop()
	case <-request.Context().Done():
		// The transport turns it away, and closes its body.
	}
	return l.next.RoundTrip(request)
}
