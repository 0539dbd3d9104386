package traffic

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// This file adds to a ProbePlan what gateways report in the status of routes and Gateways.

// awaitController keeps the tally pending while the gateway's status says that it does not have the change, so that the
// settle time cannot pass the step. AWS's controller accepts a route before it updates anything, and reports a failure
// only on the Gateway.
func (v probePlanner) awaitController(parent route.Parent, gateway Gateway) {
	v.awaitAcceptance(parent)
	if !gateway.AddressOnly() || v.removing {
		return
	}
	if accepted := meta.FindStatusCondition(gateway.Status.Conditions, string(gatewayv1.GatewayConditionAccepted)); IsRejection(accepted) {
		v.addFinding(v1alpha1.ResultPending, ReasonRouteUnseen, "Gateway %s is not accepted by its controller, so it applies no changes: %s %s", parent.NamespacedName, accepted.Reason, accepted.Message)
	}
}

func (v probePlanner) awaitAcceptance(parent route.Parent) {
	if parent.Acknowledges && (parent.Accepted == nil || parent.Accepted.Status != metav1.ConditionTrue) {
		v.addFinding(v1alpha1.ResultPending, ReasonRouteUnseen, "waiting for %s to accept %s", parent.NamespacedName, v.route.Ref())
	}
}

// addFaults adds the faults that a parent reports on a route that it has accepted. The probe cannot find them, because it
// has rules of its own. A claim that moves traffic off the canary ignores them.
func (v probePlanner) addFaults(parent route.Parent) {
	if v.claim.State != v1alpha1.ClaimSplitting {
		return
	}
	// A gateway may serve the probe before it says that it has dropped a match or a filter.
	if parent.Controller != "" && !SplitOf(v.claim).Plain() {
		v.awaitAcceptance(parent)
	}
	canary := string(v.claim.CanaryService)
	for _, fault := range v.route.FaultsOf(parent, canary) {
		switch {
		case fault.Dropped:
			v.addFinding(v1alpha1.ResultRejected, ReasonRouteRejected, "%s dropped part of %s: %s", parent.NamespacedName, v.route.Ref(), fault)
		case len(v.Backends[canary].Ready(0)) > 0:
			v.addFinding(v1alpha1.ResultPending, ReasonUnresolved, "%s cannot resolve a reference of %s: %s", parent.NamespacedName, v.route.Ref(), fault)
		}
	}
}

// IsRejection reports whether an Accepted condition turns a route down.
func IsRejection(accepted *metav1.Condition) bool {
	return accepted != nil && accepted.Status == metav1.ConditionFalse && accepted.Reason != string(gatewayv1.RouteReasonPending)
}

// rejected reports whether a gateway has turned down the rules that a route now has.
func rejected(r *route.Route) bool {
	unattached := []gatewayv1.RouteConditionReason{
		gatewayv1.RouteReasonNotAllowedByListeners, gatewayv1.RouteReasonNoMatchingListenerHostname, gatewayv1.RouteReasonNoMatchingParent,
	}
	return slices.ContainsFunc(r.Parents(r), func(parent route.Parent) bool {
		return IsRejection(parent.Accepted) && !slices.Contains(unattached, gatewayv1.RouteConditionReason(parent.Accepted.Reason))
	})
}
