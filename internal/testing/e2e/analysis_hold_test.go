package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

const gated = "{weight: 25}, {analysis: {template: gate}}, {pause: {}}"

func (s *source) check(name, more string) string {
	return fmt.Sprintf("{name: %s, interval: 1s, http: {url: %q, condition: body.ok}, %s}", name, s.url, more)
}

func TestAQueryThatPrometheusRefusesStallsBeforeAnyTrafficMoves(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(1)})
	prometheus, err := box.StartPrometheus(w.ctx)
	require.NoError(t, err)
	defer prometheus.Kill()
	template := func(query string) string {
		return gateOf(fmt.Sprintf("{name: errors, interval: 1s, max: 1, prometheus: {address: 'http://%s', query: %q}}", prometheus.Host, query))
	}
	w.apply(template("vector(0"))
	w.adopt(setup{steps: gated})

	w.start("web:v2")
	w.awaitStalled("AnalysisInvalid", "AnalysisTemplate gate, check errors: Prometheus returned an error")
	assert.Contains(t, w.status().Message, "parse error")
	w.consistently(func() { assert.Empty(t, w.pods("web:v2")) })
	w.apply(template("vector(0)"))
	w.awaitPause(3)
}

func TestACheckThatCannotTellHoldsForALimitedTimeAndCanBeWaived(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(1)})
	silent, good := w.startSource(""), w.startSource(healthy)
	w.apply(gateOf(silent.check("silent", "holdTimeout: 2s")))
	w.adopt(setup{steps: gated})
	w.start("web:v2")
	w.awaitTurnedBack("web-v2", v1alpha1.UnwindAnalysisFailed, "check \"silent\" was inconclusive for 2s: the answer is empty")

	w.apply(gateOf(silent.check("silent", "") + "," + good.check("good", "count: 1000")))
	w.sluice("retry", "web")
	w.awaitStalled("AnalysisNoData", "sluice promote web --step 2")
	printed, code := w.trySluice("promote", "web")
	assert.Equal(t, 1, code)
	assert.Contains(t, printed, "to waive the check, run `sluice promote web --step 2`")
	assert.Contains(t, w.sluice("promote", "web", "--step", "2"), "Waived check silent")
	w.awaitAnalysis(v1alpha1.RoleStep, v1alpha1.VerdictRunning, "of 1000 measurements passed; check \"silent\" was waived")
	printed, code = w.trySluice("promote", "web", "--step", "2", "--check", "good")
	assert.Equal(t, 1, code, "only an inconclusive check can be waived: %s", printed)

	w.apply(gateOf(silent.check("silent", "") + "," + good.check("good", "")))
	w.awaitPause(3)
	w.awaitEvents("CheckWaived: ")
	assert.Regexp(t, `web-v2 .* gate/silent at step 2`, w.sluice("history", "web"))
}

func TestASourceThatHangsDelaysNoOtherCheck(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(1)})
	hanging, good := w.startSource(""), w.startSource(healthy)
	hanging.handler.Store(new(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })))
	w.apply(gateOf(hanging.check("hanging", "timeout: 1m") + "," + good.check("good", "count: 3")))
	w.adopt(setup{steps: gated})

	w.start("web:v2")
	run := w.awaitAnalysis(v1alpha1.RoleStep, v1alpha1.VerdictRunning, "3 of 4 measurements passed")
	assert.Zero(t, run.Checks[0].Taken)
	assert.EqualValues(t, 1, hanging.asked.Load())
	// The request is given up with the release, or the source could not be closed.
	w.sluice("abort", "web")
	w.awaitAborted()
}

func TestAnAbortStopsAChecksJobAndKeepsItsPod(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(1)})
	w.apply(gateOf("{name: smoke, delay: 1ms, job: {backoffLimit: 3, template: {spec: {containers: [{name: test, image: 'test:endless'}]}}}}"))
	w.adopt(setup{steps: gated})
	w.start("web:v2")
	pod := w.awaitPods("test:endless", 1)[0]
	w.kubectl("wait", "pod/"+pod, "--for=jsonpath={.status.phase}=Running", "--timeout=90s")

	w.sluice("abort", "web")
	w.eventually(func(t *assert.CollectT) {
		conditions, err := w.tryKubectl("", "get", "jobs", "-o", "jsonpath={.items[*].status.conditions[*].type}")
		require.NoError(t, err)
		assert.Contains(t, strings.Fields(conditions), "Failed")
	})
	assert.Equal(t, []string{pod}, w.pods("test:endless"), "the pod has the logs")
	assert.Equal(t, "Failed", w.kubectl("get", "pod", pod, "-o", "jsonpath={.status.phase}"))
}
