package v1alpha1

// Position is where a release stands, as one value. Release stores it in several fields, which only this file reads and writes together.
//
// +kubebuilder:object:generate=false
type Position struct {
	Course Course
	Stage  Stage
	// Step is the current step, and RoutedStep the last one whose routing has been asked for.
	Step, RoutedStep int32
	Exposure         Exposure
}

// Course is which way a release is going.
type Course int

// The values of Course.
const (
	// AtRest: no release is under way.
	AtRest Course = iota
	// Stepping: it is on its way to 100%, and can be aborted.
	Stepping
	// Promoting: it has been committed, and only goes forward.
	Promoting
	// Aborting: it has been turned back before the commit.
	Aborting
	// Abandoning: it has been turned back after the commit, because the workload has gone or rolls by itself.
	Abandoning
)

// Exposure is how far the canary has got into the routes. It never goes down during a release.
type Exposure int

// The values of Exposure.
const (
	// Unrouted: no route has heard of the canary.
	Unrouted Exposure = iota
	// Connected: it may be in a route.
	Connected
	// Joined: it has also been given a shared TrafficRouting's strategy.
	Joined
)

// Position returns where a release stands. It is AtRest for one that is nil or has finished.
func (r *Release) Position() Position {
	if !r.Active() {
		return Position{Stage: StageFinished}
	}
	at := Position{Course: Stepping, Stage: r.Stage, Step: r.Step, RoutedStep: r.RoutedStep}
	switch {
	case r.Unwind != nil && r.Committed:
		at.Course = Abandoning
	case r.Unwind != nil:
		at.Course = Aborting
	case r.Committed:
		at.Course = Promoting
	}
	switch {
	case r.Joined:
		at.Exposure = Joined
	case r.Routed:
		at.Exposure = Connected
	}
	return at
}

// MoveTo stores a position. To turn a release back, set Unwind, which says why.
func (r *Release) MoveTo(at Position) {
	r.Stage, r.Step, r.RoutedStep = at.Stage, at.Step, at.RoutedStep
	r.Routed, r.Joined, r.Committed = at.Routed(), at.Exposure == Joined, at.Committed()
}

// Active reports whether a release is under way.
func (p Position) Active() bool { return p.Course != AtRest }

// Forward reports whether a release is under way and has not been turned back.
func (p Position) Forward() bool { return p.Course == Stepping || p.Course == Promoting }

// Unwinding reports whether a release is under way and has been turned back.
func (p Position) Unwinding() bool { return p.Course == Aborting || p.Course == Abandoning }

// Committed reports whether a release is past the point at which it could be aborted.
func (p Position) Committed() bool { return p.Course == Promoting || p.Course == Abandoning }

// Routed reports whether the canary may be in a route.
func (p Position) Routed() bool { return p.Exposure != Unrouted }

// BeforeSteps reports whether a release is on its way to its first step, and has asked for no traffic yet.
func (p Position) BeforeSteps() bool {
	return p.Course == Stepping && p.Step == 0 && p.Exposure != Joined
}

// Restarting reports whether a release is in the middle of replacing the canary's pods, or of judging the new ones.
func (p Position) Restarting() bool {
	return p.Suspended() || p.Stage == StageResuming || p.Stage == StageRejudging
}

// Suspended reports whether the canary is to get no requests, while its pods are replaced.
func (p Position) Suspended() bool {
	return p.Stage == StageSuspending || p.Stage == StageStopping || p.Stage == StageRestarting || p.Stage == StageReconnecting
}

// CleaningUp reports whether all that is left of a release is to remove what it has made.
func (p Position) CleaningUp() bool { return p.Stage == StageCleaningUp }

// StepAt returns a release's step by its number. The one after the last is the move to 100%.
func StepAt(steps []Step, number int32) Step {
	if int(number) > len(steps) {
		return Step{Weight: new(int32(100))}
	}
	return steps[number-1]
}
