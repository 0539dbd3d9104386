package v1alpha1

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Action is what a log entry records: a request, or the outcome of a release.
// +kubebuilder:validation:Enum=Pause;Resume;Promote;PromoteFull;Waive;Abort;ForceAbort;Cancel;Retry;Undo;Override;Approve;EndBake;Skip;Revert;Succeeded;Aborted;Superseded;Reverted;Halted
type Action string

// The actions that people request. The others are the values of Outcome.
const (
	ActionPause       Action = "Pause"
	ActionResume      Action = "Resume"
	ActionPromote     Action = "Promote"
	ActionPromoteFull Action = "PromoteFull"
	ActionWaive       Action = "Waive"
	ActionAbort       Action = "Abort"
	ActionForceAbort  Action = "ForceAbort"
	// ActionCancel is an abort that was requested by cancelling the release's workflow in Temporal.
	ActionCancel Action = "Cancel"
	ActionRetry  Action = "Retry"
	ActionUndo   Action = "Undo"
	// ActionOverride lets a release start despite the ReleasePolicies.
	ActionOverride Action = "Override"
	// These four are requested only of a Fleet.
	ActionApprove Action = "Approve"
	ActionEndBake Action = "EndBake"
	ActionSkip    Action = "Skip"
	ActionRevert  Action = "Revert"
)

// IsOutcome reports whether the action is the end of a release, and not a request.
func (a Action) IsOutcome() bool {
	return slices.Contains([]Outcome{OutcomeSucceeded, OutcomeAborted, OutcomeSuperseded, OutcomeReverted, OutcomeHalted}, Outcome(a))
}

// Aborts reports whether the action is a request to abort.
func (a Action) Aborts() bool { return a == ActionAbort || a == ActionForceAbort || a == ActionCancel }

// The limits of logs.
const (
	// MaxRequestLog is the number of entries that a spec keeps.
	MaxRequestLog = 16
	// MaxStatusLog is the number of entries that a status keeps.
	MaxStatusLog = 40
	// MaxReason is the greatest number of characters in a reason.
	MaxReason = 500
)

// LogEntry says who did what to a release, when and why.
type LogEntry struct {
	// Action is what was requested, or how the release ended.
	Action Action `json:"action"`
	// Release is the ID of the release that was current at the time. It ends in 0 before the first release.
	// +kubebuilder:validation:MaxLength=64
	Release string `json:"release"`
	// Revision is the revision that was being released. For an undo it is the revision to go back to, and for a Fleet it is the version.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Revision string `json:"revision,omitempty"`
	// Step is the step that was promoted, or at which a check was waived. For a Fleet it is the wave.
	// +optional
	Step int32 `json:"step,omitempty"`
	// Check is the name of the check that was waived.
	// +kubebuilder:validation:MaxLength=40
	// +optional
	Check string `json:"check,omitempty"`
	// Member is the cluster or the member of a Fleet that was skipped.
	// +kubebuilder:validation:MaxLength=350
	// +optional
	Member string `json:"member,omitempty"`
	// By is the name under which the API server knows the user. An admission policy refuses any other name.
	// It is empty for the outcome of a release, and for a request that was made by editing spec.control directly.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	By string `json:"by,omitempty"`
	// Unverified is true in status if no admission policy was installed to check that name.
	// +optional
	Unverified bool `json:"unverified,omitempty"`
	// Reason is the text that was given with --reason, or the cause of a rollback.
	// +kubebuilder:validation:MaxLength=500
	// +optional
	Reason string `json:"reason,omitempty"`
	// At is when it happened, in UTC and with six decimal places, such as 2030-01-31T23:59:59.000000Z.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`\.[0-9]{6}Z$`
	At metav1.MicroTime `json:"at"`
}

// ReleaseID returns the ID of a release from its number and the UID of its Rollout.
func ReleaseID(owner types.UID, number int64) string { return fmt.Sprintf("%.8s-%d", owner, number) }

// LastEntry returns the newest entry of the log about a release that has a matching action, or nil.
func (s *RolloutStatus) LastEntry(release string, matches func(Action) bool) *LogEntry {
	for i, entry := range slices.Backward(s.Log) {
		if entry.Release == release && matches(entry.Action) {
			return &s.Log[i]
		}
	}
	return nil
}
