package gatewayapi

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/gateway-api/pkg/features"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// Limits of both kinds of route.
const (
	maxRules       = 16
	maxMatches     = 128
	maxRuleMatches = 64
	maxBackends    = 16
	maxWeight      = 1_000_000
)

const backendRefs = "backendRefs"

const (
	mirrorFeature         = string(features.SupportHTTPRouteRequestMirror)
	backendHeadersFeature = string(features.SupportHTTPRouteBackendRequestHeaderModification)
)

// editor is one route being edited.
type editor struct {
	*provider
	route.Weights
}

func (p *provider) editor(r *route.Route) editor {
	return editor{p, route.Weights{
		Route: r, Unset: 1, Max: maxWeight,
		Names: func(backend fields, service string) bool {
			name, ok := serviceOf(r, backend)
			return ok && name == r.Resolve(service)
		},
		Rename: func(backend fields, _, to string) { backend["name"] = r.Resolve(to).Name },
		Mark:   func(canary fields, split route.Split) { modifyHeaders(canary, split.RequestHeaderModifier) },
	}}
}

// Render splits the user's rules in place and appends its own. It never shifts a
// rule of the user's: Envoy Gateway names clusters by rule index.
func (p *provider) Render(r *route.Route, was route.EditRecord, splits []route.Split, next *route.EditRecord) (route.Changes, error) {
	e := p.editor(r)
	rules := e.usersRules(was)
	changes := route.Changes{Weights: e.Describe(rules, backendRefs)}
	plan, err := e.planMatches(rules, splits)
	if err != nil {
		return route.Changes{}, err
	}
	asked := splits
	splits, err = e.placeMarks(rules, &plan, splits)
	if err != nil {
		return route.Changes{}, err
	}
	scales := e.scales(rules, splits, was, next)
	for _, c := range plan.copies {
		if err := e.split(c.rule, route.Whole(splits, slices.Concat(c.whole, plan.whole[c.origin])), scales[c.origin]); err != nil {
			return route.Changes{}, err
		}
		route.DeleteFrom(c.rule, backendRefs, func(b fields) bool {
			return slices.ContainsFunc(c.whole, func(service string) bool { return e.Names(b, service) })
		})
	}
	for i, rule := range rules {
		if err := e.mirror(rule, splits); err != nil {
			return route.Changes{}, err
		}
		if err := e.split(rule, route.Whole(splits, plan.whole[i]), scales[i]); err != nil {
			return route.Changes{}, err
		}
	}
	for _, c := range plan.copies {
		rules, next.Copies = append(rules, c.rule), append(next.Copies, fingerprint(c.rule))
	}
	if len(plan.copies) > 0 && !fits(rules) {
		return route.Changes{}, r.Problemf("NoRoomForMatch",
			"the matches need %d more rules, but a route may have at most %d rules and %d matches; move some rules to another route",
			len(plan.copies), maxRules, maxMatches)
	}
	var counted int
	if slices.ContainsFunc(plan.copies, func(c ruleCopy) bool { return len(c.whole) == 0 }) {
		counted = len(plan.copies)
	}
	rules = e.withProbes(rules, next.Edits, asked, counted)
	if reflect.DeepEqual(rules, p.rules) {
		return changes, nil
	}
	changes.Spec = write.Fields{"rules": nil}
	if len(rules) > 0 {
		route.SetList(changes.Spec, "rules", rules)
	}
	return changes, nil
}

// scales returns the scale of each rule, and records those of the rules that are split.
func (e editor) scales(rules []fields, splits []route.Split, was route.EditRecord, next *route.EditRecord) []int64 {
	scales, byKey, keys := make([]int64, len(rules)), map[string]int64{}, route.RuleKeys{}
	for i, rule := range rules {
		if key, list := keys.Next(rule["matches"]), route.List(rule, backendRefs); len(e.Affecting(list, splits)) > 0 {
			scales[i] = e.Scale(list, splits, was, key)
			byKey[key] = scales[i]
		}
	}
	next.SetScales(byKey)
	return scales
}

