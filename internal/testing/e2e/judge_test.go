package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	judgedHalfway = "{weight: 50}, {judge: {}}"
	// lenient lets a few hundred requests pass a step. The defaults need some thousands.
	lenient = "warmUp: 1s, errors: {points: 3}, latency: {points: 10}"
	// counts matches a verdict's figures, given what the requests have done.
	counts = `canary [1-9]\d* of \d+ %s \([\d.]+%%\), stable \d+ of [\d,]+ \([\d.]+%%\)`
)

// awaitCounted returns the judge's record once that has some requests of the canary.
func (w *world) awaitCounted(requests int64) *v1alpha1.Judgement {
	w.Helper()
	return w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.NotNil(t, status.CurrentJudgement(), status.Message)
		assert.GreaterOrEqual(t, status.Judgement.Errors.Canary.Requests, requests, "%+v", status.Judgement)
	}).Judgement
}

func TestTheTripwireAbortsABrokenVersionAtItsFirstStepWithNothingConfigured(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(2), proxies: 2, counters: true, steps: "{weight: 25}, {weight: 50}"})
	assert.Contains(t, w.doctor(), "The judge would read the counters of 2 instances of Traefik")

	w.start("web:broken")
	w.awaitTurnedBack("web-v2", v1alpha1.UnwindTripwire, "fails far more often than the stable side")
	status := w.status()
	assert.Regexp(t, fmt.Sprintf(counts, "failed"), status.Message)
	assert.EqualValues(t, 1, status.Release.Step)
	assert.Zero(t, status.Judgement.Errors.Stable.Bad)
	w.awaitDetails(w.releaseWorkflow(), "Rolled back because", "the tripwire found")

	// Traefik has dropped the canary's series by now, and begins them again.
	w.start("web:v3")
	assert.Zero(t, w.awaitStable("web-v3").Judgement.Errors.Canary.Bad)
}

func TestTheJudgeRollsBackAWorseVersionAfterTryingNewPods(t *testing.T) {
	t.Parallel()
	for image, how := range map[string]string{"web:flaky": "failed", "web:sluggish": "took over 100ms"} {
		t.Run(image, func(t *testing.T) {
			t.Parallel()
			w := adopted(t, setup{app: app(2), counters: true, steps: judgedHalfway, more: "judge: {warmUp: 1s}"})
			w.start(image)
			first := w.awaitPods(image, 1)
			struck := w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
				assert.NotNil(t, status.Release.Restart, status.Message)
			})
			assert.Regexp(t, fmt.Sprintf(counts, how), struck.Release.Verdicts[0].Message)

			w.awaitCounted(1)
			assert.NotEqual(t, first, w.pods(image))
			w.awaitDetails(w.releaseWorkflow(), "gets a second attempt with new pods")
			w.awaitTurnedBack("web-v2", v1alpha1.UnwindJudgedWorse, "again with new pods")
			assert.Regexp(t, fmt.Sprintf(counts, how), w.status().Message)
			w.assertAtRest("web:v1", 2)
		})
	}
}

func TestTheJudgeThatInitProposesPassesAGoodVersionAndSaysWhy(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(2), counters: true})
	proposed := w.printedObjects("init", "web")
	require.Contains(t, proposed, "- judge: {}")
	slack := w.startReceiver()
	w.kubectl("create", "secret", "generic", "notify", "--from-literal=url="+slack.url)
	w.apply(strings.Replace(proposed, "weight: 10", "weight: 40", 1) + "  judge: {" + lenient + "}\n  notify: [{name: slack, type: Slack, url: {name: notify, key: url}, events: [Judged]}]\n")
	w.awaitStable("web-v1")
	assert.Contains(t, w.doctor(), "lowest bound of the proxies' latency histogram is 100ms")

	w.start("web:v2")
	w.eventually(func(t *assert.CollectT) {
		assert.Regexp(t, `Evidence +that it is fine, [\d.]+ of 20 after \d+s: canary 0 of \d+`, w.sluice("status", "web"))
	})
	verdicts := w.awaitPause(4).Release.Verdicts
	require.Len(t, verdicts, 1)
	assert.Equal(t, v1alpha1.JudgePassed, verdicts[0].Result, verdicts[0].Message)
	const passed = "has passed the judge: canary 0 of"
	assert.Contains(t, w.sluice("status", "web"), passed)
	w.awaitDetails(w.releaseWorkflow(), "has passed the judge")
	w.awaitMessages(slack, passed)
	w.sluice("promote", "web")
	assert.Empty(t, w.awaitStable("web-v2").Warnings)
}

