package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/workflows"
)

func TestPrometheusRollsABadVersionBackHoldsAQuietOneAndPromotesAGoodOne(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(2), metrics: true})
	prometheus, err := box.StartPrometheus(w.ctx, w.proxies[0].URL)
	require.NoError(t, err)
	defer prometheus.Kill()
	manifests, err := box.AnalysisExample(prometheus)
	require.NoError(t, err)
	w.apply(manifests)
	w.awaitStable("web-v1")

	w.start("web:broken")
	w.awaitTurnedBack("web-v2", v1alpha1.UnwindAnalysisFailed, "check \"errors\" failed: value 1, limit 0.05")
	assert.Contains(t, w.sluice("status", "web"), "last measurement: Failed (value 1, limit 0.05)")
	w.assertShare("web:v1", 100)

	// Scenario A2.
	w.stopLoad()
	w.start("web:v3")
	status := w.awaitStalled("AnalysisNoData", "check \"errors\" is inconclusive")
	assert.EqualValues(t, 10, status.ConfirmedWeight)
	assert.Nil(t, status.Release.Unwind)

	w.startLoad()
	w.awaitStable("web-v3")
	w.awaitAnalysis(v1alpha1.RoleStep, v1alpha1.VerdictPassed, "2 of 2 measurements passed")
}

// Scenario A1.
func TestAMisspeltCheckIsRefusedBeforeAnyTrafficMoves(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(1)})
	for check, saying := range map[string]string{
		`{name: a, prometeus: {address: "http://p", query: up}, max: 1}`: "prometeus",
		`{name: a, prometheus: {address: "http://p", query: up}}`:        "needs one of them",
		`{name: a, http: {url: "file:///etc/passwd"}}`:                   "http.url",
		`{name: a}`: "exactly one of prometheus, http and job",
	} {
		_, err := w.tryKubectl(gateOf(check), "create", "--dry-run=server", "-f", "-")
		assert.ErrorContains(t, err, saying)
	}

	w.apply(rollout("web", setup{steps: "{weight: 50}, {analysis: {template: gate}}"}))
	w.awaitStalled("AnalysisTemplateNotFound", "AnalysisTemplate gate does not exist")
	w.apply(gateOf(`{name: a, http: {url: "http://127.0.0.1/{{canary.servcie}}"}}`))
	w.awaitStalled("AnalysisInvalid", "canary.servcie")
	w.apply(w.startSource(healthy).gate(1))
	w.awaitStable("web-v1")

	w.kubectl("delete", "analysistemplate", "gate")
	w.awaitStalled("AnalysisTemplateNotFound", "")
	w.setImage("web:v2")
	w.consistently(func() { assert.Empty(t, w.pods("web:v2")) })
}

// Scenario A1.
func TestASourceThatSaysNothingUsefulPassesNothingAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	const token = "t0ken-for-prometheus"
	vector := func(samples string) string {
		return `{"status":"success","data":{"resultType":"vector","result":[` + samples + `]}}`
	}
	sample := func(value string) string { return vector(`{"metric":{},"value":[1,"` + value + `"]}`) }
	w := serving(t, setup{app: app(1)})
	source := w.startSource(vector(""))
	w.kubectl("create", "secret", "generic", "prometheus", "--from-literal=token="+token)
	w.apply(gateOf(fmt.Sprintf(
		`{name: up, interval: 1s, timeout: 2s, min: 1, prometheus: {address: %q, query: up, bearerToken: {name: prometheus, key: token}}}`, source.url)))
	w.adopt(setup{steps: "{weight: 50}, {analysis: {template: gate}}"})
	w.start("web:v2")

	w.awaitAnalysis(v1alpha1.RoleStep, v1alpha1.VerdictNoData, "no series")
	assert.Equal(t, "Bearer "+token, source.last.Load().Header.Get("Authorization"))
	for _, value := range []string{"NaN", "+Inf"} {
		source.answer(http.StatusOK, sample(value))
		w.awaitAnalysis(v1alpha1.RoleStep, v1alpha1.VerdictNoData, value)
	}
	source.answer(http.StatusInternalServerError, "the token is "+token)
	w.awaitAnalysis(v1alpha1.RoleStep, v1alpha1.VerdictError, "500")
	visible := w.kubectl("get", "rollouts,events", "-o", "yaml")
	source.handler.Store(new(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })))
	run := w.awaitAnalysis(v1alpha1.RoleStep, v1alpha1.VerdictError, "no answer")
	assert.Zero(t, run.Checks[0].Passed+run.Checks[0].Failed)
	assert.Len(t, run.Checks[0].Measurements, 5)
	w.awaitStalled("AnalysisError", "is inconclusive")

	source.answer(http.StatusOK, sample("1"))
	w.awaitStable("web-v2")
	temporal, err := box.DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	history := w.history(temporal, cluster.AnalysisID(activities.Key{Namespace: w.namespace, Name: "web"}))
	assert.Contains(t, strings.Join(w.story(history), "\n"), "(after up: Passed, value 1, lower limit 1)")
	assert.NotContains(t, visible+history.String()+w.logOf(worker), token)
}

