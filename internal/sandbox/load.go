package sandbox

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	imageHeader = "X-Image"
	// maxLoad and maxInFlight bound a load that nobody stops.
	maxLoad     = 15 * time.Minute
	maxInFlight = 256
)

// Response is what came of one request.
type Response struct {
	URL  string
	Sent time.Time
	// Image is that of the pod that answered, and empty if none did.
	Image  string
	Status int
	Err    error
}

// Lost reports whether a request failed short of a pod. An error that a pod
// itself answers is the application's; this one is the release's.
func (r Response) Lost() bool { return r.Err != nil || r.Image == "" }

// Client sends requests to gateways.
type Client struct {
	// Host is the host to ask for, if not the URL's.
	Host      string
	transport *http.Transport
}

// NewClient returns a client that never uses a proxy, and takes any certificate.
func NewClient(host string) *Client {
	return &Client{host, &http.Transport{
		MaxIdleConnsPerHost: maxInFlight, IdleConnTimeout: 30 * time.Second,
		TLSClientConfig: &tls.Config{ServerName: host, InsecureSkipVerify: true}, //nolint:gosec // loopback, with made-up certificates
	}}
}

// Get makes one request.
func (c *Client) Get(ctx context.Context, url string) Response {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	result := Response{URL: url, Sent: time.Now()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if result.Err = err; err != nil {
		return result
	}
	if c.Host != "" {
		request.Host = c.Host
	}
	if password, set := request.URL.User.Password(); set {
		request.SetBasicAuth(request.URL.User.Username(), password)
	}
	response, err := c.transport.RoundTrip(request)
	if result.Err = err; err != nil {
		return result
	}
	defer response.Body.Close()
	_, result.Err = io.Copy(io.Discard, response.Body)
	result.Status, result.Image = response.StatusCode, response.Header.Get(imageHeader)
	return result
}

// Load is a steady stream of requests.
type Load struct {
	stop    context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	responses []Response
}

// StartLoad sends a request to each URL at every interval, whether or not the last has been answered.
func (c *Client) StartLoad(ctx context.Context, interval time.Duration, urls ...string) *Load {
	sending, stop := context.WithTimeout(ctx, maxLoad)
	load := &Load{stop: stop}
	slots := make(chan struct{}, maxInFlight)
	load.running.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for sending.Err() == nil {
			for _, url := range urls {
				slots <- struct{}{}
				load.running.Go(func() {
					response := c.Get(context.WithoutCancel(ctx), url)
					<-slots
					load.mu.Lock()
					defer load.mu.Unlock()
					load.responses = append(load.responses, response)
				})
			}
			<-ticker.C
		}
	})
	return load
}

// Responses returns the responses so far.
func (l *Load) Responses() []Response {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.responses)
}

// Stop waits for the requests in flight, and returns all responses.
func (l *Load) Stop() []Response {
	l.stop()
	l.running.Wait()
	return l.Responses()
}
