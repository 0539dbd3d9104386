package kube

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/proptest"
)

func TestTheIndexFindsAllThatAScanDoes(t *testing.T) {
	someLabels := rapid.MapOf(rapid.SampledFrom([]string{"app", "tier", "zone"}), rapid.SampledFrom([]string{"", "a", "b"}))
	namespaces := rapid.SampledFrom([]string{"shop", "ads"})
	proptest.Check(t, func(t *rapid.T) {
		scope := Scope{Own: "sluice", Namespaces: rapid.SampledFrom([][]string{nil, {"shop", "ads"}}).Draw(t, "scope")}
		c := NewCache(&Client{}, scope, zap.NewNop())
		add := func(kind write.Kind, object metav1.Object) {
			for indexer := range c.indexers[kind].in(object.GetNamespace()) {
				require.NoError(t, indexer.Add(object))
			}
		}
		var pods []*workload.Pod
		var services []*corev1.Service
		for i := range rapid.IntRange(0, 80).Draw(t, "objects") {
			meta := metav1.ObjectMeta{Namespace: namespaces.Draw(t, "namespace"), Name: fmt.Sprintf("%02d", i), Labels: someLabels.Draw(t, "labels")}
			pods, services = append(pods, &workload.Pod{ObjectMeta: meta}), append(services, &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: meta.Labels}})
			add(write.Pod, pods[i])
			add(write.Service, services[i])
		}
		namespace, set := namespaces.Draw(t, "in"), labels.Set(someLabels.Draw(t, "with"))

		listed, err := c.Pods.List(t.Context(), namespace, set)
		require.NoError(t, err)
		require.ElementsMatch(t, slices.DeleteFunc(pods, func(pod *workload.Pod) bool {
			return pod.Namespace != namespace || !set.AsSelector().Matches(labels.Set(pod.Labels))
		}), listed)

		everywhere, err := c.Services.List(t.Context(), metav1.NamespaceAll, nil)
		require.NoError(t, err)
		require.ElementsMatch(t, services, everywhere)

		found := Find(c, c.Services, Selecting(namespace, set)...)
		for _, service := range services {
			if service.Namespace == namespace && len(service.Spec.Selector) > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(set) {
				require.Contains(t, found, service)
			}
		}
	})
}
