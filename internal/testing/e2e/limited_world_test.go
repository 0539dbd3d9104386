package e2e

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// governingService is the headless Service through which the pods of StatefulSet web find each other.
const governingService = "peers"

// statefulApp is app with a StatefulSet. Each of the fields is one more line of its spec.
func statefulApp(replicas int, fields ...string) string {
	return fmt.Sprintf(`
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec:
  clusterIP: None
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  replicas: %[2]d
  serviceName: %[1]s
  %[3]s
  selector: {matchLabels: {app: web}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: app
        image: "web:v1"
`, governingService, replicas, strings.Join(fields, "\n  ")) + sandbox.Service("web", "web") + sandbox.Route("web", "web")
}

// stateful returns a setup whose workload is a StatefulSet.
func stateful(s setup, replicas int, fields ...string) setup {
	s.kind, s.app = "StatefulSet", statefulApp(replicas, fields...)
	return s
}

func (w *world) statefulSet() *appsv1.StatefulSet {
	set, err := box.Client.AppsV1().StatefulSets(w.namespace).Get(w.ctx, "web", metav1.GetOptions{})
	assert.NoError(w, err)
	return set
}

func (w *world) partition() int32 {
	if rolling := w.statefulSet().Spec.UpdateStrategy.RollingUpdate; rolling != nil && rolling.Partition != nil {
		return *rolling.Partition
	}
	return 0
}

// versions returns the name, UID and resourceVersion of some objects, a line for each. It stays the same until one is written.
func (w *world) versions(args ...string) []string {
	w.Helper()
	const columns = "custom-columns=NAME:.metadata.name,UID:.metadata.uid,VERSION:.metadata.resourceVersion"
	return strings.Split(strings.TrimSpace(w.kubectl(append([]string{"get", "--no-headers", "-o", columns}, args...)...)), "\n")
}

// podUIDs tells the pods of a StatefulSet from their successors, which have the same names.
func (w *world) podUIDs() map[string]string {
	uids := map[string]string{}
	for _, pod := range list(w, api.Live.Pods) {
		uids[pod.Name] = string(pod.UID)
	}
	return uids
}

// awaitPauseWith waits until the release of a revision rests at a gate, with some ready pods on each side and none on the move.
func (w *world) awaitPauseWith(revision string, stable, canary int32) {
	w.Helper()
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.Equal(t, v1alpha1.PhasePaused, status.Phase, status.Message)
		assert.Equal(t, revision, status.Release.To.Revision)
		assert.Nil(t, status.Release.Move)
		assert.Equal(t, status.RequestedWeight, status.ConfirmedWeight)
		assert.Equal(t, []int32{stable, canary}, []int32{status.Pods.StableReady, status.Pods.CanaryReady}, status.Message)
	})
}

// peakOfPods returns the most pods that the namespace has had at any moment, with those that were shutting down.
func (w *world) peakOfPods() int {
	w.Helper()
	w.audit()
	w.startRecording()
	return w.mostPods
}