func TestTheCanaryIsComparedWithStableAtAPrometheusBehindTLSAndAPassword(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(1)})
	latency := map[string]string{`latency{revision="web-v1"}`: "100", `latency{revision="web-v2"}`: "121", `latency{revision="web-v3"}`: "119"}
	server := httptest.NewTLSServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "sluice" || password != "pa:ss" {
			rw.WriteHeader(http.StatusUnauthorized)
			return
		}
		value := latency[r.FormValue("query")]
		if value == "100" && r.FormValue("time") != "1" {
			// The stable side has that number only at the moment of the canary's.
			value = "1000"
		}
		fmt.Fprintf(rw, `{"status":"success","data":{"resultType":"scalar","result":[1,%q]}}`, value)
	}))
	defer server.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	w.apply(gateOf(fmt.Sprintf(`{name: latency, interval: 1s, compare: {worse: Higher, percent: 20}, prometheus: {address: %q, query: 'latency{revision="{{side.revision}}"}',
  tls: {ca: {name: access, key: ca}}, basicAuth: {username: sluice, password: {name: access, key: password}}}}`, server.URL)))
	w.adopt(setup{steps: "{weight: 50}, {analysis: {template: gate}}"})

	w.start("web:v2")
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Contains(t, status.Message, "no Secret access")
	})
	assert.Empty(t, w.pods("web:v2"))
	w.kubectl("create", "secret", "generic", "access", "--from-literal=password=pa:ss\r\n", "--from-literal=ca="+string(authority))
	w.awaitTurnedBack("web-v2", v1alpha1.UnwindAnalysisFailed, "canary 121, stable 100, limit 120")
	w.start("web:v3")
	w.awaitStable("web-v3")
}

func TestTheClockOfAnAnalysisStartsWhenTheWeightIsConfirmed(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(2), proxies: 2})
	source := w.startSource(healthy)
	w.apply(source.gate(2))
	w.adopt(setup{steps: "{replicas: 2}, {pause: {}}, {weight: 50}, {pause: {}}", more: "analysis: {background: {template: gate}}"})
	w.start("web:v2")
	w.awaitPause(2)

	w.proxies[1].hold("httproutes")
	w.sluice("promote", "web")
	w.awaitLagging(v1alpha1.StageShifting, w.proxies[1].Address)
	w.consistently(func() { assert.Zero(t, source.asked.Load()) })
	w.proxies[1].release()
	w.awaitAnalysis(v1alpha1.RoleBackground, v1alpha1.VerdictPassed, "")
	assert.Equal(t, "/web-v2", source.last.Load().URL.Path)

	// It goes on in the background, through a pause.
	w.awaitPause(4)
	source.answer(http.StatusOK, unhealthy)
	w.awaitTurnedBack("web-v2", v1alpha1.UnwindAnalysisFailed, "the condition is false")
}

func TestAFailureAfterPromotionBringsTheStandbyBack(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(2)})
	source := w.startSource(healthy)
	w.apply(source.gate(1000))
	w.adopt(setup{steps: "{weight: 50}", more: "analysis: {afterPromotion: {template: gate}}\n  standby: {duration: 1h, replicas: 100%}"})
	old := w.pods("web:v1")
	w.start("web:v2")
	w.awaitStable("web-v2")
	w.eventually(func(t *assert.CollectT) { assert.Positive(t, source.asked.Load()) })

	source.answer(http.StatusOK, unhealthy)
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Equal(t, v1alpha1.PhaseAborted, status.Phase, status.Message)
		assert.Contains(t, status.Message, "the condition is false")
	})
	w.assertShare("web:v1", 100)
	assert.ElementsMatch(t, old, w.pods("web:v1"))
	w.awaitPods("web:v2", 0)
	assert.False(t, get(w, api.Live.Revisions, "web-v2").Passed(), "no undo may skip its analyses")

	source.answer(http.StatusOK, healthy)
	assert.Contains(t, w.sluice("retry", "web"), "Releasing web-v2 again")
	w.awaitStable("web-v2")
	w.start("web:v3")
	w.awaitStable("web-v3")
	w.awaitEvents("ends because another release begins")
}

