package dispatch

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// gatewayChanged enqueues the GatewayProxies that an object may matter to.
func (m *mapper) gatewayChanged(object metav1.Object) {
	namespace := object.GetNamespace()
	switch object := object.(type) {
	case *v1alpha1.GatewayProxy:
		m.enqueue(m.gateways, namespace, object.Name)
		m.enqueueProxies(namespace, pushes)
		if pushes(object) {
			m.classChanged()
		}
	case *gatewayv1.Gateway:
		m.enqueueProxies(namespace, func(proxy *v1alpha1.GatewayProxy) bool { return string(proxy.Spec.Gateway) == object.Name })
	case *gatewayv1.ReferenceGrant, *corev1.Namespace:
		for _, proxy := range kube.Find(m.cache, m.cache.GatewayProxies, kube.Pushing) {
			m.enqueue(m.gateways, proxy.Namespace, proxy.Name)
		}
	case *route.Route:
		if object.Kind == write.HTTPRoute {
			for _, parent := range object.Parents(object) {
				m.enqueueProxies(parent.Namespace, pushes)
			}
			for _, gateway := range gatewayapi.OwnGateways(object) {
				// Any key of the namespace will do to take out an entry whose GatewayProxy has gone.
				m.enqueue(m.gateways, gateway.Namespace, gateway.Name)
			}
		}
	case *corev1.Service:
		m.backendChanged(types.NamespacedName{Namespace: namespace, Name: object.Name})
	case *discoveryv1.EndpointSlice:
		m.backendChanged(types.NamespacedName{Namespace: namespace, Name: object.Labels[discoveryv1.LabelServiceName]})
	}
}

func pushes(proxy *v1alpha1.GatewayProxy) bool { return proxy.Spec.APISIX != nil }

// backendChanged enqueues the GatewayProxies that find their instances through a Service, or that push its endpoints.
func (m *mapper) backendChanged(service types.NamespacedName) {
	for _, proxy := range kube.Find(m.cache, m.cache.GatewayProxies, kube.Naming(write.Service, service.Namespace, service.Name)) {
		m.enqueue(m.gateways, proxy.Namespace, proxy.Name)
	}
	for _, proxy := range kube.Find(m.cache, m.cache.GatewayProxies, kube.Pushing) {
		key := reconcile.Key{Namespace: proxy.Namespace, Name: proxy.Name}
		// A round that is under way may be about to use the Service for the first time.
		if m.usesBackend(key, service) || m.gateways.waiters.Busy(key) {
			m.enqueue(m.gateways, proxy.Namespace, proxy.Name)
		}
	}
}

func (m *mapper) enqueueProxies(namespace string, related func(*v1alpha1.GatewayProxy) bool) {
	for _, proxy := range list(m.log, m.cache.GatewayProxies, namespace) {
		if related(proxy) {
			m.enqueue(m.gateways, proxy.Namespace, proxy.Name)
		}
	}
}
