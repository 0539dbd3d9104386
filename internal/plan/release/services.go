package release

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
)

// Concerns reports whether a Service belongs in the snapshot of a workload.
func Concerns(service *corev1.Service, uid types.UID, d *workload.Deployment) bool {
	return (uid != "" && (MarkedFor(service) == uid || MadeFor(service) == uid)) || (d != nil && selects(service, d.Template.Labels))
}

// PinnedFor is the UID of the Deployment for which a Service's selector is pinned, if it is.
func PinnedFor(service *corev1.Service) types.UID {
	return types.UID(service.Annotations[v1alpha1.AnnotationPinnedFor])
}

// MarkedFor is the UID of the Deployment for which a user's Service is pinned or guarded, if it is either.
func MarkedFor(service *corev1.Service) types.UID {
	return cmp.Or(PinnedFor(service), types.UID(service.Annotations[v1alpha1.AnnotationGuardedFor]))
}

// MadeFor is the UID of the Deployment for which Sluice has made a Service, if it has.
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
	if len(selector) == 1 && selector[workload.HashLabel] != "" {
		// The record of a deferred edit has been lost. Without its pin, this selector would select nothing.
		selector = parsePairs(service.Annotations[v1alpha1.AnnotationPodLabels])
	}
	delete(selector, workload.HashLabel)
	return selector
}

// deferred reports whether an edit of the user's is being kept from a Service. Its selector is then the pin alone,
// which differs from every manifest. So a write with any other selector says what the user wants now.
func deferred(service *corev1.Service) bool {
	selector := service.Spec.Selector
	return service.Annotations[v1alpha1.AnnotationDeferredSelector] != "" && len(selector) == 1 && selector[workload.HashLabel] != ""
}

// recordedHash is the hash of the pods that a Service was last guarded for, if it is guarded.
func recordedHash(service *corev1.Service) string {
	return parsePairs(service.Annotations[v1alpha1.AnnotationPodLabels])[workload.HashLabel]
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

// Stranger returns one of some pods that a Service selects and none of some ReplicaSets owns. A pin would cut it off.
func Stranger(service *corev1.Service, pods []*workload.Pod, own []*workload.ReplicaSet) *workload.Pod {
	selector := UsersSelector(service).AsSelectorPreValidated()
	return find(pods, func(pod *workload.Pod) bool {
		return !pod.Ended && pod.DeletionTimestamp == nil && selector.Matches(labels.Set(pod.Labels)) &&
			!slices.ContainsFunc(own, func(rs *workload.ReplicaSet) bool { return rs.UID == workload.Owner(pod) })
	})
}

func (p *planner) stranger(service *corev1.Service) *workload.Pod {
	return Stranger(service, p.Pods, p.ReplicaSets)
}

// usersServices leaves out those that Sluice has made.
func (p *planner) usersServices() []*corev1.Service {
	return filter(p.Services, func(service *corev1.Service) bool { return MadeFor(service) == "" })
}

func (p *planner) marked(service *corev1.Service) bool {
	return MarkedFor(service) != "" && MarkedFor(service) == p.WorkloadUID()
}

// splits reports whether a Service is one that the Rollout's TrafficRouting divides with a canary.
func (p *planner) splits(service *corev1.Service) bool {
	routing := p.routing()
	return routing != nil && slices.ContainsFunc(routing.Spec.Traffic, func(t v1alpha1.Traffic) bool { return string(t.Service) == service.Name })
}

// unpinned reports whether a Service is left alone, because the user says so or it only serves metrics. One that is split never is.
func (p *planner) unpinned(service *corev1.Service) bool {
	return (slices.Contains(p.Rollout.Spec.UnpinnedServices, v1alpha1.ObjectName(service.Name)) || p.onlyScraped(service)) && !p.splits(service)
}

// onlyScraped reports whether all of a Service's ports are named for metrics, and no route leads to it.
// Without a pin, Prometheus finds the canary's pods there under the same job as the stable ones.
func (p *planner) onlyScraped(service *corev1.Service) bool {
	return len(service.Spec.Ports) > 0 &&
		!slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
			return !strings.Contains(port.Name, "metrics") && !strings.Contains(port.Name, "prometheus")
		}) &&
		!slices.ContainsFunc(p.Consumers, func(r *route.Route) bool { return r.LeadsTo(service.Namespace, service.Name) })
}

// incoming returns the template of the release under way, or else of the next.
func (p *planner) incoming() (template workload.Template) {
	if p.Deployment != nil {
		template = p.Deployment.Template
	}
	if release := p.Status.Release; release.Active() {
		if rev := p.Named(release.To.Revision); rev != nil {
			template = rev.Template
		}
	}
	return template
}

// exposing returns the user's Services that would select the canary's pods, and that a release pins.
// An undo goes back to pods that today's manifests need not fit, so it takes every Service of the stable ones.
func (p *planner) exposing() []*corev1.Service {
	template, undo := p.incoming(), p.goingBack()
	return filter(p.usersServices(), func(service *corev1.Service) bool {
		return !p.unpinned(service) && (selects(service, template.Labels) || (undo && p.marked(service)))
	})
}

// goingBack reports whether the release at hand is an undo: the next, the one under way, or the one that brought the template back.
func (p *planner) goingBack() bool {
	release := p.Status.Release
	if release.Active() {
		return release.Undo
	}
	return p.Deployment != nil && (p.undoing() || p.reversal() != "" || (release != nil && release.Undo && p.runs(release.To)))
}

func (p *planner) pinned() []*corev1.Service {
	return filter(p.Services, func(service *corev1.Service) bool { return PinnedFor(service) == p.WorkloadUID() })
}

// endpoints counts a Service's ready pods: those with a hash, and all others.
func (p *planner) endpoints(service, hash string) (matching, others int32) {
	hashes := make(map[string]string, len(p.Pods))
	for _, pod := range p.Pods {
		hashes[pod.Name] = pod.Labels[workload.HashLabel]
	}
	seen := map[string]bool{}
	for _, slice := range p.Slices {
		if slice.Labels[discoveryv1.LabelServiceName] != service {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			if endpoint.TargetRef == nil || seen[endpoint.TargetRef.Name] || !ptr.Deref(endpoint.Conditions.Ready, true) {
				continue
			}
			seen[endpoint.TargetRef.Name] = true
			if hashes[endpoint.TargetRef.Name] == hash {
				matching++
			} else {
				others++
			}
		}
	}
	return matching, others
}
