package httproute

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/change"
	"sluice.dev/sluice/internal/seeded"
)

func routeWith(t require.TestingT, rules string) *Route {
	var object map[string]any
	require.NoError(t, yaml.Unmarshal([]byte("{metadata: {name: r, namespace: shop, generation: 1}, spec: {rules: ["+rules+"]}}"), &object))
	route, err := Decode(object)
	require.NoError(t, err)
	return route
}

// stored returns the route as the API server would hold it after a write.
func stored(t require.TestingT, route *Route, write *change.Write, err error) *Route {
	require.NoError(t, err)
	if write == nil {
		return route
	}
	next := &Route{HTTPRoute: *route.DeepCopy()}
	next.Generation, next.Annotations = next.Generation+1, nil
	next.rules = runtime.DeepCopyJSONValue(write.Body["spec"].(change.Fields)["rules"]).([]any)
	if text, ok := write.Body["metadata"].(change.Fields)["annotations"].(change.Fields)[v1alpha1.AnnotationEdits].(string); ok {
		next.Annotations = map[string]string{v1alpha1.AnnotationEdits: text}
	}
	return next
}

func editOf(service string, weight int32) Edit {
	canary := service + "-canary"
	return Edit{Owner: service, Intent: fmt.Sprint("uid/", weight), Token: "t" + service, Splits: []Split{{service, canary, weight, canary}}}
}

func apply(t require.TestingT, route *Route, edit Edit) *Route {
	write, err := route.Apply(edit)
	return stored(t, route, write, err)
}

func undo(t require.TestingT, route *Route, owner string) *Route {
	write, err := route.Undo(owner)
	return stored(t, route, write, err)
}

func weights(rule any) string {
	var parts []string
	for _, b := range backends(rule) {
		parts = append(parts, fmt.Sprint(b["name"], "=", b["weight"]))
	}
	return strings.Join(parts, " ")
}

func TestSplitting(t *testing.T) {
	for refs, want := range map[string]string{
		"{name: web, weight: 1}":                                   "web=7500 web-canary=2500",
		"{name: web, weight: 0}":                                   "web=0 web-canary=0",
		"{name: other, weight: 1}, {name: web, weight: 4}":         "other=10000 web-canary=10000 web=30000",
		"{name: web, weight: 5000}, {name: other, weight: 1}":      "web=375000 web-canary=125000 other=100",
		"{name: web, weight: 1000000}":                             "web=750000 web-canary=250000",
		"{name: web, namespace: shop, kind: Service, weight: 1}":   "web=7500 web-canary=2500",
		"{name: web, namespace: elsewhere, weight: 1}":             "web=1",
		"{name: web, group: x.io, kind: ServiceImport, weight: 1}": "web=1",
	} {
		assert.Equal(t, want, weights(apply(t, routeWith(t, "{backendRefs: ["+refs+"]}"), editOf("web", 25)).rules[0]), refs)
	}
}

func TestCheckNamesWhatCannotBeSplit(t *testing.T) {
	for refs, reason := range map[string]string{
		"{name: other}": "RouteMissesService",
		"{name: web, weight: 1}, {name: other, weight: 900000}": "RouteWeightsTooWide",
		strings.Repeat("{name: other}, ", 15) + "{name: web}":   "NoRoomForCanary",
	} {
		var problem *Problem
		require.ErrorAs(t, routeWith(t, "{backendRefs: ["+refs+"]}").Check("web", editOf("web", 0).Splits[0]), &problem)
		assert.Equal(t, reason, problem.Reason)
	}
	split := apply(t, routeWith(t, "{backendRefs: [{name: web}]}"), editOf("web", 5))
	require.ErrorContains(t, split.Check("second", editOf("web", 0).Splits[0]), "both split Service web")
	split.Annotations[v1alpha1.AnnotationEdits] = "{"
	require.ErrorContains(t, split.Check("web", editOf("web", 0).Splits[0]), "is damaged")
}

func TestWhatTheUserWritesMeanwhileSurvivesTheUndo(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(list []backend) []backend
		want string
	}{
		"a weight in their own units":   {func(l []backend) []backend { l[2]["weight"] = int64(5); return l }, "web=4 other=5"},
		"a weight like those they saw":  {func(l []backend) []backend { l[2]["weight"] = int64(20000); return l }, "web=4 other=2"},
		"one that does not divide":      {func(l []backend) []backend { l[2]["weight"] = int64(25000); return l }, "web=40000 other=25000"},
		"a new backend":                 {func(l []backend) []backend { return append(l, backend{"name": "new", "weight": int64(1)}) }, "web=4 other=1 new=1"},
		"the Service taken out":         {func(l []backend) []backend { return l[1:] }, "other=1"},
		"everything but the canary out": {func(l []backend) []backend { return l[1:2] }, "web=2"},
		"the canary taken out":          {func(l []backend) []backend { return []backend{l[0], l[2]} }, "web=20000 other=10000"},
	} {
		route := apply(t, routeWith(t, "{backendRefs: [{name: web, weight: 4}, {name: other, weight: 1}]}"), editOf("web", 50))
		setBackends(route.rules[0], c.edit(backends(route.rules[0])))
		assert.Equal(t, c.want, weights(undo(t, route, "web").rules[0]), name)
	}
}

