package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	engine "sluice.dev/sluice/internal/engine/control"
	"sluice.dev/sluice/internal/plan/config"
	"sluice.dev/sluice/internal/plan/control"
)

// stallGrace is how long a Rollout may be Stalled before a watch gives up. The
// objects of one `kubectl apply` arrive one by one, and stall it for a moment.
const stallGrace = 5 * time.Second

// goal is where a watch ends if nothing goes wrong. Every watch ends when its template is stable.
type goal int

const (
	untilStable goal = iota
	untilGate
	untilStarted
)

// follower decides when a watch is over. It follows the release with an ID or, with none, any release of one template.
type follower struct {
	release  string
	template string
	// unstamped is the digest of that template without the names of its copies, if the command has written the template.
	unstamped string
	goal      goal

	// configSettled is true once the template names the copies of the configuration that the watch has found.
	configSettled bool
	// latest is the ID of the template's last release that was seen in progress.
	latest       string
	stalledSince time.Time
}

// verdict takes the Rollout, and the digest of the workload's template if that is known.
func (f *follower) verdict(rollout *v1alpha1.Rollout, live string, now time.Time) (over bool, _ error) {
	status, release := &rollout.Status, rollout.Status.Release
	switch {
	case f.release != "" && (release == nil || release.ID != f.release):
		return true, ending(rollout, f.release)
	case f.release != "":
		f.template = release.Template
	case f.template == "":
		f.template = live
	}
	stalled := f.stall(rollout, now)
	ours := f.follows(rollout)
	if ours && release.Active() {
		f.latest = release.ID
	}
	replaced := live != "" && live != f.template
	switch {
	case !current(rollout):
		return false, nil
	case f.release != "" && !release.Active() && (replaced || release.Outcome != v1alpha1.OutcomeSucceeded):
		return true, ending(rollout, f.release)
	case replaced && ours && !release.Active():
		return true, ending(rollout, release.ID)
	case replaced && !ours && f.latest != "":
		return true, ending(rollout, f.latest)
	case stalled != nil:
		return true, stalled
	case ours && release.Active():
		return f.reached(rollout, replaced), nil
	case replaced:
		return true, exitWith(exitSuperseded, "the pod template changed again before it had been released; see `sluice status %s`", rollout.Name)
	case status.ObservedTemplate != f.template:
		return false, nil
	case status.Phase == v1alpha1.PhaseAborted:
		return true, errors.New(status.Message)
	default:
		return status.Phase == v1alpha1.PhaseHealthy, nil
	}
}

// stall returns the error for a Rollout that has been stalled for a while, or nil.
func (f *follower) stall(rollout *v1alpha1.Rollout, now time.Time) error {
	if rollout.Status.Phase != v1alpha1.PhaseStalled {
		f.stalledSince = time.Time{}
		return nil
	}
	if f.stalledSince.IsZero() {
		f.stalledSince = now
	}
	if !current(rollout) || now.Sub(f.stalledSince) < stallGrace {
		return nil
	}
	return exitWith(exitStalled, "%s is stalled: %s", rollout.Name, rollout.Status.Message)
}

// awaitsConfig reports whether the template to follow is not known yet. An edit of a ConfigMap changes it only some seconds later.
func (f *follower) awaitsConfig(rollout *v1alpha1.Rollout) bool {
	return f.release == "" && !f.configSettled && config.Concerns(rollout)
}

// settle follows the template as it has been stamped, once it has, unless the user has replaced the template that the command wrote.
func (f *follower) settle(state engine.ConfigState) {
	if state.Settling || state.Blocked {
		return
	}
	f.configSettled = true
	switch {
	case state.Template.Empty():
		f.template = ""
	case f.unstamped == "" || f.unstamped == state.Template.Unstamped().Digest():
		f.template = state.Template.Digest()
	}
}

// follows reports whether the Rollout's current or last release is of the template.
func (f *follower) follows(rollout *v1alpha1.Rollout) bool {
	return rollout.Status.Release != nil && rollout.Status.Release.Template == f.template
}

// reached reports whether a release in progress has got as far as the watch is meant to go.
func (f *follower) reached(rollout *v1alpha1.Rollout, replaced bool) bool {
	switch release := rollout.Status.Release; f.goal {
	case untilGate:
		return control.AtGate(rollout) && !replaced
	case untilStarted:
		// After `sluice retry`, the aborted release of the same template may still be rolling back.
		return release.Unwind == nil && release.Reverses == "" && !rollout.Requests().Abort
	default:
		return false
	}
}

// outcomeOf returns how a release has ended or, if it is being rolled back, how it will end. It is nil for a release that is not on record.
func outcomeOf(rollout *v1alpha1.Rollout, id string) *v1alpha1.LogEntry {
	release := rollout.Status.Release
	if release == nil || release.ID != id {
		return rollout.Status.LastEntry(id, v1alpha1.Action.IsOutcome)
	}
	end := &v1alpha1.LogEntry{Action: v1alpha1.Action(release.Outcome), Revision: release.To.Revision}
	if unwind := release.Unwind; unwind != nil {
		end.Action, end.Reason = v1alpha1.Action(cmp.Or(release.Outcome, unwind.Reason.Outcome())), unwind.Message
	}
	return end
}

// ending returns the error for a release that is over, or nil if it has succeeded.
func ending(rollout *v1alpha1.Rollout, id string) error {
	release, end := rollout.Status.Release, outcomeOf(rollout, id)
	switch {
	case end == nil:
		return fmt.Errorf("%s has no record of release %s; `sluice history %[1]s` shows the last releases", rollout.Name, id)
	case release != nil && release.Reverses != "" && (release.ID == id || v1alpha1.ReleaseID(rollout.UID, release.Number-1) == id):
		return fmt.Errorf("%s was aborted: %s", release.From.Revision, release.Reverses)
	case v1alpha1.Outcome(end.Action) == v1alpha1.OutcomeSucceeded:
		return nil
	case v1alpha1.Outcome(end.Action) == v1alpha1.OutcomeSuperseded:
		return exitWith(exitSuperseded, "%s", control.WithReason(end.Revision+" was superseded", *end))
	default:
		return errors.New(control.WithReason(end.Revision+" was aborted", *end))
	}
}

// current reports whether a Rollout's status describes its spec.
func current(rollout *v1alpha1.Rollout) bool {
	return rollout.Status.ObservedGeneration >= rollout.Generation
}
