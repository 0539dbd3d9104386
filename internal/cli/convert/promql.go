package convert

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// This file finds the selectors in a query. It is no full parser: Prometheus itself checks the rest before a release starts a pod.

const (
	quotedPattern = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`"
	// variablePattern is one of Sluice's variables, whose braces are not a selector's.
	variablePattern = `\{\{\w+\}\}`
	commentPattern  = `#[^\n]*`
)

var (
	queryToken = regexp.MustCompile(commentPattern + `|` + quotedPattern + `|` + variablePattern +
		`|([A-Za-z_:][\w:]*\s*)?\{((?:` + quotedPattern + `|` + commentPattern + `|[^{}"'#` + "`" + `])*)\}`)
	firstMatcher = regexp.MustCompile(`^(\w+)\s*(=~|!~|!=|=)\s*(` + quotedPattern + `)(?:\s|` + commentPattern + `)*(?:,|$)`)
	blank        = regexp.MustCompile(`^(?:\s|` + commentPattern + `)*`)
)

// selector is a metric's name, if it has one, with the tests of its labels.
type selector struct {
	metric   string
	matchers []matcher
}

// matcher is one test of a label.
type matcher struct{ label, operator, value string }

func (m matcher) String() string { return m.label + m.operator + strconv.Quote(m.value) }

func (m matcher) accepts(value string) bool {
	matches := m.value == value
	if strings.HasSuffix(m.operator, "~") {
		pattern, err := regexp.Compile("^(?:" + m.value + ")$")
		matches = err == nil && pattern.MatchString(value)
	}
	return matches != strings.HasPrefix(m.operator, "!")
}

func parseMatchers(text string) (matchers []matcher, _ error) {
	for {
		if text = blank.ReplaceAllString(text, ""); text == "" {
			return matchers, nil
		}
		found := firstMatcher.FindStringSubmatch(text)
		if found == nil {
			return nil, fmt.Errorf("its query cannot be read from %.40q on, where a comma or a quote may be missing", strings.Join(strings.Fields(text), " "))
		}
		value, err := unquote(found[3])
		if err != nil {
			return nil, fmt.Errorf("its query has an invalid escape in the value of label %.60s", found[1])
		}
		matchers, text = append(matchers, matcher{found[1], found[2], value}), text[len(found[0]):]
	}
}

// unquote reads a string of PromQL, which is one of Go's or has single quotes.
func unquote(quoted string) (string, error) {
	if quoted[0] == '\'' {
		quoted = `"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`).Replace(quoted[1:len(quoted)-1]) + `"`
	}
	return strconv.Unquote(quoted)
}

// rewriteSelectors replaces the matchers of each selector by what a function returns, or keeps them if that is nil.
// It also returns the strings that stand outside the selectors.
func rewriteSelectors(query string, rewrite func(selector) ([]string, error)) (rewritten string, outside []string, _ error) {
	var out strings.Builder
	last := 0
	for _, at := range queryToken.FindAllStringSubmatchIndex(query, -1) {
		start, end := at[4], at[5]
		if start < 0 {
			if token := query[at[0]:at[1]]; strings.ContainsAny(token[:1], "\"'`") {
				outside = append(outside, token)
			}
			continue
		}
		matchers, err := parseMatchers(query[start:end])
		if err != nil {
			return "", nil, err
		}
		replacement, err := rewrite(selector{strings.TrimSpace(query[at[0] : start-1]), matchers})
		if err != nil {
			return "", nil, err
		}
		if replacement != nil {
			out.WriteString(query[last:start] + strings.Join(replacement, ", "))
			last = end
		}
	}
	return out.String() + query[last:], outside, nil
}

// operators returns a query without its selectors, strings and comments.
func operators(query string) string { return queryToken.ReplaceAllString(query, " ") }
