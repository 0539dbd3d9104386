package convert

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/internal/cli/manifest"
)

const (
	withIstio = "stableService: web, trafficRouting: {istio: {virtualService: {name: web}}}, "
	shrinking = withIstio + "dynamicStableScale: true, "
)

func TestArgosLimitOnExtraPodsBecomesTheSurge(t *testing.T) {
	for name, c := range map[string]struct{ canary, want, note string }{
		"no route":                  {"", "25%", ""},
		"no route, a count":         {"maxSurge: 3", "3", ""},
		"no route, a percentage":    {"maxSurge: 10%", "10%", ""},
		"no route, most requests":   {"steps: [{setWeight: 80}]", "25%", ""},
		"a route":                   {withIstio, "null", ""},
		"a route, a fixed size":     {withIstio + "dynamicStableScale: false", "null", ""},
		"a route ignores the limit": {withIstio + "maxSurge: 3", "null", "canary.maxSurge: Argo ignores this"},
		"a dynamic size":            {shrinking, "25%", "canary.dynamicStableScale: this became `surge: 25%`"},
		"a dynamic size, a count":   {shrinking + "maxSurge: 2", "2", "canary.dynamicStableScale: this became `surge: 2`"},
		"no extra pod":              {"maxSurge: 0", "1", "canary.maxSurge: Sluice starts a new pod before"},
		"no extra percent":          {"maxSurge: 0%", "1", "canary.maxSurge: Sluice starts a new pod before"},
		"twice the pods":            {"maxSurge: 100%", "100%", ""},
		"more than twice the pods":  {"maxSurge: 150%", "100%", ""},
		"a huge percentage":         {"maxSurge: 99999999999999999999%", "100%", ""},
		"a huge count":              {"maxSurge: 1000001", "100%", ""},
		"a leading zero":            {"maxSurge: 05%", "5%", ""},
		"a replicas step":           {shrinking + "steps: [{setCanaryScale: {weight: 100}}]", "25%", "setCanaryScale: the canary gets only the pods that fit"},
		"a mirror":                  {shrinking + "steps: [{setMirrorRoute: {name: m, match: [{path: {prefix: /}}]}}]", "25%", "setMirrorRoute: the canary gets only the pods that fit"},
	} {
		t.Run(name, func(t *testing.T) {
			o := converted(t, argoWith("canary: {"+c.canary+"}"))
			assertYAML(t, c.want, o.spec.Surge)
			assert.Contains(t, o.notes, c.note)
			if c.note == "" {
				assert.Empty(t, append(o.Dropped, o.Changed...))
			}
		})
	}
}

func TestMaxUnavailableGoesToTheDeployment(t *testing.T) {
	const inline = "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: web}\nspec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}}, strategy: {canary: {%s}}}"
	for canary, want := range map[string]string{
		"":                                "null",
		"maxUnavailable: 0":               "{rollingUpdate: {maxUnavailable: 0}}",
		"maxUnavailable: 10%":             "{rollingUpdate: {maxUnavailable: 10%}}",
		"maxUnavailable: 200%":            "{rollingUpdate: {maxUnavailable: 100%}}",
		"maxUnavailable: 1, maxSurge: 0":  "{rollingUpdate: {maxUnavailable: 1}}",
		shrinking + "maxUnavailable: 10%": "{rollingUpdate: {maxUnavailable: 10%}}",
	} {
		o := converted(t, fmt.Sprintf(inline, canary))
		assertYAML(t, want, newField("", o.Documents[0].Object).get("spec", "strategy").value)
		assert.Empty(t, o.Dropped, canary)
	}
	for _, strategy := range []string{"canary: {maxUnavailable: 0}", "blueGreen: {activeService: web, maxUnavailable: 0}"} {
		assert.Contains(t, converted(t, argoWith(strategy)).notes, ".maxUnavailable: set this on the Deployment, as spec.strategy.rollingUpdate.maxUnavailable")
	}
}

func TestAMalformedPodCountIsAMistake(t *testing.T) {
	mistakes := func(canary string) string {
		return fmt.Sprint(Convert(manifest.Parse("f", []byte(argoWith("canary: {"+canary+"}"))).Objects, Options{}).Mistakes)
	}
	for _, name := range []string{"maxSurge", "maxUnavailable"} {
		for _, value := range []string{"-1", "1.5", "'2'", "''", "many", "-5%", "2.5%", "'%'", "true", "[1]", "4294967296"} {
			for _, routing := range []string{"", withIstio, shrinking} {
				assert.Contains(t, mistakes(routing+name+": "+value), "spec.strategy.canary."+name+": must be a whole number", value)
			}
		}
	}
	assert.Contains(t, mistakes("dynamicStableScale: 'true'"), "spec.strategy.canary.dynamicStableScale: must be true or false")
}
