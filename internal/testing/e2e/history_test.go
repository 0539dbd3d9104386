package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/internal/plan/names"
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
	w.eventually(func(t *assert.CollectT) {
		answer, err := temporal.QueryWorkflow(w.ctx, ids["release-promoted"], "", "__temporal_workflow_metadata")
		require.NoError(t, err)
		var metadata sdkpb.WorkflowMetadata
		require.NoError(t, answer.Get(&metadata))
		assert.Contains(t, metadata.GetCurrentDetails(), "1. Shift 25% to web-v2 ✓\n2. Pause for 1s ✓\n3. Pause until promoted ← now\n")
	})
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	w.start("web:v3")
	w.awaitPause(3)
	ids["release-aborted"] = w.releaseWorkflow()
	w.sluice("abort", "web")
	w.awaitAborted()

	for name, outcome := range map[string]string{"release-promoted": "Succeeded", "release-aborted": "Aborted"} {
		var result workflows.Result
		require.NoError(t, temporal.GetWorkflow(w.ctx, ids[name], "").Get(w.ctx, &result))
		assert.EqualValues(t, outcome, result.Outcome)
	}
	assert.Equal(t, []string{
		"Find where the release stands", "Start web-v2", "Connect web-v2 at 0%", "2/2 proxies confirmed",
		"Scale web-v2 for 25%", "Shift 25% to web-v2", "2/2 proxies confirmed", "Pause for 1s", "Pause until promoted",
		"Scale web-v2 for 100%", "Shift 100% to web-v2", "2/2 proxies confirmed",
		"Point the Services at web-v2", "Hand web-v2 to the Deployment", "Drain web-v1", "Remove the pods of web-v1",
		"Reach web-v2 through Service web", "2/2 proxies confirmed", "Restore the routes", "2/2 proxies confirmed", "Clean up",
	}, w.story(w.history(temporal, ids["release-promoted"])))
	assert.Subset(t, w.story(w.history(temporal, ids["release-aborted"])), []string{"Turned back: an abort was requested", "Take all traffic off web-v3"})

	for name, id := range ids {
		history := w.history(temporal, id)
		assert.NotContains(t, history.String(), templateSecret)
		assert.NotContains(t, history.String(), "web:v2", "not even an image is in the history")
		w.record(name, id, history)
	}
	assert.NotContains(t, w.logOf(worker), templateSecret)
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
		if summary := event.GetUserMetadata().GetSummary(); summary != nil {
			var line string
			require.NoError(w, json.Unmarshal(summary.GetData(), &line))
			lines = append(lines, line)
		}
	}
	return slices.Compact(lines)
}

// record saves a history for the replay test, when `make histories` asks for it.
func (w *world) record(name, id string, history *historypb.History) {
	dir := os.Getenv("SLUICE_RECORD_HISTORIES")
	if dir == "" {
		return
	}
	encoded, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(history)
	require.NoError(w, err)
	host, err := os.Hostname()
	require.NoError(w, err)
	encoded = regexp.MustCompile(`(@|")`+regexp.QuoteMeta(host)+`\b`).ReplaceAll(encoded, []byte("${1}worker"))
	file := filepath.Join(dir, name+"-"+names.Digest(6, id, string(encoded))+".json")
	require.NoError(w, os.WriteFile(file, append(encoded, '\n'), 0o600))
}
