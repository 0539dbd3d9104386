package traffic

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/profile"
)

// Gateway is a Gateway, with all that is known about its instances.
type Gateway struct {
	*gatewayv1.Gateway
	Profile profile.Profile
	// Proxies are the GatewayProxies that name it.
	Proxies []*v1alpha1.GatewayProxy
	// Services are the ones that the GatewayProxies name. If there is no GatewayProxy, they are the ones that a Finder has chosen.
	Services []Endpoints
	// Answered is true if it has answered the probe of any TrafficRouting.
	Answered bool
}

// Endpoints is a Service and its EndpointSlices.
type Endpoints struct {
	Service *corev1.Service
	Slices  []*discoveryv1.EndpointSlice
}

// Ready returns the address of each ready endpoint behind one of the Service's ports. Port 0 means the first port.
func (e Endpoints) Ready(servicePort int32) []string {
	var addresses []string
	for _, slice := range e.Slices {
		port, found := e.targetPort(slice, servicePort)
		for _, endpoint := range slice.Endpoints {
			if found && len(endpoint.Addresses) > 0 && ptr.Deref(endpoint.Conditions.Ready, true) {
				addresses = append(addresses, join(endpoint.Addresses[0], port))
			}
		}
	}
	slices.Sort(addresses)
	return addresses
}

func (e Endpoints) targetPort(slice *discoveryv1.EndpointSlice, servicePort int32) (int32, bool) {
	for _, port := range e.Service.Spec.Ports {
		for _, target := range slice.Ports {
			if (port.Port == servicePort || servicePort == 0) && port.Protocol != corev1.ProtocolUDP && ptr.Deref(target.Name, "") == port.Name && target.Port != nil {
				return *target.Port, true
			}
		}
	}
	return 0, false
}

// AddressOnly reports whether the proxies can be asked only together, at the Gateway's address.
func (g Gateway) AddressOnly() bool { return g.Profile.AddressOnly && len(g.Proxies) == 0 }

// Instance is one proxy behind a Gateway.
type Instance struct {
	Name  string
	Ready bool
	// address gives where to dial for a listener's port.
	address func(listener int32) string
}

// Instances lists a Gateway's proxies. It returns false when they cannot be
// listed, which is not the same as there being none.
func (g Gateway) Instances() (_ []Instance, listable bool) {
	if g.AddressOnly() {
		if len(g.Status.Addresses) == 0 {
			return nil, false
		}
		return []Instance{staticInstance(g.Status.Addresses[0].Value)}, true
	}
	found := map[string]Instance{}
	named := len(g.Proxies) > 0
	for _, proxy := range g.Proxies {
		for _, address := range proxy.Spec.Instances.Addresses {
			found[string(address)] = staticInstance(string(address))
		}
	}
	listable = named || len(g.Services) > 0
	dummies := false
	for _, service := range g.Services {
		for _, slice := range slices.SortedFunc(slices.Values(service.Slices), func(a, b *discoveryv1.EndpointSlice) int {
			return cmp.Or(cmp.Compare(a.AddressType, b.AddressType), cmp.Compare(a.Name, b.Name))
		}) {
			for _, endpoint := range slice.Endpoints {
				isPod := endpoint.TargetRef != nil && endpoint.TargetRef.Kind == "Pod"
				// An endpoint that is no pod may be made up, as Cilium's is, and must never be dialled.
				if len(endpoint.Addresses) == 0 || (!isPod && !named) {
					dummies = true
					continue
				}
				next := endpointInstance(service, slice, endpoint)
				if _, dualStack := found[next.Name]; !dualStack {
					found[next.Name] = next
				}
			}
		}
	}
	if dummies && !named && len(found) == 0 {
		return nil, false
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Instance) int { return cmp.Compare(a.Name, b.Name) }), listable
}

func staticInstance(address string) Instance {
	return Instance{Name: address, Ready: true, address: func(listener int32) string {
		if _, _, err := net.SplitHostPort(address); err == nil {
			return address
		}
		if len(address) > 2 && address[0] == '[' {
			return join(address[1:len(address)-1], listener)
		}
		return join(address, listener)
	}}
}

func endpointInstance(service Endpoints, slice *discoveryv1.EndpointSlice, endpoint discoveryv1.Endpoint) Instance {
	host := endpoint.Addresses[0]
	name := host
	if ref := endpoint.TargetRef; ref != nil && ref.Kind == "Pod" {
		name = cmp.Or(ref.Namespace, slice.Namespace) + "/" + ref.Name
	}
	return Instance{Name: name, Ready: ptr.Deref(endpoint.Conditions.Ready, true), address: func(listener int32) string {
		// Most gateways expose the listener's port on their Service and bind another.
		// Traefik binds the listener's port and exposes another.
		if port, found := service.targetPort(slice, listener); found {
			return join(host, port)
		}
		return join(host, listener)
	}}
}

func join(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// Address returns where the instance is dialled for a listener's port.
func (i Instance) Address(listener int32) string { return i.address(listener) }

// FrontAddress returns where a client outside the cluster dials a listener. The Gateway must have an address.
func (g Gateway) FrontAddress(listener int32) string {
	for _, service := range g.Services {
		for _, port := range service.Service.Spec.Ports {
			// Traefik's listeners name the ports that it binds, and its Service exposes others.
			if port.Port != listener && slices.ContainsFunc(service.Slices, func(slice *discoveryv1.EndpointSlice) bool {
				target, _ := service.targetPort(slice, port.Port)
				return target == listener
			}) {
				return join(g.Status.Addresses[0].Value, port.Port)
			}
		}
	}
	return join(g.Status.Addresses[0].Value, listener)
}

// Host returns where the instance is dialled, without a port.
func (i Instance) Host() string {
	host, _, _ := net.SplitHostPort(i.address(0))
	return host
}

// BoundPort returns the port that the instances bind for a listener's.
func (g Gateway) BoundPort(listener int32) int {
	for _, service := range g.Services {
		for _, slice := range service.Slices {
			if port, found := service.targetPort(slice, listener); found {
				return int(port)
			}
		}
	}
	return int(listener)
}

// SeveralHTTPPorts reports whether the HTTP listeners use more than one port. Routes must then match on the port too.
func (g Gateway) SeveralHTTPPorts() bool {
	ports := map[int32]bool{}
	for _, listener := range g.Spec.Listeners {
		if listener.Protocol == gatewayv1.HTTPProtocolType {
			ports[listener.Port] = true
		}
	}
	return len(ports) > 1
}

// AmbiguousAddress returns an address that names a single port although the Gateway has several HTTP ports, or "" if there is none.
func (g Gateway) AmbiguousAddress() string {
	for _, proxy := range g.Proxies {
		for _, address := range proxy.Spec.Instances.Addresses {
			if _, _, err := net.SplitHostPort(string(address)); err == nil && g.SeveralHTTPPorts() {
				return string(address)
			}
		}
	}
	return ""
}
