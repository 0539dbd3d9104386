package backend

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Where the routes use subsets, Sluice does two things to a user's DestinationRule, as it does to a Service:
//
//   - It guards the subsets that select the workload's pods alone. Annotations tell the admission policies which pods they must reach.
//   - If the Service also selects another workload's pods, and so cannot be pinned, it pins those subsets in its place.

// usersRules returns the DestinationRules that the workload may guard, or has guarded.
func usersRules(s *state.State) []*policy.Policy {
	return list.Filter(s.BackendPolicies, func(rule *policy.Policy) bool {
		return rule.Kind == write.DestinationRule && rule.MadeFor() == "" && (marksRule(s, rule) || (rule.GuardedFor() == "" && serviceOfRule(s, rule) != nil))
	})
}

func serviceOfRule(s *state.State, rule *policy.Policy) *corev1.Service {
	return list.Find(usersServices(s), func(service *corev1.Service) bool { return rule.Names(qualified(s, service.Name)) })
}

// marksRule reports whether a rule is guarded for this workload. After a restore the UID is an old one, and the Rollout's name tells.
func marksRule(s *state.State, rule *policy.Policy) bool {
	return rule.GuardedFor() != "" && (rule.GuardedFor() == s.WorkloadUID ||
		(rule.Annotations[v1alpha1.AnnotationRollout] == s.Rollout.Name && serviceOfRule(s, rule) != nil))
}

func isPinned(rule *policy.Policy) bool { return rule.Annotations[v1alpha1.AnnotationPinnedFor] != "" }

// trafficOf returns the traffic by which the Rollout splits a Service, if it does.
func trafficOf(s *state.State, service *corev1.Service) *v1alpha1.Traffic {
	if t := state.Traffic(s.Rollout); t != nil && string(t.Service) == service.Name {
		return t
	}
	if routing := s.Routing(); routing != nil && state.SharedRouting(s.Rollout) != "" && !s.At().Active() {
		for _, t := range routing.Spec.Traffic {
			if string(t.Service) == service.Name {
				return &t
			}
		}
	}
	return nil
}

// routedBySubset reports whether one of the Rollout's routes leads to a subset of a Service.
func routedBySubset(s *state.State, service *corev1.Service) bool {
	t := trafficOf(s, service)
	return t != nil && slices.ContainsFunc(routedSubsets(s, listedRoutes(s, t), service.Name), func(name string) bool { return name != "" })
}

// pinsSubsets reports whether a Service's subsets are pinned in its place. Whichever has the pin keeps it, though other pods come and go.
func pinsSubsets(s *state.State, service *corev1.Service) bool {
	if slices.ContainsFunc(usersRules(s), func(rule *policy.Policy) bool { return isPinned(rule) && rule.Names(qualified(s, service.Name)) }) {
		return true
	}
	return PinnedFor(service) != s.WorkloadUID && routedBySubset(s, service) && foreignPod(s, service) != nil
}

func foreignPodIn(s *state.State, service *corev1.Service, subset policy.Subset) *workload.Pod {
	return ForeignPod(service, list.Filter(s.ForeignPods, func(pod *workload.Pod) bool { return subset.Selects(pod.Labels) }))
}

// ruleState is all of a user's DestinationRule that Sluice decides.
type ruleState struct {
	// subsets are the guarded ones, which must reach pods with podLabels.
	subsets   []string
	podLabels labels.Set
	pin       string
}

func recordedPods(rule *policy.Policy) labels.Set {
	return parsePairs(rule.Annotations[v1alpha1.AnnotationPodLabels])
}

func wantedState(s *state.State, rule *policy.Policy, pin string) (want ruleState) {
	service, serving := serviceOfRule(s, rule), serving(s, pin)
	if service == nil {
		return want
	}
	if pin != "" && pinsSubsets(s, service) && (isPinned(rule) || hasPodsToHide(s)) {
		want.pin = pin
	}
	switch {
	case serving == nil && want.pin != "":
		want.podLabels = labels.Merge(workload.WithoutPin(recordedPods(rule)), labels.Set{s.PinLabel(): pin})
	case serving == nil:
		return ruleState{}
	case want.pin == "" && (!routedBySubset(s, service) || (!marksRule(s, rule) && s.At().Unwinding())):
		// An abort waits for no first guard.
		return ruleState{}
	default:
		want.podLabels = serving.pinnedLabels(s)
	}
	for _, subset := range rule.Subsets() {
		if workload.HashIn(subset.Labels) == "" && subset.Selects(want.podLabels) && (subset.Pin != "" || foreignPodIn(s, service, subset) == nil) {
			want.subsets = append(want.subsets, subset.Name)
		}
	}
	if len(want.subsets) == 0 {
		return ruleState{}
	}
	return want
}

// keepSubsets guards the user's DestinationRules, and pins their subsets to the pods with one hash or, with none, unpins them.
func keepSubsets(s *state.State, pin string) (writes []write.Request) {
	for _, rule := range usersRules(s) {
		want := wantedState(s, rule, pin)
		metadata, spec := ruleMetadata(s, rule, want), rule.Pinned(want.subsets, s.PinLabel(), want.pin)
		switch {
		case spec != nil && want.pin == "":
			writes = append(writes, write.PatchUsers(rule.Kind, rule, metadata, spec, "unpin the subsets"))
		case spec != nil:
			request := write.PatchUsers(rule.Kind, rule, metadata, spec, "pin the subsets to "+want.pin)
			if ruleDamaged(s, rule, pin) {
				request = request.AsRepair(rule, []string{"subsets"}, s.Now, write.Rollout, s.Rollout)
			}
			writes = append(writes, request)
		case len(metadata) > 0:
			writes = append(writes, write.Patch(rule.Kind, rule, metadata, nil, "guard the subsets"))
		default:
			writes = append(writes, write.Disown(rule.Kind, rule, isPinned(rule))...)
		}
	}
	return writes
}

