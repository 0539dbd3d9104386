package release

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// A PodDisruptionBudget that counted Sluice's extra pods would let evictions take that many more of those that serve. So
// the user's budget leaves them out, and a canary with traffic gets a budget of its own. No pod may be in two.

// exclusionMark is the first value of the requirement that Sluice adds to a budget's selector. No pod has it as its hash.
// It tells that requirement from the user's own, also in a copy that is written back, for the worker and for admission.
const exclusionMark = "sluice-extra-pods"

func isExclusion(requirement metav1.LabelSelectorRequirement) bool {
	return requirement.Key == workload.HashLabel && slices.Contains(requirement.Values, exclusionMark)
}

// keepNeighbours keeps the HPAs and the budgets from counting Sluice's extra pods.
// A release that unwinds leaves them as they are, so that a write that is refused cannot hold up the abort.
func (p *planner) keepNeighbours() {
	if release := p.Status.Release; release.Active() && release.Unwind != nil {
		return
	}
	p.keepAutoscalers()
	p.keepBudgets()
}

// extraHashes returns the hashes of the pods that exist, or are about to, beside the stable ones.
func (p *planner) extraHashes() (hashes []string) {
	if !p.inControl() {
		return nil
	}
	for _, rs := range p.ReplicaSets {
		if rs.HasPods() {
			hashes = append(hashes, rs.Hash)
		}
	}
	if release := p.Status.Release; release.Active() && release.Unwind == nil {
		hashes = append(hashes, release.To.PodTemplateHash)
	}
	slices.Sort(hashes)
	return slices.DeleteFunc(slices.Compact(hashes), func(hash string) bool { return hash == p.Status.Stable.PodTemplateHash })
}

func (p *planner) keepBudgets() {
	name := names.Join(p.Rollout.Name, "-sluice-canary", validation.DNS1123SubdomainMaxLength)
	before := len(p.Writes)
	var users *policyv1.PodDisruptionBudget
	for _, budget := range p.Budgets {
		if budget.Spec.Selector == nil || budget.Labels[v1alpha1.LabelRolloutUID] != "" {
			continue
		}
		if p.keepExclusion(budget) && p.canaryNeedsBudget() && covers(budget, p.Deployment.Template.Labels) {
			users = budget
		}
	}
	// While a pod is in two budgets its eviction is refused, which is safer than its being in none.
	if own := named(p.Budgets, name); len(p.Writes) == before && (own == nil || own.Labels[v1alpha1.LabelRolloutUID] != "") {
		p.keepCanaryBudget(name, own, users)
	}
}

// covers reports whether a budget, as its user wrote it, selects pods with some labels.
func covers(budget *policyv1.PodDisruptionBudget, podLabels labels.Set) bool {
	users := budget.Spec.Selector.DeepCopy()
	users.MatchExpressions = slices.DeleteFunc(users.MatchExpressions, isExclusion)
	selector, err := metav1.LabelSelectorAsSelector(users)
	return err == nil && selector.Matches(podLabels)
}

// keepExclusion has a budget leave out this workload's extra pods, and no others of its pods. It reports whether it leaves any out.
func (p *planner) keepExclusion(budget *policyv1.PodDisruptionBudget) bool {
	// A budget may cover several workloads, so a requirement's second value says whose it is.
	mine := "for-" + names.Digest(10, WorkloadName(p.Rollout))
	isMine := func(r metav1.LabelSelectorRequirement) bool { return isExclusion(r) && slices.Contains(r.Values, mine) }
	extra := filter(p.extraHashes(), func(hash string) bool {
		if rs := p.replicaSet(v1alpha1.RevisionRef{PodTemplateHash: hash}); rs != nil {
			return covers(budget, rs.Template.Labels)
		}
		return covers(budget, p.Deployment.Template.Labels)
	})
	var wanted []metav1.LabelSelectorRequirement
	if len(extra) > 0 && budget.Labels[v1alpha1.LabelHold] != v1alpha1.HoldLifted {
		wanted = append(wanted, metav1.LabelSelectorRequirement{Key: workload.HashLabel, Operator: metav1.LabelSelectorOpNotIn, Values: append([]string{exclusionMark, mine}, extra...)})
	}
	requirements := budget.Spec.Selector.MatchExpressions
	if equality.Semantic.DeepEqual(filter(requirements, isMine), wanted) {
		p.Writes = append(p.Writes, write.Disown(write.Budget, budget, slices.ContainsFunc(requirements, isExclusion))...)
		return len(wanted) > 0
	}
	requirements = append(slices.DeleteFunc(slices.Clone(requirements), isMine), wanted...)
	// The label has admission leave the selector to its field manager.
	label := write.Fields{v1alpha1.LabelGuarded: nil}
	if slices.ContainsFunc(requirements, isExclusion) {
		label[v1alpha1.LabelGuarded] = "true"
	}
	spec := write.Fields{"selector": write.Fields{"matchExpressions": requirements}}
	p.write(write.PatchUsers(write.Budget, budget, write.Fields{"labels": label}, spec, "count the stable pods alone"))
	return len(wanted) > 0
}

