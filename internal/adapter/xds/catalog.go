package xds

import (
	"cmp"
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/dataplane"
	"sluice.dev/sluice/internal/plan/traffic"
)

// catalog is one namespace at one moment. All streams share it, and the resources made from it.
type catalog struct {
	services map[string]*corev1.Service
	routings []*v1alpha1.TrafficRouting
	// endpoints are the ready inbounds, by mesh and service tag.
	endpoints map[[2]string][]endpoint
	// resources holds a *resource for each resourceKey that has been asked for.
	resources sync.Map
}

type endpoint struct {
	pod, address string
	port         int32
}

type resourceKey struct {
	typeURL, name, mesh string
	target              dataplane.Target
}

func readCatalog(ctx context.Context, view *kube.View, namespace string) (*catalog, error) {
	c := &catalog{services: map[string]*corev1.Service{}, endpoints: map[[2]string][]endpoint{}}
	services, servicesErr := view.Services.List(ctx, namespace, nil)
	routings, routingsErr := view.Routings.List(ctx, namespace, nil)
	dataplanes, dataplanesErr := view.Dataplanes.List(ctx, namespace, nil)
	for _, service := range services {
		c.services[service.Name] = service
	}
	c.routings = slices.DeleteFunc(routings, func(r *v1alpha1.TrafficRouting) bool { return len(traffic.Audiences(r)) == 0 })
	for _, d := range dataplanes {
		if !dataplane.OwnedByPod(d) {
			continue
		}
		for _, inbound := range d.Spec.Networking.Inbound {
			if key := [2]string{d.Mesh, inbound.Tags[v1alpha1.TagService]}; inbound.State == v1alpha1.InboundReady {
				c.endpoints[key] = append(c.endpoints[key], endpoint{d.Name, d.Spec.Networking.Address, inbound.Port})
			}
		}
	}
	return c, cmp.Or(servicesErr, routingsErr, dataplanesErr)
}

// ports returns the TCP ports of a Service.
func (c *catalog) ports(name string) []int32 {
	var ports []int32
	if service := c.services[name]; service != nil {
		for _, port := range service.Spec.Ports {
			if dataplane.IsTCP(port.Protocol) {
				ports = append(ports, port.Port)
			}
		}
	}
	return ports
}

// claim returns the claim that splits a Service in a mesh, if one does.
func (c *catalog) claim(service, mesh string) *v1alpha1.Claim {
	for _, routing := range c.routings {
		for _, claim := range routing.Spec.Claims {
			if string(claim.Service) == service && claim.State != v1alpha1.ClaimWithdrawn && slices.Contains(traffic.Meshes(claim.Routes), mesh) {
				return &claim
			}
		}
	}
	return nil
}

// digest identifies the pods that are served for a Service, on any port.
func (c *catalog) digest(service types.NamespacedName, mesh string) string {
	var pods []string
	for _, port := range c.ports(service.Name) {
		for _, e := range c.endpoints[[2]string{mesh, dataplane.Target{NamespacedName: service, Port: port}.Tag()}] {
			pods = append(pods, e.pod)
		}
	}
	return ack.EndpointsDigest(pods)
}
