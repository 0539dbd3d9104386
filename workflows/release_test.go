package workflows

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/release"
)

type progress = reply[activities.Progress]

var (
	firstRelease = activities.ReleaseKey{Key: web, Release: "r-1"}
	conflict     = temporal.NewApplicationError("the object has been modified", activities.Conflict)
)

// at is the result of an activity that has left a release of two steps, and the closing one, at a part.
func at(part release.Part, step int32) progress {
	return progress{result: activities.Progress{Part: part, Step: step, Steps: []string{"Shift 10%", "Pause", "Shift 100%"}}}
}

func waitingFor(d time.Duration, step int32) progress {
	paused := at(release.Step, step)
	paused.result.WaitFor = d
	return paused
}

func ended(outcome v1alpha1.Outcome, cause string) progress {
	return progress{result: activities.Progress{Part: release.Finish, Ended: true, Outcome: outcome, Cause: cause}}
}

func TestARelease(t *testing.T) {
	succeeded, aborted := ended(v1alpha1.OutcomeSucceeded, ""), ended(v1alpha1.OutcomeAborted, "an abort was requested")
	for name, c := range map[string]struct {
		start   progress
		steps   []progress
		promote progress
		finish  progress
		wakeAt  time.Duration
		want    []string
	}{
		"takes one activity for each step": {
			start: at(release.Step, 1), steps: []progress{at(release.Step, 2), at(release.Step, 3), at(release.Promote, 3)}, promote: at(release.Finish, 3), finish: succeeded,
			want: []string{"Start at 0s", "Step at 0s", "Step at 0s", "Step at 0s", "Promote at 0s", "Finish at 0s"},
		},
		"waits out a timed pause itself": {
			start: at(release.Step, 2), steps: []progress{waitingFor(time.Hour, 2), at(release.Step, 3), at(release.Promote, 3)}, promote: at(release.Finish, 3), finish: succeeded,
			want: []string{"Start at 0s", "Step at 0s", "Step at 1h0m0s", "Step at 1h0m0s", "Promote at 1h0m0s", "Finish at 1h0m0s"},
		},
		"costs nothing while it waits for a person, who aborts it": {
			start: at(release.Step, 2), steps: []progress{waitingFor(0, 2), at(release.Abort, 2)}, finish: aborted, wakeAt: 48 * time.Hour,
			want: []string{"Start at 0s", "Step at 0s", "Step at 48h0m0s", "Abort at 48h0m0s", "Finish at 48h0m0s"},
		},
		"is aborted before its first step": {
			start: at(release.Abort, 0), finish: aborted,
			want: []string{"Start at 0s", "Abort at 0s", "Finish at 0s"},
		},
		"begins again after its commit, and loses its workload": {
			start: at(release.Promote, 3), promote: at(release.Abort, 3), finish: aborted,
			want: []string{"Start at 0s", "Promote at 0s", "Abort at 0s", "Finish at 0s"},
		},
		"has ended already": {start: succeeded, finish: succeeded, want: []string{"Start at 0s"}},
		"retries on conflict, later each time": {
			start: at(release.Step, 3), steps: []progress{{err: conflict}, {err: conflict}, at(release.Promote, 3)}, promote: at(release.Finish, 3), finish: succeeded,
			want: []string{"Start at 0s", "Step at 0s", "Step at 1s", "Step at 3s", "Promote at 3s", "Finish at 3s"},
		},
		"leaves any other failure to the next signal": {
			start: at(release.Step, 3), steps: []progress{{err: errors.New("no")}, {err: errors.New("no")}, {err: errors.New("no")}, at(release.Abort, 3)}, finish: aborted, wakeAt: time.Hour,
			want: []string{"Start at 0s", "Step at 0s", "Step at 0s", "Step at 0s", "Step at 1h0m0s", "Abort at 1h0m0s", "Finish at 1h0m0s"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			answer[activities.ReleaseKey](s, "Start", c.start)
			steps := answer[activities.StepKey](s, "Step", c.steps...)
			answer[activities.ReleaseKey](s, "Promote", c.promote)
			answer[activities.ReleaseKey](s, "Abort", at(release.Finish, 0))
			answer[activities.ReleaseKey](s, "Finish", c.finish)
			if c.wakeAt > 0 {
				s.wakeAt(c.wakeAt)
			}
			s.ExecuteWorkflow(Release, firstRelease)

			assert.Equal(t, c.finish.result.Outcome == v1alpha1.OutcomeSucceeded, s.GetWorkflowError() == nil, s.GetWorkflowError())
			assert.Equal(t, c.want, s.calls)
			if len(*steps) > 0 {
				assert.Equal(t, activities.StepKey{ReleaseKey: firstRelease, Step: c.start.result.Step}, (*steps)[0])
			}
		})
	}
}

