package workflows

import (
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/plan/text"
)

// rollouts stands in for the activities' receiver, of which only method names are used.
var rollouts *activities.Rollouts

// Rollout adopts a workload, keeps it in order, starts its releases and hands it back.
func Rollout(ctx workflow.Context, key activities.Key) error {
	return serve(ctx, key, func() (next, error) {
		result, err := retryOnConflict[activities.RolloutResult](ctx, "Reconcile "+key.Name, rollouts.ReconcileRollout, key)
		if err != nil {
			return wait, err
		}
		if result.Gone {
			return end, nil
		}
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("**%s**: %s", result.Phase, text.Markdown(result.Message)))
		if result.Release == "" {
			return wait, nil
		}
		return wait, startRelease(ctx, ClusterName(result.Cluster), activities.ReleaseKey{Key: key, Release: result.Release}, result.Title)
	})
}

// startRelease sees that a release runs. It is detached, and outlives this run.
func startRelease(ctx workflow.Context, cluster ClusterName, key activities.ReleaseKey, title string) error {
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:            cluster.ReleaseID(key),
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		ParentClosePolicy:     enumspb.PARENT_CLOSE_POLICY_ABANDON,
		WorkflowTaskTimeout:   TaskTimeout,
		StaticSummary:         text.Markdown(title),
	})
	// Cancelling this run must not cancel the release.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	err := workflow.ExecuteChildWorkflow(ctx, Release, key).GetChildWorkflowExecution().Get(ctx, nil)
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return nil
	}
	return err
}
