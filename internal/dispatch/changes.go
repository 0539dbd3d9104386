package dispatch

import (
	"cmp"
	"context"
	"slices"

	"go.uber.org/zap"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/kube"
	"sluice.dev/sluice/internal/release"
	"sluice.dev/sluice/internal/revision"
	"sluice.dev/sluice/internal/traffic"
	"sluice.dev/sluice/internal/traffic/httproute"
	"sluice.dev/sluice/internal/workload"
)

// Resync looks at every object again. Only those with something to do are woken.
func (d *Dispatcher) Resync() {
	d.markRollouts(metav1.NamespaceAll, func(rollout *v1alpha1.Rollout) bool {
		d.mark(d.revisions, rollout.Namespace, release.WorkloadName(rollout))
		return true
	})
	d.markRoutings(metav1.NamespaceAll, func(*v1alpha1.TrafficRouting) bool { return true })
	for _, component := range list(d, d.cache.Components, metav1.NamespaceAll) {
		d.mark(d.components, component.Namespace, component.Name)
	}
}

// changed marks the keys that an object may matter to. Marking too many costs
// only a look at the cache.
func (d *Dispatcher) changed(object metav1.Object) {
	namespace, name := object.GetNamespace(), object.GetName()
	switch object := object.(type) {
	case *v1alpha1.Rollout:
		d.mark(d.rollouts, namespace, name)
		d.mark(d.routings, namespace, name)
		d.markRollouts(namespace, stalled)
		d.markHistory(get(d, d.cache.Deployments, namespace, release.WorkloadName(object)))
	case *v1alpha1.Component:
		d.mark(d.components, namespace, name)
		deployment := revision.DeploymentName(object)
		d.markRollouts(namespace, func(r *v1alpha1.Rollout) bool { return release.WorkloadName(r) == deployment })
	case *v1alpha1.TrafficRouting:
		d.mark(d.routings, namespace, name)
		d.mark(d.rollouts, namespace, name)
	case *workload.Deployment:
		d.markHistory(object)
		d.markRollouts(namespace, func(r *v1alpha1.Rollout) bool { return release.WorkloadName(r) == name })
	case *workload.ReplicaSet, *revision.Revision:
		d.historyChanged(object)
	case *workload.Pod:
		d.podChanged(object)
	case *corev1.Service:
		d.serviceChanged(object)
	case *discoveryv1.EndpointSlice:
		if service := get(d, d.cache.Services, namespace, object.Labels[discoveryv1.LabelServiceName]); service != nil {
			d.serviceChanged(service)
		}
	case *httproute.Route:
		d.routeChanged(object)
	case *traffic.Consumer:
		d.consumerChanged(object)
	case *gatewayv1.Gateway, *v1alpha1.GatewayProxy, *corev1.Namespace:
		d.markRoutings(metav1.NamespaceAll, claimed)
	case *gatewayv1.BackendTLSPolicy:
		d.markRollouts(namespace, func(*v1alpha1.Rollout) bool { return true })
	case *autoscalingv2.HorizontalPodAutoscaler, *policyv1.PodDisruptionBudget:
		d.markRollouts(namespace, releasing)
	}
}

func stalled(r *v1alpha1.Rollout) bool        { return r.Status.Phase == v1alpha1.PhaseStalled }
func releasing(r *v1alpha1.Rollout) bool      { return r.Status.Release.Active() }
func claimed(t *v1alpha1.TrafficRouting) bool { return len(t.Spec.Claims) > 0 }

func adopted(r *v1alpha1.Rollout) types.UID {
	if r.Status.Workload == nil {
		return ""
	}
	return r.Status.Workload.UID
}

// markHistory marks the owner of a Deployment's history, if it has one.
func (d *Dispatcher) markHistory(deployment *workload.Deployment) {
	switch {
	case deployment == nil:
	case deployment.Component() != nil:
		d.mark(d.components, deployment.Namespace, deployment.Component().Name)
	case deployment.AdoptedBy() != "":
		d.mark(d.revisions, deployment.Namespace, deployment.Name)
	}
}

// historyChanged follows a ReplicaSet or a revision to its Deployment or Component.
func (d *Dispatcher) historyChanged(object metav1.Object) {
	namespace, uid := object.GetNamespace(), types.UID(object.GetLabels()[v1alpha1.LabelWorkloadUID])
	owner := ptr.Deref(metav1.GetControllerOfNoCopy(object), metav1.OwnerReference{})
	switch owner.Kind {
	case change.Component.Name:
		d.mark(d.components, namespace, owner.Name)
	case change.Deployment.Name:
		d.markHistory(get(d, d.cache.Deployments, namespace, owner.Name))
	}
	d.markRollouts(namespace, func(r *v1alpha1.Rollout) bool {
		name, identity := release.WorkloadName(r), ptr.Deref(r.Status.Workload, v1alpha1.AdoptedWorkload{})
		related := (uid != "" && (identity.UID == uid || identity.ComponentUID == uid)) || (owner.Kind == change.Deployment.Name && owner.Name == name)
		if related {
			d.markHistory(get(d, d.cache.Deployments, namespace, name))
		}
		return related
	})
}

