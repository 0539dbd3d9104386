// Package stall holds the one type for what keeps an object from going on until a user changes something.
package stall

import (
	"errors"
	"fmt"

	"sluice.dev/sluice/internal/plan/text"
)

// maxMessage is how long a message in status may be.
const maxMessage = 1024

// Problem is something that a user must change. Its message names the object, the field and the fix.
type Problem struct{ Reason, Message string }

func (p *Problem) Error() string { return p.Message }

// A Mistake is something wrong in one field of an object, which the API server cannot find. Its message says how to correct it.
type Mistake struct{ Field, Message string }

// Problemf returns a problem whose message is one line that fits into status.
func Problemf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: text.Line(fmt.Sprintf(format, args...), maxMessage)}
}

// ProblemOf returns the problem that an error is or wraps, or nil.
func ProblemOf(err error) *Problem {
	problem, _ := errors.AsType[*Problem](err)
	return problem
}
