package istio

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
)

// splitHTTP splits HTTP rules. A narrower copy goes right before its rule, and so takes requests from no other.
func splitHTTP(w route.Weights, users []fields, splits []route.Split, scales []int64) ([]fields, error) {
	w.Mark = mark
	var rules []fields
	for i, rule := range users {
		affecting := w.Affecting(route.List(rule, destinations), splits)
		for j, split := range affecting {
			same := func(other route.Split) bool { return reflect.DeepEqual(other.Matches, split.Matches) }
			if slices.ContainsFunc(affecting[:j], same) {
				continue
			}
			matches, err := narrow(w.Route, i, rule, split)
			if err != nil {
				return nil, err
			}
			if len(matches) == 0 {
				continue
			}
			var whole []string
			for _, other := range affecting {
				if same(other) {
					whole = append(whole, other.Service)
				}
			}
			narrower := route.Clone(rule)
			narrower["name"] = ownPrefix + split.Canary
			route.SetList(narrower, "match", matches)
			if err := w.Split(narrower, destinations, route.Whole(splits, whole), scales[i]); err != nil {
				return nil, err
			}
			rules = append(rules, narrower)
		}
		if err := mirror(w, i, rule, affecting); err != nil {
			return nil, err
		}
		if err := w.Split(rule, destinations, splits, scales[i]); err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func mirror(w route.Weights, index int, rule fields, splits []route.Split) error {
	for _, split := range splits {
		if split.Mirror == 0 {
			continue
		}
		if rule["mirror"] != nil {
			return w.Unsupported("spec.http[%d] has `mirror`, and Istio allows no second mirror next to that field; write it as `mirrors`", index)
		}
		mirror := fields{
			"destination": route.Clone(route.Map(w.Find(route.List(rule, destinations), split.Service), "destination")),
			"percentage":  fields{"value": int64(split.Mirror)},
		}
		w.Rename(mirror, split.Service, split.Canary)
		route.SetList(rule, "mirrors", append(route.List(rule, "mirrors"), mirror))
	}
	return nil
}

// mark adds a header modifier to a destination's own header operations. If both change a header, the modifier wins.
func mark(canary fields, split route.Split) {
	modifier, request := split.RequestHeaderModifier, route.Ensure(canary, "headers", "request")
	overridden := func(name string) bool {
		return slices.ContainsFunc(modifier.Names(), func(own string) bool { return strings.EqualFold(own, name) })
	}
	for field, headers := range map[string][]v1alpha1.NamedValue{"set": modifier.Set, "add": modifier.Add} {
		maps.DeleteFunc(route.Map(request, field), func(name string, _ any) bool { return overridden(name) })
		for _, header := range headers {
			// Envoy reads a percent sign as the start of a variable.
			route.Ensure(request, field)[string(header.Name)] = strings.ReplaceAll(header.Value, "%", "%%")
		}
	}
	removed, _ := request["remove"].([]any)
	removed = slices.DeleteFunc(removed, func(name any) bool { return overridden(fmt.Sprint(name)) })
	for _, name := range modifier.Remove {
		removed = append(removed, string(name))
	}
	delete(request, "remove")
	if len(removed) > 0 {
		request["remove"] = removed
	}
}

// narrow returns the matches for those of a rule's requests that a split's matches fit.
func narrow(r *route.Route, index int, rule fields, split route.Split) ([]fields, error) {
	conditions, err := r.Conditions(split)
	if err != nil {
		return nil, err
	}
	own := route.List(rule, "match")
	if len(own) == 0 {
		own = []fields{{}}
	}
	var matches []fields
	for _, match := range own {
		// A gateway joins the VirtualServices of a host, and puts only their catch-all rules last.
		catchAll := len(match) == 0 || reflect.DeepEqual(match, fields{"uri": fields{"prefix": "/"}})
		if catchAll && len(conditions) > 0 && len(r.Competitors()) > 0 {
			return nil, r.Unsupported("a match added to spec.http[%d] would take requests from %s, which has the same host; merge the two VirtualServices",
				index, r.Competitors()[0].Ref())
		}
		for _, c := range conditions {
			for _, uri := range uris(c.Path) {
				narrower, err := and(match, c, uri)
				if err == nil && narrower != nil && route.Map(rule, "rewrite")["uri"] != nil && !reflect.DeepEqual(narrower["uri"], match["uri"]) {
					err = errors.New("it rewrites its path's prefix, so a match cannot narrow that path")
				}
				if err != nil {
					return nil, r.Unsupported("a match cannot be added to spec.http[%d]: %v", index, err)
				}
				if narrower != nil && !slices.ContainsFunc(matches, func(m fields) bool { return reflect.DeepEqual(m, narrower) }) {
					matches = append(matches, narrower)
				}
			}
		}
	}
	return matches, nil
}

// uris returns URI tests that together match a path. A prefix needs two, because Istio's prefixes also match within a path segment.
func uris(path route.Path) []fields {
	switch {
	case path.Exact:
		return []fields{{"exact": path.Value}}
	case path.Value == "":
		return []fields{nil}
	default:
		return []fields{{"exact": path.Value}, {"prefix": path.Value + "/"}}
	}
}

// and returns a match that also has a condition's tests, or nil if no request can pass them all.
func and(match fields, c route.Condition, uri fields) (fields, error) {
	match = route.Clone(match)
	if uri != nil {
		if match["ignoreUriCase"] == true {
			return nil, errors.New("it ignores the case of its path, but a step's match is case-sensitive")
		}
		if possible, err := tighten(match, "uri", uri); !possible {
			return nil, err
		}
	}
	for _, part := range []struct {
		field string
		tests []route.Test
	}{{"headers", c.Headers}, {"queryParams", c.Query}} {
		for _, test := range part.tests {
			wanted := fields{"exact": test.Value}
			if test.Regex {
				wanted = fields{"regex": test.Value}
			}
			if possible, err := tighten(route.Ensure(match, part.field), test.Name, wanted); !possible {
				return nil, err
			}
		}
	}
	if len(match) == 0 {
		// Istio refuses an empty match.
		match["uri"] = fields{"prefix": "/"}
	}
	return match, nil
}

// tighten narrows the test in a field so that it also implies another test, and reports whether any value passes both.
func tighten(owner fields, name string, wanted fields) (possible bool, _ error) {
	own := route.Map(owner, name)
	ownPrefix, isPrefix := own["prefix"].(string)
	wantedPrefix, wantsPrefix := wanted["prefix"].(string)
	switch {
	case len(own) == 0 || reflect.DeepEqual(own, wanted) || (isPrefix && ownPrefix == ""):
	case own["exact"] != nil:
		return accepts(wanted, route.String(own, "exact")), nil
	case wanted["exact"] != nil:
		if !accepts(own, route.String(wanted, "exact")) {
			return false, nil
		}
	case !isPrefix || !wantsPrefix:
		return false, fmt.Errorf("it already tests %s, and a regular expression cannot be combined with another test", name)
	case !strings.HasPrefix(wantedPrefix, ownPrefix):
		return strings.HasPrefix(ownPrefix, wantedPrefix), nil
	}
	owner[name] = wanted
	return true, nil
}

func accepts(test fields, value string) bool {
	if prefix, ok := test["prefix"].(string); ok {
		return strings.HasPrefix(value, prefix)
	}
	if expression, ok := test["regex"].(string); ok {
		return route.Test{Value: expression, Regex: true}.Accepts(value)
	}
	return test["exact"] == value
}
