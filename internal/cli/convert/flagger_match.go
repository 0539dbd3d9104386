package convert

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
)

// matchingProviders are those for which Flagger passes a match on to the router.
var matchingProviders = []string{"istio", "gatewayapi", "nginx", "contour", "gloo", "appmesh"}

// match converts the match of an A/B test, as Flagger's router for the provider reads it.
func (f *flagger) match(list *field) {
	var matches []v1alpha1.Match
	switch f.provider {
	case "istio":
		matches = f.anyEntry(list, viaIstio)
	case "gatewayapi":
		matches = f.anyEntry(list, viaFlaggersGateway)
	case "nginx":
		matches = f.nginxMatch(list)
	case "contour":
		matches = f.allEntries(list, viaContour)
	case "gloo":
		matches = f.allEntries(list, viaGloo)
	case "appmesh":
		matches = f.allEntries(list, asWritten)
	default:
		list.differ("Flagger ignores a match for the provider %.60s, and sent all requests to the canary. Sluice sends only those that match", f.provider)
		matches = f.anyEntry(list, asWritten)
	}
	if len(matches) > 0 {
		f.add(v1alpha1.Step{Match: matches})
	}
}

// loseMatch leaves a part of a match out whole, because without one of its tests it would take more requests.
func (f *flagger) loseMatch(part *field, err error) {
	part.drop("%v. Write a match step yourself, by header, cookie, query or path"+stopped, err)
	f.checks.lost = append(f.checks.lost, part)
}

func unreadTest(part *field) error {
	if unread := part.unread(); len(unread) > 0 {
		return fmt.Errorf("a match has no equivalent of %s", unread[0].path)
	}
	return nil
}

func (f *flagger) ignored(part *field, when string) {
	part.drop("Flagger ignores this %s, so the match leaves it out too. Add it to the match step if you want it", when)
}

func tests(mapping *field, convert dialect) (all []v1alpha1.ValueMatch, _ error) {
	for _, name := range mapping.names() {
		test, err := convert(name, mapping.get(name))
		if err != nil {
			return nil, err
		}
		all = append(all, test)
	}
	return all, nil
}

// anyEntry is for a router that takes a request if it passes all the tests of one entry.
func (f *flagger) anyEntry(list *field, convert dialect) (matches []v1alpha1.Match) {
	for _, entry := range list.list() {
		match, err := f.matchOf(entry, convert)
		if err = cmp.Or(err, unreadTest(entry), vetMatch(append(slices.Clone(matches), match)...)); err != nil {
			f.loseMatch(entry, err)
			continue
		}
		matches = append(matches, match)
	}
	return matches
}

func (f *flagger) matchOf(entry *field, convert dialect) (match v1alpha1.Match, err error) {
	if match.Headers, err = tests(entry.get("headers"), convert); err != nil {
		return match, err
	}
	// Flagger merges an entry into each of the Service's own, and takes only some of its tests along.
	const merging = "when spec.service.match is set"
	merged := len(f.get("spec", "service", "match").items) > 0
	if query := entry.get("queryParams"); merged && f.provider == "istio" {
		f.ignored(query, merging)
	} else if match.QueryParams, err = tests(query, convert); err != nil {
		return match, err
	}
	uri := entry.get("uri")
	if merged && (f.provider == "istio" || f.provider == "gatewayapi") {
		f.ignored(uri, merging)
		return match, nil
	}
	switch op, value := operator(uri, "exact", "prefix"); op {
	case "exact":
		match.Path = &v1alpha1.PathMatch{Type: v1alpha1.MatchExact, Value: value}
	case "prefix":
		match.Path = &v1alpha1.PathMatch{Type: v1alpha1.MatchPathPrefix, Value: value}
		if f.provider != "gatewayapi" {
			uri.differ("a prefix now matches whole segments of the path: /api matches /api and /api/v1, but not /apis")
		}
	}
	return match, nil
}