func fits(rules []fields) bool {
	total := 0
	for _, rule := range rules {
		count := len(route.List(rule, "matches"))
		total += count
		if count > maxRuleMatches {
			return false
		}
	}
	return len(rules) <= maxRules && total <= maxMatches
}

// fingerprint identifies a rule that Sluice has added. The rule's name cannot be used, because older CRDs drop it.
func fingerprint(rule fields) string {
	parts := []any{rule["matches"]}
	for _, backend := range route.List(rule, backendRefs) {
		parts = append(parts, backend["name"])
	}
	return route.Digest(parts...)
}

// usersRules returns a copy of the rules with all of Sluice's edits undone.
func (e editor) usersRules(was route.EditRecord) []fields {
	outdated := e.hasOutdatedProbe(was)
	was, unrecorded := e.Recover(slices.DeleteFunc(slices.Clone(e.rules), isProbe), backendRefs, was)
	copies, splits := slices.Clone(was.Copies), was.Splits()
	var from, to int
	if outdated {
		unrecorded = splits
		from, to = e.countedCopies()
	}
	rules := make([]fields, 0, len(e.rules))
	for i, rule := range slices.Backward(e.rules) {
		if isProbe(rule) || (from <= i && i < to) {
			continue
		}
		if len(copies) > 0 {
			if at := slices.Index(copies, fingerprint(rule)); at >= 0 {
				copies = slices.Delete(copies, at, at+1)
				continue
			}
		}
		// The record does not list the copies of an old split. They are recognised by leading to a canary in place of its Service.
		if backends := route.List(rule, backendRefs); slices.ContainsFunc(unrecorded, func(s route.Split) bool {
			return e.Find(backends, s.Canary) != nil && e.Find(backends, s.Service) == nil
		}) {
			continue
		}
		rule = route.Clone(rule)
		route.DeleteFrom(rule, "filters", func(filter fields) bool {
			return slices.ContainsFunc(splits, func(s route.Split) bool { return e.Names(route.Map(filter, "requestMirror", "backendRef"), s.Canary) })
		})
		rules = append(rules, rule)
	}
	slices.Reverse(rules)
	keys := route.RuleKeys{}
	for _, rule := range rules {
		e.Merge(rule, backendRefs, was, keys.Next(rule["matches"]))
	}
	return rules
}

// weightless reports whether none of a rule's backends has a weight. Such a rule is left alone:
// some gateways ignore the weight of an only backend, and fail on several that all have none.
func weightless(rule fields) bool {
	return !slices.ContainsFunc(route.List(rule, backendRefs), func(b fields) bool { return b["weight"] != int64(0) })
}

func (e editor) split(rule fields, splits []route.Split, scale int64) error {
	if weightless(rule) {
		return nil
	}
	before := len(route.List(rule, backendRefs))
	if err := e.Split(rule, backendRefs, splits, scale); err != nil {
		return err
	}
	limit := maxBackends
	for _, class := range e.Classes {
		limit = min(limit, cmp.Or(class.Profile.MaxBackends, limit))
	}
	if after := len(route.List(rule, backendRefs)); after > before && after > limit {
		return e.Problemf("NoRoomForCanary", "a rule has %d backendRefs, which leaves no room for the canary within the limit of %d; remove one",
			before, limit)
	}
	return nil
}

func (e editor) mirror(rule fields, splits []route.Split) error {
	for _, split := range splits {
		backend := e.Find(route.List(rule, backendRefs), split.Service)
		if backend == nil || split.Mirror == 0 || weightless(rule) {
			continue
		}
		if err := e.Require(mirrorFeature, "a mirror step"); err != nil {
			return err
		}
		mirror := e.mirrorTo(split.Canary, backend)
		if split.Mirror < 100 {
			if err := e.Require(string(features.SupportHTTPRouteRequestPercentageMirror), "a mirror below 100%"); err != nil {
				return err
			}
			mirror["percent"] = int64(split.Mirror)
		}
		filters := route.List(rule, "filters")
		if slices.ContainsFunc(filters, func(f fields) bool { return f["type"] == "RequestMirror" }) {
			if err := e.Require(string(features.SupportHTTPRouteRequestMultipleMirrors), "a second mirror in one rule"); err != nil {
				return err
			}
		}
		route.SetList(rule, "filters", append(filters, fields{"type": "RequestMirror", "requestMirror": mirror}))
	}
	return nil
}

