package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

// source is a server that a check asks, and whose answer a test sets.
type source struct {
	url     string
	server  *httptest.Server
	handler atomic.Pointer[http.HandlerFunc]
	asked   atomic.Int32
	last    atomic.Pointer[http.Request]
}

func (w *world) startSource(body string) *source {
	s := &source{}
	s.answer(http.StatusOK, body)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		s.last.Store(r.Clone(w.ctx))
		s.asked.Add(1)
		(*s.handler.Load())(rw, r)
	}))
	w.Cleanup(server.Close)
	s.url, s.server = server.URL, server
	return s
}

func (s *source) answer(status int, body string) {
	s.handler.Store(new(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		rw.WriteHeader(status)
		_, _ = io.WriteString(rw, body)
	})))
}

const healthy, unhealthy = `{"ok": true}`, `{"ok": false}`

// gate returns AnalysisTemplate gate, which asks a source every second.
func (s *source) gate(count int) string {
	return gateOf(fmt.Sprintf(`{name: ok, interval: 1s, count: %d, http: {url: "%s/{{canary.revision}}", condition: body.ok}}`, count, s.url))
}

func gateOf(checks string) string {
	return fmt.Sprintf("\n---\n{apiVersion: sluice.dev/v1alpha1, kind: AnalysisTemplate, metadata: {name: gate}, spec: {checks: [%s]}}\n", checks)
}

// adoptExample applies a file of deploy/examples.
func (w *world) adoptExample(name string, oldNew ...string) {
	w.Helper()
	manifests, err := box.Example(name, oldNew...)
	require.NoError(w, err)
	w.apply(manifests)
	w.awaitStable("web-v1")
}

func (w *world) awaitAnalysis(role v1alpha1.AnalysisRole, verdict v1alpha1.Verdict, saying string) *v1alpha1.AnalysisRun {
	w.Helper()
	status := w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		run := status.Analysis(role)
		require.NotNil(t, run)
		assert.Equal(t, status.Release.ID, run.Release)
		assert.Equal(t, verdict, run.Verdict)
		assert.Contains(t, run.Message, saying)
	})
	return status.Analysis(role)
}

func (w *world) awaitTurnedBack(revision string, reason v1alpha1.UnwindReason, saying string) {
	w.Helper()
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.Equal(t, v1alpha1.PhaseAborted, status.Phase, status.Message)
		require.Equal(t, revision, status.Release.To.Revision)
		assert.Equal(t, reason, status.Release.Unwind.Reason)
		assert.Contains(t, status.Message, saying)
	})
}
