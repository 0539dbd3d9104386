package dispatch

import (
	"context"
	"slices"

	"go.uber.org/zap"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/analysis"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Resync looks at every object again. Only those with something to do are woken.
func (d *Dispatcher) Resync() {
	d.panics.Contain("Mesh", "", d.resyncMesh)
	d.markProxies(metav1.NamespaceAll, func(*v1alpha1.GatewayProxy) bool { return true })
	// Releases under way go to the head of the queue.
	d.markRollouts(kube.Busy)
	d.markRoutings(kube.Busy)
	for _, rollout := range list(d, d.cache.Rollouts, metav1.NamespaceAll) {
		d.mark(d.rollouts, rollout.Namespace, rollout.Name)
		follow(d, rollout, d.hurryAbort, d.markErrands, func(rollout *v1alpha1.Rollout) {
			d.mark(d.revisions, rollout.Namespace, state.WorkloadName(rollout))
		})
	}
	for _, routing := range list(d, d.cache.Routings, metav1.NamespaceAll) {
		d.mark(d.routings, routing.Namespace, routing.Name)
	}
	for _, component := range list(d, d.cache.Components, metav1.NamespaceAll) {
		d.mark(d.components, component.Namespace, component.Name)
	}
}

// changed marks the keys that an object may matter to. Marking too many costs
// only a look at the cache.
func (d *Dispatcher) changed(object metav1.Object) {
	follow(d, object, d.index, d.distributionChanged, d.gatewayChanged, d.releaseChanged)
}

// releaseChanged marks the Rollouts, TrafficRoutings and histories that an object may matter to.
func (d *Dispatcher) releaseChanged(object metav1.Object) {
	namespace, name := object.GetNamespace(), object.GetName()
	switch object := object.(type) {
	case *analysis.Template:
		for _, rollout := range list(d, d.cache.Rollouts, namespace) {
			d.markErrands(rollout)
			d.mark(d.rollouts, namespace, rollout.Name)
		}
	case *v1alpha1.Rollout:
		d.hurryAbort(object)
		d.markErrands(object)
		d.markAutoscalers(object)
		d.mark(d.rollouts, namespace, name)
		d.markRoutings(kube.Naming(write.Rollout, namespace, name))
		markIn(d, d.rollouts, d.cache.Rollouts, namespace, kube.Stalled)
		d.markHistory(get(d, d.cache.Deployments, namespace, state.WorkloadName(object)))
	case *v1alpha1.Component:
		d.mark(d.components, namespace, name)
		d.markRollouts(kube.Naming(write.Deployment, namespace, revision.DeploymentName(object)))
	case *v1alpha1.TrafficRouting:
		d.routingChanged(object)
	case *workload.Deployment:
		d.markHistory(object)
		d.markRollouts(kube.Naming(write.Deployment, namespace, name))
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
	case *policy.Monitor:
		d.markRollouts(kube.Busy)
	case *policy.Policy:
		d.policyChanged(object)
	case *route.Route:
		d.routeChanged(object)
	case *v1alpha1.GatewayProxy, *istio.Gateway, *corev1.Namespace:
		d.markRoutings(kube.Busy)
	case *gatewayv1.Gateway, *gatewayv1.GatewayClass, *networkingv1.IngressClass:
		d.classChanged()
	case *autoscalingv2.HorizontalPodAutoscaler:
		for _, rollout := range d.markRollouts(kube.Naming(write.Deployment, namespace, object.Spec.ScaleTargetRef.Name)) {
			d.markAutoscalers(rollout)
		}
	case *policyv1.PodDisruptionBudget:
		d.budgetChanged(object)
	case *gatewayv1.ReferenceGrant:
		for _, rollout := range list(d, d.cache.Rollouts, namespace) {
			d.mark(d.rollouts, namespace, rollout.Name)
		}
	}
}

// policyChanged marks the Rollouts of the Services that a policy names, and those that may have stalled on its name.
func (d *Dispatcher) policyChanged(changed *policy.Policy) {
	d.markRollouts(kube.For(changed.MadeFor()), kube.For(changed.GuardedFor()), kube.Stalled)
	inAnyNamespace := func(service types.NamespacedName) bool { return service.Namespace == metav1.NamespaceAll }
	if changed.IsWildcard() || slices.ContainsFunc(changed.Services, inAnyNamespace) {
		d.markRollouts(kube.Busy)
	}
	for _, name := range changed.Services {
		d.markRollouts(kube.Naming(write.Service, name.Namespace, name.Name))
		if service := get(d, d.cache.Services, name.Namespace, name.Name); service != nil {
			d.markRollouts(kube.For(backend.MarkedFor(service)), kube.For(backend.MadeFor(service)))
		}
	}
}

// markErrands marks the measuring and the notifying that a Rollout's status asks for.
func (d *Dispatcher) markErrands(rollout *v1alpha1.Rollout) {
	if rollout.Status.Release != nil {
		d.mark(d.analyses, rollout.Namespace, rollout.Name)
	}
	if rollout.Status.Outbox != nil {
		d.mark(d.notifications, rollout.Namespace, rollout.Name)
	}
}

// budgetChanged marks the Rollouts whose pods a budget may select, and those that are releasing, whose stable pods may have other labels.
func (d *Dispatcher) budgetChanged(budget *policyv1.PodDisruptionBudget) {
	markIn(d, d.rollouts, d.cache.Rollouts, budget.Namespace, kube.Busy)
	if owner := metav1.GetControllerOfNoCopy(budget); owner != nil && owner.Kind == write.Rollout.Name {
		d.mark(d.rollouts, budget.Namespace, owner.Name)
		return
	}
	var deployments []*workload.Deployment
	if selector := budget.Spec.Selector; selector != nil && len(selector.MatchLabels) > 0 {
		// A pod must have every label of the selector, so one is enough to look for.
		deployments = kube.Find(d.cache, d.cache.Deployments, kube.Selecting(budget.Namespace, selector.MatchLabels)[0])
	} else {
		deployments = list(d, d.cache.Deployments, budget.Namespace)
	}
	for _, deployment := range deployments {
		d.markRollouts(kube.Naming(write.Deployment, budget.Namespace, deployment.Name))
	}
}

// markAutoscalers has the demand measured for a Rollout's guarded HPAs. An HPA's status changes whenever its metrics do.
func (d *Dispatcher) markAutoscalers(rollout *v1alpha1.Rollout) {
	for _, hpa := range kube.Find(d.cache, d.cache.Autoscalers, kube.Naming(write.Deployment, rollout.Namespace, state.WorkloadName(rollout))) {
		if q := d.queues.Load(); q != nil && hpa.Labels[v1alpha1.LabelGuarded] != "" {
			q.demand.AddAfter(item{d.autoscalers, activities.Key{Namespace: hpa.Namespace, Name: hpa.Name}}, demandDelay)
		}
	}
}

// markHistory marks the owner of a Deployment's history, if it has one.
func (d *Dispatcher) markHistory(deployment *workload.Deployment) {
	switch {
	case deployment == nil:
	case deployment.Component() != nil:
		d.mark(d.components, deployment.Namespace, deployment.Component().Name)
	case deployment.Annotations[v1alpha1.AnnotationApplied] != "" && workload.Owner(deployment) == "":
		// After a restore it has yet to be taken back by its Component, if it still has one.
		for _, component := range list(d, d.cache.Components, deployment.Namespace) {
			d.mark(d.components, component.Namespace, component.Name)
		}
		d.mark(d.revisions, deployment.Namespace, deployment.Name)
	case deployment.AdoptedBy() != "":
		d.mark(d.revisions, deployment.Namespace, deployment.Name)
	}
}

// historyChanged follows a ReplicaSet or a revision to its Deployment or Component.
func (d *Dispatcher) historyChanged(object metav1.Object) {
	namespace := object.GetNamespace()
	terms := []kube.IndexKey{kube.For(types.UID(object.GetLabels()[v1alpha1.LabelWorkloadUID]))}
	switch owner := ptr.Deref(metav1.GetControllerOfNoCopy(object), metav1.OwnerReference{}); owner.Kind {
	case "":
		if name := revision.OrphanOf(object); name != "" {
			d.mark(d.components, namespace, name)
			terms = append(terms, kube.Naming(write.Deployment, namespace, name))
		}
	case write.Component.Name:
		d.mark(d.components, namespace, owner.Name)
	case write.Deployment.Name:
		d.markHistory(get(d, d.cache.Deployments, namespace, owner.Name))
		terms = append(terms, kube.Naming(write.Deployment, namespace, owner.Name))
	}
	for _, rollout := range d.markRollouts(terms...) {
		d.markHistory(get(d, d.cache.Deployments, rollout.Namespace, state.WorkloadName(rollout)))
	}
}

// podChanged matters to the pod's own workload or analysis, and to a Rollout that has stalled on a Service that selects it.
func (d *Dispatcher) podChanged(pod *workload.Pod) {
	for _, rollout := range kube.Find(d.cache, d.cache.Rollouts, kube.For(types.UID(pod.Labels[v1alpha1.LabelCheckOf]))) {
		d.markErrands(rollout)
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		if rs := get(d, d.cache.ReplicaSets, pod.Namespace, owner.Name); rs != nil {
			d.markRollouts(kube.For(types.UID(rs.Labels[v1alpha1.LabelWorkloadUID])))
		}
	}
	markIn(d, d.rollouts, d.cache.Rollouts, pod.Namespace, kube.Stalled)
}

func (d *Dispatcher) serviceChanged(service *corev1.Service) {
	named := kube.Naming(write.Service, service.Namespace, service.Name)
	d.markRollouts(named, kube.For(backend.MarkedFor(service)), kube.For(backend.MadeFor(service)))
	markIn(d, d.rollouts, d.cache.Rollouts, service.Namespace, kube.Stalled)
	for _, deployment := range kube.Find(d.cache, d.cache.Deployments, kube.SelectedBy(service)...) {
		if backend.Concerns(service, "", &deployment.Workload) {
			d.markRollouts(kube.Naming(write.Deployment, deployment.Namespace, deployment.Name))
		}
	}
	if d.markRoutings(named); d.frontsGateway(service) {
		d.markRoutings(kube.Busy)
	}
}

// markRollouts marks the Rollouts that any of the terms finds, and returns them.
func (d *Dispatcher) markRollouts(terms ...kube.IndexKey) []*v1alpha1.Rollout {
	rollouts := kube.Find(d.cache, d.cache.Rollouts, terms...)
	for _, rollout := range rollouts {
		d.mark(d.rollouts, rollout.Namespace, rollout.Name)
	}
	return rollouts
}

// markIn marks those of one namespace's objects that a term finds.
func markIn[T metav1.Object](d *Dispatcher, area *area, reader kube.Reader[T], namespace string, term kube.IndexKey) {
	for _, object := range kube.Find(d.cache, reader, term) {
		if object.GetNamespace() == namespace {
			d.mark(area, namespace, object.GetName())
		}
	}
}

func (d *Dispatcher) markRoutings(terms ...kube.IndexKey) {
	for _, routing := range kube.Find(d.cache, d.cache.Routings, terms...) {
		d.mark(d.routings, routing.Namespace, routing.Name)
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
