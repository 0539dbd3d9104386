// Package profile holds what differs between gateways, as data. No other package asks which gateway it is dealing with.
package profile

import (
	"slices"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
)

// SafeWeight is the greatest weight that every gateway takes, and AnyWeight the greatest that the Gateway API allows.
const (
	SafeWeight = 999
	AnyWeight  = 1_000_000
)

// Profile describes one implementation of the Gateway API. The zero value is safe for an unknown one.
type Profile struct {
	Name string
	// Controllers are its names in a GatewayClass's spec.controllerName, or in a route's status.
	Controllers []string

	// MaxWeight is the greatest weight that it takes, if that is known.
	MaxWeight int64
	// DividesWeights is true if it divides a weight among the pods as integers, so that only large weights are exact.
	DividesWeights bool
	// MaxBackends is how many backends it takes in a rule, if that is fewer than the API allows.
	MaxBackends int
	// NeedsNodePorts is true if it may send requests to a Service's node ports.
	NeedsNodePorts bool
	// OneSystemCAPolicy is true if it fails a rule whose backends trust the system's authorities through two BackendTLSPolicies, however alike.
	OneSystemCAPolicy bool
	// SameTimeouts is true if all rules of a route must have the same timeouts.
	SameTimeouts bool

	// Features are those that it has, whether or not it announces them.
	Features []string
	// Lacks are those that it is known not to have. Only its own announcement overrides that.
	Lacks []string

	// Services say how to find the Services in front of its proxies.
	Services []Search
	// PublishedIn is the Gateway's annotation that lists those Services, as NAMESPACE/NAME with commas between.
	PublishedIn string
	// AddressOnly is true if its proxies cannot be dialled one by one, but only together at the Gateway's address.
	AddressOnly bool
	// GRPCProbe is the form of the gRPC probe that it takes.
	GRPCProbe GRPCProbe
	// Drops are the conditions, apart from PartiallyInvalid, by which it says that it has left a rule out.
	Drops []Drop
	// ErrorPages are parts of the bodies with which its proxies answer 500 themselves.
	ErrorPages []string

	// Metrics is where its proxies export their counters by default, if those can tell a canary from the stable side.
	Metrics v1alpha1.ProxyMetrics

	// Registers is how long it takes to find a new pod healthy, if it is a load balancer that registers pods itself.
	Registers time.Duration
}

// Search finds Services by their labels. A value may be one of the placeholders below.
type Search struct {
	Labels map[string]string
	// Anywhere is true if the Services need not be in the Gateway's namespace.
	Anywhere bool
	// Shared is true if the labels name the product and not the Gateway, and so are enough only where it is installed once.
	Shared bool
}

// The placeholders of a Search.
const (
	GatewayName      = "{name}"
	GatewayNamespace = "{namespace}"
	GatewayClass     = "{class}"
)

// GRPCProbe is how a proxy shows which change of a GRPCRoute it has. No form is valid everywhere.
type GRPCProbe int

// The values of GRPCProbe.
const (
	// EmptyRule is a rule with no backend, which the proxy answers itself, as the Gateway API says it must.
	EmptyRule GRPCProbe = iota
	// ResponseHeader is a filter that adds the change's version to a pod's answer.
	ResponseHeader
)

// Drop describes a route's condition that is false with one of some reasons. With no reasons listed, any reason matches.
type Drop struct {
	Type    string
	Reasons []string
}

// Features that the Gateway API has no name for, because every gateway is meant to have them.
const (
	// HTTPHeaders and GRPCHeaders are a RequestHeaderModifier on a rule.
	HTTPHeaders = "HTTPRouteRequestHeaderModification"
	GRPCHeaders = "GRPCRouteRequestHeaderModification"
	// LargeWeights are those above SafeWeight.
	LargeWeights = "LargeWeights"
)

// Of returns the profile of a controller.
func Of(controller string) Profile {
	if at := slices.IndexFunc(All, func(p Profile) bool { return slices.Contains(p.Controllers, controller) }); at >= 0 {
		return All[at]
	}
	return Profile{}
}

// DefaultMetrics returns where the proxies that have a format export their counters by default.
func DefaultMetrics(format v1alpha1.MetricsFormat) v1alpha1.ProxyMetrics {
	if at := slices.IndexFunc(WithIngressNginx, func(p Profile) bool { return p.Metrics.Format == format }); at >= 0 {
		return WithIngressNginx[at].Metrics
	}
	return v1alpha1.ProxyMetrics{}
}

// Known reports whether the profile is that of a particular gateway.
func (p Profile) Known() bool { return p.Name != "" }

// Searches returns the searches to make for a gateway. Those that name the Gateway are made for
// all, because an install may have a controller name of its own.
func (p Profile) Searches() []Search {
	searches := []Search{{Labels: map[string]string{"gateway.networking.k8s.io/gateway-name": GatewayName}}}
	for _, other := range All {
		for _, search := range other.Services {
			if !search.Shared || other.Name == p.Name {
				searches = append(searches, search)
			}
		}
	}
	return searches
}

// ControlPorts name the ports of control planes whose Services have the same labels as those of their proxies.
var ControlPorts = []string{"xds"}
