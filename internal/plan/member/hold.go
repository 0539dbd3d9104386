package member

import (
	"fmt"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
)

// ReasonAwaitingVersion is the reason of a member whose new version has yet to get its revision.
const ReasonAwaitingVersion = "AwaitingVersion"

// Granted returns the revision that the hub's order lets a member release now, or nothing. It need not hold the workload's present template.
func Granted(s *state.State) string {
	m := s.Status.Fleet
	if !MayMove(m) || m.Offered() == s.Status.Stable.Revision {
		return ""
	}
	return m.Offered()
}

// Restarts reports whether the workload's template is a plain restart of the stable pods, which needs no grant.
// One that has come with a new version is that version's content, and waits like any other.
func Restarts(s *state.State) bool {
	m, stable := s.Status.Fleet, s.Named(s.Status.Stable.Revision)
	if stable == nil || !s.Workload.Template.IsRestartOf(stable.Template) {
		return false
	}
	shown := s.Named(m.RevisionOf(m.Version))
	return m.Version == "" || (shown != nil && (shown.Passed() || !shown.Template.Equal(s.Workload.Template)))
}

// Rejected reports whether the workload's template is that of a version that has failed here or elsewhere.
func Rejected(s *state.State) bool {
	m := s.Status.Fleet
	return m.Version == m.Order.Version && hasItsTemplate(s) && (m.Order.Action.Stops() || m.Result == v1alpha1.ResultFailed)
}

// hasItsTemplate reports whether the workload's template is the one that its version has arrived with.
func hasItsTemplate(s *state.State) bool {
	shown := s.Named(s.Status.Fleet.RevisionOf(s.Status.Fleet.Version))
	return shown != nil && (s.Workload.Template.Equal(shown.Template) || s.Workload.Template.IsRestartOf(shown.Template))
}

// Held says why a member does not release its workload's template.
func Held(s *state.State, revision string) state.Report {
	m, fleet := s.Status.Fleet, control.FleetTitle(s.Rollout)
	label := fmt.Sprintf("kubectl label %s %s -n %s %s=VERSION --overwrite", strings.ToLower(s.Driver.Kind().Name), s.Workload.Name, s.Workload.Namespace, v1alpha1.LabelVersion)
	switch {
	case m.Version == "":
		return state.Stalled(stall.Problemf("VersionMissing", "%s is held, because %s releases by the label %s, and %s has none. Add it to the manifest's own labels, not to those of the pod template, or run `%s`",
			revision, fleet, v1alpha1.LabelVersion, s.WorkloadTitle(), label))
	case s.Named(m.RevisionOf(m.Version)) == nil:
		return state.Reportf(v1alpha1.PhaseProgressing, ReasonAwaitingVersion, "Waiting %s for the rest of version %s to arrive", state.ApplyWait, m.Version)
	case !hasItsTemplate(s) || (m.Version == m.Order.Version && m.Result != ""):
		return state.Stalled(stall.Problemf("VersionUnchanged", "%s is held, because version %s has been used already, for %s. %s releases it once all its members have a new value of the label %s; set that in the manifests, or run `%s`",
			revision, m.Version, m.RevisionOf(m.Version), fleet, v1alpha1.LabelVersion, label))
	case m.Problem != "":
		return state.Stalled(stall.Problemf("NotInFleet", "Version %s is held. %s", m.Version, m.Problem))
	case m.Order.Epoch == 0:
		return state.Reportf(v1alpha1.PhasePaused, "AwaitingFleet", "Version %s is held for %s, which has not been heard from; if that lasts, check spec.fleet and the hub's worker", m.Version, fleet)
	default:
		return state.Reportf(v1alpha1.PhasePaused, "AwaitingFleet", "Version %s is held until %s gives this Rollout its turn; see %s", m.Version, fleet, control.FleetCommand(s.Rollout, "status"))
	}
}

// Delayed says why a granted release may not start yet. It returns nil if it may.
func Delayed(s *state.State, revision string) *state.Report {
	switch m := s.Status.Fleet; {
	case s.Named(revision) == nil:
		return new(state.Stalled(stall.Problemf("RevisionNotFound", "%s, which holds version %s, has been deleted; skip this Rollout with %s, or abort the Fleet's release",
			revision, m.Order.Version, control.FleetCommand(s.Rollout, "promote", "--skip", s.Status.Cluster+"/"+s.Rollout.Name))))
	case m.Order.Pause || m.CutOff:
		return new(s.HeldByFleet())
	default:
		return nil
	}
}

// RevertProblem says why a member that has been told to revert does not. It is nil if it does, or need not.
func RevertProblem(s *state.State) *stall.Problem {
	switch m := s.Status.Fleet; {
	case m == nil || m.Order.Action != v1alpha1.OrderRevert || m.Replaced == "":
		return nil
	case s.Named(m.Replaced) == nil:
		return stall.Problemf("RevisionNotFound", "Version %s cannot be reverted, because %s has been deleted; go back to another revision with `sluice undo %s --to REVISION`",
			m.Order.Version, m.Replaced, s.Rollout.Name)
	case control.KeepsVersion(s.Rollout):
		return stall.Problemf("RevertAborted", "The revert of version %s was aborted here, so that version still serves; to revert it after all, run `sluice retry %s`", m.Order.Version, s.Rollout.Name)
	default:
		return nil
	}
}
