package convert

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func canaryWith(provider, analysis string) string {
	return "apiVersion: flagger.app/v1beta1\nkind: Canary\nmetadata: {name: web}\nspec: {provider: '" + provider +
		"', metricsServer: 'http://p', targetRef: {kind: Deployment, name: web}, ingressRef: {name: edge}, analysis: {" + analysis + "}}\n"
}

func TestFlaggerNotesSayWhatWouldSurprise(t *testing.T) {
	for analysis, want := range map[string]string{
		"stepWeight: 20, maxWeight: 50":                                         "the last weight is 60",
		"stepWeights: [5], webhooks: [{name: h, url: 'http://h', timeout: 5m}]": "its timeout is 5m, and a query or a request may take 1m at most. Lower the timeout and convert again",
	} {
		assert.Contains(t, converted(t, canaryWith("istio", analysis)).notes, want)
	}
	assert.NotContains(t, converted(t, canaryWith("istio", "stepWeight: 25, maxWeight: 50")).notes, "the last weight")
}

func TestFlaggersConfigTrackingIsCarriedOver(t *testing.T) {
	const deployment = `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {
  volumes: [{configMap: {name: settings}}, {configMap: {name: flags}}, {secret: {secretName: db}}, {secret: {secretName: token}}],
  containers: [{envFrom: [{configMapRef: {name: env-6t4hf8mc2b}}]}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: flags, annotations: {flagger.app/config-tracking: disabled}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token}, type: kubernetes.io/service-account-token}
`
	for name, c := range map[string]struct{ more, want, note string }{
		"from the Deployment": {deployment, "{configMaps: [settings], secrets: [db]}", "ConfigMap env-6t4hf8mc2b is left out of spec.config"},
		"from the status":     {"status: {trackedConfigs: {secret/db: 1f, configmap/b: 2e, configmap/a: 3d}}\n" + deployment, "{configMaps: [a, b], secrets: [db]}", "config.secrets=true"},
		"from neither":        {"", "{}", "add Deployment web to the input"},
	} {
		t.Run(name, func(t *testing.T) {
			o := converted(t, canaryWith("istio", "stepWeights: [5]")+c.more)
			assertYAML(t, c.want, o.spec.Config)
			assert.Contains(t, o.notes, c.note)
		})
	}
}

func TestFlaggerStrategies(t *testing.T) {
	const wait, stop = "{pause: {duration: 1m}}", "{pause: {}}"
	hook := func(kind string) string {
		return "stepWeights: [5], webhooks: [{name: h, url: 'http://h', type: " + kind + "}]"
	}
	for name, c := range map[string]struct{ provider, analysis, want string }{
		"past maxWeight": {"istio", "stepWeight: 30, maxWeight: 50", "{weight: 30}, " + wait + ", {weight: 60}, " + wait},
		"mirror first":   {"istio", "stepWeights: [5], mirror: true, mirrorWeight: 10", "{mirror: {percent: 10}}, " + wait + ", {weight: 5}, " + wait},
		"blue-green":     {"kubernetes", "interval: 30s", "{replicas: 100%}, {pause: {duration: 5m}}"},
		"A/B": {
			"gatewayapi:v1", "iterations: 1, match: [{headers: {a: {suffix: .b}}}]",
			`{replicas: 100%}, {match: [{headers: [{name: a, type: RegularExpression, value: '.*\.b'}]}]}, ` + wait,
		},
		"nginx cookie":           {"nginx", "iterations: 1, match: [{headers: {cookie: {exact: beta}}}]", "{replicas: 100%}, {match: [{cookies: [{name: beta, value: always}]}]}, " + wait},
		"a match is not widened": {"istio", "iterations: 1, match: [{headers: {a: {exact: b}}, sourceLabels: {app: c}}]", "{replicas: 100%}, " + stop},
		"no steps":               {"istio", "interval: 1m", "{replicas: 1}, " + wait + ", " + stop},
		"unknown query":          {"skipper", "stepWeights: [5], metrics: [{name: request-duration, threshold: 300}]", "{weight: 5}, " + stop},
		"absent template":        {"istio", "stepWeights: [5], metrics: [{name: m, threshold: 1, templateRef: {name: t}}]", "{weight: 5}, " + stop},
		"no mirror with nginx":   {"nginx", "stepWeights: [5], mirror: true", "{weight: 5}, " + wait},
		"weights within a match": {"istio", "stepWeights: [5], match: [{headers: {a: {exact: b}}}]", stop + ", {weight: 5}, " + wait},
		"rollout hook":           {"istio", hook("rollout"), "{weight: 5}, {analysis: {template: web-checks}}"},
		"confirm-rollout":        {"istio", hook("confirm-rollout"), stop + ", {weight: 5}, " + wait},
		"confirm an increase":    {"istio", hook("confirm-traffic-increase"), "{replicas: 1}, {analysis: {template: web-increase}}, {weight: 5}, " + wait},
		"rollback hook":          {"istio", hook("rollback"), "{weight: 5}, " + wait + ", " + stop},
	} {
		t.Run(name, func(t *testing.T) {
			o := converted(t, canaryWith(c.provider, c.analysis))
			assertYAML(t, "["+c.want+"]", o.spec.Steps)
			assert.Equal(t, strings.Contains(c.want, stop), strings.Contains(o.notes, stopped), o.notes)
		})
	}
}

func TestFlaggersProviderChoosesTheRoute(t *testing.T) {
	for provider, want := range map[string]string{
		"istio": "VirtualService web", "gatewayapi:v1": "HTTPRoute web", "nginx": "Ingress edge", "": "Ingress edge", "linkerd": "HTTPRoute web",
	} {
		assert.Equal(t, want, converted(t, canaryWith(provider, "")).spec.Traffic.Routes[0].String(), provider)
	}
}

func TestAHundredWeightsFitARollout(t *testing.T) {
	o := converted(t, canaryWith("istio", "stepWeight: 1"))
	assertYAML(t, "[{weight: 1}, {pause: {duration: 3m}}, {weight: 4}]", o.spec.Steps[:3])
	assert.Contains(t, o.notes, "one weight in 3 is kept")
}

func TestFlaggersChecksKeepTheirLimits(t *testing.T) {
	checks := converted(t, sample(t, "flagger.yaml")).checks
	require.Len(t, checks, 4)
	assert.JSONEq(t, `{"name": "inbox", "namespace": "{{namespace}}", "phase": "Progressing", "checksum": "{{canary.hash}}", "metadata": {"to": "inbox-canary.mail"}}`, checks[0].HTTP.Body)
	assertYAML(t, `{name: bounces, count: 1, failureLimit: 2, interval: 45s, max: 4, onError: Fail, onNoData: Fail, prometheus: {address: "http://prometheus.watch:9090",
		query: 'sum(increase(bounces_total{namespace="{{namespace}}", service="{{canary.service}}", queue="outbound"}[2m]))'}}`, checks[2])
	assert.Empty(t, checks[3].OnError, "a refused confirmation holds")
}
