package rollout

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/member"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// reasonAwaitingRevision is the reason of a Rollout whose template the Revision workflow has yet to record.
const reasonAwaitingRevision = "AwaitingRevision"

// ExpectsMore reports whether a Rollout at rest will have more work in a moment: its template is being stamped or recorded, or drained pods are shutting down.
func ExpectsMore(status v1alpha1.RolloutStatus, now time.Time) bool {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	return !status.Release.Active() && ((ready != nil && slices.Contains([]string{reasonAwaitingRevision, reasonAwaitingConfig, member.ReasonAwaitingVersion}, ready.Reason)) ||
		(status.PinRepair == "" && slices.ContainsFunc(status.Draining, func(drain v1alpha1.Drain) bool { return !now.Before(drain.Until.Time) })))
}

// awaitRevision passes on what that workflow has reported, if anything.
func awaitRevision(s *state.State) state.Report {
	if failure := meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ConditionRecorded); failure != nil {
		// Its message may quote the template, and this one reaches Temporal's history.
		return state.Stalled(stall.Problemf(failure.Reason, "The pod template cannot be recorded as a revision; the condition %s says why", v1alpha1.ConditionRecorded))
	}
	return progressing(reasonAwaitingRevision, "Recording the template as a revision")
}

func aborted(s *state.State, t *v1alpha1.Traffic) state.Report {
	what := s.Status.AbortedRevision + " was aborted"
	if cause := release.AbortCause(s); cause != "" {
		what += " (" + cause + ")"
	}
	if doubt := notServing(s, t); doubt != "" {
		return state.Reportf(v1alpha1.PhaseAborted, "Aborted", "%s, and %s", what, doubt)
	}
	if m := s.Status.Fleet; m != nil && member.Rejected(s) {
		return state.Reportf(v1alpha1.PhaseAborted, "Aborted", "%s; %s serves until the next version, or until you run %s", what, s.Status.Stable.Revision, control.FleetCommand(s.Rollout, "retry"))
	}
	return state.Reportf(v1alpha1.PhaseAborted, "Aborted", "%s; %s serves until you change %s or run `sluice retry %s`", what, s.Status.Stable.Revision, abortedChange(s), s.Rollout.Name)
}

// notServing says what is missing for requests to reach the stable pods, if anything is.
func notServing(s *state.State, t *v1alpha1.Traffic) string {
	stable := *s.Status.Stable
	if s.Workload.Replicas == 0 {
		return ""
	}
	if set := s.PodSet(stable); set == nil || set.Available == 0 {
		return stable.Revision + " has no ready pod"
	}
	if t == nil {
		return ""
	}
	if listed, _ := s.Endpoints(string(t.Service), stable.PodTemplateHash); listed == 0 {
		return fmt.Sprintf("%s has no ready pod in Service %s", stable.Revision, t.Service)
	}
	canary := traffic.CanaryService(t)
	for _, ref := range t.Routes {
		switch r := route.Find(s.Routes, ref); {
		case ref.Kind == v1alpha1.KindMesh:
		case r == nil || !r.LeadsTo(s.Rollout.Namespace, string(t.Service)):
			return fmt.Sprintf("%s does not lead to Service %s", ref, t.Service)
		case r.LeadsTo(s.Rollout.Namespace, canary) && list.Named(s.Services, canary) == nil:
			return fmt.Sprintf("%s leads to Service %s, which does not exist", ref, canary)
		}
	}
	return ""
}

// afterDrain keeps a release's result back while pods drain, where a tool may follow that result with a
// server-side apply, which removes the pin. Hold mode Always cannot correct such a write, and refuses it.
func afterDrain(s *state.State, meanwhile v1alpha1.Phase, result state.Report) state.Report {
	if hold := s.Status.Hold; len(s.Status.Draining) > 0 && hold != nil && hold.Mode == v1alpha1.HoldAlways && slices.ContainsFunc(s.Rollout.ManagedFields, write.Applies) {
		return state.Reportf(meanwhile, "Draining", "Waiting for the pods of %s to drain, because hold mode Always would refuse a server-side apply until then", drainingRevisions(s))
	}
	return result
}

func drainingRevisions(s *state.State) string {
	var revisions []string
	for _, drain := range s.Status.Draining {
		revisions = append(revisions, drain.Revision)
	}
	slices.Sort(revisions)
	return text.List(revisions)
}
