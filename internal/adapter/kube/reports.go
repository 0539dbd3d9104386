package kube

import (
	"context"
	"fmt"
	"time"

	"sluice.dev/sluice/internal/plan/ack"
)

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
