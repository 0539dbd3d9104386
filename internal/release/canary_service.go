package release

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/traffic"
	"sluice.dev/sluice/internal/traffic/route"
	"sluice.dev/sluice/internal/workload"
)

// keepCanaryService keeps a Service for the canary's pods, with the ports of the user's.
func (p *planner) keepCanaryService(name string) {
	release := p.Status.Release
	source, rev := named(p.Services, string(release.Traffic.Service)), p.Named(release.To.Revision)
	if source == nil || rev == nil {
		return
	}
	// The user's selector may have been edited for another template since.
	selector := UsersSelector(source)
	maps.DeleteFunc(selector, func(key, value string) bool {
		return !labels.Set(rev.Template.Labels).Has(key) || rev.Template.Labels[key] != value
	})
	selector = labels.Merge(selector, labels.Set{workload.HashLabel: release.To.PodTemplateHash})
	ports := withoutNodePorts(p.targetsFor(source, side{release.To, rev.Template}).applyTo(source.Spec.Ports))

	switch service := named(p.Services, name); {
	case service == nil:
		spec := corev1.ServiceSpec{
			Selector: selector, Ports: ports, IPFamilies: source.Spec.IPFamilies, IPFamilyPolicy: source.Spec.IPFamilyPolicy,
			SessionAffinity: source.Spec.SessionAffinity, SessionAffinityConfig: source.Spec.SessionAffinityConfig,
		}
		if source.Spec.ClusterIP == corev1.ClusterIPNone {
			spec.ClusterIP = corev1.ClusterIPNone
		}
		p.write(change.Create(change.Service, metav1.ObjectMeta{
			Namespace: source.Namespace, Name: name, OwnerReferences: change.Revision.Controller(rev),
			Labels: map[string]string{v1alpha1.LabelWorkloadUID: string(p.WorkloadUID())},
		}, change.Fields{"spec": spec}, "create the canary Service"))
	case MadeFor(service) == p.WorkloadUID():
		p.repoint(service, selector, ports, nil)
	}
}

func withoutNodePorts(ports []corev1.ServicePort) []corev1.ServicePort {
	ports = slices.Clone(ports)
	for i := range ports {
		ports[i].NodePort = 0
	}
	return ports
}

// repoint sets the selector and the ports of a Service that Sluice has made, and its owner if one is given.
func (p *planner) repoint(service *corev1.Service, selector labels.Set, ports []corev1.ServicePort, owner []metav1.OwnerReference) {
	var metadata change.Fields
	if owner != nil && workload.Owner(service) != owner[0].UID {
		metadata = change.Fields{"ownerReferences": owner}
	}
	if metadata != nil || !maps.Equal(service.Spec.Selector, selector) || !equality.Semantic.DeepEqual(service.Spec.Ports, ports) {
		spec := change.Fields{"selector": change.Replacement(service.Spec.Selector, selector), "ports": ports}
		p.write(change.Patch(change.Service, service, metadata, spec, "follow the user's Service"))
	}
}

// dropCanaryServices deletes the Services that Sluice has made. One that a route still names stays, as a twin of the user's.
func (p *planner) dropCanaryServices() {
	for _, service := range p.Services {
		if MadeFor(service) != p.WorkloadUID() || service.DeletionTimestamp != nil {
			continue
		}
		if p.workloadGone() || p.routeNaming(service.Name) == nil {
			p.write(change.Delete(change.Service, service, "delete the canary Service"))
			continue
		}
		selector, ports := service.Spec.Selector, service.Spec.Ports
		if source := find(p.usersServices(), func(source *corev1.Service) bool {
			return traffic.CanaryService(&v1alpha1.Traffic{Service: v1alpha1.ObjectName(source.Name)}) == service.Name
		}); source != nil && len(source.Spec.Selector) > 0 {
			selector, ports = source.Spec.Selector, withoutNodePorts(source.Spec.Ports)
		}
		// Its revision would take it along to the garbage.
		p.repoint(service, selector, ports, change.Deployment.Controller(p.Deployment))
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
