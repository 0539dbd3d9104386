package analysis

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/proptest"
)

const (
	passed, failed  = v1alpha1.VerdictPassed, v1alpha1.VerdictFailed
	noData, errored = v1alpha1.VerdictNoData, v1alpha1.VerdictError
	running         = v1alpha1.VerdictRunning
)

func said(r Reading) string { return fmt.Sprintf("%s: %s", r.Verdict, r.Message) }

func TestJudgingANumber(t *testing.T) {
	const higher, lower = "compare: {worse: Higher, percent: 50, margin: 1}", "compare: {worse: Lower, percent: 50}"
	for _, c := range []struct {
		check          string
		canary, stable Reading
		want           string
	}{
		{"max: 0.05", Number(0.05), Reading{}, "Passed: value 0.05, limit 0.05"},
		{"max: 0.05", Number(0.06), Reading{}, "Failed: value 0.06, limit 0.05"},
		{"max: 0", Number(1e-9), Reading{}, "Failed: value 1e-09, limit 0"},
		{"min: 1, max: 2", Number(1), Reading{}, "Passed: value 1, limits 1 to 2"},
		{"min: 1, max: 2", Number(0), Reading{}, "Failed: value 0, limits 1 to 2"},
		{"max: 1", Number(math.NaN()), Reading{}, "NoData: the value is NaN, which usually means that there were no requests"},
		{"min: 1", Number(math.Inf(1)), Reading{}, "NoData: the value is +Inf, which usually means that there were no requests"},
		{"max: 1", Number(math.Inf(-1)), Reading{}, "NoData: the value is -Inf, which usually means that there were no requests"},
		{"max: 1", NewVerdict(errored, "down"), Reading{}, "Error: down"},
		{higher, Number(16), Number(10), "Passed: canary 16, stable 10, limit 16"},
		{higher, Number(17), Number(10), "Failed: canary 17, stable 10, limit 16"},
		{higher, Number(1), Number(0), "Passed: canary 1, stable 0, limit 1"},
		{lower, Number(99), Number(10), "Passed: canary 99, stable 10, lower limit 5"},
		{lower, Number(4), Number(10), "Failed: canary 4, stable 10, lower limit 5"},
		{lower, Number(-16), Number(-10), "Failed: canary -16, stable -10, lower limit -15"},
		{higher, Number(1), Number(math.NaN()), "NoData: for the stable side, the value is NaN, which usually means that there were no requests"},
		{higher, Number(1), NewVerdict(errored, "down"), "Error: for the stable side, down"},
		{higher, Number(1), NewVerdict(failed, "the answer is 500"), "Error: for the stable side, the answer is 500"},
	} {
		assert.Equal(t, c.want, said(template(t, c.check).Checks[0].Judge(c.canary, c.stable)), c.check)
	}
}

func TestACanaryThatIsNoWorsePasses(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		a, b, slack := rapid.Float64Range(-1e12, 1e12).Draw(t, "a"), rapid.Float64Range(-1e12, 1e12).Draw(t, "b"), rapid.Float64Range(0, 1e3)
		compare := &v1alpha1.Comparison{Worse: "Higher", Percent: slack.Draw(t, "percent"), Margin: slack.Draw(t, "margin")}
		check, low, high := &Check{Check: v1alpha1.Check{Compare: compare}}, Number(min(a, b)), Number(max(a, b))
		assert.Equal(t, passed, check.Judge(low, high).Verdict)
		compare.Worse = "Lower"
		assert.Equal(t, passed, check.Judge(high, low).Verdict)
	})
}

func answer(t *testing.T, http string, status int, body string) string {
	t.Helper()
	check := template(t, "max: 1, http: {"+http+"}").Checks[0]
	require.NoError(t, check.problem)
	return said(check.Judge(check.ReadHTTP(t.Context(), status, []byte(body), builtin()), Reading{}))
}

