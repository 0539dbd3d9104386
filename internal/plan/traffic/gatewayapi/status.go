package gatewayapi

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// This file is for Gateways whose controller is Sluice. Every function takes an HTTPRoute.

// HTTPRules returns the rules, typed. A field that this program does not know is an error, since it would be ignored.
func HTTPRules(r *route.Route) ([]gatewayv1.HTTPRouteRule, error) {
	return typedRules(r.Provider.(*provider).rules)
}

func typedRules(stored []fields) ([]gatewayv1.HTTPRouteRule, error) {
	rules := make([]gatewayv1.HTTPRouteRule, len(stored))
	for i, rule := range stored {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(rule, &rules[i], true); err != nil {
			return nil, fmt.Errorf("spec.rules[%d]: %w", i, err)
		}
	}
	return rules, nil
}

// WithoutEndedSplits takes the rules of an earlier generation, with the record that they had, and undoes
// each split whose canary gets no traffic from the route as it is now. The probes go with it.
func WithoutEndedSplits(r *route.Route, rules []gatewayv1.HTTPRouteRule, was route.EditRecord) ([]gatewayv1.HTTPRouteRule, error) {
	now := r.Provider.(*provider).editor(r)
	kept := slices.DeleteFunc(was.Splits(), func(split route.Split) bool { return !now.feeds(split.Canary) })
	if len(was.Edits) == 0 || (len(kept) > 0 && len(kept) == len(was.Splits())) {
		return rules, nil
	}
	earlier := &provider{rules: make([]fields, len(rules))}
	for i := range rules {
		var err error
		earlier.rules[i], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&rules[i])
		if err != nil {
			return nil, fmt.Errorf("spec.rules[%d]: %w", i, err)
		}
	}
	then := &route.Route{ObjectMeta: r.ObjectMeta, Kind: r.Kind, Provider: earlier}
	changes, err := earlier.Render(then, was, kept, &route.EditRecord{})
	switch {
	case err != nil:
		// Another release's split must not hold up an abort.
		return typedRules(earlier.editor(then).usersRules(was))
	case changes.Spec == nil:
		return rules, nil
	default:
		return typedRules(route.List(changes.Spec, "rules"))
	}
}

// feeds reports whether a Service gets requests other than probes.
func (e editor) feeds(service string) bool {
	return slices.ContainsFunc(e.rules, func(rule fields) bool {
		return !isProbe(rule) && slices.ContainsFunc(route.List(rule, backendRefs), func(backend fields) bool {
			return e.Names(backend, service) && backend["weight"] != int64(0)
		})
	})
}

// OwnGateways returns the Gateways for which the route's status has an entry of Sluice's.
func OwnGateways(r *route.Route) []types.NamespacedName {
	var gateways []types.NamespacedName
	for _, entry := range r.Provider.(*provider).Status.Parents {
		if entry.ControllerName == v1alpha1.ControllerName {
			gateways = append(gateways, keyOf(r, entry.ParentRef).NamespacedName)
		}
	}
	return gateways
}

// OwnConditions returns a copy of the conditions in Sluice's entry for a parent.
func OwnConditions(r *route.Route, ref gatewayv1.ParentReference) []metav1.Condition {
	for _, entry := range r.Provider.(*provider).Status.Parents {
		if entry.ControllerName == v1alpha1.ControllerName && reflect.DeepEqual(entry.ParentRef, ref) {
			return slices.Clone(entry.Conditions)
		}
	}
	return nil
}

// SetOwnEntries returns the write that replaces Sluice's entries for a Gateway, or nil when they are the same.
// All other entries stay as they are stored.
func SetOwnEntries(r *route.Route, gateway types.NamespacedName, entries []gatewayv1.RouteParentStatus) *write.Request {
	p := r.Provider.(*provider)
	parents := []any{}
	var own []gatewayv1.RouteParentStatus
	for i, entry := range p.Status.Parents {
		if entry.ControllerName == v1alpha1.ControllerName && keyOf(r, entry.ParentRef).NamespacedName == gateway {
			own = append(own, entry)
		} else {
			parents = append(parents, p.entries[i])
		}
	}
	if equality.Semantic.DeepEqual(own, entries) {
		return nil
	}
	for _, entry := range entries {
		parents = append(parents, entry)
	}
	return new(write.PatchStatus(r.Kind, r, write.Fields{"parents": parents}, "report whether its Gateway has accepted it"))
}
