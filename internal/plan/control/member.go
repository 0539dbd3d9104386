package control

import (
	"fmt"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
)

// FleetTitle names a member's Fleet for people.
func FleetTitle(rollout *v1alpha1.Rollout) string { return "Fleet " + string(rollout.Spec.Fleet.Name) }

// FleetCommand says how to run a command on a member's Fleet, and where.
func FleetCommand(rollout *v1alpha1.Rollout, verb string, flags ...string) string {
	here := v1alpha1.ClusterName(rollout.Status.Cluster)
	fleet := rollout.Spec.Fleet.From(rollout.Namespace, here)
	command := "`" + strings.Join(append([]string{"sluice", verb, "fleet/" + string(fleet.Name), "-n", fleet.Namespace}, flags...), " ") + "`"
	if fleet.Cluster == here {
		return command
	}
	return fmt.Sprintf("%s in cluster %s", command, fleet.Cluster)
}

// KeepsVersion reports whether a person has aborted the revert that a member's Fleet has ordered, and has not asked for it again.
func KeepsVersion(rollout *v1alpha1.Rollout) bool {
	m, release := rollout.Membership(), rollout.Status.Release
	return m != nil && m.Replaced != "" && release != nil && release.Reverses != "" && release.Unwind != nil &&
		release.FleetRelease == m.Order.Release && !rollout.Requests().Retry
}

// GateStep returns the number of the step at which a release waits for `sluice promote` with no time limit, or 0.
func GateStep(rollout *v1alpha1.Rollout) int32 {
	undecided := rollout.Status.Phase == v1alpha1.PhasePaused && rollout.Status.Undecided() && !rollout.Requests().Pause
	if AtGate(rollout) || undecided {
		return rollout.Status.Release.Step
	}
	return 0
}
