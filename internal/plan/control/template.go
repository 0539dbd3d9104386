package control

import (
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// CheckAdopted refuses a change to the template of a workload that its Rollout does not hold.
// Such a change would roll out with no steps at all. The workload may be nil.
func CheckAdopted(rollout *v1alpha1.Rollout, d *workload.Workload) error {
	if rollout.Status.Stable == nil || rollout.DeletionTimestamp != nil || d == nil || d.AdoptedBy() != rollout.UID || d.Lifted() {
		return refuse("nothing was changed, because %s has not adopted its %s: %s", rollout.Name, workload.RefTo(rollout.Spec.WorkloadRef.Kind, "").Kind.Name, StatusMessage(rollout))
	}
	return nil
}

// TemplateChange is a change to a workload's pod template, which starts a release.
type TemplateChange struct {
	// Patch is a strategic merge patch of the template.
	Patch write.Fields
	// Cause is the reason that the history shows.
	Cause string
}

// Restart returns the change that replaces all pods. It marks the template as `kubectl rollout restart` does.
func Restart(rollout *v1alpha1.Rollout, d *workload.Workload, now time.Time) (TemplateChange, error) {
	status := rollout.Status
	if status.AbortedRevision != "" && d.Template.Digest() == status.ObservedTemplate {
		return TemplateChange{}, refuse("a restart would release %s, which was aborted; run `sluice undo %s` first, or use `sluice retry %[2]s`",
			status.AbortedRevision, rollout.Name)
	}
	if m := rollout.Membership(); m != nil && m.Version != "" && !m.Edited && status.Stable != nil && m.RevisionOf(m.Version) != status.Stable.Revision {
		return TemplateChange{}, refuse("a restart would change only the template of version %s, whose release is up to %s and replaces all pods anyway; see %s, or delete the pods that must restart now",
			m.Version, FleetTitle(rollout), FleetCommand(rollout, "status"))
	}
	at := now.UTC().Format(time.RFC3339Nano)
	return TemplateChange{
		Patch: write.Fields{"metadata": write.Fields{"annotations": write.Fields{workload.RestartedAt: at}}},
		Cause: "sluice restart at " + at,
	}, nil
}
