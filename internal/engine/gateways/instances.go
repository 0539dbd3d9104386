package gateways

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// findInstances returns a snapshot with a GatewayProxy's Gateway and instances, and without its routes.
func (c *Controller) findInstances(ctx context.Context, view *kube.View, proxy *v1alpha1.GatewayProxy) (s snapshot, err error) {
	s.proxy = proxy
	name := route.ParentKey{Kind: write.Gateway, NamespacedName: gatewayName(proxy)}
	s.gateway, _, err = c.Cache.ReadGateway(ctx, view, name)
	if err == nil && s.gateway.Gateway == nil && proxy.Spec.APISIX == nil {
		name.Kind = write.IstioGateway
		s.gateway, _, err = c.Cache.ReadGateway(ctx, c.Cache.View, name)
	}
	if err != nil || s.gateway.Gateway == nil {
		s.problem = stall.Problemf("GatewayNotFound", "Gateway %s does not exist; create it, or correct spec.gateway", name.Name)
		return s, err
	}
	s.gateway.Proxies = []*v1alpha1.GatewayProxy{proxy}
	s.gateway.Services, err = c.endpointsOf(ctx, proxy)
	if err != nil {
		return s, err
	}
	s.instances, _ = s.gateway.Instances()
	if proxy.Spec.APISIX != nil {
		s.problem, err = c.pushProblem(ctx, s)
	}
	return s, err
}

// pushProblem says why a GatewayProxy may not push to its instances, if it may not.
func (c *Controller) pushProblem(ctx context.Context, s snapshot) (*stall.Problem, error) {
	name := string(s.proxy.Spec.Gateway)
	neighbours, err := c.Cache.GatewayProxies.List(ctx, s.proxy.Namespace, nil)
	if err != nil {
		return nil, err
	}
	if first := traffic.Pusher(name, neighbours); first != nil && first.Name != s.proxy.Name {
		return stall.Problemf("GatewayTaken",
			"GatewayProxy %s already pushes to Gateway %s; list all instances in that GatewayProxy, and delete this one", first.Name, name), nil
	}
	if address := s.gateway.AmbiguousAddress(); address != "" {
		return stall.Problemf("AddressHasPort", "Address %s includes a port, but Gateway %s has HTTP listeners on several ports; "+
			"remove the port from spec.instances.addresses, and make APISIX listen on the listeners' ports", address, name), nil
	}
	// Each push replaces all that an instance has, so only the oldest GatewayProxy may push to it.
	for _, older := range traffic.OlderPushers(s.proxy, kube.Find(c.Cache, c.Cache.GatewayProxies, kube.Pushing)) {
		endpoints, err := c.endpointsOf(ctx, older)
		if err != nil {
			return nil, err
		}
		if instance := traffic.TakenInstance(s.proxy, s.instances, older, endpoints); instance != "" {
			return stall.Problemf("InstanceTaken",
				"GatewayProxy %s/%s already pushes to %s; give each Gateway instances of its own", older.Namespace, older.Name, instance), nil
		}
	}
	return nil, nil
}

// endpointsOf returns the endpoints of the Service that a GatewayProxy names, if it names one.
func (c *Controller) endpointsOf(ctx context.Context, proxy *v1alpha1.GatewayProxy) ([]traffic.Endpoints, error) {
	services, err := c.Cache.ProxyServices(ctx, []*v1alpha1.GatewayProxy{proxy})
	if err != nil {
		return nil, err
	}
	return c.Cache.AllEndpoints(ctx, services)
}

func gatewayName(proxy *v1alpha1.GatewayProxy) types.NamespacedName {
	return types.NamespacedName{Namespace: proxy.Namespace, Name: string(proxy.Spec.Gateway)}
}
