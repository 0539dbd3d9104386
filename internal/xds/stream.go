package xds

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	resourcev3 "github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/dataplane"
)

const (
	// maxNames is how many resources of one type a client may ask for.
	maxNames = 1000
	// enrolTimeout is how long a client waits for its Pod's Dataplane, and then for a write to it.
	enrolTimeout = 5 * time.Second
)

// stream is one client's connection. Each has its own goroutine, so a slow client holds up no other.
type stream struct {
	*Server
	node  node
	wakes chan struct{}
	// recorded holds the subscriptions that this stream has written, which the cache may not show yet.
	recorded map[string]types.UID

	mu sync.Mutex
	// mesh is empty until the client's is known.
	mesh          string
	subscriptions map[string]*subscription
	// namespaces are those that the client has asked about.
	namespaces map[string]bool
	// enrolled names the routes that enrol has last seen to.
	enrolled  []string
	responses int
}

// StreamAggregatedResources serves one client.
func (s *Server) StreamAggregatedResources(ads discoveryv3.AggregatedDiscoveryService_StreamAggregatedResourcesServer) error {
	return s.contain(func() error { return s.serveClient(ads) })
}

// contain turns a panic into an error, which ends one client's stream and not the worker.
func (s *Server) contain(work func() error) (err error) {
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
	c := &stream{Server: s, wakes: make(chan struct{}, 1), recorded: map[string]types.UID{}, subscriptions: map[string]*subscription{}, namespaces: map[string]bool{}}
	if c.node, err = identify(ctx, request.GetNode().GetId()); err != nil {
		return err
	}
	for _, typeURL := range typeURLs {
		c.subscriptions[typeURL] = &subscription{}
	}
	defer s.join(c)()
	ended := make(chan error, 1)
	go func() {
		var err error
		for err == nil {
			if err = s.contain(func() error { return c.hear(request) }); err == nil {
				request, err = ads.Recv()
			}
		}
		ended <- err
	}()
	patience := time.After(enrolTimeout)
	for {
		select {
		case err := <-ended:
			return err
		case <-c.wakes:
		case <-patience:
			patience = nil
		}
		if err := c.enrol(ctx, patience != nil); err != nil {
			s.log.Warn("Turning a client away", zap.Error(err))
			return status.Error(codes.Unavailable, "this server cannot record the subscription; try again")
		}
		for _, typeURL := range typeURLs {
			if response := c.respond(typeURL); response != nil {
				if err := ads.Send(response); err != nil {
					return err
				}
			}
		}
	}
}

func (c *stream) wake() { signal(c.wakes) }

func (c *stream) hear(request *discoveryv3.DiscoveryRequest) error {
	if len(request.GetResourceNames()) > maxNames {
		return status.Errorf(codes.ResourceExhausted, "a client may ask for %d resources of one type", maxNames)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if sub := c.subscriptions[request.GetTypeUrl()]; sub != nil {
		sub.hear(request)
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

// dialled returns the names by which the client has dialled a Service. The caller holds the lock.
func (c *stream) dialled(target dataplane.Target) []string {
	names := slices.DeleteFunc(slices.Clone(c.subscriptions[resourcev3.ListenerType].names), func(name string) bool {
		listener, _ := dataplane.ParseTarget(name, c.node.namespace)
		return listener.NamespacedName != target.NamespacedName
	})
	if len(names) == 0 {
		return []string{target.String()}
	}
	return names
}

// enrol finds the client's mesh, and writes what it subscribes to into its Dataplane before
// it is served, so that it is still expected when this replica has died.
func (c *stream) enrol(ctx context.Context, mayWait bool) error {
	// The cache does no I/O, and gives nil for what it lacks.
	own, _ := c.cache.Dataplanes.Get(ctx, c.node.namespace, c.node.pod)
	pod, _ := c.cache.Pods.Get(ctx, c.node.namespace, c.node.pod)
	namespace, _ := c.cache.Namespaces.Get(ctx, "", c.node.namespace)
	missing := map[string]v1alpha1.Subscription{}
	c.mu.Lock()
	c.enrolled = c.subscriptions[resourcev3.RouteType].names
	switch {
	case own != nil:
		c.mesh = own.Mesh
		for _, name := range c.enrolled {
			target, ok := dataplane.ParseTarget(name, c.node.namespace)
			service := target.NamespacedName.String()
			for _, dialled := range c.dialled(target) {
				if _, stored := own.Status.Subscriptions[service][dialled]; ok && !stored && c.recorded[dialled] != own.UID && c.catalog(target.Namespace).services[target.Name] != nil {
					if missing[service] == nil {
						missing[service] = v1alpha1.Subscription{}
					}
					missing[service][dialled], c.recorded[dialled] = metav1.Now(), own.UID
				}
			}
		}
	case c.mesh == "" && (!mayWait || !dataplane.Awaited(pod)):
		c.mesh = dataplane.MeshOf(pod, namespace)
	}
	c.mu.Unlock()
	if len(missing) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, enrolTimeout)
	defer cancel()
	// Keys are only ever added, so this write needs no fence.
	unfenced := &metav1.ObjectMeta{Namespace: own.Namespace, Name: own.Name}
	return c.client.Do(ctx, change.PatchStatus(change.Dataplane, unfenced, change.Fields{"subscriptions": missing}, "record a subscription"))
}

func (c *stream) respond(typeURL string) *discoveryv3.DiscoveryResponse {
	c.mu.Lock()
	defer c.mu.Unlock()
	sub, resources := c.subscriptions[typeURL], map[string]*resource{}
	// A route that has been asked for since enrol has woken the stream again.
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

// standing says whether the client has acknowledged a route, and every cluster and endpoint set that it
// uses, as a catalog has them. If not, it gives the client's reason, if any. The caller holds the lock.
func (c *stream) standing(from *catalog, name string, target dataplane.Target) (current bool, rejection string) {
	routes := from.resource(resourceKey{resourcev3.RouteType, name, c.mesh, target})
	current, rejection = c.subscriptions[resourcev3.RouteType].has(name, routes)
	for _, cluster := range routes.clusters {
		backend, _ := dataplane.ParseTarget(cluster, "")
		for _, typeURL := range []string{resourcev3.ClusterType, resourcev3.EndpointType} {
			acked, why := c.subscriptions[typeURL].has(cluster, from.resource(resourceKey{typeURL, cluster, c.mesh, backend}))
			if current = current && acked; rejection == "" {
				rejection = why
			}
		}
	}
	return current, rejection
}
