package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AnalysisRef names an AnalysisTemplate in the same namespace, and gives its arguments.
type AnalysisRef struct {
	// Template is its name.
	Template ObjectName `json:"template"`
	// Args are values for its arguments.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	Args map[string]ArgumentValue `json:"args,omitempty"`
}

// Analyses are those that are not steps.
type Analyses struct {
	// Background runs for as long as the canary has traffic. The release is not committed before it has passed.
	// +optional
	Background *AnalysisRef `json:"background,omitempty"`
	// AfterPromotion runs until it has passed or the standby has ended. A failure undoes the release.
	// +optional
	AfterPromotion *AnalysisRef `json:"afterPromotion,omitempty"`
}

// AnalysisRole says when an analysis runs.
type AnalysisRole string

// The values of AnalysisRole.
const (
	RoleStep           AnalysisRole = "Step"
	RoleBackground     AnalysisRole = "Background"
	RoleAfterPromotion AnalysisRole = "AfterPromotion"
)

// Verdict is the outcome of a measurement, or where an analysis stands.
type Verdict string

// The values of Verdict. A measurement has one of the first four.
const (
	VerdictPassed  Verdict = "Passed"
	VerdictFailed  Verdict = "Failed"
	VerdictNoData  Verdict = "NoData"
	VerdictError   Verdict = "Error"
	VerdictRunning Verdict = "Running"
)

// AnalysisRun is the record of one analysis.
type AnalysisRun struct {
	AnalysisRef `json:",inline"`

	// Role is Step, Background or AfterPromotion.
	Role AnalysisRole `json:"role"`
	// Release is the ID of the release that it judges.
	Release string `json:"release"`
	// Step is the number of the step, if it is one.
	// +optional
	Step int32 `json:"step,omitempty"`
	// Since is when its clock started. It is absent while nothing is to be measured.
	// +optional
	Since *metav1.MicroTime `json:"since,omitempty"`
	// Verdict is Running, Passed or Failed; or NoData or Error while it holds the release.
	Verdict Verdict `json:"verdict"`
	// Message is the verdict in words.
	// +optional
	Message string `json:"message,omitempty"`
	// Checks holds each check's count and last measurements.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Checks []CheckStatus `json:"checks,omitempty"`
}

// CheckStatus is the record of one check.
type CheckStatus struct {
	// Name is the check's name.
	Name string `json:"name"`
	// Taken counts all measurements.
	Taken int32 `json:"taken"`
	// Passed counts those that passed.
	Passed int32 `json:"passed"`
	// Failed counts those that failed.
	Failed int32 `json:"failed"`
	// Held counts the last ones in a row that did neither.
	// +optional
	Held int32 `json:"held,omitempty"`
	// HeldSince is when the first of those was taken, or when the canary first lost its pods since the last measurement.
	// +optional
	HeldSince *metav1.MicroTime `json:"heldSince,omitempty"`
	// Waived is true once a person has let the release go on without this check's answer.
	// +optional
	Waived bool `json:"waived,omitempty"`
	// Measurements are the last five, oldest first.
	// +kubebuilder:validation:MaxItems=5
	// +listType=atomic
	// +optional
	Measurements []Measurement `json:"measurements,omitempty"`
}

// Measurement is one answer of a source.
type Measurement struct {
	// At is when it was taken.
	At metav1.MicroTime `json:"at"`
	// Verdict is Passed, Failed, NoData or Error.
	Verdict Verdict `json:"verdict"`
	// Message gives the number, or says what was wrong.
	Message string `json:"message"`
}

// Analysis returns the run in a role, or nil.
func (s *RolloutStatus) Analysis(role AnalysisRole) *AnalysisRun {
	for i := range s.Analyses {
		if s.Analyses[i].Role == role {
			return &s.Analyses[i]
		}
	}
	return nil
}
