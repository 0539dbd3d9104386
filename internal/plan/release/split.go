package release

import (
	"slices"

	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// splitAfter returns what the canary gets once some steps have followed a strategy.
func splitAfter(strategy v1alpha1.Strategy, steps []v1alpha1.Step) (_ v1alpha1.Strategy, mirror int32) {
	for _, step := range filter(steps, v1alpha1.Step.Routes) {
		strategy.Weight = ptr.Deref(step.Weight, strategy.Weight)
		strategy.RequestHeaderModifier = ptr.Deref(step.RequestHeaderModifier, strategy.RequestHeaderModifier)
		if step.Match != nil {
			strategy.Matches = step.Match
		}
		mirror = ptr.Deref(step.Mirror, v1alpha1.Mirror{}).Percent
	}
	return strategy, mirror
}

// asked returns what the cursor wants the canary to get. At the closing 100% it is the
// new version for everyone, and a mark would send them all to the lane's other canaries.
func (p *planner) asked() (strategy v1alpha1.Strategy, mirror int32) {
	if release := p.Status.Release; int(release.RoutedStep) <= len(release.Steps) {
		if release.Joined {
			strategy = ptr.Deref(p.lane(), strategy)
		}
		strategy, mirror = splitAfter(strategy, release.Steps[:release.RoutedStep])
	}
	strategy.Weight = p.Status.RequestedWeight
	return strategy, mirror
}

// describe puts a weight in words, with whatever else the canary gets.
func (p *planner) describe(weight int32) string {
	claim := ptr.Deref(p.claim(), v1alpha1.Claim{})
	claim.Weight = weight
	return traffic.Describe(claim.Strategy, claim.Mirror)
}

// stepsProblem checks, before any traffic moves, that the routes can express every step still to come.
func (p *planner) stepsProblem(t *v1alpha1.Traffic, steps []v1alpha1.Step) *problem {
	var from int
	if release := p.Status.Release; release.Active() {
		from = int(release.RoutedStep)
	}
	var checked []string
	for number := from; number <= len(steps); number++ {
		strategy, mirror := splitAfter(ptr.Deref(p.lane(), v1alpha1.Strategy{}), steps[:number])
		// Any weight above zero can be expressed if one can.
		strategy.Weight = min(strategy.Weight, 1)
		digest := route.Digest(strategy, mirror)
		if (route.Split{Strategy: strategy, Mirror: mirror}).Plain() || slices.Contains(checked, digest) {
			continue
		}
		checked = append(checked, digest)
		switch found := problemOf(traffic.Check(routingName(p.Rollout), t, p.Routes, strategy, mirror, p.splitSubsets(t)...)); {
		case found == nil:
		case number == 0:
			return problemf(found.reason, "The spec.strategy of TrafficRouting %s cannot be routed. %s", routingName(p.Rollout), found.message)
		default:
			return problemf(found.reason, "Step %d cannot be routed. %s", number, found.message)
		}
	}
	return nil
}

// lane returns the shared TrafficRouting's strategy, if a release follows one. An undo does not.
func (p *planner) lane() *v1alpha1.Strategy {
	routing, release := p.routing(), p.Status.Release
	if routing == nil || sharedRouting(p.Rollout) == "" || (release.Active() && release.Undo) {
		return nil
	}
	return new(ptr.Deref(routing.Spec.Strategy, v1alpha1.Strategy{}))
}

// followsLane reports whether the lane still sets the weight, as it does up to the release's own first weight.
func (p *planner) followsLane() bool {
	release := p.Status.Release
	return p.lane() != nil && release.Unwind == nil && int(release.RoutedStep) <= len(release.Steps) &&
		!slices.ContainsFunc(release.Steps[:release.RoutedStep], func(step v1alpha1.Step) bool { return step.Weight != nil })
}

func (p *planner) laneWeight() int32 {
	if !p.followsLane() {
		return 0
	}
	return p.lane().Weight
}

// joinLane goes on from Connecting to the lane's strategy, and reports whether there is one.
func (p *planner) joinLane() bool {
	if p.lane() == nil || !p.at(v1alpha1.StageConnecting) {
		return false
	}
	p.Status.Release.Joined, p.Status.RequestedWeight = true, p.laneWeight()
	p.Status.Release.Carried = p.carried()
	p.enter(v1alpha1.StageJoining)
	return true
}

// followLane records a change of the lane's weight, once there are pods for it, and reports whether it did.
func (p *planner) followLane() bool {
	wanted := p.laneWeight()
	if !p.Status.Release.Joined || !p.followsLane() || wanted == p.Status.RequestedWeight ||
		(wanted > p.Status.RequestedWeight && (!p.mayMove() || !p.inControl() || p.blocker() != nil || !p.hasCapacity() || !p.canaryRegistered())) {
		return false
	}
	p.Status.RequestedWeight = wanted
	p.Status.Release.Carried = p.carried()
	p.working("%s", Title(&p.Status))
	p.unconfirm()
	return true
}
