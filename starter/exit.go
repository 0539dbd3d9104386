package main

import (
	"errors"
	"fmt"
)

// Exit codes.
const (
	exitFailed     = 1
	exitUsage      = 2
	exitSuperseded = 3
	exitStalled    = 4
	exitTimeout    = 5
)

// usageError is a mistake in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

// codedError is a failure with an exit code of its own.
type codedError struct {
	code    int
	message string
}

func (e codedError) Error() string { return e.message }

func exitWith(code int, format string, args ...any) error {
	return codedError{code, fmt.Sprintf(format, args...)}
}

func exitCode(err error) int {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	if _, misused := errors.AsType[usageError](err); misused {
		return exitUsage
	}
	return exitFailed
}