// endingOf puts the end of a workflow as a list of workflows shows it.
func endingOf(t *testing.T, err error) string {
	t.Helper()
	if cancelled, ok := errors.AsType[*temporal.CanceledError](err); ok {
		var details string
		require.NoError(t, cancelled.Details(&details))
		return "Canceled: " + details
	}
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return "Failed as " + failure.Type() + ": " + failure.Message()
	}
	require.NoError(t, err)
	return "Completed"
}

func TestOnlyAReleaseThatHasSucceededCompletes(t *testing.T) {
	decided := func(outcome v1alpha1.Outcome, cause string) progress {
		return progress{result: activities.Progress{Part: release.Finish, Outcome: outcome, Cause: cause, Steps: []string{"Shift 100%"}, Revision: "web-v2"}}
	}
	gone := progress{result: activities.Progress{Part: release.Finish, Ended: true, Title: "It has been deleted"}}
	for _, c := range []struct {
		start, finish progress
		want          string
	}{
		{decided("Succeeded", ""), ended("Succeeded", ""), "Completed"},
		{decided("Aborted", "errors"), ended("Aborted", "errors"), "Failed as Aborted: web-v2 was aborted: errors"},
		{decided("Superseded", "a new template"), ended("Superseded", "a new template"), "Canceled: web-v2 was superseded: a new template"},
		{decided("Aborted", "removal"), gone, "Failed as Aborted: web-v2 was aborted: removal"},
		{gone, gone, "Failed as OutcomeUnknown: It has been deleted"},
	} {
		s := newScript(t)
		answer[activities.ReleaseKey](s, "Start", c.start)
		answer[activities.ReleaseKey](s, "Finish", c.finish)
		s.ExecuteWorkflow(Release, firstRelease)
		assert.Equal(t, c.want, endingOf(t, s.GetWorkflowError()))
	}
}

func TestCancelRequestsAnAbortUntilThatIsStoredAndTheReleaseCarriesItOut(t *testing.T) {
	s, down := newScript(t), reply[string]{err: errors.New("the API server is down")}
	answer[activities.ReleaseKey](s, "Start", at(release.Step, 2))
	answer[activities.StepKey](s, "Step", waitingFor(0, 2), at(release.Abort, 2))
	requests := answer[activities.ReleaseKey](s, "RequestAbort", down, down, down, down, reply[string]{result: "Aborting"})
	answer[activities.ReleaseKey](s, "Abort", at(release.Finish, 2))
	answer[activities.ReleaseKey](s, "Finish", ended(v1alpha1.OutcomeAborted, "cancelled"))
	s.RegisterDelayedCallback(s.CancelWorkflow, time.Minute)
	s.wakeAt(time.Hour)
	s.ExecuteWorkflow(Release, firstRelease)

	assert.Len(t, *requests, 5)
	assert.Equal(t, []string{"Step at 1h0m0s", "Abort at 1h0m0s", "Finish at 1h0m0s"}, s.calls[7:])
	assert.Equal(t, "Failed as Aborted: Release r-1 was aborted: cancelled", endingOf(t, s.GetWorkflowError()))
}

func TestTheClustersTextStaysTextInAReleasesPage(t *testing.T) {
	const trick = "![x](http://example.com)\n# y"
	r := &releaseRun{steps: []string{trick}, cancelAnswer: trick, at: activities.Progress{
		Title: trick + "!", Message: trick, Cause: trick, Traffic: &activities.Traffic{Proxies: trick, WaitingFor: []string{trick}},
	}}
	assert.Equal(t, 7, strings.Count(r.page(), `\!\[x\](http://example.com) \# y`), r.page())
}

func TestARolloutStartsItsReleaseAndEndsWhenNothingMoreComes(t *testing.T) {
	s := newScript(t)
	answer[activities.Key](s, "ReconcileRollout",
		reply[activities.RolloutResult]{result: activities.RolloutResult{Phase: v1alpha1.PhaseHealthy}},
		reply[activities.RolloutResult]{result: activities.RolloutResult{Release: "r-1", Cluster: "test"}})
	started := answer[activities.ReleaseKey](s, "Start", ended(v1alpha1.OutcomeSucceeded, ""))
	s.wakeAt(30 * time.Second)
	s.run(Rollout, web)
	assert.Equal(t, []string{"ReconcileRollout at 0s", "ReconcileRollout at 30s", "Start at 30s"}, s.calls)
	assert.Equal(t, []activities.ReleaseKey{firstRelease}, *started)
	assert.Equal(t, 30*time.Second+linger, s.Now().Sub(s.began))
}
