package kube

import (
	"cmp"
	"context"
	"fmt"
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
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return paced{next, places} })
	return config
}

type paced struct {
	next   http.RoundTripper
	places chan struct{}
}

func (p paced) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Has("watch") {
		return p.next.RoundTrip(request)
	}
	select {
	case p.places <- struct{}{}:
		free := sync.OnceFunc(func() { <-p.places })
		defer free()
		defer time.AfterFunc(holdAtMost, free).Stop()
	case <-request.Context().Done():
		// The transport turns it away, and closes its body.
	}
	return p.next.RoundTrip(request)
}

// WithHeaderTimeout returns a configuration whose requests fail unless their answer begins in time. Unlike
// rest.Config.Timeout, it lets a watch go on.
func WithHeaderTimeout(config *rest.Config, limit time.Duration) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return impatient{next, limit} })
	return config
}

type impatient struct {
	next  http.RoundTripper
	limit time.Duration
}

func (i impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	defer time.AfterFunc(i.limit, func() { cancel(fmt.Errorf("no answer in %s", i.limit)) }).Stop()
	response, err := i.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return response, nil
}
