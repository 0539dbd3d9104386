package traffic

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/ack"
	"sluice.dev/sluice/internal/phrase"
	"sluice.dev/sluice/internal/traffic/httproute"
)

// Reasons why a change cannot be verified, or has been refused.
const (
	ReasonNoRoomForProbe = "NoRoomForProbe"
	ReasonProbeBlocked   = "ProbeBlocked"
	ReasonProbeDisabled  = "ProbeDisabled"
	ReasonNoInstances    = "InstancesUnknown"
	ReasonNoGateway      = "NoGateway"
	ReasonRouteGone      = "RouteGone"
	ReasonRouteRejected  = "RouteRejected"
	ReasonRouteUnseen    = "RouteNotAccepted"
)

// Topology is what stands around a TrafficRouting's routes.
type Topology struct {
	// Namespace holds the labels of the routes' namespace.
	Namespace labels.Set
	// Gateways are the routes' parents, as far as they exist.
	Gateways map[types.NamespacedName]Gateway
	// Backends are the Services that probes lead to, by name.
	Backends map[string]Endpoints
}

// Survey is whom to ask about the routes as they now are.
type Survey struct {
	Questions []Question
	// Findings are what is known without asking.
	Findings []ack.Answer
	Routes   []v1alpha1.ObservedRoute
}

// Question asks one proxy about one route.
type Question struct {
	Proxy, Gateway string
	// Ready is false for an endpoint that is starting or stopping.
	Ready   bool
	Targets []Target
	// Path redirects to the host Answer on a proxy that has the change.
	Path, Answer string
	Reach        []Reach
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
}

// Key identifies a question apart from the pods behind it, which come and go
// without making an answer untrue.
func (q Question) Key() string {
	return fmt.Sprint(q.Proxy, q.Gateway, q.Targets, q.Path, q.Answer)
}

// Digest changes when an earlier tally no longer speaks for this survey.
func (s Survey) Digest() string {
	parts := []string{fmt.Sprint(s.Findings, s.Routes)}
	for _, question := range s.Questions {
		parts = append(parts, question.Key(), strconv.FormatBool(question.Ready))
	}
	return phrase.Digest(16, parts...)
}

// Plan lists whom to ask about rendered routes.
func Plan(s Snapshot, topology Topology) Survey {
	var survey Survey
	for _, route := range s.Routes {
		claims := s.claimsOn(route.Name)
		if len(claims) == 0 {
			continue
		}
		survey.Routes = append(survey.Routes, v1alpha1.ObservedRoute{Name: route.Name, UID: route.UID, Generation: route.Generation})
		// A release that is ending does not wait for a Gateway that has gone.
		if served := survey.addRoute(s.Routing, route, topology); !served &&
			slices.ContainsFunc(claims, func(c v1alpha1.Claim) bool { return c.State == v1alpha1.ClaimSplitting }) {
			survey.find(v1alpha1.ResultPending, ReasonNoGateway,
				"no listener of an existing Gateway serves HTTPRoute %s; check its spec.parentRefs", route.Name)
		}
	}
	if len(survey.Findings)+len(survey.Questions) == 0 {
		survey.find(v1alpha1.ResultUnverifiable, ReasonRouteGone, "no route is left to ask about")
	}
	return survey
}

func (s *Survey) find(result v1alpha1.Result, reason, format string, args ...any) {
	s.Findings = append(s.Findings, ack.Answer{Result: result, Reason: reason, Detail: fmt.Sprintf(format, args...)})
}

// GatewayOf returns the Gateway that a route's parent reference names, if it names one.
func GatewayOf(route *httproute.Route, parent gatewayv1.ParentReference) (types.NamespacedName, bool) {
	name := types.NamespacedName{Namespace: string(ptr.Deref(parent.Namespace, gatewayv1.Namespace(route.Namespace))), Name: string(parent.Name)}
	return name, ptr.Deref(parent.Kind, "Gateway") == "Gateway" && ptr.Deref(parent.Group, gatewayv1.GroupName) == gatewayv1.GroupName
}

