// Package drivers picks the workload.Driver for a kind of workload.
package drivers

import (
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/workload/deployment"
	"sluice.dev/sluice/internal/plan/workload/statefulset"
	"sluice.dev/sluice/internal/plan/write"
)

// Objects are what a driver is made from.
type Objects struct {
	// Workload is nil if none has its name.
	Workload *workload.Workload
	History  revision.History
	Orphans  revision.Orphans
	Pods     []*workload.Pod
}

// For returns the driver for a Rollout's workload.
func For(rollout *v1alpha1.Rollout, o Objects) workload.Driver {
	uid, hold := state.Identity(rollout, o.Workload).UID, rollout.Status.Hold
	if state.WorkloadOf(rollout).Kind == write.StatefulSet {
		return &statefulset.Driver{UID: uid, Set: o.Workload, History: o.History, Orphans: o.Orphans, Pods: o.Pods, Guarded: hold != nil && hold.Enforced}
	}
	return &deployment.Driver{UID: uid, Deployment: o.Workload, History: o.History, Orphans: o.Orphans, Pods: o.Pods}
}
