package dispatch

import (
	"slices"
	"strings"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// distributionChanged enqueues the tallies that an object may matter to.
func (m *mapper) distributionChanged(object metav1.Object) {
	namespace := object.GetNamespace()
	switch object := object.(type) {
	case *ack.Report:
		if slices.Contains(m.cache.Scope.Reports(), namespace) {
			if get(m.log, m.cache.Reports, namespace, object.Name) == object {
				m.warnOf(object)
			}
			m.enqueueTallies(object)
		}
	case *workload.Pod:
		if slices.Contains(m.cache.Scope.Reports(), namespace) {
			for _, report := range list(m.log, m.cache.Reports, namespace) {
				if slices.ContainsFunc(report.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == object.UID }) {
					m.enqueueTallies(report)
				}
			}
		}
	case *ack.Resource:
		m.enqueue(m.distributions, namespace, "")
		m.enqueueRoutings(kube.Busy.In(namespace))
	case *v1alpha1.TrafficRouting:
		if traffic.HasTally(object) || len(list(m.log, m.cache.Reports, metav1.NamespaceAll)) > 0 {
			m.enqueue(m.distributions, namespace, "")
		}
	case *v1alpha1.Dataplane:
		for service := range object.Status.Subscriptions {
			namespace, _, _ := strings.Cut(service, "/")
			m.enqueue(m.distributions, namespace, "")
			m.enqueueRoutings(kube.Busy.In(namespace))
		}
	}
}

// enqueueTallies enqueues what some reports list, and all that has a tally: a reporter counts there by its silence too.
func (m *mapper) enqueueTallies(reports ...*ack.Report) {
	namespaces := map[string]bool{}
	for _, report := range reports {
		for resource := range report.Acked {
			namespaces[resource.Namespace] = true
		}
	}
	m.enqueueRoutings(kube.Busy)
	for _, namespace := range m.cache.TalliedNamespaces() {
		namespaces[namespace] = true
	}
	for namespace := range namespaces {
		if namespace != "" {
			m.enqueue(m.distributions, namespace, "")
		}
	}
}

// warnOf tells of what has been skipped in a report. Only a worker that leads does so.
func (m *mapper) warnOf(report *ack.Report) {
	if report.Problem != "" && m.leading() {
		m.log.Warn(report.Problem, zap.String("kind", write.Report.Name), zap.String("object", report.Namespace+"/"+report.Name))
		m.events.Record(write.Warning(write.Report, report, "MalformedReport", "%s", report.Problem))
	}
}

// resyncReports enqueues every tally.
func (m *mapper) resyncReports() {
	var reports []*ack.Report
	for _, namespace := range m.cache.Scope.Reports() {
		reports = append(reports, list(m.log, m.cache.Reports, namespace)...)
	}
	for _, report := range reports {
		m.warnOf(report)
	}
	m.enqueueTallies(reports...)
}
