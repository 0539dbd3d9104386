package traffic

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/ack"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// Reasons why a change cannot be verified, or has been refused.
const (
	ReasonNoRoomForProbe = "NoRoomForProbe"
	ReasonProbeBlocked   = "ProbeBlocked"
	ReasonProbeDisabled  = "ProbeDisabled"
	ReasonNoProbe        = "NoProbe"
	ReasonNoInstances    = "InstancesUnknown"
	ReasonNoGateway      = "NoGateway"
	ReasonNoClients      = "NoClients"
	ReasonRouteGone      = "RouteGone"
	ReasonRouteRejected  = "RouteRejected"
	ReasonUnresolved     = "ReferenceUnresolved"
	ReasonRouteUnseen    = "RouteNotAccepted"
)

// Topology is the Gateways, backends and reports that a TrafficRouting's routes depend on.
type Topology struct {
	// Namespaces holds the labels of the routes' namespaces, by name.
	Namespaces map[string]labels.Set
	// Gateways are the routes' parents, as far as they exist.
	Gateways map[route.ParentKey]Gateway
	// Backends are the Services that probes lead to, by name.
	Backends map[string]Endpoints
	// Reports holds the live distribution reports, and Subscribers the xDS clients of each Service.
	Reports     ack.ReportSet
	Subscribers map[string][]*v1alpha1.Dataplane
	// Reported holds the VirtualServices as subjects of reports, by UID.
	Reported map[types.UID]*ack.Resource
}

// ProbePlan lists the proxies to ask about the routes as they are now. It keeps the Services apart, so that a problem in
// one release neither holds up nor aborts another.
type ProbePlan struct {
	Questions []Question
	Findings  []Finding
	Routes    []v1alpha1.ObservedRoute
	// ExpiresAt is when a report that it rests on goes stale, if ever.
	ExpiresAt time.Time
}

// Finding is what is known of a Service's routes without asking.
type Finding struct {
	Service string
	ack.Answer
}

// Digest identifies the plan. A stored tally is valid only while the digest stays the same.
func (s ProbePlan) Digest() string {
	parts := []string{fmt.Sprint(s.Findings, s.Routes)}
	for _, question := range s.Questions {
		parts = append(parts, question.Key(), strconv.FormatBool(question.Ready))
	}
	return names.Digest(16, parts...)
}

// subjects returns what there is to confirm: the claims, and a withdrawal for each Service that an orphaned edit has left.
func (s Snapshot) subjects() []v1alpha1.Claim {
	subjects := slices.Clone(s.Claims())
	for _, r := range s.Routes {
		if edit, _ := r.EditBy(s.Routing.Name); edit.Orphaned {
			for _, service := range edit.Withdrawn {
				t := v1alpha1.Traffic{Service: v1alpha1.ObjectName(service), Routes: []v1alpha1.RouteRef{r.Ref()}}
				subjects = append(subjects, v1alpha1.Claim{Traffic: t, State: v1alpha1.ClaimWithdrawn})
			}
		}
	}
	return subjects
}

// PlanProbes lists the proxies to ask about routes that have been written.
func PlanProbes(s Snapshot, topology Topology) ProbePlan {
	probePlan := ProbePlan{ExpiresAt: topology.Reports.ExpiresAt}
	for _, claim := range s.subjects() {
		v := probePlanner{ProbePlan: &probePlan, Topology: topology, routing: s.Routing, claim: claim, service: string(claim.Service)}
		v.removing = s.Routing.DeletionTimestamp != nil || s.Departed[claim.RolloutUID] || s.Leaving[claim.RolloutUID]
		before := len(probePlan.Findings) + len(probePlan.Questions)
		for _, mesh := range Meshes(claim.Routes) {
			v.addMesh(claim, mesh)
		}
		for _, v.route = range s.Routes {
			if !slices.Contains(claim.Routes, v.route.Ref()) {
				continue
			}
			if observed := v.route.Observed(); !slices.Contains(probePlan.Routes, observed) {
				probePlan.Routes = append(probePlan.Routes, observed)
			}
			served := false
			for _, parent := range v.route.Parents(v.route) {
				served = v.addParent(parent) || served
			}
			// A release that is ending does not wait for a Gateway that has gone.
			if !served && claim.State == v1alpha1.ClaimSplitting {
				v.addFinding(v1alpha1.ResultPending, ReasonNoGateway, "no listener of an existing Gateway serves %s; check the Gateways that it names", v.route.Ref())
			}
		}
		if len(probePlan.Findings)+len(probePlan.Questions) == before {
			v.addFinding(v1alpha1.ResultUnverifiable, ReasonRouteGone, "none of the routes is in use any more, so there is no proxy to ask")
		}
	}
	return probePlan
}

// probePlanner adds the questions and findings for one Service on one route to a ProbePlan.
type probePlanner struct {
	*ProbePlan
	Topology
	routing *v1alpha1.TrafficRouting
	claim   v1alpha1.Claim
	service string
	route   *route.Route
	// removing is true when a finalizer waits for the claim to end.
	removing bool
}

func (v probePlanner) addFinding(result v1alpha1.Result, reason, format string, args ...any) {
	v.Findings = append(v.Findings, Finding{v.service, ack.Answer{Result: result, Reason: reason, Detail: fmt.Sprintf(format, args...)}})
}

// addAnswers adds answers as findings, and reports whether there were any.
func (v probePlanner) addAnswers(answers []ack.Answer) bool {
	for _, answer := range answers {
		v.Findings = append(v.Findings, Finding{v.service, answer})
	}
	return len(answers) > 0
}

