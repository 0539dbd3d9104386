// Package release decides what to do about a Rollout. It takes a snapshot and the
// time, and returns a plan.
//
// The cursor in status is the intent. A plan either holds the writes that the
// stored cursor calls for, or, when there are none left, moves the cursor. So
// nothing is written for an intent that has not been recorded, and any run can
// take over from any other between two writes.
package release

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

// Plan is what to do next.
type Plan struct {
	// Writes are independent of each other. After making them, decide again.
	Writes []write.Request
	// Fences are made first, in order. They defeat older writes that nothing else would, and may be refused.
	Fences []write.Request
	// Status is to be stored when there are no writes, or when they fail.
	Status v1alpha1.RolloutStatus
	// Events are to be recorded when the status has been stored.
	Events []write.Event
	// WakeAt is when the same snapshot would give another plan, if ever.
	WakeAt time.Time
}

// Idle reports whether the plan leaves a Rollout as it is.
func (p Plan) Idle(rollout *v1alpha1.Rollout) bool {
	return len(p.Writes) == 0 && equality.Semantic.DeepEqual(p.Status, rollout.Status)
}

// A Gate is what a move of the cursor rests on, apart from the Rollout and its Deployment.
type Gate int

// The values of Gate.
const (
	// NoGate: the cursor stays.
	NoGate Gate = iota
	// AbortGate: the release turns back on request, which rests on nothing else.
	AbortGate
	// CapacityGate: a step goes on to its weight, by the canary's ReplicaSet.
	CapacityGate
	// ProxyGate: a step ends, by the TrafficRouting and the routes.
	ProxyGate
	// EveryGate: any other move, and the start and the end of a release.
	EveryGate
)

// Gate says which gate the plan passes.
func (p Plan) Gate(rollout *v1alpha1.Rollout) Gate {
	from, to := rollout.Status.Release, p.Status.Release
	switch {
	case p.Status.RequestedWeight == rollout.Status.RequestedWeight && equality.Semantic.DeepEqual(from, to):
		return NoGate
	case !from.Active() || from.Unwind != nil || to.Committed:
		return EveryGate
	case to.Unwind != nil && to.Unwind.Reason == v1alpha1.UnwindRequested:
		return AbortGate
	case !equality.Semantic.DeepEqual(from.Carried, to.Carried):
		return EveryGate
	case to.Unwind == nil && from.Stage == v1alpha1.StageScaling && to.Stage == v1alpha1.StageShifting:
		return CapacityGate
	case to.Unwind == nil && (from.Stage == v1alpha1.StageConnecting || from.Stage == v1alpha1.StageShifting) && to.Step > from.Step:
		return ProxyGate
	default:
		return EveryGate
	}
}

// Scope limits what a plan may do.
type Scope int

// The values of Scope.
const (
	// Everything is the normal scope.
	Everything Scope = iota
	// SafetyOnly aborts, sizes and repairs, but starts nothing and moves no release forward.
	SafetyOnly
	// Stranded is SafetyOnly while Temporal cannot be reached, which status then says.
	Stranded
	// Undelivered is SafetyOnly while Temporal answers but hands out no tasks, which status then says.
	Undelivered
)

type planner struct {
	Snapshot
	Plan
	now   time.Time
	scope Scope

	// reason is the one-word cause of Status.Phase.
	reason string
}

// Decide returns the plan for a Rollout.
func Decide(s Snapshot, scope Scope, now time.Time) Plan {
	p := &planner{Snapshot: s, now: now.Truncate(time.Microsecond), scope: scope}
	p.Status = *s.Rollout.Status.DeepCopy()
	p.endStandby()
	p.endDrains()
	p.reclaim()
	switch {
	case p.Status.Release.Active():
		p.runRelease()
	case p.busy():
		p.report(v1alpha1.PhaseProgressing, "Restoring", "Taking back the objects of Deployment %s", p.Deployment.Name)
	case s.leaving() || (p.Status.Workload != nil && s.workloadGone()):
		p.handBack()
	default:
		p.tend()
	}
	p.summarise()
	p.keepMarker()
	return p.Plan
}

const reasonWriteRefused = "WriteRefused"

// Refused returns the status to store when one of a plan's writes keeps failing.
func Refused(rollout *v1alpha1.Rollout, plan Plan, cause error, now time.Time) Plan {
	p := &planner{Snapshot: Snapshot{Rollout: rollout}, Plan: Plan{Status: *plan.Status.DeepCopy()}, now: now}
	p.Status.Conditions = rollout.Status.DeepCopy().Conditions
	p.Status.Outbox = rollout.Status.Outbox.DeepCopy()
	p.stall(reasonWriteRefused, "%v", cause)
	p.setConditions()
	p.post()
	return p.Plan
}

