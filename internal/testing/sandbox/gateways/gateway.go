package gateways

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/testing/sandbox"
)

// GatewayName is the name of every stand-in's Gateway.
const GatewayName = "edge"

// proxyPods is how many instances a gateway with proxy pods has. Any other has one.
const proxyPods = 2

// Gateway is a running stand-in.
type Gateway struct {
	Product
	// Namespace is that of its Gateway.
	Namespace string
	// Address is the host and port of the Gateway's HTTP listener, or of the sidecar, which takes the Host SERVICE:PORT.
	// TLSAddress is the HTTPS listener's, where gRPC needs one.
	Address, TLSAddress string
	Instances           []*Instance

	box                             *sandbox.Sandbox
	client                          dynamic.Interface
	routeNamespace, systemNamespace string
	host                            string
	http1, h2c                      *http.Transport

	faults  atomic.Pointer[faults]
	newest  atomic.Pointer[config]
	changed chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start installs a gateway and has it serve the routes of one namespace. Its controller has the system namespace.
// Stop it even if Start fails.
func Start(ctx context.Context, box *sandbox.Sandbox, p Product, namespace, system string) (*Gateway, error) {
	g := &Gateway{
		Product: p, Namespace: namespace, box: box, routeNamespace: namespace, systemNamespace: system, host: box.Address(), changed: make(chan struct{}, 1),
		http1: &http.Transport{MaxIdleConnsPerHost: 16}, h2c: &http.Transport{Protocols: new(http.Protocols)},
	}
	g.h2c.Protocols.SetUnencryptedHTTP2(true)
	g.faults.Store(&faults{unresolved: map[string]bool{}})
	g.newest.Store(&config{})
	if p.sharedGateway {
		g.Namespace = system
	}
	ctx, g.stop = context.WithCancel(ctx)
	var err error
	if g.client, err = dynamic.NewForConfig(box.Config); err != nil {
		return g, fmt.Errorf("make a client: %w", err)
	}
	if err := g.startProxies(ctx); err != nil {
		return g, err
	}
	if !p.Mesh {
		if err := g.install(ctx); err != nil {
			return g, err
		}
	}
	return g, g.startController(ctx)
}

// Stop ends the controller and the proxies. Their objects stay.
func (g *Gateway) Stop() {
	g.stop()
	g.running.Wait()
	g.http1.CloseIdleConnections()
	g.h2c.CloseIdleConnections()
}

// DropHeaderMatches has the gateway treat every match on a header as one that it cannot program.
func (g *Gateway) DropHeaderMatches() { g.change(func(f *faults) { f.dropHeaderMatches = true }) }

// Unresolve has the gateway fail to resolve a Service, and say so in the route's status or not.
func (g *Gateway) Unresolve(service string, reported bool) {
	g.change(func(f *faults) { f.unresolved[service] = reported })
}

// Resolve undoes Unresolve.
func (g *Gateway) Resolve(service string) {
	g.change(func(f *faults) { delete(f.unresolved, service) })
}

func (g *Gateway) change(edit func(*faults)) {
	next := *g.faults.Load()
	next.unresolved = maps.Clone(next.unresolved)
	edit(&next)
	g.faults.Store(&next)
	g.wake()
}

// boundPort returns the port on which the proxy pods listen.
func (g *Gateway) boundPort() int {
	if listener, _ := g.box.GatewayPorts(); g.services[0].bindsListenerPort {
		return listener
	}
	return g.box.PodPort()
}

func (g *Gateway) startProxies(ctx context.Context) error {
	plain, secure := g.box.GatewayPorts()
	g.Address = net.JoinHostPort(g.host, strconv.Itoa(plain))
	add := func(name, address string) *Instance {
		g.Instances = append(g.Instances, &Instance{Name: name, Address: address, gateway: g, current: &config{}, latest: &config{}, turns: map[target]int{}})
		return g.Instances[len(g.Instances)-1]
	}
	if !g.HasProxyPods() {
		add("", g.Address)
	}
	for i := 0; g.HasProxyPods() && i < proxyPods; i++ {
		name := fmt.Sprintf("%s/%s-%d", g.namespaceOf(g.services[0]), g.services[0].name, i)
		instance := add(name, net.JoinHostPort(g.box.Address(), strconv.Itoa(g.boundPort())))
		if err := g.serve(ctx, instance.Address, instance, nil); err != nil {
			return err
		}
	}
	// The Gateway's own address leads to each instance in turn, so that one answer there says nothing of the others.
	var turn atomic.Int64
	front := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.Instances[int(turn.Add(1))%len(g.Instances)].ServeHTTP(w, r)
	})
	if err := g.serve(ctx, g.Address, front, nil); err != nil || !g.GRPCNeedsTLS {
		return err
	}
	certificate, err := tls.LoadX509KeyPair(filepath.Join(g.box.Dir, "tls.crt"), filepath.Join(g.box.Dir, "tls.key"))
	if err != nil {
		return fmt.Errorf("load the sandbox's certificate: %w", err)
	}
	g.TLSAddress = net.JoinHostPort(g.host, strconv.Itoa(secure))
	return g.serve(ctx, g.TLSAddress, front, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}})
}

func (g *Gateway) serve(ctx context.Context, address string, handler http.Handler, secure *tls.Config) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("start a proxy: %w", err)
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	// Serve returns when the gateway is stopped.
	g.running.Go(func() { _ = server.Serve(listener) })
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return nil
}
