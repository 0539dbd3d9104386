package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AnalysisTemplate is a set of checks that a release must pass. A change applies at once.
//
// Addresses, queries, headers and bodies may hold variables, such as {{canary.service}}
// or {{args.NAME}}. Each is escaped for where it stands.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Checks",type=string,JSONPath=`.spec.checks[*].name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AnalysisTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the arguments and the checks.
	Spec AnalysisTemplateSpec `json:"spec"`
}

// AnalysisTemplateSpec holds arguments and checks.
type AnalysisTemplateSpec struct {
	// Args are what a Rollout may pass in.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	Args []Argument `json:"args,omitempty"`
	// Checks run side by side. The analysis passes when all have, and fails when one does.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	Checks []Check `json:"checks"`
}

// Argument is a value that a Rollout may pass in.
type Argument struct {
	// Name is its name.
	// +kubebuilder:validation:Pattern=`^[a-zA-Z][a-zA-Z0-9_]{0,62}$`
	Name string `json:"name"`
	// Default is its value if the Rollout gives none. Without one, the Rollout must.
	// +optional
	Default *ArgumentValue `json:"default,omitempty"`
}

// ArgumentValue is the value of an argument. It is shown in status, so it must be no secret.
// +kubebuilder:validation:MaxLength=1024
type ArgumentValue string

// Treatment is what a measurement that has neither passed nor failed counts as.
// +kubebuilder:validation:Enum=Hold;Fail;Pass
type Treatment string

// The values of Treatment.
const (
	TreatHold Treatment = "Hold"
	TreatFail Treatment = "Fail"
	TreatPass Treatment = "Pass"
)

// Check is one thing to measure, and what passes.
// +kubebuilder:validation:XValidation:rule="(has(self.prometheus) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.job) ? 1 : 0) == 1",message="a check takes exactly one of prometheus, http and job"
// +kubebuilder:validation:XValidation:rule="(has(self.min) || has(self.max) || has(self.compare)) == (has(self.prometheus) || self.?http.?value.hasValue())",message="min, max and compare judge a number: a prometheus check or http.value needs one of them, and other checks take none"
// +kubebuilder:validation:XValidation:rule="!has(self.compare) || !(has(self.min) || has(self.max))",message="give either thresholds or compare; write two checks for both"
// +kubebuilder:validation:XValidation:rule="!has(self.min) || !has(self.max) || self.min <= self.max",message="min must not be above max"
type Check struct {
	// Name is its name in status.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$`
	Name string `json:"name"`
	// Interval is the time between measurements, and before the first. It is at least 1s.
	// +kubebuilder:default="1m"
	// +optional
	Interval Duration `json:"interval,omitempty"`
	// Delay, if set, is the time before the first measurement.
	// +optional
	Delay Duration `json:"delay,omitempty"`
	// Count is how many measurements must pass.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=1
	// +optional
	Count int32 `json:"count,omitempty"`
	// FailureLimit is how many may fail. One more fails the analysis.
	// +kubebuilder:validation:Minimum=0
	// +optional
	FailureLimit int32 `json:"failureLimit,omitempty"`
	// OnNoData is what an empty answer, NaN or infinity counts as. Hold keeps the release where it is, and measures again.
	// +kubebuilder:default=Hold
	// +optional
	OnNoData Treatment `json:"onNoData,omitempty"`
	// OnError is what it counts as when the source fails or does not answer.
	// +kubebuilder:default=Hold
	// +optional
	OnError Treatment `json:"onError,omitempty"`
	// HoldTimeout is how long the check may hold a release before that is aborted: 10m by default.
	// +optional
	HoldTimeout Duration `json:"holdTimeout,omitempty"`
	// Timeout is how long a source may take: 10s by default and 1m at most, or for a Job 10m by default.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// Prometheus runs a query.
	// +optional
	Prometheus *PrometheusCheck `json:"prometheus,omitempty"`
	// HTTP makes a request.
	// +optional
	HTTP *HTTPCheck `json:"http,omitempty"`
	// Job is the spec of a Job, which passes if it completes. The variables are in its
	// environment, as SLUICE_CANARY_SERVICE and so on. The worker needs --analysis-jobs.
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Job *runtime.RawExtension `json:"job,omitempty"`

	// Min is the lowest number that passes.
	// +optional
	Min *float64 `json:"min,omitempty"`
	// Max is the highest number that passes.
	// +optional
	Max *float64 `json:"max,omitempty"`
	// Compare measures both sides, with {{side.service}}, {{side.revision}} and {{side.hash}} standing for each in turn.
	// +optional
	Compare *Comparison `json:"compare,omitempty"`
}

