package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/condition"
	"sluice.dev/sluice/internal/plan/outbox"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/releasepolicy"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

// maxWarnings is how many status holds.
const maxWarnings = 16

// summarise fills in the parts of status that follow from the rest.
func summarise(s *state.State, d state.Decision) state.Decision {
	status := &s.Status
	status.ObservedGeneration, status.Step = s.Rollout.Generation, ""
	if s.Workload != nil {
		status.ObservedTemplate = s.Workload.Template.Digest()
		if meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionRecorded) != nil && s.Driver.Recorded() {
			meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionRecorded)
		}
	}
	if last := status.Release; last != nil {
		status.Step = fmt.Sprintf("%d/%d", min(int(last.Step), len(last.Steps)), len(last.Steps))
	}
	if !s.At().Active() {
		status.Pods = nil
	}
	status.Warnings = warnings(s, d.Report.Message)
	said := d.Report
	if mismatch := strings.HasSuffix(said.Reason, "NotFound") || strings.Contains(said.Reason, "Misses"); mismatch && stalledFor(s) != said.Reason {
		// A mismatch this young may be half of a correct change, and calling it a stall would fail the wait that follows the apply.
		if end := backend.LastApplied(s).Add(state.ApplyWait); !s.Reached(end) {
			said.Phase, d.WakeAt = v1alpha1.PhaseProgressing, s.Earliest(d.WakeAt, end)
		}
	}
	const meanwhile = "abort, scaling and repair still work. Stopped at: %s"
	switch moving := said.Phase == v1alpha1.PhaseProgressing || said.Phase == v1alpha1.PhaseAborting; {
	case s.Mode == state.TasksUndelivered && (moving || said.Phase == v1alpha1.PhasePaused):
		said = state.Reportf(said.Phase, "TasksUndelivered",
			"Temporal has accepted this Rollout's work but has not delivered it to a worker. It goes on by itself once that happens; "+meanwhile, said.Message)
	case s.Mode == state.TemporalDown && moving:
		said = state.Reportf(said.Phase, "TemporalUnreachable", "The worker cannot reach Temporal, and goes on by itself once it can; "+meanwhile, said.Message)
	}
	d.Events = append(d.Events, report(s, said)...)
	return d
}

// report puts a report into status, with the conditions and the notices that follow. It returns a warning for a new stall.
func report(s *state.State, said state.Report) []write.Event {
	s.Status.Phase, s.Status.Message = said.Phase, text.Line(said.Message, 1024)
	s.Status.PhaseSince = phaseSince(s)
	setConditions(s, said.Reason)
	post(s)
	if said.Phase == v1alpha1.PhaseStalled && stalledFor(s) != said.Reason {
		return s.Warn(said.Reason, "%s", s.Status.Message)
	}
	return nil
}

// phaseSince returns when the Rollout entered its phase. For a status that was stored without that time, a condition has the nearest to it.
func phaseSince(s *state.State) *metav1.Time {
	stored := s.Rollout.Status
	nearest := cmp.Or(meta.FindStatusCondition(stored.Conditions, v1alpha1.ConditionStalled), meta.FindStatusCondition(stored.Conditions, v1alpha1.ConditionReady))
	switch unchanged := stored.Phase == s.Status.Phase; {
	case unchanged && stored.PhaseSince != nil:
		return stored.PhaseSince.DeepCopy()
	case unchanged && nearest != nil:
		return nearest.LastTransitionTime.DeepCopy()
	default:
		return new(metav1.NewTime(s.Now.Truncate(time.Second)))
	}
}

// stalledFor returns the reason of the stored Stalled condition, if any.
func stalledFor(s *state.State) string {
	if stalled := meta.FindStatusCondition(s.Rollout.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil {
		return stalled.Reason
	}
	return ""
}

func setConditions(s *state.State, reason string) {
	status := &s.Status
	conditions := condition.List{Conditions: &status.Conditions, Generation: s.Rollout.Generation, Now: s.Now}
	conditions.SetPhase(status.Phase, reason, status.Message)
	if tally := status.Confirmation; tally != nil {
		conditions.Set(v1alpha1.ConditionVerified, tally.Result == v1alpha1.ResultConfirmed, tally.Reason, tally.Message)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionVerified)
	}
}

func warnings(s *state.State, message string) (warnings []string) {
	if hold := s.Status.Hold; hold != nil && !hold.Enforced {
		warnings = append(warnings, "No admission policy enforces the hold, so unpausing the "+s.Driver.Kind().Name+" would roll out a new template without the steps; run `sluice install --crds`")
	}
	warnings = append(warnings, outbox.Warnings(s.Status.Outbox)...)
	if problem := releasepolicy.Problem(s.ReleasePolicies); problem != nil && problem.Message != message {
		warnings = append(warnings, problem.Message)
	}
	if keepsDefaultSteps(s) {
		warnings = append(warnings, "No ReleasePolicy gives this Rollout steps any more, so it keeps the last ones, which are in status.defaults.steps; "+
			"restore the policy, give the Rollout spec.steps, or write `steps: []` to release with none")
	}
	if m := s.Status.Fleet; m != nil && m.Problem != "" && !strings.Contains(message, m.Problem) {
		warnings = append(warnings, m.Problem)
	}
	if run := s.Analysis(v1alpha1.RoleAfterPromotion); release.Unfinished(run) && run.Since == nil {
		warnings = append(warnings, fmt.Sprintf("The standby ended before analysis %s had passed", run.Template))
	}
	if undecided := release.JudgeWarning(s.Status.Release); undecided != "" {
		warnings = append(warnings, undecided)
	}
	if s.WorkloadGone() {
		return warnings
	}
	for _, set := range s.PodSets {
		if set.OverQuota && !s.Draining(set.Hash) {
			warnings = append(warnings, fmt.Sprintf("%s cannot create its pods: %s", set.Title, set.Failure))
		}
	}
	if shortage := release.Shortage(s); shortage != "" && s.At().Forward() {
		warnings = append(warnings, shortage)
	}
	if waiting := release.RepairWarning(s); waiting != "" {
		warnings = append(warnings, waiting)
	}
	warnings = slices.Concat(warnings, configWarnings(s, message), backend.Warnings(s))
	return warnings[:min(len(warnings), maxWarnings)]
}
