package sim

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
)

// The invariants that only a simulator can check, because they are about what proxies hold or what never happens.
// Those of package audit are checked too.
const (
	NoLostRequest       = "Sluice removes no pod and no Service while a proxy may send requests to it"
	StepsAreConfirmed   = "a step ends only when every proxy has routed by it"
	HealthyIsTrue       = "a Rollout is Healthy only for the template that is stable"
	PodsGetTheirConfig  = "every pod of a revision with versioned configuration gets the same content"
	ComesToRest         = "every run comes to rest"
	WakesInTime         = "work that comes due with time alone has a timer"
	LeavesNothingBehind = "at rest the user's objects are as they were, and only the stable revision has pods"
	WithinSurge         = "no pod is created beyond the replicas and the surge"
	NoPanic             = "nothing panics"
)

// A Violation is the first time that a run has broken an invariant.
type Violation struct {
	Invariant, Detail string
	// At is the time since the run began.
	At time.Duration
}

func (v Violation) String() string {
	return fmt.Sprintf("at %.3f s, not true that %s: %s", v.At.Seconds(), v.Invariant, v.Detail)
}

type checks struct {
	judge      *audit.Judge
	violations []Violation
	excused    map[string]bool
	// damaged is when a write of the user's last changed a Service or the route.
	damaged time.Time
	// deleted holds the Services and the copies that Sluice has deleted and not made again.
	deleted map[string]writer
	// stampConfig holds what the pods with each stamp have read, and configEdited is when the user last wrote a ConfigMap or a Secret.
	stampConfig  map[string]string
	configEdited time.Time
	// peak is the most pods that have been allowed at any moment since the last release began.
	peak int
	// Releases counts those that have finished.
	Releases int
}

// Violations returns the invariants that have been broken so far.
func (c *Cluster) Violations() []Violation { return c.violations }

// Excuse stops checking some invariants, which the user is about to break.
func (c *Cluster) Excuse(invariants ...string) {
	for _, invariant := range invariants {
		c.excused[invariant] = true
	}
}

func (c *Cluster) violate(invariant, format string, args ...any) {
	if !c.excused[invariant] {
		c.Excuse(invariant)
		c.violations = append(c.violations, Violation{invariant, fmt.Sprintf(format, args...), c.now.Sub(epoch)})
		c.logf("VIOLATION %s", c.violations[len(c.violations)-1])
	}
}

func (c *Cluster) checkWrite(changed change) {
	switch o := changed.object(); o.kind {
	case write.Pod:
		c.checkTraffic()
		if !audit.Limited(c.Rollout()) {
			return
		}
		c.checkSurge(changed)
	case write.Service, write.HTTPRoute:
		if changed.by == user {
			c.damaged = c.now
		}
		delete(c.deleted, o.kind.Name+o.view.GetName())
		if changed.is == nil && changed.by.name == sluice {
			c.deleted[o.kind.Name+o.view.GetName()] = changed.by
			c.checkTraffic()
		}
	case write.Rollout:
		if changed.was != nil && changed.is != nil {
			c.checkStatus(viewOf[*v1alpha1.Rollout](changed.was), viewOf[*v1alpha1.Rollout](changed.is))
		}
	case write.ConfigMap, write.Secret:
		if changed.by == user {
			c.configEdited = c.now
		}
		delete(c.deleted, o.kind.Name+o.view.GetName())
		if changed.is == nil {
			c.deleted[o.kind.Name+o.view.GetName()] = changed.by
		}
		return
	case write.ReplicaSet:
		c.checkUnstamping(changed)
	case write.TrafficRouting, write.Deployment, write.StatefulSet:
	default:
		return
	}
	state := audit.State{
		Rollout: c.Rollout(), Routing: viewOf[*v1alpha1.TrafficRouting](c.api.get(write.TrafficRouting, app)), Deployment: c.Workload(),
		ReplicaSets: c.ReplicaSets(), Route: c.route, Services: map[string]*corev1.Service{app: c.Service(app), canaryService: c.Service(canaryService)},
	}
	state.Listed = c.listed()
	if audit.Limited(state.Rollout) {
		state.Pods = c.Pods()
		c.peak = max(c.peak, c.limit())
	}
	c.judge.Check(state)
	for _, invariant := range c.judge.Broken() {
		c.violate(invariant, "after a write by %s to %s %s", changed.by.name, changed.object().kind.Name, changed.object().view.GetName())
	}
	if c.OnChange != nil {
		c.OnChange(state)
	}
}

// listed counts the endpoints of each Service.
func (c *Cluster) listed() map[string]int32 {
	counts := map[string]int32{}
	for _, slice := range viewsOf[*discoveryv1.EndpointSlice](c.api.list(write.EndpointSlice)) {
		for range slice.Endpoints {
			counts[slice.Labels[discoveryv1.LabelServiceName]]++
		}
	}
	return counts
}

// checkTraffic follows each proxy's own copy of the route and of the endpoints to the pods.
func (c *Cluster) checkTraffic() {
	// No write can be conditional on another object. So one that Sluice has decided on before it could know of the user's damage is excused.
	atFault := func(by writer) bool { return by.name == sluice && by.decided.After(c.damaged) }
	for _, p := range c.Proxies {
		for _, service := range p.backends() {
			if atFault(c.deleted[write.Service.Name+service]) {
				c.violate(NoLostRequest, "proxy %s routes to Service %s, which Sluice has deleted", p.address, service)
			}
			for _, pod := range p.pods(service) {
				if atFault(c.stopped[pod.UID]) {
					c.violate(NoLostRequest, "proxy %s routes through Service %s to pod %s, which Sluice has removed", p.address, service, pod.Name)
				}
			}
		}
	}
}

