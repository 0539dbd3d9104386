package gatewayapi

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// readStatus adds to a parent what it says of the route's present generation, or of an equivalent one.
func (p *provider) readStatus(r *route.Route, parent *route.Parent) {
	// If Sluice configures the Gateway itself, other controllers' status entries are ignored.
	own := slices.Contains(OwnGateways(r), parent.NamespacedName)
	generation := r.EarliestEquivalent()
	for _, entry := range p.Status.Parents {
		if (own && entry.ControllerName != v1alpha1.ControllerName) || keyOf(r, entry.ParentRef) != parent.ParentKey ||
			!reflect.DeepEqual(entry.ParentRef.SectionName, parent.Ref.SectionName) {
			continue
		}
		parent.Controller = string(entry.ControllerName)
		for _, condition := range entry.Conditions {
			// Some controllers, such as Linkerd's, write no generation, so their status does not show whether they have a change. The
			// settle time covers them.
			if condition.ObservedGeneration != 0 && condition.ObservedGeneration < generation {
				continue
			}
			// A gateway may write an entry for each listener, and one that accepts is enough.
			if condition.Type == string(gatewayv1.RouteConditionAccepted) && (parent.Accepted == nil || condition.Status == metav1.ConditionTrue) {
				parent.Accepted = &condition
			}
			if fault, found := faultOf(condition, profile.Of(parent.Controller)); found && !slices.Contains(parent.Faults, fault) {
				parent.Faults = append(parent.Faults, fault)
			}
		}
	}
}

func faultOf(condition metav1.Condition, gateway profile.Profile) (route.Fault, bool) {
	fault := route.Fault{Type: condition.Type, Reason: condition.Reason, Message: condition.Message, Dropped: true}
	switch {
	case condition.Type == string(gatewayv1.RouteConditionPartiallyInvalid):
		return fault, condition.Status == metav1.ConditionTrue
	case condition.Status != metav1.ConditionFalse:
		return fault, false
	case condition.Type == string(gatewayv1.RouteConditionResolvedRefs):
		// Some gateways report an unsupported filter in this condition. Unlike a missing Service, that fault is permanent.
		fault.Dropped = condition.Reason == string(gatewayv1.RouteReasonUnsupportedValue) || condition.Reason == "InvalidFilter"
		return fault, true
	default:
		return fault, slices.ContainsFunc(gateway.Drops, func(drop profile.Drop) bool {
			return drop.Type == condition.Type && (len(drop.Reasons) == 0 || slices.Contains(drop.Reasons, condition.Reason))
		})
	}
}
