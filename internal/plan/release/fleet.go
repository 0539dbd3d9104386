package release

import (
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
)

// granted reports whether a release runs under the present order of its Fleet.
func granted(r run) bool { return r.Status.Fleet.Grants(r.Release) }

// heldByFleet reports whether the Fleet has paused a release, or may have sent an order that has not arrived.
func heldByFleet(r run) bool {
	return granted(r) && r.At().Course == v1alpha1.Stepping && (r.Status.Fleet.Order.Pause || r.Status.Fleet.CutOff)
}

// promoted reports whether a person has ended the wait at the current step, for this Rollout or for its whole Fleet.
func promoted(r run) bool {
	return r.Rollout.Requests().PromoteStep == r.At().Step || (granted(r) && r.Status.Fleet.Order.PromoteStep == r.At().Step)
}

// fleetTurnsBack says why being in a Fleet ends a release that has not been committed, if it does.
func fleetTurnsBack(r run) *v1alpha1.Unwind {
	m, release := r.Status.Fleet, r.Release
	switch {
	case m == nil || release.Undo:
		return nil
	case m.Order.Action.Stops() && (release.FleetRelease == m.Order.Release || r.RevertDue()):
		return because(v1alpha1.UnwindFleetAborted, "%s", r.FleetCause())
	case r.Status.GrantWithdrawn():
		return because(v1alpha1.UnwindFleetAborted, "%s no longer releases version %s", control.FleetTitle(r.Rollout), release.Version)
	case !granted(r) && r.At().BeforeSteps() && !release.Install && !isRestart(r):
		// Tools write the workload before the Rollout, so spec.fleet arrives after the release of a template that came with it has begun.
		return because(v1alpha1.UnwindJoinedFleet, "the Rollout has joined %s, which decides when the template is released", control.FleetTitle(r.Rollout))
	default:
		return nil
	}
}

func isRestart(r run) bool {
	from, to := r.Named(r.Release.From.Revision), r.Named(r.Release.To.Revision)
	return from != nil && to != nil && to.Template.IsRestartOf(from.Template)
}

// replaced reports whether a change of the workload ends a release. A granted one goes on when a newer version
// arrives, or daily merges would starve the last wave. It ends only if the workload has gone back.
func replaced(r run) bool {
	if !granted(r) {
		return !r.Runs(r.Release.To)
	}
	m := r.Status.Fleet
	shown, released := m.Index(m.Version), m.Index(r.Release.Version)
	return (shown >= 0 && shown < released) || (shown == released && r.Runs(r.Release.From))
}
