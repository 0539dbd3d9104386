package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// condition returns "Status/Reason", or nothing.
func condition(status v1alpha1.RolloutStatus, kind string) string {
	if found := meta.FindStatusCondition(status.Conditions, kind); found != nil {
		return string(found.Status) + "/" + found.Reason
	}
	return ""
}

func (s *scenario) names(kind write.Kind) []string {
	return slices.Sorted(maps.Keys(s.api.objects[kind.Name]))
}

func (s *scenario) imageOfPod(name string) string {
	if pod := s.api.get(write.Pod, name); pod != nil && pod.view.GetDeletionTimestamp() == nil {
		return imageOf(pod.fields)
	}
	return ""
}

// podsOf returns the names of the pods that run an image, or any image, and have not been deleted.
func (s *scenario) podsOf(image string) []string {
	return slices.DeleteFunc(s.names(write.Pod), func(name string) bool {
		runs := s.imageOfPod(name)
		return runs == "" || (image != "" && runs != image)
	})
}

// assertPodsStay checks that the pods of an image, or of any image, are some given ones throughout the quiet period.
func (s *scenario) assertPodsStay(image string, pods []string) {
	s.t.Helper()
	s.consistently("the pods stay", func() bool { return slices.Equal(pods, s.podsOf(image)) })
}

// owners counts the ReplicaSets by the kind of their owner.
func (s *scenario) owners() map[string]int {
	counts := map[string]int{}
	for _, rs := range s.ReplicaSets() {
		counts[metav1.GetControllerOf(rs).Kind]++
	}
	return counts
}

func (s *scenario) outcomeOf(revision string) string {
	return s.api.get(write.Revision, revision).view.GetAnnotations()[v1alpha1.AnnotationOutcome]
}

// shareOf returns the percentage of plain requests that a proxy sends to the pods of an image.
func (s *scenario) shareOf(p *Proxy, image string) float64 {
	var share, total float64
	for _, backend := range p.route.Spec.Rules[0].BackendRefs {
		weight, pods := float64(ptr.Deref(backend.Weight, 1)), p.pods(string(backend.Name))
		total += weight
		for _, pod := range pods {
			if s.imageOfPod(pod.Name) == image {
				share += weight / float64(len(pods))
			}
		}
	}
	return 100 * share / total
}

// assertShare checks what every proxy sends to an image at this moment.
func (s *scenario) assertShare(image string, percent float64) {
	s.t.Helper()
	for _, p := range s.Proxies {
		assert.InDelta(s.t, percent, s.shareOf(p, image), 0.001, "share of %s through %s", image, p.address)
	}
}

var guardKeys = []string{
	v1alpha1.LabelGuarded, v1alpha1.AnnotationGuardedFor, v1alpha1.AnnotationRollout, v1alpha1.AnnotationPodLabels, v1alpha1.AnnotationPodPorts,
	v1alpha1.AnnotationCanaries, v1alpha1.AnnotationRepairs,
}

// userObjects returns all that Sluice must give back as it was: the specs, labels and annotations of the
// Services and routes. Their guard stays for as long as a Rollout or a TrafficRouting does.
func (s *scenario) userObjects() map[string]any {
	guarded := len(s.names(write.Rollout))+len(s.names(write.TrafficRouting)) > 0
	withoutGuard := func(entries map[string]string) map[string]string {
		kept := map[string]string{}
		maps.Copy(kept, entries)
		maps.DeleteFunc(kept, func(key, _ string) bool { return guarded && slices.Contains(guardKeys, key) })
		return kept
	}
	objects := map[string]any{}
	for _, o := range slices.Concat(s.api.list(write.Service), s.api.list(write.HTTPRoute)) {
		objects[o.kind.Name+"/"+o.view.GetName()] = []any{o.fields["spec"], withoutGuard(o.view.GetLabels()), withoutGuard(o.view.GetAnnotations())}
	}
	return objects
}

// awaitEvent waits for an event whose "Reason: message" contains a text. A fault can lose an event, so a run with faults does not wait.
func (s *scenario) awaitEvent(text string) {
	s.t.Helper()
	s.eventually("the event "+text, func() bool {
		return s.config.Faults != Faults{} || slices.ContainsFunc(s.Events, func(event write.Event) bool {
			return strings.Contains(event.Reason+": "+event.Message, text)
		})
	})
}

func (s *scenario) routing() *v1alpha1.TrafficRouting {
	return viewOf[*v1alpha1.TrafficRouting](s.api.get(write.TrafficRouting, app))
}

// assertEveryBackendAnswers checks that no proxy would lose a request at this moment, whoever is to blame.
func (s *scenario) assertEveryBackendAnswers() {
	for _, p := range s.Proxies {
		for _, service := range p.backends() {
			pods := p.pods(service)
			assert.NotEmpty(s.t, pods, "the pods that %s has for Service %s", p.address, service)
			for _, pod := range pods {
				_, stopped := s.stopped[pod.UID]
				assert.False(s.t, stopped, "%s routes to pod %s, which has stopped", p.address, pod.Name)
			}
		}
	}
}
