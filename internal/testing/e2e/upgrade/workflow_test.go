package upgrade

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"

	"sluice.dev/sluice/api/v1alpha1"
)

// run is what the released worker's workflow for a release is waiting for. The test looks
// at it only to be sure of what the upgrade meets, and judges the outcome in Kubernetes.
type run struct {
	open, inActivity bool
	// timer is when its timer fires, if it has one.
	timer time.Time
}

func (a *app) runOf(t require.TestingT, release *v1alpha1.Release) (r run) {
	id := fmt.Sprintf("%s/release/%s/web/%s", clusterName, a.namespace, release.ID)
	described, err := a.temporal.DescribeWorkflow(a.Context(), id, "")
	require.NoError(t, err)
	r.open = described.RawResponse.GetWorkflowExecutionInfo().GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING
	for _, activity := range described.RawResponse.GetPendingActivities() {
		r.inActivity = r.inActivity || activity.GetLastStartedTime() != nil || activity.GetAttempt() > 1
	}
	events := a.temporal.GetWorkflowHistory(a.Context(), id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		require.NoError(t, err)
		if started := event.GetTimerStartedEventAttributes(); started != nil {
			r.timer = event.GetEventTime().AsTime().Add(started.GetStartToFireTimeout().AsDuration())
		}
		if event.GetTimerFiredEventAttributes() != nil || event.GetTimerCanceledEventAttributes() != nil {
			r.timer = time.Time{}
		}
	}
	return r
}

func (a *app) awaitRun(release *v1alpha1.Release, wanted func(run) bool) {
	a.Helper()
	a.eventually(func(t *assert.CollectT) {
		r := a.runOf(t, release)
		assert.True(t, r.open && wanted(r), "%+v", r)
	})
}

func (r run) waitsForSignal() bool { return !r.inActivity && r.timer.IsZero() }
func (r run) waitsForTimer() bool  { return !r.inActivity && !r.timer.IsZero() }
func (r run) runsActivity() bool   { return r.inActivity }
