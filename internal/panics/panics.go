// Package panics keeps a bug that one object runs into from ending the worker.
package panics

import (
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"strings"
)

// Reason is the reason that conditions and events give for a panic.
const Reason = "InternalError"

// Error is a panic that has been caught. Its text is safe to publish.
type Error struct {
	// function is where it was raised, and cause is what can be told of its value.
	function, cause string
	stack           []byte
}

func (e *Error) Error() string {
	return fmt.Sprintf("a bug in Sluice, in %s: %s; please report it, with the stack from the worker's log", e.function, e.cause)
}

// Catch calls a function, and returns its panic if it has one.
func Catch(f func()) (caught *Error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case *Error:
			caught = value
		case runtime.Error:
			caught = &Error{raisedIn(), value.Error(), debug.Stack()}
		default:
			// Any other value may hold a part of a pod template.
			caught = &Error{raisedIn(), fmt.Sprintf("panic with a value of type %T", value), debug.Stack()}
		}
	}()
	f()
	return nil
}

// raisedIn names the function that is panicking. Only Catch's deferred function may call it.
func raisedIn() string {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(strings.TrimPrefix(frame.Function, "internal/"), "runtime") {
			return path.Base(frame.Function)
		}
	}
}
