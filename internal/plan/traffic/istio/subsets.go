package istio

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/plan/traffic/route"
)

// A destination may name a subset of its Service's pods. It is split only if that subset is one of the workload's,
// and its canary keeps the subset, which the copy of the DestinationRule defines for the canary's Service.

func subsetOf(backend fields) string {
	return route.String(route.Map(backend, "destination"), "subset")
}

// Subsets returns the subsets of a Service that the user's rules in a route lead or mirror to.
// An empty name stands for a backend that takes all of the Service's pods, as those of every other kind of route do.
func Subsets(r *route.Route, service types.NamespacedName) (subsets []string) {
	p, isVirtualService := r.Provider.(*provider)
	if !isVirtualService {
		if r.LeadsTo(service.Namespace, service.Name) {
			return []string{""}
		}
		return nil
	}
	for _, section := range sections {
		for _, rule := range slices.DeleteFunc(route.List(p.spec, section), isOwn) {
			for _, backend := range slices.Concat(route.List(rule, destinations), route.List(rule, "mirrors"), []fields{{"destination": rule["mirror"]}}) {
				if name, ok := serviceOf(r, backend); ok && name == service {
					subsets = append(subsets, subsetOf(backend))
				}
			}
		}
	}
	slices.Sort(subsets)
	return slices.Compact(subsets)
}

// within returns Weights that ignore a destination whose subset is not being split.
func within(w route.Weights, splits []route.Split) route.Weights {
	names := w.Names
	w.Names = func(backend fields, service string) bool {
		leftOut := func(s route.Split) bool {
			return s.Service == service && !slices.Contains(s.Subsets, subsetOf(backend))
		}
		return names(backend, service) && (subsetOf(backend) == "" || !slices.ContainsFunc(splits, leftOut))
	}
	return w
}

// asSplit returns weights that fold each of a rule's canaries back into a destination with the same subset.
// The rule itself says which subsets were split, since an old one may have been written back without its record.
func asSplit(w route.Weights, rule fields, splits []route.Split) route.Weights {
	names, backends := w.Names, route.List(rule, destinations)
	w.Names = func(backend fields, service string) bool {
		return names(backend, service) && !slices.ContainsFunc(splits, func(s route.Split) bool {
			return s.Service == service && !slices.ContainsFunc(backends, func(b fields) bool { return names(b, s.Canary) && subsetOf(b) == subsetOf(backend) })
		})
	}
	return w
}