// canaryNeedsBudget reports whether the canary serves, or has served and may again, and is not in the user's budget yet.
func (p *planner) canaryNeedsBudget() bool {
	release := p.Status.Release
	return release.Active() && release.Routed && hadTraffic(release, p.Status.RequestedWeight) && p.Status.Stable.PodTemplateHash != release.To.PodTemplateHash
}

// keepCanaryBudget keeps the canary's budget in step with the user's or, with none, deletes it.
func (p *planner) keepCanaryBudget(name string, own, users *policyv1.PodDisruptionBudget) {
	if users == nil {
		if own != nil {
			p.write(write.Delete(write.Budget, own, "delete the canary's PodDisruptionBudget"))
		}
		return
	}
	size := p.Status.Pods.CanaryWanted
	spec := policyv1.PodDisruptionBudgetSpec{
		Selector:                   &metav1.LabelSelector{MatchLabels: map[string]string{workload.HashLabel: p.Status.Release.To.PodTemplateHash}},
		MinAvailable:               new(intstr.FromInt32(size - canaryEvictions(users.Spec, p.Deployment.Replicas, size))),
		UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}
	owner, mark := write.Rollout.Controller(p.Rollout), map[string]string{v1alpha1.LabelRolloutUID: string(p.Rollout.UID)}
	switch {
	case own == nil:
		meta := metav1.ObjectMeta{Namespace: p.Rollout.Namespace, Name: name, Labels: mark, OwnerReferences: owner}
		p.write(write.Create(write.Budget, meta, write.Fields{"spec": spec}, "protect the canary from evictions"))
	case !metav1.IsControlledBy(own, p.Rollout) || !equality.Semantic.DeepEqual(own.Spec.Selector, spec.Selector) || !equality.Semantic.DeepEqual(own.Spec.MinAvailable, spec.MinAvailable):
		p.write(write.Patch(write.Budget, own, write.Fields{"labels": mark, "ownerReferences": owner},
			write.Fields{"selector": spec.Selector, "minAvailable": spec.MinAvailable}, "protect the canary from evictions"))
	}
}

// canaryEvictions is how many canary pods may be away at once: the part that the user's budget allows of the
// replicas, and at least one if it allows any. That is never all of them, unless the user's budget allows all.
func canaryEvictions(users policyv1.PodDisruptionBudgetSpec, replicas, canary int32) int32 {
	allowed := replicas
	if users.MaxUnavailable != nil {
		allowed = podsForStep(replicas, users.MaxUnavailable)
	} else if users.MinAvailable != nil {
		allowed -= podsForStep(replicas, users.MinAvailable)
	}
	switch {
	case allowed == replicas:
		return canary
	case allowed == 0 && (users.MinAvailable == nil || users.MinAvailable.Type == intstr.String || users.MinAvailable.IntVal == replicas):
		return 0
	default:
		// A minimum above the replicas is that of a budget for several workloads.
		return max(min(max(int32(int64(canary)*int64(allowed)/int64(replicas)), 1), canary-1), 0)
	}
}