func TestTheProbesAnswerChangesWithTheIntentAndWithEveryRepair(t *testing.T) {
	original := routeWith(t, "{backendRefs: [{name: web, port: 80, weight: 1}]}")
	first := apply(t, original, editOf("web", 10))
	probe, carried := first.Probe("web")
	require.True(t, carried)
	assert.Equal(t, "web-canary", probe.Reach[0].Service)

	moved, _ := apply(t, first, editOf("web", 20)).Probe("web")
	first.rules, first.Generation = original.rules, first.Generation+1
	repaired, _ := apply(t, first, editOf("web", 10)).Probe("web")
	assert.NotEqual(t, probe.Answer, moved.Answer)
	assert.NotEqual(t, probe.Answer, repaired.Answer)
}

func TestTheProbeIsLeftOutWhereThereIsNoRoom(t *testing.T) {
	const rule = "{backendRefs: [{name: web}]},"
	many := "{matches: [" + strings.Repeat("{method: GET},", 64) + "], backendRefs: [{name: web}]},"
	for rules, want := range map[string]bool{strings.Repeat(rule, 14): true, strings.Repeat(rule, 15): false, many + many: false} {
		_, carried := apply(t, routeWith(t, rules), editOf("web", 5)).Probe("web")
		assert.Equal(t, want, carried)
	}
}

func anyRules() *rapid.Generator[string] {
	ref := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf("{name: %s, port: %d, weight: %d, fromTheFuture: x}",
			rapid.SampledFrom([]string{"web", "api", "other"}).Draw(t, "name"), rapid.IntRange(80, 81).Draw(t, "port"),
			rapid.OneOf(rapid.IntRange(0, 100), rapid.IntRange(0, 10000)).Draw(t, "weight"))
	})
	rule := rapid.Map(rapid.SliceOfN(ref, 0, 5), func(refs []string) string {
		return "{fromTheFuture: {a: 1}, backendRefs: [" + strings.Join(refs, ",") + "]}"
	})
	return rapid.Map(rapid.SliceOfN(rule, 1, MaxRules), func(rules []string) string { return strings.Join(rules, ",") })
}

func shareOf(rule any, name string) float64 {
	var part, total int64
	for _, b := range backends(rule) {
		if total += weight(b); b["name"] == name {
			part += weight(b)
		}
	}
	return float64(part) / float64(max(total, 1))
}

func TestAnyEditsAreExactIdempotentAndUndone(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		original := routeWith(t, anyRules().Draw(t, "rules"))
		route := original
		for range rapid.IntRange(1, 6).Draw(t, "edits") {
			service, percent := rapid.SampledFrom([]string{"web", "api"}).Draw(t, "service"), rapid.Int32Range(0, 100).Draw(t, "weight")
			route = apply(t, route, editOf(service, percent))
			require.Same(t, route, apply(t, route, editOf(service, percent)), "applying twice changes nothing")
			require.LessOrEqual(t, len(route.rules), MaxRules)
			for i, rule := range original.rules {
				assert.InDelta(t, shareOf(rule, service)*float64(percent)/100, shareOf(route.rules[i], service+"-canary"), 1e-9)
				assert.InDelta(t, shareOf(rule, "other"), shareOf(route.rules[i], "other"), 1e-9)
			}
		}
		for _, owner := range rapid.Permutation([]string{"web", "api"}).Draw(t, "order") {
			route = undo(t, route, owner)
		}
		assert.Equal(t, original.rules, route.rules)
		assert.Empty(t, route.Annotations)
	})
}

func TestFieldsThatAdmissionAddsToTheProbeAreLeftAlone(t *testing.T) {
	route := apply(t, routeWith(t, "{backendRefs: [{name: web}]}"), editOf("web", 5))
	for _, rule := range route.rules {
		rule.(map[string]any)["timeouts"] = map[string]any{"request": "5s"}
	}
	assert.Same(t, route, apply(t, route, editOf("web", 5)))
	assert.Len(t, undo(t, route, "web").rules, 1)
}
