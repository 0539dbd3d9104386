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

// Interceptor returns what a lane's worker must run its activities through. It tells the dispatcher that
// tasks arrive. It also catches panics, because the SDK would put their values into the log and the history.
func (d *Dispatcher) Interceptor(lane workflows.TaskQueue) interceptor.WorkerInterceptor {
	return &workerInterceptor{dispatcher: d, intake: d.intakes[lane]}
}

type workerInterceptor struct {
	interceptor.WorkerInterceptorBase
	dispatcher *Dispatcher
	intake     *intake
}

func (w *workerInterceptor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &activityInterceptor{interceptor.ActivityInboundInterceptorBase{Next: next}, w.dispatcher, w.intake}
}

type activityInterceptor struct {
	interceptor.ActivityInboundInterceptorBase
	dispatcher *Dispatcher
	intake     *intake
}

func (a *activityInterceptor) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (result any, err error) {
	defer a.intake.begin()()
	var key activities.Key
	for _, arg := range in.Args {
		if input, keyed := arg.(interface{ Object() activities.Key }); keyed {
			key = input.Object()
		}
	}
	next := item{a.dispatcher.areaOf(activity.GetInfo(ctx).WorkflowExecution.ID, key), key}
	if caught := a.dispatcher.contain(ctx, next, func() { result, err = a.Next.ExecuteActivity(ctx, in) }); caught != nil {
		// The new status makes the object due, which must not start the same activity again at once.
		next.area.waiters.Reserve(key, time.Second)
		return nil, temporal.NewNonRetryableApplicationError(caught.Error(), panics.Reason, nil)
	}
	return result, activities.Classify(err)
}

// areaOf returns the area that a workflow works for.
func (d *Dispatcher) areaOf(workflowID string, key activities.Key) *area {
	for _, area := range []*area{d.routings, d.revisions, d.components, d.dataplanes, d.distributions, d.gateways, d.analyses, d.notifications} {
		if id, _, _ := area.workflow(key, reconcile.Due{}); id == workflowID {
			return area
		}
	}
	return d.rollouts
}
