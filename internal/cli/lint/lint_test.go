package lint

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/cli/manifest"
)

const (
	rollout  = "apiVersion: sluice.dev/v1alpha1\nkind: Rollout\nmetadata: {name: web}\nspec:\n  workloadRef: {name: web}\n"
	template = "apiVersion: sluice.dev/v1alpha1\nkind: AnalysisTemplate\nmetadata: {name: t}\nspec:\n  args: [{name: host}]\n  checks:\n"
	shop     = "apiVersion: sluice.dev/v1alpha1\nkind: Fleet\nmetadata: {name: shop, namespace: a}\nspec:\n"
	office   = "apiVersion: sluice.dev/v1alpha1\nkind: ReleasePolicy\nmetadata: {name: office}\nspec:\n"
)

func TestFindings(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(rollout, from, to, 1) }
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"good":           {rollout + "  steps: [{weight: 5}]\nstatus: {phase: Odd}", nil},
		"schema":         {rollout + "  steps:\n  - weight: 5\n  - weight: 101", []string{"f:8: Rollout/web: spec.steps[1].weight: should be less than or equal to 100"}},
		"CEL":            {rollout + "  standby: {duration: 1h}", []string{"f:6: Rollout/web: spec.standby: needs spec.traffic"}},
		"near miss":      {rollout + "  steps:\n  - pause: {duartion: 5m}", []string{`f:7: Rollout/web: spec.steps[0].pause.duartion: unknown field; did you mean "duration"?`}},
		"far miss":       {rollout + "  confirm: {colour: red}", []string{"unknown field; use one of drain, evidence"}},
		"all at once":    {rollout + "  confirm: {onTimeout: Shrug}\n  steps: [{pause: {duration: 5}}, {}]", []string{`f:6: Rollout/web: spec.confirm.onTimeout: "Shrug" is not allowed`, "give a duration its unit", "exactly one of"}},
		"required":       {edit("{name: web}\nspec:\n  workloadRef: {name: web}", "{name: web}\nspec:\n  steps: []"), []string{"f:4: Rollout/web: spec.workloadRef: is required"}},
		"list keys":      {rollout + "  traffic: {service: web, routes: [{name: a}, {kind: HTTPRoute, name: a}]}", []string{"spec.traffic.routes[1]: Duplicate value"}},
		"YAML 1.1":       {rollout + "  traffic: {service: web, routes: [{name: a}]}\n  steps: [{match: [{headers: [{name: a, value: yes}]}]}]", []string{"as booleans; put it in quotes"}},
		"duplicate":      {rollout + "  workloadRef: {name: cart}", []string{"f:6: Rollout/web: spec.workloadRef: duplicate key"}},
		"version":        {edit("v1alpha1", "v1"), []string{"f:1: Rollout/web: apiVersion: "}},
		"group":          {edit("sluice.dev", "sluice.io"), []string{"write apiVersion: sluice.dev/v1alpha1"}},
		"no apiVersion":  {edit("apiVersion: sluice.dev/v1alpha1\n", ""), []string{"write apiVersion"}},
		"kind":           {edit("Rollout", "RollOut"), []string{`f:2: RollOut/web: kind: unknown kind "RollOut"; did you mean "Rollout"?`}},
		"name":           {edit("name: web", "name: Web"), []string{"f:3: Rollout/Web: metadata.name: a lowercase RFC 1123 subdomain"}},
		"metadata":       {edit("name: web", "name: web, lables: {}"), []string{`metadata.lables: unknown field; did you mean "labels"?`}},
		"label":          {edit("name: web", "name: web, labels: {v: 2}"), []string{"metadata.labels[v]: must be a string"}},
		"terminal codes": {rollout + `  "a\e[2J\nb": 1`, []string{"f:6: Rollout/web: spec.a [2J b: unknown field"}},
		"judge too soon": {rollout + "  traffic: {service: web, routes: [{name: a}]}\n  steps: [{judge: {}}]", []string{"f:7: Rollout/web: spec.steps: step 1 is a judge step, but only one side"}},
		"judge no route": {rollout + "  steps: [{weight: 10}, {judge: {}}]", []string{"without a route no proxy counts each side's requests"}},
		"judge query":    {rollout + "  judge: {prometheus: {address: 'http://p', requests: all, errors: failed}}", []string{"spec.judge.prometheus.requests: it selects the same series"}},
		"judge variable": {rollout + "  judge: {prometheus: {address: 'http://p', requests: '{{side.hsh}}', errors: failed}}", []string{`spec.judge.prometheus.requests: there is no variable "side.hsh"`}},
		"judge address":  {rollout + "  judge: {prometheus: {address: 'http://{{host}}', requests: all, errors: failed}}", []string{`spec.judge.prometheus.address: there is no variable "host"`}},
		"judge settings": {rollout + "  steps: [{judge: {timeout: 1m}}, {judge: true}]", []string{"so put timeout under spec.judge", "write {} for one with no fields"}},
		"judge timeout":  {rollout + "  judge: {timeout: 1d}", []string{"spec.judge.timeout: "}},
		"judge warm-up":  {rollout + "  judge: {warmUp: 10m}", []string{"spec.judge: timeout (5m by default) must be longer than warmUp"}},
		"good Fleet":     {shop + "  rollouts: [[web], [b/web]]", nil},
		"flat list":      {shop + "  rollouts: [web]", []string{"f:5: Fleet/shop: spec.rollouts[0]: must be a list; write spec.rollouts as a list of groups"}},
		"flat waves":     {shop + "  rollouts: [[web]]\n  waves: [eu]", []string{"write each wave as {clusters: [NAME]}"}},
		"Rollout twice":  {shop + "  rollouts: [[web], [a/web]]", []string{"f:5: Fleet/shop: spec.rollouts[1][0]: Rollout a/web is listed twice, first as spec.rollouts[0][0]"}},
		"cluster twice":  {shop + "  rollouts: [[web]]\n  waves:\n  - clusters: [eu]\n  - clusters: [us, eu]", []string{"f:8: Fleet/shop: spec.waves[1].clusters[1]: cluster eu is listed twice, in waves 1 and 2"}},
		"zone":           {office + "  windows: [{from: '09:00', to: '16:00', zone: CEST}]", []string{`f:5: ReleasePolicy/office: spec.windows[0].zone: "CEST" is not a time zone`}},
		"time of day":    {office + "  windows: [{from: '9:00', to: '16:00'}]", []string{"with two digits for the hour"}},
		"day":            {office + "  windows: [{days: [Monday], from: '09:00', to: '16:00'}]", []string{`spec.windows[0].days[0]: "Monday" is not allowed`}},
		"freeze":         {office + "  freezes: [{from: '2027-02-01T00:00:00Z', to: '2027-01-01T00:00:00Z'}]", []string{"to must be later than from"}},
		"good template":  {template + "  - {name: a, http: {url: 'http://{{args.host}}/{{canary.service}}'}}", nil},
		"no scheme":      {template + "  - {name: a, http: {url: web/health}}", []string{"spec.checks[0].http.url: must be a URL that begins with http://"}},
		"every check": {template + `  - {name: a, http: {url: "http://{{args.hots}}"}}
  - {name: b, http: {url: "http://a", condition: "body.("}}
  - {name: c, interval: 10ms, http: {url: "http://a"}}
  - {name: d, http: {url: "http://a", headers: [{name: h, value: "{{"}]}}
  - {name: e, job: {template: {spec: {containres: []}}}}`, []string{
			`f:7: AnalysisTemplate/t: spec.checks[0].http.url: there is no variable "args.hots"`, "f:8: AnalysisTemplate/t: spec.checks[1].http.condition: ",
			"spec.checks[2].interval: it must be at least 1s", "spec.checks[3].http.headers[0].value: ", "spec.checks[4].job: ",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			report := Check(manifest.Parse("f", []byte(c.text)))
			assert.EqualValues(t, 1, report.Checked)
			require.Len(t, report.Findings, len(c.want))
			for i, want := range c.want {
				assert.Contains(t, report.Findings[i].String(), want)
			}
		})
	}
}

func TestOtherPeoplesKindsAreSkipped(t *testing.T) {
	report := Check(manifest.Parse("f", []byte(`
{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {a: 1, a: 2}}
---
{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component}
---
replicaCount: 2`)))
	assert.Empty(t, report.Findings)
	assert.EqualValues(t, 3, report.Skipped)
	require.Len(t, report.Hints, 1)
	assert.Contains(t, report.Hints[0].Message, "sluice init --from")
}

func TestEveryCRDCompilesAndTheExamplesPass(t *testing.T) {
	for kind, load := range kinds() {
		assert.NotNil(t, load(), kind)
	}
	var report Report
	report.Finish(manifest.Scan([]string{"../../../deploy/examples"}, nil, report.Add))
	assert.Empty(t, report.Findings)
	assert.Positive(t, report.Checked)
}
