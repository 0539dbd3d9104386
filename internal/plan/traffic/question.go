package traffic

import (
	"fmt"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/traffic/profile"
)

// Question asks one proxy about one Service on one route.
type Question struct {
	Service, Proxy, Gateway string
	Route                   v1alpha1.RouteRef
	// Ready is false for an endpoint that is starting or stopping.
	Ready bool
	// Shared is true if the proxy is the Gateway's address, behind which any of several may answer.
	Shared bool
	// Answered is true if the Gateway is known to have answered a probe before.
	Answered bool
	Targets  []Target
	// Path, Answer, GRPC and Form are those of the route's probe.
	Path, Answer string
	GRPC         bool
	Form         profile.GRPCProbe
	// ErrorPages are parts of the bodies with which the proxy answers 500 itself. They are known if KnownGateway is true.
	ErrorPages   []string
	KnownGateway bool
	// Reach is the Service that the proxy must prove it can reach. It has no pods if no proof is needed.
	Reach Reach
	// Application holds pods that would get the probe from a proxy that lacks its rule.
	Application []string
}

// Target is one listener of one proxy.
type Target struct {
	Address, Host string
	TLS           bool
}

// Reach is a path that must lead through the proxy to a Service's pods.
type Reach struct {
	Service, Path string
	// Pods are the addresses of the Service's ready endpoints.
	Pods []string
	// Untried names the features in the path's rule that only the route's annotation says are supported.
	Untried []string
}

// Key identifies a question. It leaves out the pods, because an answer stays true when pods come and go.
func (q Question) Key() string {
	return fmt.Sprint(q.Service, q.Proxy, q.Gateway, q.Targets, q.Path, q.Answer)
}

// gatewayAndRoute names the Gateway and the route, either of which may be what blocks a probe.
func (q Question) gatewayAndRoute() string { return q.Gateway + " " + q.Route.String() }

// IfCurrent returns the answer to count if the proxy has the change.
func (q Question) IfCurrent() ack.Answer {
	if q.Shared {
		return ack.Answer{Proxy: q.Proxy, Result: v1alpha1.ResultUnverifiable, Reason: ReasonNoProbe, Detail: fmt.Sprintf(
			"Gateway %s can be probed only at its address; the proxy that answered there has the change, but the others cannot be asked", q.Gateway)}
	}
	return ack.Answer{Proxy: q.Proxy, Result: v1alpha1.ResultConfirmed}
}

// ReachRequests is the most requests by which one round of questions samples a Service's pods, at one listener of one proxy.
func ReachRequests(pods int) int { return min(pods+1, 8) }
