package member

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
)

// maxCause is how long the cause of a failure may be. It goes into the status of the Fleet, and of every other member.
const maxCause = 300

// Record notes what has come of the order, after a decision has been made. So the result is stored in the same write as the move that it follows from.
func Record(s *state.State) {
	m, release := s.Status.Fleet, s.Status.Release
	if m == nil {
		return
	}
	switch {
	case !s.Rollout.Status.Release.Active() && !release.Active():
		if MayMove(m) && s.InControl() && m.Offered() == s.Status.Stable.Revision {
			m.Result = v1alpha1.ResultUnchanged
		}
	case release.Undo:
		recordUndo(s, m)
	case release.FleetRelease != 0 && release.Version == m.Order.Version:
		recordRelease(s, m)
	}
	followAvailability(s, m)
}

func recordRelease(s *state.State, m *v1alpha1.Membership) {
	switch release := s.Status.Release; {
	case release.Unwind == nil && s.Status.Stable != nil && s.Status.Stable.PodTemplateHash == release.To.PodTemplateHash:
		m.Result, m.Replaced = v1alpha1.ResultPromoted, release.From.Revision
		if !release.Active() {
			m.PromotedAt = new(state.RoundUp(s.Now))
		}
	case release.Unwind == nil || release.FleetRelease != m.Order.Release || release.Unwind.Reason == v1alpha1.UnwindRemoved:
	case release.Unwind.Reason == v1alpha1.UnwindFleetAborted:
		m.Result = v1alpha1.ResultStopped
	default:
		m.Result, m.Cause = v1alpha1.ResultFailed, text.Line(release.Unwind.Message, maxCause)
	}
}

// recordUndo counts an undo of the promoted version as its failure, unless the hub has ended the release already.
func recordUndo(s *state.State, m *v1alpha1.Membership) {
	release := s.Status.Release
	if m.Replaced == "" {
		return
	}
	if !m.Order.Action.Stops() && m.Result == v1alpha1.ResultPromoted {
		m.Result, m.Cause = v1alpha1.ResultFailed, text.Line(cmp.Or(release.Reverses, "it was undone with `sluice undo`"), maxCause)
	}
	if s.Status.Stable != nil && s.Status.Stable.PodTemplateHash == release.To.PodTemplateHash {
		m.Replaced, m.PromotedAt = "", nil
	}
}

// followAvailability times how long a promoted version has had no ready pod. A bake that passed regardless would prove nothing.
func followAvailability(s *state.State, m *v1alpha1.Membership) {
	unavailable := m.Result == v1alpha1.ResultPromoted && m.Replaced != "" && !m.Order.Action.Stops()
	if unavailable && s.InControl() {
		stable := s.PodSet(*s.Status.Stable)
		unavailable = s.Workload.Replicas > 0 && (stable == nil || stable.Available == 0)
	}
	if !unavailable {
		m.UnavailableSince, m.UnavailableTooLong = nil, false
		return
	}
	m.UnavailableSince = cmp.Or(m.UnavailableSince, new(metav1.NewTime(s.Now.Truncate(time.Second))))
	m.UnavailableTooLong = s.InControl() && s.Workload.ProgressDeadline > 0 && s.Reached(m.UnavailableSince.Add(s.Workload.ProgressDeadline))
}
