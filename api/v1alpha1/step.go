package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// MaxSteps is the greatest number of steps in a release.
const MaxSteps = 100

// Step is one step of a release.
// +kubebuilder:validation:XValidation:rule="(has(self.weight) || has(self.match) || has(self.requestHeaderModifier) ? 1 : 0) + (has(self.mirror) ? 1 : 0) + (has(self.replicas) ? 1 : 0) + (has(self.pause) ? 1 : 0) + (has(self.analysis) ? 1 : 0) + (has(self.judge) ? 1 : 0) == 1",message="a step takes exactly one of weight, match, mirror, replicas, judge, analysis and pause, except that weight, match and requestHeaderModifier go together; write `pause: {}` to wait for promotion, and `judge: {}` for the judge"
type Step struct {
	// Weight is the percentage of requests that the canary gets. The canary is
	// scaled for it first, and the step ends when every proxy has confirmed it.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	Weight *int32 `json:"weight,omitempty"`
	// Match sends a request to the canary, whatever the weight, if any entry fits it.
	// It lasts until another match replaces it; an empty list ends it.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Match []Match `json:"match,omitzero"`
	// RequestHeaderModifier changes the headers of the requests that the canary gets. It lasts until
	// another replaces it, or until the final step to 100%.
	// +optional
	RequestHeaderModifier *HeaderModifier `json:"requestHeaderModifier,omitempty"`
	// Mirror sends the canary copies of requests, whose answers are dropped. It lasts
	// until the next step that changes the routes.
	// +optional
	Mirror *Mirror `json:"mirror,omitempty"`
	// Replicas scales the canary before it gets traffic. It is a count, or a percentage of
	// the workload's replicas. The canary never has more pods than that, or than fit beside the stable pods.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? (self >= 0 && self <= 1000000) : (self == '100%' || (size(self) <= 3 && self.endsWith('%')))",message="must be a count from 0 to 1000000, or a percentage from 0% to 100%"
	// +kubebuilder:validation:Pattern=`^(0|[1-9][0-9]*)%$`
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Replicas *intstr.IntOrString `json:"replicas,omitempty"`
	// Judge compares the canary's errors and latency with the stable side's, and ends as soon as the evidence is enough.
	// Write it as `judge: {}`, after a weight from 1 to 99.
	// +optional
	Judge *JudgeStep `json:"judge,omitempty"`
	// Analysis runs checks once the proxies have confirmed the earlier steps. A failure aborts the release.
	// +optional
	Analysis *AnalysisRef `json:"analysis,omitempty"`
	// Pause waits for a time, or for `sluice promote`.
	// +optional
	Pause *Pause `json:"pause,omitempty"`
}

// Routes reports whether the step changes which requests reach the canary, or how.
func (s Step) Routes() bool { return s.Replicas == nil && !s.Waits() }

// Waits reports whether the step leaves the canary's pods and traffic as they are.
func (s Step) Waits() bool { return s.Pause != nil || s.Analysis != nil || s.Judge != nil }

// Mirror says how many requests are copied to the canary.
type Mirror struct {
	// Percent is the percentage of requests to copy. The canary is scaled for it first.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +kubebuilder:default=100
	// +optional
	Percent int32 `json:"percent"`
}

// Pause is a wait between steps.
type Pause struct {
	// Duration is how long the canary must have had its traffic. Without it, the release waits for `sluice promote`.
	// +optional
	Duration Duration `json:"duration,omitempty"`
}
