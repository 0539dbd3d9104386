package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/workflows"
)

// awaitDetails waits until the text that the UI shows for a workflow has some parts.
func (w *world) awaitDetails(id string, parts ...string) {
	w.Helper()
	temporal := w.temporal()
	w.eventually(func(t *assert.CollectT) {
		answer, err := temporal.QueryWorkflow(w.ctx, id, "", "__temporal_workflow_metadata")
		require.NoError(t, err)
		var metadata sdkpb.WorkflowMetadata
		require.NoError(t, answer.Get(&metadata))
		for _, part := range parts {
			assert.Contains(t, metadata.GetCurrentDetails(), part)
		}
	})
}

// awaitFound waits until a filter of the UI finds these runs of this namespace's releases, and no others.
func (w *world) awaitFound(filter string, ids ...string) {
	w.Helper()
	temporal, query := w.temporal(), fmt.Sprintf(`SluiceCluster = %q AND SluiceNamespace = %q AND SluiceRollout = "web" AND %s`, cluster, w.namespace, filter)
	w.eventually(func(t *assert.CollectT) {
		listed, err := temporal.ListWorkflow(w.ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query})
		require.NoError(t, err)
		var found []string
		for _, run := range listed.GetExecutions() {
			found = append(found, run.GetExecution().GetWorkflowId())
		}
		assert.ElementsMatch(t, ids, found, query)
	})
}

func TestTemporalShowsHowEachReleaseEnded(t *testing.T) {
	t.Parallel()
	w := withoutTraffic(t, setup{steps: halfway})
	w.start("web:crashing")
	w.awaitAborted()
	aborted := w.releaseWorkflow()
	w.start("web:v3")
	w.awaitPause(2)
	superseded := w.releaseWorkflow()
	w.awaitFound(`SluicePhase = "Paused" AND SluiceRevision = "web-v3"`, superseded)
	w.sluice("start", "web", "--image", "web:v4", "--until", "Paused")
	w.sluice("promote", "web", "--full", "--watch")
	succeeded := w.releaseWorkflow()

	var failure *temporal.ApplicationError
	require.ErrorAs(t, w.temporal().GetWorkflow(w.ctx, aborted, "").Get(w.ctx, nil), &failure)
	assert.Equal(t, "Aborted", failure.Type())
	assert.Regexp(t, "web-v2 was aborted: .*CrashLoopBackOff", failure.Message())
	w.awaitFound(`ExecutionStatus = "Failed" AND SluicePhase = "Aborted"`, aborted)
	w.awaitFound(`ExecutionStatus = "Canceled" AND SluicePhase = "Superseded"`, superseded)
	w.awaitFound(`ExecutionStatus = "Completed" AND SluicePhase = "Succeeded" AND SluiceRevision = "web-v4"`, succeeded)
	w.awaitFound(`WorkflowType = "Release"`, aborted, superseded, succeeded)
}

func TestTemporalShowsWhatAReleaseWaitsForAndCancelAbortsIt(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(2), steps: "{weight: 10}, {pause: {}}, {weight: 50}, {pause: {}}"})
	w.start("web:v2")
	release, id := w.awaitPause(2).Release.ID, w.releaseWorkflow()
	promote := fmt.Sprintf("sluice promote web -n %s --release %s --step 2", w.namespace, release)
	w.awaitDetails(id, "Paused at step 2 of 4", "10% requested, 10% confirmed", "`"+promote+"`", "2. Pause until promoted ← now")

	w.proxies[0].hold("")
	w.sluice(strings.Fields(promote)[1:]...)
	w.awaitDetails(id, "Progressing at step 3 of 4", "50% requested, 10% confirmed", "- "+w.proxies[0].Address+": ")
	run := w.runOf(id)
	require.NoError(t, w.temporal().CancelWorkflow(w.ctx, id, ""))
	w.awaitPhase(v1alpha1.PhaseAborting, "")
	w.proxies[0].release()

	assert.Contains(t, w.awaitAborted().Message, "its workflow was cancelled in Temporal")
	w.assertAtRest("web:v1", 2)
	require.ErrorContains(t, w.temporal().GetWorkflow(w.ctx, id, run).Get(w.ctx, nil), "web-v2 was aborted: its workflow was cancelled")
	assert.Regexp(t, "system:serviceaccount:"+workerNamespace+":sluice +aborted web-v2, because its workflow was cancelled", w.sluice("history", "web"))
	w.record("release-cancelled", id, w.history(w.temporal(), id))
}

