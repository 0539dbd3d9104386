// Package workflows holds Sluice's Temporal workflows.
//
// Kubernetes is the record, so a workflow needs nothing but a key. Any run may
// end, fail or be terminated: the dispatcher sees that work is due, and starts
// another. Decisions are made in activities, outside the replay contract.
package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/internal/plan/text"
)

// SignalWake tells a workflow that its object needs a look. It has no payload.
const SignalWake = "wake"

// TaskTimeout is how long a dead worker can hold a workflow task.
const TaskTimeout = 3 * time.Second

// linger is how long a settled workflow waits for more work before it ends.
const linger = time.Minute

// shortHistory bounds the run of a workflow that may be busy for days.
const shortHistory = 500

// forgetWakes drops the signals received so far. The look that follows covers them all.
func forgetWakes(ctx workflow.Context) {
	for wakes := workflow.GetSignalChannel(ctx, SignalWake); wakes.Len() > 0; {
		wakes.ReceiveAsync(nil)
	}
}

// sleep waits for a signal or, if one is given, for a time. It reports whether a signal has come.
func sleep(ctx workflow.Context, limit time.Duration, summary string) (bool, error) {
	wakes := workflow.GetSignalChannel(ctx, SignalWake)
	woken := func() bool { return wakes.Len() > 0 }
	if limit == 0 {
		return true, workflow.Await(ctx, woken)
	}
	if woken() {
		return true, nil
	}
	timerCtx, cancel := workflow.WithCancel(ctx)
	defer cancel()
	timer := workflow.NewTimerWithOptions(timerCtx, limit, workflow.TimerOptions{Summary: text.Markdown(summary)})
	err := workflow.Await(ctx, func() bool { return woken() || timer.IsReady() })
	return woken(), err
}

// renewal returns the error that continues a workflow as new, once its history is
// long enough. No signal is lost, because every run begins with a look.
func renewal(ctx workflow.Context, key any) error {
	if !workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		return nil
	}
	return continueAsNew(ctx, key)
}

func continueAsNew(ctx workflow.Context, key any) error {
	forgetWakes(ctx)
	return workflow.NewContinueAsNewError(ctx, workflow.GetInfo(ctx).WorkflowType.Name, key)
}

// next is what follows a look.
type next int

const (
	wait next = iota
	again
	renew
	end
)

// serve is the wake-up loop: look, wait for a signal, and end when none comes.
// A look that fails is shown and left to the dispatcher.
func serve(ctx workflow.Context, key any, look func() (next, error)) error {
	for {
		forgetWakes(ctx)
		then, err := look()
		if err != nil {
			workflow.SetCurrentDetails(ctx, "Failed, and will try again: "+text.Markdown(err.Error()))
		}
		switch then {
		case end:
			if workflow.GetSignalChannel(ctx, SignalWake).Len() == 0 {
				return nil
			}
		case wait:
			if woken, err := sleep(ctx, linger, "Wait for changes"); err != nil || !woken {
				return err
			}
		case renew:
			return continueAsNew(ctx, key)
		case again:
		}
		if err := renewal(ctx, key); err != nil {
			return err
		}
	}
}
