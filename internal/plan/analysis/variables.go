package analysis

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

// Variables holds values by name.
type Variables map[string]string

// Side is one of the two versions in a release.
type Side struct {
	v1alpha1.RevisionRef
	// Service is empty without a route.
	Service string
}

// Builtin returns the variables that every analysis has.
func Builtin(namespace, workload string, stable, canary Side) Variables {
	v := Variables{"namespace": namespace, "workload": workload}
	for name, side := range map[string]Side{"stable": stable, "canary": canary} {
		if v[name+".revision"], v[name+".hash"] = side.Revision, side.PodTemplateHash; side.Service != "" {
			v[name+".service"] = side.Service
		}
	}
	return v
}

// For returns the variables of one check, with one side as `side`.
func (v Variables) For(check *Check, side string) Variables {
	all := v.As(side)
	// PromQL takes no fractions.
	if all["interval"] = fmt.Sprint(check.interval().Milliseconds(), "ms"); check.interval().Milliseconds()%1000 == 0 {
		all["interval"] = fmt.Sprint(int64(check.interval().Seconds()), "s")
	}
	return all
}

// As returns the variables with one side as `side`.
func (v Variables) As(side string) Variables {
	all := maps.Clone(v)
	for name, value := range v {
		if field, ok := strings.CutPrefix(name, side+"."); ok {
			all["side."+field] = value
		}
	}
	return all
}

// Environment returns the variables as those of a container, in order.
func (v Variables) Environment() []corev1.EnvVar {
	var env []corev1.EnvVar
	for _, name := range slices.Sorted(maps.Keys(v)) {
		// Kubernetes reads $(NAME) in a value as another variable.
		env = append(env, corev1.EnvVar{Name: "SLUICE_" + strings.ToUpper(strings.ReplaceAll(name, ".", "_")), Value: strings.ReplaceAll(v[name], "$", "$$")})
	}
	return env
}

var (
	placeholder = regexp.MustCompile(`\{\{\s*([^{}]*?)\s*\}\}`)
	regexMatch  = regexp.MustCompile(`[=!]~(\s|#.*\n)*$`)
	bareWord    = regexp.MustCompile(`^[A-Za-z0-9_.:]+$`)
	hostPart    = regexp.MustCompile(`^[-A-Za-z0-9.]+(:[0-9]+)?$`)
	jsonNumber  = regexp.MustCompile(`^(-?(0|[1-9][0-9]*)(\.[0-9]+)?|true|false)$`)
)

// expand fills a text's variables in. The escape function gets the text so far, and says what a value must be if it cannot stand there.
func (v Variables) expand(text string, escape func(before, value string) (escaped, mustBe string)) (string, error) {
	if strings.Contains(placeholder.ReplaceAllString(text, " "), "{{") {
		return "", errors.New("it has a {{ with no closing }}; write a variable as {{NAME}}")
	}
	var out string
	last := 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(text, -1) {
		out, last = out+text[last:at[0]], at[1]
		name := text[at[2]:at[3]]
		value, known := v[name]
		if !known {
			return "", fmt.Errorf("there is no variable %.60q; use one of %s", name, strings.Join(slices.Sorted(maps.Keys(v)), ", "))
		}
		escaped, mustBe := escape(out, value)
		if mustBe != "" {
			return "", fmt.Errorf("in this position, the value of variable %s must be %s", name, mustBe)
		}
		out += escaped
	}
	return out + text[last:], nil
}

func only(pattern *regexp.Regexp, value, mustBe string) (string, string) {
	if pattern.MatchString(value) {
		mustBe = ""
	}
	return value, mustBe
}

// openQuote returns where the string that a text ends in begins, or -1.
func openQuote(text, quotes string) (start int) {
	start = -1
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case start < 0 && c == '#':
			i += strings.IndexByte(text[i:]+"\n", '\n')
		case start < 0 && strings.IndexByte(quotes, c) >= 0:
			start = i
		case start >= 0 && c == '\\' && text[start] != '`':
			i++
		case start >= 0 && c == text[start]:
			start = -1
		}
	}
	return start
}

const unescaped = "escaped, but the backslash before it would undo that; write two backslashes"

// escapes reports whether a string ends in a backslash that would take the next character.
func escapes(text string) bool { return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1 }

// PromQL fills a query in.
func (v Variables) PromQL(query string) (string, error) {
	return v.expand(query, func(before, value string) (string, string) {
		start := openQuote(before, "\"'`")
		if start < 0 {
			return only(bareWord, value, "one name, number or duration; to use any other text, put the variable in quotes")
		}
		if regexMatch.MatchString(before[:start]) {
			value = regexp.QuoteMeta(value)
		}
		quoted := strconv.Quote(value)
		switch quoted = quoted[1 : len(quoted)-1]; {
		case before[start] != '`' && escapes(before):
			return "", unescaped
		case before[start] == '\'':
			return strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(quoted), ""
		case before[start] == '"':
			return quoted, ""
		case strings.Contains(value, "`"):
			return "", "free of backticks"
		default:
			return value, ""
		}
	})
}

// URL fills a URL in.
func (v Variables) URL(address v1alpha1.URL) (string, error) {
	return v.expand(string(address), func(before, value string) (string, string) {
		switch _, rest, _ := strings.Cut(before, "://"); {
		case strings.Contains(rest, "?"):
			return url.QueryEscape(value), ""
		case value == "." || value == "..":
			return "", `something other than "." or ".."`
		case strings.Contains(rest, "/"):
			return url.PathEscape(value), ""
		default:
			return only(hostPart, value, "part of a host name, with or without a port")
		}
	})
}

// JSON fills a JSON text in.
func (v Variables) JSON(body string) (string, error) {
	filled, err := v.expand(body, func(before, value string) (string, string) {
		if openQuote(before, `"`) < 0 {
			return only(jsonNumber, value, "a number, true or false; to use any other text, put the variable in quotes")
		}
		if escapes(before) {
			return "", unescaped
		}
		// A string can always be written.
		quoted, _ := json.Marshal(value)
		return string(quoted[1 : len(quoted)-1]), ""
	})
	if err == nil && body != "" && !json.Valid([]byte(filled)) {
		err = errors.New("it is not JSON; correct it")
	}
	return filled, err
}

// Header fills a header's value in.
func (v Variables) Header(text string) (string, error) {
	return v.expand(text, func(_, value string) (string, string) {
		if strings.ContainsFunc(value, unicode.IsControl) {
			return "", "one line"
		}
		return value, ""
	})
}
