package release

import (
	"fmt"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/workload"
)

// Capacity counts the workload's replicas, and the ready pods of a release's two sides.
type Capacity struct{ Replicas, Stable, Canary int32 }

// Carry returns the canary's weight that is closest to the one wanted, among those that the ready pods
// can carry. If both sides together have too few pods, each pod gets an equal share.
func (c Capacity) Carry(wanted int32) int32 {
	if c.Replicas == 0 || c.Stable+c.Canary == 0 {
		return wanted
	}
	least, most := 100-percentOf(c.Stable, c.enoughStable()), percentOf(c.Canary, c.Replicas)
	if least > most {
		return share(c.Canary, c.Stable)
	}
	return min(max(wanted, least), most)
}

// enoughStable is how many stable pods can take all the traffic. A quarter may be missing, as in a rolling
// update, so that one evicted pod neither sends more requests to an unproven version nor holds up an abort.
func (c Capacity) enoughStable() int32 { return max(c.Replicas-(c.Replicas+3)/4, 1) }

func percentOf(part, whole int32) int32 { return int32(min(100*int64(part)/int64(whole), 100)) }

func readyCanary(r run) int32 { return readyPods(r, r.Release.To) }

// readyPods counts a side's pods that are available, and behind a route also listed in its Service's endpoints. Those that a move removes do not count.
func readyPods(r run, ref v1alpha1.RevisionRef) int32 {
	release, set := r.Release, r.PodSet(ref)
	if set == nil {
		return 0
	}
	ready, going := min(set.Available, set.Replicas), []*workload.Pod(nil)
	if move := release.Move; move != nil && move.From == ref {
		ready, going = min(ready, move.Replicas), movedPods(r)
	}
	if release.Traffic == nil {
		return ready
	}
	service := traffic.CanaryService(release.Traffic)
	if ref != release.To {
		service = string(release.Traffic.Service)
	}
	listed, _ := r.Endpoints(service, ref.PodTemplateHash)
	wait := registerTime(r)
	unusable := list.Filter(set.Pods, func(pod *workload.Pod) bool {
		unregistered := wait > 0 && (!pod.Ready || !r.Reached(pod.ReadySince.Add(wait)))
		return r.Lists(service, pod) && (unregistered || slices.Contains(going, pod))
	})
	return max(min(ready, listed-int32(len(unusable))), 0)
}

func capacityOf(r run) Capacity {
	capacity := Capacity{Replicas: r.Workload.Replicas, Stable: r.Status.Pods.StableReady, Canary: readyCanary(r)}
	if r.Shrunk() {
		capacity.Stable = readyPods(r, r.Release.From)
	}
	return capacity
}

// carried returns what the canary must get in place of what has been asked for, if the ready pods cannot carry that.
func carried(r run) *v1alpha1.Carried {
	if !r.At().Routed() || r.At().Committed() || r.At().Suspended() || !r.InControl() || r.Workload.Replicas == 0 {
		return nil
	}
	if r.At().Unwinding() {
		return carriedOnTheWayBack(r)
	}
	capacity := capacityOf(r)
	strategy, mirror := asked(r)
	carried := v1alpha1.Carried{NoCanaryPod: capacity.Canary == 0 && capacity.Stable > 0 && (r.HadTraffic() || roomOf(r.State).Surge == 0)}
	// A version that no step has given a weight gets none, however few stable pods there are.
	if strategy.Weight > 0 {
		carried.Weight = weightOn(r, capacity, strategy.Weight)
	}
	carried.Mirror = max(min(mirror, percentOf(capacity.Canary, capacity.Replicas)-carried.Weight), 0)
	if carried == (v1alpha1.Carried{Weight: strategy.Weight, Mirror: min(mirror, 100-strategy.Weight)}) {
		return nil
	}
	return &carried
}

// weightOn returns the weight that the canary gets of one that has been asked for.
func weightOn(r run, capacity Capacity, asked int32) int32 {
	switch last := r.Release.Carried; {
	case !r.Limited():
	case asked == 100 && capacity.Canary >= capacity.enoughStable() && lastPodsAreIn(r):
		// The canary is about to be the stable side, and may lack as many pods as that.
		return 100
	case held(r) && last != nil && r.stage.newRouting:
		// A pause stops a step that takes several moves where it is.
		asked = min(asked, max(last.Weight, 1))
	}
	return capacity.Carry(asked)
}

// lastPodsAreIn reports whether the canary has all the pods that it can have beside the last stable one. At the end, stragglers do not count.
func lastPodsAreIn(r run) bool {
	return readyCanary(r) >= wantedCanary(r) || (closing(r) && canaryHasEnough(r))
}

// carriedOnTheWayBack leaves a canary that has a weight what the stable pods cannot take yet. The workload's
// progress deadline ends that, unless there is no stable pod to send a request to, or Sluice has shrunk that side.
func carriedOnTheWayBack(r run) *v1alpha1.Carried {
	release, capacity := r.Release, capacityOf(r)
	if release.Carried == nil || release.Carried.Weight == 0 || r.Rollout.Requests().Force {
		return nil
	}
	weight := capacity.Carry(0)
	if deadline := r.Workload.ProgressDeadline; weight == 0 || (capacity.Stable > 0 && !release.Shrunk && deadline > 0 && r.Reached(release.Since.Add(deadline))) {
		return nil
	}
	return &v1alpha1.Carried{Weight: weight}
}