func (s *Survey) addRoute(routing *v1alpha1.TrafficRouting, route *httproute.Route, topology Topology) (served bool) {
	for _, parent := range route.Spec.ParentRefs {
		name, isGateway := GatewayOf(route, parent)
		gateway, exists := topology.Gateways[name]
		var listeners []attachment
		if isGateway && exists {
			listeners = attachments(route, topology.Namespace, parent, gateway.Gateway)
		}
		if isGateway && len(listeners) == 0 {
			continue
		}
		served = true
		accepted := acceptance(route, parent)
		if isRejection(accepted) {
			s.find(v1alpha1.ResultRejected, ReasonRouteRejected, "%s rejected HTTPRoute %s: %s %s", name, route.Name, accepted.Reason, accepted.Message)
			continue
		}
		reason, why := ReasonNoInstances, fmt.Sprintf("the proxies of %s %s cannot be listed", ptr.Deref(parent.Kind, ""), name)
		if isGateway {
			if reason, why = s.addGateway(routing, route, gateway, listeners, topology); reason == "" {
				continue
			}
		}
		s.find(v1alpha1.ResultUnverifiable, reason, "%s", why)
		if accepted == nil || accepted.Status != metav1.ConditionTrue {
			s.find(v1alpha1.ResultPending, ReasonRouteUnseen, "waiting for %s to accept HTTPRoute %s", name, route.Name)
		}
	}
	return served
}

// addGateway adds a question for each instance, or says why none can be asked.
func (s *Survey) addGateway(routing *v1alpha1.TrafficRouting, route *httproute.Route, gateway Gateway, listeners []attachment, topology Topology) (reason, why string) {
	name := gateway.Namespace + "/" + gateway.Name
	edit, _ := route.EditBy(routing.Name)
	probe, carried := route.Probe(routing.Name)
	instances, listable := gateway.instances()
	switch {
	case routing.Spec.Evidence == v1alpha1.PreferSettle:
		return ReasonProbeDisabled, "confirm.evidence is Settle"
	case edit.Token == "":
		return ReasonProbeDisabled, fmt.Sprintf("the probe has been taken out of HTTPRoute %s, which was rejected with it", route.Name)
	case !carried:
		return ReasonNoRoomForProbe, fmt.Sprintf(
			"HTTPRoute %s has no room for the probe's 2 rules (a route holds %d rules and 128 matches); move some to another route",
			route.Name, httproute.MaxRules)
	case !listable:
		return ReasonNoInstances, fmt.Sprintf("the instances of Gateway %s cannot be discovered; name them in a GatewayProxy", name)
	case len(instances) == 0:
		s.find(v1alpha1.ResultPending, ack.ReasonNoProxies, "Gateway %s has no instances", name)
	}
	var reach []Reach
	var application []string
	for _, r := range probe.Reach {
		application = append(application, topology.Backends[r.Users].Ready(r.Port)...)
		// A side with no ready pods cannot be reached, and must not hold a release up.
		if pods := topology.Backends[r.Service].Ready(r.Port); len(pods) > 0 {
			reach = append(reach, Reach{r.Service, r.Path, pods})
		}
	}
	for _, proxy := range instances {
		question := Question{Proxy: proxy.name, Gateway: name, Ready: proxy.ready, Path: probe.Path, Answer: probe.Answer, Reach: reach, Application: application}
		for _, listener := range listeners {
			question.Targets = append(question.Targets, Target{proxy.address(listener.port), listener.host, listener.tls})
		}
		s.Questions = append(s.Questions, question)
	}
	return "", ""
}

func isRejection(accepted *metav1.Condition) bool {
	return accepted != nil && accepted.Status == metav1.ConditionFalse && accepted.Reason != string(gatewayv1.RouteReasonPending)
}

// rejected reports whether a gateway has turned down the rules that a route now has.
func rejected(route *httproute.Route) bool {
	unattached := []gatewayv1.RouteConditionReason{
		gatewayv1.RouteReasonNotAllowedByListeners, gatewayv1.RouteReasonNoMatchingListenerHostname, gatewayv1.RouteReasonNoMatchingParent,
	}
	return slices.ContainsFunc(route.Spec.ParentRefs, func(parent gatewayv1.ParentReference) bool {
		accepted := acceptance(route, parent)
		return isRejection(accepted) && !slices.Contains(unattached, gatewayv1.RouteConditionReason(accepted.Reason))
	})
}

// acceptance returns a parent's Accepted condition for the route's current generation.
func acceptance(route *httproute.Route, parent gatewayv1.ParentReference) *metav1.Condition {
	name, _ := GatewayOf(route, parent)
	var verdicts []metav1.Condition
	for _, status := range route.Status.Parents {
		other, _ := GatewayOf(route, status.ParentRef)
		condition := meta.FindStatusCondition(status.Conditions, string(gatewayv1.RouteConditionAccepted))
		if other == name && reflect.DeepEqual(status.ParentRef.SectionName, parent.SectionName) &&
			condition != nil && condition.ObservedGeneration >= route.Generation {
			verdicts = append(verdicts, *condition)
		}
	}
	if len(verdicts) == 0 {
		return nil
	}
	// A gateway may write an entry for each listener, and one that accepts is enough.
	return &verdicts[max(0, slices.IndexFunc(verdicts, func(c metav1.Condition) bool { return c.Status == metav1.ConditionTrue }))]
}
