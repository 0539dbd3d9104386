package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Stage is where a release stands.
type Stage string

// The values of Stage. The stage table of the release engine has their order.
const (
	// StagePreparing pins the Services and starts the canary.
	StagePreparing Stage = "Preparing"
	// StageConnecting adds the canary to the routes at weight 0.
	StageConnecting Stage = "Connecting"
	// StageJoining puts a shared TrafficRouting's strategy in force for the canary.
	StageJoining Stage = "Joining"
	// StageScaling waits for the pods that the step needs.
	StageScaling Stage = "Scaling"
	// StageShifting waits for the proxies to confirm the step's routing.
	StageShifting Stage = "Shifting"
	// StageAnalysing waits for the step's analysis.
	StageAnalysing Stage = "Analysing"
	// StageJudging waits for the judge's verdict.
	StageJudging Stage = "Judging"
	// StagePausing waits for a time or for promotion.
	StagePausing Stage = "Pausing"
	// StageSuspending takes all traffic off a canary whose pods are to be replaced.
	StageSuspending Stage = "Suspending"
	// StageStopping lets those pods finish their requests, and removes them.
	StageStopping Stage = "Stopping"
	// StageRestarting waits for the canary's new pods.
	StageRestarting Stage = "Restarting"
	// StageReconnecting adds them to the routes at weight 0.
	StageReconnecting Stage = "Reconnecting"
	// StageResuming gives them the traffic that the canary had.
	StageResuming Stage = "Resuming"
	// StageRejudging waits for the judge's verdict on them.
	StageRejudging Stage = "Rejudging"
	// StageRegistering has Services select the old and the new pods, until load balancers have found the new ones healthy.
	StageRegistering Stage = "Registering"
	// StageSwitching points the Services at the new revision.
	StageSwitching Stage = "Switching"
	// StageHandingOver swaps the ReplicaSet that the Deployment owns.
	StageHandingOver Stage = "HandingOver"
	// StageDraining lets the outgoing pods finish their requests.
	StageDraining Stage = "Draining"
	// StageRetiring removes the outgoing pods.
	StageRetiring Stage = "Retiring"
	// StageReturning proves that proxies reach the new pods through the user's Service.
	StageReturning Stage = "Returning"
	// StageRestoring takes the canary Service out of the routes.
	StageRestoring Stage = "Restoring"
	// StageRefilling waits for a stable side that has shrunk to have all its pods again, after an abort.
	StageRefilling Stage = "Refilling"
	// StageCleaningUp removes what is left of the release.
	StageCleaningUp Stage = "CleaningUp"
	// StageFinished is the end, whatever the outcome.
	StageFinished Stage = "Finished"
	// StageWithdrawing takes all traffic off the canary of a release that unwinds.
	StageWithdrawing Stage = "Withdrawing"
)

// Outcome is how a release ended.
type Outcome string

// The values of Outcome.
const (
	OutcomeSucceeded  Outcome = "Succeeded"
	OutcomeAborted    Outcome = "Aborted"
	OutcomeSuperseded Outcome = "Superseded"
	// OutcomeUndone is recorded on a revision that `sluice undo` has replaced.
	OutcomeUndone Outcome = "Undone"
)

// UnwindReason is why a release was turned back.
type UnwindReason string

// The values of UnwindReason.
const (
	UnwindRequested        UnwindReason = "AbortRequested"
	UnwindConfirmTimeout   UnwindReason = "ConfirmTimeout"
	UnwindRejected         UnwindReason = "RouteRejected"
	UnwindAnalysisFailed   UnwindReason = "AnalysisFailed"
	UnwindTripwire         UnwindReason = "Tripwire"
	UnwindJudgedWorse      UnwindReason = "JudgedWorse"
	UnwindJudgeUndecided   UnwindReason = "JudgeUndecided"
	UnwindPodFailed        UnwindReason = "PodFailed"
	UnwindProgressDeadline UnwindReason = "ProgressDeadlineExceeded"
	UnwindStalled          UnwindReason = "StalledTooLong"
	UnwindTemplateChanged  UnwindReason = "TemplateChanged"
	UnwindRemoved          UnwindReason = "RolloutRemoved"
	UnwindWorkloadDeleted  UnwindReason = "WorkloadDeleted"
	UnwindHoldBypassed     UnwindReason = "HoldBypassed"
	UnwindRestored         UnwindReason = "Restored"
	UnwindFleetAborted     UnwindReason = "FleetAborted"
	UnwindJoinedFleet      UnwindReason = "JoinedFleet"
)

