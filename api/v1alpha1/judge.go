package v1alpha1

// JudgeStep is a step that compares the canary's errors and latency with the stable side's. It has no fields; the
// Rollout's spec.judge has the settings.
type JudgeStep struct{}

// Judge has the settings of the tripwire and of judge steps. Every field is optional.
// +kubebuilder:validation:XValidation:rule="duration(self.?timeout.orValue('5m')) > duration(self.?warmUp.orValue('30s'))",message="timeout (5m by default) must be longer than warmUp (30s by default)"
// +kubebuilder:validation:XValidation:rule="!self.?errors.?ignore.orValue(false) || !self.?latency.?ignore.orValue(false)",message="with both errors and latency ignored, a judge step has nothing to compare; remove the step instead"
type Judge struct {
	// Tripwire aborts a release whose canary's error rate is more than 25 percentage points above the stable side's.
	// It needs no judge step. The default is true.
	// +optional
	Tripwire *bool `json:"tripwire,omitempty"`
	// Errors says how much more often the canary's requests may fail. The default is 20 percent and 0.01 points.
	// +optional
	Errors Tolerance `json:"errors,omitzero"`
	// Latency says how much more often the canary's requests may be slower than each bound of the latency histogram.
	// The default is 50 percent and 2 points. Ignoring it also ignores requests that never finish.
	// +optional
	Latency Tolerance `json:"latency,omitzero"`
	// WarmUp is the time at the start of each step in which latency is ignored, and the least time that a judge step
	// takes. It is six times as long once the canary's pods have been replaced. The default is 30s.
	// +optional
	WarmUp Duration `json:"warmUp,omitempty"`
	// Timeout is how long a judge step gathers evidence before it ends as undecided. The default is 5m.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// OnUndecided is what happens then. Proceed, the default, continues with a warning. Hold keeps gathering evidence
	// until it is enough, or until `sluice promote`. Abort rolls the release back.
	// +optional
	OnUndecided TimeoutAction `json:"onUndecided,omitempty"`
	// Prometheus makes the judge read the application's own counters, in place of the proxies'.
	// +optional
	Prometheus *PrometheusCounters `json:"prometheus,omitempty"`
}

// Tolerance says how much more often than the stable side the canary may do badly. With 20 percent and 0.01 points,
// and a stable side that fails 1% of its requests, a canary is fine up to 1.21%.
type Tolerance struct {
	// Percent is the allowed increase, as a percentage of the stable side's rate.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Percent *float64 `json:"percent,omitempty"`
	// Points is a further allowed increase, in percentage points.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=50
	// +optional
	Points *float64 `json:"points,omitempty"`
	// Ignore leaves this out of judge steps. It has no effect on the tripwire.
	// +optional
	Ignore bool `json:"ignore,omitempty"`
}

// PrometheusCounters says where Prometheus has the application's counters. Each query is made once for each side, and
// must select that side's series with {{side.hash}}, {{side.revision}} or {{side.service}}. Give the counters as they
// are, without rate() or sum(), so that the judge can tell when a pod has restarted.
type PrometheusCounters struct {
	Access `json:",inline"`

	// Address is the server's URL, without /api/v1.
	Address URL `json:"address"`
	// Requests selects the counters of all finished requests.
	Requests CounterQuery `json:"requests"`
	// Errors selects the counters of the requests that have failed.
	Errors CounterQuery `json:"errors"`
	// Latency selects the buckets of a histogram of the requests' durations, in seconds. Without it, only errors are judged.
	// +optional
	Latency CounterQuery `json:"latency,omitempty"`
}

// CounterQuery is a PromQL selector.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=2048
type CounterQuery string

// MetricsFormat names the series and labels that a kind of proxy exports.
// +kubebuilder:validation:Enum=Traefik;Istio;EnvoyGateway
type MetricsFormat string

// The values of MetricsFormat. That of ingress-nginx is only for Ingresses, which have no GatewayProxy.
const (
	FormatTraefik      MetricsFormat = "Traefik"
	FormatIstio        MetricsFormat = "Istio"
	FormatEnvoyGateway MetricsFormat = "EnvoyGateway"
	FormatIngressNginx MetricsFormat = "IngressNginx"
)

// ProxyMetrics says where each instance serves its Prometheus metrics, over plain HTTP. A field that is left out has
// the gateway's own default.
type ProxyMetrics struct {
	// Port is the port on each instance.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`
	// Path is the URL's path. It must end in /metrics or /prometheus, so that the worker cannot be made to request any other page.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/[-_a-zA-Z0-9]+)*/(metrics|prometheus)$')",message="must be a path that ends in /metrics or /prometheus, with no query"
	// +optional
	Path string `json:"path,omitempty"`
	// Format says which series to read. Set it if the GatewayClass has a controller name of its own.
	// +optional
	Format MetricsFormat `json:"format,omitempty"`
}