func (p *planner) write(w write.Request) { p.Writes = append(p.Writes, w) }

// busy reports whether writes are outstanding, in which case the cursor must stay.
func (p *planner) busy() bool { return len(p.Writes) > 0 }

func (p *planner) report(phase v1alpha1.Phase, reason, format string, args ...any) {
	p.Status.Phase, p.reason = phase, reason
	p.Status.Message = text.Line(fmt.Sprintf(format, args...), 1024)
}

func (p *planner) stall(reason, format string, args ...any) {
	p.report(v1alpha1.PhaseStalled, reason, format, args...)
	if p.stalledFor() != reason {
		p.warn(reason, "%s", p.Status.Message)
	}
}

// stalledFor returns the reason of the stored Stalled condition, if any.
func (p *planner) stalledFor() string {
	if condition := meta.FindStatusCondition(p.Rollout.Status.Conditions, v1alpha1.ConditionStalled); condition != nil {
		return condition.Reason
	}
	return ""
}

func (p *planner) announce(reason, format string, args ...any) {
	p.Events = append(p.Events, write.Normal(write.Rollout, p.Rollout, reason, format, args...))
}

func (p *planner) warn(reason, format string, args ...any) {
	p.Events = append(p.Events, write.Warning(write.Rollout, p.Rollout, reason, format, args...))
}

// elapsed reports whether a moment has come, and asks to be woken then if not.
func (p *planner) elapsed(moment time.Time) bool {
	if !p.now.Before(moment) {
		return true
	}
	if p.WakeAt.IsZero() || moment.Before(p.WakeAt) {
		p.WakeAt = moment
	}
	return false
}

func (p *planner) summarise() {
	status := &p.Status
	status.ObservedGeneration = p.Rollout.Generation
	if p.Deployment != nil {
		status.ObservedTemplate = p.Deployment.Template.Digest()
		if _, _, missing := p.Unrecorded(p.Deployment); !missing {
			meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionRecorded)
		}
	}
	status.Step = ""
	if release := status.Release; release != nil {
		steps := int32(len(release.Steps))
		status.Step = fmt.Sprintf("%d/%d", min(release.Step, steps), steps)
	}
	if !status.Release.Active() {
		status.Pods = nil
	}
	p.keepClocks()
	status.Warnings = p.warnings()
	switch moving := status.Phase == v1alpha1.PhaseProgressing || status.Phase == v1alpha1.PhaseAborting; {
	case p.scope == Undelivered && (moving || status.Phase == v1alpha1.PhasePaused):
		p.report(status.Phase, "TasksUndelivered", "Temporal has accepted this Rollout's work but has not delivered it to a worker. It goes on by itself once that happens; "+
			"abort, scaling and repair still work. Stopped at: %s", status.Message)
	case p.scope == Stranded && moving:
		p.report(status.Phase, "TemporalUnreachable", "The worker cannot reach Temporal, and goes on by itself once it can; "+
			"abort, scaling and repair still work. Stopped at: %s", status.Message)
	}
	p.setConditions()
	p.post()
}

// setConditions follows Flux and kstatus: Reconciling and Stalled are present only while true.
func (p *planner) setConditions() {
	status := &p.Status
	set := func(kind string, holds bool, reason, message string) {
		value := metav1.ConditionFalse
		if holds {
			value = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: value, Reason: reason, Message: message,
			ObservedGeneration: p.Rollout.Generation, LastTransitionTime: metav1.NewTime(p.now.Truncate(time.Second)),
		})
	}
	abnormal := func(kind string, holds bool) {
		if holds {
			set(kind, true, p.reason, status.Message)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, kind)
		}
	}
	ready := status.Phase == v1alpha1.PhaseHealthy
	stalled := status.Phase == v1alpha1.PhaseStalled || status.Phase == v1alpha1.PhaseAborted
	set(v1alpha1.ConditionReady, ready, p.reason, status.Message)
	abnormal(v1alpha1.ConditionReconciling, !ready && !stalled)
	abnormal(v1alpha1.ConditionStalled, stalled)
	if tally := status.Confirmation; tally != nil {
		set(v1alpha1.ConditionVerified, tally.Result == v1alpha1.ResultConfirmed, tally.Reason, tally.Message)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionVerified)
	}
}
