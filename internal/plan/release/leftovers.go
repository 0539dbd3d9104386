package release

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// What a release leaves outlasts it: pods that drain or are on standby, and the pins that hide them.

// NewStandby returns the record of pods that stay warm from now on, for as long as the Rollout says.
func NewStandby(s *state.State, ref v1alpha1.RevisionRef, pods int32) *v1alpha1.StandbyStatus {
	return &v1alpha1.StandbyStatus{RevisionRef: ref, Replicas: pods, Until: state.RoundUp(s.Now.Add(s.Rollout.Spec.Standby.Duration.Value()))}
}

// canHidePods reports whether old pods can stay, with a pin to keep requests from them. Scaling to zero leaves no pod.
func canHidePods(s *state.State) bool {
	return runsUnderHold(s) && s.Driver.Replacement() == workload.AddsPods
}

func runsUnderHold(s *state.State) bool {
	return s.InControl() && !s.Workload.Lifted() && s.Workload.Replicas > 0
}

func hasHiddenPods(s *state.State) bool {
	return canHidePods(s) && (s.Status.Standby != nil || len(s.Status.Draining) > 0)
}

// restingPin is the pin between releases.
func restingPin(s *state.State) (pin backend.Pin) {
	if hasHiddenPods(s) {
		pin.Hash = s.Status.Stable.PodTemplateHash
	}
	return pin
}

func namesTraffic(spec v1alpha1.RolloutSpec) bool {
	return spec.Traffic != nil || spec.TrafficRoutingRef != ""
}

// Expire forgets a standby once its time is up, and a drain once its pods have gone. It forgets both once no pin can
// hide the pods. Whatever retires pods then takes them too, and only after that do pins go.
func Expire(s *state.State) {
	status := &s.Status
	if status.Standby != nil {
		expireStandby(s)
	}
	var left []v1alpha1.Drain
	for i := range status.Draining {
		drain := &status.Draining[i]
		set := s.PodSet(drain.RevisionRef)
		if set == nil || !canHidePods(s) || s.IsStable(set) {
			continue
		}
		// Its time follows confirm.drain.
		drainFrom(s, drain, drain.Since.Time)
		releasedAgain := s.At().Forward() && status.Release.To.PodTemplateHash == set.Hash
		if (set.Replicas > 0 && s.Draining(set.Hash)) || (!releasedAgain && !retired(s, set)) {
			left = append(left, *drain)
		}
	}
	status.Draining = left
}

func expireStandby(s *state.State) {
	status, spec, standby := &s.Status, s.Rollout.Spec, s.Status.Standby
	over := spec.Standby == nil || !namesTraffic(spec) || s.Leaving() || s.Reached(standby.Until.Time)
	// The canary needs the room.
	over = over || (s.Limited() && s.At().Course == v1alpha1.Stepping)
	switch {
	case !runsUnderHold(s):
		status.Standby = nil
	case over && mayBeRoutedTo(s, standby.RevisionRef):
		// The pods go on as a drain, which waits for the repair. Until there is room for one, they stay on standby.
		drainStandby(s)
		if state.Drain(status, standby.PodTemplateHash) != nil {
			status.Standby = nil
		}
	case over:
		status.Standby = nil
	}
}

func drainFrom(s *state.State, drain *v1alpha1.Drain, since time.Time) {
	drain.Since, drain.Until = metav1.NewMicroTime(since), state.RoundUp(since.Add(drainTime(s, drain.RevisionRef)))
}

// LeftoverDeadlines lists when a standby, a drain or the wait after a repair ends, and when a pod that is shutting down counts as gone.
func LeftoverDeadlines(s *state.State) (moments []time.Time) {
	moments = repairDeadlines(s)
	if s.Status.Standby != nil {
		moments = append(moments, s.Status.Standby.Until.Time)
	}
	for _, drain := range s.Status.Draining {
		moments = append(moments, drain.Until.Time)
	}
	for _, set := range s.PodSets {
		moments = append(moments, set.NextAvailable)
		for _, pod := range set.Pods {
			if set.Emptied && pod.DeletionTimestamp != nil {
				moments = append(moments, pod.DeletionTimestamp.Time)
			}
		}
	}
	return moments
}

// Retire scales every pod set of Sluice's to zero, or to the pods that are to stay, and reports whether the others have gone.
func Retire(s *state.State) (writes []write.Request, gone bool) {
	gone = true
	for _, set := range s.Managed(workload.BySluice) {
		// A workload that replaces pods gets them back as they are.
		handedBack := s.Driver.Replacement() == workload.ReplacesPods && s.Leaving() && !s.At().Active()
		if (s.IsStable(set) && !s.WorkloadGone()) || handedBack {
			continue
		}
		kept := s.KeptPods(set)
		if set.Replicas > kept && blockedBy(s, set) == "" {
			writes = append(writes, scale(s, set, kept)...)
		}
		// Nothing waits for the end of a drain in the background.
		gone = gone && (kept > 0 || state.Drain(&s.Status, set.Hash) != nil || retired(s, set))
	}
	return writes, gone
}

// retired reports whether a pod set is down to the pods that are to stay.
func retired(s *state.State, set *workload.PodSet) bool {
	if kept := s.KeptPods(set); kept > 0 {
		return set.Replicas <= kept
	}
	return podsGone(s, set)
}

func podsGone(s *state.State, set *workload.PodSet) bool {
	return set.Emptied && !slices.ContainsFunc(set.Pods, (*workload.Pod).Live) && len(shuttingDown(s, set)) == 0
}

// Tidy removes what a release leaves, each thing only when nothing depends on it any more: the claim, the outgoing pods,
// the pins and the canary Service and, once the release has ended, that Service's policies. It reports whether all of that has gone.
// A broken pin is repaired before anything else. A RepairClaim stays, and holds nothing up.
func Tidy(s *state.State) (writes []write.Request, done bool) {
	pin := restingPin(s)
	if s.Status.PinRepair == v1alpha1.AwaitingEndpoints && backend.Damaged(s, pin) {
		return backend.Keep(s, pin), false
	}
	if claim := RepairClaim(s); claim != nil {
		writes = setClaim(s, claim)
		done = len(writes) == 0
	} else {
		writes, done = letGoOfRoutes(s)
	}
	if !done {
		return writes, false
	}
	if writes, done = Retire(s); !done {
		return writes, false
	}
	writes = slices.Concat(writes, backend.Keep(s, pin), backend.DropTwins(s))
	if len(writes) == 0 && !s.At().Active() {
		writes = backend.KeepPolicies(s)
	}
	return writes, len(writes) == 0
}
