package traffic

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/traffic/gatewayapi"
	"sluice.dev/sluice/internal/plan/traffic/ingress"
	"sluice.dev/sluice/internal/plan/traffic/istio"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/testing/proptest"
)

// rule is a rule of no particular kind.
type rule struct {
	tag      string
	matches  []match
	backends []backend
}

type match struct {
	path string
	team bool
}

type backend struct {
	service string
	weight  int
}

type provider struct {
	decode func(map[string]any) (*route.Route, error)
	// field is the spec's list of rules, and rule writes one.
	field string
	rule  func(rule) string
	proxy func(*store) func(request) fate
	// lacks holds the splits that the kind must refuse.
	lacks []string
}

func each[T any](items []T, write func(T) string) string {
	var parts []string
	for _, item := range items {
		parts = append(parts, write(item))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func gatewayRuleOf(path func(string) string) func(rule) string {
	return func(r rule) string {
		matches := each(r.matches, func(m match) string {
			return "{" + path(m.path) + when(m.team, "headers: [{type: Exact, name: x-team, value: red}]") + "}"
		})
		return fmt.Sprintf("{tag: %s, matches: %s, backendRefs: %s}", r.tag, matches,
			each(r.backends, func(b backend) string { return fmt.Sprintf("{name: %s, port: 80, weight: %d}", b.service, b.weight) }))
	}
}

var providers = map[string]provider{
	"HTTPRoute": {decode: gatewayapi.DecodeHTTPRoute, field: "rules", proxy: gatewayProxy, rule: gatewayRuleOf(func(path string) string {
		return fmt.Sprintf("path: {type: %s, value: %s}, ", map[bool]string{true: "Exact", false: "PathPrefix"}[path == "/a/x"], path)
	})},
	"GRPCRoute": {decode: gatewayapi.DecodeGRPCRoute, field: "rules", proxy: gatewayProxy, lacks: []string{"query", "weight and mark"}, rule: gatewayRuleOf(func(path string) string {
		service, method, _ := strings.Cut(path[1:], "/")
		return when(service != "", fmt.Sprintf("method: {type: Exact, service: %s%s}, ", service, when(method != "", ", method: "+method)))
	})},
	"VirtualService": {decode: istio.DecodeVirtualService, field: "http", proxy: istioProxy, rule: func(r rule) string {
		matches := "match: " + each(r.matches, func(m match) string {
			return fmt.Sprintf("{uri: {%s: %s}%s}", map[bool]string{true: "exact", false: "prefix"}[m.path == "/a/x"], m.path, when(m.team, ", headers: {x-team: {exact: red}}"))
		}) + ", "
		return fmt.Sprintf("{tag: %s, %sroute: %s}", r.tag, when(r.matches[0] != match{path: "/"}, matches), each(r.backends, func(b backend) string {
			return fmt.Sprintf("{destination: {host: %s%s}%s}", b.service, when(b.weight%2 == 1, ".shop.svc.cluster.local"), when(b.weight != 1, fmt.Sprint(", weight: ", b.weight)))
		}))
	}},
	"Ingress": {decode: ingress.Decode, field: "rules", proxy: nginxProxy, lacks: []string{"query", "path", "exact path", "two tests", "two cookies", "match and mark", "weight and mark", "mirror"}, rule: func(r rule) string {
		return fmt.Sprintf("{http: {paths: [{path: %s, pathType: Prefix, backend: {service: {name: %s, port: {number: 80}}}}]}}", r.matches[0].path, r.backends[0].service)
	}},
}

func (p provider) store(t require.TestingT, rules []rule) *store {
	if p.field == "rules" && slices.Contains(p.lacks, "mirror") {
		// An Ingress has each path once.
		seen := map[string]bool{}
		rules = slices.DeleteFunc(slices.Clone(rules), func(r rule) bool {
			defer func() { seen[r.matches[0].path] = true }()
			return seen[r.matches[0].path]
		})
	}
	return newStore(t, p.decode, fmt.Sprintf("{%s: %s%s}", p.field, each(rules, p.rule), when(p.field == "http", ", hosts: [shop], gateways: [edge]")))
}

const (
	byHeader = "matches: [{headers: [{name: X-Canary, value: 'yes'}]}]"
	withMark = "requestHeaderModifier: {set: [{name: x-lane, value: 'on'}]}"
)

func hasHeader(r request) bool { return r.headers["x-canary"] == "yes" }

// features are splits, each with the requests that it must send to the canary whatever its weight.
var features = map[string]struct {
	split string
	fits  func(request) bool
}{
	"weight":           {"weight: 25", nil},
	"everything":       {"weight: 100", nil},
	"header":           {byHeader, hasHeader},
	"weight and match": {"weight: 10, " + byHeader, hasHeader},
	"match and mark":   {byHeader + ", " + withMark, hasHeader},
	"weight and mark":  {"weight: 50, " + withMark, nil},
	"mirror":           {"mirror: 20", nil},
	"two values": {"matches: [{headers: [{name: x-canary, value: 'yes'}]}, {headers: [{name: x-canary, value: 'no'}]}]",
		func(r request) bool { return hasHeader(r) || r.headers["x-canary"] == "no" }},
	"expression": {"matches: [{headers: [{name: x-canary, type: RegularExpression, value: 'y.s|n'}]}]", hasHeader},
	"two tests": {"matches: [{headers: [{name: x-canary, value: 'yes'}, {name: cookie, type: RegularExpression, value: .+}]}]",
		func(r request) bool { return hasHeader(r) && r.headers["cookie"] != "" }},
	"the user's header": {"matches: [{headers: [{name: x-team, value: red}]}]", func(r request) bool { return r.headers["x-team"] == "red" }},
	"cookie":            {"matches: [{cookies: [{name: beta, value: always}]}]", func(r request) bool { return strings.HasPrefix(r.headers["cookie"], "a=1") }},
	"two cookies": {"matches: [{cookies: [{name: beta, value: always}, {name: a, value: '1'}]}]",
		func(r request) bool { return strings.HasPrefix(r.headers["cookie"], "a=1") }},
	"query":      {"matches: [{queryParams: [{name: beta, value: '1'}]}]", func(r request) bool { return r.query["beta"] == "1" }},
	"path":       {"matches: [{path: {type: PathPrefix, value: /a}}]", func(r request) bool { return under(r.path, "/a") }},
	"exact path": {"matches: [{path: {type: Exact, value: /b/x}}]", func(r request) bool { return r.path == "/b/x" }},
}

func allRequests() (all []request) {
	for _, path := range []string{"/a/x", "/a/y", "/ab/x", "/b/x", "/b/y", "/c/x"} {
		for _, team := range []string{"red", "blue"} {
			for _, canary := range []string{"yes", "no", "eyes"} {
				all = append(all,
					request{path, map[string]string{"x-team": team, "x-canary": canary}, nil},
					request{path, map[string]string{"x-team": team, "x-canary": canary, "cookie": "a=1; b=2; beta=always"}, nil},
					request{path, map[string]string{"x-team": team, "x-canary": canary, "cookie": "nobeta=always; beta=alwaysnot"}, map[string]string{"beta": "1"}})
			}
		}
	}
	return all
}

// expected returns a request's fate once a feature applies to a Service, given its fate before.
func expected(t require.TestingT, before fate, r request, service, feature string) (after fate, mirrored bool) {
	split, fits := editOf(t, service, features[feature].split).Splits[0], features[feature].fits
	after = newFate(before.rule)
	for name, share := range before.shares {
		part := float64(split.Weight) / 100
		if name != service {
			part = 0
		} else if mirrored = split.Mirror > 0; fits != nil && fits(r) {
			part = 1
		}
		after.send(split.Canary, !split.RequestHeaderModifier.IsZero(), share*part)
		after.send(name, false, share*(1-part))
	}
	return after, mirrored
}

func assertRouted(t require.TestingT, users, edited func(request) fate, applied map[string]string) {
	for _, r := range allRequests() {
		want, got := users(r), edited(r)
		for service, feature := range applied {
			var mirrored bool
			if want, mirrored = expected(t, want, r, service, feature); mirrored && len(applied) == 1 {
				require.Equal(t, map[string]float64{service + "-canary": 20}, got.mirrors)
			}
		}
		require.Equal(t, want.rule, got.rule, "%+v", r)
		require.InDeltaMapValues(t, want.shares, got.shares, 1e-9, "%+v: want %v, got %v", r, want.shares, got.shares)
	}
}

func TestEveryProviderMakesEachSplitOrRefusesIt(t *testing.T) {
	rules := []rule{
		{"team", []match{{"/b", true}}, []backend{{"other", 1}}},
		{"a", []match{{path: "/a"}}, []backend{{"web", 1}}},
		{"rest", []match{{path: "/"}}, []backend{{"web", 1}}},
	}
	for kind, p := range providers {
		for name, feature := range features {
			t.Run(kind+"/"+name, func(t *testing.T) {
				s, edit := p.store(t, rules), editOf(t, "web", feature.split)
				users, problem := p.proxy(s), s.route().Check("web", edit.Splits[0])
				assert.Equal(t, problem, s.apply(edit), "a check foretells the outcome")
				if slices.Contains(p.lacks, name) {
					var refusal *stall.Problem
					require.ErrorAs(t, problem, &refusal)
					assert.Equal(t, route.ReasonUnsupported, refusal.Reason)
					assert.Contains(t, refusal.Message, kind+" r: ")
					return
				}
				require.NoError(t, problem)
				assertRouted(t, users, p.proxy(s), map[string]string{"web": name})
			})
		}
	}
}

func anyRule(tag string) *rapid.Generator[rule] {
	matches := rapid.Custom(func(t *rapid.T) match {
		return match{rapid.SampledFrom([]string{"/", "/a", "/a/x", "/b"}).Draw(t, "path"), rapid.IntRange(0, 3).Draw(t, "team") == 0}
	})
	backends := rapid.Custom(func(t *rapid.T) backend {
		return backend{
			rapid.SampledFrom([]string{"web", "api", "other"}).Draw(t, "service"),
			rapid.OneOf(rapid.IntRange(0, 3), rapid.IntRange(0, 10000)).Draw(t, "weight"),
		}
	})
	return rapid.Custom(func(t *rapid.T) rule {
		return rule{tag, rapid.SliceOfN(matches, 1, 2).Draw(t, "matches"), rapid.SliceOfN(backends, 1, 3).Draw(t, "backends")}
	})
}

func TestOnAnyRouteEditsAreExactIdempotentAndUndone(t *testing.T) {
	for kind, p := range providers {
		t.Run(kind, func(t *testing.T) {
			proptest.Check(t, func(t *rapid.T) {
				var rules []rule
				for i := range rapid.IntRange(1, 5).Draw(t, "rules") {
					rules = append(rules, anyRule(fmt.Sprint("r", i)).Draw(t, "rule"))
				}
				s, control := p.store(t, rules), p.store(t, rules)
				applied := map[string]string{}
				for i := range rapid.IntRange(1, 4).Draw(t, "edits") {
					// Only web matches: a request cannot be held to two lanes of one rule.
					service, name := "web", rapid.SampledFrom(slices.Sorted(maps.Keys(features))).Draw(t, "feature")
					if rapid.Bool().Draw(t, "second") {
						service, name = "api", "weight"
					}
					if rapid.Bool().Draw(t, "the user adds a rule") {
						added := anyRule(fmt.Sprint("added", i)).Draw(t, "added")
						added.matches = []match{{path: []string{"/c", "/ab", "/d", "/e"}[i]}}
						for _, spec := range []route.Fields{s.spec(), control.spec()} {
							route.SetList(spec, p.field, append([]route.Fields{*parse[route.Fields](t, p.rule(added))}, route.List(spec, p.field)...))
						}
					}
					applied[service] = name
					refused := false
					for _, service := range slices.Sorted(maps.Keys(applied)) {
						refused = s.apply(editOf(t, service, features[applied[service]].split)) != nil || refused
					}
					writes := s.writes
					for service, name := range applied {
						refused = s.apply(editOf(t, service, features[name].split)) != nil || refused
					}
					require.Equal(t, writes, s.writes, "applying twice changes nothing")
					if !refused {
						assertRouted(t, p.proxy(control), p.proxy(s), applied)
					}
				}
				for _, owner := range rapid.Permutation([]string{"web", "api"}).Draw(t, "order") {
					s.undo(owner)
				}
				require.Equal(t, control.spec(), s.spec())
				require.Len(t, s.objects, 1)
				require.NotContains(t, s.route().Annotations, v1alpha1.AnnotationEdits)
			})
		})
	}
}

func TestOnAnyGuardedRouteAnOldSplitThatIsWrittenBackIsUndoneWithoutItsRecord(t *testing.T) {
	for kind, p := range providers {
		t.Run(kind, func(t *testing.T) {
			proptest.Check(t, func(t *rapid.T) {
				rules := rapid.SliceOfN(anyRule("r"), 1, 4).Draw(t, "rules")
				s, control := p.store(t, rules), p.store(t, rules)
				s.write(s.route().Guarded("web", map[string]string{"web": "web-canary"}).MetadataWrites())
				// A split that is refused in part is written back just the same.
				_ = s.apply(editOf(t, "web", features[rapid.SampledFrom(slices.Sorted(maps.Keys(features))).Draw(t, "feature")].split))
				old := route.Clone(s.spec())
				s.undo("web")

				s.objects["r"]["spec"] = old
				s.undo("web")
				require.NotContains(t, fmt.Sprint(s.spec()), "canary")
				require.NotContains(t, fmt.Sprint(s.spec()), "sluice")
				require.Len(t, route.List(s.spec(), p.field), len(route.List(control.spec(), p.field)))
				assertRouted(t, p.proxy(control), p.proxy(s), nil)
			})
		})
	}
}

func TestEveryProviderKeepsOwnersApart(t *testing.T) {
	for kind, p := range providers {
		t.Run(kind, func(t *testing.T) {
			s := p.store(t, []rule{{"a", []match{{path: "/a"}}, []backend{{"web", 1}}}, {"b", []match{{path: "/b"}}, []backend{{"api", 1}}}})
			users := p.proxy(s)
			require.NoError(t, s.apply(editOf(t, "web", "weight: 25")))

			rival := editOf(t, "web", "weight: 100")
			rival.Owner = "rival"
			require.ErrorContains(t, s.route().Check("rival", rival.Splits[0]), "TrafficRoutings web and rival both split Service web")
			require.ErrorContains(t, s.apply(rival), "both split Service web")
			require.ErrorContains(t, s.route().Check("db", editOf(t, "db", "").Splits[0]), "no backend for Service db")
			require.ErrorContains(t, s.apply(editOf(t, "api", "weight: 25, matches: [{headers: [{name: a, type: RegularExpression, value: '('}]}]")), "not an RE2 expression")
			assertRouted(t, users, p.proxy(s), map[string]string{"web": "weight", "api": "weight"})

			s.undo("web")
			assertRouted(t, users, p.proxy(s), map[string]string{"api": "weight"})

			route.Map(s.objects["r"], "metadata", "annotations")[v1alpha1.AnnotationEdits] = "{"
			require.ErrorContains(t, s.route().Check("api", editOf(t, "api", "").Splits[0]), "is damaged")
		})
	}
}
