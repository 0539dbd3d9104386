package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AnalysisTemplate is a set of checks that a release must pass. A change to it applies at once, even during a release.
//
// Addresses, queries, headers and bodies may contain variables, such as {{canary.service}}
// or {{args.NAME}}. Each value is escaped to suit the place where it is used.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=sluice
// +kubebuilder:printcolumn:name="Checks",type=string,JSONPath=`.spec.checks[*].name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AnalysisTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec has the arguments and the checks.
	Spec AnalysisTemplateSpec `json:"spec"`
}

// AnalysisTemplateSpec has the arguments and the checks of an AnalysisTemplate.
type AnalysisTemplateSpec struct {
	// Args are the arguments that a Rollout may pass to the template.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	Args []Argument `json:"args,omitempty"`
	// Checks are measured independently of each other. The analysis passes when every check has passed, and fails as soon as one fails.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	Checks []Check `json:"checks"`
}

// Argument is a value that a Rollout may pass to the template.
type Argument struct {
	// Name is the argument's name. A check refers to it as {{args.NAME}}.
	// +kubebuilder:validation:Pattern=`^[a-zA-Z][a-zA-Z0-9_]{0,62}$`
	Name string `json:"name"`
	// Default is the value to use if the Rollout gives none. An argument without a default is required.
	// +optional
	Default *ArgumentValue `json:"default,omitempty"`
}

// ArgumentValue is the value of an argument. It is shown in status, so it must not be a secret.
// +kubebuilder:validation:MaxLength=1024
type ArgumentValue string

// Treatment is what an inconclusive measurement counts as.
// +kubebuilder:validation:Enum=Hold;Fail;Pass
type Treatment string

// The values of Treatment.
const (
	TreatHold Treatment = "Hold"
	TreatFail Treatment = "Fail"
	TreatPass Treatment = "Pass"
)

// Check is one test in an analysis: a Prometheus query, an HTTP request or a Job, and the results that pass.
// +kubebuilder:validation:XValidation:rule="(has(self.prometheus) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.job) ? 1 : 0) == 1",message="a check takes exactly one of prometheus, http and job"
// +kubebuilder:validation:XValidation:rule="(has(self.min) || has(self.max) || has(self.compare)) == (has(self.prometheus) || self.?http.?value.hasValue())",message="min, max and compare set the limits for a number: a check with prometheus or http.value needs one of them, and any other check must have none"
// +kubebuilder:validation:XValidation:rule="!has(self.compare) || !(has(self.min) || has(self.max))",message="compare cannot be combined with min or max; write two checks to use both"
// +kubebuilder:validation:XValidation:rule="!has(self.min) || !has(self.max) || self.min <= self.max",message="min must not be above max"
type Check struct {
	// Name identifies the check in status and in messages.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$`
	Name string `json:"name"`
	// Interval is the time between two measurements. It must be at least 1s.
	// +kubebuilder:default="1m"
	// +optional
	Interval Duration `json:"interval,omitempty"`
	// Delay is the time before the first measurement. The default is the interval.
	// +optional
	Delay Duration `json:"delay,omitempty"`
	// Count is how many measurements must pass.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=1
	// +optional
	Count int32 `json:"count,omitempty"`
	// FailureLimit is how many measurements may fail in total. One more failure fails the analysis.
	// +kubebuilder:validation:Minimum=0
	// +optional
	FailureLimit int32 `json:"failureLimit,omitempty"`
	// OnNoData is what an empty answer, NaN or infinity counts as. With Hold, the check is inconclusive:
	// the release waits, and the check is measured again.
	// +kubebuilder:default=Hold
	// +optional
	OnNoData Treatment `json:"onNoData,omitempty"`
	// OnError is what a measurement counts as when the source returns an error or does not answer. It takes the same values as onNoData.
	// +kubebuilder:default=Hold
	// +optional
	OnError Treatment `json:"onError,omitempty"`
	// HoldTimeout is how long the check may stay inconclusive before the release is aborted. The default is 10m.
	// +optional
	HoldTimeout Duration `json:"holdTimeout,omitempty"`
	// Timeout is how long one measurement may take. For a query or a request, the default is 10s and the maximum is 1m.
	// For a Job, the default is 10m.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// Prometheus makes the check a Prometheus query.
	// +optional
	Prometheus *PrometheusCheck `json:"prometheus,omitempty"`
	// HTTP makes the check an HTTP request.
	// +optional
	HTTP *HTTPCheck `json:"http,omitempty"`
	// Job is the spec of a Job to run. The measurement passes if the Job completes. Its containers get the
	// variables in their environment, such as SLUICE_CANARY_SERVICE. The worker must run with --analysis-jobs.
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
	// Compare compares the canary with the stable revision, in place of min and max. The check is measured once for each,
	// and {{side.service}}, {{side.revision}} and {{side.hash}} stand for the one that is being measured.
	// +optional
	Compare *Comparison `json:"compare,omitempty"`
}

