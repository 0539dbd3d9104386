package release

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic"
)

// Capacity counts the Deployment's replicas, and the ready pods of a release's two sides.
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
func (p *planner) readyCanary() int32 {
	release := p.Status.Release
	canary := p.replicaSet(release.To)
	if canary == nil {
		return 0
	}
	ready := min(canary.Available, canary.Replicas)
	if release.Traffic != nil {
		listed, _ := p.endpoints(traffic.CanaryService(release.Traffic), release.To.PodTemplateHash)
		ready = min(ready, listed)
	}
	return ready
}

func (p *planner) capacity() Capacity {
	return Capacity{Replicas: p.Deployment.Replicas, Stable: p.Status.Pods.StableReady, Canary: p.readyCanary()}
}

// carried returns what the canary must get in place of what has been asked for, if the ready pods cannot carry that.
func (p *planner) carried() *v1alpha1.Carried {
	release := p.Status.Release
	if !release.Routed || release.Committed || !p.inControl() || p.Deployment.Replicas == 0 {
		return nil
	}
	if release.Unwind != nil {
		return p.carriedOnTheWayBack()
	}
	capacity := p.capacity()
	strategy, mirror := p.asked()
	carried := v1alpha1.Carried{NoCanaryPod: capacity.Canary == 0 && capacity.Stable > 0 && hadTraffic(release, strategy.Weight)}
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
// Deployment's progress deadline ends that, unless there is no stable pod to send a request to.
func (p *planner) carriedOnTheWayBack() *v1alpha1.Carried {
	release, capacity := p.Status.Release, p.capacity()
	if release.Carried == nil || release.Carried.Weight == 0 || p.Rollout.Requests().Force {
		return nil
	}
	weight := capacity.Carry(0)
	if deadline := p.Deployment.ProgressDeadline; weight == 0 || (capacity.Stable > 0 && deadline > 0 && p.elapsed(release.Since.Add(deadline))) {
		return nil
	}
	return &v1alpha1.Carried{Weight: weight}
}

// followCapacity records a change of what the ready pods can carry, and reports whether there is one.
// The claim is made from that record alone, so two workers with different caches write the same.
func (p *planner) followCapacity() bool {
	release, carried := p.Status.Release, p.carried()
	if equality.Semantic.DeepEqual(carried, release.Carried) {
		return false
	}
	release.Carried = carried
	p.working("%s", Title(&p.Status))
	p.unconfirm()
	return true
}

// routed returns what the routes are to give the canary.
func (p *planner) routed() (strategy v1alpha1.Strategy, mirror int32) {
	release := p.Status.Release
	if release.Carried == nil {
		return p.asked()
	}
	if release.Unwind == nil && !release.Carried.NoCanaryPod {
		strategy, _ = p.asked()
	}
	strategy.Weight = release.Carried.Weight
	return strategy, release.Carried.Mirror
}

// canaryHasTraffic reports whether requests are meant to reach the canary now.
func (p *planner) canaryHasTraffic() bool {
	if p.Status.Release.Traffic == nil {
		return p.Status.ConfirmedWeight > 0
	}
	strategy, mirror := p.routed()
	return strategy.Weight > 0 || mirror > 0 || len(strategy.Matches) > 0
}

// shortage says which side lacks the pods for what has been asked for, if one does.
func (p *planner) shortage() string {
	release := p.Status.Release
	if release.Carried == nil || !p.inControl() {
		return ""
	}
	capacity, weight, asked := p.capacity(), release.Carried.Weight, p.Status.RequestedWeight
	switch {
	case release.Carried.NoCanaryPod:
		return "The canary has no ready pod, so the stable pods answer its requests until it has one again"
	case weight > asked:
		return fmt.Sprintf("%s has %d of %d pods ready, so %s gets %d%% and not %d%%", release.From.Revision, capacity.Stable, capacity.Replicas, release.To.Revision, weight, asked)
	case weight < asked:
		return fmt.Sprintf("%s has %d of %d pods ready, so it gets %d%% and not %d%%", release.To.Revision, capacity.Canary, p.wantedCanary(), weight, asked)
	default:
		return fmt.Sprintf("%s has %d of %d pods ready, so it gets copies of only %d%%", release.To.Revision, capacity.Canary, p.wantedCanary(), release.Carried.Mirror)
	}
}

// awaitStablePods reports a release that cannot take all traffic off its canary yet.
func (p *planner) awaitStablePods() {
	if release := p.Status.Release; p.Status.Pods.StableReady == 0 {
		p.stall("StableUnavailable", "%s has no ready pod, so %s keeps all the traffic until it has one. "+
			"`sluice abort %s --force` ends the release anyway, and requests then fail", release.From.Revision, release.To.Revision, p.Rollout.Name)
		return
	}
	p.working("%s. The rest returns as they get ready, or with `sluice abort %s --force`", p.shortage(), p.Rollout.Name)
}
