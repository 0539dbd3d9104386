package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/testing/sandbox"
	"sluice.dev/sluice/workflows"
)

const templateSecret = "s3cr3t-in-the-template"

func appWithSecret(replicas int) string {
	return strings.Replace(app(replicas), `image: "web:v1"`, `image: "web:v1"`+"\n        env: [{name: TOKEN, value: "+templateSecret+"}]", 1)
}

func TestHistoriesTellTheStoryAndHoldNoManifest(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: appWithSecret(4), proxies: 2, steps: "{weight: 25}, {pause: {duration: 1s}}, {pause: {}}"})
	temporal, err := box.DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	key := activities.Key{Namespace: w.namespace, Name: "web"}
	ids := map[string]string{"rollout": cluster.RolloutID(key), "trafficrouting": cluster.TrafficRoutingID(key), "revision": cluster.RevisionID(workflows.HistoryKey{Kind: workflows.OwnerDeployment, Key: key})}

	w.start("web:v2")
	w.awaitPause(3)
	ids["release-promoted"] = w.releaseWorkflow()
	w.awaitDetails(ids["release-promoted"], "1. Shift 25% to web-v2 ✓\n2. Pause for 1s ✓\n3. Pause until promoted ← now\n")
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	w.start("web:v3")
	w.awaitPause(3)
	ids["release-aborted"] = w.releaseWorkflow()
	w.sluice("abort", "web")
	w.awaitAborted()

	require.NoError(t, temporal.GetWorkflow(w.ctx, ids["release-promoted"], "").Get(w.ctx, nil))
	require.ErrorContains(t, temporal.GetWorkflow(w.ctx, ids["release-aborted"], "").Get(w.ctx, nil), "web-v3 was aborted")
	assert.Equal(t, []string{
		"Start the canary", "Shift 25% to web-v2 (after 2/2 proxies confirmed)", "Pause for 1s (after 2/2 proxies confirmed)", "Pause for 1s", "Pause until promoted",
		"Shift 100% to web-v2", "Promote web-v2 (after 2/2 proxies confirmed)", "Clean up (after 2/2 proxies confirmed)",
	}, w.story(w.history(temporal, ids["release-promoted"])))
	assert.Contains(t, w.story(w.history(temporal, ids["release-aborted"])), "Roll back web-v3: admin requested an abort")

	for name, id := range ids {
		history := w.history(temporal, id)
		assert.NotContains(t, history.String(), templateSecret)
		assert.NotContains(t, history.String(), "web:v2", "not even an image is in the history")
		w.record(name, id, history)
	}
	assert.NotContains(t, w.logOf(worker), templateSecret)
}

func TestAReleaseInThreeStepsTakesAtMostFifteenActivities(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{steps: "{weight: 10}, {weight: 25}, {weight: 50}"})
	temporal, err := box.DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	began := time.Now()
	w.start("web:v2")
	w.awaitStable("web-v2")
	require.NoError(t, temporal.GetWorkflow(w.ctx, w.releaseWorkflow(), "").Get(w.ctx, nil))

	key := activities.Key{Namespace: w.namespace, Name: "web"}
	var scheduled []string
	for _, id := range []string{w.releaseWorkflow(), cluster.RolloutID(key), cluster.TrafficRoutingID(key), cluster.RevisionID(workflows.HistoryKey{Kind: workflows.OwnerDeployment, Key: key})} {
		for _, event := range w.history(temporal, id).GetEvents() {
			if activity := event.GetActivityTaskScheduledEventAttributes(); activity != nil && event.GetEventTime().AsTime().After(began) {
				scheduled = append(scheduled, activity.GetActivityType().GetName())
			}
		}
	}
	t.Logf("%d activities: %v", len(scheduled), scheduled)
	assert.Subset(t, scheduled, []string{"Start", "Step", "Promote", "Finish", "SyncRoutes"})
	assert.LessOrEqual(t, len(scheduled), 15)
}

func (w *world) history(temporal client.Client, id string) *historypb.History {
	w.Helper()
	var history historypb.History
	for events := temporal.GetWorkflowHistory(w.ctx, id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(w, err)
		history.Events = append(history.Events, event)
	}
	return &history
}

// story returns the summaries that the UI shows, without repeats.
func (w *world) story(history *historypb.History) []string {
	var lines []string
	for _, event := range history.GetEvents()[1:] {
		if summary := event.GetUserMetadata().GetSummary(); summary != nil && event.GetMarkerRecordedEventAttributes() == nil {
			var line string
			require.NoError(w, json.Unmarshal(summary.GetData(), &line))
			lines = append(lines, line)
		}
	}
	return slices.Compact(lines)
}

// record saves a history for the replay test, when `make histories` asks for it.
func (w *world) record(name, id string, history *historypb.History) {
	require.NoError(w, sandbox.RecordHistory(name, id, history))
}
