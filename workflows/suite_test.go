package workflows

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"sluice.dev/sluice/activities"
)

var web = activities.Key{Namespace: "shop", Name: "web"}

// script runs workflows in Temporal's test suite, whose clock skips every wait. Each activity answers from a list.
type script struct {
	*testsuite.TestWorkflowEnvironment
	t     *testing.T
	began time.Time
	// calls holds the activities that have run, each with the time since the start.
	calls []string
}

func newScript(t *testing.T) *script {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.SetWorkerOptions(worker.Options{DisableRegistrationAliasing: true})
	Register(env)
	return &script{TestWorkflowEnvironment: env, t: t, began: env.Now()}
}

// A reply is an activity's result or its failure.
type reply[T any] struct {
	result T
	err    error
}

// answer has an activity give some replies in turn, and returns where its inputs will be.
func answer[In, Out any](s *script, name string, replies ...reply[Out]) *[]In {
	var inputs []In
	s.RegisterActivityWithOptions(func(_ context.Context, in In) (Out, error) {
		inputs, s.calls = append(inputs, in), append(s.calls, name+" at "+s.Now().Sub(s.began).Round(time.Second).String())
		next := replies[min(len(inputs), len(replies))-1]
		return next.result, next.err
	}, activity.RegisterOptions{Name: name})
	return &inputs
}

func (s *script) wakeAt(d time.Duration) {
	s.RegisterDelayedCallback(func() { s.SignalWorkflow(SignalWake, nil) }, d)
}

func (s *script) run(workflow, input any) {
	s.ExecuteWorkflow(workflow, input)
	require.True(s.t, s.IsWorkflowCompleted())
	require.NoError(s.t, s.GetWorkflowError())
}
