package release

import (
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
)

// These are the gates of a release whose stable side has shrunk, on its way back and at its end.

// stableRegrown is the capacity gate of that way back. No deadline sends the stable side more than it can carry.
func stableRegrown(r run) verdict {
	if !returning(r) {
		return open
	}
	release, capacity := r.Release, capacityOf(r)
	progress := fmt.Sprintf("%s has %d of %d pods ready, and %s still gets %d%% of the traffic%s", release.From.Revision, capacity.Stable, capacity.Replicas,
		release.To.Revision, r.Status.ConfirmedWeight, describeRoom(r, release.From))
	const force = "%s. To return all traffic now, although the stable pods may not cope, run `sluice abort %s --force`"
	if deadline := r.Workload.ProgressDeadline; deadline > 0 && r.Reached(release.Since.Add(deadline)) && !inPhase(r, v1alpha1.MoveDraining) {
		return stalled("StableUnavailable", force, progress, r.Rollout.Name)
	}
	return waiting(force, progress, r.Rollout.Name)
}

// blockedBy says what the next of a set's pods waits for, before it can make room. A forced abort waits for nothing.
func blockedBy(s *state.State, set *workload.PodSet) (blocked string) {
	forced := s.At().Unwinding() && s.Rollout.Requests().Force
	if (s.Shrunk() || s.Driver.Replacement() == workload.ReplacesPods) && s.InControl() && !forced {
		_, blocked = s.Driver.NextToGo(set, s.Now)
	}
	return blocked
}

// nextPodMayGo says what Retire waits for, where it replaces the outgoing pods one at a time.
func nextPodMayGo(r run) verdict {
	set := r.PodSet(outgoing(r.Release))
	if set == nil || set.Manager != workload.BySluice || r.Driver.Replacement() == workload.AddsPods {
		return open
	}
	if blocked := blockedBy(r.State, set); blocked != "" {
		return waiting("%s, one at a time; %d left, and %s", r.stage.title(&r.Status), set.Replicas, blocked)
	}
	return open
}

func wasShrunk(r run) bool { return r.Shrunk() && r.InControl() }

// pinAsUsual has the Services pinned by the workload's own label again, so that its controller can have the pods.
func pinAsUsual(r run) state.Decision {
	r.Release.PinLabel = ""
	return state.Decision{}
}

// stableRefilled is open when the stable revision has all its pods, or has had its progress deadline for that.
func stableRefilled(r run) verdict {
	if !wasShrunk(r) || forced(r) {
		return open
	}
	stable := *r.Status.Stable
	set := r.PodSet(stable)
	if set == nil || set.Available+stragglers(r, stable) >= r.Workload.Replicas {
		return open
	}
	return waiting("Waiting for the pods of %s: %d of %d ready", stable.Revision, set.Available, r.Workload.Replicas).upTo(r, r.Release.Since.Add(r.Workload.ProgressDeadline))
}
