package fleet

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/write"
)

// Plan is what the hub does next.
type Plan struct {
	// Status is the hub's intent. It must be stored before the directive is followed.
	Status v1alpha1.FleetStatus
	// Events are to be recorded when the status has been stored.
	Events    []write.Event
	Directive Directive
}

// planner works out one plan.
type planner struct {
	// grid holds the status that the plan is to store.
	grid
	fleet *v1alpha1.Fleet
	now   time.Time
	// problem is the first mistake in the spec, if it has one.
	problem *stall.Problem
	// unread is true if the release may only be turned back.
	unread bool
	events []write.Event

	// subject and orders are what the epochs in status stand for.
	subject string
	orders  map[v1alpha1.ClusterName]ClusterOrder
}

// Decide returns the plan for a Fleet in the cluster with a name. It moves the release by one stage at most, so that each stage shows in the workflow.
func Decide(fleet *v1alpha1.Fleet, hub v1alpha1.ClusterName, seen Observation, now time.Time) Plan {
	survey := seen.UID != fleet.UID || seen.Epoch > fleet.Status.Epoch
	p := &planner{grid: grid{*fleet.Status.DeepCopy()}, fleet: fleet, now: now, problem: specProblem(fleet), unread: seen.Unread || survey}
	p.status.Hub = hub
	p.subject, p.orders = p.subjectNow().Digest(), p.ordersNow()

	p.followRequests()
	p.followSpec()
	p.raiseEpochs()
	p.absorb(seen)
	p.raiseEpochs()
	if !p.turnBack() && !p.unread {
		p.advance()
	}
	p.raiseEpochs()

	said := p.report()
	if seen.TemporalDown && p.status.Release.Active() {
		said.Message = "The hub cannot reach Temporal, and so no other cluster; `sluice abort ROLLOUT` still works in each of them. " + said.Message
	}
	p.summarise(said)
	return Plan{Status: p.status, Events: p.events, Directive: p.directive(seen, survey)}
}

// Gone returns the directive for a Fleet that does not exist.
func Gone(fleet v1alpha1.FleetRef) Directive {
	return Directive{
		Subject: Subject{Fleet: fleet}, Progress: Progress{Stage: v1alpha1.FleetFinished, Title: "The Fleet does not exist"},
		Unlisted: describeFleet(fleet) + " does not exist, so it releases nothing; create it, correct spec.fleet, or remove that field to leave the Fleet",
	}
}

// HasWork reports whether a Fleet needs a running workflow.
func HasWork(fleet *v1alpha1.Fleet) bool {
	status := &fleet.Status
	return status.Release.Active() || status.ObservedGeneration != fleet.Generation || status.ObservedAsk != fleet.Annotations[v1alpha1.AnnotationAsk] ||
		slices.ContainsFunc(status.Clusters, func(c v1alpha1.ClusterStatus) bool { return !c.Silent && !c.Answered() })
}

// followSpec takes the groups and the waves over from a valid spec, unless a release has gone past its checks.
func (p *planner) followSpec() {
	status, spec := &p.status, p.fleet.Spec.DeepCopy()
	if p.problem != nil || (status.Release.Active() && status.Release.Stage != v1alpha1.FleetChecking) {
		return
	}
	if len(spec.Waves) == 0 {
		spec.Waves = []v1alpha1.Wave{{Clusters: []v1alpha1.ClusterName{status.Hub}}}
	}
	var clusters []v1alpha1.ClusterStatus
	for i, wave := range spec.Waves {
		for _, name := range wave.Clusters {
			cluster := v1alpha1.ClusterStatus{Name: name}
			if known := status.Cluster(name); known != nil {
				cluster = *known
			}
			cluster.Wave = int32(i + 1)
			clusters = append(clusters, cluster)
		}
	}
	status.Rollouts, status.Waves, status.Clusters = spec.Rollouts, spec.Waves, clusters
}

func (p *planner) subjectNow() Subject {
	status := &p.status
	subject := Subject{Fleet: v1alpha1.FleetRef{Name: v1alpha1.ObjectName(p.fleet.Name), Namespace: p.fleet.Namespace, Cluster: status.Hub}, Groups: status.Rollouts}
	var waves []string
	for _, wave := range status.Waves {
		waves = append(waves, fmt.Sprint(wave.Clusters))
	}
	subject.Waves = names.Digest(8, waves...)
	if release := status.Release; release != nil {
		subject.Release, subject.Version, subject.Previous, subject.Cause = release.Number, release.Version, release.Previous, release.Cause
	}
	return subject
}

