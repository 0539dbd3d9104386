package release

import (
	"fmt"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic"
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

// readyCanary counts the canary's pods that are available, and behind a route also listed in its Service's endpoints.
func readyCanary(r run) int32 {
	release := r.Release
	canary := r.PodSet(release.To)
	if canary == nil {
		return 0
	}
	ready := min(canary.Available, canary.Replicas)
	if release.Traffic != nil {
		listed, _ := r.Endpoints(traffic.CanaryService(release.Traffic), release.To.PodTemplateHash)
		ready = min(ready, listed)
	}
	return ready
}

func capacityOf(r run) Capacity {
	return Capacity{Replicas: r.Workload.Replicas, Stable: r.Status.Pods.StableReady, Canary: readyCanary(r)}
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
	carried := v1alpha1.Carried{NoCanaryPod: capacity.Canary == 0 && capacity.Stable > 0 && r.HadTraffic()}
	// A version that no step has given a weight gets none, however few stable pods there are.
	if strategy.Weight > 0 {
		carried.Weight = capacity.Carry(strategy.Weight)
	}
	carried.Mirror = max(min(mirror, percentOf(capacity.Canary, capacity.Replicas)-carried.Weight), 0)
	if carried == (v1alpha1.Carried{Weight: strategy.Weight, Mirror: min(mirror, 100-strategy.Weight)}) {
		return nil
	}
	return &carried
}

// carriedOnTheWayBack leaves a canary that has a weight what the stable pods cannot take yet. The
// workload's progress deadline ends that, unless there is no stable pod to send a request to.
func carriedOnTheWayBack(r run) *v1alpha1.Carried {
	release, capacity := r.Release, capacityOf(r)
	if release.Carried == nil || release.Carried.Weight == 0 || r.Rollout.Requests().Force {
		return nil
	}
	weight := capacity.Carry(0)
	if deadline := r.Workload.ProgressDeadline; weight == 0 || (capacity.Stable > 0 && deadline > 0 && r.Reached(release.Since.Add(deadline))) {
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
	r, release := run{State: s, Release: s.Status.Release}, s.Status.Release
	if !s.At().Active() || release.Carried == nil || !s.InControl() {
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
	if ready >= wanted {
		return open
	}
	v := waiting("Waiting for the pods of %s: %d of %d ready", to.Revision, ready, wanted)
	if canary := r.PodSet(to); canary != nil && canary.Failure != "" {
		v.report.Message += "; " + canary.Failure
		if canary.OverQuota && !strings.Contains(r.Rollout.Status.Message, canary.Failure) {
			v.events = r.Warn("QuotaExceeded", "%s", v.report.Message)
		}
	}
	return v
}

// stableTakesAllTraffic is the capacity gate of the way back.
func stableTakesAllTraffic(r run) verdict {
	switch release := r.Release; {
	case release.Carried == nil:
		return open
	case r.Status.Pods.StableReady == 0:
		return stalled("StableUnavailable", "%s has no ready pod, so %s keeps all the traffic until it has one. "+
			"`sluice abort %s --force` ends the release anyway, and requests then fail", release.From.Revision, release.To.Revision, r.Rollout.Name)
	default:
		return waiting("%s. That traffic returns to the stable pods as they become ready; to return it now, run `sluice abort %s --force`", Shortage(r.State), r.Rollout.Name)
	}
}
