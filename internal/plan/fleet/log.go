package fleet

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/state"
)

// followRequests logs the requests that are new in spec.control, and copies those into the release that the orders depend on.
func (p *planner) followRequests() {
	status, release, asked := &p.status, p.status.Release, p.fleet.Requests()
	if release == nil {
		return
	}
	if release.Forward() {
		release.Paused = ptr.Deref(asked.Pause, release.Paused)
		if len(asked.Promote) > 0 {
			release.Promoted = asked.Promote
		}
	}
	for _, target := range asked.Skip {
		if release.Active() && !slices.Contains(release.Skipped, target) && len(release.Skipped) < v1alpha1.MaxSkips {
			release.Skipped = append(release.Skipped, target)
		}
	}
	seen := v1alpha1.FleetControl{Release: asked.Release}
	if status.ObservedControl != nil && status.ObservedControl.Release == asked.Release {
		seen = *status.ObservedControl
	}
	if state.Equal(seen, asked) {
		return
	}
	status.ObservedControl = asked.DeepCopy()
	entries := list.Filter(asked.Log, func(e v1alpha1.LogEntry) bool {
		return e.Release == release.ID && !e.Action.IsOutcome() && !slices.ContainsFunc(seen.Log, func(old v1alpha1.LogEntry) bool { return state.Equal(old, e) })
	})
	// Somebody may have edited spec.control directly.
	for _, request := range requested(seen, asked) {
		if !slices.ContainsFunc(entries, func(e v1alpha1.LogEntry) bool {
			return (e.Action == request.Action || (e.Action.Aborts() && request.Action.Aborts())) && e.Member == request.Member
		}) {
			entries = append(entries, request)
		}
	}
	for _, entry := range entries {
		entry.Release, entry.Revision = release.ID, release.Version
		if entry.Action == v1alpha1.ActionRetry {
			entry.Revision = release.RetryVersion()
		}
		// The client's clock may be wrong.
		if entry.At.After(p.now) || entry.At.Time.Before(release.StartedAt.Time) {
			entry.At = metav1.NewMicroTime(p.now.Truncate(time.Microsecond))
		}
		status.Log = control.Append(status.Log, v1alpha1.MaxStatusLog, entry)
	}
}

// requested returns the requests that lead from one spec.control of a release to another, without who made them.
func requested(was, is v1alpha1.FleetControl) (requests []v1alpha1.LogEntry) {
	add := func(happened bool, entry v1alpha1.LogEntry) {
		if happened {
			requests = append(requests, entry)
		}
	}
	if is.Pause != nil && !ptr.Equal(is.Pause, was.Pause) {
		add(*is.Pause, v1alpha1.LogEntry{Action: v1alpha1.ActionPause})
		add(!*is.Pause, v1alpha1.LogEntry{Action: v1alpha1.ActionResume})
	}
	add(is.ApproveWave != 0 && is.ApproveWave != was.ApproveWave, v1alpha1.LogEntry{Action: v1alpha1.ActionApprove, Step: is.ApproveWave})
	add(is.EndBake != 0 && is.EndBake != was.EndBake, v1alpha1.LogEntry{Action: v1alpha1.ActionEndBake, Step: is.EndBake})
	add(len(is.Promote) > 0 && !slices.Equal(is.Promote, was.Promote), v1alpha1.LogEntry{Action: v1alpha1.ActionPromote})
	add(is.PromoteFull && !was.PromoteFull, v1alpha1.LogEntry{Action: v1alpha1.ActionPromoteFull})
	for _, target := range is.Skip {
		add(!slices.Contains(was.Skip, target), v1alpha1.LogEntry{Action: v1alpha1.ActionSkip, Member: target})
	}
	add(is.Abort && !was.Abort, v1alpha1.LogEntry{Action: v1alpha1.ActionAbort})
	add(is.Revert && !was.Revert, v1alpha1.LogEntry{Action: v1alpha1.ActionRevert})
	add(is.Retry && !was.Retry, v1alpha1.LogEntry{Action: v1alpha1.ActionRetry})
	return requests
}

// What puts the action of an entry in a Fleet's log in words that can follow control.Who.
func What(e v1alpha1.LogEntry) string {
	version := "version " + e.Revision
	switch e.Action {
	case v1alpha1.ActionApprove:
		return fmt.Sprintf("approved %s for wave %d", version, e.Step)
	case v1alpha1.ActionEndBake:
		return fmt.Sprintf("ended the bake of %s in wave %d", version, e.Step)
	case v1alpha1.ActionPromote:
		return "promoted the members that waited with " + version
	case v1alpha1.ActionPromoteFull:
		return "skipped the bakes and approvals of " + version
	case v1alpha1.ActionSkip:
		return fmt.Sprintf("skipped %s for %s", e.Member, version)
	case v1alpha1.ActionRevert:
		return "requested a revert of " + version
	case v1alpha1.Action(v1alpha1.OutcomeReverted):
		return "reverted " + version
	case v1alpha1.Action(v1alpha1.OutcomeHalted):
		return "halted " + version
	default:
		e.Revision = version
		return control.What(e)
	}
}
