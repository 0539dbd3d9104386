package workflows

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
)

// The histories come from `make histories`. A change that fails this test makes the runs under way fail and begin again, so it should be meant.
func TestRecordedHistoriesReplay(t *testing.T) {
	for _, workflow := range []string{"rollout", "release-promoted", "release-aborted", "release-cancelled", "trafficrouting", "revision", "component", "config", "dataplanesync", "distribution", "gatewaysync", "analysis", "notification", "fleet", "releasequeue"} {
		files, err := filepath.Glob(filepath.Join("testdata", workflow+"-*.json"))
		require.NoError(t, err)
		assert.NotEmpty(t, files, workflow)
		for _, file := range files {
			replayer := worker.NewWorkflowReplayer()
			Register(replayer)
			assert.NoError(t, replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), file), file)
		}
	}
}
