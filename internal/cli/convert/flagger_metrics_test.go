package convert

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/testing/proptest"
)

// templated returns a Canary with one metric, and its MetricTemplate in another namespace.
func templated(metric, provider, query string) string {
	return canaryWith("istio", "stepWeights: [5], metrics: [{name: m, thresholdRange: {max: 1}, templateRef: {name: t, namespace: watch}, "+metric+"}]") +
		fmt.Sprintf("---\n{apiVersion: flagger.app/v1beta1, kind: MetricTemplate, metadata: {name: t, namespace: watch}, spec: {provider: {type: prometheus, %s}, query: %q}}\n", provider, query)
}

const someAddress = "address: 'http://p.watch'"

func TestATemplatesSelectorsPickTheSameSide(t *testing.T) {
	const canaryPods, stablePods = `=~"{{workload}}-{{canary.hash}}-.+"`, `=~"{{workload}}-{{stable.hash}}-.+"`
	for _, c := range []struct{ from, want, note string }{
		{`e{pod=~"{{ target }}-[a-z0-9]+-[a-z0-9]+", container="web"}`, `e{pod` + canaryPods + `, container="web"}`, "became"},
		{`e{pod=~"web-.*", pod!~"web-primary-.*"}`, `e{pod` + canaryPods + `}`, "became"},
		{`e{pod_name=~'web-primary-.*'}`, `e{pod_name` + stablePods + `}`, "became"},
		{"e{\n # the new pods {\n pod=~`web-\\w+-\\w+`,\n}", `e{pod` + canaryPods + `}`, "became"},
		{`response_total{dst_deployment="web"}`, `response_total{dst_pod` + canaryPods + `}`, "became"},
		{`i{destination_workload="web"} / i{destination_workload="web-primary"}`, `i{destination_service_name="{{canary.service}}"} / i{destination_service_name="{{stable.service}}"}`, "If a second Service"},
		{`e{job="{{ service }}-canary"} - e{job="web-primary"}`, `e{job="{{canary.service}}"} - e{job="{{stable.service}}"}`, "became"},
		{`e{app="{{ target }}"}`, `e{app="web", pod_template_hash="{{canary.hash}}"}`, "must copy from the pods"},
		{`{__name__="e", app="web-primary"}`, `{__name__="e", app="web", pod_template_hash="{{stable.hash}}"}`, "must copy from the pods"},
		{`e{upstream="web-canary"}`, `e{upstream="{{canary.service}}"}`, "label upstream holds the name of the Service"},
		{`e{service="web"}`, `e{service="web"}`, "picks the stable pods"},
		{`e{pod=~"web-.*"}`, `e{pod=~"web-.*"}`, "covered both versions"},
		{`e{database="web_orders"}`, `e{database="web_orders"}`, "does not stand for the canary's pods"},
		{`e{queue="webhooks", namespace="web"}`, `e{queue="webhooks", namespace="web"}`, "nothing in the query picks the canary"},
		{`label_replace(e, "a", "web-primary", "b", "")`, `label_replace(e, "a", "web-primary", "b", "")`, "outside the selectors"},
		{`e{a="{{ name }} {{ ingress }} {{ route }}"}[{{- interval -}}]`, `e{a="web edge web"}[2m]`, ""},
		{`{{ namespace }}_e{a="{{ variables.one }}", b="{{ index variables "t-wo" }}"}`, `{{namespace}}_e{a="1", b="2"}`, ""},
		{`{{ $s := printf "%s-canary" service }}e{job="{{ $s }}"}`, `e{job="{{canary.service}}"}`, ""},
	} {
		t.Run(c.from, func(t *testing.T) {
			o := converted(t, templated("interval: 2m, templateVariables: {one: '1', t-wo: '2'}", someAddress, "sum("+c.from+")"))
			require.Len(t, o.checks, 1, o.notes)
			assert.Equal(t, "sum("+c.want+")", o.checks[0].Prometheus.Query)
			assert.Contains(t, o.notes, c.note)
			assert.Contains(t, o.notes, "`sluice analysis run web`")
			assert.NotContains(t, o.notes, "several series")
			assert.NotContains(t, o.spec.Steps, pause(""))
		})
	}
}

func TestATemplateThatCannotMeasureTheCanaryBecomesAPause(t *testing.T) {
	for query, note := range map[string]string{
		`i{source_workload="web"}`:                          "no longer tells the canary from the stable pods",
		`kube_deployment_status_replicas{deployment="web"}`: "no longer tells",
		`e{pod!~".*-primary-.*"}`:                           "together with other workloads",
		`e{app=~"web|cart"}`:                                "together with other workloads",
		`e{cluster=~"shop-web-canaryupstream-.+"}`:          "only Flagger makes",
		`e{job=~"web-(primary|canary)"}`:                    "only Flagger makes",
		`apisix_http_status{route=~"a_web-canary_.+"}`:      "no series for Sluice's canary",
		`traefik_x{service=~".*web.*"}`:                     "other names",
		`e{a="b" c="d"}`:                                    "a comma or a quote may be missing",
		`e{a="\q"}`:                                         "invalid escape",
		`e{a="{{ variables.absent }}"}`:                     "check templateVariables",
		`e{a="{{ tagret }}"}`:                               "not a template",
		`{{ if eq namespace "shop" }}e{{ end }}`:            "template logic",
		`{{ range 1000000000000 }}{{ end }}`:                "template logic",
		`{{ printf "%999999s" name }}`:                      "too long",
	} {
		o := converted(t, templated("", someAddress, query))
		assert.Empty(t, o.checks, query)
		assertYAML(t, "[{weight: 5}, {pause: {}}]", o.spec.Steps)
		assert.Contains(t, o.notes, note, query)
	}
}