func TestAReleaseWithNoCountersSaysSoAndAJudgeStepWaitsForThem(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(1), metrics: true, steps: halfway})
	const why = ":9100/metrics cannot be read, because the connection is refused"
	assert.Regexp(t, "would not be watched by the tripwire: .*"+why, w.doctor())
	w.start("web:v2")
	assert.Contains(t, w.awaitPause(2).Judgement.NotWatched, why)
	assert.Regexp(t, "Judge +not watched: .*"+why, w.sluice("status", "web"))

	w.apply(rollout("web", setup{steps: judgedHalfway, more: "judge: {warmUp: 1s, timeout: 2s}"}))
	w.start("web:v3")
	w.awaitStalled("JudgeNoSource", why)
	assert.Empty(t, w.pods("web:v3"))

	w.patch(write.GatewayProxy, "edge", fmt.Sprintf(`{"spec":{"metrics":{"port":%d}}}`, box.PodPort()))
	warnings := w.awaitStable("web-v3").Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "has gone on without a verdict from the judge: 2s of requests was not enough to tell")
}

func TestCountersAreReadOnlyDuringARelease(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(1)})
	var scrapes atomic.Int32
	listener, err := new(net.ListenConfig).Listen(w.ctx, "tcp", net.JoinHostPort(w.proxies[0].Address, strconv.Itoa(sandbox.CountersPort)))
	require.NoError(t, err)
	page := httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		scrapes.Add(1)
		fmt.Fprintln(rw, "traefik_config_reloads_total 1")
	}))
	require.NoError(t, page.Listener.Close())
	page.Listener = listener
	page.Start()
	defer page.Close()
	w.adopt(setup{})
	w.consistently(func() { assert.Zero(t, scrapes.Load()) })

	w.start("web:v2")
	assert.Equal(t, []string{"The proxies have counted no request to Service web yet"}, w.awaitStable("web-v2").Judgement.Notes)
	during := scrapes.Load()
	assert.Positive(t, during)
	w.consistently(func() { assert.LessOrEqual(t, scrapes.Load(), during+1) })
}

// Traefik's series stand in for an application's own.
func TestTheJudgeReadsCountersFromPrometheus(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(2), metrics: true})
	prometheus, err := box.StartPrometheus(w.ctx, w.proxies[0].URL)
	require.NoError(t, err)
	defer prometheus.Kill()
	const side = `service=~"{{namespace}}-{{side.service}}-http-.*"`
	source := fmt.Sprintf(`prometheus: {address: "http://%s", requests: 'rate(traefik_service_requests_total{%s}[1m])', errors: 'traefik_service_requests_total{%[2]s, code=~"5.."}',
    latency: 'traefik_service_request_duration_seconds_bucket{%[2]s}'}`, prometheus.Host, side)
	w.adopt(setup{steps: judgedHalfway, more: "judge: {" + lenient + ", " + source + "}"})
	w.start("web:v2")
	w.awaitStalled("JudgeNoSource", "leave out rate() and sum()")

	source = strings.NewReplacer("rate(", "", "[1m])", "").Replace(source)
	w.apply(rollout("web", setup{steps: judgedHalfway, more: "judge: {" + lenient + ", " + source + "}"}))
	status := w.awaitStable("web-v2")
	assert.Equal(t, "the application, through Prometheus", status.Judgement.Source)
	require.Len(t, status.Release.Verdicts, 1)
	assert.Regexp(t, `^canary 0 of \d+ failed.*took over 100ms`, status.Release.Verdicts[0].Message)
}

func TestSurvivesCrashesWithoutCountingTwiceAndTripsWithoutTemporal(t *testing.T) {
	w := pausedHalfway(t, setup{app: app(2), proxies: 2, counters: true})
	counted := w.awaitCounted(10).Errors.Canary.Requests
	w.replaceWorker()
	// The second instance starts again at zero, in the same place.
	first, second := w.proxies[0], w.proxies[1]
	answered := w.stopLoad()
	second.Kill()
	var err error
	second.Traefik, err = box.StartTraefik(w.ctx, w.proxyOptions(second.Address, second.tap))
	require.NoError(t, err)
	w.startLoad()
	counted = w.awaitCounted(counted + 100).Errors.Canary.Requests
	answered = append(answered, w.stopLoad()...)
	served := len(slices.DeleteFunc(answered, func(r sandbox.Response) bool { return r.Image != "web:v2" }))
	assert.LessOrEqual(t, counted, int64(served+2), "startLoad makes one request of its own to each proxy")

	w.sluice("pause", "web")
	box.Temporal.Kill()
	restart := sync.OnceFunc(func() { require.NoError(t, box.StartTemporal(w.ctx)) })
	defer restart()
	w.startLoad(first.URL+"?fail=web:v2", second.URL+"?fail=web:v2")
	assert.Equal(t, v1alpha1.UnwindTripwire, w.awaitPhase(v1alpha1.PhaseAborting, "").Release.Unwind.Reason)
	w.awaitCanaryShare(0)
	restart()
	w.awaitAborted()
}
