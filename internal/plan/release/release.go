// Package release moves one release through the table of stages in stages.go.
//
// The position in status is the intent. A decision either holds the writes that the stored position
// calls for or, when there are none left, moves it. So nothing is written for an intent that has
// not been recorded, and any run can take over from any other between two writes.
package release

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
)

// run is a release at a row of the table. Gates, targets and records are plain functions of it.
type run struct {
	*state.State
	Release *v1alpha1.Release
	stage   *stage
}

// runOf has no stage if the release's is unknown.
func runOf(s *state.State) run {
	r := run{State: s, Release: s.Status.Release}
	if row := rowOf(s.At()); row >= 0 {
		r.stage = &stages[row]
	}
	return r
}

// Decide decides about a release under way. It records in the state's status what it has seen, and any move.
func Decide(s *state.State) state.Decision {
	r := runOf(s)
	if r.stage == nil {
		return state.Decision{Report: state.Stalled(stall.Problemf("UnknownStage", "This worker does not know the stage %s; upgrade the worker", r.Release.Stage))}
	}
	events := observe(r)
	d := decide(r)
	r = runOf(s)
	d.Events = append(events, d.Events...)
	d.Report = reportOf(r, d.Report)
	d.WakeAt = s.Earliest(append(deadlines(r), d.WakeAt)...)
	return d
}

func decide(r run) state.Decision {
	// A change of intent is stored before anything is written for it.
	if d, turned := turnBack(r); turned {
		return d
	}
	if d, struck := strike(r); struck {
		return d
	}
	if followSpec(r) || withdrawAfterRepair(r) || followSharedWeight(r) || followCapacity(r) || followMove(r) {
		return state.Decision{}
	}
	writes, was := reachTarget(r), r.At()
	if !canWait(writes) {
		return state.Decision{Writes: writes}
	}
	d := advance(r)
	if r.At() == was {
		d.Writes = append(writes, d.Writes...)
	}
	return d
}

// advance takes a release whose objects are at the target as far as its gates allow.
func advance(r run) state.Decision {
	if v := check(r, courseGates[r.At().Course]...); v.closed {
		return v.decision()
	}
	if skipsStep(r) {
		if !mayMove(r) {
			return state.Decision{}
		}
		return enterFrom(r, firstRowOf(Promote))
	}
	if r.stage.remove != nil {
		// A drain in the background is stored before anything is written for it.
		if v := check(r, r.stage.removeWhen...); v.closed || v.drain != nil {
			return combine(v.decision(), recordDrain(r, v.drain))
		}
		if writes, done := r.stage.remove(r.State); !done || len(writes) > 0 {
			return state.Decision{Writes: writes}
		}
	}
	v := check(r, r.stage.gates...)
	if v.closed || !mayMove(r) {
		return v.decision()
	}
	return pass(r, v)
}

// courseGates come before the gates of every stage.
var courseGates = map[v1alpha1.Course][]gate{
	v1alpha1.Stepping:   {noProblem, queriesTried, countersFound, reversalHasPods, notScaledToZero},
	v1alpha1.Aborting:   {stableTakesAllTraffic},
	v1alpha1.Abandoning: {stableTakesAllTraffic},
}

// pass leaves a stage whose gates are open.
func pass(r run, v verdict) state.Decision {
	carried, exposure := r.Release.Carried, r.At().Exposure
	d := recordDrain(r, v.drain)
	if r.stage.end != nil {
		d = combine(d, r.stage.end(r))
	}
	d = combine(d, enterFrom(r, rowOf(r.At())+1))
	// A move that commits the release, or that gives the canary traffic on other grounds than its own gates, rests on everything.
	if !r.At().Committed() && !r.Limited() && state.Equal(carried, r.Release.Carried) && exposure == r.At().Exposure {
		d.Live = r.stage.live
	}
	return d
}

// enterFrom enters the first row that applies, from an index on. Where that crosses into or out of the rows of a step, the next step begins.
func enterFrom(r run, row int) (d state.Decision) {
	for ; ; row++ {
		if row == len(stages) {
			// The canary has been restarted, and takes its step again.
			row = firstRowOf(Step)
		} else if at := r.At(); at.Course == v1alpha1.Stepping && (row == firstRowOf(Step) || row == firstRowOf(Promote)) {
			if closing(r) {
				d.Events = append(d.Events, commit(r)...)
			} else {
				d.Events, row = append(d.Events, nextStep(r)...), firstRowOf(Step)
			}
		}
		if next := &stages[row]; next.isFor(r.At()) && (next.applies == nil || next.applies(r)) {
			return combine(d, enter(r, next))
		}
	}
}

func enter(r run, next *stage) (d state.Decision) {
	release, at := r.Release, r.At()
	release.LastAnswer = ""
	if r.stage.newRouting && r.stage.isFor(at) {
		release.LastAnswer = r.Status.Confirmation.Message
	}
	if own := r.Status.StageVerdict(); own != nil && !at.Unwinding() {
		release.LastAnswer = own.Message
	}
	// The old pods have had no new request since the Services were switched, so the hand-over counts towards their drain.
	if !next.drains || at.Unwinding() {
		release.Since = metav1.NewMicroTime(r.Now)
	}
	at.Stage, release.StoppedAt, release.RegisteringSince = next.name, nil, nil
	release.MoveTo(at)
	r.stage = next
	if next.begin != nil {
		d = next.begin(r)
	}
	if next.newRouting {
		unconfirm(r)
	}
	return d
}

// combine returns the events, the fences, and the last report and time of two decisions that have no writes.
func combine(a, b state.Decision) state.Decision {
	return state.Decision{
		Events: append(a.Events, b.Events...), Fences: append(a.Fences, b.Fences...),
		Report: cmp.Or(b.Report, a.Report), WakeAt: cmp.Or(b.WakeAt, a.WakeAt),
	}
}

// held reports whether `sluice pause` is in force.
func held(r run) bool { return r.At().Course == v1alpha1.Stepping && r.Rollout.Requests().Pause }

func mayMove(r run) bool { return r.Mode.MayAdvance() && !held(r) && !heldByFleet(r) }

// reportOf fills in what a gate has left open: the stage's title, and the phase that goes with the release's course.
func reportOf(r run, report state.Report) state.Report {
	// A pause step would say what ends it, which is not enough while a person has paused the release.
	paused := held(r) || (heldByFleet(r) && r.Status.Fleet.Order.Pause)
	if report.Phase != "" && (!paused || (report.Reason != ReasonPausedForDuration && report.Reason != ReasonAwaitingPromotion)) {
		return report
	}
	message, unwind := cmp.Or(report.Message, r.stage.title(&r.Status)), r.Release.Unwind
	switch {
	case held(r):
		return pausedByRequest(r)
	case heldByFleet(r):
		return r.HeldByFleet()
	case unwind == nil:
		return state.Report{Phase: v1alpha1.PhaseProgressing, Reason: string(r.Release.Stage), Message: message}
	case unwind.Reason == v1alpha1.UnwindHoldBypassed:
		return state.Stalled(Bypassed(r.State))
	default:
		return state.Report{Phase: v1alpha1.PhaseAborting, Reason: string(unwind.Reason), Message: message}
	}
}

// deadlines lists the moments at which something other than a gate changes its mind.
func deadlines(r run) []time.Time {
	if !r.At().Active() {
		return nil
	}
	return slices.Concat(answerOf(r).deadlines(r.State), abortDeadlines(r), registerDeadline(r), moveDeadlines(r), podDeadlines(r))
}
