package kube

import (
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/rest"
)

// hanging counts the requests that have reached it, and answers each when it is told to.
type hanging struct {
	reached atomic.Int32
	answer  chan struct{}
}

func (h *hanging) RoundTrip(*http.Request) (*http.Response, error) {
	h.reached.Add(1)
	<-h.answer
	return &http.Response{Body: http.NoBody}, nil
}

func TestLimitedRequestsQueueButNotBehindOneThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &hanging{answer: make(chan struct{})}
		defer close(server.answer)
		transport := WithMaxInFlight(&rest.Config{}, 2).WrapTransport(server)
		send := func(url string) {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
			if response, err := transport.RoundTrip(request); assert.NoError(t, err) {
				response.Body.Close()
			}
		}
		reached := func() int32 {
			synctest.Wait()
			return server.reached.Load()
		}
		for range 5 {
			go send("/pods")
		}
		assert.EqualValues(t, 2, reached())
		go send("/pods?watch=true")
		assert.EqualValues(t, 3, reached(), "a watch takes no place")
		server.answer <- struct{}{}
		assert.EqualValues(t, 4, reached(), "an answer frees one")
		time.Sleep(holdAtMost)
		assert.EqualValues(t, 6, reached(), "and so does time")
	})
}
