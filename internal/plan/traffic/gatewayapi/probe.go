package gatewayapi

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// probeService starts the name of the gRPC service that probes call.
const probeService = "sluice.probe_"

func (p *provider) Probe(r *route.Route, edit route.Edit) (route.Probe, bool) {
	e := p.editor(r)
	probe := e.probeOf(edit, p.rules)
	return probe, edit.Token != "" && probe.Unfit == "" && slices.ContainsFunc(p.rules, func(rule fields) bool {
		return isProbe(rule) && strings.Contains(probeTarget(rule), edit.Token)
	})
}

func (e editor) backendOf(rules []fields, service string) fields {
	for _, rule := range rules {
		if backend := e.Find(route.List(rule, backendRefs), service); backend != nil && !isProbe(rule) {
			return backend
		}
	}
	return nil
}

func (e editor) probeOf(edit route.Edit, rules []fields) route.Probe {
	probe := route.NewProbe(edit, func(service string) (int32, bool) {
		backend := e.backendOf(rules, service)
		port, _ := backend["port"].(int64)
		return int32(port), backend != nil
	})
	if parents := e.Parents(e.Route); len(parents) > 0 && !slices.ContainsFunc(parents, func(p route.Parent) bool { return p.Unaskable == "" }) {
		probe.Unfit = parents[0].Unaskable
	}
	probe.Untried = slices.DeleteFunc([]string{mirrorFeature, backendHeadersFeature}, func(feature string) bool { return !e.Untried(feature) })
	probe.GRPC = e.grpc
	if e.grpc {
		for i, class := range e.Classes {
			probe.Form = class.Profile.GRPCProbe
			if i > 0 && probe.Form != e.Classes[0].Profile.GRPCProbe {
				probe.Unfit = fmt.Sprintf("%s and %s need different forms of the gRPC probe", e.Classes[0].Name, class.Name)
			}
		}
		for service, side := range probe.Sides {
			// The path stays the same throughout a release, so that a proxy that lags sends every call to one Service.
			side.Path = "/" + probeService + edit.Token + "/Reach" + names.Digest(8, service)
			probe.Sides[service] = side
		}
	}
	return probe
}

// withProbes appends each edit's probe if the route has room for it. Unless copies is 0, the probe also stores that number
// for countedCopies.
func (e editor) withProbes(rules []fields, edits []route.Edit, splits []route.Split, copies int) []fields {
	for _, edit := range edits {
		probe := e.probeOf(edit, rules)
		if edit.Token == "" {
			continue
		}
		var added []fields
		if probe.Unfit == "" {
			added = e.probeRules(probe, rules, splits)
		}
		if preload := e.preloadRule(edit, rules); preload != nil && fits(slices.Concat(rules, added, []fields{preload})) {
			added = append(added, preload)
		}
		probed := slices.Clone(rules)
		for i, rule := range added {
			if timeouts := e.sharedTimeouts(rules); timeouts != nil {
				rule["timeouts"] = route.Clone(timeouts)
			}
			if i == 0 && copies > 0 {
				count := shape{Condition: route.Condition{Path: route.Path{Value: e.countPath(edit.Token, copies), Exact: true}}}
				route.SetList(rule, "matches", append(route.List(rule, "matches"), e.narrowed(fields{}, shape{}, count)))
			}
			probed = append(probed, route.AsStored(rule, e.rules))
		}
		if fits(probed) {
			rules = probed
		}
	}
	return rules
}

// probeRules spells out every field that the API server would default, so that a stored rule equals the one rendered.
func (e editor) probeRules(probe route.Probe, rules []fields, splits []route.Split) []fields {
	var reach []fields
	var versions []any
	for _, service := range slices.Sorted(maps.Keys(probe.Sides)) {
		side := probe.Sides[service]
		if side.Path == "" {
			continue
		}
		// Traefik keeps one set of filters for each Service, the last that it reads, so the probe must have the same.
		target := e.backendOf(rules, side.Service)
		if target == nil {
			target = e.backendOf(rules, service)
		}
		target = route.Clone(target)
		target["name"], target["weight"] = e.Resolve(side.Service).Name, int64(1)
		route.DeleteFrom(target, "filters", isPrefixFilter)
		exact := shape{Condition: route.Condition{Path: route.Path{Value: side.Path, Exact: true}}}
		rule := fields{"matches": []any{e.narrowed(fields{}, shape{}, exact)}, backendRefs: []any{target}}
		e.tryFilters(rule, probe, side, splits)
		if e.grpc && probe.Form == profile.ResponseHeader {
			version := fields{"set": []any{fields{"name": route.VersionHeader, "value": probe.Answer}}}
			route.SetList(rule, "filters", append(route.List(rule, "filters"), fields{"type": "ResponseHeaderModifier", "responseHeaderModifier": version}))
		}
		reach = append(reach, rule)
		exact.Headers = []route.Test{{Name: route.VersionHeader, Value: probe.Answer}}
		versions = append(versions, e.narrowed(fields{}, shape{}, exact))
	}
	switch {
	case !e.grpc:
		return append([]fields{{
			"matches": []any{fields{"path": fields{"type": v1alpha1.MatchExact, "value": probe.Path}}},
			"filters": []any{fields{"type": "RequestRedirect", "requestRedirect": fields{"hostname": probe.Answer, "statusCode": int64(302)}}},
		}}, reach...)
	case len(versions) == 0 || probe.Form == profile.ResponseHeader:
		return reach
	default:
		// A rule with no backend is answered by the proxy itself.
		return append([]fields{{"matches": versions}}, reach...)
	}
}

