package gatewayapi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// shape is the set of requests that one match of a rule fits.
type shape struct {
	route.Condition
	method string
	// opaque identifies a path test that cannot be compared with others, such as an expression.
	opaque string
}

func (p *provider) shapeOf(match fields) shape {
	s := shape{Condition: route.Condition{Headers: testsOf(match, "headers", strings.ToLower), Query: testsOf(match, "queryParams", strings.Clone)}}
	if !p.grpc {
		path := route.Map(match, "path")
		s.method = route.String(match, "method")
		if path["type"] == v1alpha1.MatchRegularExpression {
			s.opaque = route.String(path, "value")
		} else {
			s.Path = route.NewPath(route.String(path, "type"), route.String(path, "value"))
		}
		return s
	}
	call := route.Map(match, "method")
	switch service, method := route.String(call, "service"), route.String(call, "method"); {
	case call == nil:
	case call["type"] == v1alpha1.MatchRegularExpression || service == "":
		s.opaque = service + "/" + method
	case method == "":
		s.Path.Value = "/" + service
	default:
		s.Path = route.Path{Value: "/" + service + "/" + method, Exact: true}
	}
	return s
}

func testsOf(match fields, field string, spell func(string) string) []route.Test {
	var tests []route.Test
	for _, test := range route.List(match, field) {
		tests = append(tests, route.Test{
			Name: spell(route.String(test, "name")), Value: route.String(test, "value"), Regex: test["type"] == v1alpha1.MatchRegularExpression,
		})
	}
	return tests
}

// compare orders shapes by the Gateway API's precedence. Among equals the earlier rule wins.
func compare(a, b shape) int {
	flag := func(set bool) int {
		if set {
			return 1
		}
		return 0
	}
	return cmp.Or(flag(a.Path.Exact)-flag(b.Path.Exact), len(a.Path.Value+a.opaque)-len(b.Path.Value+b.opaque),
		flag(a.method != "")-flag(b.method != ""), len(a.Headers)-len(b.Headers), len(a.Query)-len(b.Query))
}

// within reports whether every request that fits this shape is known to fit the other.
func (s shape) within(other shape) bool {
	path := s.opaque == other.opaque && other.Path.Covers(s.Path) || other.opaque == "" && other.Path == route.Path{}
	return path && (other.method == "" || other.method == s.method) && implied(s.Headers, other.Headers) && implied(s.Query, other.Query)
}

func implied(known, wanted []route.Test) bool {
	return !slices.ContainsFunc(wanted, func(w route.Test) bool {
		return !slices.ContainsFunc(known, func(k route.Test) bool { return k == w || (k.Name == w.Name && !k.Regex && w.Accepts(k.Value)) })
	})
}

// overlaps reports whether a request may fit both shapes.
func (s shape) overlaps(other shape) bool {
	return (s.Path.Covers(other.Path) || other.Path.Covers(s.Path)) && (s.method == "" || other.method == "" || s.method == other.method) &&
		!excludes(s.Headers, other.Headers) && !excludes(s.Query, other.Query)
}

func excludes(a, b []route.Test) bool {
	return slices.ContainsFunc(a, func(x route.Test) bool {
		return slices.ContainsFunc(b, func(y route.Test) bool {
			return x.Name == y.Name && (!x.Regex && !y.Accepts(x.Value) || !y.Regex && !x.Accepts(y.Value))
		})
	})
}

// and returns the shape of the requests that also meet a condition. The shape must overlap the condition.
func (s shape) and(c route.Condition) (_ shape, err error) {
	if !c.Path.Covers(s.Path) {
		if s.opaque != "" {
			return s, errors.New("its path is a regular expression, which cannot be narrowed")
		}
		s.Path = c.Path
	}
	s.Headers, err = both(s.Headers, c.Headers)
	if err == nil {
		s.Query, err = both(s.Query, c.Query)
	}
	return s, err
}

func both(own, added []route.Test) ([]route.Test, error) {
	tests := slices.Clone(own)
	for _, test := range added {
		switch {
		case implied(own, []route.Test{test}):
		case slices.ContainsFunc(own, func(t route.Test) bool { return t.Name == test.Name }):
			return nil, fmt.Errorf("it already tests %s, and a match cannot test the same name twice", test.Name)
		default:
			tests = append(tests, test)
		}
	}
	return tests, nil
}

var grpcPath = regexp.MustCompile(`^/([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)(?:/([A-Za-z_]\w*))?$`)

// callOf returns the service and the method that a path stands for in a GRPCRoute.
func callOf(path route.Path) (service, method string, ok bool) {
	parts := grpcPath.FindStringSubmatch(path.Value)
	if parts == nil || (path.Exact && parts[2] == "") {
		return "", "", false
	}
	return parts[1], parts[2], true
}

// narrowed returns a copy of a match, narrowed from one shape to another. Every field that
// the API server would default is spelt out, so that a stored rule equals the one rendered.
func (p *provider) narrowed(match fields, from, to shape) fields {
	match = route.Clone(match)
	switch {
	case to.Path == from.Path:
	case p.grpc:
		service, method, _ := callOf(to.Path)
		call := fields{"type": v1alpha1.MatchExact, "service": service}
		match["method"] = call
		if method != "" {
			call["method"] = method
		}
	case to.Path.Exact:
		match["path"] = fields{"type": v1alpha1.MatchExact, "value": to.Path.Value}
	default:
		match["path"] = fields{"type": v1alpha1.MatchPathPrefix, "value": to.Path.Value}
	}
	for field, added := range map[string][]route.Test{"headers": to.Headers[len(from.Headers):], "queryParams": to.Query[len(from.Query):]} {
		for _, test := range added {
			matchType := v1alpha1.MatchExact
			if test.Regex {
				matchType = v1alpha1.MatchRegularExpression
			}
			route.SetList(match, field, append(route.List(match, field), fields{"type": matchType, "name": test.Name, "value": test.Value}))
		}
	}
	return match
}
