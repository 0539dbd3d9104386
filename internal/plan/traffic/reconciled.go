package traffic

import (
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/write"
)

// HasTally reports whether a TrafficRouting has a Reconciled condition to keep, even if no report lists it.
func HasTally(routing *v1alpha1.TrafficRouting) bool {
	return len(routing.Status.Conditions) > 0 || len(Audiences(routing)) > 0
}

// SetReconciled returns the write that brings a TrafficRouting's Reconciled condition up to date, or nil if it is.
// The subscribers of a Service are the Dataplanes that have asked the xDS server for it.
func SetReconciled(routing *v1alpha1.TrafficRouting, reports ack.ReportSet,
	subscribers func(namespace, service string) []*v1alpha1.Dataplane, now time.Time,
) *write.Request {
	resource := ack.ResourceOf(routing)
	if !HasTally(routing) && !reports.Counts(resource) {
		return nil
	}
	var clients []ack.Answer
	for _, audience := range Audiences(routing) {
		audience.Subscribers = subscribers(routing.Namespace, audience.Service)
		clients = append(clients, reports.Clients(routing, audience)...)
	}
	return reports.Reconcile(resource, clients, now)
}
