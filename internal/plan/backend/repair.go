package backend

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Damaged reports whether another writer has broken the pin of a Service or of a subset.
func Damaged(s *state.State, pin Pin) bool {
	return slices.ContainsFunc(usersServices(s), func(service *corev1.Service) bool { return wantsPin(s, service, pin) && damaged(s, service, pin) }) ||
		slices.ContainsFunc(usersRules(s), func(rule *policy.Policy) bool { return ruleDamaged(s, rule, pin.Hash) })
}

// damaged reports whether a write that admission has let through makes a Service select the wrong pods.
func damaged(s *state.State, service *corev1.Service, pin Pin) bool {
	label, selected := workload.PinOf(service.Spec.Selector)
	pods := parsePairs(service.Annotations[v1alpha1.AnnotationPodLabels])
	recorded := workload.HashIn(pods)
	switch {
	case recorded != "" && !deferred(service) && !selects(service, pods):
		return true
	case recorded != "" && selected != "" && selected != pods[label]:
		return true
	default:
		return selected == "" && wantsPin(s, service, pin) && !leavingOverlap(service, pin) && (PinnedFor(service) != "" || !awaitsFirstPin(s, service, pin.Hash))
	}
}

// awaitsFirstPin reports whether a Service may lack its pin only because the release has yet to make it. That is before
// the canary is routed, and before there are pods to hide.
func awaitsFirstPin(s *state.State, service *corev1.Service, pin string) bool {
	return s.At().Active() && !s.At().Routed() && !slices.ContainsFunc(s.PodSets, func(set *workload.PodSet) bool {
		return set.Hash != pin && set.Replicas > 0 && selects(service, set.Template.Labels)
	})
}

// ListsOthers reports whether a pinned Service still lists pods that its pin leaves out.
func ListsOthers(s *state.State, pin string) bool {
	return pin != "" && slices.ContainsFunc(Pinned(s), func(service *corev1.Service) bool {
		_, others := s.Endpoints(service.Name, pin)
		return others > 0
	})
}

// Reclaim takes back the Services that a restore from a backup has left with old UIDs. It knows them by the pods that they are pinned to or guarded for.
func Reclaim(s *state.State) (writes []write.Request) {
	for _, service := range s.Services {
		uid, hash := s.WorkloadUID, cmp.Or(workload.HashIn(service.Spec.Selector), recordedHash(service))
		ours := s.PodSet(v1alpha1.RevisionRef{PodTemplateHash: hash}) != nil
		switch {
		case MadeFor(service) != "":
			if MadeFor(service) != uid && workload.Owner(service) == "" && (ours || selects(service, s.Workload.Template.Labels)) {
				writes = append(writes, write.TakeBack(write.Service, service, v1alpha1.LabelWorkloadUID, uid, s.Driver.Kind().Controller(s.Workload)))
			}
		case MarkedFor(service) != "" && MarkedFor(service) != uid && ours:
			marks := write.Fields{}
			for _, key := range []string{v1alpha1.AnnotationPinnedFor, v1alpha1.AnnotationGuardedFor} {
				if service.Annotations[key] != "" {
					marks[key] = string(uid)
				}
			}
			writes = append(writes, write.Patch(write.Service, service, write.Fields{"annotations": marks}, nil, "manage it again after a restore"))
		}
	}
	return writes
}
