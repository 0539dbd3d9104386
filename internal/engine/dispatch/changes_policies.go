package dispatch

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/engine/reconcile"
)

// releasePolicyChanged enqueues the queue of releases, and the Rollouts whose ReleasePolicies an object may matter to.
func (m *mapper) releasePolicyChanged(object metav1.Object) {
	switch object := object.(type) {
	case *v1alpha1.ReleasePolicy:
		m.enqueue(m.releaseQueue, "", "")
		m.enqueueRollouts(kube.Queued)
		// Its status changes with every release under a cap, and only its spec matters to the other Rollouts.
		key, current := reconcile.Key{Name: object.Name}, get(m.log, m.cache.ReleasePolicies, "", object.Name)
		was := m.releasePolicies.Take(key)
		if current != nil {
			m.releasePolicies.Set(key, current)
		}
		if was == nil || current == nil || was.UID != current.UID || was.Generation != current.Generation {
			m.enqueueAllRollouts(metav1.NamespaceAll)
		}
	case *v1alpha1.Rollout:
		if m.hasReleasePolicies() {
			m.enqueue(m.releaseQueue, "", "")
		}
	case *corev1.Namespace:
		if m.hasReleasePolicies() {
			m.enqueueAllRollouts(object.Name)
		}
	}
}

func (m *mapper) hasReleasePolicies() bool {
	return len(list(m.log, m.cache.ReleasePolicies, metav1.NamespaceAll)) > 0
}

func (m *mapper) enqueueAllRollouts(namespace string) {
	for _, rollout := range list(m.log, m.cache.Rollouts, namespace) {
		m.enqueue(m.rollouts, rollout.Namespace, rollout.Name)
	}
}
