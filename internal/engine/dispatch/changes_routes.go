package dispatch

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
func (m *mapper) routingChanged(changed *v1alpha1.TrafficRouting) {
	m.enqueueWithdrawal(changed)
	m.enqueueRoutingAndUsers(changed.Namespace, changed.Name)
	m.enqueueRollouts(kube.Stalled.In(changed.Namespace))
	for _, t := range changed.Spec.Traffic {
		m.enqueueRoutingsAndUsers(kube.Naming(write.Service, changed.Namespace, t.Service))
	}
}

// enqueueWithdrawal has the routes of an aborted release written without Temporal.
func (m *mapper) enqueueWithdrawal(routing *v1alpha1.TrafficRouting) {
	if routing.Status.ObservedGeneration == routing.Generation {
		return
	}
	for _, claim := range routing.Spec.Claims {
		rollout := get(m.log, m.cache.Rollouts, routing.Namespace, string(claim.Rollout))
		if claim.State == v1alpha1.ClaimWithdrawn && rollout != nil && withdrawsCanary(rollout.Status.Release.Position()) {
			m.enqueueUrgent(m.withdrawals, routing.Namespace, routing.Name)
		}
	}
}

func (m *mapper) enqueueRoutingAndUsers(namespace, name string) {
	m.enqueue(m.routings, namespace, name)
	m.enqueueRollouts(kube.Naming(write.TrafficRouting, namespace, name))
}

func (m *mapper) enqueueRoutingsAndUsers(key kube.IndexKey) {
	for _, routing := range kube.Find(m.cache, m.cache.Routings, key) {
		m.enqueueRoutingAndUsers(routing.Namespace, routing.Name)
	}
}

func (m *mapper) routeChanged(changed *route.Route) {
	ref := changed.Ref()
	if owner := metav1.GetControllerOfNoCopy(changed); owner != nil && changed.Kind == write.Ingress && owner.Kind == write.Ingress.Name {
		// A canary Ingress is part of the user's.
		ref.Name = v1alpha1.ObjectName(owner.Name)
	}
	m.enqueueRoutingsAndUsers(kube.NamingRoute(changed.Namespace, ref))
	for _, editor := range changed.Editors() {
		m.enqueueRoutingAndUsers(editor.Namespace, editor.Name)
	}
	m.enqueueRollouts(kube.NamingRoute(changed.Namespace, ref))
	m.enqueueRollouts(kube.Stalled.In(changed.Namespace))
	for _, name := range slices.Concat(changed.Services(changed), changed.Mirrors) {
		if service := get(m.log, m.cache.Services, name.Namespace, name.Name); service != nil {
			m.enqueueRollouts(kube.For(backend.MarkedFor(service)), kube.For(backend.MadeFor(service)))
		}
	}
}

// classChanged matters wherever routes are being confirmed, or something may wait for a feature.
func (m *mapper) classChanged() {
	m.enqueueRoutings(kube.Busy, kube.NeedsGatewayFeature)
	m.enqueueRollouts(kube.Stalled)
}

// frontsGateway reports whether a Service may lead to the proxies of any Gateway.
func (m *mapper) frontsGateway(service *corev1.Service) bool {
	if len(kube.Find(m.cache, m.cache.GatewayProxies, kube.Naming(write.Service, service.Namespace, service.Name))) > 0 {
		return true
	}
	hinted := kube.Hinted(traffic.ServiceHints(service))
	for _, gateway := range kube.Find(m.cache, m.cache.Gateways, hinted...) {
		var controllerName string
		if class := get(m.log, m.cache.GatewayClasses, "", string(gateway.Spec.GatewayClassName)); class != nil {
			controllerName = string(class.Spec.ControllerName)
		}
		if traffic.NewFinder(gateway, profile.Of(controllerName)).MayFront(service) {
			return true
		}
	}
	return slices.ContainsFunc(kube.Find(m.cache, m.cache.IstioGateways, hinted...), func(gateway *istio.Gateway) bool { return gateway.Fronts(service) })
}

// withdrawsCanary reports whether a release is taking the traffic off a canary that may be failing it.
func withdrawsCanary(at v1alpha1.Position) bool {
	return at.Course == v1alpha1.Aborting || at.Stage == v1alpha1.StageSuspending
}
