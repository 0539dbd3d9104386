package dispatch

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/engine/reconcile"
	"sluice.dev/sluice/internal/panics"
	"sluice.dev/sluice/workflows"
)

// Interceptor returns what the worker of a task queue must run its activities through. It tells the dispatcher that
// tasks arrive. It also catches panics, because the SDK would put their values into the log and the history.
func (d *Dispatcher) Interceptor(taskQueue workflows.TaskQueue) interceptor.WorkerInterceptor {
	return &workerInterceptor{controllers: d.controllers, direct: d.direct, intake: d.delivery.intakes[taskQueue]}
}

type workerInterceptor struct {
	interceptor.WorkerInterceptorBase
	controllers *controllers
	direct      *directRunner
	intake      *intake
}

func (w *workerInterceptor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &activityInterceptor{ActivityInboundInterceptorBase: interceptor.ActivityInboundInterceptorBase{Next: next}, worker: w}
}

type activityInterceptor struct {
	interceptor.ActivityInboundInterceptorBase
	worker *workerInterceptor
}

func (a *activityInterceptor) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (result any, err error) {
	defer a.worker.intake.begin()()
	var key reconcile.Key
	for _, arg := range in.Args {
		if input, keyed := arg.(interface{ Object() reconcile.Key }); keyed {
			key = input.Object()
		}
	}
	next := item{controller: a.worker.controllers.ofWorkflow(activity.GetInfo(ctx).WorkflowExecution.ID, key), key: key}
	caught := a.worker.direct.contain(ctx, next, func() { result, err = a.Next.ExecuteActivity(ctx, in) })
	if caught != nil {
		// The new status makes the object due, which must not start the same activity again at once.
		next.controller.waiters.Reserve(key, time.Second)
		return nil, temporal.NewNonRetryableApplicationError(caught.Error(), panics.Reason, nil)
	}
	return result, activities.Classify(err)
}
