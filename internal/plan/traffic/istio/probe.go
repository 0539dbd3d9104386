package istio

import (
	"maps"
	"reflect"
	"slices"

	"sluice.dev/sluice/internal/plan/traffic/route"
)

// backendOf returns the first HTTP destination that names a Service, with no subset that an edit leaves out, or nil.
func (p *provider) backendOf(r *route.Route, edit route.Edit, service string) fields {
	for _, rule := range route.List(p.spec, "http") {
		if backend := within(weightsOf(r), edit.Splits).Find(route.List(rule, destinations), service); backend != nil && !isOwn(rule) {
			return backend
		}
	}
	return nil
}

func (p *provider) Probe(r *route.Route, edit route.Edit) (route.Probe, bool) {
	probe := route.NewProbe(edit, func(service string) (int32, bool) {
		backend := p.backendOf(r, edit, service)
		port, _ := route.Map(backend, "destination", "port")["number"].(int64)
		return int32(port), backend != nil
	})
	return probe, edit.Token != "" && slices.ContainsFunc(p.Parents(r), func(parent route.Parent) bool { return parent.Unaskable == "" })
}

func (p *provider) probeRules(r *route.Route, edits []route.Edit) []fields {
	var rules []fields
	add := func(path, field string, value any) {
		rules = append(rules, p.ownRule(path, field, value))
	}
	for _, edit := range edits {
		probe, wanted := p.Probe(r, edit)
		if !wanted {
			continue
		}
		add(probe.Path, "redirect", fields{"authority": probe.Answer, "redirectCode": int64(302)})
		for _, service := range slices.Sorted(maps.Keys(probe.Sides)) {
			if side := probe.Sides[service]; side.Path != "" {
				target := fields{"destination": route.Clone(route.Map(p.backendOf(r, edit, service), "destination"))}
				weightsOf(r).Rename(target, service, side.Service)
				add(side.Path, destinations, []any{target})
			}
		}
	}
	return rules
}

// preloadRules returns the rules for route.PreloadPath, if the mesh follows the VirtualService.
func (p *provider) preloadRules(w route.Weights, edits []route.Edit, http []fields) (rules []fields) {
	if !slices.ContainsFunc(p.Parents(w.Route), func(parent route.Parent) bool { return parent.ParentKey == Sidecars }) {
		return nil
	}
	for _, edit := range edits {
		var sides []any
		for _, rule := range http {
			for _, backend := range route.List(rule, destinations) {
				side := fields{"destination": route.Clone(route.Map(backend, "destination")), "weight": int64(1)}
				split := slices.ContainsFunc(edit.Splits, func(s route.Split) bool { return w.Names(backend, s.Service) || w.Names(backend, s.Canary) })
				if split && !slices.ContainsFunc(sides, func(other any) bool { return reflect.DeepEqual(other, side) }) {
					sides = append(sides, side)
				}
			}
		}
		if edit.Token != "" && len(sides) > 0 {
			rules = append(rules, p.ownRule(route.PreloadPath(edit), destinations, sides))
		}
	}
	return rules
}

func (p *provider) ownRule(path, field string, value any) fields {
	rule := fields{"name": ownPrefix + "probe", "match": []any{fields{"uri": fields{"exact": path}}}, field: value}
	return route.AsStored(rule, route.List(p.spec, "http"))
}
