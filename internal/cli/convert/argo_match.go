package convert

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
)

const gatewayPlugin = "argoproj-labs/gatewayAPI"

// headerRoute returns all the header routes in force after a step, because a match replaces the one before.
// It returns nil if the step changes none, and lost if the step cannot be converted.
func (a *argo) headerRoute(f *field) (all []v1alpha1.Match, lost bool) {
	convert := a.headerRouter(f)
	if convert == nil {
		return nil, false
	}
	routes := maps.Clone(a.headerRoutes)
	var matches []v1alpha1.Match
	var err error
	if tests := f.get("match").list(); len(tests) > 0 {
		matches, err = convert(tests)
	}
	routes[f.get("name").text()] = matches
	all = []v1alpha1.Match{}
	for _, name := range slices.Sorted(maps.Keys(routes)) {
		all = append(all, routes[name]...)
	}
	if err = cmp.Or(err, vetMatch(all...)); err != nil {
		f.drop("%v. Write a match step yourself"+stopped, err)
		return nil, true
	}
	a.headerRoutes = routes
	return all, false
}

// A headerConverter turns the tests of one header route into matches.
type headerConverter func(tests []*field) ([]v1alpha1.Match, error)

// headerRouter returns the converter for the Rollout's router, or nil if Argo set no header route there.
func (a *argo) headerRouter(step *field) headerConverter {
	if a.spec.Traffic == nil {
		step.drop("a match needs a route. Add spec.traffic and a match step")
		return nil
	}
	routers := slices.DeleteFunc(a.routers.names(), func(name string) bool { return name == "managedRoutes" || name == "maxTrafficWeight" })
	plugins := a.routers.get("plugins")
	if len(routers) > 1 || len(plugins.keys) > 1 {
		step.differ("Argo's routers each read a header route in their own way, or ignore it. Sluice applies one match to every route")
	}
	const narrower = "Argo sent every request with these headers to the canary, whatever rule it would have taken. Sluice matches only among the requests that go to your Service"
	switch {
	case a.routers.get("istio").present():
		a.routers.get("istio").differ(narrower)
		return anyHeader
	case a.routers.get("alb").present():
		step.differ(narrower)
		return albHeaders
	case a.routers.get("apisix").present():
		return allHeaders(viaAPISIX)
	case plugins.get(gatewayPlugin).present():
		return pluginHeaders(plugins.get(gatewayPlugin), step)
	case len(plugins.keys) > 0:
		step.differ("Sluice does not know how your plugin reads a header route. The match needs all of these headers, and a regex must match the whole value")
		return allHeaders(asWritten)
	default:
		step.drop("Argo sets no header routes with this router, so this had no effect. Add a match step if you want one")
		return nil
	}
}

// pluginHeaders is for the Gateway API plugin, which sets header routes on a listed route only if that asks for them.
func pluginHeaders(plugin, step *field) headerConverter {
	on, off := plugin.get("httpRoute").present() || plugin.get("grpcRoute").present(), false
	for _, item := range slices.Concat(plugin.get("httpRoutes").list(), plugin.get("grpcRoutes").list()) {
		uses := item.get("useHeaderRoutes").flag()
		on, off = on || uses, off || !uses
	}
	if !on {
		step.drop("no route has useHeaderRoutes, so this had no effect in Argo. Add a match step if you want one")
		return nil
	}
	if off {
		step.differ("Sluice applies the match to every route, including those without useHeaderRoutes")
	}
	return allHeaders(func(name string, test *field) (v1alpha1.ValueMatch, error) {
		if op, value := operator(test, "exact", "prefix"); op == "prefix" {
			test.differ("the value must start with this prefix now. Gateways such as Traefik and NGINX also accepted it in the middle")
			return rawPrefix(name, value, test), nil
		}
		return viaGateway(name, test)
	})
}

// rawPrefix converts a prefix that Argo puts into a regular expression without escaping it.
func rawPrefix(name, prefix string, test *field) v1alpha1.ValueMatch {
	if regexp.QuoteMeta(prefix) != prefix {
		test.differ("Argo reads this prefix as a regular expression, and so does the match. Escape its special characters if you meant plain text")
	}
	return byPattern(name, prefix+".*")
}

func viaAPISIX(name string, test *field) (v1alpha1.ValueMatch, error) {
	switch op, value := operator(test, "exact", "regex", "prefix"); op {
	case "regex":
		return searching("APISIX", name, value, test), nil
	case "prefix":
		return rawPrefix(name, value, test), nil
	default:
		return asWritten(name, test)
	}
}

// allHeaders is for a router that needs a request to pass every test.
func allHeaders(convert dialect) headerConverter {
	return func(tests []*field) ([]v1alpha1.Match, error) {
		var match v1alpha1.Match
		for _, item := range tests {
			test, err := convert(item.require("headerName"), item.get("headerValue"))
			if err != nil {
				return nil, err
			}
			match.Headers = append(match.Headers, test)
		}
		return []v1alpha1.Match{match}, nil
	}
}

// anyHeader is for Istio, where one test is enough.
func anyHeader(tests []*field) (matches []v1alpha1.Match, _ error) {
	for _, item := range tests {
		test, err := asWritten(item.require("headerName"), item.get("headerValue"))
		if err != nil {
			return nil, err
		}
		matches = append(matches, v1alpha1.Match{Headers: []v1alpha1.ValueMatch{test}})
	}
	return matches, nil
}

var albWildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

// albHeaders is for an ALB, which needs every header to have one of the values that are listed for it.
func albHeaders(tests []*field) ([]v1alpha1.Match, error) {
	var match v1alpha1.Match
	for _, item := range tests {
		name, test := item.require("headerName"), item.get("headerValue")
		value := test.get("exact").text()
		if value == "" {
			return nil, fmt.Errorf("the test of %.60s has no exact value, which is all that Argo accepts for an ALB", name)
		}
		test.differ("an ALB ignores case, and reads * and ? as wildcards. The match is a regular expression that does the same")
		pattern := albWildcards.Replace(regexp.QuoteMeta(value))
		if at := slices.IndexFunc(match.Headers, func(h v1alpha1.ValueMatch) bool { return string(h.Name) == name }); at >= 0 {
			match.Headers[at].Value += "|" + pattern
		} else {
			match.Headers = append(match.Headers, byPattern(name, "(?i)"+pattern))
		}
	}
	return []v1alpha1.Match{match}, nil
}
