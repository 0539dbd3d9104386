package release

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/state"
)

// While a pin is broken, proxies may learn of the pods that it should hide. So none of those pods goes until the pin has been
// repaired, the Services list the right pods, and the proxies have confirmed a claim that was made after that.

// FollowPinRepair records how far a repair has got, and reports whether that has changed. A change must be stored before
// anything is written, because a repaired pin no longer shows that it was broken.
func FollowPinRepair(s *state.State) bool {
	r, status, was := runOf(s), &s.Status, s.Status.PinRepair
	if r.stage == nil {
		return false
	}
	pin := pinOf(r)
	switch {
	case !s.At().Active() && !hasHiddenPods(s):
		status.PinRepair = ""
	case backend.Damaged(s, pin):
		status.PinRepair = v1alpha1.AwaitingEndpoints
	case was == v1alpha1.AwaitingEndpoints && !backend.ListsOthers(s, pin.Hash):
		status.PinRepair = v1alpha1.AwaitingProxies
		status.PinRepairs++
		if r.stage.drains {
			r.Release.Since = metav1.NewMicroTime(s.Now)
		}
	case was == v1alpha1.AwaitingProxies:
		if since, over := endOfRepair(r); over {
			status.PinRepair = ""
			drainAgain(s, since)
		}
	}
	return status.PinRepair != was
}

// mayBeRoutedTo reports whether a revision still has hidden pods that a broken pin may have shown to the proxies.
func mayBeRoutedTo(s *state.State, ref v1alpha1.RevisionRef) bool {
	r, set := runOf(s), s.PodSet(ref)
	return set != nil && set.Replicas > 0 && (s.Status.PinRepair != "" || (r.stage != nil && backend.Damaged(s, pinOf(r))))
}

// endOfRepair returns the moment from which no proxy routes to the hidden pods, once that is known.
func endOfRepair(r run) (since time.Time, known bool) {
	if !repairHasOwnClaim(r.State) {
		return r.Now, r.At().Routed() && !r.At().CleaningUp() && routingInForce(r)
	}
	spec, claim := r.Rollout.Spec, RepairClaim(r.State)
	a := answerTo(r.State, claim)
	// If no proxy can be asked, and that is not going to change, the settle time stands in for their answer.
	if a.rejected || (claim == nil && (r.Leaving() || !namesTraffic(spec))) {
		return r.Now.Add(spec.Confirm.Settle.Value()), true
	}
	return r.Now, a.confirmed || (a.overdue && spec.Confirm.OnTimeout == v1alpha1.OnTimeoutProceed)
}

// drainAgain gives the hidden pods a whole drain from a moment on, those on standby included.
func drainAgain(s *state.State, since time.Time) {
	if s.Status.Standby != nil {
		drainStandby(s)
	}
	for i := range s.Status.Draining {
		drainFrom(s, &s.Status.Draining[i], since)
	}
}

// drainStandby lists the standby's pods as draining too, if there is room.
func drainStandby(s *state.State) {
	status, ref := &s.Status, s.Status.Standby.RevisionRef
	if state.Drain(status, ref.PodTemplateHash) == nil && len(status.Draining) < v1alpha1.MaxDrains {
		status.Draining = append(status.Draining, v1alpha1.Drain{RevisionRef: ref, Since: metav1.NewMicroTime(s.Now)})
	}
}

// repairHasOwnClaim reports whether a repair cannot wait for a release's claim. There is no release, or its canary needs the room of the hidden pods.
func repairHasOwnClaim(s *state.State) bool {
	return !s.At().Active() || (s.Limited() && s.At().Course == v1alpha1.Stepping && !s.At().Routed() && hasHiddenPods(s))
}

// RepairClaim returns the claim by which a Rollout asks the proxies to confirm a repair, if it needs one for that and can make it.
func RepairClaim(s *state.State) *v1alpha1.Claim {
	if !repairHasOwnClaim(s) || s.Status.PinRepair != v1alpha1.AwaitingProxies || s.Routing() == nil {
		return nil
	}
	t, problem := backend.NextTraffic(s)
	if t == nil || problem != nil || backend.RoutingProblem(s, t) != nil {
		return nil
	}
	claim := newClaim(s, t, v1alpha1.ClaimWithdrawn)
	if s.At().Active() {
		// A release's own claim never comes back once it has been withdrawn.
		claim.Release = ""
	}
	return claim
}

// repairDeadlines lists when the wait for the answer to RepairClaim ends by itself.
func repairDeadlines(s *state.State) []time.Time {
	return answerTo(s, RepairClaim(s)).deadlines(s)
}

// RepairWarning says what the hidden pods are waiting for, if that is the proxies.
func RepairWarning(s *state.State) string {
	claim := s.StoredClaim()
	if s.Status.PinRepair != v1alpha1.AwaitingProxies || !hasHiddenPods(s) || claim == nil {
		return ""
	}
	if tally := answerTo(s, claim).tally; tally != nil {
		return "Sluice has repaired a Service's selector. The standby or draining pods keep running until the proxies confirm the repair: " + tally.Message
	}
	return ""
}

// withdrawAfterRepair has an aborted canary withdrawn although no route has named it, if proxies may have learnt of its pods
// through a broken pin. It reports whether it did.
func withdrawAfterRepair(r run) bool {
	at, canary := r.At(), r.PodSet(r.Release.To)
	if r.Status.PinRepair == "" || !hasRoute(r) || !at.Unwinding() || at.Routed() || at.CleaningUp() || canary == nil || canary.Replicas == 0 {
		return false
	}
	at.Exposure = v1alpha1.Connected
	r.Release.MoveTo(at)
	enterFrom(r, firstRowOf(Abort))
	return true
}
