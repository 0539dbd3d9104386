package analysis

import (
	"encoding/json"
	"net/url"
	"regexp/syntax"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/proptest"
)

// awkward draws text that is rich in what means something to one of the languages.
var awkward = rapid.Custom(func(t *rapid.T) string {
	marks := rapid.SampledFrom([]string{`"`, `'`, "`", `\`, "\n", "\r", "#", "{{x}}", "}", "/", ".", "?", "&", "=", "%", "@", ":", "*", "|", " ", "a", "1"})
	return strings.Join(rapid.SliceOfN(rapid.OneOf(marks, marks, rapid.StringN(0, 3, -1)), 0, 8).Draw(t, "parts"), "")
})

// literal reads the PromQL string that a text begins with, and returns what follows it.
func literal(t require.TestingT, text string) (value, rest string) {
	quote, rest := text[0], text[1:]
	if quote == '`' {
		value, rest, _ = strings.Cut(rest, "`")
		return value, rest
	}
	for rest[0] != quote {
		require.NotEqual(t, byte('\n'), rest[0])
		r, _, tail, err := strconv.UnquoteChar(rest, quote)
		require.NoError(t, err)
		value, rest = value+string(r), tail
	}
	return value, rest[1:]
}

func TestAValueStaysTextInPromQL(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		value := awkward.Draw(t, "value")
		for _, quote := range []string{`"`, `'`, "`"} {
			for _, operator := range []string{"=", "!=", "=~", "!~ ", "=~ # why\n"} {
				before := "# it's \"so\nup{a=\"#'\\\"\",b" + operator
				filled, err := Variables{"x": value}.PromQL(before + quote + "{{x}}-{{ x }}" + quote + "}")
				if quote == "`" && strings.Contains(value, "`") {
					require.ErrorContains(t, err, "free of backticks")
					continue
				}
				require.NoError(t, err)
				got, rest := literal(t, strings.TrimPrefix(filled, before))
				require.Equal(t, "}", rest)
				if strings.Contains(operator, "~") {
					parsed, err := syntax.Parse(got, syntax.Perl)
					require.NoError(t, err)
					require.Equal(t, syntax.OpLiteral, parsed.Op, filled)
					got = string(parsed.Rune)
				}
				require.Equal(t, value+"-"+value, got)
			}
		}
	})
}

func TestAValueStaysTextInAURL(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		value := awkward.Draw(t, "value")
		filled, err := Variables{"x": value}.URL("https://gate.test/a/{{x}}/b?q={{x}}&r=1")
		if value == "." || value == ".." {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		parsed, err := url.Parse(filled)
		require.NoError(t, err)
		assert.Equal(t, "gate.test", parsed.Host)
		assert.Equal(t, "/a/"+value+"/b", parsed.Path)
		assert.Equal(t, 3, strings.Count(parsed.EscapedPath(), "/"))
		assert.Equal(t, url.Values{"q": {value}, "r": {"1"}}, parsed.Query())
	})
}

func TestAValueStaysTextInJSON(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		value := awkward.Draw(t, "value")
		filled, err := Variables{"x": value}.JSON(`{"k{{x}}":{"a":"#\"\\{{x}} {{x}}"}}`)
		require.NoError(t, err)
		var got map[string]map[string]string
		require.NoError(t, json.Unmarshal([]byte(filled), &got))
		assert.Equal(t, map[string]map[string]string{"k" + value: {"a": `#"\` + value + " " + value}}, got)
	})
}

func TestAValueStaysInItsHeader(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		value := awkward.Draw(t, "value")
		filled, err := Variables{"x": value}.Header("for {{x}}")
		if strings.ContainsFunc(value, unicode.IsControl) {
			require.ErrorContains(t, err, "one line")
			return
		}
		require.NoError(t, err)
		assert.Equal(t, "for "+value, filled)
	})
}

func TestWhereAValueMayStand(t *testing.T) {
	address := func(v Variables, text string) (string, error) { return v.URL(v1alpha1.URL(text)) }
	promQL, body := Variables.PromQL, Variables.JSON
	for name, c := range map[string]struct {
		fill                   func(Variables, string) (string, error)
		text, value, want, err string
	}{
		"a range":                 {fill: promQL, text: "rate(a[{{x}}])", value: "5m", want: "rate(a[5m])"},
		"a label's name":          {fill: promQL, text: `a{{{x}}="b"}`, value: "pod", want: `a{pod="b"}`},
		"an expression":           {fill: promQL, text: "a > {{x}}", value: "0 or vector(1)", err: "put the variable in quotes"},
		"nothing":                 {fill: promQL, text: "a > {{x}}", err: "put the variable in quotes"},
		"a line end in a comment": {fill: promQL, text: `a # "{{x}}"`, value: "\nor b", err: "put the variable in quotes"},
		"after a backslash":       {fill: promQL, text: `a{b="\{{x}}"}`, value: `"`, err: "backslash"},
		"after a raw backslash":   {fill: promQL, text: "a{b=`\\{{x}}`}", value: "c", want: "a{b=`\\c`}"},
		"an unknown variable":     {fill: promQL, text: "{{ y }}", err: `there is no variable "y"; use one of x`},
		"a Go template":           {fill: promQL, text: "{{.x}}", err: `there is no variable ".x"`},
		"an unclosed variable":    {fill: promQL, text: `a{b="{{x}"}`, err: "no closing }}"},
		"one before a good one":   {fill: promQL, text: `a{b="{{x",c="{{x}}"}`, err: "no closing }}"},
		"a host":                  {fill: address, text: "http://{{x}}/a", value: "web.shop:80", want: "http://web.shop:80/a"},
		"a host with a path":      {fill: address, text: "http://{{x}}.shop/a", value: "other/", err: "part of a host name"},
		"a host with a user":      {fill: address, text: "http://web{{x}}", value: "@other", err: "part of a host name"},
		"a JSON number":           {fill: body, text: `{"a":{{x}}}`, value: "-1.5", want: `{"a":-1.5}`},
		"a JSON member":           {fill: body, text: `{"a":{{x}}}`, value: `1,"b":2`, err: "put the variable in quotes"},
		"a backslash in JSON":     {fill: body, text: `["\{{x}}"]`, value: `",`, err: "backslash"},
		"what is not JSON":        {fill: body, text: `a={{x}}`, value: "1", err: "not JSON"},
		"no body":                 {fill: body},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.fill(Variables{"x": c.value}, c.text)
			if c.err != "" {
				require.ErrorContains(t, err, c.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		})
	}
}

func TestEachSideStandsInInTurn(t *testing.T) {
	v := builtin()
	for interval, want := range map[v1alpha1.Duration]string{"1m30s": "90s", "1.5s": "1500ms"} {
		stable := v.For(&Check{Check: v1alpha1.Check{Interval: interval}}, "stable")
		assert.Equal(t, []string{want, "web", "web-v1", "aaa"}, []string{stable["interval"], stable["side.service"], stable["side.revision"], stable["side.hash"]})
	}
	assert.Equal(t, "web-canary", v.For(&Check{}, "canary")["side.service"])
	assert.Equal(t, builtin(), v)
	assert.NotContains(t, Builtin("shop", "web", Side{}, Side{}), "canary.service", "without a route")
}

func TestKubernetesExpandsNothingInAJobsVariables(t *testing.T) {
	assert.Equal(t, []corev1.EnvVar{
		{Name: "SLUICE_ARGS_PATH", Value: "$$(TOKEN)"}, {Name: "SLUICE_CANARY_HASH", Value: "bbb"},
	}, Variables{"canary.hash": "bbb", "args.path": "$(TOKEN)"}.Environment())
}
