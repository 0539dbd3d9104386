package release

import (
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
)

// Among hundreds of pods, a few are always late. Where the room is limited, a release goes on without as many as the workload's maxUnavailable allows.

// stragglerGrace is how much longer than twice the time of its quickest peer a pod may take to get ready, before it counts as late.
const stragglerGrace = 15 * time.Second

// mayLack is how many of the replicas may be unavailable. That is never more than a side can lack and still carry all the traffic.
func mayLack(r run) int32 {
	replicas := r.Workload.Replicas
	return max(min(r.Workload.MaxUnavailable, replicas-Capacity{Replicas: replicas}.enoughStable()), 0)
}

// lateFrom returns when each of a set's pods that are not ready counts as late. None does before another has got ready.
func lateFrom(set *workload.PodSet) (moments []time.Time) {
	var starts []time.Duration
	for _, pod := range set.Pods {
		if pod.Ready {
			starts = append(starts, max(pod.ReadySince.Sub(pod.CreationTimestamp.Time), 0))
		}
	}
	if len(starts) == 0 {
		return nil
	}
	wait := 2*slices.Min(starts) + stragglerGrace
	for _, pod := range unreadyPods(set) {
		moments = append(moments, pod.CreationTimestamp.Add(wait))
	}
	return moments
}

func latePods(r run, set *workload.PodSet) int32 {
	return int32(len(list.Filter(lateFrom(set), r.Reached)))
}

// stragglers is how many late pods a side may do without. It gets the part of mayLack that its size is of the replicas.
func stragglers(r run, ref v1alpha1.RevisionRef) int32 {
	set := r.PodSet(ref)
	if !r.Limited() || set == nil || set.Available >= set.Replicas || mayLack(r) == 0 {
		return 0
	}
	allowed := int64(mayLack(r)) * int64(min(set.Replicas, r.Workload.Replicas)) / int64(r.Workload.Replicas)
	return min(latePods(r, set), int32(allowed))
}

// canaryHasEnough reports whether the canary has the pods that its position needs, but for stragglers.
func canaryHasEnough(r run) bool {
	ready, wanted := readyCanary(r), wantedCanary(r)
	return ready >= wanted || ready+stragglers(r, r.Release.To) >= wanted
}

// registerTime is how long a ready pod does not count yet, because a load balancer that registers pods itself may not know of it.
func registerTime(r run) time.Duration {
	if !r.Shrunk() {
		return 0
	}
	return backend.RegisterTime(r.State, r.Routes, 0)
}

// registeredFrom returns when a load balancer that registers pods itself can be taken to know each of a set's ready pods.
func registeredFrom(r run, set *workload.PodSet) (moments []time.Time) {
	wait := backend.RegisterTime(r.State, r.Routes, 0)
	for _, pod := range set.Pods {
		if pod.Ready && wait > 0 {
			moments = append(moments, pod.ReadySince.Add(wait))
		}
	}
	return moments
}

// stableRegistered reports whether the load balancer has registered enough stable pods for that side to begin shrinking.
// From then on an unregistered pod does not count as ready, so the canary would be given its traffic.
func stableRegistered(r run) bool {
	set := r.PodSet(r.Release.From)
	if set == nil {
		return true
	}
	moments, capacity := registeredFrom(r, set), capacityOf(r)
	waiting := int32(len(moments) - len(list.Filter(moments, r.Reached)))
	return waiting == 0 || capacity.Stable-waiting >= capacity.enoughStable()
}

// podDeadlines lists when a pod of either side counts as late, as registered or as gone.
func podDeadlines(r run) (moments []time.Time) {
	if !r.Limited() {
		return nil
	}
	for _, set := range list.Filter(r.PodSets, r.InRelease) {
		moments = slices.Concat(moments, lateFrom(set), registeredFrom(r, set))
		for _, pod := range shuttingDown(r.State, set) {
			moments = append(moments, pod.DeletionTimestamp.Time)
		}
	}
	return moments
}
