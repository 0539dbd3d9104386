package v1alpha1

// Control carries requests about one release. It has no effect on any other.
// +kubebuilder:validation:XValidation:rule="!self.?force.orValue(false) || self.?abort.orValue(false)",message="force applies only together with abort"
type Control struct {
	// Release is the release's ID, from status.release.id, or "none" before the first.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Release string `json:"release"`
	// Pause stops the release at its current weight.
	// +optional
	Pause bool `json:"pause,omitempty"`
	// PromoteStep ends the pause step, or the undecided judge step, with this number, counted from 1, and no other.
	// +kubebuilder:validation:Minimum=1
	// +optional
	PromoteStep int32 `json:"promoteStep,omitempty"`
	// Waive lists the inconclusive checks that the release may continue without.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Waive []Waiver `json:"waive,omitempty"`
	// PromoteFull skips the remaining steps. The release still waits for ready pods and for the proxies.
	// +optional
	PromoteFull bool `json:"promoteFull,omitempty"`
	// Abort sends all traffic back to the stable pods.
	// +optional
	Abort bool `json:"abort,omitempty"`
	// Force deletes an aborted canary's pods without waiting for proxies that do not answer.
	// +optional
	Force bool `json:"force,omitempty"`
	// Retry releases the aborted revision again.
	// +optional
	Retry bool `json:"retry,omitempty"`
	// UndoTo names a revision. If the release after this one is of that revision,
	// and it was once stable and has not been undone since, it runs only the weight steps.
	// +optional
	UndoTo ObjectName `json:"undoTo,omitempty"`
	// Log says who made the last of these requests, when and why. The worker copies it to status.log.
	// An entry with the action Override is itself the request to release its revision despite the ReleasePolicies.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Log []LogEntry `json:"log,omitempty"`
}

// MaxWaivers is the greatest number of checks that can be waived in one release.
const MaxWaivers = 32

// Waiver names a check that a person has waived.
type Waiver struct {
	// Step is the step at which the check blocked the release.
	// +kubebuilder:validation:Minimum=0
	Step int32 `json:"step"`
	// Role says whether the check belongs to that step's analysis or to the one in the background.
	// +kubebuilder:validation:Enum=Step;Background
	Role AnalysisRole `json:"role"`
	// Check is the check's name.
	// +kubebuilder:validation:MaxLength=40
	Check string `json:"check"`
}

// Requests returns what has been asked of the current or last release.
func (r *Rollout) Requests() Control {
	id := "none"
	if r.Status.Release != nil {
		id = r.Status.Release.ID
	}
	if c := r.Spec.Control; c != nil && c.Release == id {
		return *c
	}
	return Control{Release: id}
}
