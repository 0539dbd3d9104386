package backend

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// KeepTwins gives the canary's pods a twin of each Service whose pin hides them. Routes lead to one
// of these. The others are there so that whatever finds pods through a Service, as Prometheus does, finds these too.
func KeepTwins(s *state.State) (writes []write.Request) {
	t := s.Status.Release.Traffic
	to := s.Status.Release.To
	writes = append(writes, keepTwin(s, list.Named(s.Services, string(t.Service)), traffic.CanaryService(t), to, to.PodTemplateHash)...)
	for _, service := range exposing(s) {
		if service.Name != string(t.Service) && !s.At().Committed() {
			writes = append(writes, keepTwin(s, service, CanaryOf(service), to, to.PodTemplateHash)...)
		}
	}
	return writes
}

// CanaryOf is the name of a Service's twin for the canary's pods.
func CanaryOf(service *corev1.Service) string {
	return traffic.CanaryService(&v1alpha1.Traffic{Service: v1alpha1.ObjectName(service.Name)})
}

// keepTwin keeps a Service like one of the user's, for those of a revision's pods that have a value of the pin's label.
func keepTwin(s *state.State, source *corev1.Service, name string, pods v1alpha1.RevisionRef, pin string) (writes []write.Request) {
	rev := s.Named(pods.Revision)
	if source == nil || rev == nil {
		return nil
	}
	// The user's selector may have been edited for another template since.
	selector := UsersSelector(source)
	maps.DeleteFunc(selector, func(key, value string) bool {
		return !labels.Set(rev.Template.Labels).Has(key) || rev.Template.Labels[key] != value
	})
	selector = labels.Merge(selector, labels.Set{s.PinLabel(): pin})
	twin, like := list.Named(s.Services, name), likenessFor(s, source)
	reach := targetsOf(source)
	if pods == s.Status.Release.To {
		reach = targetsFor(s, source, side{pods, rev.Template})
	}
	ports := twinPorts(reach.applyTo(source.Spec.Ports), twin, like)

	switch {
	case twin == nil:
		spec := like.spec
		spec.Selector, spec.Ports, spec.IPFamilies, spec.IPFamilyPolicy = selector, ports, source.Spec.IPFamilies, source.Spec.IPFamilyPolicy
		if source.Spec.ClusterIP == corev1.ClusterIPNone {
			spec.ClusterIP = corev1.ClusterIPNone
		}
		writes = append(writes, write.Create(write.Service, metav1.ObjectMeta{
			Namespace: source.Namespace, Name: name, OwnerReferences: write.Revision.Controller(rev),
			Labels:      labels.Merge(like.labels, labels.Set{v1alpha1.LabelWorkloadUID: string(s.WorkloadUID)}),
			Annotations: labels.Merge(like.annotations, labels.Set{v1alpha1.AnnotationCopied: like.record()}),
		}, write.Fields{"spec": spec}, "create the canary Service"))
	case MadeFor(twin) == s.WorkloadUID:
		writes = append(writes, repoint(twin, like, selector, ports, nil)...)
	}
	return writes
}

func likenessFor(s *state.State, source *corev1.Service) likeness {
	like := likenessOf(source, splits(s, source) && anyGateway(s, func(gateway profile.Profile) bool { return gateway.NeedsNodePorts }))
	maps.Copy(like.labels, neededByMonitors(s.Monitors, source))
	return like
}

// anyGateway reports whether something is true of a gateway of the Rollout's routes.
func anyGateway(s *state.State, is func(profile.Profile) bool) bool {
	return slices.ContainsFunc(s.Routes, func(r *route.Route) bool { return slices.ContainsFunc(r.Profiles(), is) })
}

// repoint sets the likeness, the selector and the ports of a Service that Sluice has made, and its owner if one is given.
func repoint(twin *corev1.Service, like likeness, selector labels.Set, ports []corev1.ServicePort, owner []metav1.OwnerReference) []write.Request {
	metadata, spec := like.patch(twin)
	if owner != nil && workload.Owner(twin) != owner[0].UID {
		metadata["ownerReferences"] = owner
	}
	reachesPods := maps.Equal(twin.Spec.Selector, selector) && equality.Semantic.DeepEqual(twin.Spec.Ports, ports)
	if len(metadata) == 0 && reachesPods {
		return nil
	}
	spec["selector"], spec["ports"] = write.Replacement(twin.Spec.Selector, selector), ports
	request := write.Patch(write.Service, twin, metadata, spec, "copy the changes of the original Service")
	request.CanWait = reachesPods && owner == nil && like.differsInLabelsAlone(twin)
	return []write.Request{request}
}

// DropTwins deletes the Services that Sluice has made. One that a route still names stays, and selects what the user's does.
func DropTwins(s *state.State) (writes []write.Request) {
	for _, twin := range s.Services {
		if MadeFor(twin) != s.WorkloadUID || twin.DeletionTimestamp != nil {
			continue
		}
		if s.WorkloadGone() || routeNaming(s, twin.Name) == nil {
			writes = append(writes, write.Delete(write.Service, twin, "delete the canary Service"))
			continue
		}
		// Its revision would take it along to the garbage.
		owner := s.Driver.Kind().Controller(s.Workload)
		source := list.Find(usersServices(s), func(source *corev1.Service) bool {
			return CanaryOf(source) == twin.Name && len(source.Spec.Selector) > 0
		})
		switch {
		case source != nil:
			like := likenessFor(s, source)
			// With its labels, a ServiceMonitor would count each pod twice for as long as it stays.
			like.labels = meshLabels(like.labels)
			writes = append(writes, repoint(twin, like, source.Spec.Selector, twinPorts(source.Spec.Ports, twin, like), owner)...)
		case workload.Owner(twin) != s.Workload.UID:
			writes = append(writes, write.Patch(write.Service, twin, write.Fields{"ownerReferences": owner}, nil, "keep the canary Service"))
		}
	}
	return writes
}

// routeNaming returns a route of the user's that leads or mirrors to a Service, if one does.
func routeNaming(s *state.State, service string) *route.Route {
	// The Rollout's own routes have been read more recently than the others.
	others := list.Filter(s.Consumers, func(consumer *route.Route) bool {
		return !consumer.IsCompanion() && !slices.ContainsFunc(s.Routes, func(r *route.Route) bool { return r.UID == consumer.UID })
	})
	return list.Find(append(others, s.Routes...), func(r *route.Route) bool { return r.Mentions(s.Rollout.Namespace, service) })
}
