package xds

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	resourcev3 "github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sluice.dev/sluice/internal/plan/dataplane"
)

// maxNames is how many resources of one type a client may ask for.
const maxNames = 1000

// errDisconnected marks a failure to send, which may come before the server has read why the client left.
var errDisconnected = errors.New("the client has disconnected")

// stream is one client's connection. Each has its own goroutine, so a slow client holds up no other.
type stream struct {
	*Server
	node  node
	wakes chan struct{}

	mu sync.Mutex
	// mesh is empty until the client's is known.
	mesh          string
	subscriptions map[string]*subscription
	// namespaces are those that the client has asked about.
	namespaces map[string]bool
	// listens is true once the client has asked for a listener.
	listens bool
	// enrolled names the routes that enrol last handled, and enrolments holds their channels by listener name.
	enrolled   []string
	enrolments map[string]enrolment
	responses  int
}

// StreamAggregatedResources serves one client.
func (s *Server) StreamAggregatedResources(ads discoveryv3.AggregatedDiscoveryService_StreamAggregatedResourcesServer) error {
	return s.catchPanic(func() error { return s.serveClient(ads) })
}

// catchPanic turns a panic into an error, which ends one client's stream and not the worker.
func (s *Server) catchPanic(work func() error) (err error) {
	if caught := s.cache.Panics.Catch("xDS client", "", func() { err = work() }); caught != nil {
		return status.Error(codes.Internal, caught.Error())
	}
	return err
}

func (s *Server) serveClient(ads discoveryv3.AggregatedDiscoveryService_StreamAggregatedResourcesServer) error {
	ctx := ads.Context()
	request, err := ads.Recv()
	if err != nil {
		return err
	}
	c := &stream{Server: s, wakes: make(chan struct{}, 1), enrolments: map[string]enrolment{}, subscriptions: map[string]*subscription{}, namespaces: map[string]bool{}}
	c.node, err = identify(ctx, request.GetNode().GetId())
	if err != nil {
		return err
	}
	for _, typeURL := range typeURLs {
		c.subscriptions[typeURL] = &subscription{}
	}
	err = c.serve(ads, request)
	// If the server is the one that ends the stream, the client keeps its routes and must hear the reason at once.
	byServer := ctx.Err() == nil && !errors.Is(err, errDisconnected)
	c.forgetClosed(ctx, !byServer && closedByClient(ctx))
	return err
}

func (c *stream) serve(ads discoveryv3.AggregatedDiscoveryService_StreamAggregatedResourcesServer, request *discoveryv3.DiscoveryRequest) error {
	ctx := ads.Context()
	defer c.join(c)()
	ended := make(chan error, 1)
	go func() {
		var err error
		for err == nil {
			err = c.catchPanic(func() error { return c.handleRequest(request) })
			if err == nil {
				request, err = ads.Recv()
			}
		}
		ended <- err
	}()
	dataplaneTimeout := time.After(enrolTimeout)
	for {
		select {
		case err := <-ended:
			return err
		case <-c.wakes:
		case <-dataplaneTimeout:
			dataplaneTimeout = nil
		}
		c.forgetClosed(ctx, false)
		if err := c.enrol(ctx, dataplaneTimeout != nil); err != nil {
			c.log.Warn("Refusing an xDS client, which will try again", zap.String("client", c.node.name), zap.Error(err))
			return status.Error(codes.Unavailable, "this server cannot record the subscription, or cannot check that its routes are up to date; try again")
		}
		for _, typeURL := range typeURLs {
			if response := c.respond(typeURL); response != nil {
				if err := ads.Send(response); err != nil {
					return fmt.Errorf("%w: %w", errDisconnected, err)
				}
			}
		}
	}
}

func (c *stream) wake() { signal(c.wakes) }

func (c *stream) handleRequest(request *discoveryv3.DiscoveryRequest) error {
	if len(request.GetResourceNames()) > maxNames {
		return status.Errorf(codes.ResourceExhausted, "a client may ask for at most %d resources of one type", maxNames)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if sub := c.subscriptions[request.GetTypeUrl()]; sub != nil {
		sub.handleRequest(request)
		c.listens = c.listens || len(c.subscriptions[resourcev3.ListenerType].names) > 0
		clear(c.namespaces)
		for _, sub := range c.subscriptions {
			for _, name := range sub.names {
				target, _ := dataplane.ParseTarget(name, c.node.namespace)
				c.namespaces[target.Namespace] = true
			}
		}
	}
	c.wake()
	signal(c.acks)
	return nil
}

func (c *stream) follows(namespace string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.namespaces[namespace]
}

// listenerNames returns the names by which the client has dialled a Service. The caller holds the lock.
func (c *stream) listenerNames(target dataplane.Target) []string {
	names := slices.DeleteFunc(slices.Clone(c.subscriptions[resourcev3.ListenerType].names), func(name string) bool {
		listener, _ := dataplane.ParseTarget(name, c.node.namespace)
		return listener.NamespacedName != target.NamespacedName
	})
	if !c.listens {
		return []string{target.String()}
	}
	return names
}

// stillSubscribes reports whether the client still subscribes to a name that listenerNames has returned. The caller holds the lock.
func (c *stream) stillSubscribes(name string) bool {
	if c.listens {
		return c.subscriptions[resourcev3.ListenerType].wants(name)
	}
	return slices.ContainsFunc(c.subscriptions[resourcev3.RouteType].names, func(route string) bool {
		target, _ := dataplane.ParseTarget(route, c.node.namespace)
		return target.String() == name
	})
}

func (c *stream) respond(typeURL string) *discoveryv3.DiscoveryResponse {
	c.mu.Lock()
	defer c.mu.Unlock()
	sub, resources := c.subscriptions[typeURL], map[string]*resource{}
	// A route is served only after enrol has handled it. A request for a new one has woken the stream, so it is served in the
	// next round.
	if c.mesh == "" || (typeURL == resourcev3.RouteType && !slices.Equal(sub.names, c.enrolled)) {
		return nil
	}
	for _, name := range sub.names {
		if target, ok := dataplane.ParseTarget(name, c.node.namespace); ok {
			if found := c.catalog(target.Namespace).resource(resourceKey{typeURL, name, c.mesh, target}); found != nil {
				resources[name] = found
			}
		}
	}
	response := sub.respond(resources, strconv.Itoa(c.responses+1))
	if response != nil {
		c.responses++
		response.TypeUrl = typeURL
	}
	return response
}

// ackState reports whether the client has acknowledged the catalog's version of a route, and of every cluster and endpoint
// set that the route uses. If not, it returns the client's reason, if any. The caller holds the lock.
func (c *stream) ackState(from *catalog, name string, target dataplane.Target) (current bool, rejection string) {
	routes := from.resource(resourceKey{resourcev3.RouteType, name, c.mesh, target})
	current, rejection = c.subscriptions[resourcev3.RouteType].has(name, routes)
	for _, cluster := range routes.clusters {
		backend, _ := dataplane.ParseTarget(cluster, "")
		for _, typeURL := range []string{resourcev3.ClusterType, resourcev3.EndpointType} {
			acked, why := c.subscriptions[typeURL].has(cluster, from.resource(resourceKey{typeURL, cluster, c.mesh, backend}))
			current = current && acked
			if rejection == "" {
				rejection = why
			}
		}
	}
	return current, rejection
}
