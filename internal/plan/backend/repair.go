package backend

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	selected, recorded := service.Spec.Selector[workload.HashLabel], recordedHash(service)
	switch {
	case recorded != "" && !deferred(service) && !selects(service, parsePairs(service.Annotations[v1alpha1.AnnotationPodLabels])):
		return true
	case recorded != "" && selected != "" && selected != recorded:
		return true
	default:
		// Until the canary is routed, a missing pin is one that has yet to be made.
		return selected == "" && wantsPin(s, service, pin) && !leavingOverlap(service, pin) && (!s.At().Active() || s.At().Routed() || PinnedFor(service) != "")
	}
}

// ListsOthers reports whether a pinned Service still lists pods that its pin leaves out.
func ListsOthers(s *state.State, pin string) bool {
	return pin != "" && slices.ContainsFunc(Pinned(s), func(service *corev1.Service) bool {
		_, others := s.Endpoints(service.Name, pin)
		return others > 0
	})
}

// LastRepairSettled is when the last repair of one of the user's Services or subsets counts as having reached
// the proxies. Outside a release's own stages nothing is there to ask them.
func LastRepairSettled(s *state.State) time.Time {
	var last time.Time
	note := func(object metav1.Object) {
		if repairs := write.Repairs(object); len(repairs) > 0 && repairs[0].At.After(last) {
			last = repairs[0].At
		}
	}
	for _, service := range usersServices(s) {
		note(service)
	}
	for _, rule := range usersRules(s) {
		note(rule)
	}
	return last.Add(s.Rollout.Spec.Confirm.Settle.Value())
}

// Reclaim takes back the Services that a restore from a backup has left with old UIDs. It knows them by the pods that they are pinned to or guarded for.
func Reclaim(s *state.State) (writes []write.Request) {
	for _, service := range s.Services {
		uid, hash := s.WorkloadUID, cmp.Or(service.Spec.Selector[workload.HashLabel], recordedHash(service))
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
			writes = append(writes, write.Patch(write.Service, service, write.Fields{"annotations": marks}, nil, "take it back after a restore"))
		}
	}
	return writes
}
