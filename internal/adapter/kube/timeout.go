package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// WithHeaderTimeout returns a configuration whose requests fail unless their answer begins in time. Unlike
// rest.Config.Timeout, it lets a watch go on.
func WithHeaderTimeout(config *rest.Config, limit time.Duration) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return headerTimeout{next: next, limit: limit} })
	return config
}

type headerTimeout struct {
	next  http.RoundTripper
	limit time.Duration
}

func (h headerTimeout) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	defer time.AfterFunc(h.limit, func() { cancel(fmt.Errorf("no answer in %s", h.limit)) }).Stop()
	response, err := h.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return response, nil
}
