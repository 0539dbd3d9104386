package dispatch

import (
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/plan/state"
)

// mapper enqueues the keys that a changed object may matter to. Enqueuing too many costs only a look at the cache.
// Its rules are in changes*.go.
type mapper struct {
	*enqueuer
	*controllers
	cache  *kube.Cache
	events reconcile.EventRecorder
	log    *zap.Logger
	// usesBackend reports whether a GatewayProxy's configuration holds a Service's endpoints.
	usesBackend func(proxy reconcile.Key, service types.NamespacedName) bool
	// releasePolicies holds each as it was last seen.
	releasePolicies reconcile.Memory[*v1alpha1.ReleasePolicy]
}

// changed is called with each object that is added, changed or deleted.
func (m *mapper) changed(object metav1.Object) {
	forEachHandler(m.cache.Panics, object, m.distributionChanged, m.gatewayChanged, m.configChanged, m.releasePolicyChanged, m.releaseChanged)
}

// resync enqueues every object.
func (m *mapper) resync() {
	m.cache.Panics.Contain("Mesh", "", m.resyncReports)
	m.enqueueProxies(metav1.NamespaceAll, func(*v1alpha1.GatewayProxy) bool { return true })
	// Releases under way go to the head of the queue.
	m.enqueueRollouts(kube.Busy)
	m.enqueueRoutings(kube.Busy)
	for _, rollout := range list(m.log, m.cache.Rollouts, metav1.NamespaceAll) {
		m.enqueue(m.rollouts, rollout.Namespace, rollout.Name)
		m.enqueue(m.configs, rollout.Namespace, rollout.Name)
		forEachHandler(m.cache.Panics, rollout, m.enqueueAbort, m.enqueueJudge, m.enqueueAnalysisAndNotices, func(rollout *v1alpha1.Rollout) {
			m.enqueue(m.revisions[state.WorkloadOf(rollout).Kind], rollout.Namespace, state.WorkloadOf(rollout).Name)
		})
	}
	for _, routing := range list(m.log, m.cache.Routings, metav1.NamespaceAll) {
		m.enqueue(m.routings, routing.Namespace, routing.Name)
	}
	if m.hasReleasePolicies() {
		m.enqueue(m.releaseQueue, "", "")
	}
	for _, fleet := range list(m.log, m.cache.Fleets, metav1.NamespaceAll) {
		m.enqueue(m.fleetNotifications, fleet.Namespace, fleet.Name)
	}
	for _, component := range list(m.log, m.cache.Components, metav1.NamespaceAll) {
		m.enqueue(m.components, component.Namespace, component.Name)
	}
}
