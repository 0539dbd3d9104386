package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/analysisrun"
	"sluice.dev/sluice/internal/testing/doctest"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// monitoring is where the manual expects Prometheus. The Service is headless because the sandbox's
// cluster IPs are loopback addresses, to which the worker sends no query.
const monitoring = `
{apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}
---
{apiVersion: v1, kind: Pod, metadata: {name: prometheus, namespace: monitoring, labels: {app: prometheus}}, spec: {containers: [{name: server, image: prometheus}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: prometheus, namespace: monitoring}, spec: {clusterIP: None, selector: {app: prometheus}, ports: [{port: 9090}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: console, namespace: monitoring}, spec: {selector: {app: prometheus}, ports: [{port: 80}]}}
`

// tryAnalysis runs `sluice analysis run web`.
func (w *world) tryAnalysis(args ...string) (string, int) {
	return w.trySluice(append([]string{"analysis", "run", "web", "--worker-namespace", workerNamespace}, args...)...)
}

// tryChecks measures some checks from a file, and returns them by name, with all that was printed.
func (w *world) tryChecks(checks []string, args ...string) (map[string]analysisrun.Check, string) {
	w.Helper()
	printed, code := w.tryAnalysis(append([]string{"-o", "json", "-f", w.file(gateOf(strings.Join(checks, ", ")))}, args...)...)
	var report analysisrun.Report
	require.NoError(w, json.NewDecoder(strings.NewReader(printed)).Decode(&report), printed)
	require.Len(w, report.Analyses, 1)
	require.Len(w, report.Analyses[0].Checks, len(checks), printed)
	assert.Equal(w, map[bool]int{true: 0, false: 1}[report.Passed], code)
	byName := map[string]analysisrun.Check{}
	for _, check := range report.Analyses[0].Checks {
		byName[check.Name] = check
	}
	return byName, printed
}

func (w *world) file(content string) string {
	w.Helper()
	path := filepath.Join(w.TempDir(), "analysis.yaml")
	require.NoError(w, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (w *world) assertVerdict(check analysisrun.Check, verdict analysisrun.Verdict, saying string) {
	w.Helper()
	assert.Equal(w, verdict, check.Verdict, "%+v", check)
	assert.Contains(w, strings.Join(append(append([]string{check.Message}, check.Notes...), check.Warnings...), "\n"), saying, check.Name)
}

func queryCheck(name, limits, query string) string {
	return fmt.Sprintf("{name: %s, %s, prometheus: {address: 'http://prometheus.monitoring.svc:9090', query: %q}}", name, limits, query)
}

func TestAnalysisRunMeasuresATemplateWithoutARelease(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(1), metrics: true})
	prometheus, err := box.StartPrometheus(w.ctx, w.proxies[0].URL)
	require.NoError(t, err)
	defer prometheus.Kill()
	kubelet := w.startKubeletAPI()
	kubelet.servers.Store("prometheus", prometheus.Host)
	_, err = box.Kubectl(w.ctx, monitoring, "apply", "-f", "-")
	require.NoError(t, err)

	// The stages share one Prometheus and one node.
	w.followTheManualsAnalysis()
	const written = "jsonpath={.metadata.generation} {.metadata.annotations} {.status.analyses}"
	before := w.kubectl("get", "rollout", "web", "-o", written)
	w.findMistakesInTemplates()
	w.tryJobChecks()
	w.tryTheLimitsOfAnalysisRun(kubelet, "http://"+prometheus.Host)
	assert.Equal(t, before, w.kubectl("get", "rollout", "web", "-o", written), "nothing writes to the Rollout")
	w.measureTheSidesOfARelease()
}

func (w *world) followTheManualsAnalysis() {
	block := func(language string) string {
		return doctest.Blocks(w.T, filepath.Join(box.Root, "docs/analysis.md"), "Try a template", language)[0]
	}
	commands := strings.Split(strings.TrimSpace(strings.ReplaceAll(block("sh"), "analysis.yaml", w.file(block("yaml")))), "\n")
	require.Len(w, commands, 2)
	w.kubectl(strings.Fields(strings.TrimPrefix(commands[0], "kubectl "))...)
	w.awaitStable("web-v1")
	// Prometheus has no rate until it has scraped twice.
	w.eventually(func(t *assert.CollectT) {
		printed, code := w.trySluice(append(strings.Fields(strings.TrimPrefix(commands[1], "sluice ")), "--worker-namespace", workerNamespace)...)
		assert.Equal(t, block("text"), strings.ReplaceAll(printed, w.namespace, "shop"))
		assert.Zero(t, code)
	})
}

