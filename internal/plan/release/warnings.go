package release

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
)

// maxWarnings is how many status holds.
const maxWarnings = 16

func (p *planner) warnings() []string {
	var warnings []string
	if hold := p.Status.Hold; hold != nil && !hold.Enforced {
		warnings = append(warnings, "No admission policy enforces the hold, so an unpause would ship a template past its steps; run `sluice install --crds`")
	}
	if outbox := p.Status.Outbox; outbox != nil {
		for _, delivery := range filter(outbox.Receivers, func(d v1alpha1.Delivery) bool { return d.Failure != "" }) {
			warnings = append(warnings, fmt.Sprintf("Receiver %s cannot be notified: %s", delivery.Name, delivery.Failure))
		}
	}
	if run := p.analysis(v1alpha1.RoleAfterPromotion); run != nil && run.Since == nil && run.Verdict != v1alpha1.VerdictPassed && run.Verdict != v1alpha1.VerdictFailed {
		warnings = append(warnings, fmt.Sprintf("The standby ended before analysis %s had passed", run.Template))
	}
	if p.workloadGone() {
		return warnings
	}
	for _, rs := range p.ReplicaSets {
		if rs.OverQuota && !p.draining(rs.Hash) {
			warnings = append(warnings, fmt.Sprintf("ReplicaSet %s cannot create its pods: %s", rs.Name, rs.Failure))
		}
	}
	warnings = slices.Concat(warnings, p.releaseWarnings(), p.serviceWarnings())
	return warnings[:min(len(warnings), maxWarnings)]
}

func (p *planner) releaseWarnings() (warnings []string) {
	release := p.Status.Release
	if !release.Active() {
		return nil
	}
	if shortage := p.shortage(); shortage != "" && release.Unwind == nil {
		warnings = append(warnings, shortage)
	}
	if service := find(p.usersServices(), p.pinsSubsets); service != nil {
		warnings = append(warnings, fmt.Sprintf("Service %s also selects another workload's pods, so its subsets are pinned in its place; requests that name no subset reach the canary by pod count", service.Name))
	}
	if routes := p.unmanagedRoutes(); len(routes) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s reaches these pods outside the split and cannot be confirmed; the old pods stay for confirm.settle after promotion", text.List(routes)))
	}
	return warnings
}

func (p *planner) serviceWarnings() (warnings []string) {
	pins := p.Rollout.Spec.Traffic != nil || p.Rollout.Spec.TrafficRoutingRef != ""
	for _, service := range p.exposing() {
		if problem := p.sharedProblem(service); problem != nil && pins && !p.Status.Release.Active() {
			warnings = append(warnings, "The next release will stall. "+problem.message)
		}
	}
	for _, service := range p.Services {
		switch {
		case MadeFor(service) == p.WorkloadUID() && !p.Status.Release.Active():
			if r := p.routeNaming(service.Name); r != nil {
				warnings = append(warnings, fmt.Sprintf("%s names Service %s, which therefore stays between releases and leads to the stable pods",
					r.SeenFrom(p.Rollout.Namespace).Ref(), service.Name))
			}
		case !p.marked(service):
		case deferred(service):
			warnings = append(warnings, p.deferralWarning(service))
		case isLifted(service):
			warnings = append(warnings, liftedWarning("Service "+service.Name))
		}
	}
	for _, rule := range p.usersRules() {
		if p.marksRule(rule) && rule.Labels[v1alpha1.LabelHold] == v1alpha1.HoldLifted {
			warnings = append(warnings, liftedWarning(rule.Title(p.Rollout.Namespace)))
		}
	}
	for _, r := range p.Routes {
		if r.Labels[v1alpha1.LabelHold] == v1alpha1.HoldLifted {
			warnings = append(warnings, liftedWarning(r.Ref().String()))
		}
	}
	return warnings
}

func liftedWarning(object string) string {
	return fmt.Sprintf("%s has the label %s=%s, so no admission policy protects it; remove the label", object, v1alpha1.LabelHold, v1alpha1.HoldLifted)
}

func (p *planner) deferralWarning(service *corev1.Service) string {
	edit := "selector " + UsersSelector(service).String()
	if selects(service, parsePairs(service.Annotations[v1alpha1.AnnotationPodLabels])) {
		edit = "target ports " + service.Annotations[v1alpha1.AnnotationDeferredPorts]
	}
	return fmt.Sprintf("Service %s differs from its manifest, whose %s may not reach the pods that serve. The edit applies when pods that it fits are promoted. "+
		"If you know that it does reach them, label the Service %s=%s", service.Name, text.Line(edit, 300), v1alpha1.LabelHold, v1alpha1.HoldLifted)
}
