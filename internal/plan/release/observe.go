package release

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// observe records in status what the objects show, and runs the clocks that the gates read. It changes no intent.
func observe(r run) []write.Event {
	observePods(r)
	observeTraffic(r)
	keepPauseClock(r)
	keepRegisterClock(r)
	askForPreflight(r)
	return keepWaivers(r)
}

// observePods counts both sides' pods, and keeps the time since a canary that lacks some last reached a new high.
func observePods(r run) {
	last, pods, now := ptr.Deref(r.Status.Pods, v1alpha1.PodCounts{}), &v1alpha1.PodCounts{}, new(metav1.NewTime(r.Now.Truncate(time.Second)))
	r.Status.Pods = pods
	if from := r.PodSet(r.Release.From); from != nil {
		pods.StableReady, pods.StableWanted = from.Available, from.Replicas
		if wasShrunk(r) && !r.At().Committed() {
			pods.StableReady = readyPods(r, r.Release.From)
		}
	}
	canary := r.PodSet(r.Release.To)
	if canary == nil {
		return
	}
	pods.CanaryReady, pods.CanaryWanted = canary.Available, canary.Replicas
	switch high := max(last.CanaryHigh, last.CanaryReady); {
	case !lacksPods(r, canary):
	case held(r) || (awaitsPerson(r) && pods.CanaryReady > 0):
		// As for a Deployment, the deadline does not run while a person is waited for.
	case (canary.OverQuota || r.Limited()) && len(r.Status.Draining) > 0:
		// The pods that drain will make room.
	case last.ShortSince != nil && high >= pods.CanaryReady:
		pods.ShortSince, pods.CanaryHigh = last.ShortSince, high
	default:
		pods.ShortSince, pods.CanaryHigh = now, pods.CanaryReady
	}
	if slices.ContainsFunc(unreadyPods(canary), func(pod *workload.Pod) bool { return pod.Trouble.Severity == workload.CannotPull }) {
		pods.PullFailingSince = cmp.Or(last.PullFailingSince, now)
	}
}

// lacksPods reports whether the canary's progress deadline runs. It does not while a move waits for the proxies or a drain, which have times of their own.
func lacksPods(r run, canary *workload.PodSet) bool {
	if !sharesRoom(r) || r.At().Course != v1alpha1.Stepping {
		return canary.Available < canary.Replicas
	}
	waits := inPhase(r, v1alpha1.MoveShifting, v1alpha1.MoveConfirming, v1alpha1.MoveDraining) || r.At().Suspended() || (r.Release.Move == nil && !mayRemovePods(r))
	if waits {
		return canary.Available+stragglers(r, r.Release.To) < canary.Replicas
	}
	return !canaryHasEnough(r)
}

func unreadyPods(set *workload.PodSet) []*workload.Pod {
	return list.Filter(set.Pods, func(pod *workload.Pod) bool { return !pod.Ready && pod.DeletionTimestamp == nil })
}
