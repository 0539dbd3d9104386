package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

// failInBursts has the API server seem to answer 4 of the worker's requests in a row with a code, out of every so many.
func (w *world) failInBursts(code int, every int32) (failed *atomic.Int32) {
	var requests atomic.Int32
	failed = new(atomic.Int32)
	workerTap.failures.Store(w.namespace, func(r *http.Request) int {
		if (code == http.StatusConflict && r.Method == http.MethodGet) || requests.Add(1)%every >= 4 {
			return 0
		}
		failed.Add(1)
		return code
	})
	w.Cleanup(func() { workerTap.failures.Delete(w.namespace) })
	return failed
}

func (w *world) loseAnswers() (lost *atomic.Int32) {
	lost = new(atomic.Int32)
	w.beforeWrites(func(next request) {
		next.fate.unanswered = true
		lost.Add(1)
	})
	return lost
}

func (w *world) restartAPIServer() {
	w.Helper()
	// It refuses everybody until it has loaded its roles.
	workerTap.excusing.Store(true)
	defer workerTap.excusing.Store(false)
	box.APIServer.Kill()
	require.NoError(w, box.StartAPIServer(w.ctx))
}

func TestSurvivesErrorsAndLostAnswersOfTheAPIServer(t *testing.T) {
	for name, fault := range map[string]func(*world) *atomic.Int32{
		"409":               func(w *world) *atomic.Int32 { return w.failInBursts(http.StatusConflict, 10) },
		"429":               func(w *world) *atomic.Int32 { return w.failInBursts(http.StatusTooManyRequests, 50) },
		"500":               func(w *world) *atomic.Int32 { return w.failInBursts(http.StatusInternalServerError, 50) },
		"every answer lost": (*world).loseAnswers,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := setup{app: app(2), steps: halfway}
			w := serving(t, s)
			before, faults := w.userObjects(), fault(w)
			w.adopt(s)
			w.start("web:v2")
			w.awaitPause(2)
			w.sluice("abort", "web")
			w.awaitAborted()
			w.sluice("retry", "web")
			w.awaitPause(2)
			w.sluice("promote", "web")
			assert.EqualValues(t, 2, w.awaitStable("web-v2").Release.Number)
			w.kubectl("delete", "rollout", "web", "--timeout=90s")

			w.assertAtRest("web:v2", 2)
			assert.Equal(t, before, w.userObjects())
			assert.Equal(t, []string{"web-v1", "web-v2"}, listed(list(w, api.Live.Revisions)))
			assert.Greater(t, faults.Load(), int32(20))
		})
	}
}

func TestSurvivesDroppedWatches(t *testing.T) {
	w := pausedHalfway(t, setup{})
	workerTap.hold("")
	defer workerTap.release()
	// Neither event will ever reach the worker.
	w.scale(6)
	w.sluice("promote", "web")
	workerTap.dropWatches()
	workerTap.release()

	w.awaitStable("web-v2")
	w.assertAtRest("web:v2", 6)
}

func TestSurvivesARestartOfTheAPIServer(t *testing.T) {
	promoted, aborted := pausedHalfway(t, setup{app: app(2)}), pausedHalfway(t, setup{app: app(2)})
	for w, command := range map[*world]string{promoted: "promote", aborted: "abort"} {
		w.proxies[0].hold("")
		w.sluice(command, "web")
	}
	promoted.awaitLagging(v1alpha1.StageShifting, promoted.proxies[0].Address)
	aborted.awaitLagging(v1alpha1.StageWithdrawing, aborted.proxies[0].Address)

	// A recording cannot outlast its watches.
	promoted.audit()
	aborted.audit()
	box.APIServer.Kill()
	promoted.proxies[0].release()
	aborted.proxies[0].release()
	promoted.restartAPIServer()
	promoted.startRecording()
	aborted.startRecording()

	assert.Equal(t, v1alpha1.HoldOnChange, promoted.awaitStable("web-v2").Hold.Mode)
	promoted.assertAtRest("web:v2", 2)
	aborted.awaitAborted()
	aborted.assertAtRest("web:v1", 2)
}