func (w *world) findMistakesInTemplates() {
	checks, _ := w.tryChecks([]string{
		queryCheck("typo", "max: 1, onNoData: Pass", "sum(traefik_servise_requests_total)"),
		queryCheck("syntax", "max: 1", "sum(up"),
		queryCheck("threshold", "max: 0.5", "sum(up)"),
		queryCheck("compared", "compare: {worse: Higher}", `count(up{revision!="{{side.revision}}"})`),
		`{name: page, http: {url: "http://{{canary.service}}.{{namespace}}/{{canary.revision}}"}}`,
		`{name: bare, http: {url: "http://{{canary.service}}/"}}`,
		`{name: port, http: {url: "http://{{canary.service}}.{{namespace}}:81/"}}`,
		`{name: missing, max: 1, prometheus: {address: "http://prometeus.monitoring.svc:9090", query: up}}`,
	})
	w.assertVerdict(checks["typo"], analysisrun.Inconclusive, "no series")
	w.assertVerdict(checks["typo"], analysisrun.Inconclusive, "A release counts an answer with no data as passed")
	w.assertVerdict(checks["syntax"], analysisrun.Invalid, "parse error")
	w.assertVerdict(checks["threshold"], analysisrun.Failed, "value 1, limit 0.5")
	w.assertVerdict(checks["compared"], analysisrun.Passed, "compared with themselves")
	w.assertVerdict(checks["bare"], analysisrun.Inconclusive, "write web.{{namespace}}")
	w.assertVerdict(checks["port"], analysisrun.Inconclusive, "has no TCP port 81; its ports are 80")
	w.assertVerdict(checks["missing"], analysisrun.Inconclusive, "there is no Service prometeus in namespace monitoring")
	assert.Equal(w, []analysisrun.Request{{Method: "GET", URL: "http://web." + w.namespace + "/web-v1", Status: 200}}, checks["page"].Requests)

	unknownVariable := gateOf(queryCheck("a", "max: 1", `up{a="{{canary.servcie}}"}`))
	w.apply(unknownVariable)
	for _, c := range []struct {
		args   []string
		code   int
		saying string
	}{
		{[]string{"-f", w.file(unknownVariable)}, 1, `analysis.yaml:3: AnalysisTemplate/gate: spec.checks[0].prometheus.query: there is no variable "canary.servcie"`},
		{[]string{"--template", "gate"}, 1, `check "a" is invalid: AnalysisTemplate gate, check a, prometheus.query: there is no variable "canary.servcie"`},
		{[]string{"--template", "absent"}, 1, "AnalysisTemplate absent does not exist"},
		{[]string{"--check", "erors"}, 2, "use one of errors"},
		{[]string{"--arg", "path"}, 2, "write NAME=VALUE"},
		{[]string{"-o", "yaml", "--check", "errors"}, 0, "verdict: Passed"},
	} {
		printed, code := w.tryAnalysis(c.args...)
		assert.Contains(w, printed, c.saying)
		assert.Equal(w, c.code, code, printed)
	}
}

func (w *world) tryJobChecks() {
	job := func(name, container string) string {
		return fmt.Sprintf("{name: %s, job: {template: {spec: {containers: [{%s}]}}}}", name, container)
	}
	jobs := []string{job("good", "name: tests, image: tests"), job("bad", "name: tests, image: 'tests:broken'"), job("malformed", "name: Tests, image: tests")}
	checks, _ := w.tryChecks(jobs)
	w.assertVerdict(checks["good"], analysisrun.Skipped, "--run-jobs")
	w.assertVerdict(checks["malformed"], analysisrun.Invalid, "containers[0].name")
	assert.Empty(w, w.kubectl("get", "jobs", "-o", "name"))
	printed, code := w.tryAnalysis("-f", w.file(gateOf(jobs[0])))
	assert.Equal(w, 1, code, "a skipped check has not passed: %s", printed)

	checks, _ = w.tryChecks(jobs, "--run-jobs")
	w.assertVerdict(checks["good"], analysisrun.Passed, "has completed")
	w.assertVerdict(checks["bad"], analysisrun.Failed, "has failed")
	assert.Equal(w, []string{" [2Jthe log of tests"}, checks["bad"].Log)
	assert.Empty(w, w.kubectl("get", "jobs", "-o", "name"))
}

