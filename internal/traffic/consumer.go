package traffic

import (
	"fmt"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/internal/traffic/httproute"
)

// Consumer is a route of any kind, reduced to the Services that it sends traffic to.
type Consumer struct {
	metav1.ObjectMeta
	Kind     string
	Services []types.NamespacedName
}

func newConsumer(kind string, meta metav1.ObjectMeta) *Consumer {
	return &Consumer{Kind: kind, ObjectMeta: metav1.ObjectMeta{
		Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, ResourceVersion: meta.ResourceVersion,
	}}
}

func (c *Consumer) addRef(ref gatewayv1.BackendObjectReference) {
	if ptr.Deref(ref.Kind, "Service") == "Service" && ptr.Deref(ref.Group, "") == "" {
		namespace := string(ptr.Deref(ref.Namespace, gatewayv1.Namespace(c.Namespace)))
		c.Services = append(c.Services, types.NamespacedName{Namespace: namespace, Name: string(ref.Name)})
	}
}

// ConsumerOf reduces an HTTPRoute.
func ConsumerOf(route *httproute.Route) *Consumer {
	consumer := newConsumer("HTTPRoute", route.ObjectMeta)
	for _, rule := range route.Spec.Rules {
		for _, backend := range rule.BackendRefs {
			consumer.addRef(backend.BackendObjectReference)
		}
	}
	return consumer
}

// DecodeGRPCRoute reduces an unstructured GRPCRoute.
func DecodeGRPCRoute(object map[string]any) (*Consumer, error) {
	var route gatewayv1.GRPCRoute
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &route); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	consumer := newConsumer("GRPCRoute", route.ObjectMeta)
	for _, rule := range route.Spec.Rules {
		for _, backend := range rule.BackendRefs {
			consumer.addRef(backend.BackendObjectReference)
		}
	}
	return consumer, nil
}

// DecodeIngress reduces an unstructured Ingress.
func DecodeIngress(object map[string]any) (*Consumer, error) {
	var ingress networkingv1.Ingress
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &ingress); err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	backends := []networkingv1.IngressBackend{ptr.Deref(ingress.Spec.DefaultBackend, networkingv1.IngressBackend{})}
	for _, rule := range ingress.Spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			backends = append(backends, path.Backend)
		}
	}
	consumer := newConsumer("Ingress", ingress.ObjectMeta)
	for _, backend := range backends {
		if backend.Service != nil {
			consumer.Services = append(consumer.Services, types.NamespacedName{Namespace: ingress.Namespace, Name: backend.Service.Name})
		}
	}
	return consumer, nil
}
