package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AnalysisRef names an AnalysisTemplate in the same namespace, and gives its arguments.
type AnalysisRef struct {
	// Template is the name of the AnalysisTemplate.
	Template ObjectName `json:"template"`
	// Args are the values of the template's arguments, by name.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	Args map[string]ArgumentValue `json:"args,omitempty"`
}

// Analyses are the analyses that run outside the steps.
type Analyses struct {
	// Background is an analysis that runs for as long as the canary has traffic. It must pass before the release is committed.
	// +optional
	Background *AnalysisRef `json:"background,omitempty"`
	// AfterPromotion is an analysis that starts when the release ends, and runs until it has passed or the standby has ended.
	// If it fails, the release is undone.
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

// Verdict is the outcome of a measurement, or the state of an analysis.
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
	// Release is the ID of the release that the analysis belongs to.
	Release string `json:"release"`
	// Step is the number of the step, if the analysis is a step.
	// +optional
	Step int32 `json:"step,omitempty"`
	// Since is when measuring started or last resumed. It is absent while the analysis is not being measured.
	// +optional
	Since *metav1.MicroTime `json:"since,omitempty"`
	// Verdict is Running, Passed or Failed. While a check is inconclusive, it is NoData or Error.
	Verdict Verdict `json:"verdict"`
	// Message explains the verdict.
	// +optional
	Message string `json:"message,omitempty"`
	// Checks has the counts and the latest measurements of each check.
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
	// Passed counts the measurements that passed.
	Passed int32 `json:"passed"`
	// Failed counts the measurements that failed.
	Failed int32 `json:"failed"`
	// Held counts the latest measurements in a row that were inconclusive.
	// +optional
	Held int32 `json:"held,omitempty"`
	// HeldSince is when the check's holdTimeout began to run: at the first of those inconclusive measurements, or when
	// the canary first lost all its ready pods after the last measurement.
	// +optional
	HeldSince *metav1.MicroTime `json:"heldSince,omitempty"`
	// Waived is true once a person has let the release continue without this check's result.
	// +optional
	Waived bool `json:"waived,omitempty"`
	// Measurements are the last five, oldest first.
	// +kubebuilder:validation:MaxItems=5
	// +listType=atomic
	// +optional
	Measurements []Measurement `json:"measurements,omitempty"`
}

// Measurement is the result of running a check once.
type Measurement struct {
	// At is when the measurement was taken.
	At metav1.MicroTime `json:"at"`
	// Verdict is Passed, Failed, NoData or Error.
	Verdict Verdict `json:"verdict"`
	// Message gives the measured value and its limit, or says what went wrong.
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
