package convert

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/lint"
	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/testing/proptest"
)

// outcome is a result whose documents have passed lint.
type outcome struct {
	Result
	spec   v1alpha1.RolloutSpec
	checks []v1alpha1.Check
	notes  string
}

func converted(t *testing.T, text string) outcome {
	t.Helper()
	return convertedWith(t, text, Options{})
}

func convertedWith(t *testing.T, text string, options Options) outcome {
	t.Helper()
	in := manifest.Parse("f", []byte(text))
	require.Empty(t, in.Problems)
	o := outcome{Result: Convert(in.Objects, options)}
	require.Empty(t, o.Mistakes)
	written, err := manifest.Write(o.Documents...)
	require.NoError(t, err)
	require.Empty(t, lint.Check(manifest.Parse("output", written)).Findings)
	for _, document := range o.Documents {
		switch object := document.Object.(type) {
		case v1alpha1.Rollout:
			o.spec = object.Spec
		case v1alpha1.AnalysisTemplate:
			o.checks = append(o.checks, object.Spec.Checks...)
		}
	}
	o.notes = fmt.Sprint(o.Dropped, o.Changed)
	return o
}

func assertYAML(t *testing.T, want string, got any) {
	t.Helper()
	encoded, err := yaml.Marshal(got)
	require.NoError(t, err)
	assert.YAMLEq(t, want, string(encoded))
}

func sample(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(text)
}

func TestTheSamplesListExactlyWhatIsLost(t *testing.T) {
	for name, want := range map[string][]string{
		"argo-canary.yaml": {
			"metadata.annotations[notifications.argoproj.io/subscribe.on-rollout-aborted.slack]", "spec.strategy.canary.maxSurge",
			"spec.strategy.canary.trafficRouting.managedRoutes", "spec.strategy.canary.trafficRouting.istio.virtualService.routes",
			"spec.strategy.canary.analysis.startingStep", "spec.metrics[1]",
		},
		"argo-bluegreen.yaml": {"spec.replicas", "spec.workloadRef.scaleDown", "spec.strategy.blueGreen.previewService"},
		"flagger.yaml":        {"spec.autoscalerRef", "spec.service", "spec.analysis.webhooks[2]"},
	} {
		o := converted(t, sample(t, name))
		var got []string
		for _, dropped := range o.Dropped {
			got = append(got, dropped.Field)
		}
		assert.Equal(t, want, got, name)
		assert.Len(t, o.Migrations, 1)
	}
}

func TestMistakesInTheSourceAreNamed(t *testing.T) {
	for want, text := range map[string]string{
		"spec.strategy.canary.steps[0].setWeight: must be a whole number": argoWith("canary: {steps: [{setWeight: '5'}]}"),
		"steps[0].pause.duration: must be a duration":                     argoWith("canary: {steps: [{pause: {duration: 2d}}]}"),
		"this step has no action":                                         argoWith("canary: {steps: [{pause: null}]}"),
		"does not allow pause and setWeight in one step":                  argoWith("canary: {steps: [{setWeight: 5, pause: {}}]}"),
		"duplicate key":                                         argoWith("canary: {steps: [], steps: []}"),
		"needs one of canary and blueGreen":                     argoWith(""),
		"activeService is missing":                              argoWith("blueGreen: {}"),
		"spec.targetRef.kind: Sluice releases only Deployments": strings.Replace(canaryWith("istio", ""), "Deployment", "DaemonSet", 1),
	} {
		assert.Contains(t, fmt.Sprint(Convert(manifest.Parse("f", []byte(text)).Objects, Options{}).Mistakes), want)
	}
}

// mappings returns the mappings in a value, in a fixed order.
func mappings(value any) (all []map[string]any) {
	switch value := value.(type) {
	case map[string]any:
		all = append(all, value)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			all = append(all, mappings(value[key])...)
		}
	case []any:
		for _, item := range value {
			all = append(all, mappings(item)...)
		}
	}
	return all
}

func TestAFieldPutAnywhereIsCarriedOverOrListed(t *testing.T) {
	samples := []string{sample(t, "argo-canary.yaml"), sample(t, "argo-bluegreen.yaml"), sample(t, "flagger.yaml")}
	proptest.Check(t, func(t *rapid.T) {
		objects := manifest.Parse("f", []byte(rapid.SampledFrom(samples).Draw(t, "sample"))).Objects
		object := objects[rapid.IntRange(0, 1).Draw(t, "object")]
		all := mappings(object.Object)
		all[rapid.IntRange(0, len(all)-1).Draw(t, "mapping")]["novel"] = "novel"
		path := pathOf(newField("", object.Object), "novel")

		result := Convert(objects, Options{})
		written, err := manifest.Write(result.Documents...)
		require.NoError(t, err)
		listed := slices.ContainsFunc(slices.Concat(result.Dropped, result.Mistakes), func(r manifest.Remark) bool {
			return r.Object == object.Title() && strings.HasPrefix(path, r.Field)
		})
		// A variable that no query uses has no effect in Flagger either.
		assert.True(t, listed || strings.Contains(string(written), "novel") || strings.Contains(path, "templateVariables"), path)
	})
}

func pathOf(f *field, value string) string {
	if f.value == value {
		return f.path
	}
	for _, child := range f.children() {
		if path := pathOf(child, value); path != "" {
			return path
		}
	}
	return ""
}

func TestABrokenSourceIsConvertedOrNamed(t *testing.T) {
	samples := []string{sample(t, "argo-canary.yaml"), sample(t, "argo-bluegreen.yaml"), sample(t, "flagger.yaml")}
	odd := rapid.SampledFrom([]any{nil, "", "a\nb", int64(-1), int64(1 << 40), 0.5, true, []any{}, []any{nil}, map[string]any{}})
	proptest.Check(t, func(t *rapid.T) {
		objects := manifest.Parse("f", []byte(rapid.SampledFrom(samples).Draw(t, "sample"))).Objects
		all := slices.DeleteFunc(mappings(objects[rapid.IntRange(0, 1).Draw(t, "object")].Object), func(m map[string]any) bool { return len(m) == 0 })
		mapping := all[rapid.IntRange(0, len(all)-1).Draw(t, "mapping")]
		mapping[rapid.SampledFrom(slices.Sorted(maps.Keys(mapping))).Draw(t, "key")] = odd.Draw(t, "value")
		result := Convert(objects, Options{})
		assert.Positive(t, len(result.Documents)+len(result.Mistakes)+len(result.Dropped))
		_, err := manifest.Write(result.Documents...)
		require.NoError(t, err)
	})
}