// podChanged matters to the pod's own workload, and to a Rollout that has stalled on a Service that selects it.
func (d *Dispatcher) podChanged(pod *workload.Pod) {
	var uid types.UID
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		if rs := get(d, d.cache.ReplicaSets, pod.Namespace, owner.Name); rs != nil {
			uid = types.UID(rs.Labels[v1alpha1.LabelWorkloadUID])
		}
	}
	d.markRollouts(pod.Namespace, func(r *v1alpha1.Rollout) bool { return stalled(r) || (uid != "" && adopted(r) == uid) })
}

func (d *Dispatcher) serviceChanged(service *corev1.Service) {
	d.markRollouts(service.Namespace, func(r *v1alpha1.Rollout) bool {
		if t := release.Traffic(r); t != nil && (string(t.Service) == service.Name || release.CanaryService(t) == service.Name) {
			return true
		}
		var deployment *workload.Deployment
		if releasing(r) || r.Status.Standby != nil {
			deployment = get(d, d.cache.Deployments, r.Namespace, release.WorkloadName(r))
		}
		return stalled(r) || release.Concerns(service, adopted(r), deployment)
	})
	if d.frontsGateway(service) {
		d.markRoutings(metav1.NamespaceAll, claimed)
	}
}

func (d *Dispatcher) frontsGateway(service *corev1.Service) bool {
	return service.Labels[traffic.GatewayNameLabel] != "" || service.Labels[traffic.EnvoyGatewayNameLabel] != "" ||
		slices.ContainsFunc(list(d, d.cache.GatewayProxies, metav1.NamespaceAll), func(proxy *v1alpha1.GatewayProxy) bool {
			ref := proxy.Spec.Instances.Service
			return ref != nil && string(ref.Name) == service.Name && cmp.Or(string(ref.Namespace), proxy.Namespace) == service.Namespace
		})
}

func (d *Dispatcher) routeChanged(route *httproute.Route) {
	names := func(t ...v1alpha1.Traffic) bool { return slices.Contains(traffic.RouteNames(t...), route.Name) }
	d.markRoutings(route.Namespace, func(routing *v1alpha1.TrafficRouting) bool {
		_, edited := route.EditBy(routing.Name)
		related := edited || names(routing.Spec.Traffic...)
		if related {
			d.mark(d.rollouts, routing.Namespace, routing.Name)
		}
		return related
	})
	d.markRollouts(route.Namespace, func(r *v1alpha1.Rollout) bool { return r.Spec.Traffic != nil && names(*r.Spec.Traffic) })
	d.consumerChanged(traffic.ConsumerOf(route))
}

func (d *Dispatcher) consumerChanged(consumer *traffic.Consumer) {
	for _, name := range consumer.Services {
		if service := get(d, d.cache.Services, name.Namespace, name.Name); service != nil {
			d.markRollouts(name.Namespace, func(r *v1alpha1.Rollout) bool { return release.Concerns(service, adopted(r), nil) })
		}
	}
}

func (d *Dispatcher) markRollouts(namespace string, related func(*v1alpha1.Rollout) bool) {
	for _, rollout := range list(d, d.cache.Rollouts, namespace) {
		if related(rollout) {
			d.mark(d.rollouts, rollout.Namespace, rollout.Name)
		}
	}
}

func (d *Dispatcher) markRoutings(namespace string, related func(*v1alpha1.TrafficRouting) bool) {
	for _, routing := range list(d, d.cache.Routings, namespace) {
		if related(routing) {
			d.mark(d.routings, routing.Namespace, routing.Name)
		}
	}
}

// get and list read the cache, which does no I/O and fails only on a broken index.
func get[T metav1.Object](d *Dispatcher, reader kube.Reader[T], namespace, name string) T {
	object, err := reader.Get(context.Background(), namespace, name)
	if err != nil {
		d.log.Error("Cannot read the cache", zap.Error(err))
	}
	return object
}

func list[T metav1.Object](d *Dispatcher, reader kube.Reader[T], namespace string) []T {
	objects, err := reader.List(context.Background(), namespace, nil)
	if err != nil {
		d.log.Error("Cannot read the cache", zap.Error(err))
	}
	return objects
}
