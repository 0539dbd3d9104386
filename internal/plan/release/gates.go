package release

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/backend"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/state"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

// A gate says whether a release may go on. It writes nothing, and changes nothing in status.
type gate func(run) verdict

// verdict is a gate's answer. The zero value is open.
type verdict struct {
	closed bool
	// report says what is waited for. It may lack a phase or a message, and then has the stage's own.
	report state.Report
	events []write.Event
	// until is when the gate opens or changes its report, if nothing else happens.
	until time.Time
	// drain, on an open gate, must be recorded: the outgoing pods stay in the background.
	drain *v1alpha1.Drain
}

var open, closed = verdict{}, verdict{closed: true}

func waiting(format string, args ...any) verdict {
	return verdict{closed: true, report: state.Report{Message: fmt.Sprintf(format, args...)}}
}

func stalled(reason, format string, args ...any) verdict {
	return verdict{closed: true, report: state.Stalled(stall.Problemf(reason, format, args...))}
}

func openIf(condition bool) verdict { return verdict{closed: !condition} }

// upTo returns a closed verdict that opens at a moment.
func (v verdict) upTo(r run, moment time.Time) verdict {
	if r.Reached(moment) {
		return open
	}
	v.until = moment
	return v
}

func (v verdict) decision() state.Decision {
	return state.Decision{Report: v.report, Events: v.events, WakeAt: v.until}
}

// check returns the verdict of the first gate that is closed, or else an open one.
func check(r run, gates ...gate) (all verdict) {
	for _, next := range gates {
		v := next(r)
		if v.closed {
			return v
		}
		all.drain = cmp.Or(v.drain, all.drain)
	}
	return all
}

// unless returns a gate that is open while a condition holds, and otherwise when some gates are.
func unless(condition func(run) bool, gates ...gate) gate {
	return func(r run) verdict {
		if condition(r) {
			return open
		}
		return check(r, gates...)
	}
}

func noProblem(r run) verdict {
	if problem := blocker(r); problem != nil {
		return verdict{closed: true, report: state.Stalled(problem)}
	}
	return open
}

// blocker is what keeps a release that has not been committed from going on.
func blocker(r run) *stall.Problem {
	if r.Workload.Lifted() {
		return Lifted(r.State)
	}
	if problem := cmp.Or(r.Driver.Problem(), configProblem(r)); problem != nil {
		return problem
	}
	t, steps := r.Release.Traffic, r.Release.Steps
	if problem := AnalysisProblem(r.State, t, remainingSteps(r), r.Release.Analysis); problem != nil && !r.Rollout.Requests().PromoteFull {
		return problem
	}
	if t == nil {
		return judgeBlocker(r)
	}
	if problem := cmp.Or(backend.RoutingProblem(r.State, t), backend.TrafficProblem(r.State, t)); problem != nil {
		return problem
	}
	problem := cmp.Or(StepsProblem(r.State, t, steps), backend.PinProblem(r.State, t), backend.OverlapProblem(r.State), UnsplitProblem(r.State, t))
	if problem == nil && r.At().Routed() && !copiesHaveTime(r) {
		problem = backend.RefusedCopy(r.State)
	}
	return cmp.Or(problem, judgeBlocker(r))
}

// UnsplitProblem finds a route that would send all its requests to a stable side that is going to shrink.
func UnsplitProblem(s *state.State, t *v1alpha1.Traffic) *stall.Problem {
	room, routes := roomOf(s), backend.RoutesPastSplit(s, t)
	if room.Surge >= room.Replicas || len(routes) == 0 {
		return nil
	}
	var again string
	if s.At().Active() {
		again = fmt.Sprintf(". A release keeps the routes that it began with, so after adding one run `sluice abort %s` and `sluice retry %[1]s`", s.Rollout.Name)
	}
	return stall.Problemf("RouteNotSplit", "%s sends requests to the stable pods alone, and a release removes those as it goes; "+
		"add it to spec.traffic.routes or, if it leads to another Service, add that Service to spec.unpinnedServices%s", text.List(routes), again)
}

// configProblem lets an undo go on for as long as its own copies exist, because it needs none of the originals.
func configProblem(r run) *stall.Problem {
	if lost := r.LostCopy(r.Release.To.Revision); lost != nil || r.Release.Undo {
		return lost
	}
	_, problem := config.Check(r.Rollout, r.Workload, r.Config)
	return problem
}

// Lifted is the problem of a workload that a person has exempted from the hold.
func Lifted(s *state.State) *stall.Problem {
	return stall.Problemf("HoldLifted", "The hold on %s has been lifted, so Sluice does not control it; to restore the hold, run `kubectl label %s %s %s-`",
		s.WorkloadTitle(), strings.ToLower(s.Driver.Kind().Name), s.Workload.Name, v1alpha1.LabelHold)
}

// reversalHasPods stalls a reversal whose pods fail. Only a person may choose the revision that has failed its analysis.
func reversalHasPods(r run) verdict {
	if failure := canaryFailure(r); failure != nil && r.Release.Reverses != "" {
		return stalled(string(failure.Reason), "Cannot go back to %s: %s", r.Release.To.Revision, failure.Message)
	}
	return open
}

// notScaledToZero is closed because, with no pod to wait for, every step would count as done.
func notScaledToZero(r run) verdict {
	if r.Workload.Replicas == 0 && r.Release.Replicas > 0 && !stepIsPause(r) && !r.Rollout.Requests().PromoteFull {
		return waiting("%s is scaled to zero; the release goes on once it is scaled up", r.WorkloadTitle())
	}
	return open
}

// copyTimeout is how long a gateway that has accepted a policy gets to answer for the canary's copy of it. Only
// a controller that serves one of the Rollout's routes will, so silence cannot hold a release for long.
const copyTimeout = 10 * time.Second

// copiesHaveTime reports whether the canary has just been connected. A gateway looks at a policy only once a route
// names its Service, so its answer comes during that time, and may change.
func copiesHaveTime(r run) bool {
	return r.At().BeforeSteps() && r.At().Routed() && !r.Reached(r.Release.Since.Add(copyTimeout))
}

func copiesAccepted(r run) verdict {
	if unaccepted := backend.UnacceptedCopy(r.State); unaccepted != "" {
		return waiting("Waiting for the gateway to accept %s", unaccepted).upTo(r, r.Release.Since.Add(copyTimeout))
	}
	return open
}

func oldCopiesGone(r run) verdict {
	if terminating := backend.TerminatingCopy(r.State); terminating != "" {
		return waiting("Waiting for the last release's %s to be deleted", terminating)
	}
	return open
}
