// Package gateways has strict stand-ins for the gateways and meshes that the sandbox cannot run.
// Each has the Services, the status and the answers that its source shows, and refuses what the real one refuses.
// They share no code with Sluice's own profiles, so that a mistake there is not repeated here.
//
// A stand-in carries out matches, weights, redirects and header modifiers. It takes any other filter that
// the real gateway takes, and does nothing for it. It follows backends in the route's own namespace only.
package gateways

import (
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Product is what sets one gateway apart from the others.
type Product struct {
	// Name is short enough for a test's name, and Controller is the GatewayClass's controllerName.
	Name, Controller string
	// Mesh has routes attach to Services, and requests pass through a sidecar. There is no Gateway.
	Mesh bool
	// NoGRPCRoute leaves GRPCRoutes without status, and GRPCNeedsTLS attaches them to an HTTPS listener only.
	NoGRPCRoute, GRPCNeedsTLS bool
	// HealthDelay is how long a load balancer that registers targets itself takes to find a new one healthy.
	HealthDelay time.Duration

	// sharedGateway puts the Gateway in the system namespace.
	sharedGateway bool
	services      []service
	// publishes has the Gateway name the first Service in Kong's annotation.
	publishes bool

	// notFound, unresolved and noEndpoints are the proxy's own answers.
	notFound, unresolved, noEndpoints answer
	// translatesErrors turns those into a gRPC status for a gRPC call.
	translatesErrors bool
	// skipsUnresolved gives the share of a backend that cannot be resolved to the rule's others.
	skipsUnresolved bool
	// exportAnnotation must let a Service out of its namespace, as in a mesh whose default is ".".
	exportAnnotation string
	// sameAnnotations is the prefix of the annotations that all Services of a rule must have alike.
	sameAnnotations string
	// h2cAnnotation lists the ports of a Service that speak h2c. Where grpcNeedsAppProtocol is set, a GRPCRoute does not imply it.
	h2cAnnotation        string
	grpcNeedsAppProtocol bool

	weighing weighing
	// maxWeight is the greatest weight that is not the feature heavyWeight, after weighing.
	maxWeight int64
	// refusals are found by "KIND FEATURE" first, and then by the feature alone.
	refusals map[string]refusal
	// badMatch is the refusal of a match that the gateway cannot program.
	badMatch refusal
}

// HasProxyPods reports whether the proxies are pods behind a Service.
func (p Product) HasProxyPods() bool { return len(p.services) > 0 && p.services[0].behind == proxies }

// service is one that the gateway's controller or chart makes. The first of a product's is the one that takes traffic.
type service struct {
	name string
	// labels is a YAML map, in which $NS is the Gateway's namespace and $CLASS its class.
	labels string
	// system puts it in the controller's namespace.
	system bool
	behind endpoints
	// portName names its port. That is the listener's unless port is set, and then nothing answers on it.
	portName string
	port     int
	// bindsListenerPort has the proxies listen on the listener's own port.
	bindsListenerPort bool
	headless          bool
}

// endpoints says what is behind a Service.
type endpoints int

const (
	proxies endpoints = iota
	controlPlane
	// dummy is one endpoint that is no pod. Cilium's is 192.192.192.192, which a test must not have anything dial.
	dummy
)

type answer struct {
	status int
	body   string
}

// weighing is how a gateway turns weights into shares. The zero value takes them as they are.
type weighing int

const (
	// byPod gives each pod its backend's weight divided by the pod count, as integers, and at least 1.
	byPod weighing = iota + 1
	// byPercent rounds each share down to a hundredth of a percent, and gives the last backend the rest.
	byPercent
)

// Features of a rule that a gateway may refuse. The type of a filter is one too, with "backend " before it on a backend.
const (
	anyFilter        = "filter"
	anyBackendFilter = "backend filter"
	noBackend        = "rule with no backend"
	partialMethod    = "method match without both service and method"
	heavyWeight      = "weight above the limit"
	noNodePort       = "Service with no node port"
	mixedAnnotations = "Services with different annotations"
)

// refusal is what a gateway does about a feature, and the condition by which it says so, if any.
type refusal struct {
	effect    effect
	condition gatewayv1.RouteConditionType
	reason    string
}

// effect is what becomes of a rule. A later one outweighs an earlier one.
type effect int

const (
	taken effect = iota
	ignoreFilter
	failBackend
	failRule
	dropRule
	dropRoute
	// keepRoute goes on serving the last version of the route that it took.
	keepRoute
	// freezeGateway goes on serving all routes as they were, and haltGateway writes no status either.
	freezeGateway
	haltGateway
)
