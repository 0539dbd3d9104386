package release

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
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
func (p *planner) usersRules() []*policy.Policy {
	return filter(p.BackendPolicies, func(rule *policy.Policy) bool {
		return rule.Kind == write.DestinationRule && rule.MadeFor() == "" && (p.marksRule(rule) || (rule.GuardedFor() == "" && p.serviceOfRule(rule) != nil))
	})
}

func (p *planner) serviceOfRule(rule *policy.Policy) *corev1.Service {
	return find(p.usersServices(), func(service *corev1.Service) bool { return rule.Names(p.qualified(service.Name)) })
}

// marksRule reports whether a rule is guarded for this workload. After a restore the UID is an old one, and the Rollout's name tells.
func (p *planner) marksRule(rule *policy.Policy) bool {
	return rule.GuardedFor() != "" && (rule.GuardedFor() == p.WorkloadUID() ||
		(rule.Annotations[v1alpha1.AnnotationRollout] == p.Rollout.Name && p.serviceOfRule(rule) != nil))
}

func isPinned(rule *policy.Policy) bool { return rule.Annotations[v1alpha1.AnnotationPinnedFor] != "" }

// trafficOf returns the traffic by which the Rollout splits a Service, if it does.
func (p *planner) trafficOf(service *corev1.Service) *v1alpha1.Traffic {
	if t := Traffic(p.Rollout); t != nil && string(t.Service) == service.Name {
		return t
	}
	if routing := p.routing(); routing != nil && sharedRouting(p.Rollout) != "" && !p.Status.Release.Active() {
		for _, t := range routing.Spec.Traffic {
			if string(t.Service) == service.Name {
				return &t
			}
		}
	}
	return nil
}

// routedBySubset reports whether one of the Rollout's routes leads to a subset of a Service.
func (p *planner) routedBySubset(service *corev1.Service) bool {
	t := p.trafficOf(service)
	return t != nil && slices.ContainsFunc(p.routedSubsets(p.listedRoutes(t), service.Name), func(name string) bool { return name != "" })
}

// pinsSubsets reports whether a Service's subsets are pinned in its place. Whichever has the pin keeps it, though other pods come and go.
func (p *planner) pinsSubsets(service *corev1.Service) bool {
	if slices.ContainsFunc(p.usersRules(), func(rule *policy.Policy) bool { return isPinned(rule) && rule.Names(p.qualified(service.Name)) }) {
		return true
	}
	return PinnedFor(service) != p.WorkloadUID() && p.routedBySubset(service) && p.stranger(service) != nil
}

