package analysis

import (
	"io"
	"regexp"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
	"google.golang.org/protobuf/proto"
)

// CEL looks for an interrupt only between the rounds of a comprehension, and counts the cost of a step only after it.
// So here every call looks for one, and no value may grow so large that one step over it would take long.
const (
	// costLimit bounds the work of one expression.
	costLimit = 1_000_000
	// maxWeight bounds a list or a map. The largest answer weighs about a quarter of it.
	maxWeight = 2 * costLimit
	// maxPattern bounds the time that a regular expression takes to compile.
	maxPattern = 1024
)

var limits = []cel.ProgramOption{cel.CostLimit(costLimit), cel.CostTracking(sizeCost{}), cel.InterruptCheckFrequency(1), cel.CustomDecoratorV2(limitStep)}

// weight counts the values in a value, at any depth and as often as they occur. It stops once it is over maxWeight.
func weight(value any) int {
	total := 1
	add := func(item any) {
		if total <= maxWeight {
			total += weight(item)
		}
	}
	switch value := value.(type) {
	case ref.Val:
		return weight(value.Value())
	case string:
		total += len(value) / 16
	case []byte:
		total += len(value) / 16
	case proto.Message:
		total += proto.Size(value)
	case []any:
		for _, item := range value {
			add(item)
		}
	case []ref.Val:
		for _, item := range value {
			add(item)
		}
	case map[string]any:
		for key, item := range value {
			add(key)
			add(item)
		}
	case map[ref.Val]ref.Val:
		for key, item := range value {
			add(key)
			add(item)
		}
	case map[string]string:
		total += len(value)
	}
	return total
}

// sizeCost charges for + and `in` by size. CEL charges 1 where it cannot know the types beforehand,
// so a short expression could double a part of the answer until the worker's memory was full.
type sizeCost struct{}

func (sizeCost) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	switch {
	case function == operators.Add && args[1].Type() == types.ListType:
		// Only what is added counts, since map() and filter() add each item to the same list.
		return new(1 + uint64(weight(args[1]))*costLimit/maxWeight)
	case function == operators.In && args[1].Type() == types.ListType:
		result = args[1]
	case function != operators.Add:
		return nil
	}
	sized, ok := result.(traits.Sizer)
	if !ok {
		return nil
	}
	size, _ := sized.Size().(types.Int)
	return new(1 + uint64(size)/10)
}

func limitStep(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	switch step := step.(type) {
	case interpreter.InterpretableCall:
		return limitedCall{step}, nil
	case interpreter.InterpretableConstructor:
		return limitedLiteral{step}, nil
	default:
		return step, nil
	}
}

// stopIfInterrupted ends the evaluation as CEL's own cost limit does. An error as a value could be absorbed by || or &&.
func stopIfInterrupted(frame *interpreter.ExecutionFrame) {
	if frame.CheckInterrupt() {
		panic(interpreter.EvalCancelledError{Cause: interpreter.ContextCancelled, Message: "operation cancelled"})
	}
}

// limitedLiteral makes a list or a map. One that holds the same value twice doubles in weight at no cost.
type limitedLiteral struct {
	interpreter.InterpretableConstructor
}

func (l limitedLiteral) Eval(vars interpreter.Activation) ref.Val {
	return l.Exec(interpreter.AsFrame(vars))
}

func (l limitedLiteral) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := l.InterpretableConstructor.Exec(frame)
	if stopIfInterrupted(frame); weight(value) > maxWeight {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "operation cancelled: actual cost limit exceeded"})
	}
	return value
}

type limitedCall struct{ interpreter.InterpretableCall }

func (c limitedCall) Eval(vars interpreter.Activation) ref.Val {
	return c.Exec(interpreter.AsFrame(vars))
}

func (c limitedCall) Exec(frame *interpreter.ExecutionFrame) (result ref.Val) {
	if args := c.Args(); c.Function() == overloads.Matches && len(args) == 2 {
		result = matches(frame, args[0].Exec(frame), args[1].Exec(frame))
	} else {
		result = c.InterpretableCall.Exec(frame)
	}
	stopIfInterrupted(frame)
	return result
}

// matches is CEL's function of that name, except that it can be interrupted. Its time is the product of both lengths.
func matches(frame *interpreter.ExecutionFrame, subject, expression ref.Val) ref.Val {
	text, ok := subject.(types.String)
	if !ok {
		return types.MaybeNoSuchOverloadErr(subject)
	}
	pattern, ok := expression.(types.String)
	if !ok {
		return types.MaybeNoSuchOverloadErr(expression)
	}
	if len(pattern) > maxPattern {
		return types.NewErr("a pattern is over %d bytes", maxPattern)
	}
	compiled, err := regexp.Compile(string(pattern))
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Bool(compiled.MatchReader(interruptibleText{strings.NewReader(string(text)), frame}))
}

type interruptibleText struct {
	text  io.RuneReader
	frame *interpreter.ExecutionFrame
}

func (t interruptibleText) ReadRune() (rune, int, error) {
	stopIfInterrupted(t.frame)
	return t.text.ReadRune()
}
