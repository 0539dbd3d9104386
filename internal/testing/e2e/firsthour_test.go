package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/testing/sandbox"
)

// printedObjects runs the CLI, and returns what a pipe to kubectl would get.
func (w *world) printedObjects(args ...string) string {
	w.Helper()
	printed, err := box.Command(w.ctx, "sluice", append([]string{"-n", w.namespace}, args...)...).Output()
	require.NoError(w, err)
	return string(printed)
}

func TestTheRolloutThatInitPrintsIsAdoptedAndReleases(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(2) + sandbox.Service("web-admin", "web")})
	w.apply(w.printedObjects("init", "web"), "--validate=strict")
	w.awaitStable("web-v1")

	w.start("web:v2")
	w.awaitPause(2)
	w.awaitCanaryShare(10)
	printed, code := w.trySluice("init", "web")
	assert.Equal(t, 1, code)
	assert.Contains(t, printed, "there is a Rollout for Deployment web already")
	w.sluice("promote", "web", "--full")
	w.awaitStable("web-v2")
}

func TestLintAgreesWithTheAPIServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	steps := func(steps string) string { return rollout("web", setup{steps: steps}) }
	edit := func(from, to string) string { return strings.Replace(steps(""), from, to, 1) }
	// Each manifest has the field that both must name, or nothing if it is good.
	cases := map[string]string{
		steps("{weight: 5.0}, {replicas: 50%}, {mirror: {}}"):     "",
		steps("") + "  standby: null\nstatus: {phase: Odd}":       "",
		edit("{name: web}", "{generateName: web-}"):               "",
		steps("{weight: 101}"):                                    "spec.steps[0].weight",
		steps("{wieght: 5}"):                                      "spec.steps[0].wieght",
		steps("{pause: }"):                                        "spec.steps[0]",
		steps("{pause: {duration: 5}}"):                           "spec.steps[0].pause.duration",
		steps("{match: [{headers: [{name: a, value: yes}]}]}"):    "headers[0].value",
		steps("") + "  trafficRoutingRef: lane":                   "spec.trafficRoutingRef",
		edit("{kind: HTTPRoute,", "{name: web}, {"):               "spec.traffic.routes[1]",
		edit("{name: web}", "{name: Web}"):                        "metadata.name",
		edit("{name: web}", "{name: web, lables: {}}"):            "metadata.lables",
		lane("lane", "strategy: {weight: 101}", "web"):            "spec.strategy.weight",
		component("web", "just text"):                             "spec.workload",
		sandbox.GatewayProxy("'http://gateway.example/'"):         "spec.instances.addresses[0]",
		strings.ReplaceAll("\ufeff"+steps(halfway), "\n", "\r\n"): "",
	}
	examples, err := filepath.Glob(filepath.Join(box.Root, "deploy/examples/*"))
	require.NoError(t, err)
	require.NotEmpty(t, examples)
	for _, file := range examples {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		cases[string(text)] = ""
	}
	converted := w.printedObjects("init", "--from", filepath.Join(box.Root, "internal/cli/convert/testdata"))
	cases[strings.NewReplacer("namespace: shop", "namespace: "+w.namespace, "namespace: mail", "namespace: "+w.namespace).Replace(converted)] = ""

	file := filepath.Join(t.TempDir(), "manifest.yaml")
	for manifest, field := range cases {
		require.NoError(t, os.WriteFile(file, []byte(manifest), 0o600))
		_, refusal := w.tryKubectl("", "create", "--dry-run=server", "--validate=strict", "-f", file)
		printed, code := w.trySluice("lint", "-f", file)
		if field == "" {
			assert.NoError(t, refusal, manifest)
			assert.Zero(t, code, printed)
			continue
		}
		assert.ErrorContains(t, refusal, field, manifest)
		assert.Equal(t, 1, code, manifest)
		assert.Contains(t, printed, field+": ")
	}
}