func TestAReleaseThatIsTerminatedAtAGateGetsANewRunThatCanBeCancelled(t *testing.T) {
	t.Parallel()
	w := withoutTraffic(t, setup{steps: halfway})
	w.start("web:v2")
	w.awaitPause(2)
	id, temporal := w.releaseWorkflow(), w.temporal()
	w.awaitDetails(id, "Paused at step 2")
	first := w.runOf(id)
	require.NoError(t, temporal.TerminateWorkflow(w.ctx, id, "", "by hand"))

	w.awaitFound(fmt.Sprintf(`SluicePhase = "Paused" AND ExecutionStatus = "Running" AND RunId != %q`, first), id)
	w.awaitDetails(id, "Paused at step 2")
	require.NoError(t, temporal.CancelWorkflow(w.ctx, id, ""))
	w.awaitAborted()
}

func TestCancelComesTooLateForACommittedRelease(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(1), steps: "{weight: 50}", confirm: "drain: 1h"})
	w.start("web:v2")
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.NotNil(t, status.Release)
		assert.Equal(t, v1alpha1.StageDraining, status.Release.Stage)
	})
	id := w.releaseWorkflow()
	require.NoError(t, w.temporal().CancelWorkflow(w.ctx, id, ""))
	w.awaitDetails(id, "too late to abort it", "sluice undo web")

	w.kubectl("patch", "rollouts.sluice.dev/web", "--type=merge", "-p", `{"spec":{"confirm":{"drain":"300ms"}}}`)
	w.awaitStable("web-v2")
	w.awaitFound(`ExecutionStatus = "Completed"`, id)
}

func TestSurvivesATemporalThatRefusesTheSearchAttributes(t *testing.T) {
	w := withoutTraffic(t, setup{steps: halfway})
	w.start("web:v2")
	w.awaitPause(2)
	w.awaitFound(`SluicePhase = "Paused"`, w.releaseWorkflow())

	// A namespace has room for ten keywords, so the worker cannot register its five again.
	operator, others := w.temporal().OperatorService(), map[string]enumspb.IndexedValueType{}
	remove := func(names ...string) {
		_, err := operator.RemoveSearchAttributes(w.ctx, &operatorservice.RemoveSearchAttributesRequest{Namespace: client.DefaultNamespace, SearchAttributes: names})
		require.NoError(t, err)
	}
	remove(workflows.SearchAttributes()...)
	for i := range 6 {
		others[fmt.Sprint("Other", i)] = enumspb.INDEXED_VALUE_TYPE_KEYWORD
	}
	_, err := operator.AddSearchAttributes(w.ctx, &operatorservice.AddSearchAttributesRequest{Namespace: client.DefaultNamespace, SearchAttributes: others})
	require.NoError(t, err)

	w.sluice("promote", "web", "--watch")
	require.NoError(t, w.temporal().GetWorkflow(w.ctx, w.releaseWorkflow(), "").Get(w.ctx, nil))
	w.eventually(func(t *assert.CollectT) {
		assert.Contains(t, w.logOf(worker), "Releases run without search attributes")
	})
	w.sluice("start", "web", "--image", "web:v3", "--until", "Paused")

	for name := range others {
		remove(name)
	}
	temporal := w.temporal()
	w.eventually(func(t *assert.CollectT) {
		// Each request has the workflow ask the worker again.
		w.sluice("pause", "web")
		w.sluice("promote", "web")
		listed, err := temporal.ListWorkflow(w.ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf(`SluiceNamespace = %q AND SluiceRevision = "web-v3"`, w.namespace)})
		require.NoError(t, err)
		assert.Len(t, listed.GetExecutions(), 1)
	})
}
