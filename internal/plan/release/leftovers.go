package release

import (
	"slices"
	"time"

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
	return s.InControl() && !s.Workload.Lifted() && s.Workload.Replicas > 0 && s.Driver.Replacement() == workload.AddsPods
}

// Expire forgets a standby once its time is up, and a drain once its pods have gone. It forgets both once no pin can
// hide the pods. Whatever retires pods then takes them too, and only after that do pins go.
func Expire(s *state.State) {
	status, spec := &s.Status, s.Rollout.Spec
	if status.Standby != nil &&
		(spec.Standby == nil || (spec.Traffic == nil && spec.TrafficRoutingRef == "") || s.Leaving() || !canHidePods(s) || s.Reached(standbyEnd(s))) {
		status.Standby = nil
	}
	var left []v1alpha1.Drain
	for i := range status.Draining {
		drain := &status.Draining[i]
		set := s.PodSet(drain.RevisionRef)
		if set == nil || !canHidePods(s) || s.IsStable(set) {
			continue
		}
		// Its time follows confirm.drain, and begins again after the repair of a pin.
		drain.Until = state.RoundUp(later(drain.Since.Time, backend.LastRepairSettled(s)).Add(drainTime(s, drain.RevisionRef)))
		releasedAgain := s.At().Forward() && status.Release.To.PodTemplateHash == set.Hash
		if (set.Replicas > 0 && s.Draining(set.Hash)) || (!releasedAgain && !retired(s, set)) {
			left = append(left, *drain)
		}
	}
	status.Draining = left
}

// standbyEnd allows for proxies that have learnt of the warm pods through a broken pin.
func standbyEnd(s *state.State) time.Time {
	standby := s.Status.Standby
	return later(standby.Until.Time, backend.LastRepairSettled(s).Add(drainTime(s, standby.RevisionRef)))
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// LeftoverDeadlines lists when a standby or a drain ends, and when a pod that is shutting down counts as gone.
func LeftoverDeadlines(s *state.State) (moments []time.Time) {
	if s.Status.Standby != nil {
		moments = append(moments, standbyEnd(s))
	}
	for _, drain := range s.Status.Draining {
		moments = append(moments, drain.Until.Time)
	}
	for _, set := range s.PodSets {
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
		if s.IsStable(set) && !s.WorkloadGone() {
			continue
		}
		kept := s.KeptPods(set)
		if set.Replicas > kept {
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
	return set.Emptied && !slices.ContainsFunc(set.Pods, func(pod *workload.Pod) bool {
		// A pod on a lost node stays for ever, but serves no longer than its grace period.
		return !pod.Ended && (pod.DeletionTimestamp == nil || !s.Reached(pod.DeletionTimestamp.Time))
	})
}

// Tidy removes what a release leaves, each thing only when nothing depends on it any more: the claim, the outgoing pods,
// the pins and the canary Service and, once the release has ended, that Service's policies. It reports whether all of that has gone.
func Tidy(s *state.State) (writes []write.Request, done bool) {
	if writes, done = letGoOfRoutes(s); !done {
		return writes, false
	}
	if writes, done = Retire(s); !done {
		return writes, false
	}
	var pin backend.Pin
	if s.Status.Standby != nil || len(s.Status.Draining) > 0 {
		pin.Hash = s.Status.Stable.PodTemplateHash
	}
	writes = slices.Concat(writes, backend.Keep(s, pin), backend.DropTwins(s))
	if len(writes) == 0 && !s.At().Active() {
		writes = backend.KeepPolicies(s)
	}
	return writes, len(writes) == 0
}
