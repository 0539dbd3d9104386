package rollout

import (
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/member"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/write"
)

const reasonAwaitingComponent = "AwaitingComponent"

// orderedRelease returns the release that is due whatever the workload's template is: a reversal, or one that a Fleet has granted. It is empty if none is.
// Such a release needs nothing but its revision, so it does not wait for a change that is still arriving.
func orderedRelease(s *state.State) (next Candidate) {
	switch m := s.Status.Fleet; {
	case s.RevertDue():
		return Candidate{To: s.Driver.Ref(m.Replaced), Undo: true, Reverses: s.Reversal(), Order: m.Order}
	case s.Reversal() != "":
		return Candidate{To: s.Status.Release.From, Undo: true, Reverses: s.Reversal()}
	case member.Granted(s) == "" || (s.UndoRequested() && !s.Runs(*s.Status.Stable)):
		return next
	case s.Named(member.Granted(s)) == nil:
		return Candidate{To: v1alpha1.RevisionRef{Revision: member.Granted(s)}, Order: m.Order}
	default:
		return Candidate{To: s.Driver.Ref(member.Granted(s)), Order: m.Order}
	}
}

// followTemplate starts the release of the workload's template, or says why there is none. The problem is that of the Rollout's spec, if it has one.
func followTemplate(s *state.State, next Candidate, problem *stall.Problem) (state.Report, []write.Event) {
	status, t := &s.Status, next.Traffic
	unchanged, wanted := s.Runs(*status.Stable), s.Of(s.Workload.Template)
	next.Undo = !unchanged && s.UndoRequested()
	next.Install = !next.Undo && completesInstall(s)
	// The way back needs none of the originals, and does not wait for them.
	if unsettled := awaitConfig(s); unsettled.Phase != "" && !next.Undo {
		return unsettled, nil
	}
	awaitsFleet := status.Fleet != nil && !unchanged && wanted != nil && !next.Undo && !next.Install && !member.Restarts(s)
	if awaitsFleet && member.Rejected(s) {
		// The mark also keeps the template from shipping if the Rollout leaves its Fleet.
		status.AbortedRevision = wanted.Name
	}
	switch {
	case s.Component != nil && s.Component.Status.ObservedGeneration != s.Component.Generation:
		return progressing(reasonAwaitingComponent, "Waiting for Component %s to apply its change", s.Component.Name), nil
	case !next.Undo && member.RevertProblem(s) != nil:
		return state.Stalled(member.RevertProblem(s)), nil
	case (awaitsFleet && member.Rejected(s)) || (!awaitsFleet && status.AbortedRevision != "" && !s.Rollout.Requests().Retry):
		return afterDrain(s, v1alpha1.PhaseAborting, aborted(s, t)), nil
	case problem != nil:
		return state.Stalled(problem), nil
	case unchanged && s.LostCopy(status.Stable.Revision) != nil:
		return state.Stalled(s.LostCopy(status.Stable.Revision)), nil
	case unchanged && notServing(s, t) != "":
		return progressing("StableUnavailable", "%s", notServing(s, t)), nil
	case unchanged:
		return afterDrain(s, v1alpha1.PhaseProgressing, state.Reportf(v1alpha1.PhaseHealthy, "Released", "%s is stable", status.Stable.Revision)), nil
	case wanted == nil || !s.Driver.Recorded():
		return awaitRevision(s), nil
	case awaitsFleet:
		return member.Held(s, wanted.Name), nil
	default:
		next.To = s.Driver.Ref(wanted.Name)
		return start(s, next)
	}
}