func TestADoubtfulQueryThatPassesOnNoDataIsFollowedByAPause(t *testing.T) {
	o := converted(t, templated("", someAddress, `sum(e{app="web"}) or vector(0)`))
	assertYAML(t, "[{weight: 5}, {analysis: {template: web-checks}}, {pause: {}}]", o.spec.Steps)
	assert.Contains(t, o.notes, "even if it selects nothing")
}

func TestAQueryThatMayReturnSeveralSeriesHasANote(t *testing.T) {
	for query, want := range map[string]bool{
		`rate(e{a="sum"}[1m])`: true, `sum(e) by (pod)`: true, `sum by (le, pod) (e)`: true, `sum without (a) (e)`: true,
		`histogram_quantile(0.9, sum(e) by (le))`: false, `histogram_quantile(0.9, sum by ( le ) (e))`: false,
	} {
		assert.Equal(t, want, strings.Contains(converted(t, templated("", someAddress, query)).notes, "several series"), query)
	}
}

func TestPodsWhoseNamesMayLoseTheHashArePickedByItsLabel(t *testing.T) {
	for length, want := range map[int]string{46: `pod=~"{{workload}}-{{canary.hash}}-.+"`, 47: `pod_template_hash="{{canary.hash}}"`} {
		canary := canaryWith("linkerd", "stepWeights: [5], metrics: [{name: request-duration, threshold: 1}]")
		o := converted(t, strings.Replace(canary, "Deployment, name: web", "Deployment, name: "+strings.Repeat("w", length), 1))
		assert.Contains(t, o.checks[0].Prometheus.Query, want)
	}
}

func TestFlaggersLimitsKeepTheirDirection(t *testing.T) {
	for metric, want := range map[string]string{
		"name: request-success-rate, threshold: 99":                                 "[[99, null]]",
		"name: request-success-rate":                                                "[[0, null]]",
		"name: request-duration, threshold: 500":                                    "[[null, 500]]",
		"name: request-duration, threshold: 1, thresholdRange: {min: 2.5, max: 30}": "[[2, 30]]",
		"name: m, query: sum(e), threshold: 0.5":                                    "[[null, 0.5]]",
		"name: m, query: sum(e)":                                                    "[[null, 0]]",
		"name: request-success-rate, query: sum(e), threshold: 99":                  "[[99, null], [null, 99]]",
		"name: m, threshold: 1":                                                     "null",
		"name: m, query: sum(e), thresholdRange: {}":                                "null",
		"name: request-duration, threshold: 1, interval: soon":                      "null",
	} {
		var got [][]*float64
		for _, check := range converted(t, canaryWith("istio", "stepWeights: [5], metrics: [{"+metric+"}]")).checks {
			got = append(got, []*float64{check.Min, check.Max})
		}
		assertYAML(t, want, got)
	}
}

func TestATemplateKeepsItsAccess(t *testing.T) {
	secret := func(data string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: watch}, " + data + "}\n"
	}
	const ref, bearer = "secretRef: {name: s}", "{bearerToken: {name: s, key: token}}"
	for name, c := range map[string]struct{ provider, secret, want, note string }{
		"headers":        {"insecureSkipVerify: true, headers: {X-Org: [a, b]}", "", "{headers: [{name: X-Org, value: 'a, b'}], tls: {insecureSkipVerify: true}}", "joined"},
		"unknown Secret": {ref, "", bearer, "add the Secret to the input"},
		"token":          {ref, secret("stringData: {token: hunter2, username: ann}"), bearer, "from the Rollout's namespace"},
		"password":       {ref, secret("data: {username: YW5u}, stringData: {password: hunter2}"), "{basicAuth: {username: ann, password: {name: s, key: password}}}", "`secrets`"},
	} {
		t.Run(name, func(t *testing.T) {
			o := converted(t, templated("", someAddress+", "+c.provider, "sum(e)")+c.secret)
			require.Len(t, o.checks, 1, o.notes)
			assertYAML(t, c.want, o.checks[0].Prometheus.Access)
			assert.Contains(t, o.notes, c.note)
			assert.NotContains(t, o.notes, "hunter2")
		})
	}
}

func TestAnyQueryIsConvertedOrListed(t *testing.T) {
	parts := rapid.SampledFrom([]string{
		"e", "{", "}", `"`, "'", "`", `\`, "#", "\n", ",", "pod", "app", "=", "=~", "!~", "web", "-primary", "-canary", "(", "{{ target }}", "{{ namespace }}", `{{ define "a" }}`, "{{ end }}",
	})
	proptest.Check(t, func(t *rapid.T) {
		query := strings.Join(rapid.SliceOf(parts).Draw(t, "query"), "")
		result := Convert(manifest.Parse("f", []byte(templated("", someAddress, query))).Objects, Options{})
		assert.Contains(t, fmt.Sprint(result.Mistakes, result.Dropped, result.Changed), "spec.analysis.metrics[0]: ")
	})
}
