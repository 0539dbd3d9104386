package convert

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMetricWithoutAnAddressTakesTheFlagsOrBecomesAPause(t *testing.T) {
	const flag = "https://metrics.example/prometheus"
	flagger := func(metric string) string {
		return strings.Replace(canaryWith("istio", "stepWeights: [5], metrics: [{"+metric+", threshold: 1}]"), "metricsServer: 'http://p', ", "", 1)
	}
	argo := func(address string) string {
		return argoWith("canary: {steps: [{analysis: {templates: [{templateName: t}]}}]}") +
			argoMetric("successCondition: 'result[0] > 1', provider: {prometheus: {query: q, "+address+"}}")
	}
	for name, input := range map[string]string{
		"built in": flagger("name: request-duration"), "inline": flagger("name: m, query: q"), "template": templated("", "", "q"),
		"Argo": argo(""), "Argo's argument": argo("address: 'http://{{args.host}}:9090'"),
	} {
		t.Run(name, func(t *testing.T) {
			o := converted(t, input)
			assert.Empty(t, o.checks)
			assert.Contains(t, o.spec.Steps, pause(""))
			assert.Contains(t, o.notes, "--prometheus URL")

			o = convertedWith(t, input, Options{Prometheus: flag})
			require.Len(t, o.checks, 1, o.notes)
			assert.EqualValues(t, flag, o.checks[0].Prometheus.Address)
			assert.NotContains(t, o.spec.Steps, pause(""))
			assert.True(t, o.UsedPrometheus)
		})
	}
	for _, input := range []string{templated("", someAddress, "q"), argo(someAddress)} {
		o := convertedWith(t, input, Options{Prometheus: flag})
		assert.EqualValues(t, "http://p.watch", o.checks[0].Prometheus.Address)
		assert.False(t, o.UsedPrometheus)
	}
}

func TestAHostThatTheWorkerMayNotReachHasANote(t *testing.T) {
	for host, want := range map[string]string{
		"tester": "has no namespace", "tester.tools": "outbound.extraHosts", "tester.tools.svc.cluster.local:80": "outbound.extraHosts",
		"tester.shop": "", "hooks.example.com": "",
	} {
		canary := canaryWith("istio", "stepWeights: [5], webhooks: [{name: h, url: 'http://"+host+"/'}]")
		o := converted(t, strings.Replace(canary, "{name: web}", "{name: web, namespace: shop}", 1))
		assert.Contains(t, o.notes, want)
		assert.Equal(t, want != "", strings.Contains(o.notes, "webhooks[0].url"), host)
	}
}