func (p *planner) strangerIn(service *corev1.Service, subset policy.Subset) *workload.Pod {
	return Stranger(service, filter(p.Pods, func(pod *workload.Pod) bool { return subset.Selects(pod.Labels) }), p.ReplicaSets)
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

func (p *planner) wantedState(rule *policy.Policy, pin string) (state ruleState) {
	service, serving, release := p.serviceOfRule(rule), p.serving(pin), p.Status.Release
	if service == nil {
		return state
	}
	if pin != "" && p.pinsSubsets(service) && (isPinned(rule) || p.hasPodsToHide()) {
		state.pin = pin
	}
	switch {
	case serving == nil && state.pin != "":
		state.podLabels = labels.Merge(recordedPods(rule), labels.Set{workload.HashLabel: pin})
	case serving == nil:
		return ruleState{}
	case state.pin == "" && (!p.routedBySubset(service) || (!p.marksRule(rule) && release.Active() && release.Unwind != nil)):
		// An abort waits for no first guard.
		return ruleState{}
	default:
		state.podLabels = serving.LabelsWith(serving.PodTemplateHash)
	}
	for _, subset := range rule.Subsets() {
		if !subset.Labels.Has(workload.HashLabel) && subset.Selects(state.podLabels) && (subset.Pin != "" || p.strangerIn(service, subset) == nil) {
			state.subsets = append(state.subsets, subset.Name)
		}
	}
	if len(state.subsets) == 0 {
		return ruleState{}
	}
	return state
}

// keepSubsets guards the user's DestinationRules, and pins their subsets to the pods with one hash or, with none, unpins them.
func (p *planner) keepSubsets(pin string) {
	for _, rule := range p.usersRules() {
		state := p.wantedState(rule, pin)
		metadata, spec := p.ruleMetadata(rule, state), rule.Pinned(state.subsets, state.pin)
		switch {
		case spec != nil && state.pin == "":
			p.write(write.PatchUsers(rule.Kind, rule, metadata, spec, "unpin the subsets"))
		case spec != nil:
			request := write.PatchUsers(rule.Kind, rule, metadata, spec, "pin the subsets to "+state.pin)
			if p.ruleDamaged(rule, pin) {
				request = request.AsRepair(rule, []string{"subsets"}, p.now, write.Rollout, p.Rollout)
			}
			p.write(request)
		case len(metadata) > 0:
			p.write(write.Patch(rule.Kind, rule, metadata, nil, "guard the subsets"))
		default:
			p.Writes = append(p.Writes, write.Disown(rule.Kind, rule, isPinned(rule))...)
		}
	}
}

func (p *planner) ruleMetadata(rule *policy.Policy, state ruleState) write.Fields {
	notes, guard, uid := map[string]string{}, "", string(p.WorkloadUID())
	for _, key := range []string{
		v1alpha1.AnnotationGuardedFor, v1alpha1.AnnotationRollout, v1alpha1.AnnotationPodLabels, v1alpha1.AnnotationSubsets,
		v1alpha1.AnnotationRepairs, v1alpha1.AnnotationPinnedFor, v1alpha1.AnnotationIntent, v1alpha1.AnnotationRelease,
	} {
		notes[key] = ""
	}
	if len(state.subsets) > 0 {
		guard, notes[v1alpha1.AnnotationGuardedFor], notes[v1alpha1.AnnotationRollout] = "true", uid, p.Rollout.Name
		notes[v1alpha1.AnnotationPodLabels], notes[v1alpha1.AnnotationSubsets] = state.podLabels.String(), strings.Join(state.subsets, ",")
		notes[v1alpha1.AnnotationRepairs] = rule.Annotations[v1alpha1.AnnotationRepairs]
	}
	if state.pin != "" {
		notes[v1alpha1.AnnotationPinnedFor], notes[v1alpha1.AnnotationIntent], notes[v1alpha1.AnnotationRelease] = uid, p.intent(), "none"
		if release := p.Status.Release; release != nil {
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
func (p *planner) ruleDamaged(rule *policy.Policy, pin string) bool {
	state, recorded, release := p.wantedState(rule, pin), recordedPods(rule), p.Status.Release
	// Until the canary is routed, a missing pin is one that has yet to be made.
	if state.pin == "" || (release.Active() && !release.Routed && !isPinned(rule)) {
		return false
	}
	return slices.ContainsFunc(rule.Subsets(), func(subset policy.Subset) bool {
		// A subset that fits only the new pods gets its first pin at the switch.
		known := len(recorded) == 0 || subset.Selects(recorded)
		return slices.Contains(state.subsets, subset.Name) && known && (subset.Pin == "" || subset.Pin != recorded[workload.HashLabel])
	})
}

// sharedSubsetProblem checks that the Rollout's routes reach the pods of a shared Service only by subsets that can be pinned.
func (p *planner) sharedSubsetProblem(service *corev1.Service) *problem {
	t, home := p.trafficOf(service), p.Rollout.Namespace
	if t == nil {
		return nil
	}
	const wholeService = "Service %s also selects the pods of another workload, and %s leads to it with no subset, so the canary's pods cannot be kept from those requests; " +
		"use only VirtualServices that name a subset in each destination, or narrow the Service's spec.selector"
	for _, mesh := range t.Routes {
		if mesh.Kind == v1alpha1.KindMesh {
			return problemf(reasonServiceShared, wholeService, service.Name, mesh)
		}
	}
	for _, r := range p.listedRoutes(t) {
		if slices.Contains(istio.Subsets(r, p.qualified(service.Name)), "") {
			return problemf(reasonServiceShared, wholeService, service.Name, r.Ref())
		}
	}
	routed := p.routedSubsets(p.listedRoutes(t), service.Name)
	for _, subset := range p.subsetsOf(service.Name) {
		switch pod := p.strangerIn(service, subset); {
		case !slices.Contains(routed, subset.Name) || !subset.Selects(p.incoming().Labels):
		case pod != nil:
			return problemf(reasonServiceShared, "Subset %s of %s also selects pod %s of another workload, which pinning would cut off; narrow the subset's labels",
				subset.Name, subset.Rule.Title(home), pod.Name)
		case subset.Rule.IsWildcard():
			return problemf(reasonServiceShared, "Service %s also selects the pods of another workload, and subset %s of %s cannot be pinned, because that rule is for many hosts; "+
				"define the subset in a DestinationRule for this Service", service.Name, subset.Name, subset.Rule.Title(home))
		case !slices.Contains(p.usersRules(), subset.Rule):
			return problemf(reasonServiceShared, "%s is guarded for Rollout %s, and only one Rollout may split a Service; if that one has gone, remove the rule's annotation %s",
				subset.Rule.Title(home), subset.Rule.Annotations[v1alpha1.AnnotationRollout], v1alpha1.AnnotationGuardedFor)
		}
	}
	return nil
}
