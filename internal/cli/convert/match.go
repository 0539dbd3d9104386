package convert

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

// A dialect converts one test of a header or a query parameter. Both tools write such a test
// as exact, prefix, suffix or regex, and each router gives those words its own meaning.
type dialect func(name string, test *field) (v1alpha1.ValueMatch, error)

// operator returns the first of some operators that a test has. Both tools take an empty string for an absent one.
func operator(test *field, known ...string) (name, value string) {
	for _, name := range known {
		if value := test.get(name).text(); value != "" {
			return name, value
		}
	}
	return "", ""
}

func exactly(name, value string) v1alpha1.ValueMatch {
	return v1alpha1.ValueMatch{NamedValue: v1alpha1.NamedValue{Name: v1alpha1.Token(name), Value: value}}
}

func byPattern(name, pattern string) v1alpha1.ValueMatch {
	match := exactly(name, pattern)
	match.Type = v1alpha1.MatchRegularExpression
	return match
}

// asWritten is the dialect in which each word means what it says, and a regex must match the whole value, as in Envoy.
func asWritten(name string, test *field) (v1alpha1.ValueMatch, error) {
	switch op, value := operator(test, "exact", "prefix", "suffix", "regex"); op {
	case "exact":
		return exactly(name, value), nil
	case "prefix":
		return byPattern(name, regexp.QuoteMeta(value)+".*"), nil
	case "suffix":
		return byPattern(name, ".*"+regexp.QuoteMeta(value)), nil
	case "regex":
		return byPattern(name, value), nil
	default:
		return v1alpha1.ValueMatch{}, fmt.Errorf("the test of %.60s has no value", name)
	}
}

func anchored(pattern string) bool {
	return strings.HasPrefix(pattern, "^") && strings.HasSuffix(pattern, "$") && !strings.HasSuffix(pattern, `\$`) && !strings.Contains(pattern, "|")
}

// searching converts a pattern that a router looks for anywhere in the value.
func searching(router, name, pattern string, test *field) v1alpha1.ValueMatch {
	if anchored(pattern) {
		return byPattern(name, pattern)
	}
	test.differ("%s looks for this anywhere in the value, and Sluice matches the whole value, so the expression now has .* on both sides", router)
	if _, err := regexp.Compile(pattern); err != nil {
		// Brackets around it could make it valid by accident.
		return byPattern(name, pattern)
	}
	return byPattern(name, ".*(?:"+pattern+").*")
}

// viaGateway is for the Gateway API, which leaves it to each gateway whether a regex must match the whole value.
func viaGateway(name string, test *field) (v1alpha1.ValueMatch, error) {
	if op, value := operator(test, "exact", "regex"); op == "regex" && !anchored(value) {
		test.differ("the expression must match the whole value now. If your gateway also accepted a match of a part, as Traefik and NGINX do, put .* on both sides")
	}
	return asWritten(name, test)
}

// vetMatch says why Sluice would refuse a match.
func vetMatch(matches ...v1alpha1.Match) error {
	for _, match := range matches {
		for i, test := range match.Headers {
			if slices.ContainsFunc(match.Headers[:i], func(other v1alpha1.ValueMatch) bool { return strings.EqualFold(string(other.Name), string(test.Name)) }) {
				return fmt.Errorf("it tests header %.60s twice, and a match can test a header only once", test.Name)
			}
		}
		for _, test := range slices.Concat(match.Headers, match.QueryParams) {
			if _, err := regexp.Compile(test.Value); err != nil && test.Type == v1alpha1.MatchRegularExpression {
				return fmt.Errorf("the expression for %.60s is not valid RE2, which is the syntax that Sluice uses", test.Name)
			}
		}
	}
	return refusal(v1alpha1.Rollout{TypeMeta: typeMeta("Rollout"), ObjectMeta: metav1.ObjectMeta{Name: "trial"}, Spec: v1alpha1.RolloutSpec{
		WorkloadRef: v1alpha1.WorkloadRef{Name: "trial"}, Steps: []v1alpha1.Step{{Match: matches}},
		Traffic: &v1alpha1.Traffic{Service: "trial", Routes: []v1alpha1.RouteRef{{Name: "trial"}}},
	}}, "spec.steps[0]")
}
