package release

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Sluice does three things to a user's Service:
//
//   - It guards it for as long as the workload is adopted. Annotations tell the admission policies which pods it must reach.
//   - It pins its selector to those pods while others exist that must get none of its requests.
//   - It defers an edit of the user's that would not reach those pods. In hold mode OnChange, admission does that first.

// side is the pods of one revision.
type side struct {
	v1alpha1.RevisionRef
	workload.Template
}

// sideOf returns nil when nothing is left to tell what a revision's pods are like.
func (p *planner) sideOf(ref v1alpha1.RevisionRef) *side {
	if rs := p.replicaSet(ref); rs != nil {
		return &side{ref, rs.Template}
	}
	if rev := p.Named(ref.Revision); rev != nil {
		return &side{ref, rev.Template}
	}
	return nil
}

// serving returns the pods that the user's Services must reach, given the pin. It returns nil when Sluice has no say in that.
func (p *planner) serving(pin string) *side {
	release := p.Status.Release
	switch {
	case release.Active() && pin == release.To.PodTemplateHash:
		return p.sideOf(release.To)
	case release.Active() && pin == release.From.PodTemplateHash:
		return p.sideOf(release.From)
	case !p.inControl() || (p.leaving() && !release.Active() && pin == ""):
		return nil
	default:
		return p.sideOf(*p.Status.Stable)
	}
}

// serviceState is all of a user's Service that Sluice decides.
type serviceState struct {
	selector labels.Set
	targets  targets
	// annotations holds each of Sluice's keys. An empty value means that the key is absent.
	annotations map[string]string
}

// unmarked returns a Service as its manifest has it.
func unmarked(service *corev1.Service) serviceState {
	state := serviceState{UsersSelector(service), usersTargets(service), map[string]string{}}
	for _, key := range []string{
		v1alpha1.AnnotationPinnedFor, v1alpha1.AnnotationIntent, v1alpha1.AnnotationGuardedFor, v1alpha1.AnnotationPodLabels, v1alpha1.AnnotationPodPorts,
		v1alpha1.AnnotationDeferredSelector, v1alpha1.AnnotationDeferredPorts, v1alpha1.AnnotationDeferredUntil,
		v1alpha1.AnnotationRollout, v1alpha1.AnnotationRelease, v1alpha1.AnnotationRepairs,
	} {
		state.annotations[key] = ""
	}
	return state
}

// keepServices guards the user's Services, and pins them to the pods with one hash or, with none, unpins them.
func (p *planner) keepServices(pin string) {
	p.keepSubsets(pin)
	serving := p.serving(pin)
	for _, service := range p.usersServices() {
		pinned := p.wantsPin(service, pin)
		switch {
		case pinned || (serving != nil && p.wantsGuard(service, *serving)):
			p.writeService(service, p.guarded(service, serving, pin, pinned), p.damaged(service, pin))
		case p.marked(service):
			p.releaseService(service)
		case MarkedFor(service) == "":
			p.Writes = append(p.Writes, write.Disown(write.Service, service, false)...)
		}
	}
}

func (p *planner) wantsPin(service *corev1.Service, pin string) bool {
	if pin == "" || p.pinsSubsets(service) || p.overlapping(service) {
		return false
	}
	exposes := slices.Contains(p.exposing(), service) ||
		(!p.unpinned(service) && slices.ContainsFunc(p.hidden(), func(rs *workload.ReplicaSet) bool { return selects(service, rs.Template.Labels) }))
	return exposes && (PinnedFor(service) == p.WorkloadUID() || p.leavingOverlap(service) || (p.hasPodsToHide() && p.stranger(service) == nil))
}

// hasPodsToHide is false for a release that unwinds with no pod to hide, so that a pin
// that is refused cannot hold up the abort.
func (p *planner) hasPodsToHide() bool {
	if release := p.Status.Release; release.Active() && release.Unwind != nil && len(p.hidden()) == 0 {
		if canary := p.replicaSet(release.To); canary == nil || !canary.HasPods() {
			return false
		}
	}
	return true
}

// wantsGuard reports whether a Service is one of those that must reach the serving pods.
func (p *planner) wantsGuard(service *corev1.Service, serving side) bool {
	fits, others := selects(service, serving.Labels), p.stranger(service) != nil
	switch {
	case p.unpinned(service) || len(UsersSelector(service)) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName:
		return false
	case fits && !p.marked(service):
		// Two workloads with no pods would take it from each other for ever. An abort waits for no first guard.
		contested := MarkedFor(service) != "" && !slices.ContainsFunc(p.ReplicaSets, (*workload.ReplicaSet).HasPods)
		return !others && !contested && (!p.Status.Release.Active() || p.Status.Release.Unwind == nil)
	case fits:
		return !others
	case !p.marked(service) || isLifted(service):
		return false
	case others && !selects(service, p.Deployment.Template.Labels):
		// The user has pointed it at another workload.
		return false
	default:
		// Otherwise it has only ever been meant for the revision that has just been replaced.
		return deferred(service) || recordedHash(service) == serving.PodTemplateHash || p.goingBack()
	}
}

func isLifted(service *corev1.Service) bool {
	return service.Labels[v1alpha1.LabelHold] == v1alpha1.HoldLifted
}

