package fleet

import (
	"fmt"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/state"
)

// Visit is a request, with the Rollouts that the cluster has for it.
type Visit struct {
	Request
	// Rollouts are in the order of the request's members. One that does not exist is nil.
	Rollouts []*v1alpha1.Rollout
}

// Agrees reports whether a Rollout, which may be nil, has agreed to follow the request's Fleet.
func (r Request) Agrees(rollout *v1alpha1.Rollout) bool {
	return rollout != nil && rollout.Spec.Fleet != nil && rollout.Spec.Fleet.From(rollout.Namespace, r.Cluster) == r.Fleet
}

// Assign returns the record that each member is to store, or nil for one that has it already.
// Once those have been stored there may be more, because a revert first stops every member, and only then takes one back.
func (v Visit) Assign() []*v1alpha1.Membership {
	records := make([]*v1alpha1.Membership, len(v.Rollouts))
	if v.ReadOnly {
		return records
	}
	i, reverting := 0, v.revertingGroup()
	for group, members := range v.Groups {
		for _, name := range members {
			if rollout := v.Rollouts[i]; v.Agrees(rollout) {
				records[i] = take(rollout, v.orderFor(rollout, name, int32(group), group >= reverting))
			}
			i++
		}
	}
	return records
}

func (v Visit) orderFor(rollout *v1alpha1.Rollout, name v1alpha1.RolloutName, group int32, laterGroupsAreBack bool) v1alpha1.Order {
	order := v1alpha1.Order{Epoch: v.Epoch, Release: v.Release, Version: v.Version, Previous: v.Previous, Action: v.Action, Cause: v.Cause}
	if v.behind(rollout) {
		order = rollout.Membership().Order
		order.Epoch, order.Action = max(order.Epoch, v.Epoch), v1alpha1.OrderRevert
		if order.Cause == "" {
			order.Cause = "that release failed while this cluster could not be reached"
		}
	}
	switch {
	case order.Action == v1alpha1.OrderRevert && (!laterGroupsAreBack || isBack(rollout)):
		order.Action = v1alpha1.OrderAwaitRevert
	case order.Action == v1alpha1.OrderRelease && (group >= v.Granted || slices.Contains(v.Skipped, name)):
		order.Action = v1alpha1.OrderHold
	}
	// The first member's order is enough for a restored hub to learn of a pause, so those that do not move are spared a write.
	moves := rollout.Membership().Result == "" && (order.Action == v1alpha1.OrderRelease || v.hasGrant(rollout))
	order.Pause = v.Pause && !order.Action.Stops() && (moves || rollout == v.Rollouts[0])
	for _, gate := range v.Promote {
		if gate.Rollout == name && moves {
			order.PromoteStep = gate.Step
		}
	}
	return order
}

func (v Visit) hasGrant(rollout *v1alpha1.Rollout) bool {
	return v.follows(rollout) && rollout.Membership().Order.Action == v1alpha1.OrderRelease
}

// follows reports whether a member's order is about the request's release.
func (r Request) follows(rollout *v1alpha1.Rollout) bool {
	order := rollout.Membership().Order
	return order.Epoch > 0 && order.Release == r.Release && order.Version == r.Version
}

// behind reports whether a member must finish the revert of an earlier release before it takes the request's order.
func (r Request) behind(rollout *v1alpha1.Rollout) bool {
	order := rollout.Membership().Order
	// If a later release starts from the same version as the member's did, the member's has been reverted. A hub that has lost its status knows no more than that.
	passedOver := order.Release < r.Release && order.Version != r.Version && order.Previous == r.Previous && r.Previous != ""
	reverted := passedOver || slices.Contains(r.Unreverted, order.Release) || order.Action.Rank() >= v1alpha1.OrderAwaitRevert.Rank()
	return reverted && order.Release <= r.Release && !r.follows(rollout) && !isBack(rollout) && !control.KeepsVersion(rollout)
}

// isBack reports whether nothing of the version of a member's order has traffic, as every proxy has confirmed.
func isBack(rollout *v1alpha1.Rollout) bool {
	return rollout.Membership().Replaced == "" && !busy(rollout)
}

// busy reports whether a member is releasing a Fleet's version, or going back from one.
func busy(rollout *v1alpha1.Rollout) bool {
	release := rollout.Status.Release
	return release.Active() && (release.FleetRelease != 0 || release.Undo)
}

// revertingGroup returns the last group that may still have the version, or may still get it. No earlier one may go back yet.
func (v Visit) revertingGroup() (last int) {
	i := 0
	for group, members := range v.Groups {
		for _, name := range members {
			if rollout := v.Rollouts[i]; v.Agrees(rollout) && !slices.Contains(v.Skipped, name) {
				unstopped := !v.follows(rollout) || !rollout.Membership().Order.Action.Stops()
				if v.behind(rollout) || (v.Action.Stops() && (unstopped || !isBack(rollout))) {
					last = group
				}
			}
			i++
		}
	}
	return last
}

// take returns a member's record with an order in it, or nil if the order changes nothing.
//
// An order that was held up on its way must do no harm. So one with a lower epoch, or about an earlier release, is
// ignored, and within one release the action never goes back, not even on the order of a hub that has lost its status.
func take(rollout *v1alpha1.Rollout, order v1alpha1.Order) *v1alpha1.Membership {
	stored := rollout.Membership()
	if order.Epoch < stored.Order.Epoch || order.Release < stored.Order.Release {
		return nil
	}
	next := stored.DeepCopy()
	switch {
	case order.Version != stored.Order.Version:
		next.Result, next.Cause, next.Replaced, next.PromotedAt = "", "", "", nil
	case order.Release != stored.Order.Release && stored.Replaced != "":
		// The version is released again, and this member still has it from the last time.
		next.Result, next.Cause = v1alpha1.ResultPromoted, ""
	case order.Release != stored.Order.Release:
		next.Result, next.Cause = "", ""
	case order.Action.Rank() < stored.Order.Action.Rank():
		order.Action, order.Cause = stored.Order.Action, stored.Order.Cause
	}
	next.Problem, next.CutOff, next.BackSince = "", false, nil
	next.Order, next.Order.Epoch = order, stored.Order.Epoch
	if stored.Order.Epoch > 0 && state.Equal(next, stored) {
		return nil
	}
	next.Order.Epoch, next.ObservedEpoch = order.Epoch, 0
	return next
}

// Dismiss returns the record that tells a Rollout why the Fleet that it names will not release it, or nil if there is nothing to tell.
func (r Request) Dismiss(rollout *v1alpha1.Rollout) *v1alpha1.Membership {
	listed := func(name v1alpha1.RolloutName) bool {
		namespace, short := name.Split(r.Fleet.Namespace)
		return namespace == rollout.Namespace && short == rollout.Name
	}
	if r.ReadOnly || !r.Agrees(rollout) || slices.ContainsFunc(r.Members(), listed) {
		return nil
	}
	next := rollout.Membership().DeepCopy()
	if next.Problem = r.Problem; next.Problem == "" {
		next.Problem = fmt.Sprintf("%s does not list this Rollout; add %s/%s to its spec.rollouts, which applies from its next release, or remove spec.fleet here",
			describeFleet(r.Fleet), rollout.Namespace, rollout.Name)
	}
	if next.Problem == rollout.Membership().Problem {
		return nil
	}
	return next
}

func describeFleet(fleet v1alpha1.FleetRef) string {
	return fmt.Sprintf("Fleet %s/%s in cluster %s", fleet.Namespace, fleet.Name, fleet.Cluster)
}