// Outcome returns how a release ends that was turned back for this reason.
func (r UnwindReason) Outcome() Outcome {
	if r == UnwindTemplateChanged || r == UnwindRestored || r == UnwindJoinedFleet {
		return OutcomeSuperseded
	}
	return OutcomeAborted
}

// Release is the record of a release, with its position. Every run of its workflow
// starts from here, and moves it with a conditional write.
type Release struct {
	// ID names the release: the start of the Rollout's UID, and Number.
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id"`
	// Number counts this Rollout's releases from 1.
	Number int64 `json:"number"`
	// From is the revision that was stable when the release began.
	From RevisionRef `json:"from"`
	// To is the revision being released.
	To RevisionRef `json:"to"`
	// Template is the digest of the pod template being released.
	Template string `json:"template"`
	// Steps are the Rollout's steps as they were when the first of them began.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Steps []Step `json:"steps,omitempty"`
	// Traffic is the Rollout's traffic as it was when the release began.
	// +optional
	Traffic *Traffic `json:"traffic,omitempty"`
	// Analysis is the Rollout's analysis as it was when the first step began.
	// +optional
	Analysis Analyses `json:"analysis,omitzero"`
	// TrafficRouting is the shared TrafficRouting that Traffic came from, if one did.
	// +optional
	TrafficRouting ObjectName `json:"trafficRouting,omitempty"`
	// Replicas is the workload's replica count when the release began.
	Replicas int32 `json:"replicas"`
	// Stage is where the release stands: Preparing, Connecting, Joining, Scaling,
	// Shifting, Judging, Analysing, Pausing, Suspending, Stopping, Restarting, Reconnecting, Resuming, Rejudging,
	// Registering, Switching, HandingOver, Withdrawing, Draining, Retiring, Refilling,
	// Returning, Restoring, CleaningUp or Finished.
	Stage Stage `json:"stage"`
	// Step is the current step, counted from 1. It is 0 before the first, and one
	// more than the number of steps for the final step to 100%.
	Step int32 `json:"step"`
	// RoutedStep is the last step whose routing has been asked for.
	// +optional
	RoutedStep int32 `json:"routedStep,omitempty"`
	// Joined is true once the shared TrafficRouting's strategy has been asked for.
	// +optional
	Joined bool `json:"joined,omitempty"`
	// Since is when the stage's clock started.
	Since metav1.MicroTime `json:"since"`
	// StoppedAt is when the clock of a timed pause stopped, while the canary lacks pods or traffic.
	// +optional
	StoppedAt *metav1.MicroTime `json:"stoppedAt,omitempty"`
	// RegisteringSince is when a load balancer's time to find new pods healthy began, while the release waits for that.
	// +optional
	RegisteringSince *metav1.MicroTime `json:"registeringSince,omitempty"`
	// RegisteredPods is how many of the canary's pods have had that time.
	// +optional
	RegisteredPods int32 `json:"registeredPods,omitempty"`
	// Overlapped is true once a Service may have selected the old and the new pods together, for such a load balancer.
	// +optional
	Overlapped bool `json:"overlapped,omitempty"`
	// Carried is the traffic that the canary really gets. It is set while either side has too few ready pods for the step's weight.
	// +optional
	Carried *Carried `json:"carried,omitempty"`
	// Shrunk is true once the stable side has had to give up pods, to make room for the canary's.
	// +optional
	Shrunk bool `json:"shrunk,omitempty"`
	// PinLabel is the pod label that the Services are pinned by, while that is not the usual one for the kind of workload.
	// +optional
	PinLabel string `json:"pinLabel,omitempty"`
	// Move is set while some pods of one side make room for the other side's.
	// +optional
	Move *Move `json:"move,omitempty"`
	// Moves counts the moves that have begun.
	// +optional
	Moves int32 `json:"moves,omitempty"`
	// Preflight is the result of trying the release's queries, which happens before any pod starts.
	// +optional
	Preflight *Preflight `json:"preflight,omitempty"`
	// Waived names the checks that a person has waived.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Waived []string `json:"waived,omitempty"`
	// Verdicts are the last verdicts of the judge that the release has acted on, oldest first.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Verdicts []JudgeVerdict `json:"verdicts,omitempty"`
	// Restart is set once the judge has found the canary worse, and its pods are replaced for a second attempt.
	// +optional
	Restart *Restart `json:"restart,omitempty"`
	// The proxies' confirmation or the judge's verdict that ended the previous stage, if one did.
	// +optional
	LastAnswer string `json:"tally,omitempty"`
	// Undo is true for a return to a revision that was once stable.
	// +optional
	Undo bool `json:"undo,omitempty"`
	// Install is true for the release that gives the pods of a new workload their copies of the configuration. It runs no steps.
	// +optional
	Install bool `json:"install,omitempty"`
	// Reverses is set on an undo that Sluice has started by itself, and says why. The workload keeps
	// its template, which then counts as aborted.
	// +optional
	Reverses string `json:"reverses,omitempty"`
	// FleetRelease is the number of the Fleet's release that has ordered this one, if one has.
	// +optional
	FleetRelease int64 `json:"fleetRelease,omitempty"`
	// Version is the version that it has granted or, for a revert, that it takes back.
	// +optional
	Version string `json:"version,omitempty"`
	// Witnessed is true when old pods keep running after the release, to drain or on standby. Sluice then
	// probes through a temporary Service to check that the proxies know the new endpoints.
	// +optional
	Witnessed bool `json:"witnessed,omitempty"`
	// Routed is true once the canary may have appeared in a route.
	// +optional
	Routed bool `json:"routed,omitempty"`
	// Committed is true once the canary has all the traffic, and the release can no longer be aborted.
	// +optional
	Committed bool `json:"committed,omitempty"`
	// Unwind is set once the release is being rolled back, and says why.
	// +optional
	Unwind *Unwind `json:"unwind,omitempty"`
	// Outcome is Succeeded, Aborted or Superseded, once the release has finished.
	// +optional
	Outcome Outcome `json:"outcome,omitempty"`
	// StartedAt is when the release began.
	StartedAt metav1.Time `json:"startedAt"`
}

