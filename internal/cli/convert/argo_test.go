package convert

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func argoWith(strategy string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: web}\nspec: {workloadRef: {name: web}, strategy: {" + strategy + "}}\n"
}

func argoMetric(metric string) string {
	return "---\napiVersion: argoproj.io/v1alpha1\nkind: AnalysisTemplate\nmetadata: {name: t}\nspec: {metrics: [{name: m, " + metric + "}]}\n"
}

func TestArgoStrategies(t *testing.T) {
	const (
		gateway = "stableService: web, trafficRouting: {plugins: {argoproj-labs/gatewayAPI: {httpRoute: web}}}, "
		split   = "traffic: {service: web, routes: [{kind: HTTPRoute, name: web}]}, "
		unknown = "templates: [{templateName: t}]"
	)
	for name, c := range map[string]struct{ strategy, want, note string }{
		"no route": {"canary: {steps: [{setWeight: 5}, {pause: {duration: '120'}}, {setHeaderRoute: {name: a}}]}", "surge: 25%, steps: [{weight: 5}, {pause: {duration: 2m}}]", "a match needs a route"},
		"nginx": {
			"canary: {stableService: s, scaleDownDelaySeconds: 9, trafficRouting: {maxTrafficWeight: 1000, nginx: {stableIngresses: [a, b]}}, steps: [{setWeight: 5}]}",
			"traffic: {service: s, routes: [{kind: Ingress, name: a}, {kind: Ingress, name: b}]}, steps: [{weight: 1}], confirm: {drain: 9s}", "5 of 1000 became 1%",
		},
		"another router": {"canary: {stableService: web, trafficRouting: {alb: {ingress: a}}}", split, "trafficRouting.alb: Sluice cannot split traffic with this router"},
		"header routes add up": {
			"canary: {" + gateway + `steps: [
				{setHeaderRoute: {name: a, match: [{headerName: p, headerValue: {exact: u}}, {headerName: q, headerValue: {exact: v}}]}},
				{setHeaderRoute: {name: b, match: [{headerName: r, headerValue: {regex: w+}}]}}, {setHeaderRoute: {name: a}}]}`,
			split + `steps: [{match: [&a {headers: [{name: p, value: u}, {name: q, value: v}]}]},
				{match: [*a, &b {headers: [{name: r, type: RegularExpression, value: w+}]}]}, {match: [*b]}]`, "",
		},
		"the plugin mirrors nothing": {"canary: {" + gateway + "steps: [{setMirrorRoute: {name: a, match: [{path: {prefix: /}}]}}]}", split, "mirrors nothing"},
		"unknown steps stop":         {"canary: {steps: [{experiment: {}}, {setCanaryScale: {weight: 5}}, {plugin: {name: a}}]}", "surge: 25%, steps: [{pause: {}}, {replicas: 5%}, {pause: {}}]", "no such step"},
		"absent template":            {"canary: {steps: [{analysis: {" + unknown + ", args: [{name: a-b, value: c}]}}]}", "surge: 25%, steps: [{analysis: {template: t, args: {a_b: c}}}]", "releases stall"},
		"two in the background": {
			"canary: {analysis: {templates: [{templateName: t}, {templateName: u}]}}", "surge: 25%, analysis: {background: {template: t}}, steps: [{analysis: {template: u}}]", "last steps",
		},
		"blue-green": {
			"blueGreen: {activeService: web, autoPromotionSeconds: 60, scaleDownDelaySeconds: 300, postPromotionAnalysis: {" + unknown + "}}",
			split + "steps: [{replicas: 100%}, {pause: {duration: 1m}}], standby: {duration: 5m, replicas: 100%}, analysis: {afterPromotion: {template: t}}", "is an assumption",
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := converted(t, argoWith(c.strategy))
			assertYAML(t, "{workloadRef: {kind: Deployment, name: web}, "+c.want+"}", o.spec)
			assert.Contains(t, o.notes, c.note)
		})
	}
}

const prometheus = ", provider: {prometheus: {address: 'http://p', query: q}}"

func TestArgoConditionsLetTheSameNumbersPass(t *testing.T) {
	for condition, want := range map[string]string{
		"successCondition: 'result[0] >= 0.9'":                               "[0.9, null]",
		"successCondition: 'result[0] < 1'":                                  "[null, 0.9999999999999999]",
		"successCondition: 'result >= 2 && result <= 5'":                     "[2, 5]",
		"successCondition: 'result[0] == 0'":                                 "[0, 0]",
		"failureCondition: 'result[0] < 2 || result[0] > 5'":                 "[2, 5]",
		"successCondition: 'result[0] >= 9', failureCondition: 'result < 5'": "[9, null]",
	} {
		o := converted(t, argoWith("canary: {steps: [{analysis: {templates: [{templateName: t}]}}]}")+argoMetric(condition+prometheus))
		require.Len(t, o.checks, 1, condition)
		assertYAML(t, want, []*float64{o.checks[0].Min, o.checks[0].Max})
	}
}

