package gatewayapi

import (
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/plan/traffic/route"
)

// A Division is a rule that leads to a release's Service, as a proxy's counters name it.
type Division struct {
	// Rule is its index in the route, and Stable and Canary are the indexes of each side's backends in it.
	Rule           int
	Stable, Canary []int
	// Ports are those of the Service that it leads to.
	Ports []int64
	// Weighted is true if weights divide its requests between the two sides. A match gives one side all of a rule's.
	Weighted bool
	// Filtered is true if one of the user's backends has a filter, and Sticky if the rule keeps a session on one backend.
	Filtered, Sticky bool
}

// Divisions returns the rules of a route that lead to a Service, apart from those of a probe. Other kinds of route have none.
func Divisions(r *route.Route, stable, canary types.NamespacedName) (all []Division) {
	p, ok := r.Provider.(*provider)
	if !ok {
		return nil
	}
	for i, rule := range p.rules {
		d, stableServes := Division{Rule: i, Sticky: rule["sessionPersistence"] != nil}, false
		for at, backend := range route.List(rule, backendRefs) {
			name, isService := serviceOf(r, backend)
			d.Filtered = d.Filtered || (name != canary && len(route.List(backend, "filters")) > 0)
			switch port, _ := backend["port"].(int64); {
			case isService && name == stable:
				d.Stable, d.Ports = append(d.Stable, at), append(d.Ports, port)
				stableServes = stableServes || backend["weight"] != int64(0)
			case isService && name == canary:
				d.Canary = append(d.Canary, at)
			}
		}
		if d.Weighted = stableServes && len(d.Canary) > 0; len(d.Stable) > 0 && !isProbe(rule) {
			all = append(all, d)
		}
	}
	return all
}