// guarded returns the state in which a Service reaches the serving pods, and is otherwise as its manifest has it.
func (p *planner) guarded(service *corev1.Service, serving *side, pin string, pinned bool) serviceState {
	state, uid := unmarked(service), string(p.WorkloadUID())
	notes := state.annotations
	notes[v1alpha1.AnnotationRepairs] = service.Annotations[v1alpha1.AnnotationRepairs]
	if pinned {
		state.selector = labels.Merge(state.selector, labels.Set{workload.HashLabel: pin})
		notes[v1alpha1.AnnotationPinnedFor], notes[v1alpha1.AnnotationIntent] = uid, p.intent()
		notes[v1alpha1.AnnotationRelease] = "none"
		if release := p.Status.Release; release != nil {
			notes[v1alpha1.AnnotationRelease] = release.ID
		}
	}
	if serving == nil {
		return state
	}
	notes[v1alpha1.AnnotationGuardedFor], notes[v1alpha1.AnnotationRollout] = uid, p.Rollout.Name
	notes[v1alpha1.AnnotationPodLabels] = labels.Set(serving.LabelsWith(serving.PodTemplateHash)).String()
	notes[v1alpha1.AnnotationPodPorts] = strings.Join(serving.Ports, ",")

	wanted := state.targets
	var until string
	state.targets, until = p.servingTargets(service, *serving)
	if waiting := wanted.without(state.targets); len(waiting) > 0 || !selects(service, serving.Labels) {
		state.selector = labels.Set{workload.HashLabel: serving.PodTemplateHash}
		notes[v1alpha1.AnnotationPinnedFor] = uid
		notes[v1alpha1.AnnotationDeferredSelector] = samePairs(service.Annotations[v1alpha1.AnnotationDeferredSelector], UsersSelector(service))
		if len(waiting) > 0 {
			ports := samePairs(service.Annotations[v1alpha1.AnnotationDeferredPorts], labels.Set(waiting))
			notes[v1alpha1.AnnotationDeferredPorts], notes[v1alpha1.AnnotationDeferredUntil] = ports, until+" "+ports
		}
	}
	return state
}

// samePairs writes some pairs, in the order in which admission has stored them if it has.
func samePairs(stored string, pairs labels.Set) string {
	if maps.Equal(parsePairs(stored), pairs) {
		return stored
	}
	return pairs.String()
}

// releaseService gives a Service back. An edit that is still deferred takes effect, unless the pods that it would cut off are to stay.
func (p *planner) releaseService(service *corev1.Service) {
	state := unmarked(service)
	stranded := deferred(service) && !p.workloadGone() && p.Deployment.Paused && !p.shipsWithRemoval() &&
		!isLifted(service) && !p.unpinned(service) && p.stranger(service) == nil
	if stranded && !p.leaving() {
		// The hold has been lifted, and the old pods serve until the Deployment is resumed.
		return
	}
	if stranded {
		pods := parsePairs(service.Annotations[v1alpha1.AnnotationPodLabels])
		delete(pods, workload.HashLabel)
		if state.targets = targetsOf(service); !selects(service, pods) {
			state.selector = p.sharedLabels(service, pods)
		}
	}
	before := len(p.Writes)
	if p.writeService(service, state, false); stranded && len(p.Writes) > before {
		p.Writes[before].Event = new(write.Warning(write.Service, service, "EditDropped",
			"The last edit of this Service would not reach the pods that serve, so Rollout %s has handed it back without that edit. "+
				"Apply it again when you ship the template that it was meant for", p.Rollout.Name))
	}
}

// sharedLabels returns a selector that is close to a Service's, and fits both some pods and the Deployment's template.
func (p *planner) sharedLabels(service *corev1.Service, pods labels.Set) labels.Set {
	shared := labels.Merge(UsersSelector(service), p.Deployment.Selector.MatchLabels)
	maps.DeleteFunc(shared, func(key, value string) bool { return pods[key] != value || p.Deployment.Template.Labels[key] != value })
	if len(shared) == 0 {
		return pods
	}
	return shared
}

func (p *planner) writeService(service *corev1.Service, state serviceState, repair bool) {
	guard := ""
	if state.annotations[v1alpha1.AnnotationGuardedFor] != "" {
		guard = "true"
	}
	metadata, spec := write.Fields{}, write.Fields{}
	if patch := write.Difference(service.Annotations, state.annotations); len(patch) > 0 {
		metadata["annotations"] = patch
	}
	if patch := write.Difference(service.Labels, map[string]string{v1alpha1.LabelGuarded: guard}); len(patch) > 0 {
		metadata["labels"] = patch
	}
	if !maps.Equal(service.Spec.Selector, state.selector) {
		spec["selector"] = write.Replacement(service.Spec.Selector, state.selector)
	}
	if !maps.Equal(targetsOf(service), state.targets) {
		spec["ports"] = state.targets.applyTo(service.Spec.Ports)
	}
	switch {
	case len(spec) > 0:
		request := write.PatchUsers(write.Service, service, metadata, spec, "select "+state.selector.String())
		if repair {
			request = request.AsRepair(service, []string{"selector"}, p.now, write.Rollout, p.Rollout)
		}
		p.write(request)
	case len(metadata) > 0:
		p.write(write.Patch(write.Service, service, metadata, nil, "guard the Service"))
	default:
		writes := write.Disown(write.Service, service, PinnedFor(service) != "")
		if len(writes) == 0 && deferred(service) {
			writes = write.LeaveToAppliers(write.Service, service, "selector", "ports")
		}
		p.Writes = append(p.Writes, writes...)
	}
}

// fenceUnpinned defeats a first pin that is still on its way when its release ends.
func (p *planner) fenceUnpinned() {
	if release := p.Status.Release; release.Traffic == nil || release.Routed {
		return
	}
	for _, service := range p.exposing() {
		if PinnedFor(service) == "" {
			p.Fences = append(p.Fences, write.Fence(write.Service, service)...)
		}
	}
	for _, rule := range p.usersRules() {
		if service := p.serviceOfRule(rule); service != nil && p.pinsSubsets(service) && !isPinned(rule) {
			p.Fences = append(p.Fences, write.Fence(rule.Kind, rule)...)
		}
	}
}
