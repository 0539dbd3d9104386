package sim

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// A Proxy is one instance of the gateway. It learns of the route and of endpoints on two watches, each with a lag of its own.
type Proxy struct {
	// Delay is how long it takes to load any change of the route, on top of its lag.
	Delay time.Duration

	cluster *Cluster
	address string
	routes  stream
	slices  stream

	route     *gatewayv1.HTTPRoute
	endpoints map[string]*discoveryv1.EndpointSlice
	// weights holds each of the canary's weights that it has routed by since the present release began.
	weights map[int32]bool
}

// Freeze keeps a proxy from learning of any change for a time.
func (p *Proxy) Freeze(d time.Duration) {
	p.cluster.logf("Proxy %s is frozen for %s", p.address, d)
	p.cluster.deliver(&p.routes, d, func() {})
	p.cluster.deliver(&p.slices, d, func() {})
}

// Weight is the percentage of plain requests that it sends to the canary's Service.
func (p *Proxy) Weight() int32 { return canaryWeight(p.route) }

func canaryWeight(stored *gatewayv1.HTTPRoute) int32 {
	if stored == nil {
		return 0
	}
	var canary, total int32
	for _, backend := range stored.Spec.Rules[0].BackendRefs {
		total += ptr.Deref(backend.Weight, 1)
		if backend.Name == canaryService {
			canary = ptr.Deref(backend.Weight, 1)
		}
	}
	return 100 * canary / max(total, 1)
}

func (c *Cluster) tellProxies(changed change) {
	switch o := changed.object(); {
	case o.kind == write.HTTPRoute && o.view.GetName() == app:
		c.route = nil
		if changed.is != nil {
			c.route, _ = kube.Decode[gatewayv1.HTTPRoute](o.fields)
		}
		for _, p := range c.Proxies {
			stored := c.route
			c.deliver(&p.routes, p.Delay+c.proxyLag(), func() {
				p.route = stored
				p.weights[p.Weight()] = true
				c.checkTraffic()
			})
		}
	case o.kind == write.EndpointSlice:
		for _, p := range c.Proxies {
			c.deliver(&p.slices, c.proxyLag(), func() {
				delete(p.endpoints, o.view.GetName())
				if changed.is != nil {
					p.endpoints[o.view.GetName()] = viewOf[*discoveryv1.EndpointSlice](o)
				}
				c.checkTraffic()
			})
		}
	}
}

func (c *Cluster) proxyLag() time.Duration { return c.upTo(50*time.Millisecond + c.faults().ProxyLag) }

// pods returns the pods that it has for a Service.
func (p *Proxy) pods(service string) (pods []*corev1.ObjectReference) {
	for _, name := range slices.Sorted(maps.Keys(p.endpoints)) {
		if slice := p.endpoints[name]; slice.Labels[discoveryv1.LabelServiceName] == service {
			for _, endpoint := range slice.Endpoints {
				pods = append(pods, endpoint.TargetRef)
			}
		}
	}
	return pods
}

// backends returns the Services to which it sends users' requests.
func (p *Proxy) backends() (services []string) {
	if p.route == nil {
		return nil
	}
	for _, rule := range p.route.Spec.Rules {
		if strings.Contains(pathOf(rule), route.ProbePrefix) {
			continue
		}
		for _, backend := range rule.BackendRefs {
			if ptr.Deref(backend.Weight, 1) > 0 {
				services = append(services, string(backend.Name))
			}
		}
	}
	return services
}

func pathOf(rule gatewayv1.HTTPRouteRule) string {
	if len(rule.Matches) == 0 || rule.Matches[0].Path == nil {
		return "/"
	}
	return ptr.Deref(rule.Matches[0].Path.Value, "/")
}

// ask answers Sluice's probe as a proxy would: from the route and the endpoints that it has now.
func (c *Cluster) ask(_ context.Context, question traffic.Question) traffic.Reply {
	c.wait(c.upTo(latency))
	p := c.Proxies[slices.IndexFunc(c.Proxies, func(p *Proxy) bool { return strings.HasPrefix(question.Targets[0].Address, p.address+":") })]
	var redirect, reaches string
	for _, rule := range ptr.Deref(p.route, gatewayv1.HTTPRoute{}).Spec.Rules {
		switch path := pathOf(rule); {
		case path == question.Path && len(rule.Filters) > 0:
			redirect = string(*rule.Filters[0].RequestRedirect.Hostname)
		case path == question.Reach.Path && len(rule.BackendRefs) > 0:
			reaches = string(rule.BackendRefs[0].Name)
		}
	}
	pods := p.pods(reaches)
	gone := func(pod *corev1.ObjectReference) bool { _, stopped := c.stopped[pod.UID]; return stopped }
	switch {
	case redirect == "":
		return traffic.Reply{Result: traffic.Silent, Detail: "does not have the probe's rule yet"}
	case redirect != question.Answer:
		return traffic.Reply{Result: traffic.Behind, Detail: "still uses an earlier version of the route"}
	case len(question.Reach.Pods) > 0 && (len(pods) == 0 || slices.ContainsFunc(pods, gone)):
		return traffic.Reply{Result: traffic.Behind, Detail: "has the change, but cannot reach Service " + question.Reach.Service}
	default:
		return traffic.Reply{Result: traffic.Current}
	}
}
