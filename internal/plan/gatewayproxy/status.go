// Package gatewayproxy decides what a GatewayProxy's status says of its instances, whether Sluice pushes to them or only probes them.
package gatewayproxy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/text"
	"sluice.dev/sluice/internal/plan/write"
)

// ReasonSyncFailed is the reason of a route that an instance has refused, and of a GatewayProxy that is not in sync.
const ReasonSyncFailed = "SyncFailed"

// These are the API's limits, in bytes, for a condition's message and for an instance's failure.
const maxMessage, maxFailure = 32768, 600

// Observation is what one round has found out about a GatewayProxy's instances.
type Observation struct {
	Instances []Instance
	// RefusedRoutes are the HTTPRoutes that an instance has refused, as NAMESPACE/NAME.
	RefusedRoutes []string
	// Problem, if any, is what kept the round from being made.
	Problem *stall.Problem
}

// Instance is what a round has found out about one instance.
type Instance struct {
	v1alpha1.InstanceStatus
	// Awaited is true when the round was overtaken before the instance answered.
	Awaited bool
}

// NewInstance returns an instance that is available, unless it has a failure or is absent.
// An absent one is an endpoint that is neither ready nor listening.
func NewInstance(name, failure string, absent bool) Instance {
	return Instance{InstanceStatus: v1alpha1.InstanceStatus{Name: name, Failure: text.Line(failure, maxFailure), Absent: absent}}
}

// Condition returns a condition whose message lists some messages in order, as far as they fit.
func Condition(kind string, status metav1.ConditionStatus, reason string, generation int64, now time.Time, messages ...string) metav1.Condition {
	return metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: text.Cut(strings.Join(slices.Sorted(slices.Values(messages)), "; "), maxMessage),
		ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
	}
}

// Differs reports whether an observation changes what a GatewayProxy says of its instances or of their availability.
func Differs(proxy *v1alpha1.GatewayProxy, seen Observation, now time.Time) bool {
	status, _ := Status(proxy, seen, now)
	return !equality.Semantic.DeepEqual(status.Instances, proxy.Status.Instances) || status.Availability() != proxy.Status.Availability()
}

// Status returns a GatewayProxy's status after a round, and a warning for each instance that has newly failed.
func Status(proxy *v1alpha1.GatewayProxy, seen Observation, now time.Time) (v1alpha1.GatewayProxyStatus, []write.Event) {
	status := v1alpha1.GatewayProxyStatus{ObservedGeneration: proxy.Generation, Conditions: slices.Clone(proxy.Status.Conditions)}
	set := func(kind string, value metav1.ConditionStatus, reason string, messages ...string) {
		meta.SetStatusCondition(&status.Conditions, Condition(kind, value, reason, proxy.Generation, now, messages...))
	}
	var events []write.Event
	var failures, awaited []string
	present := 0
	for _, instance := range seen.Instances {
		status.Instances = append(status.Instances, instance.InstanceStatus)
		if !instance.Absent {
			present++
		}
		if instance.Awaited && !instance.Absent {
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
	if seen.Problem == nil && present == 0 {
		failures = []string{"There are no instances; check spec.instances"}
	}
	switch {
	case seen.Problem != nil:
		set(v1alpha1.ConditionDataPlaneAvailable, metav1.ConditionUnknown, seen.Problem.Reason, seen.Problem.Message)
		failures = []string{seen.Problem.Message}
	case len(failures) > 0:
		set(v1alpha1.ConditionDataPlaneAvailable, metav1.ConditionFalse, v1alpha1.ReasonInstanceUnavailable, failures...)
	default:
		set(v1alpha1.ConditionDataPlaneAvailable, metav1.ConditionTrue, v1alpha1.ConditionDataPlaneAvailable, fmt.Sprintf("%d/%[1]d instances are available", present))
	}
	for _, name := range seen.RefusedRoutes {
		failures = append(failures, fmt.Sprintf("HTTPRoute %s was refused by an instance (see the route's status)", name))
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
