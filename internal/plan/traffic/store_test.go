package traffic

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/util/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

func parse[T any](t require.TestingT, text string) *T {
	var value T
	require.NoError(t, yaml.Unmarshal([]byte(text), &value), text)
	return &value
}

// store holds a route called r and its companions as the API server would.
type store struct {
	t       require.TestingT
	decode  func(map[string]any) (*route.Route, error)
	objects map[string]route.Fields
	classes []route.Class
	rivals  []*route.Route
	writes  int
}

func newStore(t require.TestingT, decode func(map[string]any) (*route.Route, error), spec string) *store {
	object := parse[route.Fields](t, "{metadata: {name: r, namespace: shop, uid: r, generation: 1}, spec: "+spec+"}")
	return &store{t: t, decode: decode, objects: map[string]route.Fields{"r": *object}}
}

func (s *store) spec() route.Fields { return route.Map(s.objects["r"], "spec") }

func (s *store) route() *route.Route {
	var all []*route.Route
	for _, name := range slices.Sorted(maps.Keys(s.objects)) {
		r, err := s.decode(route.Clone(s.objects[name]))
		require.NoError(s.t, err)
		all = append(all, r)
	}
	r := *all[0]
	r.Siblings, r.Classes, r.Rivals = all, s.classes, func() []*route.Route { return s.rivals }
	return &r
}

func (s *store) write(writes []write.Request) {
	for _, w := range writes {
		s.writes++
		if w.Verb == write.VerbDelete {
			delete(s.objects, w.Name)
			continue
		}
		before := s.objects[w.Name]
		stored, _ := json.Marshal(route.Fields{"metadata": before["metadata"], "spec": before["spec"]})
		patch, err := json.Marshal(w.Body)
		require.NoError(s.t, err)
		stored, err = jsonpatch.MergePatch(stored, patch)
		require.NoError(s.t, err)
		after := *parse[route.Fields](s.t, string(stored))
		metadata := route.Map(after, "metadata")
		generation, _ := metadata["generation"].(int64)
		if metadata["resourceVersion"] = strconv.Itoa(s.writes); route.Digest(before["spec"]) != route.Digest(after["spec"]) {
			metadata["generation"] = generation + 1
		}
		s.objects[w.Name] = after
	}
}

// converge writes until there is nothing left to write.
func (s *store) converge(next func(*route.Route) []write.Request) {
	for range 5 {
		writes := next(s.route())
		if len(writes) == 0 {
			return
		}
		s.write(writes)
	}
	require.Fail(s.t, "the route keeps changing")
}

// apply returns the problem of the edit's split, if it has one.
func (s *store) apply(edit route.Edit) (problem error) {
	s.converge(func(r *route.Route) []write.Request {
		outcome, err := r.Apply(edit)
		require.NoError(s.t, err)
		problem = outcome.Problems[edit.Splits[0].Service]
		return outcome.Writes
	})
	return problem
}

func (s *store) undo(owner string) {
	s.converge(func(r *route.Route) []write.Request {
		writes, err := r.Undo(owner)
		require.NoError(s.t, err)
		return writes
	})
}

// editOf returns the edit of a TrafficRouting that is called like its Service.
func editOf(t require.TestingT, service, split string) route.Edit {
	parsed := *parse[route.Split](t, "{"+split+"}")
	parsed.Service, parsed.Canary = service, CanaryService(&v1alpha1.Traffic{Service: v1alpha1.ObjectName(service)})
	parsed.Reach = parsed.Canary
	return route.Edit{Owner: service, Intent: fmt.Sprint("uid/", route.Digest(split)), Token: "t" + service, Splits: []route.Split{parsed}}
}