// Comparison says how much worse than the stable side the canary may be.
type Comparison struct {
	// Worse says which direction is bad: Higher for errors or latency, and Lower for a success rate.
	// +kubebuilder:validation:Enum=Higher;Lower
	Worse string `json:"worse"`
	// Percent is how much worse the canary's value may be, as a percentage of the stable side's value.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Percent float64 `json:"percent,omitempty"`
	// Margin is a fixed amount by which the canary's value may be worse, in addition to percent.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Margin float64 `json:"margin,omitempty"`
}

// Access says how to authenticate to a check's source. The Secrets must be in the template's namespace.
// +kubebuilder:validation:XValidation:rule="!has(self.bearerToken) || !has(self.basicAuth)",message="give either bearerToken or basicAuth"
type Access struct {
	// BearerToken names a Secret whose value is sent as a bearer token in the Authorization header.
	// +optional
	BearerToken *SecretKeyRef `json:"bearerToken,omitempty"`
	// BasicAuth is a user name and a password to send in the Authorization header.
	// +optional
	BasicAuth *BasicAuth `json:"basicAuth,omitempty"`
	// Headers are further headers to send with the request.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Headers []Header `json:"headers,omitempty"`
	// TLS says how to verify the source's certificate.
	// +optional
	TLS *ClientTLS `json:"tls,omitempty"`
}

// BasicAuth is a user's name and password.
type BasicAuth struct {
	// Username is the user's name.
	// +kubebuilder:validation:MaxLength=256
	Username string `json:"username"`
	// Password names the Secret that has the user's password.
	Password SecretKeyRef `json:"password"`
}

// Header is a request header.
// +kubebuilder:validation:XValidation:rule="has(self.value) != has(self.secret)",message="give either value or secret"
type Header struct {
	// Name is the header's name.
	Name Token `json:"name"`
	// Value is the header's value. It may contain variables.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Value string `json:"value,omitempty"`
	// Secret names a Secret that has the header's value.
	// +optional
	Secret *SecretKeyRef `json:"secret,omitempty"`
}

// URL is an http or https URL.
// +kubebuilder:validation:MaxLength=2048
// +kubebuilder:validation:Pattern=`^https?://[^/?#@]+([/?].*)?$`
type URL string

// PrometheusCheck is an instant query that returns one number.
type PrometheusCheck struct {
	Access `json:",inline"`

	// Address is the server's URL, without /api/v1.
	Address URL `json:"address"`
	// Query is an instant query in PromQL that returns a scalar or one series. With [{{interval}}] as its range,
	// it sees only the traffic since the step was confirmed.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=8192
	Query string `json:"query"`
}

// HTTPCheck is an HTTP request. Without a condition or a value, any 2xx answer passes.
// +kubebuilder:validation:XValidation:rule="!has(self.condition) || !has(self.value)",message="give either condition or value"
type HTTPCheck struct {
	Access `json:",inline"`

	// URL is where to send the request.
	URL URL `json:"url"`
	// Body is JSON to send in a POST request. Without a body, the request is a GET.
	// +kubebuilder:validation:MaxLength=8192
	// +optional
	Body string `json:"body,omitempty"`
	// FailOn lists the HTTP statuses that fail the measurement. Any other status outside 2xx counts as an error; see onError.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:Minimum=400
	// +kubebuilder:validation:items:Maximum=599
	// +listType=set
	// +optional
	FailOn []int32 `json:"failOn,omitempty"`
	// Condition is a CEL expression that returns true to pass, false to fail, or null if there is no data.
	// It can read the JSON answer as `body`, and the variables as `vars`.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Condition string `json:"condition,omitempty"`
	// Value is a CEL expression that returns a number for min, max or compare, or null if there is no data.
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
