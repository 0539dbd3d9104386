package analysis

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// large is an answer with 20,000 numbers, a long text, and patterns that are slow on that text.
var large = fmt.Sprintf(`{"l":[%s1],"text":%q,"slow":%q,"long":%q}`,
	strings.Repeat("1,", 19_999), strings.Repeat("a", 800_000), strings.Repeat("a{0,1000}", 100)+"b", strings.Repeat("a?", 20_000)+"b")

func evaluate(ctx context.Context, t *testing.T, condition string) string {
	t.Helper()
	check := template(t, fmt.Sprintf("http: {condition: %q}", condition)).Checks[0]
	require.NoError(t, check.problem)
	return said(check.ReadHTTP(ctx, 200, []byte(large), builtin()))
}

// Left alone, each of these computes for a minute or more. An expression runs on its caller's goroutine, so none goes on after the verdict.
func TestAnExpressionObeysItsTimeout(t *testing.T) {
	for _, condition := range []string{
		"body.l.all(a, [body.l]==[body.l])", "body.l.all(a, body == body) || true", "body.text.matches(body.slow)", "matches(body.text, body.slow) || true",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		assert.Equal(t, "Error: the expression did not finish within the check's timeout; simplify it", evaluate(ctx, t, condition), condition)
		cancel()
	}
}

func TestAnExpressionStopsWhenItIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Contains(t, evaluate(ctx, t, "body.l.all(a, [body.l]==[body.l])"), "Error: the expression")
}

// One step cannot be interrupted, so none may be given a value on which it would take long.
func TestNoValueIsTooLargeForOneStep(t *testing.T) {
	for _, huge := range []string{
		"[1]" + strings.Repeat(".map(a, [a, a])", 40),
		"[1]" + strings.Repeat(".map(a, {1: a, 2: a})", 40),
		"[optional.of(1)" + strings.Repeat(".optMap(a, [a, a])", 40) + "]",
		"[[body.l]]" + strings.Repeat(".map(a, a + a)", 18),
		"[[1]]" + strings.Repeat(".map(a, google.protobuf.ListValue{values: [a, a, a, a]})", 15),
		"body.l.map(a, body.l)",
		"body.l.map(a, optional.of(body.text))",
		"[" + strings.Repeat("body,", 150) + "]",
	} {
		for _, use := range []string{"%s == %[1]s", "%s != %[1]s", "%s[0] in %[1]s", "size([?dyn(%s)]) > 0"} {
			assert.Contains(t, evaluate(t.Context(), t, fmt.Sprintf(use, huge)), "cost limit exceeded", use, huge)
		}
	}
	assert.Contains(t, evaluate(t.Context(), t, "'a'.matches(body.long)"), "a pattern is over 1024 bytes")
}

func TestLargeAnswersCanStillBeJudged(t *testing.T) {
	for condition, want := range map[string]string{
		"[body] == [body] && body.l in [body.l] && size(body.l + body.l) == 40000": "Passed", "body.text.matches('^a+$') && !matches('é', '^..$')": "Passed",
		"body.text.matches('b')": "Failed", "body.l.matches('a')": "no such overload", "body.none.matches('a')": "no such key: none", "'a'.matches(body.none)": "no such key: none",
	} {
		assert.Contains(t, evaluate(t.Context(), t, condition), want, condition)
	}
}
