package dispatch

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// routingChanged matters to the TrafficRoutings that may be in conflict with this one, and to the Rollouts of them all.
func (d *Dispatcher) routingChanged(changed *v1alpha1.TrafficRouting) {
	d.hurryWithdrawal(changed)
	d.markRoutingAndUsers(changed.Namespace, changed.Name)
	markIn(d, d.rollouts, d.cache.Rollouts, changed.Namespace, kube.Stalled)
	for _, t := range changed.Spec.Traffic {
		d.markRoutingsAndUsers(kube.Naming(write.Service, changed.Namespace, t.Service))
	}
}

func (d *Dispatcher) markRoutingAndUsers(namespace, name string) {
	d.mark(d.routings, namespace, name)
	d.markRollouts(kube.Naming(write.TrafficRouting, namespace, name))
}

func (d *Dispatcher) markRoutingsAndUsers(term kube.IndexKey) {
	for _, routing := range kube.Find(d.cache, d.cache.Routings, term) {
		d.markRoutingAndUsers(routing.Namespace, routing.Name)
	}
}

func (d *Dispatcher) routeChanged(changed *route.Route) {
	ref := changed.Ref()
	if owner := metav1.GetControllerOfNoCopy(changed); owner != nil && changed.Kind == write.Ingress && owner.Kind == write.Ingress.Name {
		// A canary Ingress is part of the user's.
		ref.Name = v1alpha1.ObjectName(owner.Name)
	}
	d.markRoutingsAndUsers(kube.NamingRoute(changed.Namespace, ref))
	for _, editor := range changed.Editors() {
		d.markRoutingAndUsers(editor.Namespace, editor.Name)
	}
	d.markRollouts(kube.NamingRoute(changed.Namespace, ref))
	markIn(d, d.rollouts, d.cache.Rollouts, changed.Namespace, kube.Stalled)
	for _, name := range slices.Concat(changed.Services(changed), changed.Mirrors) {
		if service := get(d, d.cache.Services, name.Namespace, name.Name); service != nil {
			d.markRollouts(kube.For(backend.MarkedFor(service)), kube.For(backend.MadeFor(service)))
		}
	}
}

// classChanged matters wherever routes are being confirmed, or something may wait for a feature.
func (d *Dispatcher) classChanged() {
	d.markRoutings(kube.Busy, kube.NeedsGatewayFeature)
	d.markRollouts(kube.Stalled)
}

func (d *Dispatcher) frontsGateway(service *corev1.Service) bool {
	return slices.ContainsFunc(list(d, d.cache.Gateways, metav1.NamespaceAll), func(gateway *gatewayv1.Gateway) bool {
		var controller string
		if class := get(d, d.cache.GatewayClasses, "", string(gateway.Spec.GatewayClassName)); class != nil {
			controller = string(class.Spec.ControllerName)
		}
		return traffic.NewFinder(gateway, profile.Of(controller)).MayFront(service)
	}) ||
		slices.ContainsFunc(list(d, d.cache.IstioGateways, metav1.NamespaceAll), func(gateway *istio.Gateway) bool { return gateway.Fronts(service) }) ||
		slices.ContainsFunc(list(d, d.cache.GatewayProxies, metav1.NamespaceAll), func(proxy *v1alpha1.GatewayProxy) bool {
			return fronts(proxy, types.NamespacedName{Namespace: service.Namespace, Name: service.Name})
		})
}

func fronts(proxy *v1alpha1.GatewayProxy, service types.NamespacedName) bool {
	ref := proxy.Spec.Instances.Service
	return ref != nil && string(ref.Name) == service.Name && cmp.Or(string(ref.Namespace), proxy.Namespace) == service.Namespace
}
