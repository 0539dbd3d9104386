package backend

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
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

// pinnedLabels returns the labels of its template, and the one that a pin selects its pods by.
func (pods side) pinnedLabels(s *state.State) labels.Set {
	return labels.Merge(pods.Labels, labels.Set{s.PinLabel(): pods.PodTemplateHash})
}

// sideOf returns nil when nothing is left to tell what a revision's pods are like.
func sideOf(s *state.State, ref v1alpha1.RevisionRef) *side {
	if set := s.PodSet(ref); set != nil {
		return &side{ref, set.Template}
	}
	if rev := s.Named(ref.Revision); rev != nil {
		return &side{ref, rev.Template}
	}
	return nil
}

// serving returns the pods that the user's Services must reach, given the pin. It returns nil when Sluice has no say in that.
func serving(s *state.State, pin string) *side {
	release := s.Status.Release
	switch {
	case release.Active() && pin == release.To.PodTemplateHash:
		return sideOf(s, release.To)
	case release.Active() && pin == release.From.PodTemplateHash:
		return sideOf(s, release.From)
	case !s.InControl() || (s.Leaving() && !release.Active() && pin == ""):
		return nil
	default:
		return sideOf(s, *s.Status.Stable)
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
	want := serviceState{UsersSelector(service), usersTargets(service), map[string]string{}}
	for _, key := range []string{
		v1alpha1.AnnotationPinnedFor, v1alpha1.AnnotationIntent, v1alpha1.AnnotationGuardedFor, v1alpha1.AnnotationPodLabels, v1alpha1.AnnotationPodPorts,
		v1alpha1.AnnotationDeferredSelector, v1alpha1.AnnotationDeferredPorts, v1alpha1.AnnotationDeferredUntil,
		v1alpha1.AnnotationRollout, v1alpha1.AnnotationRelease, v1alpha1.AnnotationRepairs,
	} {
		want.annotations[key] = ""
	}
	return want
}

// Pin is which pods the user's Services must select.
type Pin struct {
	// Hash is that of the pods. With none, no Service is pinned.
	Hash string
	// Overlap has the Services that Balanced returns select both sides of the release.
	Overlap bool
	// AfterOverlap is true while a Service may still lack its pin for that reason, which is no damage.
	AfterOverlap bool
}

// Keep guards the user's Services, and pins them to the pods with one hash or, with none, unpins them.
func Keep(s *state.State, pin Pin) []write.Request {
	writes, serving := keepSubsets(s, pin.Hash), serving(s, pin.Hash)
	for _, service := range usersServices(s) {
		pinned := wantsPin(s, service, pin)
		switch {
		case pinned || (serving != nil && wantsGuard(s, service, *serving)):
			writes = append(writes, writeService(s, service, guarded(s, service, serving, pin.Hash, pinned), damaged(s, service, pin))...)
		case marked(s, service):
			writes = append(writes, releaseService(s, service)...)
		case MarkedFor(service) == "":
			writes = append(writes, write.Disown(write.Service, service, false)...)
		}
	}
	return writes
}

func wantsPin(s *state.State, service *corev1.Service, pin Pin) bool {
	if pin.Hash == "" || pinsSubsets(s, service) || overlapping(s, service, pin) {
		return false
	}
	exposes := slices.Contains(exposing(s), service) ||
		(!unpinned(s, service) && slices.ContainsFunc(hidden(s), func(set *workload.PodSet) bool { return selects(service, set.Template.Labels) }))
	return exposes && (PinnedFor(service) == s.WorkloadUID || leavingOverlap(service, pin) || (hasPodsToHide(s) && foreignPod(s, service) == nil))
}

// hasPodsToHide is false for a release that unwinds with no pod to hide, so that a pin
// that is refused cannot hold up the abort.
func hasPodsToHide(s *state.State) bool {
	if !s.At().Unwinding() || len(hidden(s)) > 0 {
		return true
	}
	canary := s.PodSet(s.Status.Release.To)
	return canary != nil && canary.HasPods
}

// hidden returns the pod sets whose pods stay, or have yet to shut down after a drain, and must get no request.
func hidden(s *state.State) []*workload.PodSet {
	return list.Filter(s.PodSets, func(set *workload.PodSet) bool { return s.KeptPods(set) > 0 || state.Drain(&s.Status, set.Hash) != nil })
}

// wantsGuard reports whether a Service is one of those that must reach the serving pods.
func wantsGuard(s *state.State, service *corev1.Service, serving side) bool {
	fits, others := selects(service, serving.Labels), foreignPod(s, service) != nil
	switch {
	case unpinned(s, service) || len(UsersSelector(service)) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName:
		return false
	case fits && !marked(s, service):
		// Two workloads with no pods would take it from each other for ever. An abort waits for no first guard.
		contested := MarkedFor(service) != "" && !slices.ContainsFunc(s.PodSets, workload.HasPods)
		return !others && !contested && !s.At().Unwinding()
	case fits:
		return !others
	case !marked(s, service) || isLifted(service):
		return false
	case others && !selects(service, s.Workload.Template.Labels):
		// The user has pointed it at another workload.
		return false
	default:
		// Otherwise it has only ever been meant for the revision that has just been replaced.
		return deferred(service) || recordedHash(service) == serving.PodTemplateHash || goingBack(s)
	}
}

func isLifted(service *corev1.Service) bool {
	return service.Labels[v1alpha1.LabelHold] == v1alpha1.HoldLifted
}

// guarded returns the state in which a Service reaches the serving pods, and is otherwise as its manifest has it.
func guarded(s *state.State, service *corev1.Service, serving *side, pin string, pinned bool) serviceState {
	want, uid := unmarked(service), string(s.WorkloadUID)
	notes := want.annotations
	notes[v1alpha1.AnnotationRepairs] = service.Annotations[v1alpha1.AnnotationRepairs]
	if pinned {
		want.selector = labels.Merge(want.selector, labels.Set{s.PinLabel(): pin})
		notes[v1alpha1.AnnotationPinnedFor], notes[v1alpha1.AnnotationIntent] = uid, s.Intent()
		notes[v1alpha1.AnnotationRelease] = "none"
		if release := s.Status.Release; release != nil {
			notes[v1alpha1.AnnotationRelease] = release.ID
		}
	}
	if serving == nil {
		return want
	}
	notes[v1alpha1.AnnotationGuardedFor], notes[v1alpha1.AnnotationRollout] = uid, s.Rollout.Name
	notes[v1alpha1.AnnotationPodLabels] = serving.pinnedLabels(s).String()
	notes[v1alpha1.AnnotationPodPorts] = strings.Join(serving.Ports, ",")

	wanted := want.targets
	var until string
	want.targets, until = servingTargets(s, service, *serving)
	if waiting := wanted.without(want.targets); len(waiting) > 0 || !selects(service, serving.Labels) {
		want.selector = labels.Set{s.PinLabel(): serving.PodTemplateHash}
		notes[v1alpha1.AnnotationPinnedFor] = uid
		notes[v1alpha1.AnnotationDeferredSelector] = samePairs(service.Annotations[v1alpha1.AnnotationDeferredSelector], UsersSelector(service))
		if len(waiting) > 0 {
			ports := samePairs(service.Annotations[v1alpha1.AnnotationDeferredPorts], labels.Set(waiting))
			notes[v1alpha1.AnnotationDeferredPorts], notes[v1alpha1.AnnotationDeferredUntil] = ports, until+" "+ports
		}
	}
	return want
}

// samePairs writes some pairs, in the order in which admission has stored them if it has.
func samePairs(stored string, pairs labels.Set) string {
	if maps.Equal(parsePairs(stored), pairs) {
		return stored
	}
	return pairs.String()
}

// releaseService gives a Service back. An edit that is still deferred takes effect, unless the pods that it would cut off are to stay.
func releaseService(s *state.State, service *corev1.Service) (writes []write.Request) {
	want := unmarked(service)
	stranded := deferred(service) && !s.WorkloadGone() && s.Workload.Paused && !s.ShipsWithRemoval() &&
		!isLifted(service) && !unpinned(s, service) && foreignPod(s, service) == nil
	if stranded && !s.Leaving() {
		// The hold has been lifted, and the old pods serve until the workload is resumed.
		return nil
	}
	if stranded {
		pods := workload.WithoutPin(parsePairs(service.Annotations[v1alpha1.AnnotationPodLabels]))
		if want.targets = targetsOf(service); !selects(service, pods) {
			want.selector = sharedLabels(s, service, pods)
		}
	}
	writes = writeService(s, service, want, false)
	if stranded && len(writes) > 0 {
		writes[0].Event = new(write.Warning(write.Service, service, "EditDropped",
			"The last edit of this Service would have cut it off from the pods that serve requests, so the edit was dropped when Rollout %s stopped managing the Service. "+
				"Apply it again when you roll out the pod template that it was meant for", s.Rollout.Name))
	}
	return writes
}

// sharedLabels returns a selector that is close to a Service's, and fits both some pods and the workload's template.
func sharedLabels(s *state.State, service *corev1.Service, pods labels.Set) labels.Set {
	shared := labels.Merge(UsersSelector(service), s.Workload.Selector.MatchLabels)
	maps.DeleteFunc(shared, func(key, value string) bool { return pods[key] != value || s.Workload.Template.Labels[key] != value })
	if len(shared) == 0 {
		return pods
	}
	return shared
}

func writeService(s *state.State, service *corev1.Service, want serviceState, repair bool) (writes []write.Request) {
	guard := ""
	if want.annotations[v1alpha1.AnnotationGuardedFor] != "" {
		guard = "true"
	}
	metadata, spec := write.Fields{}, write.Fields{}
	if patch := write.Difference(service.Annotations, want.annotations); len(patch) > 0 {
		metadata["annotations"] = patch
	}
	if patch := write.Difference(service.Labels, map[string]string{v1alpha1.LabelGuarded: guard}); len(patch) > 0 {
		metadata["labels"] = patch
	}
	if !maps.Equal(service.Spec.Selector, want.selector) {
		spec["selector"] = write.Replacement(service.Spec.Selector, want.selector)
	}
	if !maps.Equal(targetsOf(service), want.targets) {
		spec["ports"] = want.targets.applyTo(service.Spec.Ports)
	}
	switch {
	case len(spec) > 0:
		request := write.PatchUsers(write.Service, service, metadata, spec, "select "+want.selector.String())
		if repair {
			request = request.AsRepair(service, []string{"selector"}, s.Now, write.Rollout, s.Rollout)
		}
		writes = append(writes, request)
	case len(metadata) > 0:
		writes = append(writes, write.Patch(write.Service, service, metadata, nil, "guard the Service"))
	default:
		writes = write.Disown(write.Service, service, PinnedFor(service) != "")
		if len(writes) == 0 && deferred(service) {
			writes = write.LeaveToAppliers(write.Service, service, "selector", "ports")
		}
	}
	return writes
}

// FenceUnpinned defeats a first pin that is still on its way when its release ends.
func FenceUnpinned(s *state.State) (writes []write.Request) {
	if s.Status.Release.Traffic == nil || s.At().Routed() {
		return nil
	}
	for _, service := range exposing(s) {
		if PinnedFor(service) == "" {
			writes = append(writes, write.Fence(write.Service, service)...)
		}
	}
	for _, rule := range usersRules(s) {
		if service := serviceOfRule(s, rule); service != nil && pinsSubsets(s, service) && !isPinned(rule) {
			writes = append(writes, write.Fence(rule.Kind, rule)...)
		}
	}
	return writes
}
