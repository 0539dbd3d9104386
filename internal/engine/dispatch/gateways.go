package dispatch

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// gatewayChanged marks the GatewayProxies that an object may matter to.
func (d *Dispatcher) gatewayChanged(object metav1.Object) {
	namespace := object.GetNamespace()
	switch object := object.(type) {
	case *v1alpha1.GatewayProxy:
		d.mark(d.gateways, namespace, object.Name)
		d.markProxies(namespace, pushes)
		if pushes(object) {
			d.classChanged()
		}
	case *gatewayv1.Gateway:
		d.markProxies(namespace, func(proxy *v1alpha1.GatewayProxy) bool { return string(proxy.Spec.Gateway) == object.Name })
	case *gatewayv1.ReferenceGrant, *corev1.Namespace:
		d.markProxies(metav1.NamespaceAll, pushes)
	case *route.Route:
		if object.Kind == write.HTTPRoute {
			for _, parent := range object.Parents(object) {
				d.markProxies(parent.Namespace, pushes)
			}
			for _, gateway := range gatewayapi.OwnGateways(object) {
				// Any key of the namespace will do to take out an entry whose GatewayProxy has gone.
				d.mark(d.gateways, gateway.Namespace, gateway.Name)
			}
		}
	case *corev1.Service:
		d.backendChanged(types.NamespacedName{Namespace: namespace, Name: object.Name})
	case *discoveryv1.EndpointSlice:
		d.backendChanged(types.NamespacedName{Namespace: namespace, Name: object.Labels[discoveryv1.LabelServiceName]})
	}
}

func pushes(proxy *v1alpha1.GatewayProxy) bool { return proxy.Spec.APISIX != nil }

func (d *Dispatcher) backendChanged(service types.NamespacedName) {
	d.markProxies(metav1.NamespaceAll, func(proxy *v1alpha1.GatewayProxy) bool {
		key := activities.Key{Namespace: proxy.Namespace, Name: proxy.Name}
		// A round that is under way may be about to use the Service for the first time.
		return fronts(proxy, service) || d.proxies.Uses(key, service) || (pushes(proxy) && d.gateways.waiters.Busy(key))
	})
}

func (d *Dispatcher) markProxies(namespace string, related func(*v1alpha1.GatewayProxy) bool) {
	for _, proxy := range list(d, d.cache.GatewayProxies, namespace) {
		if related(proxy) {
			d.mark(d.gateways, proxy.Namespace, proxy.Name)
		}
	}
}

// pollGateways looks at every GatewayProxy's instances until the context ends, each apart from the others.
func (d *Dispatcher) pollGateways(ctx context.Context) {
	var polling sync.Map
	var running sync.WaitGroup
	defer running.Wait()
	ticker := time.NewTicker(d.pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, proxy := range list(d, d.cache.GatewayProxies, metav1.NamespaceAll) {
			key := activities.Key{Namespace: proxy.Namespace, Name: proxy.Name}
			if _, busy := polling.LoadOrStore(key, true); busy {
				continue
			}
			running.Go(func() {
				defer polling.Delete(key)
				follow(d, proxy, func(proxy *v1alpha1.GatewayProxy) {
					// A push also has its inputs looked at again, in case a change came just as they were first read.
					if differs, err := d.proxies.Poll(ctx, key); err != nil {
						d.log.Error("Cannot poll a gateway", zap.Stringer("object", key), zap.Error(err))
					} else if differs || pushes(proxy) {
						d.mark(d.gateways, key.Namespace, key.Name)
					}
				})
			})
		}
	}
}
