package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
)

const flaggerCanary = `
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: web}
spec:
  provider: traefik
  targetRef: {kind: Deployment, name: web}
  analysis:
    interval: 10s
    threshold: 4
    stepWeights: [50]
    metrics:
      - {name: request-success-rate, interval: 3s, thresholdRange: {min: 99}}
      - {name: request-duration, interval: 3s, thresholdRange: {min: 10, max: 5000}}
      - {name: errors, interval: 3s, thresholdRange: {max: 0.01}, templateRef: {name: errors}}
---
apiVersion: flagger.app/v1beta1
kind: MetricTemplate
metadata: {name: errors}
spec:
  provider: {type: prometheus}
  query: |
    (sum(rate(traefik_service_requests_total{service=~"{{ namespace }}-{{ target }}-canary-.+@kubernetescrd", code="500"}[{{ interval }}])) or vector(0))
    / sum(rate(traefik_service_requests_total{service=~"{{ namespace }}-{{ target }}-canary-.+@kubernetescrd"}[{{ interval }}]))
`

func TestFlaggersConvertedMetricsJudgeOnlyTheCanaryByTraefiksOwnFigures(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(2), metrics: true})
	prometheus, err := box.StartPrometheus(w.ctx, w.proxies[0].URL)
	require.NoError(t, err)
	defer prometheus.Kill()
	file := filepath.Join(t.TempDir(), "canary.yaml")
	require.NoError(t, os.WriteFile(file, []byte(flaggerCanary), 0o600))
	converted := w.printedObjects("init", "--from", file, "--prometheus", "http://"+prometheus.Host)
	// Flagger's shortest interval is 10s, which is longer than a test needs.
	w.apply(strings.ReplaceAll(converted, "interval: 10s", "interval: 2s"), "--validate=strict")
	w.awaitStable("web-v1")

	// The stable pods answer half of the requests well, so a query that mixed the two sides would give 50.
	w.start("web:broken")
	w.awaitAborted()
	failed := w.awaitAnalysis(v1alpha1.RoleStep, v1alpha1.VerdictFailed, "")
	assert.Regexp(t, `(^| )0(\.0+)?[ ,]`, w.lastMeasurement(failed, "request-success-rate").Message)
	assert.Regexp(t, `(^| )1(\.0+)?[ ,]`, w.lastMeasurement(failed, "errors").Message)

	// Traefik's first bucket ends at 100 ms, so a duration in seconds would be below the minimum.
	w.start("web:v3")
	w.awaitStable("web-v3")
	passed := w.awaitAnalysis(v1alpha1.RoleStep, v1alpha1.VerdictPassed, "")
	assert.Equal(t, v1alpha1.VerdictPassed, w.lastMeasurement(passed, "request-duration").Verdict)
}

func (w *world) lastMeasurement(run *v1alpha1.AnalysisRun, check string) v1alpha1.Measurement {
	w.Helper()
	at := slices.IndexFunc(run.Checks, func(c v1alpha1.CheckStatus) bool { return c.Name == check })
	require.GreaterOrEqual(w, at, 0, check)
	measurements := run.Checks[at].Measurements
	require.NotEmpty(w, measurements, check)
	return slices.MaxFunc(measurements, func(a, b v1alpha1.Measurement) int { return a.At.Compare(b.At.Time) })
}