// followCapacity records a change of what the ready pods can carry, and reports whether there is one.
// The claim is made from that record alone, so two workers with different caches write the same.
func followCapacity(r run) bool {
	now := carried(r)
	if state.Equal(now, r.Release.Carried) {
		return false
	}
	r.Release.Carried = now
	unconfirm(r)
	return true
}

// routed returns what the routes are to give the canary.
func routed(r run) (strategy v1alpha1.Strategy, mirror int32) {
	release := r.Release
	if release.Carried == nil {
		return asked(r)
	}
	if r.At().Forward() && !release.Carried.NoCanaryPod {
		strategy, _ = asked(r)
	}
	strategy.Weight = release.Carried.Weight
	return strategy, release.Carried.Mirror
}

// canaryHasTraffic reports whether requests are meant to reach the canary now.
func canaryHasTraffic(r run) bool {
	if r.Release.Traffic == nil {
		return r.Status.ConfirmedWeight > 0
	}
	strategy, mirror := routed(r)
	return strategy.Weight > 0 || mirror > 0 || len(strategy.Matches) > 0
}

// Shortage says which side lacks the pods for what has been asked for, if one does.
func Shortage(s *state.State) string {
	r, release := runOf(s), s.Status.Release
	if !s.At().Active() || !s.InControl() || r.stage == nil {
		return ""
	}
	if s.Limited() && s.At().Course == v1alpha1.Stepping {
		// While a step takes its moves, the weight is meant to be short of the step's.
		if s.At().BeforeSteps() || !currentStep(r).Waits() {
			return ""
		}
		if wish, fits := wishedCanary(r), wantedCanary(r); fits < wish && s.Status.ConfirmedWeight < 100 && readyCanary(r) >= fits {
			return fmt.Sprintf("The steps ask for %s of %s, and only %d fit beside the stable pods, so it gets %d%% of the traffic", text.Count(wish, "pod"), release.To.Revision, fits, s.Status.ConfirmedWeight)
		}
	}
	if release.Carried == nil {
		return ""
	}
	capacity, weight, asked := capacityOf(r), release.Carried.Weight, r.Status.RequestedWeight
	switch {
	case release.Carried.NoCanaryPod:
		return "The canary has no ready pod, so the stable pods answer its requests until it has one again"
	case weight > asked:
		return fmt.Sprintf("%s has %d of %d pods ready, so %s gets %d%% of the traffic instead of %d%%", release.From.Revision, capacity.Stable, capacity.Replicas, release.To.Revision, weight, asked)
	case weight < asked:
		return fmt.Sprintf("%s has %d of %d pods ready, so it gets %d%% of the traffic instead of %d%%", release.To.Revision, capacity.Canary, wantedCanary(r), weight, asked)
	default:
		return fmt.Sprintf("%s has %d of %d pods ready, so only %d%% of requests are mirrored to it", release.To.Revision, capacity.Canary, wantedCanary(r), release.Carried.Mirror)
	}
}

// canaryHasPods is the capacity gate. It is open when the canary's pods are available, and behind a route also listed in its Service's endpoints.
func canaryHasPods(r run) verdict {
	to, wanted, ready := r.Release.To, wantedCanary(r), readyCanary(r)
	if hasRoute(r) {
		name := traffic.CanaryService(r.Release.Traffic)
		if _, others := r.Endpoints(name, to.PodTemplateHash); others > 0 {
			// The slice of the last release's Service of this name lists the stable pods until it has been collected.
			return waiting("Waiting for Service %s to list only pods of %s", name, to.Revision)
		}
	}
	if canaryHasEnough(r) && !movesLeft(r) {
		return open
	}
	v := waiting("Waiting for the pods of %s: %d of %d ready%s", to.Revision, ready, wanted, describeRoom(r, to))
	if canary := r.PodSet(to); canary != nil && canary.OverQuota && !strings.Contains(r.Rollout.Status.Message, canary.Failure) {
		v.events = r.Warn("QuotaExceeded", "%s", v.report.Message)
	}
	return v
}

// movesLeft reports whether a side has yet to lose pods, before the canary has the share of its step.
func movesLeft(r run) bool {
	if !sharesRoom(r) || r.Release.Move != nil {
		return r.Release.Move != nil
	}
	from, excess := surplus(r)
	if hasRoute(r) {
		return from != nil && !r.IsStable(from) && r.At().Routed() && !r.At().Suspended()
	}
	return from != nil && excess > stragglers(r, r.Release.To)
}

// stableTakesAllTraffic is the capacity gate of the way back.
func stableTakesAllTraffic(r run) verdict {
	switch release := r.Release; {
	case release.Shrunk:
		return stableRegrown(r)
	case release.Carried == nil:
		return open
	case r.Status.Pods.StableReady == 0:
		return stalled("StableUnavailable", "%s has no ready pod, so %s keeps all the traffic until it has one. "+
			"`sluice abort %s --force` ends the release anyway, and requests then fail", release.From.Revision, release.To.Revision, r.Rollout.Name)
	default:
		return waiting("%s. That traffic returns to the stable pods as they become ready; to return it now, run `sluice abort %s --force`", Shortage(r.State), r.Rollout.Name)
	}
}
