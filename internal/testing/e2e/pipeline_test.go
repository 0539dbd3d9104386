package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// releaseFrom runs a command with -o json, and returns the release in the first object that it prints.
func (w *world) releaseFrom(args ...string) *v1alpha1.Release {
	w.Helper()
	var rollout v1alpha1.Rollout
	require.NoError(w, json.NewDecoder(strings.NewReader(w.sluice(append(args, "-o", "json")...))).Decode(&rollout))
	return rollout.Status.Release
}

func (w *world) assertExit(code int, saying string, args ...string) {
	w.Helper()
	printed, got := w.trySluice(args...)
	assert.Equal(w, code, got, printed)
	assert.Contains(w, printed, saying)
}

func TestAPipelineStopsAtEachGateOfItsOwnRelease(t *testing.T) {
	t.Parallel()
	w := withoutTraffic(t, setup{steps: "{weight: 10}, {pause: {duration: 1s}}, {pause: {}}, {pause: {}}"})
	assert.Nil(t, w.releaseFrom("start", "web", "--image", "web:v1"), "the template is stable, so no release starts")

	id := w.releaseFrom("start", "web", "--image", "web:v2").ID
	assert.Equal(t, w.status().Release.ID, id)
	assert.Equal(t, id, w.releaseFrom("start", "web", "--image", "web:v2").ID, "a job that runs again gets the same release")
	w.sluice("status", "web", "--release", id, "--watch", "--until", "Paused")
	assert.EqualValues(t, 3, w.status().Release.Step, "a timed pause is no gate")

	w.sluice("pause", "web")
	w.assertExit(5, "gave up after 1s", "status", "web", "--until", "Paused", "--timeout", "1s")
	w.sluice("promote", "web", "--until", "Paused")
	assert.EqualValues(t, 3, w.status().Release.Step, "that has only resumed it")
	w.assertExit(2, "counted from 1", "promote", "web", "--step", "0")

	w.sluice("pause", "web")
	w.assertExit(5, "stays paused", "promote", "web", "--release", id, "--step", "3", "--until", "Paused", "--timeout", "2s")
	assert.EqualValues(t, 3, w.status().Release.Step, "a job does not override the person on call")
	w.sluice("promote", "web", "--release", id, "--watch", "--until", "Paused")
	assert.EqualValues(t, 4, w.status().Release.Step)
	w.sluice("promote", "web", "--release", id, "--watch", "--until", "Paused")
	assert.Equal(t, v1alpha1.PhaseHealthy, w.status().Phase, "with no gate left, it goes on to the end")
	assert.Nil(t, w.releaseFrom("start", "web", "--image", "web:v2"), "a job that runs again must not test a release that is over")
	assert.Equal(t, "web-v3", w.releaseFrom("restart", "web", "--until", "Paused").To.Revision)
	w.sluice("status", "web", "--release", id, "--watch")
}

func TestAWatchExitsWithACodeForEachEnding(t *testing.T) {
	t.Parallel()
	w := withoutTraffic(t, setup{steps: halfway})
	watch := w.inBackground("start", "web", "--image", "web:v2", "--watch")
	superseded := w.awaitPause(2).Release.ID
	w.assertExit(5, "gave up after 1s", "status", "web", "--watch", "--timeout", "1s")

	aborted := w.releaseFrom("start", "web", "--image", "web:v3").ID
	assert.NotEqual(t, superseded, aborted)
	ended := <-watch
	assert.Equal(t, 3, ended.code)
	assert.Contains(t, ended.printed, "web-v2 was superseded")
	w.assertExit(3, "web-v2 was superseded", "status", "web", "--release", superseded, "--watch", "--until", "Paused")
	w.assertExit(3, "web-v2 was superseded", "promote", "web", "--release", superseded, "--watch")
	for _, verb := range []string{"promote", "abort", "pause", "status"} {
		w.assertExit(3, "web-v2 was superseded", verb, "web", "--release", superseded)
	}
	printed, _ := w.trySluice("status", "web", "--release", superseded, "--watch")
	assert.NotContains(t, printed, "requested", "the weights are those of another release")

	w.sluice("abort", "web", "--reason", "tests failed")
	retried := w.releaseFrom("retry", "web").ID
	assert.NotEqual(t, aborted, retried)
	w.assertExit(1, "requested an abort: tests failed", "status", "web", "--release", aborted, "--watch")
	w.assertExit(1, "is "+retried+", not "+aborted, "promote", "web", "--release", aborted)
	w.assertExit(1, "no record of release null", "status", "web", "--release", "null", "--watch")
	w.sluice("promote", "web", "--full", "--watch")

	w.patch(write.Rollout, "web", `{"spec":{"analysis":{"background":{"template":"absent"}}}}`)
	w.awaitStalled("AnalysisTemplateNotFound", "")
	w.assertExit(4, "web is stalled", "start", "web", "--image", "web:v4", "--watch")
}