func TestBlueGreenChecksItsPreviewBeforeTheSwitch(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{})
	w.adoptExample("blue-green.yaml", "traefik.traefik", `"`+strings.TrimPrefix(w.proxies[0].URL, "http://")+`"`)

	w.start("web:broken")
	w.awaitTurnedBack("web-v2", v1alpha1.UnwindAnalysisFailed, "the server answered HTTP 500")
	w.start("web:v3")
	w.awaitPause(4)
	assert.Len(t, w.pods("web:v3"), 4)
	assert.Equal(t, []string{"web:v3"}, w.answers(w.client.With("x-preview", "yes"), w.proxies[0].URL))
	for _, response := range w.load.Responses() {
		require.Equal(t, "web:v1", response.Image, "no user meets a new version before the switch")
	}
	w.sluice("promote", "web")
	w.awaitStable("web-v3")
}

func TestAJobDecides(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(1)})
	w.adoptExample("smoke-job.yaml", "web-tests:v1", "web-tests:broken")
	w.start("web:v2")
	w.awaitTurnedBack("web-v2", v1alpha1.UnwindAnalysisFailed, "kubectl logs job/web-smoke-")
	assert.Contains(t, w.kubectl("get", "jobs", "-o", "jsonpath={..env}"), `{"name":"SLUICE_CANARY_REVISION","value":"web-v2"}`)

	manifests, err := box.Example("smoke-job.yaml")
	require.NoError(t, err)
	w.apply(manifests)
	w.sluice("retry", "web")
	w.awaitStable("web-v2")
	assert.Len(t, strings.Fields(w.kubectl("get", "jobs", "-o", "name")), 2)
}

func TestACanaryThatCannotRunIsAbortedWithNoConfiguration(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(2), steps: halfway})
	w.start("web:crashing")
	w.awaitTurnedBack("web-v2", v1alpha1.UnwindPodFailed, "CrashLoopBackOff after 3 restarts: Error, exit code 1")
	w.start("web:unpullable")
	w.awaitTurnedBack("web-v3", v1alpha1.UnwindPodFailed, `ImagePullBackOff: Back-off pulling image "web:unpullable"`)
	w.patch(write.Deployment, "web", `{"spec":{"progressDeadlineSeconds":2}}`)
	w.start("web:unready")
	w.awaitTurnedBack("web-v4", v1alpha1.UnwindProgressDeadline, "it is not ready")
	w.assertShare("web:v1", 100)
}

func TestALongAnalysisOutlastsItsWorkerAndContinuesAsNew(t *testing.T) {
	w := serving(t, setup{app: app(2)})
	source := w.startSource(healthy)
	w.apply(source.gate(1000))
	w.adopt(setup{steps: "{weight: 50}, {analysis: {template: gate}}"})
	w.start("web:v2")
	awaitPassed := func(atLeast int32) *v1alpha1.AnalysisRun {
		status := w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
			require.NotEmpty(t, status.Analyses)
			require.NotEmpty(t, status.Analyses[0].Checks)
			assert.GreaterOrEqual(t, status.Analyses[0].Checks[0].Passed, atLeast)
		})
		return &status.Analyses[0]
	}
	before := awaitPassed(2)
	temporal, err := box.DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	id := cluster.AnalysisID(activities.Key{Namespace: w.namespace, Name: "web"})
	first := temporal.GetWorkflow(w.ctx, id, "").GetRunID()
	w.record("analysis", id, w.history(temporal, id))

	w.replaceWorker()
	after := awaitPassed(before.Checks[0].Passed + 2)
	assert.Equal(t, before.Since, after.Since)
	assert.Subset(t, after.Checks[0].Measurements, before.Checks[0].Measurements[len(before.Checks[0].Measurements)-1:])

	// Signals lengthen the history as many measurements would. How fast measurements do so depends on the machine.
	// The first run refuses them once it has ended.
	for range 500 {
		if temporal.SignalWorkflow(w.ctx, id, first, workflows.SignalWake, nil) != nil {
			break
		}
	}
	w.eventually(func(t *assert.CollectT) {
		assert.Equal(t, first, w.history(temporal, id).GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId())
	})
	renewed := awaitPassed(after.Checks[0].Passed)
	assert.Equal(t, before.Since, awaitPassed(renewed.Checks[0].Passed+2).Since)

	w.apply(source.gate(1))
	w.awaitStable("web-v2")
}
