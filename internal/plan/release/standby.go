package release

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/workload"
)

// startStandby records which of the outgoing pods stay warm, if any do.
func (p *planner) startStandby() {
	spec, release := p.Rollout.Spec.Standby, p.Status.Release
	p.Status.Standby = nil
	outgoing := p.replicaSet(release.From)
	if spec == nil || release.Traffic == nil || outgoing == nil || release.Reverses != "" {
		return
	}
	if pods := podsForStep(outgoing.Replicas, &spec.Replicas); pods > 0 {
		p.Status.Standby = &v1alpha1.StandbyStatus{RevisionRef: release.From, Replicas: pods, Until: p.standbyEnd(spec)}
	}
}

func (p *planner) standbyEnd(spec *v1alpha1.Standby) metav1.Time {
	return roundedUp(p.now.Add(spec.Duration.Value()))
}

// standbyOver allows for proxies that have learnt of the warm pods through a broken pin.
func (p *planner) standbyOver() bool {
	standby := p.Status.Standby
	return p.elapsed(standby.Until.Time) && p.elapsed(p.lastRepairSettled().Add(p.drainTime(standby.RevisionRef)))
}

// endStandby forgets the warm pods once their time is up, or once no pin can hide
// them. Whatever retires pods then takes them too, and only after that do pins go.
func (p *planner) endStandby() {
	standby, spec := p.Status.Standby, p.Rollout.Spec
	if standby != nil && (spec.Standby == nil || (spec.Traffic == nil && spec.TrafficRoutingRef == "") || p.leaving() || !p.canHidePods() || p.standbyOver()) {
		p.Status.Standby = nil
	}
}

// canHidePods reports whether a pin can keep requests from pods that stay. Scaling to zero leaves no pod.
func (p *planner) canHidePods() bool {
	return p.inControl() && !p.Deployment.Lifted() && p.Deployment.Replicas > 0
}

// keptPods is how many of a ReplicaSet's pods stay, because they drain or are on standby.
func (p *planner) keptPods(rs *workload.ReplicaSet) int32 {
	switch standby := p.Status.Standby; {
	case p.draining(rs.Hash):
		return rs.Replicas
	case standby != nil && standby.PodTemplateHash == rs.Hash:
		return standby.Replicas
	default:
		return 0
	}
}

// hidden returns the ReplicaSets whose pods stay, or have yet to shut down after a drain, and must get no request.
func (p *planner) hidden() []*workload.ReplicaSet {
	return filter(p.ReplicaSets, func(rs *workload.ReplicaSet) bool { return p.keptPods(rs) > 0 || drainOf(&p.Status, rs.Hash) != nil })
}

// restingPin is the hash that Services select outside a release's own stages: the
// stable one while there are pods to hide, and otherwise none.
func (p *planner) restingPin() string {
	if p.Status.Standby == nil && len(p.Status.Draining) == 0 {
		return ""
	}
	return p.Status.Stable.PodTemplateHash
}

// retireExpired removes the pods of a standby or a drain that ends during a release, which hides them with its own pin.
func (p *planner) retireExpired() {
	release := p.Status.Release
	for _, rs := range p.parked() {
		if rs.Hash != release.From.PodTemplateHash && rs.Hash != release.To.PodTemplateHash && rs.Replicas > p.keptPods(rs) {
			p.scale(rs, p.keptPods(rs))
		}
	}
}

// WitnessService is the name of a Service that exists only at the end of a release
// whose old pods drain in the background or stay on standby.
//
// A proxy that still has the old endpoints of the user's Service gives itself away
// when those pods have gone, but those that stay would answer. So it is asked to reach a
// Service made after the switch: it learns of endpoints in order, and cannot know
// this one's without knowing the switch.
func WitnessService(traffic *v1alpha1.Traffic) string {
	return names.Join(string(traffic.Service), "-canary-witness", validation.DNS1035LabelMaxLength)
}

// witnessReady reports whether the witness, if the release needs one, lists the new pods.
func (p *planner) witnessReady() bool {
	release := p.Status.Release
	if !release.Witnessed || named(p.Services, string(release.Traffic.Service)) == nil || p.Status.Pods.CanaryReady == 0 {
		return true
	}
	listed, _ := p.endpoints(WitnessService(release.Traffic), release.To.PodTemplateHash)
	return listed > 0
}

// undoSteps returns the steps of an undo: the weights alone, after a first one that the warm pods can carry at once.
func undoSteps(steps []v1alpha1.Step, warm, replicas int32) []v1alpha1.Step {
	steps = slices.DeleteFunc(steps, func(step v1alpha1.Step) bool { return step.Weight == nil || *step.Weight == 0 })
	for i, step := range steps {
		steps[i] = v1alpha1.Step{Weight: step.Weight}
	}
	if warm == 0 || warm >= replicas {
		return steps
	}
	if carried := (Capacity{Replicas: replicas, Stable: replicas, Canary: warm}).Carry(100); carried > 0 && carried < *StepAt(steps, 1).Weight {
		steps = slices.Insert(steps[:min(len(steps), v1alpha1.MaxSteps-1)], 0, v1alpha1.Step{Weight: &carried})
	}
	return steps
}

// undoing reports whether `sluice undo` has asked for a template, and it was once stable.
func (p *planner) undoing() bool {
	target := p.Named(string(p.Rollout.Requests().UndoTo))
	return target != nil && target.Passed() && (target == p.Of(p.Deployment.Template) || target.Template.Equal(p.Deployment.Template))
}
