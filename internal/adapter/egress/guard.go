// Package egress decides where the worker may connect. Every request of a check, a notification,
// a probe, a push or the revision hook is dialled here. The decision is made on the address that
// a name has resolved to, so neither DNS nor a redirect gets round it.
package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"syscall"
)

// Purpose is what a connection is for, which decides where it may go by default.
type Purpose int

const (
	// UserRequest is an HTTP check or a notification. It reaches public addresses, and the Services of its namespace.
	UserRequest Purpose = iota
	// Query is a Prometheus query. It reaches anything but the worker itself and link-local addresses.
	Query
	// Infrastructure is a probe, a push or the revision hook. It reaches anything but link-local addresses, whatever the policy.
	Infrastructure
)

// Place is where an address leads, as seen from one namespace.
type Place int

const (
	// Outside is an address of which the cluster knows nothing.
	Outside Place = iota
	// OwnService is a port of one of the namespace's Services, which leads to the namespace's pods alone.
	OwnService
	// NoSelector is one of its Services whose endpoints are written by hand.
	NoSelector
	// StrayEndpoint is one of its Services with an endpoint that is none of its pods.
	StrayEndpoint
	// Inside is any other address of a Service, a pod or a node.
	Inside
)

// AddressBook knows the addresses of a Kubernetes cluster.
type AddressBook interface {
	Locate(namespace string, address netip.AddrPort) Place
}

// Refusal is the error of a connection that is not allowed. It never names the host, which may be part of a secret.
type Refusal struct {
	Reason string
	// Transient is true when the cause may be no more than a cache that lags.
	Transient bool
}

func (r Refusal) Error() string { return r.Reason }

// Guard dials the connections that are allowed.
type Guard struct {
	Purpose Purpose
	Policy  Policy
	// Namespace is that of the object which asks for the request. Infrastructure needs neither it nor Addresses.
	Namespace string
	Addresses AddressBook
}

// DialContext is for an http.Transport.
func (g Guard) DialContext(ctx context.Context, network, target string) (net.Conn, error) {
	// A name that is not allowed is not even resolved.
	if err := g.CheckName(target); err != nil {
		return nil, err
	}
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error { return g.CheckAddress(target, resolved) }}
	return dialer.DialContext(ctx, network, target)
}

// CheckName judges a target, HOST:PORT, before its name is resolved.
func (g Guard) CheckName(target string) error {
	host, port, _ := net.SplitHostPort(target)
	if g.Purpose != Infrastructure && len(g.Policy.Hosts) > 0 && !listsName(g.Policy.Hosts, host, port) {
		return Refusal{Reason: "the host is not among the worker's --outbound-hosts; its operator can add it there (outbound.hosts in the chart)"}
	}
	return nil
}

// CheckAddress judges an IP address and port that a target has resolved to. The target must have passed CheckName.
func (g Guard) CheckAddress(target, resolved string) error {
	address, err := netip.ParseAddrPort(resolved)
	if err != nil {
		return Refusal{Reason: "the host has no IP address; correct it"}
	}
	address = netip.AddrPortFrom(address.Addr().Unmap().WithZone(""), address.Port())
	switch linkLocal := metadata.contain(destination(address.Addr())); {
	case linkLocal && g.Purpose == Infrastructure:
		return Refusal{Reason: "the address is link-local or a metadata service's, which Sluice does not dial; use another"}
	case linkLocal && !g.Policy.AllowLinkLocal:
		return Refusal{Reason: "the address is link-local or a metadata service's; the worker's operator can allow those with --outbound-allow-link-local"}
	case linkLocal, g.Purpose == Infrastructure, len(g.Policy.Hosts) > 0, g.Policy.Adds(target, address.String()):
		return nil
	default:
		return g.checkDefaults(address)
	}
}

func (g Guard) checkDefaults(address netip.AddrPort) error {
	refuse := func(transient bool, format string, args ...any) error {
		return Refusal{fmt.Sprintf(format, args...) + "; the worker's operator can allow it with --outbound-extra-hosts (outbound.extraHosts in the chart)", transient}
	}
	ip := destination(address.Addr())
	if g.Purpose == Query {
		if local.contain(ip) {
			return refuse(false, "the address is a loopback address")
		}
		return nil
	}
	place := g.Addresses.Locate(g.Namespace, address)
	// A NAT64 or 6to4 address may lead into the cluster. It need not lead to the Service that has the same IPv4 address, so it
	// never counts as OwnService.
	if place == Outside && ip != address.Addr() && g.Addresses.Locate(g.Namespace, netip.AddrPortFrom(ip, address.Port())) != Outside {
		place = Inside
	}
	switch {
	case place == OwnService, place == Outside && public(ip):
		return nil
	case place == NoSelector:
		return refuse(false, "the Service has no selector, so its endpoints could be anywhere")
	case place == StrayEndpoint:
		return refuse(true, "the Service has an endpoint that is not a pod of namespace %s", g.Namespace)
	case place == Inside:
		return refuse(false, "the address is inside the cluster, and is not a port of a Service in namespace %s", g.Namespace)
	default:
		return refuse(false, "the address is neither public nor that of a Service in namespace %s", g.Namespace)
	}
}
