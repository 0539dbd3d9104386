package route

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
)

// Condition is a match in a form that every provider supports. A match on a cookie becomes a test of the Cookie header.
type Condition struct {
	Path           Path
	Headers, Query []Test
}

// Path is one path, or all at and below one. The zero value is every path.
type Path struct {
	// Value has no closing slash, unless it is exact.
	Value string
	Exact bool
}

// NewPath returns the path that a type and a value stand for.
func NewPath(matchType, value string) Path {
	if matchType == v1alpha1.MatchExact {
		return Path{value, true}
	}
	return Path{Value: strings.TrimSuffix(value, "/")}
}

// Covers reports whether every path that fits the other fits this one.
func (p Path) Covers(other Path) bool {
	if p.Exact {
		return p == other
	}
	return other.Value == p.Value || strings.HasPrefix(other.Value, p.Value+"/")
}

// Test is a test of a header, whose name is in lower case, or of a query parameter.
type Test struct {
	Name, Value string
	Regex       bool
}

// Accepts reports whether a value passes the test.
func (t Test) Accepts(value string) bool {
	if !t.Regex {
		return value == t.Value
	}
	fits, err := regexp.MatchString(Anchor(t.Value), value)
	return err == nil && fits
}

// Anchor makes an expression fit whole values only, as it does on Envoy but not on Traefik or NGINX.
func Anchor(expression string) string { return "^(?:" + expression + ")$" }

// abnormalPath finds what the Gateway API refuses in a path, and proxies normalise away.
var abnormalPath = regexp.MustCompile(`//|/\.\.?(/|$)|%2[fF]`)

// Conditions returns the conditions of a split's matches.
func (r *Route) Conditions(split Split) ([]Condition, error) {
	conditions := make([]Condition, len(split.Matches))
	for i, match := range split.Matches {
		c := &conditions[i]
		if match.Path != nil {
			if abnormalPath.MatchString(match.Path.Value) {
				return nil, r.Unsupported("the path of match %d has an empty segment, a . or .. segment, or an escaped slash; write the path without those", i+1)
			}
			c.Path = NewPath(match.Path.Type, match.Path.Value)
		}
		c.Headers, c.Query = tests(match.Headers, strings.ToLower), tests(match.QueryParams, strings.Clone)
		if len(match.Cookies) > 0 {
			c.Headers = append(c.Headers, Test{"cookie", `^(?:.*;\s*)?` + cookiesInAnyOrder(match.Cookies) + `(?:;.*)?$`, true})
		}
		for j, header := range c.Headers {
			if slices.ContainsFunc(c.Headers[:j], func(t Test) bool { return t.Name == header.Name }) {
				return nil, r.Unsupported("match %d tests header %s twice; keep one test", i+1, header.Name)
			}
		}
		for _, test := range slices.Concat(match.Headers, match.QueryParams) {
			// The error would quote the value, which may be a secret.
			if _, err := regexp.Compile(test.Value); err != nil && test.Type == v1alpha1.MatchRegularExpression {
				return nil, r.Unsupported("the value for %s in match %d is not an RE2 expression; correct it, or use type Exact", test.Name, i+1)
			}
		}
	}
	return conditions, nil
}

func tests(matches []v1alpha1.ValueMatch, spell func(string) string) []Test {
	var all []Test
	for _, match := range matches {
		test := Test{spell(string(match.Name)), match.Value, match.Type == v1alpha1.MatchRegularExpression}
		if test.Regex {
			test.Value = Anchor(test.Value)
		}
		all = append(all, test)
	}
	return all
}

func cookiesInAnyOrder(cookies []v1alpha1.NamedValue) string {
	orders := make([]string, len(cookies))
	for i, cookie := range cookies {
		orders[i] = regexp.QuoteMeta(string(cookie.Name) + "=" + cookie.Value)
		if rest := slices.Delete(slices.Clone(cookies), i, i+1); len(rest) > 0 {
			orders[i] += `;(?:.*;)?\s*` + cookiesInAnyOrder(rest)
		}
	}
	if len(orders) == 1 {
		return orders[0]
	}
	return fmt.Sprintf("(?:%s)", strings.Join(orders, "|"))
}
