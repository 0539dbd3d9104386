package revision

import (
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
)

// Garbage returns the revisions to delete, oldest first, so that no more than the
// limit remain. A pinned one does not count toward the limit; others in use do,
// and are kept even beyond it.
func (s Snapshot) Garbage(defaultLimit int32) []*Revision {
	if s.Component == nil && s.Adopter() == nil {
		// The limit, and what is in use, are not known.
		return nil
	}
	_, owner := s.Owner()
	counted := slices.DeleteFunc(slices.SortedFunc(slices.Values(s.Revisions), ByNumber), func(r *Revision) bool {
		return r.Namespace != owner.GetNamespace() || workload.Owner(r) != owner.GetUID() || r.DeletionTimestamp != nil || s.pins(r)
	})
	surplus, inUse := len(counted)-int(s.limit(defaultLimit)), s.inUse()
	unused := slices.DeleteFunc(counted, func(r *Revision) bool { return inUse[r] || slices.Contains(r.Finalizers, v1alpha1.FinalizerPods) })
	return unused[:min(max(surplus, 0), len(unused))]
}

func (s Snapshot) pins(r *Revision) bool {
	return s.Component != nil && string(s.Component.Spec.RevisionName) == r.Name
}

func (s Snapshot) limit(defaultLimit int32) int32 {
	if s.Component != nil && s.Component.Spec.RevisionHistoryLimit != nil {
		return *s.Component.Spec.RevisionHistoryLimit
	}
	if rollout := s.Adopter(); rollout != nil && rollout.Spec.RevisionHistoryLimit != nil {
		return *rollout.Spec.RevisionHistoryLimit
	}
	return defaultLimit
}

func (s Snapshot) inUse() map[*Revision]bool {
	// The newest stays so that numbers only rise.
	used := map[*Revision]bool{s.Newest(func(*Revision) bool { return true }): true, s.Latest(): true, s.Named(s.Applied): true}
	if c := s.Component; c != nil && c.Status.Workload != nil {
		used[s.Named(c.Status.Workload.Revision)] = true
	}
	if s.Workload != nil {
		used[s.Of(s.Workload.Template)] = true
		if current := list.Named(s.Native, s.Workload.Stateful.Current); current != nil {
			used[s.Of(current.Template)] = true
		}
	}
	hashes := map[string]bool{}
	for _, rollout := range s.Consumers {
		for _, ref := range rollout.Status.InUse() {
			used[s.Named(ref.Revision)], hashes[ref.PodTemplateHash] = true, true
		}
	}
	for _, rs := range s.ReplicaSets {
		// A ReplicaSet that an adopted Deployment still owns is about to be handed to its revision.
		awaited := s.Workload != nil && s.Workload.AdoptedBy() != "" && workload.Owner(rs) == s.Workload.UID
		if rs.HasPods() || (rs.Hash != "" && hashes[rs.Hash]) || awaited {
			used[s.Of(rs.Template)] = true
			used[s.Newest(func(r *Revision) bool { return r.UID == workload.Owner(rs) })] = true
		}
	}
	return used
}
