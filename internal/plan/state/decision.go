package state

import (
	"fmt"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/write"
)

// Decision is what a planner wants done, apart from its changes to the status.
type Decision struct {
	// Writes are independent of each other. After making them, decide again.
	Writes []write.Request
	// Fences are made first, in order. They defeat older writes that nothing else would, and may be refused.
	Fences []write.Request
	// Events are to be recorded when the status has been stored.
	Events []write.Event
	Report Report
	// Live is what must have been read from the API server for the status to be stored.
	Live Live
	// WakeAt is when the same snapshot would give another decision, if ever.
	WakeAt time.Time
}

// Live is a set of objects that must come from the API server and not from the cache. A stale
// object makes a write to it fail, but nothing protects a gate that has merely looked at one.
type Live uint8

// The members of Live. It is empty for a decision that leaves the release as it is.
const (
	// LiveRollout is the Rollout alone, which the conditional write of its status checks anyway.
	LiveRollout Live = 1 << iota
	// LiveCanary is the workload and the canary's pod set.
	LiveCanary
	// LiveRoutes is the workload, the TrafficRouting and the routes.
	LiveRoutes
	// LiveEverything is all that Sluice writes to.
	LiveEverything = ^Live(0)
)

// Report is what status says.
type Report struct {
	Phase v1alpha1.Phase
	// Reason is the cause in one word, for the conditions.
	Reason, Message string
}

// Reportf returns a report.
func Reportf(phase v1alpha1.Phase, reason, format string, args ...any) Report {
	return Report{phase, reason, fmt.Sprintf(format, args...)}
}

// Stalled returns the report of a problem.
func Stalled(problem *stall.Problem) Report {
	return Report{v1alpha1.PhaseStalled, problem.Reason, problem.Message}
}

// Announce returns a normal event about the Rollout.
func (s *State) Announce(reason, format string, args ...any) []write.Event {
	return []write.Event{write.Normal(write.Rollout, s.Rollout, reason, format, args...)}
}

// Warn returns a warning about the Rollout.
func (s *State) Warn(reason, format string, args ...any) []write.Event {
	return []write.Event{write.Warning(write.Rollout, s.Rollout, reason, format, args...)}
}

// Earliest returns the first of some moments that is still to come. It is zero if none is.
func (s *State) Earliest(moments ...time.Time) (first time.Time) {
	for _, moment := range moments {
		if !s.Reached(moment) && (first.IsZero() || moment.Before(first)) {
			first = moment
		}
	}
	return first
}

// Equal compares API objects as Kubernetes does. Most are equal field by field, which is much quicker to find out.
func Equal[T any](a, b T) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }

// RoundUp returns a moment in the whole seconds that status stores.
func RoundUp(moment time.Time) metav1.Time {
	return metav1.NewTime(moment.Add(time.Second - 1).Truncate(time.Second))
}
