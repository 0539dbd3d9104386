package dispatch

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/workload"
)

// configChanged enqueues the Rollouts whose configuration or copies an object may matter to.
// Revisions and ReplicaSets reach those through enqueueRollouts.
func (m *mapper) configChanged(object metav1.Object) {
	namespace := object.GetNamespace()
	switch object := object.(type) {
	case *v1alpha1.Rollout:
		m.enqueue(m.configs, namespace, object.Name)
	case *workload.Workload:
		for _, rollout := range kube.Find(m.cache, m.cache.Rollouts, kube.NamingWorkload(namespace, object.Ref())) {
			m.enqueue(m.configs, namespace, rollout.Name)
		}
	case *workload.Pod:
		m.enqueueUsersOfCopies(object)
	case *config.Object:
		m.enqueueUsersOfCopies(object)
		m.enqueueRollouts(kube.Naming(config.Kinds[object.Kind], namespace, object.Name), kube.Aborted.In(namespace))
	}
}

func (m *mapper) enqueueUsersOfCopies(object metav1.Object) {
	if label := object.GetLabels()[v1alpha1.LabelConfig]; label != "" {
		for _, rollout := range kube.Find(m.cache, m.cache.Rollouts, kube.Copying(object.GetNamespace(), label)) {
			m.enqueue(m.configs, rollout.Namespace, rollout.Name)
		}
	}
}
