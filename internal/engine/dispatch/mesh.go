package dispatch

import (
	"slices"
	"strings"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/dataplane"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// index passes an object, as the cache now has it, to the index of the mesh.
func (d *Dispatcher) index(object metav1.Object) {
	namespace, name := object.GetNamespace(), object.GetName()
	var woken []string
	switch object.(type) {
	case *workload.Pod:
		woken = d.mesh.SetPod(namespace, name, get(d, d.cache.Pods, namespace, name))
	case *corev1.Service:
		woken = d.mesh.SetService(namespace, name, get(d, d.cache.Services, namespace, name))
	case *corev1.Namespace:
		woken = d.mesh.SetNamespace(name, get(d, d.cache.Namespaces, "", name))
	case *dataplane.Node:
		woken = d.mesh.SetNode(name, get(d, d.cache.Nodes, "", name))
	case *v1alpha1.Dataplane:
		woken = d.mesh.SetObject(write.Dataplane, namespace, name, orNothing(get(d, d.cache.Dataplanes, namespace, name)))
	case *v1alpha1.ZoneIngress:
		woken = d.mesh.SetObject(write.ZoneIngress, namespace, name, orNothing(get(d, d.cache.ZoneIngresses, namespace, name)))
	case *v1alpha1.ZoneEgress:
		woken = d.mesh.SetObject(write.ZoneEgress, namespace, name, orNothing(get(d, d.cache.ZoneEgresses, namespace, name)))
	}
	for _, namespace := range woken {
		d.mark(d.dataplanes, namespace, "")
	}
}

// orNothing keeps a nil pointer from becoming an interface that is not nil.
func orNothing[T any, P interface {
	*T
	metav1.Object
}](object P) metav1.Object {
	if object == nil {
		return nil
	}
	return object
}

// distributionChanged marks the tallies that an object may matter to.
func (d *Dispatcher) distributionChanged(object metav1.Object) {
	namespace := object.GetNamespace()
	switch object := object.(type) {
	case *ack.Report:
		if slices.Contains(d.cache.Scope.Reports(), namespace) {
			if get(d, d.cache.Reports, namespace, object.Name) == object {
				d.warnOf(object)
			}
			d.markTallies(object)
		}
	case *workload.Pod:
		if slices.Contains(d.cache.Scope.Reports(), namespace) {
			for _, report := range list(d, d.cache.Reports, namespace) {
				if slices.ContainsFunc(report.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == object.UID }) {
					d.markTallies(report)
				}
			}
		}
	case *ack.Resource:
		d.mark(d.distributions, namespace, "")
		markIn(d, d.routings, d.cache.Routings, namespace, kube.Busy)
	case *v1alpha1.TrafficRouting:
		if distributed(object) || len(list(d, d.cache.Reports, metav1.NamespaceAll)) > 0 {
			d.mark(d.distributions, namespace, "")
		}
	case *v1alpha1.Dataplane:
		for service := range object.Status.Subscriptions {
			namespace, _, _ := strings.Cut(service, "/")
			d.mark(d.distributions, namespace, "")
			markIn(d, d.routings, d.cache.Routings, namespace, kube.Busy)
		}
	}
}

func distributed(routing *v1alpha1.TrafficRouting) bool {
	return len(routing.Status.Conditions) > 0 || len(traffic.Audiences(routing)) > 0
}

// markTallies marks what some reports list, and all that has a tally: a reporter counts there by its silence too.
func (d *Dispatcher) markTallies(reports ...*ack.Report) {
	namespaces := map[string]bool{}
	for _, report := range reports {
		for resource := range report.Acked {
			namespaces[resource.Namespace] = true
		}
	}
	d.markRoutings(kube.Busy)
	for _, routing := range list(d, d.cache.Routings, metav1.NamespaceAll) {
		if distributed(routing) {
			namespaces[routing.Namespace] = true
		}
	}
	for _, reader := range d.cache.IstioResources {
		for _, resource := range list(d, reader, metav1.NamespaceAll) {
			if resource.Tracked() {
				namespaces[resource.Namespace] = true
			}
		}
	}
	for namespace := range namespaces {
		if namespace != "" {
			d.mark(d.distributions, namespace, "")
		}
	}
}

// warnOf tells of what has been skipped in a report. The leader alone does.
func (d *Dispatcher) warnOf(report *ack.Report) {
	if report.Problem != "" && d.queues.Load() != nil {
		d.log.Warn(report.Problem, zap.String("kind", write.Report.Name), zap.String("object", report.Namespace+"/"+report.Name))
		d.events.Record(write.Warning(write.Report, report, "MalformedReport", "%s", report.Problem))
	}
}

func (d *Dispatcher) resyncMesh() {
	for _, namespace := range d.mesh.Namespaces() {
		d.mark(d.dataplanes, namespace, "")
	}
	var reports []*ack.Report
	for _, namespace := range d.cache.Scope.Reports() {
		reports = append(reports, list(d, d.cache.Reports, namespace)...)
	}
	for _, report := range reports {
		d.warnOf(report)
	}
	d.markTallies(reports...)
}