func TestAnArgoGateThatCannotBeConvertedStopsTheReleaseInEveryRole(t *testing.T) {
	const uses = "{templates: [{templateName: t}]}"
	for _, metric := range []string{
		"successCondition: 'len(result) == 0 || result[0] > 1'" + prometheus,
		"successCondition: 'result[0] > {{args.absent}}'" + prometheus,
		"successCondition: 'result[0] > 1', consecutiveSuccessLimit: 3" + prometheus,
		"successCondition: 'result[0] > 1', failureLimit: -1" + prometheus,
		"successCondition: 'result[0] > 1', provider: {prometheus: {address: 'http://p', query: q, rangeQuery: {step: 1m}}}",
		"provider: {web: {url: 'http://web-next-db/health'}}",
		"provider: {web: {url: 'http://a', method: PUT, body: '{}'}}",
		"provider: {web: {url: 'http://a', timeoutSeconds: 600}}",
		"provider: {newRelic: {query: q}}",
	} {
		for _, strategy := range []string{
			"canary: {canaryService: web-next, steps: [{analysis: " + uses + "}]}",
			"canary: {canaryService: web-next, analysis: " + uses + "}",
			"blueGreen: {activeService: web, previewService: web-next, prePromotionAnalysis: " + uses + "}",
			"blueGreen: {activeService: web, previewService: web-next, postPromotionAnalysis: " + uses + "}",
		} {
			o := converted(t, argoWith(strategy)+argoMetric(metric))
			assert.Empty(t, o.checks, metric)
			assert.Contains(t, o.spec.Steps, pause(""), metric)
			assert.Contains(t, o.notes, "AnalysisTemplate/t: spec.metrics[0]: ", metric)
		}
	}
}

func TestAMetricFollowsArgosCanaryServiceToSluices(t *testing.T) {
	rollout := argoWith("canary: {stableService: web, canaryService: web-next, trafficRouting: {nginx: {stableIngress: edge}}, steps: [{analysis: {templates: [{templateName: t}]}}]}")
	o := converted(t, rollout+argoMetric("provider: {web: {url: 'http://web-next:8080/health'}}"))
	require.Len(t, o.checks, 1, o.notes)
	assert.EqualValues(t, "http://{{canary.service}}.{{namespace}}:8080/health", o.checks[0].HTTP.URL)
	assert.Contains(t, o.notes, "Service web-next became {{canary.service}}")

	o = converted(t, rollout+argoMetric(`successCondition: 'result[0] < 1', provider: {prometheus: {address: 'http://p', query: 'e{a="web-next",b=~"web-next.shop.svc"}'}}`))
	require.Len(t, o.checks, 1, o.notes)
	assert.Equal(t, `e{a="{{canary.service}}",b=~"{{canary.service}}.shop.svc"}`, o.checks[0].Prometheus.Query)

	inShop := strings.Replace(rollout, "name: web}", "name: web, namespace: shop}", 1)
	for host, converts := range map[string]bool{
		"web-next.shop": true, "web-next.shop.svc.cluster.local:80": true,
		"web-next.example.com": false, "web-next.shop.example.com": false, "web-next.staging.svc": false,
	} {
		o = converted(t, inShop+argoMetric("provider: {web: {url: 'http://"+host+"/health'}}"))
		assert.Equal(t, converts, len(o.checks) == 1, "%s: %s", host, o.notes)
	}

	unrouted := argoWith("canary: {canaryService: web-next, steps: [{analysis: {templates: [{templateName: t}]}}]}")
	assert.Empty(t, converted(t, unrouted+argoMetric("provider: {web: {url: 'http://web-next/health'}}")).checks, "without a route there is no canary Service")
}

func TestALostBackgroundAnalysisStopsTheReleaseBeforeEachRise(t *testing.T) {
	o := converted(t, argoWith("canary: {analysis: {templates: [{templateName: t}]}, steps: [{setWeight: 10}, {pause: {duration: 5m}}, {setWeight: 100}]}")+
		argoMetric("provider: {datadog: {query: q}}"))
	assertYAML(t, "[{weight: 10}, {pause: {duration: 5m}}, {pause: {}}, {weight: 100}, {pause: {}}]", o.spec.Steps)
}

func TestAnInlineTemplateBecomesADeployment(t *testing.T) {
	o := converted(t, sample(t, "argo-canary.yaml"))
	assertYAML(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: shop, labels: {team: payments}},
		spec: {replicas: 6, selector: {matchLabels: {app: till}}, template: {metadata: {labels: {app: till}},
		spec: {containers: [{name: till, image: "registry.example/till:7", env: [{name: RECEIPTS, value: "yes"}]}]}}}}`, o.Documents[0].Object)
	assertYAML(t, `[
		{name: declined-cards, delay: 0s, onError: Fail, interval: 2m, failureLimit: 1, max: 0.02,
			prometheus: {address: "http://prometheus.watch:9090", query: "avg(till_declined_ratio{pod_template_hash=\"{{canary.hash}}\"})\n"}},
		{name: balanced, delay: 0s, onError: Fail, http: {url: "http://ledger.shop/audit", bearerToken: {name: ledger, key: token}, condition: body.books.balanced == true}}]`, o.checks)
}
