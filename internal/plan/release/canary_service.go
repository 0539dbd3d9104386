package release

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// keepCanaryServices gives the canary's pods a twin of each Service whose pin hides them. Routes lead to one
// of these. The others are there so that whatever finds pods through a Service, as Prometheus does, finds these too.
func (p *planner) keepCanaryServices() {
	t := p.Status.Release.Traffic
	p.keepTwin(named(p.Services, string(t.Service)), traffic.CanaryService(t))
	for _, service := range p.exposing() {
		if service.Name != string(t.Service) && !p.Status.Release.Committed {
			p.keepTwin(service, CanaryOf(service))
		}
	}
}

// CanaryOf is the name of a Service's twin for the canary's pods.
func CanaryOf(service *corev1.Service) string {
	return traffic.CanaryService(&v1alpha1.Traffic{Service: v1alpha1.ObjectName(service.Name)})
}

// keepTwin keeps a Service like one of the user's, for the canary's pods.
func (p *planner) keepTwin(source *corev1.Service, name string) {
	release := p.Status.Release
	rev := p.Named(release.To.Revision)
	if source == nil || rev == nil {
		return
	}
	// The user's selector may have been edited for another template since.
	selector := UsersSelector(source)
	maps.DeleteFunc(selector, func(key, value string) bool {
		return !labels.Set(rev.Template.Labels).Has(key) || rev.Template.Labels[key] != value
	})
	selector = labels.Merge(selector, labels.Set{workload.HashLabel: release.To.PodTemplateHash})
	twin, like := named(p.Services, name), p.likeness(source)
	ports := twinPorts(p.targetsFor(source, side{release.To, rev.Template}).applyTo(source.Spec.Ports), twin, like)

	switch {
	case twin == nil:
		spec := like.spec
		spec.Selector, spec.Ports, spec.IPFamilies, spec.IPFamilyPolicy = selector, ports, source.Spec.IPFamilies, source.Spec.IPFamilyPolicy
		if source.Spec.ClusterIP == corev1.ClusterIPNone {
			spec.ClusterIP = corev1.ClusterIPNone
		}
		p.write(write.Create(write.Service, metav1.ObjectMeta{
			Namespace: source.Namespace, Name: name, OwnerReferences: write.Revision.Controller(rev),
			Labels:      labels.Merge(like.labels, labels.Set{v1alpha1.LabelWorkloadUID: string(p.WorkloadUID())}),
			Annotations: labels.Merge(like.annotations, labels.Set{v1alpha1.AnnotationCopied: like.record()}),
		}, write.Fields{"spec": spec}, "create the canary Service"))
	case MadeFor(twin) == p.WorkloadUID():
		p.repoint(twin, like, selector, ports, nil)
	}
}

func (p *planner) likeness(source *corev1.Service) likeness {
	like := likenessOf(source, p.splits(source) && p.anyGateway(func(gateway profile.Profile) bool { return gateway.NeedsNodePorts }))
	maps.Copy(like.labels, neededByMonitors(p.Monitors, source))
	return like
}

// anyGateway reports whether something is true of a gateway of the Rollout's routes.
func (p *planner) anyGateway(is func(profile.Profile) bool) bool {
	return slices.ContainsFunc(p.Routes, func(r *route.Route) bool { return slices.ContainsFunc(r.Profiles(), is) })
}

// repoint sets the likeness, the selector and the ports of a Service that Sluice has made, and its owner if one is given.
func (p *planner) repoint(twin *corev1.Service, like likeness, selector labels.Set, ports []corev1.ServicePort, owner []metav1.OwnerReference) {
	metadata, spec := like.patch(twin)
	if owner != nil && workload.Owner(twin) != owner[0].UID {
		metadata["ownerReferences"] = owner
	}
	if len(metadata) > 0 || !maps.Equal(twin.Spec.Selector, selector) || !equality.Semantic.DeepEqual(twin.Spec.Ports, ports) {
		spec["selector"], spec["ports"] = write.Replacement(twin.Spec.Selector, selector), ports
		p.write(write.Patch(write.Service, twin, metadata, spec, "follow the user's Service"))
	}
}

// dropCanaryServices deletes the Services that Sluice has made. One that a route still names stays, and selects what the user's does.
func (p *planner) dropCanaryServices() {
	for _, twin := range p.Services {
		if MadeFor(twin) != p.WorkloadUID() || twin.DeletionTimestamp != nil {
			continue
		}
		if p.workloadGone() || p.routeNaming(twin.Name) == nil {
			p.write(write.Delete(write.Service, twin, "delete the canary Service"))
			continue
		}
		// Its revision would take it along to the garbage.
		owner := write.Deployment.Controller(p.Deployment)
		source := find(p.usersServices(), func(source *corev1.Service) bool {
			return CanaryOf(source) == twin.Name && len(source.Spec.Selector) > 0
		})
		switch {
		case source != nil:
			like := p.likeness(source)
			// With its labels, a ServiceMonitor would count each pod twice for as long as it stays.
			maps.DeleteFunc(like.labels, func(key, _ string) bool { return !strings.HasPrefix(key, "istio.io/") })
			p.repoint(twin, like, source.Spec.Selector, twinPorts(source.Spec.Ports, twin, like), owner)
		case workload.Owner(twin) != p.Deployment.UID:
			p.write(write.Patch(write.Service, twin, write.Fields{"ownerReferences": owner}, nil, "keep the canary Service"))
		}
	}
}

// routeNaming returns a route of the user's that leads or mirrors to a Service, if one does.
func (p *planner) routeNaming(service string) *route.Route {
	// The Rollout's own routes have been read more recently than the others.
	others := filter(p.Consumers, func(consumer *route.Route) bool {
		return !consumer.IsCompanion() && !slices.ContainsFunc(p.Routes, func(r *route.Route) bool { return r.UID == consumer.UID })
	})
	return find(append(others, p.Routes...), func(r *route.Route) bool { return r.Mentions(p.Rollout.Namespace, service) })
}
