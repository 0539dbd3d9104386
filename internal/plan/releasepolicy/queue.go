package releasepolicy

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/condition"
	"sluice.dev/sluice/internal/plan/list"
)

// A cap is kept in its policy's status, which is written on condition that it has not changed, so no two workers can give away the same place.
//
// A Rollout joins the queue by storing status.waiting.queuedAt. A place is given for that very value, and is taken back
// only once the Rollout has neither that value nor a release under way. The value never returns, so a Rollout that
// finds its place in an old copy of the policy still has it.

// Queue is what the places under all caps are decided on.
type Queue struct {
	// Policies are all of them, in the order of their names.
	Policies []*v1alpha1.ReleasePolicy
	// Rollouts are those that are queued, have a release under way, or have a place. The last must have come from the API server.
	Rollouts []*v1alpha1.Rollout
	// Namespaces holds the labels of their namespaces.
	Namespaces map[string]labels.Set
	// Manages reports whether this worker manages a namespace. The places of other namespaces are left alone.
	Manages func(namespace string) bool
}

// Admits reports whether a policy's cap lets a Rollout start.
func Admits(policy *v1alpha1.ReleasePolicy, rollout *v1alpha1.Rollout) bool {
	return policy.Spec.MaxConcurrent == 0 || slices.ContainsFunc(policy.Status.Admitted, func(place v1alpha1.Admission) bool { return awaits(rollout, place) })
}

func queued(rollout *v1alpha1.Rollout) bool {
	return rollout.Status.Waiting != nil && rollout.Status.Waiting.QueuedAt != nil
}

func awaits(rollout *v1alpha1.Rollout, place v1alpha1.Admission) bool {
	return place.UID == rollout.UID && queued(rollout) && place.QueuedAt.Equal(rollout.Status.Waiting.QueuedAt)
}

// Decide returns the policies whose status is to be stored, with that status. They must be written in this order, and
// none after one has failed. Otherwise two Rollouts could each hold a place that the other one needs.
func (q Queue) Decide(now time.Time) (changed []*v1alpha1.ReleasePolicy) {
	policies, taken := make([]*v1alpha1.ReleasePolicy, len(q.Policies)), map[string]map[types.UID]bool{}
	for i, stored := range q.Policies {
		policy := stored.DeepCopy()
		policies[i], taken[policy.Name] = policy, map[types.UID]bool{}
		summarise(policy, now)
		policy.Status.Admitted = list.Filter(policy.Status.Admitted, q.inUse)
		for _, place := range policy.Status.Admitted {
			taken[policy.Name][place.UID] = true
		}
	}
	covering := func(rollout *v1alpha1.Rollout) []*v1alpha1.ReleasePolicy {
		return Covering(policies, rollout, q.Namespaces[rollout.Namespace])
	}
	// An undo, an override and a release from before the policy have no place, and count all the same.
	for _, rollout := range list.Filter(q.Rollouts, func(r *v1alpha1.Rollout) bool { return r.Status.Release.Active() }) {
		for _, policy := range covering(rollout) {
			taken[policy.Name][rollout.UID] = true
		}
	}
	for _, rollout := range slices.SortedFunc(slices.Values(list.Filter(q.Rollouts, queued)), byArrival) {
		needed := list.Filter(covering(rollout), func(policy *v1alpha1.ReleasePolicy) bool { return !Admits(policy, rollout) })
		if slices.ContainsFunc(needed, func(policy *v1alpha1.ReleasePolicy) bool {
			return len(taken[policy.Name]) >= int(policy.Spec.MaxConcurrent)
		}) {
			continue
		}
		for _, policy := range needed {
			taken[policy.Name][rollout.UID] = true
			policy.Status.Admitted = append(policy.Status.Admitted,
				v1alpha1.Admission{Namespace: rollout.Namespace, Name: rollout.Name, UID: rollout.UID, QueuedAt: *rollout.Status.Waiting.QueuedAt})
		}
	}
	for i, policy := range policies {
		if !equality.Semantic.DeepEqual(policy.Status, q.Policies[i].Status) {
			changed = append(changed, policy)
		}
	}
	return changed
}

func (q Queue) inUse(place v1alpha1.Admission) bool {
	holder := list.Find(q.Rollouts, func(rollout *v1alpha1.Rollout) bool { return rollout.UID == place.UID })
	return !q.Manages(place.Namespace) || (holder != nil && (awaits(holder, place) || holder.Status.Release.Active()))
}

func byArrival(a, b *v1alpha1.Rollout) int {
	return cmp.Or(a.Status.Waiting.Since.Compare(b.Status.Waiting.Since.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func summarise(policy *v1alpha1.ReleasePolicy, now time.Time) {
	phase, reason, message := v1alpha1.PhaseHealthy, "Valid", "The policy is in force"
	if problem := invalid(policy); problem != nil {
		phase, reason, message = v1alpha1.PhaseStalled, problem.Reason, problem.Message
	}
	policy.Status.ObservedGeneration = policy.Generation
	condition.List{Conditions: &policy.Status.Conditions, Generation: policy.Generation, Now: now}.SetPhase(phase, reason, message)
}