// preloadRule returns the rule for route.PreloadPath, or nil if no mesh serves the route.
func (e editor) preloadRule(edit route.Edit, rules []fields) fields {
	if !slices.ContainsFunc(e.Parents(e.Route), func(parent route.Parent) bool { return parent.Kind.Name == write.Service.Name }) {
		return nil
	}
	var backends []fields
	for _, rule := range slices.DeleteFunc(slices.Clone(rules), isProbe) {
		for _, backend := range route.List(rule, backendRefs) {
			side := slices.ContainsFunc(edit.Splits, func(s route.Split) bool { return e.Names(backend, s.Service) || e.Names(backend, s.Canary) })
			listed := slices.ContainsFunc(backends, func(b fields) bool { return b["name"] == backend["name"] && b["port"] == backend["port"] })
			if side && !listed && len(backends) < maxBackends {
				backends = append(backends, route.Clone(backend))
				backends[len(backends)-1]["weight"] = int64(1)
				route.DeleteFrom(backends[len(backends)-1], "filters", isPrefixFilter)
			}
		}
	}
	if len(backends) == 0 {
		return nil
	}
	path := route.PreloadPath(edit)
	if e.grpc {
		path = "/" + probeService + edit.Token + "/Preload"
	}
	rule := fields{"matches": []any{e.narrowed(fields{}, shape{}, shape{Condition: route.Condition{Path: route.Path{Value: path, Exact: true}}})}}
	route.SetList(rule, backendRefs, backends)
	return rule
}

// tryFilters adds the step's filters to the probe's rule, so that a step is not confirmed if a filter makes requests fail.
// A filter that only the route's annotation says is supported is added from the start, so that it fails before any real
// request meets it.
func (e editor) tryFilters(rule fields, probe route.Probe, side route.Side, splits []route.Split) {
	at := slices.IndexFunc(splits, func(split route.Split) bool { return split.Canary == side.Service })
	if at < 0 {
		return
	}
	split, target := splits[at], route.List(rule, backendRefs)[0]
	if split.Mirror > 0 || slices.Contains(probe.Untried, mirrorFeature) {
		route.SetList(rule, "filters", []fields{{"type": "RequestMirror", "requestMirror": e.mirrorTo(split.Canary, target)}})
	}
	if !split.RequestHeaderModifier.IsZero() && target["filters"] == nil {
		modifyHeaders(rule, split.RequestHeaderModifier)
	}
	if slices.Contains(probe.Untried, backendHeadersFeature) && !e.grpc {
		modifyHeaders(target, v1alpha1.HeaderModifier{Remove: []v1alpha1.Token{route.VersionHeader}})
	}
}

// sharedTimeouts returns the timeouts that the probe's rules must have, for a gateway that wants the same on every rule.
func (e editor) sharedTimeouts(rules []fields) fields {
	at := slices.IndexFunc(rules, func(rule fields) bool { return rule["timeouts"] != nil })
	if at < 0 || !slices.ContainsFunc(e.Classes, func(class route.Class) bool { return class.Profile.SameTimeouts }) {
		return nil
	}
	return route.Map(rules[at], "timeouts")
}

func (e editor) countPath(token string, copies int) string {
	if e.grpc {
		return fmt.Sprintf("/%s%s/Copies%d", probeService, token, copies)
	}
	return fmt.Sprintf("%s%s/Copies%d", route.ProbePrefix, token, copies)
}

var copiesInPath = regexp.MustCompile(`Copies(\d{1,2})\b`)

// countedCopies returns the positions of the rules that Sluice has copied, which come just before the probe. The probe
// stores their number, because a copy that only shields another rule looks like one of the user's. If another writer puts
// old rules back, the number comes with them, whereas the record does not.
func (e editor) countedCopies() (from, to int) {
	to = slices.IndexFunc(e.rules, isProbe)
	if to < 0 {
		return 0, 0
	}
	found := copiesInPath.FindStringSubmatch(fmt.Sprint(e.rules[to]["matches"]))
	if found == nil {
		return 0, 0
	}
	// The pattern admits only numbers.
	count, _ := strconv.Atoi(found[1])
	return max(to-count, 0), to
}

// hasOutdatedProbe reports whether the rules hold a probe that does not belong to the record, as when another writer has
// put old rules back.
func (e editor) hasOutdatedProbe(was route.EditRecord) bool {
	return slices.ContainsFunc(e.rules, func(rule fields) bool {
		return isProbe(rule) && strings.Contains(fmt.Sprint(rule), route.AnswerSuffix) && !slices.ContainsFunc(was.Edits, func(edit route.Edit) bool {
			return strings.Contains(fmt.Sprint(rule), e.probeOf(edit, e.rules).Answer)
		})
	})
}

// probeTarget returns the exact path or the gRPC service of a rule's first match.
func probeTarget(rule fields) string {
	match := matchesOf(rule)[0]
	if path := route.Map(match, "path"); path["type"] == v1alpha1.MatchExact {
		return route.String(path, "value")
	}
	return route.String(route.Map(match, "method"), "service")
}

func isProbe(rule fields) bool {
	target := probeTarget(rule)
	return strings.HasPrefix(target, route.ProbePrefix) || strings.HasPrefix(target, probeService)
}