// mirrorTo returns the settings of a filter that copies requests to a Service, on a backend's port.
func (e editor) mirrorTo(service string, backend fields) fields {
	name := e.Resolve(service)
	target := fields{"group": "", "kind": "Service", "name": name.Name, "port": backend["port"]}
	if name.Namespace != e.Namespace {
		target["namespace"] = name.Namespace
	}
	return fields{"backendRef": target}
}

// placeMarks puts a split's header modifier on the copied rules if only those lead to the canary, because every gateway
// supports it there. It returns the splits with the modifiers that must still be put on backends.
func (e editor) placeMarks(rules []fields, plan *matchPlan, splits []route.Split) ([]route.Split, error) {
	splits = slices.Clone(splits)
	for i, split := range splits {
		if split.RequestHeaderModifier.IsZero() {
			continue
		}
		var own []fields
		onRules := split.Weight == 0
		for at := range rules {
			onRules = onRules && !slices.Contains(plan.whole[at], split.Service)
		}
		for _, c := range plan.copies {
			if slices.Contains(c.whole, split.Service) {
				own = append(own, c.rule)
				onRules = onRules && !slices.ContainsFunc(route.List(c.rule, backendRefs), func(b fields) bool { return !e.Names(b, split.Service) })
			}
		}
		switch {
		case onRules:
			feature := profile.HTTPHeaders
			if e.grpc {
				feature = profile.GRPCHeaders
			}
			if err := e.Forbid(feature, "requestHeaderModifier"); err != nil {
				return nil, err
			}
			for _, rule := range own {
				modifyHeaders(rule, split.RequestHeaderModifier)
			}
			splits[i].RequestHeaderModifier = v1alpha1.HeaderModifier{}
		case e.grpc:
			// Filters on gRPC backends are optional and have no feature name. Traefik ignores them.
			return nil, e.Unsupported("requestHeaderModifier works on a GRPCRoute only at weight 0, and with a match that selects part of the calls of rules whose only backend is Service %s; "+
				"end it with `requestHeaderModifier: {}` before the first weight", split.Service)
		default:
			if err := e.Require(backendHeadersFeature, "requestHeaderModifier together with a weight"); err != nil {
				return nil, err
			}
		}
	}
	return splits, nil
}

// modifyHeaders adds to the one header filter that a rule or a backend may have. If both change a header, the modifier wins.
func modifyHeaders(owner fields, modifier v1alpha1.HeaderModifier) {
	filters := route.List(owner, "filters")
	at := slices.IndexFunc(filters, func(f fields) bool { return f["type"] == "RequestHeaderModifier" })
	if at < 0 {
		at, filters = len(filters), append(filters, fields{"type": "RequestHeaderModifier"})
		route.SetList(owner, "filters", filters)
	}
	filter := route.Ensure(filters[at], "requestHeaderModifier")
	overridden := func(name any) bool {
		text, _ := name.(string)
		return slices.ContainsFunc(modifier.Names(), func(own string) bool { return strings.EqualFold(own, text) })
	}
	for field, headers := range map[string][]v1alpha1.NamedValue{"set": modifier.Set, "add": modifier.Add} {
		list := slices.DeleteFunc(route.List(filter, field), func(header fields) bool { return overridden(header["name"]) })
		for _, header := range headers {
			list = append(list, fields{"name": string(header.Name), "value": header.Value})
		}
		route.SetList(filter, field, list)
	}
	removed, _ := filter["remove"].([]any)
	removed = slices.DeleteFunc(removed, overridden)
	for _, name := range modifier.Remove {
		removed = append(removed, string(name))
	}
	delete(filter, "remove")
	if len(removed) > 0 {
		filter["remove"] = removed
	}
}
