package release

import (
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/write"
)

// One bad pod or node looks like a bad version. So the judge's first verdict against a canary has its pods replaced, and only the
// second ends the release. The release keeps its step meanwhile, and then takes that step again.

// canRestart reports whether the stable side can do without the canary for a while, and the two can be compared again afterwards.
func canRestart(r run) bool {
	weight := r.Status.RequestedWeight
	return r.InControl() && r.Workload.Replicas > 0 && !r.Shrunk() && (!hasRoute(r) || (0 < weight && weight < 100 && capacityOf(r).Carry(0) == 0))
}

// strike begins a restart if the judge has called for one, and reports whether it did. Like an abort, it does not wait for a pause to end.
func strike(r run) (d state.Decision, struck bool) {
	against, release := r.Status.VerdictAgainst(), r.Release
	if against == nil || r.At().Course != v1alpha1.Stepping || r.Rollout.Requests().PromoteFull {
		return d, false
	}
	keepVerdict(r, *against)
	release.Restart, release.Carried = &v1alpha1.Restart{Weight: r.Status.RequestedWeight}, nil
	if hasRoute(r) {
		r.Status.RequestedWeight = 0
	}
	d = enterFrom(r, firstRowOf(Restart))
	d.Events = r.Warn("CanaryRestarted", "%s", DescribeVerdict(release, *against))
	return d, true
}

// canaryDrained is open when the withdrawn pods have had their time. They cannot have it in the background, as their successors take their place.
func canaryDrained(r run) verdict {
	if !hasRoute(r) {
		return open
	}
	since := lastRouted(r)
	if since.Before(r.Release.Since.Time) {
		since = r.Release.Since.Time
	}
	wait := drainTime(r.State, r.Release.To)
	return waiting("Allowing %s for the pods of %s to finish their requests, before replacing them", wait.Round(time.Second), r.Release.To.Revision).upTo(r, since.Add(wait))
}

func canaryStopped(r run) bool {
	canary := r.PodSet(r.Release.To)
	return canary == nil || canary.Replicas == 0
}

// stopCanary scales the canary to zero, and reports whether its pods have gone.
func stopCanary(s *state.State) (_ []write.Request, done bool) {
	canary := s.PodSet(s.Status.Release.To)
	switch {
	case canary == nil:
		return nil, true
	case canary.Replicas > 0:
		return scale(s, canary, 0), false
	default:
		return nil, podsGone(s, canary)
	}
}

// forgetRegisteredPods gives a load balancer its time again, with the new pods.
func forgetRegisteredPods(r run) state.Decision {
	r.Release.RegisteredPods = 0
	return state.Decision{}
}

func resume(r run) state.Decision {
	askForWeight(r, r.Release.Restart.Weight)
	return state.Decision{}
}

func stepIsNoJudge(r run) bool { return !stepIsJudge(r) }
