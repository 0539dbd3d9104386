package release

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// problem is something that the user must change before Sluice can go on.
type problem struct{ reason, message string }

// applyWait is how long an apply may take to bring all its objects. A mismatch that is younger may be
// half of a correct change, and calling it a stall would fail the wait that follows the apply.
const applyWait = 3 * time.Second

// midApply reports whether the Rollout or one of its Services has been written within that time.
func (p *planner) midApply() bool {
	written := []time.Time{p.Rollout.CreationTimestamp.Time}
	for _, service := range p.usersServices() {
		_, at := write.LastWriter(service, "selector")
		written = append(written, at)
	}
	return !p.elapsed(slices.MaxFunc(written, time.Time.Compare).Add(applyWait))
}

func problemf(reason, format string, args ...any) *problem {
	return &problem{reason, fmt.Sprintf(format, args...)}
}

func (p *planner) stallOn(found *problem) {
	mismatch := strings.HasSuffix(found.reason, "NotFound") || strings.Contains(found.reason, "Misses")
	if mismatch && p.stalledFor() != found.reason && p.midApply() {
		p.report(v1alpha1.PhaseProgressing, found.reason, "%s", found.message)
		return
	}
	p.stall(found.reason, "%s", found.message)
}

func (p *planner) lifted() *problem {
	return problemf("HoldLifted", "The hold on Deployment %s has been lifted; restore it with `kubectl label deployment %[1]s %s-`",
		p.Deployment.Name, v1alpha1.LabelHold)
}

// trafficProblem checks that the routes lead to the Service, and the Service to the pods.
func (p *planner) trafficProblem(t *v1alpha1.Traffic) *problem {
	if t == nil {
		return nil
	}
	service := named(p.Services, string(t.Service))
	if service == nil {
		return problemf("ServiceNotFound", "Service %s does not exist; create it, or correct spec.traffic.service", t.Service)
	}
	if !slices.Contains(p.exposing(), service) {
		return p.missesPods(service)
	}
	if canary := named(p.Services, traffic.CanaryService(t)); canary != nil && MadeFor(canary) != p.WorkloadUID() {
		if MadeFor(canary) != "" && workload.Owner(canary) == "" && len(p.ReplicaSets) == 0 {
			return problemf("RestoreIncomplete", "Nothing serves: Deployment %s was backed up during a release, and its ReplicaSets and ControllerRevisions are missing. "+
				"Restore them, or give the Deployment a template that you trust and delete Service %s, which starts that template with no steps", p.Deployment.Name, canary.Name)
		}
		return problemf("CanaryServiceTaken", "Service %s exists and is not this Rollout's, which needs the name for its canary; rename or delete it", canary.Name)
	}
	if witness := named(p.Services, WitnessService(t)); witness != nil && MadeFor(witness) != p.WorkloadUID() {
		return problemf("CanaryServiceTaken", "Service %s exists and is not this Rollout's, which needs the name at the end of a release; rename or delete it", witness.Name)
	}
	if sharedRouting(p.Rollout) == "" && named(p.Routings, p.Rollout.Name) != p.ownRouting() {
		return problemf("TrafficRoutingTaken", "TrafficRouting %s exists and is not this Rollout's, which needs the name; delete it, or rename the Rollout", p.Rollout.Name)
	}
	return cmp.Or(problemOf(traffic.Check(routingName(p.Rollout), t, p.Routes, v1alpha1.Strategy{}, 0, p.splitSubsets(t)...)), p.subsetProblem(t), p.policyProblem(t))
}

// missesPods gives advice that keeps the stable pods in the Service, in either hold mode.
func (p *planner) missesPods(service *corev1.Service) *problem {
	const reason = "ServiceMissesPods"
	if stable := p.Status.Stable; stable != nil && p.sideOf(*stable) != nil && p.marked(service) && !p.runs(*stable) {
		return problemf(reason, "Service %s does not select the pods of the new template of Deployment %s; "+
			"make it select only labels that the old and the new pods share (%s), and narrow it again after the release",
			service.Name, p.Deployment.Name, p.sharedLabels(service, p.sideOf(*stable).Labels))
	}
	return problemf(reason, "Service %s does not select the pods of Deployment %s; correct its spec.selector, or spec.traffic.service", service.Name, p.Deployment.Name)
}

func problemOf(err error) *problem {
	if found, ok := errors.AsType[*stall.Problem](err); ok {
		return &problem{found.Reason, found.Message}
	}
	return nil
}

// serviceProblem checks that every Service can be pinned.
func (p *planner) serviceProblem(t *v1alpha1.Traffic) *problem {
	if t == nil {
		return nil
	}
	for _, service := range p.exposing() {
		if problem := p.sharedProblem(service); problem != nil {
			return problem
		}
	}
	return nil
}

const reasonServiceShared = "ServiceShared"

func (p *planner) sharedProblem(service *corev1.Service) *problem {
	if p.pinsSubsets(service) {
		return p.sharedSubsetProblem(service)
	}
	pod := p.stranger(service)
	if pod == nil {
		return nil
	}
	advice := "narrow its spec.selector, or add it to the Rollout's spec.unpinnedServices"
	if p.splits(service) {
		advice = "narrow its spec.selector"
	}
	return problemf(reasonServiceShared, "Service %s also selects pod %s of another workload, which pinning would cut off; %s", service.Name, pod.Name, advice)
}

// unmanagedRoutes names the routes that reach the pods past the canary's split.
func (p *planner) unmanagedRoutes() []string {
	t := p.Status.Release.Traffic
	if t == nil {
		return nil
	}
	var names []string
	confined := filter(p.usersServices(), func(service *corev1.Service) bool {
		return PinnedFor(service) == p.WorkloadUID() || p.pinsSubsets(service)
	})
	for _, consumer := range p.Consumers {
		ref := consumer.SeenFrom(p.Rollout.Namespace).Ref()
		managed := slices.Contains(t.Routes, ref)
		if slices.ContainsFunc(confined, func(service *corev1.Service) bool {
			split := managed && service.Name == string(t.Service)
			return !split && consumer.LeadsTo(service.Namespace, service.Name)
		}) {
			names = append(names, ref.String())
		}
	}
	for _, service := range confined {
		if slices.Contains(p.Dialled, service.Name) && (service.Name != string(t.Service) || len(traffic.Meshes(t.Routes)) == 0) {
			names = append(names, "xDS for Service "+service.Name)
		}
	}
	slices.Sort(names)
	return names
}