func (c *Cluster) checkStatus(was, is *v1alpha1.Rollout) {
	from, to := was.Status.Release, is.Status.Release
	switch {
	case to == nil:
	case from == nil || from.ID != to.ID:
		if len(c.Pods()) <= c.limit() {
			c.peak = 0
		}
		for _, p := range c.Proxies {
			p.weights = map[int32]bool{p.Weight(): true}
		}
	case from.Active() && !to.Active():
		c.Releases++
	case from.Stage == v1alpha1.StageShifting && (to.Step > from.Step || to.Committed) && to.Unwind == nil && from.Carried == nil:
		skipped := is.Requests().PromoteFull && !to.Committed
		for _, p := range c.Proxies {
			if !skipped && !p.weights[was.Status.RequestedWeight] {
				c.violate(StepsAreConfirmed, "proxy %s has never routed by the %d%% of step %d", p.address, was.Status.RequestedWeight, from.Step)
			}
		}
	}
	// A write of status.config alone says nothing about the phase.
	status := is.Status
	status.Config = was.Status.Config
	if status.Phase == v1alpha1.PhaseHealthy && !reflect.DeepEqual(was.Status, status) {
		if c.templateOf(status.Stable.PodTemplateHash) != status.ObservedTemplate && c.Workload().Replicas > 0 {
			c.violate(HealthyIsTrue, "it says so of template %s", status.ObservedTemplate)
		}
	}
}

// templateOf returns the digest of the template that the pods with a hash are made from, or nothing.
func (c *Cluster) templateOf(hash string) string {
	if rs := list.Find(c.ReplicaSets(), func(rs *workload.ReplicaSet) bool { return rs.Hash == hash }); rs != nil {
		return rs.Template.Digest()
	}
	if own := viewOf[*revision.Revision](c.api.get(write.Revision, hash)); own != nil {
		return own.Template.Digest()
	}
	return ""
}

// limit is how many pods the Rollout allows now.
func (c *Cluster) limit() int {
	w, rollout := c.Workload(), c.Rollout()
	switch {
	case w == nil:
		return 0
	case rollout.Spec.Surge == nil:
		return int(w.Replicas)
	default:
		return int(w.Replicas + workload.PodCount(w.Replicas, rollout.Spec.Surge))
	}
}

// checkSurge leaves out the pods that the user has deleted, because their ReplicaSet replaces them before they have gone.
func (c *Cluster) checkSurge(changed change) {
	if changed.was != nil {
		return
	}
	if pods := list.Filter(c.Pods(), func(pod *workload.Pod) bool { return c.stopped[pod.UID] != user }); len(pods) > c.peak {
		c.violate(WithinSurge, "there are %d pods, and %d are allowed", len(pods), c.peak)
	}
}

// checkQuietUntil is called before the clock jumps. No work may be waiting then, or come due before the next timer.
func (c *Cluster) checkQuietUntil(next time.Time) {
	now := c.now
	if next.Sub(now) < time.Second || c.workers[0].behind > 0 || now.Before(c.outageUntil) || c.down {
		return
	}
	defer func() { c.now = now }()
	for _, f := range c.allWorkflows() {
		if f.running != nil || f.queued || f.waiting {
			continue
		}
		c.now = next.Add(-time.Microsecond)
		if due, _ := f.due(c.workers[0], context.Background(), f.key); due.Now {
			c.violate(WakesInTime, "%s has work, and nothing has woken it for %s", f.key, next.Sub(now))
		}
	}
}

// CheckRest checks a cluster that has settled with no release under way.
func (c *Cluster) CheckRest() {
	status := c.Status()
	if phase := status.Phase; c.Rollout() != nil && phase != v1alpha1.PhaseHealthy && phase != v1alpha1.PhaseAborted {
		c.violate(ComesToRest, "the Rollout stays %s: %s", phase, status.Message)
		return
	}
	c.checkConfigAtRest()
	withPods := slices.DeleteFunc(c.ReplicaSets(), func(rs *workload.ReplicaSet) bool { return !rs.HasPods() })
	d, rules := c.Workload(), at(c.api.get(write.HTTPRoute, app).fields, "spec")["rules"]
	switch {
	case len(c.Pods()) != int(d.Replicas) && c.config.Stateful != nil, slices.ContainsFunc(c.Pods(), func(pod *workload.Pod) bool {
		return pod.TakenOut() != "" || pod.Hash() != c.Pods()[0].Hash() || (status.Stable != nil && pod.Hash() != status.Stable.PodTemplateHash)
	}):
		c.violate(LeavesNothingBehind, "a pod is missing, is not stable, or has been left out of its Services")
	case c.config.Stateful == nil && d.Replicas > 0 && (len(withPods) != 1 || workload.Owner(withPods[0]) != d.UID || withPods[0].Replicas != d.Replicas):
		c.violate(LeavesNothingBehind, "%d ReplicaSets have pods", len(withPods))
	case !reflect.DeepEqual(rules, at(parse(routeManifest[len("\n---\n"):]), "spec")["rules"]):
		c.violate(LeavesNothingBehind, "the route has the rules %v", rules)
	case !maps.Equal(c.Service(app).Spec.Selector, map[string]string{"app": app}):
		c.violate(LeavesNothingBehind, "the Service selects %v", c.Service(app).Spec.Selector)
	case len(c.api.list(write.Service)) > 1:
		c.violate(LeavesNothingBehind, "a Service of Sluice's is left")
	case c.Rollout() == nil && (d.AdoptedBy() != "" || len(c.Service(app).Annotations) > 0 || c.api.get(write.TrafficRouting, app) != nil):
		c.violate(LeavesNothingBehind, "the Rollout has gone, and has left its marks or its TrafficRouting")
	}
}
