package analysis

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	"sluice.dev/sluice/api/v1alpha1"
)

func builtin() Variables {
	return Builtin("shop", "web", Side{v1alpha1.RevisionRef{Revision: "web-v1", PodTemplateHash: "aaa"}, "web"},
		Side{v1alpha1.RevisionRef{Revision: "web-v2", PodTemplateHash: "bbb"}, "web-canary"})
}

// template decodes checks, given as the inside of YAML mappings and named a, b and so on, with the API server's defaults.
func template(t require.TestingT, checks ...string) *Template {
	var list []any
	for i, text := range checks {
		check := map[string]any{"name": string(rune('a' + i)), "interval": "1m", "count": int64(1), "onNoData": "Hold", "onError": "Hold"}
		require.NoError(t, yaml.Unmarshal([]byte("---\n{"+text+"}"), &check))
		list = append(list, check)
	}
	decoded, err := Decode(map[string]any{"metadata": map[string]any{"name": "t"}, "spec": map[string]any{"checks": list}})
	require.NoError(t, err)
	return decoded
}

const job = `job: {backoffLimit: 2, template: {spec: {containers: [{name: a, image: b}]}}}`

func TestBindFindsATemplatesMistakes(t *testing.T) {
	for check, want := range map[string]string{
		job: "",
		`http: {url: "http://{{canary.service}}.{{namespace}}"}`:                                          "",
		`compare: {worse: Higher}, prometheus: {address: "http://p", query: "a{b='{{side.hash}}'}"}`:      "",
		`compare: {worse: Higher}, http: {url: "http://p", headers: [{name: h, value: "{{side.hash}}"}]}`: "",
		`compare: {worse: Higher}, prometheus: {address: "http://p", query: "a{b='{{canary.hash}}'}"}`:    "compare: the request is the same",
		`interval: 500ms, http: {url: "http://p"}`:                                                        "interval: it must be at least 1s",
		`timeout: 61s, http: {url: "http://p"}`:                                                           "timeout: it must be at most 1m",
		`prometheus: {address: "http://{{host}}", query: up}`:                                             `prometheus.address: there is no variable "host"`,
		`prometheus: {address: "http://p", query: "{{args.q}}"}`:                                          `prometheus.query: there is no variable "args.q"`,
		`http: {url: "http://p/{{a}}"}`:                                                                   "http.url: there is no variable",
		`http: {url: "http://p", body: "{"}`:                                                              "http.body: it is not JSON",
		`http: {url: "http://p", headers: [{name: h, value: "{{a}}"}]}`:                                   "header h: there is no variable",
		`http: {url: "http://p", condition: "body.a =="}`:                                                 "http: the expression is not valid CEL",
		`http: {url: "http://p", condition: "result.ok"}`:                                                 "http: the expression is not valid CEL: undeclared reference to 'result'",
		`http: {url: "http://p", condition: "has(body.a) ? true : null || result.ok"}`:                    "http: the expression is not valid CEL",
		`job: {template: {spec: {}}}`:                                                                     "job: it has no template.spec.containers",
		`job: {spec: {template: {}}}`:                                                                     "job: it is not the spec of a Job",
	} {
		_, err := template(t, check).Bind(v1alpha1.AnalysisRef{}, builtin(), true)
		if want == "" {
			require.NoError(t, err, check)
		} else {
			require.ErrorContains(t, err, "AnalysisTemplate t, check a, "+want, check)
		}
	}
}

func TestJobsAreOptIn(t *testing.T) {
	_, err := template(t, job).Bind(v1alpha1.AnalysisRef{}, builtin(), false)
	require.ErrorContains(t, err, "--analysis-jobs")
}

func TestArguments(t *testing.T) {
	type args = map[string]v1alpha1.ArgumentValue
	tmpl, given := template(t, `prometheus: {address: "http://p/{{args.tenant}}", query: "a > {{args.limit}}"}`), builtin()
	tmpl.Args = []v1alpha1.Argument{{Name: "tenant"}, {Name: "limit", Default: new(v1alpha1.ArgumentValue("5"))}}
	for _, c := range []struct {
		args      args
		want, err string
	}{
		{args: args{"tenant": "a b"}, want: "http://p/a%20b a > 5"},
		{args: args{"tenant": "", "limit": "6"}, want: "http://p/ a > 6"},
		{err: "needs the argument tenant"},
		{args: args{"tenant": "a", "limt": "6"}, err: `has no argument "limt"`},
		{args: args{"tenant": "a", "limit": "6 or b"}, err: "the value of variable args.limit must be"},
		// Prometheus' client would unescape it, and resolve the dots.
		{args: args{"tenant": "../other"}, err: "prometheus.address: its path must not contain an escaped slash"},
	} {
		v, err := tmpl.Bind(v1alpha1.AnalysisRef{Args: c.args}, given, false)
		if c.err != "" {
			require.ErrorContains(t, err, c.err)
			continue
		}
		require.NoError(t, err)
		request, err := tmpl.Checks[0].Request(v)
		require.NoError(t, err)
		assert.Equal(t, c.want, request.URL+" "+request.Query)
	}
	assert.Equal(t, builtin(), given)
}

func TestARequestLeavesTheTemplateAsItIs(t *testing.T) {
	check := template(t, `http: {url: "http://p", headers: [{name: h, value: "{{workload}}"}]}`).Checks[0]
	request, err := check.Request(builtin())
	require.NoError(t, err)
	assert.Equal(t, "web", request.Access.Headers[0].Value)
	assert.Equal(t, "{{workload}}", check.HTTP.Headers[0].Value)
}

func TestDeadlines(t *testing.T) {
	for check, want := range map[string]time.Duration{
		"http: {}": 10 * time.Second, "timeout: 2s, http: {}": 2 * time.Second,
		job: 10 * time.Minute, "timeout: 1h, " + job: time.Hour, "timeout: 1ms, " + job: time.Second,
	} {
		assert.Equal(t, want, template(t, check).Checks[0].Deadline(), check)
	}
}
