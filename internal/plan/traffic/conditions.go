package traffic

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// This file adds to a survey what gateways say in the status of routes and Gateways.

// awaitController keeps time from standing in for a gateway that says that it does not have the change.
// AWS's controller accepts a route before it updates anything, and reports a failure on the Gateway alone.
func (v probePlanner) awaitController(parent route.Parent, gateway Gateway) {
	v.awaitAcceptance(parent)
	if !gateway.AddressOnly() || v.removing {
		return
	}
	if accepted := meta.FindStatusCondition(gateway.Status.Conditions, string(gatewayv1.GatewayConditionAccepted)); IsRejection(accepted) {
		v.find(v1alpha1.ResultPending, ReasonRouteUnseen, "Gateway %s takes no change: %s %s", parent.NamespacedName, accepted.Reason, accepted.Message)
	}
}

func (v probePlanner) awaitAcceptance(parent route.Parent) {
	if parent.Acknowledges && (parent.Accepted == nil || parent.Accepted.Status != metav1.ConditionTrue) {
		v.find(v1alpha1.ResultPending, ReasonRouteUnseen, "waiting for %s to accept %s", parent.NamespacedName, v.route.Ref())
	}
}

// addFaults adds what a parent says is wrong with a route that it has accepted. The probe has rules of
// its own, and would be answered all the same. Traffic that is leaving the canary waits for none of this.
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
			v.find(v1alpha1.ResultRejected, ReasonRouteRejected, "%s dropped part of %s: %s", parent.NamespacedName, v.route.Ref(), fault)
		case len(v.Backends[canary].Ready(0)) > 0:
			v.find(v1alpha1.ResultPending, ReasonUnresolved, "%s cannot resolve a reference of %s: %s", parent.NamespacedName, v.route.Ref(), fault)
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
