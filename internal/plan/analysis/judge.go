package analysis

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/google/cel-go/common/types"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice.dev/sluice/api/v1alpha1"
)

// Reading is a source's answer: a verdict or, with none, a number to be judged.
type Reading struct {
	Verdict v1alpha1.Verdict
	Message string
	Value   float64
	// At is when Prometheus evaluated the query, by its own clock. It is zero unless the answer had a sample.
	At time.Time
	// Status is the HTTP status of the answer, or 0 if there was none.
	Status int
	// Refused is true for an error that asking again cannot fix: the source refuses the request, or the worker may not send it.
	Refused bool
}

// NewVerdict returns a reading that is a verdict.
func NewVerdict(verdict v1alpha1.Verdict, format string, args ...any) Reading {
	return Reading{Verdict: verdict, Message: fmt.Sprintf(format, args...)}
}

// Number returns the reading of a number. One that is not finite comes of dividing by no traffic, and says nothing.
func Number(value float64) Reading {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return NewVerdict(v1alpha1.VerdictNoData, "the value is %v, which usually means that there were no requests", value)
	}
	return Reading{Value: value}
}

// ReadHTTP returns the reading of an answer to an HTTP check. It quotes nothing of the body, and stops when the context ends.
func (c *Check) ReadHTTP(ctx context.Context, status int, body []byte, v Variables) Reading {
	var parsed any
	body, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	switch {
	case slices.Contains(c.HTTP.FailOn, int32(status)):
		return NewVerdict(v1alpha1.VerdictFailed, "the server answered HTTP %d, which is listed in failOn", status)
	case status/100 != 2:
		return NewVerdict(v1alpha1.VerdictError, "the server answered HTTP %d", status)
	case c.program == nil:
		return NewVerdict(v1alpha1.VerdictPassed, "the server answered HTTP %d", status)
	case err == nil && len(bytes.TrimSpace(body)) == 0:
		return NewVerdict(v1alpha1.VerdictNoData, "the answer is empty")
	case err != nil || json.Unmarshal(body, &parsed) != nil:
		return NewVerdict(v1alpha1.VerdictError, "the answer is not JSON")
	}
	result, _, err := c.program.ContextEval(ctx, map[string]any{"body": parsed, "vars": map[string]string(v)})
	if ctx.Err() != nil {
		return NewVerdict(v1alpha1.VerdictError, "the expression did not finish within the check's timeout; simplify it")
	}
	if err != nil {
		return NewVerdict(v1alpha1.VerdictError, "the expression cannot be evaluated on the answer: %s", failure(c.expression(), err))
	}
	if optional, ok := result.(*types.Optional); ok {
		result = types.NullValue
		if optional.HasValue() {
			result = optional.GetValue()
		}
	}
	number, isNumber := result.ConvertToType(types.DoubleType).(types.Double)
	switch isCondition := c.HTTP.Condition != ""; {
	case result == types.NullValue:
		return NewVerdict(v1alpha1.VerdictNoData, "the expression gives null")
	case isCondition && result == types.True:
		return NewVerdict(v1alpha1.VerdictPassed, "the condition is true")
	case isCondition && result == types.False:
		return NewVerdict(v1alpha1.VerdictFailed, "the condition is false")
	case !isCondition && isNumber:
		return Number(float64(number))
	default:
		return NewVerdict(v1alpha1.VerdictError, "the expression gives a %s; a condition must give true or false, and a value a number", result.Type().TypeName())
	}
}

// Judge returns the verdict on the canary's reading. The stable side's counts only in a comparison.
func (c *Check) Judge(canary, stable Reading) Reading {
	low, high, message := c.Min, c.Max, fmt.Sprintf("value %.6g", canary.Value)
	switch {
	case canary.Verdict != "":
		return canary
	case c.Compare == nil:
	case stable.Verdict == v1alpha1.VerdictNoData:
		return NewVerdict(stable.Verdict, "for the stable side, %s", stable.Message)
	case stable.Verdict != "":
		return Reading{Verdict: v1alpha1.VerdictError, Message: "for the stable side, " + stable.Message, Refused: stable.Refused}
	default:
		allowance := math.Abs(stable.Value)*c.Compare.Percent/100 + c.Compare.Margin
		message = fmt.Sprintf("canary %.6g, stable %.6g", canary.Value, stable.Value)
		if c.Compare.Worse == "Lower" {
			low = new(stable.Value - allowance)
		} else {
			high = new(stable.Value + allowance)
		}
	}
	switch {
	case low != nil && high != nil:
		message += fmt.Sprintf(", limits %.6g to %.6g", *low, *high)
	case low != nil:
		message += fmt.Sprintf(", lower limit %.6g", *low)
	case high != nil:
		message += fmt.Sprintf(", limit %.6g", *high)
	}
	if (low != nil && canary.Value < *low) || (high != nil && canary.Value > *high) {
		return Reading{Verdict: v1alpha1.VerdictFailed, Message: message}
	}
	return Reading{Verdict: v1alpha1.VerdictPassed, Message: message}
}
