package apisix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/write"
)

// ReasonSyncFailed is the reason of a route that an instance has refused, and of a GatewayProxy that is not in sync.
const ReasonSyncFailed = "SyncFailed"

// maxMessage is the API's limit for a condition's message, in bytes.
const maxMessage = 32768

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
	status := v1alpha1.InstanceStatus{Name: r.Instance, Failure: text.Line(r.Failure, 600), Absent: r.Absent}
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

func condition(kind string, status metav1.ConditionStatus, reason string, generation int64, now time.Time, messages ...string) metav1.Condition {
	return metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: text.Cut(strings.Join(slices.Sorted(slices.Values(messages)), "; "), maxMessage),
		ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
	}
}

// ProxyStatus returns a GatewayProxy's status after a round, and a warning for each instance that has newly failed.
// The problem, if any, is what kept the round from being made.
func ProxyStatus(proxy *v1alpha1.GatewayProxy, t Translation, results []Result, problem *stall.Problem, now time.Time) (v1alpha1.GatewayProxyStatus, []write.Event) {
	status := v1alpha1.GatewayProxyStatus{ObservedGeneration: proxy.Generation, Conditions: slices.Clone(proxy.Status.Conditions)}
	set := func(kind string, value metav1.ConditionStatus, reason string, messages ...string) {
		meta.SetStatusCondition(&status.Conditions, condition(kind, value, reason, proxy.Generation, now, messages...))
	}
	var events []write.Event
	var failures, awaited []string
	present := 0
	for _, result := range results {
		instance := result.Status()
		status.Instances = append(status.Instances, instance)
		if !instance.Absent {
			present++
		}
		if result.Awaited && !instance.Absent {
			awaited = append(awaited, instance.Name+": has not answered yet")
		}
		if instance.Failure == "" {
			continue
		}
		failures = append(failures, instance.Name+": "+instance.Failure)
		if !slices.ContainsFunc(proxy.Status.Instances, func(s v1alpha1.InstanceStatus) bool { return s.Name == instance.Name && s.Failure == instance.Failure }) {
			events = append(events, write.Warning(write.GatewayProxy, proxy, v1alpha1.ReasonInstanceUnavailable, "%s: %s", instance.Name, instance.Failure))
		}
	}
	if problem == nil && present == 0 {
		failures = []string{"There are no instances; check spec.instances"}
	}
	switch {
	case problem != nil:
		set(v1alpha1.ConditionDataPlaneAvailable, metav1.ConditionUnknown, problem.Reason, problem.Message)
		failures = []string{problem.Message}
	case len(failures) > 0:
		set(v1alpha1.ConditionDataPlaneAvailable, metav1.ConditionFalse, v1alpha1.ReasonInstanceUnavailable, failures...)
	default:
		set(v1alpha1.ConditionDataPlaneAvailable, metav1.ConditionTrue, v1alpha1.ConditionDataPlaneAvailable, fmt.Sprintf("%d/%[1]d instances are available", present))
	}
	for _, source := range t.Sources {
		if reasons := rejectionsOf(source, results); len(reasons) > 0 {
			failures = append(failures, fmt.Sprintf("HTTPRoute %s/%s is refused, as its status says", source.Namespace, source.Name))
		}
	}
	switch {
	case proxy.Spec.APISIX == nil:
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionSynced)
	case len(failures) > 0:
		set(v1alpha1.ConditionSynced, metav1.ConditionFalse, ReasonSyncFailed, failures...)
	case len(awaited) > 0:
		set(v1alpha1.ConditionSynced, metav1.ConditionUnknown, string(gatewayv1.RouteReasonPending), awaited...)
	default:
		set(v1alpha1.ConditionSynced, metav1.ConditionTrue, v1alpha1.ConditionSynced, "Every instance has stored the configuration")
	}
	return status, events
}

// RouteStatus returns the write that gives a route Sluice's entries for a Gateway, or nil when it has them.
// It is fenced by the route as it was translated, so it never speaks of a later generation.
func RouteStatus(gateway types.NamespacedName, source *Source, results []Result, now time.Time) *write.Request {
	var entries []gatewayv1.RouteParentStatus
	for _, parent := range source.Parents {
		entry := gatewayv1.RouteParentStatus{ParentRef: parent.Ref, ControllerName: v1alpha1.ControllerName, Conditions: gatewayapi.OwnConditions(source.Route, parent.Ref)}
		set := func(kind gatewayv1.RouteConditionType, value metav1.ConditionStatus, reason string, messages ...string) {
			meta.SetStatusCondition(&entry.Conditions, condition(string(kind), value, reason, source.Generation, now, messages...))
		}
		const accepted = gatewayv1.RouteConditionAccepted
		last := meta.FindStatusCondition(entry.Conditions, string(accepted))
		switch problem, rejections := cmp.Or(parent.Detached, source.Problem), rejectionsOf(source, results); {
		case problem != nil:
			set(accepted, metav1.ConditionFalse, problem.Reason, problem.Message)
		case len(rejections) > 0:
			set(accepted, metav1.ConditionFalse, ReasonSyncFailed, rejections...)
		case last != nil && last.Reason == ReasonSyncFailed &&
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
