package kube

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/internal/adapter/egress"
	"sluice.dev/sluice/internal/plan/dataplane"
	"sluice.dev/sluice/internal/plan/workload"
)

// hasRanges finds the Nodes and ServiceCIDRs. They cover the namespaces that the worker does not watch too.
const hasRanges IndexKey = "has ranges"

// at finds the Services and Pods that have an IP address.
func at(addresses ...string) (keys []IndexKey) {
	for _, address := range addresses {
		if ip, err := netip.ParseAddr(address); err == nil {
			keys = append(keys, IndexKey("at "+ip.String()))
		}
	}
	return keys
}

// Locate says where an address leads, as seen from a namespace.
func (c *Cache) Locate(namespace string, address netip.AddrPort) egress.Place {
	ip, port := address.Addr().String(), int32(address.Port())
	services := Find(c, c.Services, at(ip)...)
	for _, service := range services {
		if service.Namespace == namespace && slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port }) {
			return c.placeOf(service)
		}
	}
	if c.runsPodAt(namespace, ip) && c.listsHeadless(namespace, ip, port) {
		return egress.OwnService
	}
	covers := func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && prefix.Contains(address.Addr())
	}
	if len(services) > 0 || len(Find(c, c.Pods, at(ip)...)) > 0 ||
		slices.ContainsFunc(Find(c, c.Nodes, hasRanges), func(n *dataplane.Node) bool { return slices.ContainsFunc(n.Ranges, covers) }) ||
		slices.ContainsFunc(Find(c, c.ServiceCIDRs, hasRanges), func(s *networkingv1.ServiceCIDR) bool { return slices.ContainsFunc(s.Spec.CIDRs, covers) }) {
		return egress.Inside
	}
	return egress.Outside
}

// placeOf looks at the endpoints even where there is a selector, since an EndpointSlice can be added to any Service by hand.
func (c *Cache) placeOf(service *corev1.Service) egress.Place {
	if len(service.Spec.Selector) == 0 {
		return egress.NoSelector
	}
	for _, slice := range Find(c, c.Slices, labelKeys("", service.Namespace, labels.Set{discoveryv1.LabelServiceName: service.Name})...) {
		for _, endpoint := range slice.Endpoints {
			idle := !ptr.Deref(endpoint.Conditions.Ready, true) && !ptr.Deref(endpoint.Conditions.Serving, true)
			if !idle && slices.ContainsFunc(endpoint.Addresses, func(ip string) bool { return !c.runsPodAt(service.Namespace, ip) }) {
				return egress.StrayEndpoint
			}
		}
	}
	return egress.OwnService
}

func (c *Cache) runsPodAt(namespace, ip string) bool {
	return slices.ContainsFunc(Find(c, c.Pods, at(ip)...), func(pod *workload.Pod) bool { return pod.Namespace == namespace })
}

// listsHeadless reports whether an address and port are an endpoint of one of a namespace's headless Services.
func (c *Cache) listsHeadless(namespace, ip string, port int32) bool {
	for _, service := range Find(c, c.Services, headlessIn(namespace)) {
		for _, slice := range Find(c, c.Slices, labelKeys("", namespace, labels.Set{discoveryv1.LabelServiceName: service.Name})...) {
			// A headless Service need not name any port.
			hasPort := len(slice.Ports) == 0 || slices.ContainsFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Port, port) == port })
			if hasPort && slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return slices.Contains(e.Addresses, ip) }) {
				return true
			}
		}
	}
	return false
}

func headlessIn(namespace string) IndexKey { return IndexKey("headless in " + namespace) }