// allEntries is for a router to which Flagger gives the headers of all entries as one condition.
func (f *flagger) allEntries(list *field, convert dialect) []v1alpha1.Match {
	var match v1alpha1.Match
	var problem error
	for _, entry := range list.list() {
		headers, err := tests(entry.get("headers"), convert)
		match.Headers, problem = append(match.Headers, headers...), cmp.Or(problem, err)
		f.ignored(entry.get("uri"), "for "+f.provider)
		f.ignored(entry.get("queryParams"), "for "+f.provider)
	}
	if problem = cmp.Or(problem, unreadTest(list), vetMatch(match)); problem != nil {
		f.loseMatch(list, problem)
		return nil
	}
	if len(list.items) > 1 {
		list.differ("for %s, Flagger needs a request to have the headers of all entries, so they became one match", f.provider)
	}
	return []v1alpha1.Match{match}
}

// nginxMatch keeps one header and one cookie, which is all that a canary Ingress has room for. Either is enough.
func (f *flagger) nginxMatch(list *field) (matches []v1alpha1.Match) {
	var header, cookie *field
	var headerName string
	var problem error
	for _, entry := range list.list() {
		headers := entry.get("headers")
		for _, key := range entry.names() {
			if key != "headers" {
				f.ignored(entry.get(key), "for nginx")
			}
		}
		if names := slices.DeleteFunc(headers.names(), func(name string) bool { return name == "cookie" }); len(names) > 1 {
			problem = errors.New("an entry tests several headers, and for nginx Flagger picks one of them at random")
		}
		for _, name := range headers.names() {
			last := &cookie
			if name != "cookie" {
				last, headerName = &header, name
			}
			if *last != nil {
				(*last).drop("for nginx, Flagger uses only the last header and the last cookie, so this had no effect")
			}
			*last = headers.get(name)
		}
	}
	if header != nil {
		matches = append(matches, v1alpha1.Match{Headers: []v1alpha1.ValueMatch{nginxHeader(headerName, header)}})
	}
	if cookie != nil {
		// The value is the name of the cookie.
		if name := cookie.get("exact").text(); name != "" {
			matches = append(matches, v1alpha1.Match{Cookies: []v1alpha1.NamedValue{{Name: v1alpha1.Token(name), Value: "always"}}})
		} else {
			cookie.drop("for nginx, Flagger reads only `exact`, as the name of a cookie, so this had no effect")
		}
	}
	if len(matches) == 0 {
		problem = cmp.Or(problem, errors.New("it has no header or cookie that Flagger passes to nginx"))
	}
	if problem = cmp.Or(problem, vetMatch(matches...)); problem != nil {
		f.loseMatch(list, problem)
		return nil
	}
	return matches
}

func nginxHeader(name string, test *field) v1alpha1.ValueMatch {
	switch op, value := operator(test, "exact", "regex"); op {
	case "exact":
		return exactly(name, value)
	case "regex":
		return searching("ingress-nginx", name, value, test)
	default:
		test.drop("for nginx, Flagger reads only `exact` and `regex`. Without those, ingress-nginx looks for the value `always`, and so does the match")
		return exactly(name, "always")
	}
}

func viaIstio(name string, test *field) (v1alpha1.ValueMatch, error) {
	if op, _ := operator(test, "exact", "prefix", "suffix"); op == "suffix" {
		test.differ("Istio has no suffix test, so this did not work as written under Flagger. It does now")
	}
	return asWritten(name, test)
}

func viaFlaggersGateway(name string, test *field) (v1alpha1.ValueMatch, error) {
	if op, _ := operator(test, "exact", "regex", "prefix", "suffix"); op == "prefix" || op == "suffix" {
		test.differ("the Gateway API has no %s test, so Flagger refused this. It is now a regular expression", op)
	}
	return viaGateway(name, test)
}

func viaContour(name string, test *field) (v1alpha1.ValueMatch, error) {
	switch op, value := operator(test, "prefix", "suffix", "exact"); op {
	case "prefix", "suffix":
		return searching("with Contour, Flagger", name, regexp.QuoteMeta(value), test), nil
	case "exact":
		return exactly(name, value), nil
	default:
		return v1alpha1.ValueMatch{}, fmt.Errorf("for Contour, Flagger reads only exact, prefix and suffix, and the test of %.60s has none of them", name)
	}
}

func viaGloo(name string, test *field) (v1alpha1.ValueMatch, error) {
	switch op, value := operator(test, "regex", "exact"); op {
	case "regex":
		return byPattern(name, value), nil
	case "exact":
		return exactly(name, value), nil
	default:
		return v1alpha1.ValueMatch{}, fmt.Errorf("for Gloo, Flagger reads only exact and regex, and the test of %.60s has neither", name)
	}
}
