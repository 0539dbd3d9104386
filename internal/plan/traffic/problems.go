package traffic

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// CanaryService is the name of the Service that selects the canary's pods alone.
func CanaryService(t *v1alpha1.Traffic) string {
	return names.Join(string(t.Service), "-canary", validation.DNS1035LabelMaxLength)
}

// Check says why a TrafficRouting cannot split a Service's routes as asked, if it cannot.
func Check(owner string, t *v1alpha1.Traffic, routes []*route.Route, strategy v1alpha1.Strategy, mirror int32, subsets ...string) error {
	split := route.Split{Service: string(t.Service), Canary: CanaryService(t), Subsets: subsets, Strategy: strategy, Mirror: mirror}
	for _, ref := range t.Routes {
		var err error
		switch r := route.Find(routes, ref); {
		case ref.Kind == v1alpha1.KindMesh:
			_, err = MeshConditions(string(ref.Name), split)
		case r == nil && ref.Namespace != "":
			err = &stall.Problem{Reason: "RouteNotFound", Message: fmt.Sprintf(
				"%s does not exist, or the worker does not watch its namespace; create it, add its namespace to the chart's namespaces, or correct spec.traffic.routes", ref)}
		case r == nil:
			err = &stall.Problem{Reason: "RouteNotFound", Message: fmt.Sprintf("%s does not exist; create it, or correct spec.traffic.routes", ref)}
		default:
			err = r.Check(owner, split)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Conflict returns an error if another TrafficRouting has priority for a Service. The one with a claim on the Service has
// priority, or else the older one.
func Conflict(routing *v1alpha1.TrafficRouting, service v1alpha1.ObjectName, neighbours []*v1alpha1.TrafficRouting) error {
	claims := func(r *v1alpha1.TrafficRouting) bool {
		return slices.ContainsFunc(r.Spec.Claims, func(c v1alpha1.Claim) bool { return c.Service == service })
	}
	for _, other := range neighbours {
		if other.Name == routing.Name || claims(routing) {
			continue
		}
		lists := other.DeletionTimestamp == nil && slices.ContainsFunc(other.Spec.Traffic, func(t v1alpha1.Traffic) bool { return t.Service == service })
		older := routing.UID == "" || cmp.Or(other.CreationTimestamp.Compare(routing.CreationTimestamp.Time), cmp.Compare(other.Name, routing.Name)) < 0
		if claims(other) || (lists && older) {
			return &stall.Problem{Reason: route.ReasonConflict, Message: fmt.Sprintf(
				"TrafficRoutings %s and %s both split Service %s; remove the Service from one of them", other.Name, routing.Name, service)}
		}
	}
	return nil
}

// problem says what would keep a release from using the TrafficRouting, if anything would.
func (s Snapshot) problem() error {
	var strategy v1alpha1.Strategy
	if s.Routing.Spec.Strategy != nil {
		strategy = *s.Routing.Spec.Strategy
	}
	for _, t := range s.Routing.Spec.Traffic {
		if !slices.Contains(s.Services, string(t.Service)) {
			return &stall.Problem{Reason: "ServiceNotFound", Message: fmt.Sprintf("Service %s does not exist; create it, or correct spec.traffic", t.Service)}
		}
		if err := cmp.Or(Conflict(s.Routing, t.Service, s.Neighbours), Check(s.Routing.Name, &t, s.Routes, strategy, 0)); err != nil {
			return err
		}
	}
	return nil
}