// orderFor derives a cluster's order from the status. It leaves the epoch out.
func (p *planner) orderFor(c *v1alpha1.ClusterStatus) ClusterOrder {
	release := p.status.Release
	order := ClusterOrder{Cluster: c.Name, Action: v1alpha1.OrderHold, Unreverted: c.Unreverted}
	switch {
	case release.Halts():
		order.Action = v1alpha1.OrderHalt
	case release.Reverts() && release.Active() && c.Wave < release.Wave:
		order.Action = v1alpha1.OrderAwaitRevert
	case release.Reverts():
		order.Action = v1alpha1.OrderRevert
	case release.Active():
		order.Action, order.Granted, order.Pause = v1alpha1.OrderRelease, c.Granted, release.Paused
		for _, gate := range release.Promoted {
			if gate.Cluster == c.Name {
				order.Promote = append(order.Promote, gate)
			}
		}
	}
	if release != nil && len(release.Skipped) > 0 {
		for _, name := range p.status.Members() {
			if slices.Contains(release.Skipped, string(c.Name)+"/"+string(name)) {
				order.Skipped = append(order.Skipped, name)
			}
		}
	}
	return order
}

func (p *planner) ordersNow() map[v1alpha1.ClusterName]ClusterOrder {
	orders := make(map[v1alpha1.ClusterName]ClusterOrder, len(p.status.Clusters))
	for i := range p.status.Clusters {
		orders[p.status.Clusters[i].Name] = p.orderFor(&p.status.Clusters[i])
	}
	return orders
}

// raiseEpochs gives a new epoch to each cluster whose order has changed. If the subject has, the old reports no longer count.
func (p *planner) raiseEpochs() {
	subject, orders := p.subjectNow().Digest(), p.ordersNow()
	if subject != p.subject {
		for i := range p.status.Clusters {
			c := &p.status.Clusters[i]
			c.Members, c.Version, c.PromotedAt = nil, "", nil
		}
	}
	p.ask(func(c *v1alpha1.ClusterStatus) bool {
		return subject != p.subject || !reflect.DeepEqual(orders[c.Name], p.orders[c.Name])
	})
	p.subject, p.orders = subject, orders
}

// ask gives some clusters a new epoch. Each then counts as having answered only once it has been visited again.
func (p *planner) ask(needed func(*v1alpha1.ClusterStatus) bool) {
	next := p.status.Epoch + 1
	for i := range p.status.Clusters {
		if c := &p.status.Clusters[i]; needed(c) {
			c.Epoch, p.status.Epoch = next, next
		}
	}
}

func (p *planner) directive(seen Observation, survey bool) Directive {
	status, release, was := &p.status, p.status.Release, p.fleet.Status.Release
	d := Directive{
		UID: p.fleet.UID, Epoch: status.Epoch, Survey: survey, Subject: p.subjectNow(), Back: release.Halts() || release.Reverts(),
		Moved: release != nil && (was == nil || was.Number != release.Number || was.Stage != release.Stage || was.Wave != release.Wave), Progress: p.progress(),
	}
	d.Unlisted = describeFleet(d.Subject.Fleet) + " has no wave with this cluster; add the cluster to its spec.waves, which applies from its next release, or remove spec.fleet here"
	if p.problem != nil {
		d.Unlisted = p.problem.Message
	}
	for i := range status.Clusters {
		c := &status.Clusters[i]
		if survey || c.Epoch > seen.Known {
			order := PendingOrder{ClusterOrder: p.orders[c.Name], Acknowledged: c.Answered(), Silent: c.Silent}
			order.Epoch = c.Epoch
			d.Orders = append(d.Orders, order)
		}
		if p.awaits(c) {
			d.Awaited = append(d.Awaited, c.Name)
		}
	}
	if release.Active() && release.BakeUntil != nil && release.BakeUntil.After(p.now) {
		d.WaitFor = release.BakeUntil.Sub(p.now)
	}
	return d
}

// ChangesStatus reports whether the plan has a status to store.
func (p Plan) ChangesStatus(fleet *v1alpha1.Fleet) bool { return !state.Equal(p.Status, fleet.Status) }

func (p *planner) announce(reason, format string, args ...any) {
	p.events = append(p.events, write.Normal(write.Fleet, p.fleet, reason, format, args...))
}

func (p *planner) warn(reason, format string, args ...any) {
	p.events = append(p.events, write.Warning(write.Fleet, p.fleet, reason, format, args...))
}
