package judge

import (
	"time"

	"sluice.dev/sluice/api/v1alpha1"
)

// A release without pauses takes about a second for each weight, and would be committed before the tripwire had seen anything.
// So a step that gives the canary a weight waits for its first requests.
const (
	// firstRequests is how many are enough to show a canary that fails them all, and firstLook is how long a step waits for them.
	firstRequests = 5
	firstLook     = 3 * time.Second
	// secondLook is how long it waits while those look bad and are too few for a verdict, or while a busy worker has yet to read them.
	secondLook = 30 * time.Second
	// lookedAfter is how long after its first reading at a confirmed weight the worker has seen most of the first look.
	lookedAfter = 1500 * time.Millisecond
)

// LookTime returns how long after the proxies' confirmation a step should wait for the tripwire, given what that has seen so far.
// The step may be the first to give the canary a weight. A later one does not wait on a Service that has had no request since.
func LookTime(record *v1alpha1.Judgement, first bool) time.Duration {
	switch {
	case record == nil || record.Source == "":
		return 0
	case tripwireLine.exceededBy(record.Errors) || (record.Errors.Canary.Requests < firstRequests && !record.Looked):
		return secondLook
	case record.Errors.Canary.Requests < firstRequests && (first || record.Errors.Stable.Requests > 0):
		return firstLook
	default:
		return 0
	}
}