// addReports adds what Istio reports of a VirtualService, and reports whether any reporter is live.
func (v probePlanner) addReports() bool {
	if v.route.Kind != write.VirtualService || v.routing.Spec.Evidence == v1alpha1.PreferSettle {
		return false
	}
	resource := ack.Resource{ObjectMeta: v.route.ObjectMeta, Kind: write.ReportedVirtualService}
	if cached := v.Reported[v.route.UID]; cached != nil {
		resource.Conditions = cached.Conditions
	}
	return v.addAnswers(v.Reports.Reported(&resource))
}

// addParent adds the questions and findings for one of the route's parents, and reports whether that parent serves the route.
func (v probePlanner) addParent(parent route.Parent) bool {
	gateway, exists := v.Gateways[parent.ParentKey]
	var listeners []attachment
	if exists {
		listeners = attachments(v.route, v.Namespaces[v.route.Namespace], parent, gateway.Gateway)
	}
	switch {
	case parent.Unaskable == "" && len(listeners) == 0 && (parent.Acknowledges || !exists):
		return false
	case IsRejection(parent.Accepted):
		v.addFinding(v1alpha1.ResultRejected, ReasonRouteRejected, "%s rejected %s: %s %s", parent.NamespacedName, v.route.Ref(), parent.Accepted.Reason, parent.Accepted.Message)
		return true
	}
	v.addFaults(parent)
	reason, why := ReasonNoProbe, parent.Unaskable
	if why == "" {
		if Pusher(gateway.Name, gateway.Proxies) != nil {
			listeners = slices.DeleteFunc(listeners, func(a attachment) bool { return a.tls })
		}
		reason, why = v.addGateway(gateway, listeners)
		if v.addPushes(parent, gateway, reason, why) {
			return true
		}
	}
	switch {
	case reason == "" && gateway.AddressOnly():
		v.awaitController(parent, gateway)
	case reason == "" || v.addReports():
	case reason == ReasonNoInstances && v.answered(gateway) && !v.removing:
		// Its proxies are still there, and only their list has gone. A finalizer does not wait for it, as it may have been deleted with the Rollout.
		v.addFinding(v1alpha1.ResultPending, reason, "Gateway %s has answered the probe before, but its instances can no longer be discovered; name them in a GatewayProxy, %s",
			parent.NamespacedName, settleAdvice(v.routing))
	default:
		v.addFinding(v1alpha1.ResultUnverifiable, reason, "%s", why)
		v.awaitController(parent, gateway)
	}
	return true
}

// answered reports whether a Gateway has ever answered a probe. The cache may not show this TrafficRouting's own record yet.
func (v probePlanner) answered(gateway Gateway) bool {
	return gateway.Answered || slices.Contains(ProbedGateways(v.routing), gateway.Namespace+"/"+gateway.Name)
}

// addGateway adds a question for each instance, or says why none can be asked.
func (v probePlanner) addGateway(gateway Gateway, listeners []attachment) (reason, why string) {
	name, ref := gateway.Namespace+"/"+gateway.Name, v.route.Ref()
	edit, _ := v.route.EditBy(v.routing.Name)
	probe, carried := v.route.ProbeOf(v.routing.Name)
	side := probe.Sides[v.service]
	question := Question{
		Service: v.service, Gateway: name, Route: ref, Path: probe.Path, Answer: probe.Answer, GRPC: probe.GRPC, Form: probe.Form,
		Application: v.Backends[v.service].Ready(side.Port), Answered: gateway.Answered, Shared: gateway.AddressOnly(),
		ErrorPages: gateway.Profile.ErrorPages, KnownGateway: gateway.Profile.Known(),
	}
	if side.Path != "" {
		// A side with no ready pods cannot be reached, and must not hold a release up.
		question.Reach = Reach{side.Service, side.Path, v.Backends[side.Service].Ready(side.Port), probe.Untried}
	}
	instances, listable := gateway.Instances()
	switch {
	case v.routing.Spec.Evidence == v1alpha1.PreferSettle:
		return ReasonProbeDisabled, "confirm.evidence is Settle"
	case edit.Token == "":
		return ReasonProbeDisabled, fmt.Sprintf("the probe's rules were removed from %s, because the gateway rejected the route while it had them", ref)
	case len(listeners) == 0:
		return ReasonNoProbe, fmt.Sprintf("Gateway %s has no HTTP server for the hosts of %s", name, ref)
	case probe.GRPC && len(question.Reach.Pods) == 0:
		return ReasonNoProbe, fmt.Sprintf("the probe of %s needs a ready pod to call", ref)
	case probe.Unfit != "":
		return ReasonNoProbe, fmt.Sprintf("%s cannot be probed: %s", ref, probe.Unfit)
	case !carried:
		return ReasonNoRoomForProbe, fmt.Sprintf("%s has no room for the probe's rules (a route may have at most 16 rules and 128 matches); move some rules to another route", ref)
	case !listable && question.Shared:
		return ReasonNoProbe, fmt.Sprintf("Gateway %s has no address to probe", name)
	case !listable:
		return ReasonNoInstances, fmt.Sprintf("the instances of Gateway %s cannot be discovered; name them in a GatewayProxy", name)
	case len(instances) == 0:
		v.addFinding(v1alpha1.ResultPending, ack.ReasonNoProxies, "Gateway %s has no instances", name)
	}
	for _, proxy := range instances {
		question.Proxy, question.Ready, question.Targets = proxy.Name, proxy.Ready, nil
		for _, listener := range listeners {
			question.Targets = append(question.Targets, Target{proxy.address(listener.port), listener.host, listener.tls})
		}
		v.Questions = append(v.Questions, question)
	}
	return "", ""
}
