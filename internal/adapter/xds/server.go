// Package xds serves Services and their splits to proxyless gRPC clients, straight
// from the cache, and reports who has acknowledged what.
//
// It uses go-control-plane's API but not its snapshot cache, which keeps one version for a
// node and sends a refused one again. Confirmation needs each stream's ACK of each resource.
package xds

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/workload"
)

// coalesce is the least time between two pushes, and between two reports.
const coalesce = 20 * time.Millisecond

// Config is how a Server runs.
type Config struct {
	Listen
	// Reporter is unique to this process, and Namespace is where its report goes.
	Reporter, Namespace string
	// StaleAfter is how long a report counts without being written again.
	StaleAfter time.Duration
}

// Server is one replica's xDS server.
type Server struct {
	discoveryv3.UnimplementedAggregatedDiscoveryServiceServer
	config Config
	client *kube.Client
	cache  *kube.Cache
	log    *zap.Logger
	// changes is ready when there may be something to push, and acks when there may be something to report.
	changes, acks chan struct{}
	// stopped is closed when Serve returns.
	stopped chan struct{}

	mu      sync.Mutex
	streams map[*stream]bool
	// catalogs holds the namespaces that have been read since they changed, and changed those to push.
	catalogs map[string]*catalog
	changed  map[string]bool
}

// New returns a Server that follows the cache.
func New(config Config, client *kube.Client, cache *kube.Cache, log *zap.Logger) (*Server, error) {
	s := &Server{
		config: config, client: client, cache: cache, log: log, changes: make(chan struct{}, 1), acks: make(chan struct{}, 1),
		streams: map[*stream]bool{}, catalogs: map[string]*catalog{}, changed: map[string]bool{}, stopped: make(chan struct{}),
	}
	return s, cache.OnChange(s.onChange)
}

// Serve runs until the context ends. The cache must have synced first, because a client takes a missing listener to be deleted.
func (s *Server) Serve(ctx context.Context) error {
	defer close(s.stopped)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.Address)
	if err != nil {
		return fmt.Errorf("serve xDS; choose another --xds-address: %w", err)
	}
	server := grpc.NewServer(s.config.serverOptions()...)
	discoveryv3.RegisterAggregatedDiscoveryServiceServer(server, s)
	s.log.Info("Serving xDS", zap.Stringer("address", listener.Addr()), zap.Bool("mutualTLS", s.config.CertFile != ""))

	running, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { s.push(running) })
	background.Go(func() { s.publish(running) })
	context.AfterFunc(running, server.Stop)
	err = server.Serve(listener)
	stop()
	background.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("serve xDS: %w", err)
}

func (l Listen) serverOptions() []grpc.ServerOption {
	transport := insecure.NewCredentials()
	if l.CertFile != "" {
		transport = l.credentials()
	}
	return []grpc.ServerOption{
		grpc.Creds(followFrames{transport}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second, Timeout: 10 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
		grpc.MaxRecvMsgSize(1 << 20), grpc.MaxConcurrentStreams(100),
	}
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (s *Server) onChange(object metav1.Object) {
	switch object := object.(type) {
	case *v1alpha1.Dataplane, *v1alpha1.TrafficRouting, *corev1.Service:
	case *workload.Pod:
		if len(object.Annotations) == 0 {
			return
		}
	default:
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.catalogs, object.GetNamespace())
	s.changed[object.GetNamespace()] = true
	signal(s.changes)
}

func (s *Server) push(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.changes:
		}
		s.mu.Lock()
		changed := slices.Collect(maps.Keys(s.changed))
		clear(s.changed)
		s.mu.Unlock()
		for _, c := range s.connected() {
			if slices.Contains(changed, c.node.namespace) || slices.ContainsFunc(changed, c.follows) {
				c.wake()
			}
		}
		signal(s.acks)
		time.Sleep(coalesce)
	}
}

func (s *Server) catalog(namespace string) *catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.catalogs[namespace]; c != nil {
		return c
	}
	c, err := readCatalog(context.Background(), s.cache.View, namespace)
	if err != nil {
		s.log.Error("Cannot read the cache", zap.Error(err))
	} else if len(c.services) > 0 {
		s.catalogs[namespace] = c
	}
	return c
}

func (s *Server) dropCatalog(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.catalogs, namespace)
}

func (s *Server) join(c *stream) (leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[c] = true
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.streams, c)
		signal(s.acks)
	}
}

func (s *Server) connected() []*stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.streams))
}
