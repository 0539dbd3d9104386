package analysisrun

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/manifest"
)

func rolloutWith(t *testing.T, status string) *v1alpha1.Rollout {
	t.Helper()
	var rollout v1alpha1.Rollout
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
metadata: {name: web, namespace: shop}
spec:
  workloadRef: {kind: Deployment, name: web}
  traffic: {service: web}
  steps: [{weight: 10}, {analysis: {template: a}}, {analysis: {template: a, args: {p: x}}}, {analysis: {template: b}}]
  analysis: {background: {template: a}, afterPromotion: {template: b}}
status: {`+status+`}`), &rollout))
	return &rollout
}

func filesOf(t *testing.T, manifests ...string) (Files, error) {
	t.Helper()
	var objects []manifest.Object
	require.Empty(t, manifest.Scan([]string{"-"}, strings.NewReader("---\n"+strings.Join(manifests, "\n---\n")), func(o manifest.Object) { objects = append(objects, o) }))
	return ReadFiles(objects, rolloutWith(t, ""))
}

func templateNamed(metadata string) string {
	return `{apiVersion: sluice.dev/v1alpha1, kind: AnalysisTemplate, metadata: {name: ` + metadata + `}, spec: {args: [{name: p, default: d}], checks: [{name: c, http: {url: "http://a.test"}}]}}`
}

func TestWhichAnalysesAreMeasured(t *testing.T) {
	files := func(manifests ...string) Selection {
		read, err := filesOf(t, manifests...)
		require.NoError(t, err)
		return Selection{Files: read}
	}
	const edited = `{apiVersion: sluice.dev/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {workloadRef: {kind: Deployment, name: web}, steps: [{weight: 5}, {analysis: {template: b, args: {p: z}}}]}}`
	for name, c := range map[string]struct {
		selection    Selection
		status, want string
	}{
		"all by default":          {Selection{}, "", "a map[] [step 2 background]; a map[p:x] [step 3]; b map[] [step 4]; b map[] [after promotion]"},
		"by name":                 {Selection{Templates: []string{"a", "c"}}, "", "a map[] [step 2 background]; a map[p:x] [step 3]; c map[] []"},
		"those in a file":         {files(templateNamed("b"), templateNamed("a, namespace: other")), "", "b map[] [step 4]; b map[] [after promotion]"},
		"with the file's Rollout": {files(templateNamed("b"), edited), "", "b map[p:z] [step 2]"},
		"as the release has them": {Selection{}, "release: {stage: Pausing, steps: [{analysis: {template: old}}]}", "old map[] [step 1]"},
	} {
		var got []string
		for _, u := range c.selection.uses(rolloutWith(t, c.status)) {
			got = append(got, fmt.Sprint(u.Template, " ", u.Args, " ", u.places))
		}
		assert.Equal(t, c.want, strings.Join(got, "; "), name)
	}
}

func TestATemplateFromAFileGetsTheCRDsDefaultsAndTheFlagsArguments(t *testing.T) {
	files, err := filesOf(t, templateNamed("a"))
	require.NoError(t, err)
	u := &use{template: files.templates[0], AnalysisRef: v1alpha1.AnalysisRef{Args: map[string]v1alpha1.ArgumentValue{"p": "x"}}}
	assert.Equal(t, "shop", u.template.Namespace)
	assert.EqualValues(t, "1m", u.template.Checks[0].Interval)
	assert.Equal(t, v1alpha1.TreatHold, u.template.Checks[0].OnNoData)

	selection := Selection{Args: map[string]string{"p": "y", "q": "z"}}
	assert.Equal(t, map[string]v1alpha1.ArgumentValue{"p": "y"}, selection.ref(u).Args)
	require.EqualError(t, selection.verify([]*use{u}), `--arg "q": no template has such an argument; use one of p`)
}

func TestFilesThatCannotBeUsed(t *testing.T) {
	for saying, manifests := range map[string][]string{
		"twice":                       {templateNamed("a"), templateNamed("a")},
		"neither an AnalysisTemplate": {strings.Replace(templateNamed("a"), "sluice.dev", "argoproj.io", 1)},
		"unknown kind":                {strings.Replace(templateNamed("a"), "AnalysisTemplate", "AnalysisTemplat", 1)},
	} {
		_, err := filesOf(t, manifests...)
		require.ErrorContains(t, err, saying)
	}
}

func TestWhatTheVariablesStandFor(t *testing.T) {
	release := func(fields string) string {
		return "release: {id: r, from: {revision: v1}, to: {revision: v2}, traffic: {service: web}, " + fields + "}"
	}
	stepping, standby := "stable: {revision: v1}, "+release("stage: Pausing"), "stable: {revision: v2}, standby: {}, "+release("stage: Finished, outcome: Succeeded")
	for name, c := range map[string]struct {
		status         string
		afterPromotion bool
		want           string
	}{
		"between releases":            {"stable: {revision: v1}", false, "v1 at web, v1 at web, "},
		"during one":                  {stepping, false, "v2 at web-canary, v1 at web, r"},
		"afterPromotion, during one":  {stepping, true, "v2 at web-canary, v1 at web, r"},
		"while it is rolled back":     {"stable: {revision: v1}, " + release("stage: Withdrawing, unwind: {}"), false, "v1 at web, v1 at web, "},
		"a step, during the standby":  {standby, false, "v2 at web, v2 at web, "},
		"afterPromotion, with it too": {standby, true, "v2 at web, v1 at web, r"},
	} {
		rollout := rolloutWith(t, c.status)
		v := variablesOf(rollout, rollout.Spec.Traffic, c.afterPromotion)
		assert.Equal(t, c.want, fmt.Sprintf("%s at %s, %s at %s, %s", v.now["canary.revision"], v.now["canary.service"], v.now["stable.revision"], v.now["stable.service"], v.Release), name)
		assert.NotEqual(t, v.inRelease["canary.revision"], v.inRelease["stable.revision"], name)
	}
}