// Comparison says how much worse than the stable side the canary may be.
type Comparison struct {
	// Worse is Higher, as for errors and latency, or Lower.
	// +kubebuilder:validation:Enum=Higher;Lower
	Worse string `json:"worse"`
	// Percent is the part of the stable side's number by which the canary's may be worse.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Percent float64 `json:"percent,omitempty"`
	// Margin is an amount by which it may be worse beyond that.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Margin float64 `json:"margin,omitempty"`
}

// Access is how to be let in by a source. Its Secrets are in the template's namespace.
// +kubebuilder:validation:XValidation:rule="!has(self.bearerToken) || !has(self.basicAuth)",message="give either bearerToken or basicAuth"
type Access struct {
	// BearerToken is sent in the Authorization header.
	// +optional
	BearerToken *SecretKeyRef `json:"bearerToken,omitempty"`
	// BasicAuth is sent in the Authorization header.
	// +optional
	BasicAuth *BasicAuth `json:"basicAuth,omitempty"`
	// Headers are sent too.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Headers []Header `json:"headers,omitempty"`
	// TLS says how to check the source's certificate.
	// +optional
	TLS *ClientTLS `json:"tls,omitempty"`
}

// BasicAuth is a user's name and password.
type BasicAuth struct {
	// Username is the user's name.
	// +kubebuilder:validation:MaxLength=256
	Username string `json:"username"`
	// Password is the user's password.
	Password SecretKeyRef `json:"password"`
}

// Header is a request header.
// +kubebuilder:validation:XValidation:rule="has(self.value) != has(self.secret)",message="give either value or secret"
type Header struct {
	// Name is its name.
	Name Token `json:"name"`
	// Value is its value.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Value string `json:"value,omitempty"`
	// Secret holds its value.
	// +optional
	Secret *SecretKeyRef `json:"secret,omitempty"`
}

// URL is an http or https URL.
// +kubebuilder:validation:MaxLength=2048
// +kubebuilder:validation:Pattern=`^https?://[^/?#@]+([/?].*)?$`
type URL string

// PrometheusCheck is an instant query that gives one number.
type PrometheusCheck struct {
	Access `json:",inline"`

	// Address is the server's URL, without /api/v1.
	Address URL `json:"address"`
	// Query is PromQL. With [{{interval}}] as its range it sees only traffic since the step was confirmed.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=8192
	Query string `json:"query"`
}

// HTTPCheck is a request. Without a condition or a value, any 2xx answer passes.
// +kubebuilder:validation:XValidation:rule="!has(self.condition) || !has(self.value)",message="give either condition or value"
type HTTPCheck struct {
	Access `json:",inline"`

	// URL is where to send it.
	URL URL `json:"url"`
	// Body is JSON to POST. Without one the request is a GET.
	// +kubebuilder:validation:MaxLength=8192
	// +optional
	Body string `json:"body,omitempty"`
	// FailOn lists the statuses that are a failure. Any other but 2xx is an error of the source.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:Minimum=400
	// +kubebuilder:validation:items:Maximum=599
	// +listType=set
	// +optional
	FailOn []int32 `json:"failOn,omitempty"`
	// Condition is CEL over the JSON answer, `body`, and the variables, `vars`. It gives true, false, or null for no data.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Condition string `json:"condition,omitempty"`
	// Value is CEL that gives a number, or null for no data.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Value string `json:"value,omitempty"`
}

// AnalysisTemplateList is a list of AnalysisTemplates.
// +kubebuilder:object:root=true
type AnalysisTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AnalysisTemplate `json:"items"`
}
