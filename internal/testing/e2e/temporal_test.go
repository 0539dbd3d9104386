package e2e

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
)

func (w *world) temporal() client.Client {
	w.Helper()
	temporal, err := box.DialTemporal(w.ctx)
	require.NoError(w, err)
	w.Cleanup(temporal.Close)
	return temporal
}

func (w *world) runOf(id string) string {
	w.Helper()
	described, err := w.temporal().DescribeWorkflow(w.ctx, id, "")
	require.NoError(w, err)
	return described.WorkflowExecution.RunID
}

func (w *world) restartTemporal(wipe bool) {
	w.Helper()
	if box.Temporal.Kill(); wipe {
		require.NoError(w, box.WipeTemporal())
	}
	require.NoError(w, box.StartTemporal(w.ctx))
}

// releaseWorkflows returns the IDs of the workflows that a release rests on.
func (w *world) releaseWorkflows() []string {
	return []string{w.releaseWorkflow(), cluster.TrafficRoutingID(activities.Key{Namespace: w.namespace, Name: "web"})}
}

// reset does what the UI's button does: it takes a workflow back to its second task, which follows its first activity.
func (w *world) reset(temporal client.Client, id string) error {
	tasks := slices.DeleteFunc(w.history(temporal, id).GetEvents(), func(event *historypb.HistoryEvent) bool {
		return event.GetEventType() != enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
	})
	_, err := temporal.ResetWorkflowExecution(w.ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: client.DefaultNamespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: id},
		WorkflowTaskFinishEventId: tasks[min(1, len(tasks)-1)].GetEventId(), Reason: "by hand",
	})
	return err
}

func TestSurvivesTheLossOfItsWorkflowsMidStepAndMidPause(t *testing.T) {
	stepping := adopted(t, setup{app: app(2), steps: halfway})
	paused := adopted(t, setup{app: app(2), steps: "{weight: 50}, {pause: {duration: 5s}}, {pause: {}}"})
	worlds := []*world{stepping, paused}
	byHand := func(do func(w *world, temporal client.Client, id string) error) func() {
		return func() {
			for _, w := range worlds {
				for _, id := range w.releaseWorkflows() {
					require.NoError(t, do(w, w.temporal(), id), id)
				}
			}
		}
	}
	for i, fault := range []struct {
		name string
		do   func()
	}{
		{"terminated", byHand(func(w *world, temporal client.Client, id string) error {
			return temporal.TerminateWorkflow(w.ctx, id, "", "by hand")
		})},
		{"routing cancelled", func() {
			for _, w := range worlds {
				require.NoError(t, w.temporal().CancelWorkflow(w.ctx, w.releaseWorkflows()[1], ""))
			}
		}},
		{"reset", byHand((*world).reset)},
		{"Temporal killed", func() { stepping.restartTemporal(false) }},
		{"its database wiped", func() { stepping.restartTemporal(true) }},
	} {
		t.Log(fault.name)
		image := fmt.Sprint("web:v", i+2)
		stepping.start(image)
		stepping.awaitPause(2)
		stepping.proxies[0].hold("")
		stepping.sluice("promote", "web")
		paused.start(image)
		stepping.awaitLagging(v1alpha1.StageShifting, stepping.proxies[0].Address)
		paused.awaitPhase(v1alpha1.PhasePaused, "50%")
		canaries := map[*world][]string{stepping: stepping.pods(image), paused: paused.pods(image)}

		fault.do()
		stepping.proxies[0].release()
		paused.awaitPause(3)
		paused.sluice("promote", "web")
		for _, w := range worlds {
			assert.EqualValues(t, i+1, w.awaitStable(fmt.Sprint("web-v", i+2)).Release.Number, "the same release has gone on")
			assert.Subset(t, w.pods(image), canaries[w])
			w.assertAtRest(image, 2)
		}
	}
}

func TestSurvivesTheLossOfTemporalsDatabaseAtAGate(t *testing.T) {
	w := withoutTraffic(t, setup{steps: halfway})
	w.start("web:v2")
	w.awaitPause(2)
	id := w.releaseWorkflow()
	w.awaitDetails(id, "Paused at step 2")

	w.restartTemporal(true)
	w.awaitDetails(id, "Paused at step 2")
	require.NoError(t, w.temporal().CancelWorkflow(w.ctx, id, ""))
	w.awaitAborted()
}

func TestSurvivesWithoutTemporal(t *testing.T) {
	w, other := pausedHalfway(t, setup{hold: "none"}), pausedHalfway(t, setup{app: app(2)})
	box.Temporal.Kill()
	restart := sync.OnceFunc(func() { require.NoError(t, box.StartTemporal(w.ctx)) })
	defer restart()

	w.sluice("promote", "web")
	other.sluice("promote", "web")
	status := w.awaitPhase(v1alpha1.PhaseProgressing, "cannot reach Temporal")
	assert.Equal(t, "True/TemporalUnreachable", condition(status, v1alpha1.ConditionReconciling))
	assert.Contains(t, w.sluice("status", "web"), "cannot reach Temporal")

	w.scale(8)
	w.awaitPods("web:v2", 4)
	w.revertServiceAndRoute()
	w.consistently(func() { assert.EqualValues(t, 50, w.status().RequestedWeight) })

	w.sluice("abort", "web")
	w.awaitCanaryShare(0)
	w.awaitPhase(v1alpha1.PhaseAborting, "cannot reach Temporal")
	assert.Len(t, w.pods("web:v2"), 4, "the pods wait for a confirmation")

	restart()
	w.awaitAborted()
	w.assertAtRest("web:v1", 8)
	other.awaitStable("web-v2")
}
