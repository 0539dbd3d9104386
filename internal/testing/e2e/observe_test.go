package e2e

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

func get[T metav1.Object](w *world, reader kube.Reader[T], name string) T {
	object, err := reader.Get(w.ctx, w.namespace, name)
	assert.NoError(w, err)
	return object
}

func list[T metav1.Object](w *world, reader kube.Reader[T]) []T {
	objects, err := reader.List(w.ctx, w.namespace, nil)
	assert.NoError(w, err)
	return objects
}

func listed[T metav1.Object](objects []T) []string {
	var all []string
	for _, object := range objects {
		all = append(all, object.GetName())
	}
	return all
}

func (w *world) status() v1alpha1.RolloutStatus { return get(w, api.Live.Rollouts, "web").Status }
func (w *world) deployment() *workload.Workload { return get(w, api.Live.Deployments, "web") }

// object returns an object as it is stored, or nothing.
func (w *world) object(kind write.Kind, name string) map[string]any {
	object, err := api.GetAny(w.ctx, kind, w.namespace, name)
	if !assert.NoError(w, err) || object == nil {
		return nil
	}
	return object.Object
}

func (w *world) rules(route string) []gatewayv1.HTTPRouteRule {
	typed, err := kube.Decode[gatewayv1.HTTPRoute](w.object(write.HTTPRoute, route))
	if !assert.NoError(w, err) {
		return nil
	}
	return typed.Spec.Rules
}

// pods returns the names of the pods that run an image, or any image, and have not been deleted.
func (w *world) pods(image string) []string {
	pods, err := box.Client.CoreV1().Pods(w.namespace).List(w.ctx, metav1.ListOptions{})
	if !assert.NoError(w, err) {
		return nil
	}
	var found []string
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && (image == "" || pod.Spec.Containers[0].Image == image) {
			found = append(found, pod.Name)
		}
	}
	return found
}

func (w *world) awaitPods(image string, count int) []string {
	w.Helper()
	w.eventually(func(t *assert.CollectT) { assert.Len(t, w.pods(image), count) })
	return w.pods(image)
}

// awaitSettled waits until every workload has all its pods.
func (w *world) awaitSettled() {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		for _, d := range list(w, api.Live.Deployments) {
			assert.True(t, d.Observed)
			assert.Equal(t, d.Replicas, d.Available)
		}
		sets, err := box.Client.AppsV1().StatefulSets(w.namespace).List(w.ctx, metav1.ListOptions{})
		require.NoError(t, err)
		for _, set := range sets.Items {
			assert.Equal(t, *set.Spec.Replicas, set.Status.AvailableReplicas)
		}
	})
}

// owners counts the ReplicaSets by the kind of their owner.
func (w *world) owners() map[string]int {
	kinds := map[string]int{}
	for _, rs := range list(w, api.Live.ReplicaSets) {
		kinds[metav1.GetControllerOf(rs).Kind]++
	}
	return kinds
}

// shares returns the percentage of requests that each image answers. The steady
// load rests meanwhile, so that Traefik's round robin makes the count exact.
func (w *world) shares(url string) map[string]float64 {
	w.Helper()
	if w.load != nil {
		defer w.startLoad(w.urls...)
		w.stopLoad()
	}
	const requests = 200
	shares := map[string]float64{}
	for range requests {
		response := w.client.Get(w.ctx, url)
		require.False(w, response.Lost(), "%+v", response)
		shares[response.Image] += 100.0 / requests
	}
	return shares
}

// assertShare checks what every proxy sends to an image. All or nothing must be exact.
func (w *world) assertShare(image string, percent float64) {
	w.Helper()
	tolerance := 2.0
	if percent == 0 || percent == 100 {
		tolerance = 0.001
	}
	for _, p := range w.proxies {
		assert.InDelta(w, percent, w.shares(p.URL)[image], tolerance, "share of %s through %s", image, p.Address)
	}
}

// answers returns who answers some requests: each image, with the lane that its pods saw, if any.
func (w *world) answers(client *sandbox.Client, url string) []string {
	seen := map[string]bool{}
	for range 24 {
		response := client.Get(w.ctx, url)
		seen[strings.TrimSpace(cmp.Or(response.Image, "nobody")+" "+response.Lane)] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

// awaitCanaryShare is assertShare for web:v2, after a change that nothing has confirmed.
// The share must differ from the one before that change, or it proves nothing.
func (w *world) awaitCanaryShare(percent float64) {
	const image = "web:v2"
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		hits := 0
		for range 100 {
			if w.client.Get(w.ctx, w.proxies[0].URL).Image == image {
				hits++
			}
		}
		assert.InDelta(t, percent, hits, min(percent, 100-percent, 5))
	})
	w.assertShare(image, percent)
}

var guardKeys = []string{
	v1alpha1.LabelGuarded, v1alpha1.AnnotationGuardedFor, v1alpha1.AnnotationRollout, v1alpha1.AnnotationPodLabels, v1alpha1.AnnotationPodPorts,
	v1alpha1.AnnotationCanaries, v1alpha1.AnnotationRepairs,
}

// userObjects returns all that Sluice must give back as it was: the Services and
// routes by name, with their specs, labels and annotations. Their guard stays for as long as a Rollout or a TrafficRouting does.
func (w *world) userObjects() map[string]any {
	objects := map[string]any{}
	guarded := len(list(w, api.Live.Rollouts))+len(list(w, api.Live.Routings)) > 0
	withoutGuard := func(entries map[string]string) map[string]string {
		kept := map[string]string{}
		for key, value := range entries {
			if !guarded || !slices.Contains(guardKeys, key) {
				kept[key] = value
			}
		}
		return kept
	}
	for _, kind := range []write.Kind{write.Service, write.HTTPRoute, write.GRPCRoute, write.Ingress, write.VirtualService} {
		found, err := api.Dynamic.Resource(kind.GroupVersionResource).Namespace(w.namespace).List(w.ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) || !assert.NoError(w, err) {
			continue
		}
		for _, object := range found.Items {
			objects[kind.Name+"/"+object.GetName()] = map[string]any{
				"spec": object.Object["spec"], "labels": withoutGuard(object.GetLabels()), "annotations": withoutGuard(object.GetAnnotations()),
				"managedBySluice": slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
					return entry.Manager == v1alpha1.FieldManager && entry.Subresource == "" && (!guarded || write.Owns(entry, "spec"))
				}),
			}
		}
	}
	return objects
}

// awaitEvents waits for events whose "Reason: message" contain some texts.
func (w *world) awaitEvents(texts ...string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		events, err := box.Client.CoreV1().Events(w.namespace).List(w.ctx, metav1.ListOptions{FieldSelector: "source=sluice"})
		require.NoError(t, err)
		lines := map[string]bool{}
		for _, event := range events.Items {
			lines[event.Reason+": "+event.Message] = true
		}
		all := strings.Join(slices.Sorted(maps.Keys(lines)), "\n")
		for _, text := range texts {
			assert.Contains(t, all, text)
		}
	})
}

// condition returns "Status/Reason", or nothing.
func condition(status v1alpha1.RolloutStatus, kind string) string {
	if found := meta.FindStatusCondition(status.Conditions, kind); found != nil {
		return string(found.Status) + "/" + found.Reason
	}
	return ""
}

func (w *world) awaitStalled(reason, saying string) v1alpha1.RolloutStatus {
	w.Helper()
	return w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Equal(t, v1alpha1.PhaseStalled, status.Phase)
		assert.Equal(t, "True/"+reason, condition(status, v1alpha1.ConditionStalled))
		assert.Contains(t, status.Message, saying)
	})
}
