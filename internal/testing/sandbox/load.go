package sandbox

import (
	"context"
	"crypto/tls"
	"io"
	"maps"
	"net/http"
	neturl "net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
)

const (
	// maxLoad and maxInFlight bound a load that nobody stops.
	maxLoad     = 15 * time.Minute
	maxInFlight = 256
)

// Response is what came of one request.
type Response struct {
	URL  string
	Sent time.Time
	// Image is that of the pod that answered, and empty if none did.
	Image string
	// Pod is that pod's name.
	Pod string
	// Lane is the X-Lane header that the pod saw.
	Lane string
	// Config is what that pod has read from ConfigMaps and Secrets: variables as "CONTAINER/NAME", and files as "VOLUME/KEY".
	Config neturl.Values
	// Location is where a redirect leads.
	Location string
	Status   int
	Err      error
}

// Lost reports whether a request failed short of a pod. An error that a pod
// itself answers is the application's; this one is the release's.
func (r Response) Lost() bool { return r.Err != nil || r.Image == "" }

// Client sends requests to gateways.
type Client struct {
	// Host is the host to ask for, if not the URL's.
	Host string
	// Header is sent with every request.
	Header    http.Header
	transport *http.Transport
}

// NewClient returns a client that never uses a proxy, and takes any certificate.
func NewClient(host string) *Client {
	return &Client{Host: host, transport: &http.Transport{
		MaxIdleConnsPerHost: maxInFlight, IdleConnTimeout: 30 * time.Second,
		TLSClientConfig: &tls.Config{ServerName: host, InsecureSkipVerify: true}, //nolint:gosec // loopback, with made-up certificates
	}}
}

// With returns a client that sends a header as well.
func (c Client) With(name, value string) *Client {
	c.Header = maps.Clone(c.Header)
	if c.Header == nil {
		c.Header = http.Header{}
	}
	c.Header.Set(name, value)
	return &c
}

// Get makes one request or, for a URL that starts with grpc://, one call.
func (c *Client) Get(ctx context.Context, url string) Response {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if target, isCall := strings.CutPrefix(url, "grpc://"); isCall {
		return c.call(ctx, target)
	}
	result := Response{URL: url, Sent: time.Now()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if result.Err = err; err != nil {
		return result
	}
	maps.Copy(request.Header, c.Header)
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
	result.Status, result.Image, result.Lane = response.StatusCode, response.Header.Get(imageHeader), response.Header.Get(laneHeader)
	result.Location, result.Pod = response.Header.Get("Location"), response.Header.Get(podHeader)
	// A pod has encoded it.
	result.Config, _ = neturl.ParseQuery(response.Header.Get(configHeader))
	return result
}

func (c *Client) call(ctx context.Context, target string) Response {
	connection, err := grpc.NewClient("passthrough:///"+target, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return Response{URL: target, Err: err}
	}
	// The call has ended by then.
	defer func() { _ = connection.Close() }()
	return Call(ctx, connection, c.Header)
}

// Call makes one gRPC call to a pod's health service.
func Call(ctx context.Context, connection *grpc.ClientConn, header http.Header) Response {
	result := Response{URL: connection.Target(), Sent: time.Now()}
	for name := range header {
		ctx = metadata.AppendToOutgoingContext(ctx, name, header.Get(name))
	}
	var answer metadata.MD
	_, result.Err = healthv1.NewHealthClient(connection).Check(ctx, &healthv1.HealthCheckRequest{}, grpc.Header(&answer))
	result.Image, result.Lane = strings.Join(answer.Get(imageHeader), ""), strings.Join(answer.Get(laneHeader), "")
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
	senders := make([]func(context.Context) Response, len(urls))
	for i, url := range urls {
		senders[i] = func(ctx context.Context) Response { return c.Get(ctx, url) }
	}
	return StartLoad(ctx, interval, senders...)
}

// StartLoad calls each function at every interval, whether or not its last call has returned.
func StartLoad(ctx context.Context, interval time.Duration, senders ...func(context.Context) Response) *Load {
	sending, stop := context.WithTimeout(ctx, maxLoad)
	load := &Load{stop: stop}
	slots := make(chan struct{}, maxInFlight)
	load.running.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for sending.Err() == nil {
			for _, send := range senders {
				slots <- struct{}{}
				load.running.Go(func() {
					response := send(context.WithoutCancel(ctx))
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