func ruleMetadata(s *state.State, rule *policy.Policy, want ruleState) write.Fields {
	notes, guard, uid := map[string]string{}, "", string(s.WorkloadUID)
	for _, key := range []string{
		v1alpha1.AnnotationGuardedFor, v1alpha1.AnnotationRollout, v1alpha1.AnnotationPodLabels, v1alpha1.AnnotationSubsets,
		v1alpha1.AnnotationRepairs, v1alpha1.AnnotationPinnedFor, v1alpha1.AnnotationIntent, v1alpha1.AnnotationRelease,
	} {
		notes[key] = ""
	}
	if len(want.subsets) > 0 {
		guard, notes[v1alpha1.AnnotationGuardedFor], notes[v1alpha1.AnnotationRollout] = "true", uid, s.Rollout.Name
		notes[v1alpha1.AnnotationPodLabels], notes[v1alpha1.AnnotationSubsets] = want.podLabels.String(), strings.Join(want.subsets, ",")
		notes[v1alpha1.AnnotationRepairs] = rule.Annotations[v1alpha1.AnnotationRepairs]
	}
	if want.pin != "" {
		notes[v1alpha1.AnnotationPinnedFor], notes[v1alpha1.AnnotationIntent], notes[v1alpha1.AnnotationRelease] = uid, s.Intent(), "none"
		if release := s.Status.Release; release != nil {
			notes[v1alpha1.AnnotationRelease] = release.ID
		}
	}
	metadata := write.Fields{}
	if patch := write.Difference(rule.Annotations, notes); len(patch) > 0 {
		metadata["annotations"] = patch
	}
	if patch := write.Difference(rule.Labels, map[string]string{v1alpha1.LabelGuarded: guard}); len(patch) > 0 {
		metadata["labels"] = patch
	}
	return metadata
}

// ruleDamaged reports whether a write that admission has let through makes a subset that must be pinned select the wrong pods.
func ruleDamaged(s *state.State, rule *policy.Policy, pin string) bool {
	want, recorded := wantedState(s, rule, pin), recordedPods(rule)
	if want.pin == "" || (!isPinned(rule) && awaitsFirstPin(s, serviceOfRule(s, rule), pin)) {
		return false
	}
	return slices.ContainsFunc(rule.Subsets(), func(subset policy.Subset) bool {
		// A subset that fits only the new pods gets its first pin at the switch.
		known := len(recorded) == 0 || subset.Selects(recorded)
		return slices.Contains(want.subsets, subset.Name) && known && (subset.Pin == "" || subset.Pin != workload.HashIn(recorded))
	})
}

// sharedSubsetProblem checks that the Rollout's routes reach the pods of a shared Service only by subsets that can be pinned.
func sharedSubsetProblem(s *state.State, service *corev1.Service) *stall.Problem {
	t, home := trafficOf(s, service), s.Rollout.Namespace
	if t == nil {
		return nil
	}
	const wholeService = "Service %s also selects the pods of another workload, and %s leads to it with no subset, so Sluice cannot keep those requests away from the canary's pods; " +
		"use only VirtualServices that name a subset in each destination, or narrow the Service's spec.selector"
	for _, mesh := range t.Routes {
		if mesh.Kind == v1alpha1.KindMesh {
			return stall.Problemf(reasonServiceShared, wholeService, service.Name, mesh)
		}
	}
	for _, r := range listedRoutes(s, t) {
		if slices.Contains(istio.Subsets(r, qualified(s, service.Name)), "") {
			return stall.Problemf(reasonServiceShared, wholeService, service.Name, r.Ref())
		}
	}
	routed := routedSubsets(s, listedRoutes(s, t), service.Name)
	for _, subset := range subsetsOf(s, service.Name) {
		switch pod := foreignPodIn(s, service, subset); {
		case !slices.Contains(routed, subset.Name) || !subset.Selects(incoming(s).Labels):
		case pod != nil:
			return stall.Problemf(reasonServiceShared, "Subset %s of %s also selects pod %s of another workload, which would get no more requests once a release pins the subset; narrow the subset's labels",
				subset.Name, subset.Rule.Title(home), pod.Name)
		case subset.Rule.IsWildcard():
			return stall.Problemf(reasonServiceShared, "Service %s also selects the pods of another workload, and subset %s of %s cannot be pinned, because that rule has a wildcard host; "+
				"define the subset in a DestinationRule for this Service", service.Name, subset.Name, subset.Rule.Title(home))
		case !slices.Contains(usersRules(s), subset.Rule):
			return stall.Problemf(reasonServiceShared, "%s is in use by Rollout %s, and only one Rollout may split a Service; if that Rollout no longer exists, remove the rule's annotation %s",
				subset.Rule.Title(home), subset.Rule.Annotations[v1alpha1.AnnotationRollout], v1alpha1.AnnotationGuardedFor)
		}
	}
	return nil
}
