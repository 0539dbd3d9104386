package kube

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/write"
)

// byTalliedNamespace is the index whose values are the namespaces in which some resource has a tally of reports.
const byTalliedNamespace = "tallied namespace"

func talliedNamespace(item any) ([]string, error) {
	if routing, ok := item.(*v1alpha1.TrafficRouting); ok && traffic.HasTally(routing) {
		return []string{routing.Namespace}, nil
	}
	if resource, ok := item.(*ack.Resource); ok && resource.Tracked() {
		return []string{resource.Namespace}, nil
	}
	return nil, nil
}

// TalliedNamespaces returns the namespaces in which a TrafficRouting or one of Istio's resources has a tally of reports.
// It may name one more than once.
func (c *Cache) TalliedNamespaces() (namespaces []string) {
	for _, kind := range append([]write.Kind{write.TrafficRouting}, write.IstioKinds...) {
		for indexer := range c.indexers[kind].in(metav1.NamespaceAll) {
			namespaces = append(namespaces, indexer.ListIndexFuncValues(byTalliedNamespace)...)
		}
	}
	return namespaces
}

// LiveReports returns the reports that are live now. Whoever can write a ConfigMap beside them can confirm a step.
func (c *Cache) LiveReports(ctx context.Context, staleAfter time.Duration, now time.Time) (ack.ReportSet, error) {
	var reports []*ack.Report
	for _, namespace := range c.Scope.Reports() {
		found, err := c.Reports.List(ctx, namespace, map[string]string{ack.ReportLabel: "true"})
		if err != nil {
			return ack.ReportSet{}, fmt.Errorf("read the distribution reports: %w", err)
		}
		reports = append(reports, found...)
	}
	return ack.NewReportSet(reports, func(report *ack.Report) bool {
		for _, owner := range report.OwnerReferences {
			if pod, _ := c.Pods.Get(ctx, report.Namespace, owner.Name); pod != nil && pod.UID == owner.UID && pod.Ready {
				return true
			}
		}
		return false
	}, staleAfter, now), nil
}
