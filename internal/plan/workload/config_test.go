package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/proptest"
)

func parseTemplate(t *testing.T, text string) Template {
	t.Helper()
	var object map[string]any
	require.NoError(t, yaml.Unmarshal([]byte("spec: {template: "+text+"}"), &object))
	template, err := TemplateOf(object)
	require.NoError(t, err)
	return template
}

func TestAnObjectIsOptionalOnlyIfEveryReferenceToItIs(t *testing.T) {
	template := parseTemplate(t, `{spec: {
  imagePullSecrets: [{name: registry}],
  volumes: [{configMap: {name: a, optional: true}}, {secret: {secretName: a}}, {projected: {sources: [{configMap: {name: b}}, {secret: {name: b, optional: true}}]}}],
  initContainers: [{env: [{valueFrom: {configMapKeyRef: {name: c, optional: true}}}, {valueFrom: {secretKeyRef: {name: c}}}, {value: plain}]}],
  containers: [{envFrom: [{configMapRef: {name: c}}, {secretRef: {name: d, optional: false}}]}]}}`)
	uses := map[string]ConfigUse{}
	for ref, use := range template.ConfigUses {
		uses[ref.String()] = use
	}
	assert.Equal(t, map[string]ConfigUse{
		"ConfigMap a": Optional, "ConfigMap b": Required, "ConfigMap c": Required, "Secret a": Required, "Secret b": Optional, "Secret c": Required, "Secret d": Required,
	}, uses)
}

func TestATemplateWithoutItsStampIsTheOneThatTheUserWrote(t *testing.T) {
	const stamp = `sluice.dev/config-copies: "configmap/web=1f"`
	for stamped, written := range map[string]string{
		"{metadata: {labels: {app: web, sluice.dev/config: web}, annotations: {" + stamp + "}}}":       "{metadata: {labels: {app: web}}}",
		"{metadata: {labels: {app: web, sluice.dev/config: web}, annotations: {a: b, " + stamp + "}}}": "{metadata: {labels: {app: web}, annotations: {a: b}}}",
	} {
		template := parseTemplate(t, stamped)
		assert.Equal(t, Versions{{Kind: v1alpha1.KindConfigMap, Name: "web"}: "1f"}, template.Copies)
		assert.Equal(t, parseTemplate(t, written), template.Unstamped())
	}
	assert.False(t, parseTemplate(t, "{metadata: {annotations: {"+stamp+"}}}").Stamped(), "without the label, pods get no copies")
}

func TestVersionsAreReadAsTheyWereWritten(t *testing.T) {
	refs := rapid.Custom(func(t *rapid.T) v1alpha1.ConfigRef {
		kind := rapid.SampledFrom([]v1alpha1.ConfigKind{v1alpha1.KindConfigMap, v1alpha1.KindSecret}).Draw(t, "kind")
		return v1alpha1.ConfigRef{Kind: kind, Name: rapid.StringMatching(`[a-z][-a-z0-9.]{0,8}`).Draw(t, "name")}
	})
	proptest.Check(t, func(t *rapid.T) {
		versions := Versions(rapid.MapOfN(refs, rapid.StringMatching(`[a-f0-9]{10}|absent`), 1, 8).Draw(t, "versions"))
		assert.Equal(t, versions, ParseVersions(versions.String()))
		assert.Equal(t, versions, ParseVersions("pod/web=1,=,configmap/=1,secret/web=,"+versions.String()+","))
	})
}
