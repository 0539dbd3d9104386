package apisix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/gatewayproxy"
	"sluice.dev/sluice/internal/plan/traffic"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// maxRefused is the API's limit for the refused routes of an instance.
const maxRefused = 16

// Result is what came of one round at one instance.
type Result struct {
	Instance string
	// Failure says why it is not available, or has not taken the configuration.
	Failure string
	// Absent is true for an endpoint that is neither ready nor listening. It serves nothing, and has not failed.
	Absent bool
	// Awaited is true if a newer round began before the instance answered.
	Awaited bool
	// Holding is what it has stored, if that is the round's translation.
	Holding *Holding
	// Floor is a version that it would not go below.
	Floor int64
}

// Straggler returns the result of an instance that has not answered yet. It keeps the failure that the GatewayProxy's
// status last showed for it.
func Straggler(proxy *v1alpha1.GatewayProxy, instance string) Result {
	result := Result{Instance: instance, Awaited: true}
	if at := slices.IndexFunc(proxy.Status.Instances, func(s v1alpha1.InstanceStatus) bool { return s.Name == instance }); at >= 0 {
		result.Failure, result.Absent = proxy.Status.Instances[at].Failure, proxy.Status.Instances[at].Absent
	}
	return result
}

// Status is what the GatewayProxy says of the instance.
func (r Result) Status() v1alpha1.InstanceStatus {
	status := gatewayproxy.NewInstance(r.Instance, r.Failure, r.Absent).InstanceStatus
	if r.Holding != nil {
		for _, uid := range slices.Sorted(maps.Keys(r.Holding.Rejected)) {
			status.Refused = append(status.Refused, string(uid))
		}
		// If the list of refused routes had to be cut short, a route that is not on it may have been refused too.
		status.Version, status.Live = r.Holding.Version, r.Holding.Live && len(status.Refused) <= maxRefused
		status.Refused = status.Refused[:min(len(status.Refused), maxRefused)]
	}
	return status
}

func rejectionsOf(source *Source, results []Result) []string {
	var reasons []string
	for _, result := range results {
		if result.Holding != nil {
			if rejection, refused := result.Holding.Rejected[source.UID]; refused {
				reasons = append(reasons, fmt.Sprintf("ServerAddr: %s, Error: %s", result.Instance, rejection.Reason))
			}
		}
	}
	return reasons
}

// Observe returns what a round's results mean for the GatewayProxy's status.
func Observe(t Translation, results []Result) (seen gatewayproxy.Observation) {
	for _, result := range results {
		seen.Instances = append(seen.Instances, gatewayproxy.Instance{InstanceStatus: result.Status(), Awaited: result.Awaited})
	}
	for _, source := range t.Sources {
		if len(rejectionsOf(source, results)) > 0 {
			seen.RefusedRoutes = append(seen.RefusedRoutes, source.Namespace+"/"+source.Name)
		}
	}
	return seen
}

// Polled returns the result of an instance that has shown the digest header of what it holds.
// It has failed unless that is the push which the GatewayProxy's status records for it.
func Polled(proxy *v1alpha1.GatewayProxy, instance, stamp string) Result {
	for _, known := range proxy.Status.Instances {
		if known.Name == instance && known.Version != 0 && Stamp(known.Version) == stamp {
			holding := &Holding{Version: known.Version, Live: known.Live, Rejected: Rejections{}}
			for _, uid := range known.Refused {
				holding.Rejected[types.UID(uid)] = Rejection{}
			}
			return Result{Instance: instance, Holding: holding}
		}
	}
	return Result{Instance: instance, Failure: "does not have the current configuration"}
}

// Leftovers returns the writes that take Sluice's entries for a namespace's Gateways out of the status of routes that it no longer serves.
func Leftovers(namespace string, proxies []*v1alpha1.GatewayProxy, routes []*route.Route) (writes []write.Request) {
	for _, r := range routes {
		for _, name := range gatewayapi.OwnGateways(r) {
			if name.Namespace == namespace && (traffic.Pusher(name.Name, proxies) == nil || len(ParentsIn(r, name)) == 0) {
				writes = append(writes, *gatewayapi.SetOwnEntries(r, name, nil))
				break
			}
		}
	}
	return writes
}

// RouteStatus returns the write that gives a route Sluice's entries for a Gateway, or nil when it has them.
// It is fenced by the route as it was translated, so it never speaks of a later generation.
func RouteStatus(gateway types.NamespacedName, source *Source, results []Result, now time.Time) *write.Request {
	var entries []gatewayv1.RouteParentStatus
	for _, parent := range source.Parents {
		entry := gatewayv1.RouteParentStatus{ParentRef: parent.Ref, ControllerName: v1alpha1.ControllerName, Conditions: gatewayapi.OwnConditions(source.Route, parent.Ref)}
		set := func(kind gatewayv1.RouteConditionType, value metav1.ConditionStatus, reason string, messages ...string) {
			meta.SetStatusCondition(&entry.Conditions, gatewayproxy.Condition(string(kind), value, reason, source.Generation, now, messages...))
		}
		const accepted = gatewayv1.RouteConditionAccepted
		last := meta.FindStatusCondition(entry.Conditions, string(accepted))
		switch problem, rejections := cmp.Or(parent.Detached, source.Problem), rejectionsOf(source, results); {
		case problem != nil:
			set(accepted, metav1.ConditionFalse, problem.Reason, problem.Message)
		case len(rejections) > 0:
			set(accepted, metav1.ConditionFalse, gatewayproxy.ReasonSyncFailed, rejections...)
		case last != nil && last.Reason == gatewayproxy.ReasonSyncFailed &&
			(len(results) == 0 || slices.ContainsFunc(results, func(r Result) bool { return r.Holding == nil && !r.Absent })):
			// The instance that refused it may be the one that has not answered.
		case slices.ContainsFunc(results, func(r Result) bool { return r.Holding != nil }):
			set(accepted, metav1.ConditionTrue, string(gatewayv1.RouteReasonAccepted), "APISIX has stored the route")
		case last == nil || last.ObservedGeneration != source.Generation || last.Status == metav1.ConditionFalse:
			set(accepted, metav1.ConditionUnknown, string(gatewayv1.RouteReasonPending), "No instance has stored the route; the GatewayProxy's status says why")
		}
		if problem := source.Unresolved; problem != nil {
			set(gatewayv1.RouteConditionResolvedRefs, metav1.ConditionFalse, problem.Reason, problem.Message)
		} else {
			set(gatewayv1.RouteConditionResolvedRefs, metav1.ConditionTrue, string(gatewayv1.RouteReasonResolvedRefs))
		}
		entries = append(entries, entry)
	}
	return gatewayapi.SetOwnEntries(source.Route, gateway, entries)
}
