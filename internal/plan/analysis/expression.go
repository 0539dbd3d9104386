package analysis

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/interpreter"
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.Variable("body", cel.DynType), cel.Variable("vars", cel.MapType(cel.StringType, cel.StringType)),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true))
})

// CEL exports no types for these errors, so they are recognised by their text.
var (
	nullBranch = regexp.MustCompile(`'_\?_:_' applied to '\((bool|dyn), (null, .*|.*, null)\)'`)
	// plainFailure matches the errors that are safe to show. Any other may quote its operands.
	plainFailure = regexp.MustCompile(`^(no such overload|division by zero|modulus by zero|index out of bounds|type conversion error|a pattern is over \d+ bytes)`)
)

func compileExpression(expression string) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, fmt.Errorf("set up CEL: %w", err)
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		// The type checker refuses `a ? b : null`, which is how an expression says that it has no data.
		mistakes := slices.DeleteFunc(slices.Clone(issues.Errors()), func(e *cel.Error) bool { return nullBranch.MatchString(e.Message) })
		if len(mistakes) > 0 {
			return nil, fmt.Errorf("the expression is not valid CEL: %s", mistakes[0].Message)
		}
		// It has been parsed once already.
		ast, _ = env.Parse(expression)
	}
	program, err := env.Program(ast, limits...)
	if err != nil {
		return nil, fmt.Errorf("the expression cannot run: %w", err)
	}
	return program, nil
}

// failure says why an expression has failed, in words that hold nothing of the answer.
func failure(expression string, err error) string {
	if cancelled, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && cancelled.Cause == interpreter.CostLimitExceeded {
		return "operation cancelled: actual cost limit exceeded"
	}
	key, missing := strings.CutPrefix(err.Error(), "no such key: ")
	switch plain := plainFailure.FindString(err.Error()); {
	case missing && strings.Contains(expression, key):
		return err.Error()
	case missing:
		return "no such key"
	case plain != "":
		return plain
	default:
		return "a value has the wrong type or format"
	}
}