func TestReadingAnHTTPAnswer(t *testing.T) {
	for _, c := range []struct {
		http       string
		status     int
		body, want string
	}{
		{"", 204, "", "Passed: the server answered HTTP 204"},
		{"", 500, "", "Error: the server answered HTTP 500"},
		{"", 304, "", "Error: the server answered HTTP 304"},
		{"failOn: [500], condition: body.ok", 500, `{"ok":true}`, "Failed: the server answered HTTP 500, which is listed in failOn"},
		{"condition: body.ok", 503, `{"ok":true}`, "Error: the server answered HTTP 503"},
		{"condition: body.ok", 200, "\ufeff{\"ok\":true}\n", "Passed: the condition is true"},
		{"condition: body.ok", 200, `{"ok":false}`, "Failed: the condition is false"},
		{"condition: body.ok", 200, `{"ok":null}`, "NoData: the expression gives null"},
		{"condition: body.ok", 200, " \n", "NoData: the answer is empty"},
		{"condition: body.ok", 200, "<html>", "Error: the answer is not JSON"},
		{"condition: body.ok", 200, `{}`, "Error: the expression cannot be evaluated on the answer: no such key: ok"},
		{"condition: body.ok", 200, `{"ok":"true"}`, "Error: the expression gives a string"},
		{"condition: body.ok", 200, `{"ok":1}`, "Error: the expression gives a double"},
		{`condition: "body.?ok"`, 200, `{}`, "NoData"},
		{`condition: "body.?ok"`, 200, `{"ok":true}`, "Passed"},
		{`condition: "body.n > 0 ? body.errors < 1 : null"`, 200, `{"n":0}`, "NoData"},
		{`condition: "body.n > 0 ? body.errors < 1 : null"`, 200, `{"n":9,"errors":2}`, "Failed"},
		{`condition: "body.v == vars['canary.revision'] && body.n == 2"`, 200, `{"v":"web-v2","n":2}`, "Passed"},
		{"value: body.n", 200, `{"n":2}`, "Failed: value 2, limit 1"},
		{"value: body.n", 200, `{"n":"0.5"}`, "Passed: value 0.5, limit 1"},
		{"value: body.n", 200, `{"n":"NaN"}`, "NoData"},
		{"value: body.n", 200, `{"n":false}`, "Error: the expression gives a bool"},
		{"value: body.n", 200, `{"n":"few"}`, "Error: the expression gives a string"},
		{"value: size(body)", 200, `[]`, "Passed: value 0, limit 1"},
		{"value: body.a / body.b", 200, `{"a":0,"b":0}`, "NoData: the value is NaN, which usually means that there were no requests"},
		{"value: body.a / 2", 200, `{"a":1}`, "Error: the expression cannot be evaluated on the answer: no such overload"},
		{`value: "size(body) == 0 ? null : double(body[0])"`, 200, `[]`, "NoData"},
	} {
		got := answer(t, c.http, c.status, c.body)
		assert.True(t, strings.HasPrefix(got, c.want), "%s on %s: %s", c.http, c.body, got)
	}
}

func TestAFailingExpressionQuotesNothingOfTheAnswer(t *testing.T) {
	for _, expression := range []string{"vars[body.a] == ''", "timestamp(body.a) > timestamp(0)", "''.matches(body.a)", "body[body.a]", "int(body.a) > 0"} {
		got := answer(t, fmt.Sprintf("condition: %q", expression), 200, `{"a":"(private"}`)
		assert.Contains(t, got, "Error: the expression cannot be evaluated")
		assert.NotContains(t, got, "private")
	}
}

func TestAnExpressionsWorkIsBounded(t *testing.T) {
	doubled := "size([body]" + strings.Repeat(".map(a, a + a)", 14) + "[0]) > 0"
	text, list := `"`+strings.Repeat("a", 1000)+`"`, "["+strings.Repeat("1,", 999)+"1]"
	for _, c := range [][2]string{{doubled, text}, {doubled, list}, {"body.all(a, body.all(b, a in body))", list}} {
		assert.Contains(t, answer(t, fmt.Sprintf("condition: %q", c[0]), 200, c[1]), "cost limit exceeded")
	}
	assert.Contains(t, answer(t, `condition: "body.map(a, a + 1.0).all(a, a == 2.0)"`, 200, list), "Passed")
}