// Carried is the traffic that the ready pods can carry.
type Carried struct {
	// Weight is the canary's percentage of the requests.
	Weight int32 `json:"weight"`
	// Mirror is the percentage of requests of which it gets a copy.
	// +optional
	Mirror int32 `json:"mirror,omitempty"`
	// NoCanaryPod is true while the stable pods answer the matching requests too.
	// +optional
	NoCanaryPod bool `json:"noCanaryPod,omitempty"`
}

// Preflight is the trial of a release's Prometheus queries.
type Preflight struct {
	// Digest identifies the templates that are tried.
	Digest string `json:"digest"`
	// At is when they were last tried.
	// +optional
	At *metav1.Time `json:"at,omitempty"`
	// Failure says which query failed then, if one did.
	// +optional
	Failure string `json:"failure,omitempty"`
	// Refused is true if the source rejected that query, and false if it did not answer.
	// +optional
	Refused bool `json:"refused,omitempty"`
}

// Unwind says why a release was turned back.
type Unwind struct {
	// Reason is AbortRequested, ConfirmTimeout, RouteRejected, AnalysisFailed, Tripwire, JudgedWorse, JudgeUndecided, PodFailed,
	// ProgressDeadlineExceeded, StalledTooLong, TemplateChanged, RolloutRemoved, WorkloadDeleted, HoldBypassed, Restored, FleetAborted or JoinedFleet.
	Reason UnwindReason `json:"reason"`
	// Message is the reason in words.
	Message string `json:"message"`
}

// Active reports whether there is a release and it has not finished.
func (r *Release) Active() bool { return r != nil && r.Stage != StageFinished }