func (w *world) tryTheLimitsOfAnalysisRun(kubelet *kubeletAPI, prometheus string) {
	const token = "t0ken-of-the-vault"
	local, vault := w.startSource(healthy), w.startSource("")
	vault.answer(http.StatusUnprocessableEntity, `{"status":"error","errorType":"execution","error":"\u001b[2Jwho is `+token+`"}`)
	kubelet.servers.Store("vault", strings.TrimPrefix(vault.url, "http://"))
	w.apply(`{apiVersion: v1, kind: Pod, metadata: {name: vault, labels: {app: vault}}, spec: {containers: [{name: server, image: vault}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: vault}, spec: {clusterIP: None, selector: {app: vault}, ports: [{port: 80}]}}`)
	w.kubectl("create", "secret", "generic", "vault", "--from-literal=token="+token)
	w.kubectl("wait", "pod/vault", "--for=condition=Ready", "--timeout=90s")
	secret := `{name: secret, max: 1, prometheus: {address: "http://vault.{{namespace}}", query: up, bearerToken: {name: vault, key: token}}}`
	laptop := fmt.Sprintf("{name: laptop, http: {url: %q}}", local.url)
	foreign := `{name: foreign, http: {url: "http://console.monitoring.svc/-/ready"}}`

	// The worker may call 127.0.0.1, but on the user's machine that is another host.
	checks, printed := w.tryChecks([]string{secret, laptop, foreign})
	w.assertVerdict(checks["secret"], analysisrun.Inconclusive, " [2Jwho is [secret]")
	require.NotNil(w, vault.last.Load())
	assert.Equal(w, "Bearer "+token, vault.last.Load().Header.Get("Authorization"))
	assert.NotContains(w, printed, token)
	w.assertVerdict(checks["laptop"], analysisrun.Inconclusive, "add --allow-host 127.0.0.1:")
	w.assertVerdict(checks["foreign"], analysisrun.Invalid, "the worker would refuse to call console.monitoring.svc:80")
	checks, _ = w.tryChecks([]string{laptop}, "--prometheus", local.url)
	w.assertVerdict(checks["laptop"], analysisrun.Inconclusive, "add --allow-host")
	assert.Zero(w, local.asked.Load())

	checks, _ = w.tryChecks([]string{laptop, foreign}, "--allow-host", "127.0.0.1,console.monitoring.svc")
	w.assertVerdict(checks["laptop"], analysisrun.Passed, "HTTP 200")
	w.assertVerdict(checks["foreign"], analysisrun.Passed, "The worker would refuse to call console.monitoring.svc:80")

	// This worker has the chart's defaults: it reads no Secret and runs no Job.
	w.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: strict, labels: {app.kubernetes.io/name: sluice}}, spec: {replicas: 0, selector: {matchLabels: {app.kubernetes.io/component: worker}},
  template: {metadata: {labels: {app.kubernetes.io/component: worker}}, spec: {containers: [{name: worker, image: sluice, args: ["--outbound-hosts=vault.` + w.namespace + `"]}]}}}}`)
	asked := vault.asked.Load()
	checks, _ = w.tryChecks([]string{secret, queryCheck("up", "min: 1", "sum(up)"), "{name: job, job: {template: {spec: {containers: [{name: a, image: a}]}}}}"}, "--worker-namespace", w.namespace)
	w.assertVerdict(checks["secret"], analysisrun.Inconclusive, "the worker may not read Secret vault")
	w.assertVerdict(checks["up"], analysisrun.Invalid, "--outbound-hosts")
	w.assertVerdict(checks["job"], analysisrun.Invalid, "--analysis-jobs")
	assert.Equal(w, asked, vault.asked.Load())
	checks, _ = w.tryChecks([]string{secret}, "--worker-namespace", w.namespace, "--allow-secret", "vault")
	w.assertVerdict(checks["secret"], analysisrun.Inconclusive, "The worker may not read Secret vault")
	assert.Equal(w, asked+1, vault.asked.Load())

	// A user with the chart's viewer role in this namespace, who may also see pods, can neither see the worker nor port-forward.
	w.kubectl("create", "serviceaccount", "viewer")
	w.kubectl("create", "role", "pods", "--verb=get", "--resource=pods")
	w.kubectl("create", "rolebinding", "pods", "--role=pods", "--serviceaccount="+w.namespace+":viewer")
	w.kubectl("create", "rolebinding", "viewer", "--clusterrole=sluice-viewer", "--serviceaccount="+w.namespace+":viewer")
	viewer, err := box.Token(w.ctx, w.namespace, "viewer")
	require.NoError(w, err)
	kubeconfig := filepath.Join(w.TempDir(), "kubeconfig")
	require.NoError(w, sandbox.WriteKubeconfig(kubeconfig, box.Config.Host, box.Config.CAData, viewer))
	up, page := queryCheck("up", "min: 1", "sum(up)"), `{name: page, http: {url: "http://web.{{namespace}}"}}`
	checks, printed = w.tryChecks([]string{secret, up, page}, "--kubeconfig", kubeconfig)
	assert.Contains(w, printed, "The worker's settings are unknown")
	w.assertVerdict(checks["secret"], analysisrun.Inconclusive, "add --allow-secret vault")
	w.assertVerdict(checks["up"], analysisrun.Inconclusive, "--prometheus URL")
	w.assertVerdict(checks["page"], analysisrun.Inconclusive, `cannot create resource "pods/portforward"`)
	checks, _ = w.tryChecks([]string{up, secret}, "--kubeconfig", kubeconfig, "--prometheus", prometheus, "--allow-secret", "vault")
	w.assertVerdict(checks["up"], analysisrun.Passed, "--prometheus took the place")
	w.assertVerdict(checks["secret"], analysisrun.Inconclusive, "you may not read Secret vault")

	vault.server.Close()
	checks, _ = w.tryChecks([]string{secret})
	w.assertVerdict(checks["secret"], analysisrun.Inconclusive, "the port-forward to port 80 of pod vault failed")
}

func (w *world) measureTheSidesOfARelease() {
	w.adopt(setup{steps: halfway})
	w.start("web:broken")
	release := w.awaitPause(2).Release
	file := w.file(gateOf(`{name: canary, http: {url: "http://{{canary.service}}.{{namespace}}", failOn: [500]}}, {name: stable, http: {url: "http://{{stable.service}}.{{namespace}}"}}, ` +
		queryCheck("errors", "compare: {worse: Higher, margin: 0.01}",
			`count(traefik_service_requests_total{service=~"(.*-svc-)?{{namespace}}-{{side.service}}-(http-)?[0-9]+@.*", code="500"}) or vector(0)`)))
	var printed string
	w.eventually(func(t *assert.CollectT) {
		var code int
		printed, code = w.tryAnalysis("-f", file)
		assert.Equal(t, 1, code)
		assert.Contains(t, printed, `check "errors" failed: canary 1, stable 0, limit 0.01`)
	})
	assert.Contains(w, printed, "the sides of release "+release.ID+": canary web-v2, stable web-v1")
	assert.Contains(w, printed, `check "canary" failed: the server answered HTTP 500`)
	assert.Contains(w, printed, "GET http://web-canary."+w.namespace)
	assert.Contains(w, printed, `check "stable" passed`)
}

func TestAnalysisRunFindsItsServiceInASharedRoutingAndDeletesItsJobAfterCtrlC(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(box.Gateway() + app(1) + sandbox.Service("api", "api") + sandbox.Route("api", "api") + `---
{apiVersion: sluice.dev/v1alpha1, kind: TrafficRouting, metadata: {name: shared}, spec: {
  traffic: [{service: api, routes: [{kind: HTTPRoute, name: api}]}, {service: web, routes: [{kind: HTTPRoute, name: web}]}]}}` +
		rollout("web", setup{noRoute: true, more: "trafficRoutingRef: shared"}))
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) { assert.NotNil(t, status.Stable) })
	source := w.startSource(healthy)
	checks, _ := w.tryChecks([]string{fmt.Sprintf(`{name: post, http: {url: "%s/{{canary.service}}", body: '{"of": "{{workload}}"}'}}`, source.url)}, "--allow-host", "127.0.0.1")
	assert.Equal(t, []analysisrun.Request{{Method: "POST", URL: source.url + "/web", Body: `{"of": "web"}`, Status: 200}}, checks["post"].Requests)

	file := w.file(gateOf("{name: smoke, job: {template: {spec: {containers: [{name: test, image: 'test:endless'}]}}}}"))
	command := box.Command(t.Context(), "sluice", "-n", w.namespace, "analysis", "run", "web", "-f", file, "--run-jobs")
	require.NoError(t, command.Start())
	w.awaitPods("test:endless", 1)
	require.NoError(t, command.Process.Signal(os.Interrupt))
	require.EqualError(t, command.Wait(), "exit status 1")
	assert.Empty(t, w.kubectl("get", "jobs", "-o", "name"))
}
