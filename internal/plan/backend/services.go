// Package backend plans what a Rollout does to Services: it guards and pins the user's, and gives
// the canary twins of them, with the policies and grants that those need.
package backend

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
)

// Concerns reports whether a Service belongs in the snapshot of a workload.
func Concerns(service *corev1.Service, uid types.UID, w *workload.Workload) bool {
	return (uid != "" && (MarkedFor(service) == uid || MadeFor(service) == uid)) || (w != nil && selects(service, w.Template.Labels))
}

// PinnedFor is the UID of the workload for which a Service's selector is pinned, if it is.
func PinnedFor(service *corev1.Service) types.UID {
	return types.UID(service.Annotations[v1alpha1.AnnotationPinnedFor])
}

// MarkedFor is the UID of the workload for which a user's Service is pinned or guarded, if it is either.
func MarkedFor(service *corev1.Service) types.UID {
	return cmp.Or(PinnedFor(service), types.UID(service.Annotations[v1alpha1.AnnotationGuardedFor]))
}

// MadeFor is the UID of the workload for which Sluice has made a Service, if it has.
func MadeFor(service *corev1.Service) types.UID {
	return types.UID(service.Labels[v1alpha1.LabelWorkloadUID])
}

// UsersSelector returns the selector that a Service's manifest asks for: without Sluice's pin, and whether or not it is deferred.
func UsersSelector(service *corev1.Service) labels.Set {
	if deferred(service) {
		return parsePairs(service.Annotations[v1alpha1.AnnotationDeferredSelector])
	}
	selector := maps.Clone(service.Spec.Selector)
	if MarkedFor(service) == "" {
		return selector
	}
	if len(selector) == 1 && workload.HashIn(selector) != "" {
		// The record of a deferred edit has been lost. Without its pin, this selector would select nothing.
		selector = parsePairs(service.Annotations[v1alpha1.AnnotationPodLabels])
	}
	return workload.WithoutPin(selector)
}

// deferred reports whether an edit of the user's is being kept from a Service. Its selector is then the pin alone,
// which differs from every manifest. So a write with any other selector says what the user wants now.
func deferred(service *corev1.Service) bool {
	selector := service.Spec.Selector
	return service.Annotations[v1alpha1.AnnotationDeferredSelector] != "" && len(selector) == 1 && workload.HashIn(selector) != ""
}

// recordedHash is the hash of the pods that a Service was last guarded for, if it is guarded.
func recordedHash(service *corev1.Service) string {
	return workload.HashIn(parsePairs(service.Annotations[v1alpha1.AnnotationPodLabels]))
}

// parsePairs reads "a=b,c=d", which is what labels.Set writes.
func parsePairs(text string) labels.Set {
	pairs := labels.Set{}
	for pair := range strings.SplitSeq(text, ",") {
		if key, value, found := strings.Cut(pair, "="); found {
			pairs[key] = value
		}
	}
	return pairs
}

func selects(service *corev1.Service, podLabels labels.Set) bool {
	selector := UsersSelector(service)
	return len(selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName && selector.AsSelectorPreValidated().Matches(podLabels)
}

// ForeignPod returns one of some other workloads' pods that a Service selects. A pin would cut it off.
func ForeignPod(service *corev1.Service, foreign []*workload.Pod) *workload.Pod {
	selector := UsersSelector(service).AsSelectorPreValidated()
	return list.Find(foreign, func(pod *workload.Pod) bool {
		return !pod.Ended && pod.DeletionTimestamp == nil && selector.Matches(labels.Set(pod.Labels))
	})
}

func foreignPod(s *state.State, service *corev1.Service) *workload.Pod {
	return ForeignPod(service, s.ForeignPods)
}

// usersServices leaves out those that Sluice has made.
func usersServices(s *state.State) []*corev1.Service {
	return list.Filter(s.Services, func(service *corev1.Service) bool { return MadeFor(service) == "" })
}

func marked(s *state.State, service *corev1.Service) bool {
	return MarkedFor(service) != "" && MarkedFor(service) == s.WorkloadUID
}

// splits reports whether a Service is one that the Rollout's TrafficRouting divides with a canary.
func splits(s *state.State, service *corev1.Service) bool {
	routing := s.Routing()
	return routing != nil && slices.ContainsFunc(routing.Spec.Traffic, func(t v1alpha1.Traffic) bool { return string(t.Service) == service.Name })
}

// unpinned reports whether a Service is left alone, because it governs the workload, the user says so, or it only serves metrics.
// Neither of the last two counts for one that is split.
func unpinned(s *state.State, service *corev1.Service) bool {
	if s.Workload != nil && Governs(service, s.Workload) {
		return true
	}
	return (slices.Contains(s.Rollout.Spec.UnpinnedServices, v1alpha1.ObjectName(service.Name)) || onlyScraped(s, service)) && !splits(s, service)
}

// Governs reports whether a Service is the headless one through which a StatefulSet's pods find each other.
func Governs(service *corev1.Service, w *workload.Workload) bool {
	return service.Name == w.Stateful.GoverningService && service.Spec.ClusterIP == corev1.ClusterIPNone
}

// onlyScraped reports whether all of a Service's ports are named for metrics, and no route leads to it.
// Without a pin, Prometheus finds the canary's pods there under the same job as the stable ones.
func onlyScraped(s *state.State, service *corev1.Service) bool {
	return len(service.Spec.Ports) > 0 &&
		!slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
			return !strings.Contains(port.Name, "metrics") && !strings.Contains(port.Name, "prometheus")
		}) &&
		!slices.ContainsFunc(s.Consumers, func(r *route.Route) bool { return r.LeadsTo(service.Namespace, service.Name) })
}

// incoming returns the template of the release under way, or else of the next.
func incoming(s *state.State) (template workload.Template) {
	if s.Workload != nil {
		template = s.Workload.Template
	}
	if release := s.Status.Release; release.Active() {
		if rev := s.Named(release.To.Revision); rev != nil {
			template = rev.Template
		}
	}
	return template
}

// exposing returns the user's Services that would select the canary's pods, and that a release pins.
// An undo goes back to pods that today's manifests need not fit, so it takes every Service of the stable ones.
func exposing(s *state.State) []*corev1.Service {
	template, undo := incoming(s), goingBack(s)
	return list.Filter(usersServices(s), func(service *corev1.Service) bool {
		return !unpinned(s, service) && (selects(service, template.Labels) || (undo && marked(s, service)))
	})
}

// goingBack reports whether the release at hand is an undo: the next, the one under way, or the one that brought the template back.
func goingBack(s *state.State) bool {
	release := s.Status.Release
	if release.Active() {
		return release.Undo
	}
	return s.Workload != nil && (s.UndoRequested() || s.Reversal() != "" || (release != nil && release.Undo && s.Runs(release.To)))
}

// Pinned returns the Services that are pinned for the workload.
func Pinned(s *state.State) []*corev1.Service {
	return list.Filter(s.Services, func(service *corev1.Service) bool { return PinnedFor(service) == s.WorkloadUID })
}
