package release

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// A cloud's load balancer registers pods itself. It drops a pod as soon as the Service does, but uses a new one only once its own
// health check has passed, and nothing in Kubernetes says when that is. So new pods get time before they get weight, and
// before a Service is pinned to them it selects the old and the new pods together for that time.

// registerTime is how long the load balancers of some routes take to find a new pod healthy, or the time that the user has given.
func (p *planner) registerTime(routes []*route.Route, atLeast time.Duration) time.Duration {
	if written := p.Rollout.Spec.Confirm.Register; written != "" {
		return written.Value()
	}
	for _, r := range routes {
		if r.Kind == write.Ingress {
			atLeast = max(atLeast, profile.Registers(r.Annotations, r.Parents(r)[0].Name))
		}
		for _, gateway := range r.Profiles() {
			atLeast = max(atLeast, gateway.Registers)
		}
	}
	return atLeast
}

// overlapTime is how long a Service must select both sides. It is 0 for one with no such load balancer.
func (p *planner) overlapTime(service *corev1.Service) time.Duration {
	routes := filter(slices.Concat(p.Routes, p.Consumers), func(r *route.Route) bool { return r.LeadsTo(service.Namespace, service.Name) })
	return p.registerTime(routes, profile.Registers(service.Annotations, ptr.Deref(service.Spec.LoadBalancerClass, "")))
}

// balanced returns the Services that must select both sides for a time, and can.
func (p *planner) balanced() []*corev1.Service {
	incoming := p.sideOf(p.Status.Release.To)
	return filter(p.exposing(), func(service *corev1.Service) bool {
		// An undo goes back to pods that today's selector and ports need not reach.
		return p.overlapTime(service) > 0 && !deferred(service) && incoming != nil &&
			selects(service, incoming.Labels) && maps.Equal(p.targetsFor(service, *incoming), targetsOf(service))
	})
}

// overlapProblem finds a Service that must select both sides, and cannot. An undo is not held up for that.
func (p *planner) overlapProblem() *problem {
	service := find(p.exposing(), func(service *corev1.Service) bool { return p.overlapTime(service) > 0 && deferred(service) })
	if service == nil || p.goingBack() {
		return nil
	}
	return problemf("ServiceMissesPods", "Service %s is behind a load balancer that registers pods itself, so it must reach the old and the new pods at once, "+
		"and its last edit does not reach the old ones; select only labels that both have, and use a named targetPort", service.Name)
}

// overlapping reports whether a Service must have no pin now. The pods of any third revision go first.
func (p *planner) overlapping(service *corev1.Service) bool {
	return p.Status.Release.Active() && p.at(v1alpha1.StageRegistering) && p.thirdSide() == nil && slices.Contains(p.balanced(), service)
}

// leavingOverlap reports whether a Service lacks its pin because that has yet to be put back.
func (p *planner) leavingOverlap(service *corev1.Service) bool {
	return p.Status.Release.Active() && p.at(v1alpha1.StageRegistering, v1alpha1.StageSwitching) && PinnedFor(service) == "" && p.Status.Release.Overlapped
}

func (p *planner) thirdSide() *workload.ReplicaSet {
	release := p.Status.Release
	return find(p.ReplicaSets, func(rs *workload.ReplicaSet) bool {
		return rs.HasPods() && rs.Hash != release.From.PodTemplateHash && rs.Hash != release.To.PodTemplateHash && (p.isParked(rs) || p.isOwned(rs))
	})
}

// startOverlap enters the stage Registering, and reports whether any Service needs it.
func (p *planner) startOverlap() bool {
	if len(p.balanced()) == 0 {
		return false
	}
	// The pods of an earlier release's standby would be selected too. This release ends that standby in any case.
	p.Status.Standby, p.Status.Release.Overlapped = nil, true
	p.enter(v1alpha1.StageRegistering)
	return true
}

// overlapOver reports whether the load balancers have had their time with the new pods.
func (p *planner) overlapOver() bool {
	release := p.Status.Release
	if rs := p.thirdSide(); rs != nil && p.inControl() {
		p.working("Waiting for the pods of ReplicaSet %s to go, before the Services select the old and the new pods together", rs.Name)
		return false
	}
	var wait time.Duration
	for _, service := range p.balanced() {
		if listed, _ := p.endpoints(service.Name, release.To.PodTemplateHash); listed < p.readyCanary() && p.inControl() {
			p.working("Waiting for Service %s to list the pods of %s", service.Name, release.To.Revision)
			release.RegisteringSince = nil
			return false
		}
		wait = max(wait, p.overlapTime(service))
	}
	return p.awaitRegistration(wait)
}

// canaryRegistered reports whether the routes' load balancers have had their time with the pods that the canary has gained.
func (p *planner) canaryRegistered() bool {
	release := p.Status.Release
	wait, wanted := p.registerTime(p.Routes, 0), p.wantedCanary()
	if !release.Routed || wait == 0 || wanted <= release.RegisteredPods {
		return true
	}
	if !p.awaitRegistration(wait) {
		return false
	}
	release.RegisteredPods, release.RegisteringSince = wanted, nil
	return true
}

// keepRegisterClock stops the canary's clock while there is nothing to wait for, or while pods are missing that have yet to have their time.
func (p *planner) keepRegisterClock() {
	if release := p.Status.Release; release.RegisteringSince != nil && !release.Committed && p.inControl() &&
		(p.wantedCanary() <= release.RegisteredPods || p.readyCanary() < p.wantedCanary()) {
		release.RegisteringSince = nil
	}
}

func (p *planner) awaitRegistration(wait time.Duration) bool {
	release := p.Status.Release
	if release.RegisteringSince == nil {
		release.RegisteringSince = new(metav1.NewMicroTime(p.now))
	}
	if p.elapsed(release.RegisteringSince.Add(wait)) {
		return true
	}
	p.working("Allowing %s for the load balancer to find the pods of %s healthy", wait, release.To.Revision)
	return false
}
