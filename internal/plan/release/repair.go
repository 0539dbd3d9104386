package release

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/policy"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// damaged reports whether a write that admission has let through makes a Service select the wrong pods.
func (p *planner) damaged(service *corev1.Service, pin string) bool {
	selected, recorded := service.Spec.Selector[workload.HashLabel], recordedHash(service)
	release := p.Status.Release
	switch {
	case recorded != "" && !deferred(service) && !selects(service, parsePairs(service.Annotations[v1alpha1.AnnotationPodLabels])):
		return true
	case recorded != "" && selected != "" && selected != recorded:
		return true
	default:
		// Until the canary is routed, a missing pin is one that has yet to be made.
		return selected == "" && p.wantsPin(service, pin) && !p.leavingOverlap(service) && (!release.Active() || release.Routed || PinnedFor(service) != "")
	}
}

// followRepairs records the start and the end of a pin's repair, and reports whether it did. Proxies may have learnt
// of the wrong pods meanwhile. So once the Services list the right ones, confirmation and drain begin again.
func (p *planner) followRepairs() bool {
	release, pin := p.Status.Release, p.pin()
	if !release.Routed || p.at(v1alpha1.StageCleaningUp) {
		return false
	}
	damaged := slices.ContainsFunc(p.usersServices(), func(service *corev1.Service) bool { return p.wantsPin(service, pin) && p.damaged(service, pin) })
	damaged = damaged || slices.ContainsFunc(p.usersRules(), func(rule *policy.Policy) bool { return p.ruleDamaged(rule, pin) })
	switch {
	case damaged && !release.Repairing:
		release.Repairing = true
	case !damaged && release.Repairing && !p.listsOthers(pin):
		release.Repairing = false
		release.Repairs++
		if p.at(v1alpha1.StageDraining) {
			release.Since = metav1.NewMicroTime(p.now)
		}
	default:
		return false
	}
	p.working("%s", Title(&p.Status))
	p.unconfirm()
	return true
}

// listsOthers reports whether a pinned Service still lists pods that its pin leaves out.
func (p *planner) listsOthers(pin string) bool {
	return pin != "" && slices.ContainsFunc(p.pinned(), func(service *corev1.Service) bool {
		_, others := p.endpoints(service.Name, pin)
		return others > 0
	})
}

// lastRepairSettled is when the last repair of one of the user's Services or subsets counts as having reached
// the proxies. Outside a release's own stages nothing is there to ask them.
func (p *planner) lastRepairSettled() time.Time {
	var last time.Time
	note := func(object metav1.Object) {
		if repairs := write.Repairs(object); len(repairs) > 0 && repairs[0].At.After(last) {
			last = repairs[0].At
		}
	}
	for _, service := range p.usersServices() {
		note(service)
	}
	for _, rule := range p.usersRules() {
		note(rule)
	}
	return last.Add(p.Rollout.Spec.Confirm.Settle.Value())
}
