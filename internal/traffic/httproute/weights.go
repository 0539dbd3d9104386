package httproute

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// Limits of the HTTPRoute API.
const (
	maxWeight   = 1_000_000
	maxBackends = 16
)

// preferredScale multiplies the weights of a split rule. It must be at least 100
// for percentages to be exact, and is larger because Kong divides a weight by the
// pod count, as integers.
const preferredScale = 10_000

type backend = map[string]any

func backends(rule any) []backend {
	fields, _ := rule.(map[string]any)
	refs, _ := fields["backendRefs"].([]any)
	list := make([]backend, 0, len(refs))
	for _, ref := range refs {
		if b, ok := ref.(backend); ok {
			list = append(list, b)
		}
	}
	return list
}

func setBackends(rule any, list []backend) {
	refs := make([]any, len(list))
	for i, b := range list {
		refs[i] = b
	}
	if fields, ok := rule.(map[string]any); ok {
		fields["backendRefs"] = refs
	}
}

func weight(b backend) int64 {
	if w, ok := b["weight"].(int64); ok {
		return w
	}
	return 1
}

// names reports whether a backend is a Service of the route's own namespace.
func (r *Route) names(b backend, service string) bool {
	is := func(field, want string) bool { return b[field] == nil || b[field] == want }
	return b["name"] == service && is("group", "") && is("kind", "Service") && is("namespace", r.Namespace)
}

func (r *Route) indexOf(list []backend, service string) int {
	return slices.IndexFunc(list, func(b backend) bool { return r.names(b, service) })
}

// split adds the canaries to every rule that leads to their Services, and returns
// the factor by which it multiplied those rules' weights.
func (r *Route) split(rules []any, edits []Edit) (int64, error) {
	splits, err := r.splitsOf(edits)
	if err != nil {
		return 0, err
	}
	var affected []any
	scale := int64(preferredScale)
	for _, rule := range rules {
		list := backends(rule)
		if !slices.ContainsFunc(splits, func(s Split) bool { return r.indexOf(list, s.Service) >= 0 }) {
			continue
		}
		affected = append(affected, rule)
		for _, b := range list {
			for scale > 1 && weight(b)*scale > maxWeight {
				scale /= 10
			}
		}
	}
	for _, rule := range affected {
		if err := r.splitRule(rule, splits, scale); err != nil {
			return 0, err
		}
	}
	if len(affected) == 0 {
		return 0, nil
	}
	return scale, nil
}

func (r *Route) splitsOf(edits []Edit) ([]Split, error) {
	var splits []Split
	owners := map[string]string{}
	for _, edit := range edits {
		for _, split := range edit.Splits {
			if other, taken := owners[split.Service]; taken {
				return nil, &Problem{"RouteConflict", fmt.Sprintf(
					"HTTPRoute %s: TrafficRoutings %s and %s both split Service %s; only one may",
					r.Name, other, edit.Owner, split.Service)}
			}
			owners[split.Service] = edit.Owner
			splits = append(splits, split)
		}
	}
	return splits, nil
}

func (r *Route) splitRule(rule any, splits []Split, scale int64) error {
	list := backends(rule)
	var canaries []backend
	for _, b := range list {
		total := weight(b) * scale
		b["weight"] = total
		at := slices.IndexFunc(splits, func(s Split) bool { return r.names(b, s.Service) })
		if at < 0 {
			continue
		}
		if total > 0 && total < 100 {
			return &Problem{"RouteWeightsTooWide", fmt.Sprintf(
				"HTTPRoute %s: the backendRef weights are too far apart to split Service %s by percent; keep them at or below 10000",
				r.Name, splits[at].Service)}
		}
		share := total * int64(splits[at].Weight) / 100
		canary := runtime.DeepCopyJSON(b)
		canary["name"], canary["weight"] = splits[at].Canary, share
		b["weight"] = total - share
		canaries = append(canaries, canary)
	}
	if len(list)+len(canaries) > maxBackends {
		return &Problem{"NoRoomForCanary", fmt.Sprintf(
			"HTTPRoute %s: a rule has %d backendRefs, which leaves no room for the canary within the limit of %d; remove one",
			r.Name, len(list), maxBackends)}
	}
	// NGINX gives the rounding remainder to the last backend, even at weight 0, so
	// a canary comes last only in a pair, where nothing remains.
	setBackends(rule, slices.Insert(list, max(len(list)-1, 1), canaries...))
	return nil
}

// merge folds a rule's canaries back into their Services and returns its weights
// to the user's scale. A rule with no canary is the user's as it stands.
func (r *Route) merge(rule any, rec record) {
	list := backends(rule)
	merged := false
	for _, edit := range rec.Edits {
		for _, split := range edit.Splits {
			var found bool
			list, found = r.mergeCanary(list, split)
			merged = merged || found
		}
	}
	if merged {
		unscale(list, max(rec.Scale, 1))
		setBackends(rule, list)
	}
}

func (r *Route) mergeCanary(list []backend, split Split) (_ []backend, found bool) {
	// A rule may name a Service several times; its canaries are in the same order.
	var stables, canaries []backend
	for _, b := range list {
		switch {
		case r.names(b, split.Service):
			stables = append(stables, b)
		case r.names(b, split.Canary):
			canaries = append(canaries, b)
		}
	}
	for i, canary := range canaries {
		switch {
		case i < len(stables):
			stables[i]["weight"] = min(weight(stables[i])+weight(canary), maxWeight)
		case len(list) == len(canaries):
			// The user has left the canary alone in this rule, which must still lead somewhere.
			canary["name"] = split.Service
		}
	}
	return slices.DeleteFunc(list, func(b backend) bool { return r.names(b, split.Canary) }), len(canaries) > 0
}

// unscale divides a rule's weights by the scale. The user may have written one
// meanwhile: a small number is meant in their own units, and a large one in
// proportion to what they saw, which is kept by not dividing.
func unscale(list []backend, scale int64) {
	divisor := scale
	for _, b := range list {
		if w := weight(b); w < scale/10 {
			b["weight"] = min(w*scale, maxWeight)
		}
		if weight(b)%scale != 0 {
			divisor = 1
		}
	}
	for _, b := range list {
		b["weight"] = weight(b) / divisor
	}
}
