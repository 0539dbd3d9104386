package backend

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic"
)

// Warnings returns what a user should know of the Services and routes.
func Warnings(s *state.State) []string { return append(releaseWarnings(s), serviceWarnings(s)...) }

func releaseWarnings(s *state.State) (warnings []string) {
	if !s.At().Active() {
		return nil
	}
	if service := list.Find(usersServices(s), func(service *corev1.Service) bool { return pinsSubsets(s, service) }); service != nil {
		warnings = append(warnings, fmt.Sprintf("Service %s also selects another workload's pods, so Sluice pins its subsets instead of the Service; requests that name no subset are spread over all its pods, including the canary's", service.Name))
	}
	for _, service := range Pinned(s) {
		if s.Shrunk() && !s.At().Committed() && !splits(s, service) {
			warnings = append(warnings, fmt.Sprintf("Service %s is not split, so all its requests go to the stable pods, of which there are fewer and fewer; to spread them over both sides, add it to spec.unpinnedServices", service.Name))
		}
	}
	if routes := UnmanagedRoutes(s); len(routes) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s also sends requests to these pods, but is not split and cannot be confirmed; the old pods keep running for confirm.settle after the promotion", text.List(routes)))
	}
	return warnings
}

func serviceWarnings(s *state.State) (warnings []string) {
	pins := s.Rollout.Spec.Traffic != nil || s.Rollout.Spec.TrafficRoutingRef != ""
	for _, service := range exposing(s) {
		if problem := sharedProblem(s, service); problem != nil && pins && !s.At().Active() {
			warnings = append(warnings, "The next release will stall. "+problem.Message)
		}
	}
	for _, service := range s.Services {
		switch {
		case MadeFor(service) == s.WorkloadUID && !s.At().Active():
			if r := routeNaming(s, service.Name); r != nil {
				warnings = append(warnings, fmt.Sprintf("%s names Service %s, so Sluice keeps that Service between releases, when it selects the stable pods",
					r.SeenFrom(s.Rollout.Namespace).Ref(), service.Name))
			}
		case !marked(s, service):
		case deferred(service):
			warnings = append(warnings, deferralWarning(service))
		case isLifted(service):
			warnings = append(warnings, liftedWarning("Service "+service.Name))
		}
	}
	for _, rule := range usersRules(s) {
		if marksRule(s, rule) && rule.Labels[v1alpha1.LabelHold] == v1alpha1.HoldLifted {
			warnings = append(warnings, liftedWarning(rule.Title(s.Rollout.Namespace)))
		}
	}
	for _, r := range s.Routes {
		if r.Labels[v1alpha1.LabelHold] == v1alpha1.HoldLifted {
			warnings = append(warnings, liftedWarning(r.Ref().String()))
		}
	}
	return warnings
}

func liftedWarning(object string) string {
	return fmt.Sprintf("%s has the label %s=%s, so no admission policy protects it; remove the label", object, v1alpha1.LabelHold, v1alpha1.HoldLifted)
}

func deferralWarning(service *corev1.Service) string {
	edit := "selector " + UsersSelector(service).String()
	if selects(service, parsePairs(service.Annotations[v1alpha1.AnnotationPodLabels])) {
		edit = "target ports " + service.Annotations[v1alpha1.AnnotationDeferredPorts]
	}
	return fmt.Sprintf("Service %s differs from its manifest: Sluice has deferred the new %s, which may not reach the pods that serve now. The edit takes effect when pods that match it are promoted. "+
		"If you know that it reaches the current pods, label the Service %s=%s", service.Name, text.Line(edit, 300), v1alpha1.LabelHold, v1alpha1.HoldLifted)
}

// UnmanagedRoutes names the routes that reach the pods past the canary's split.
func UnmanagedRoutes(s *state.State) []string {
	return routesTo(s, s.Status.Release.Traffic, list.Filter(usersServices(s), func(service *corev1.Service) bool {
		return PinnedFor(service) == s.WorkloadUID || pinsSubsets(s, service)
	}))
}

// RoutesPastSplit is UnmanagedRoutes for a release that may not have pinned its Services yet.
func RoutesPastSplit(s *state.State, t *v1alpha1.Traffic) []string {
	if s.At().Active() {
		return UnmanagedRoutes(s)
	}
	return routesTo(s, t, exposing(s))
}

// routesTo names the routes that lead to some Services, but for those that are split.
func routesTo(s *state.State, t *v1alpha1.Traffic, confined []*corev1.Service) (names []string) {
	if t == nil {
		return nil
	}
	for _, consumer := range s.Consumers {
		ref := consumer.SeenFrom(s.Rollout.Namespace).Ref()
		managed := slices.Contains(t.Routes, ref)
		if slices.ContainsFunc(confined, func(service *corev1.Service) bool {
			split := managed && service.Name == string(t.Service)
			return !split && consumer.LeadsTo(service.Namespace, service.Name)
		}) {
			names = append(names, ref.String())
		}
	}
	for _, service := range confined {
		if slices.Contains(s.XDSServices, service.Name) && (service.Name != string(t.Service) || len(traffic.Meshes(t.Routes)) == 0) {
			names = append(names, "xDS for Service "+service.Name)
		}
	}
	slices.Sort(names)
	return names
}
