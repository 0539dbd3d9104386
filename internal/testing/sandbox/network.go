package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// network is a sandbox's own 127.N.0.0/16, and the ports that go with N.
type network struct {
	octet       int
	lock        net.Listener
	hosts, used atomic.Int32
	// pod, http and https are the ports of every pod and every gateway, each on its own address.
	pod, http, https int
	temporal, ui     int
}

// Each N has a block of ports below the ephemeral range, so that neither another
// sandbox nor an outgoing connection takes one between choosing and binding it.
const (
	firstOctet, octets = 100, 100
	firstPort, ports   = 12_000, 100
)

func claimNetwork(ctx context.Context) (*network, error) {
	for _, i := range rand.Perm(octets) {
		n := &network{octet: firstOctet + i}
		lock, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.%d.0.1:%d", n.octet, firstPort+i*ports))
		if err == nil {
			n.lock = lock
			n.hosts.Store(1)
			return n, n.ports(ctx, &n.pod, &n.http, &n.https, &n.temporal, &n.ui)
		}
	}
	return nil, errors.New("no 127.N.0.0/16 is free to listen on; the sandbox needs Linux")
}

func (n *network) release() { _ = n.lock.Close() }

// address returns a loopback address that has not been handed out.
func (n *network) address() string {
	host := n.hosts.Add(1)
	return fmt.Sprintf("127.%d.%d.%d", n.octet, host/250, host%250+1)
}

// port returns a port that has not been handed out, and that nothing listens on.
func (n *network) port(ctx context.Context) (int, error) {
	for used := n.used.Add(1); used < ports; used = n.used.Add(1) {
		port := firstPort + (n.octet-firstOctet)*ports + int(used)
		if listener, err := new(net.ListenConfig).Listen(ctx, "tcp", local(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("the sandbox has run out of ports")
}

func (n *network) ports(ctx context.Context, each ...*int) (err error) {
	for _, port := range each {
		if *port, err = n.port(ctx); err != nil {
			break
		}
	}
	return err
}

func local(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// Address returns a loopback address of this sandbox that nothing uses yet.
func (s *Sandbox) Address() string { return s.network.address() }

// PodPort returns the port on which every pod serves, whatever its Service says.
func (s *Sandbox) PodPort() int { return s.network.pod }
