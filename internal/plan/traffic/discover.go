package traffic

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/profile"
)

// matchStrength is how surely a Service belongs to a Gateway, from the weakest sign to the strongest.
type matchStrength int

const (
	noMatch matchStrength = iota
	// productLabel: it has the labels of the gateway's product, which may be installed more than once.
	productLabel
	// sameAddress: it has one of the Gateway's addresses, which several Services may share.
	sameAddress
	labelAndAddress
	// namesGateway: its labels name the Gateway, or the Gateway names it.
	namesGateway
)

// Finder picks the Services in front of a Gateway's proxies, where no GatewayProxy names them.
type Finder struct {
	gateway   *gatewayv1.Gateway
	published []string
	searches  []profile.Search
	// istio is set for a Gateway of Istio's own kind, which selects its pods.
	istio *istio.Gateway
}

// NewFinder returns the Finder of a Gateway.
func NewFinder(gateway *gatewayv1.Gateway, p profile.Profile) Finder {
	f := Finder{gateway: gateway, published: strings.Split(gateway.Annotations[p.PublishedIn], ",")}
	fill := map[string]string{profile.GatewayName: gateway.Name, profile.GatewayNamespace: gateway.Namespace, profile.GatewayClass: string(gateway.Spec.GatewayClassName)}
	for _, search := range p.Searches() {
		filled := map[string]string{}
		for key, value := range search.Labels {
			filled[key] = cmp.Or(fill[value], value)
		}
		search.Labels = filled
		f.searches = append(f.searches, search)
	}
	return f
}

// NewIstioFinder returns the Finder of one of Istio's own Gateways.
func NewIstioFinder(gateway *istio.Gateway) Finder {
	return Finder{gateway: &gateway.Gateway, istio: gateway}
}

// IngressController describes the controller of an Ingress with some addresses as a Gateway, and returns its Finder.
func IngressController(addresses []string) (Gateway, Finder) {
	gateway := &gatewayv1.Gateway{Spec: gatewayv1.GatewaySpec{Listeners: []gatewayv1.Listener{
		{Protocol: gatewayv1.HTTPProtocolType, Port: 80}, {Protocol: gatewayv1.HTTPSProtocolType, Port: 443},
	}}}
	for _, address := range addresses {
		gateway.Status.Addresses = append(gateway.Status.Addresses, gatewayv1.GatewayStatusAddress{Value: address})
	}
	return Gateway{Gateway: gateway, Profile: profile.IngressNginx}, Finder{gateway: gateway, searches: profile.IngressNginx.Services}
}

// MayFront reports whether a Service may lead to the Gateway's proxies. Choose must be given every Service that does.
func (f Finder) MayFront(service *corev1.Service) bool { return f.strengthOf(service) != noMatch }

// Choose returns the Services that lead to the proxies. It returns none rather than guess between two sets of pods.
func (f Finder) Choose(candidates []Endpoints) []Endpoints {
	best := noMatch
	var chosen []Endpoints
	for _, candidate := range candidates {
		switch found := f.strengthOf(candidate.Service); {
		case !f.servesListener(candidate):
		case found > best:
			best, chosen = found, []Endpoints{candidate}
		case found == best:
			chosen = append(chosen, candidate)
		}
	}
	otherPods := func(e Endpoints) bool {
		first := chosen[0].Service
		return e.Service.Namespace != first.Namespace || !labels.Equals(e.Service.Spec.Selector, first.Spec.Selector)
	}
	if best != namesGateway && slices.ContainsFunc(chosen, otherPods) {
		return nil
	}
	return chosen
}

func (f Finder) strengthOf(service *corev1.Service) matchStrength {
	if slices.Contains(f.published, service.Namespace+"/"+service.Name) || (f.istio != nil && f.istio.Fronts(service)) {
		return namesGateway
	}
	found := noMatch
	for _, search := range f.searches {
		switch {
		case !search.Anywhere && service.Namespace != f.gateway.Namespace:
		case !labels.ValidatedSetSelector(search.Labels).Matches(labels.Set(service.Labels)):
		case search.Shared:
			found = productLabel
		default:
			return namesGateway
		}
	}
	if !slices.ContainsFunc(f.gateway.Status.Addresses, func(a gatewayv1.GatewayStatusAddress) bool { return hasAddress(service, a.Value) }) {
		return found
	}
	if found == productLabel {
		return labelAndAddress
	}
	return sameAddress
}

// hasAddress reports whether a Service has one of the Gateway's addresses. It ignores spec.externalIPs, because anybody
// who may write a Service can set that to any address.
func hasAddress(service *corev1.Service, address string) bool {
	return slices.Contains(service.Spec.ClusterIPs, address) || strings.HasPrefix(address+".", service.Name+"."+service.Namespace+".svc.") ||
		slices.ContainsFunc(service.Status.LoadBalancer.Ingress, func(in corev1.LoadBalancerIngress) bool { return in.IP == address || in.Hostname == address })
}

// servesListener reports whether a Service exposes one of the Gateway's listeners. The Services of a control plane, an
// admin API or metrics do not.
func (f Finder) servesListener(e Endpoints) bool {
	var ports []int32
	for _, port := range e.Service.Spec.Ports {
		if slices.Contains(profile.ControlPorts, port.Name) {
			return false
		}
		ports = append(ports, port.Port, port.TargetPort.IntVal)
		for _, slice := range e.Slices {
			if target, found := e.targetPort(slice, port.Port); found {
				ports = append(ports, target)
			}
		}
	}
	return slices.ContainsFunc(f.gateway.Spec.Listeners, func(l gatewayv1.Listener) bool { return speaksHTTP(l) && slices.Contains(ports, l.Port) })
}
