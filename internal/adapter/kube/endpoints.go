package kube

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic"
)

// Endpoints returns a Service with its EndpointSlices.
func (v *View) Endpoints(ctx context.Context, service *corev1.Service) (traffic.Endpoints, error) {
	found, err := v.Slices.List(ctx, service.Namespace, labels.Set{discoveryv1.LabelServiceName: service.Name})
	return traffic.Endpoints{Service: service, Slices: found}, err
}

// AllEndpoints is Endpoints for several Services.
func (v *View) AllEndpoints(ctx context.Context, services []*corev1.Service) (all []traffic.Endpoints, _ error) {
	for _, service := range services {
		endpoints, err := v.Endpoints(ctx, service)
		if err != nil {
			return nil, err
		}
		all = append(all, endpoints)
	}
	return all, nil
}

// ProxyServices returns the Services that GatewayProxies name.
func (v *View) ProxyServices(ctx context.Context, proxies []*v1alpha1.GatewayProxy) (services []*corev1.Service, _ error) {
	for _, proxy := range proxies {
		if ref := proxy.Spec.Instances.Service; ref != nil {
			found, err := v.Services.GetAll(ctx, cmp.Or(string(ref.Namespace), proxy.Namespace), []string{string(ref.Name)})
			if err != nil {
				return nil, err
			}
			services = append(services, found...)
		}
	}
	return services, nil
}
