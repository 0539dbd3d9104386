package rollout

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/control"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/release"
	"sluice.dev/sluice/internal/plan/state"
)

// logRequests copies the requests that are new in spec.control into the status log.
func logRequests(s *state.State) {
	status, asked := &s.Status, s.Rollout.Requests()
	seen := v1alpha1.Control{Release: asked.Release}
	if status.ObservedControl != nil && status.ObservedControl.Release == asked.Release {
		seen = *status.ObservedControl
	}
	if state.Equal(seen, asked) {
		return
	}
	status.ObservedControl = asked.DeepCopy()
	id := control.LogID(s.Rollout)
	requests := list.Filter(asked.Log, func(e v1alpha1.LogEntry) bool {
		return e.Release == id && !e.Action.IsOutcome() && !slices.ContainsFunc(seen.Log, func(old v1alpha1.LogEntry) bool { return state.Equal(old, e) })
	})
	// A status with no phaseSince is from a version that kept no log. Its requests were made at some unknown time before.
	if status.PhaseSince != nil {
		requests = append(requests, unsigned(control.Requested(seen, asked), requests)...)
	}
	for _, request := range requests {
		status.Log = control.Append(status.Log, v1alpha1.MaxStatusLog, checked(s, request, id))
	}
}

// unsigned returns the requests that no log entry accounts for, because somebody has edited spec.control directly.
func unsigned(requests, signed []v1alpha1.LogEntry) []v1alpha1.LogEntry {
	return list.Filter(requests, func(r v1alpha1.LogEntry) bool {
		return !slices.ContainsFunc(signed, func(e v1alpha1.LogEntry) bool {
			return (e.Action == r.Action || (e.Action.Aborts() && r.Action.Aborts())) && e.Step == r.Step && e.Check == r.Check
		})
	})
}

// checked replaces the parts of a request that the worker knows better than the client, whose clock may be wrong too.
func checked(s *state.State, request v1alpha1.LogEntry, id string) v1alpha1.LogEntry {
	status, release := &s.Status, s.Status.Release
	request.Release, request.Unverified = id, request.By != "" && (status.Hold == nil || !status.Hold.Enforced)
	if request.Action != v1alpha1.ActionUndo && request.Action != v1alpha1.ActionOverride {
		request.Revision = status.AbortedRevision
		if release != nil && (release.Active() || request.Revision == "") {
			request.Revision = release.To.Revision
		}
	}
	if request.At.IsZero() || request.At.After(s.Now) || (release != nil && request.At.Time.Before(release.StartedAt.Time)) {
		request.At = metav1.NewMicroTime(s.Now)
	}
	return request
}

// logOutcome adds the end of a release to the status log, in the write that ends it.
func logOutcome(s *state.State) {
	if s.Rollout.Status.Release.Active() && !s.Status.Release.Active() {
		s.Status.Log = control.Append(s.Status.Log, v1alpha1.MaxStatusLog, release.OutcomeEntry(s))
	}
}
