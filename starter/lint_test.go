package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"sluice.dev/sluice/internal/testing/doctest"
)

// runOffline runs a command with a kubeconfig that does not exist, unless the arguments name one.
func runOffline(t *testing.T, stdin string, args ...string) (stdout, stderr string, _ error) {
	t.Helper()
	var out, notes strings.Builder
	c := &cli{out: &out, flags: &genericclioptions.ConfigFlags{Namespace: new(""), KubeConfig: new(t.TempDir() + "/absent")}}
	root := c.root()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetErr(&notes)
	err := root.ExecuteContext(t.Context())
	return out.String(), notes.String(), err
}

func TestLintPrintsEveryFindingAndFails(t *testing.T) {
	const bad = "apiVersion: sluice.dev/v1alpha1\nkind: Rollout\nmetadata: {name: web}\nspec:\n  workloadRef: {name: web}\n  step: []\n---\n{apiVersion: v1, kind: Service}"
	out, _, err := runOffline(t, bad, "lint", "-f", "-", "-f", "../deploy/examples/canary.yaml")
	require.EqualError(t, err, "found 1 mistake")
	assert.Equal(t, "stdin:6: Rollout/web: spec.step: unknown field; did you mean \"steps\"?\nChecked 2 objects, and skipped 1 of other kinds\n", out)

	out, _, err = runOffline(t, "", "lint", "-f", "../deploy/examples/canary.yaml", "-o", "json")
	require.NoError(t, err)
	assert.JSONEq(t, `{"checked": 1, "skipped": 0, "findings": []}`, out)

	_, _, err = runOffline(t, "# nothing\n", "lint", "-f", "-")
	require.ErrorContains(t, err, "there is no object")
}

func TestLintAndInitRefuseAWrongCommandLine(t *testing.T) {
	for _, line := range []string{"lint", "lint a.yaml", "init", "init a b", "init shop/web", "init web --from a", "init --from a --service b"} {
		_, _, err := runOffline(t, "", strings.Fields(line)...)
		assert.ErrorAs(t, err, new(usageError), line)
	}
}

func TestTheManualsExamplesOfASurgeAndAStatefulSetPassLint(t *testing.T) {
	for page, heading := range map[string]string{"../docs/surge.md": "Set a surge", "../docs/statefulsets.md": "Add a Rollout"} {
		out, _, err := runOffline(t, doctest.Blocks(t, page, heading, "yaml")[0], "lint", "-f", "-")
		require.NoError(t, err, out)
		assert.Contains(t, out, "Checked 1 object", page)
	}
}
