package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/testing/doctest"
)

// The controllers of Flux and Argo CD do not run in the tests. Other tests check the files of
// deploy/gitops, and this one checks that the manual's examples contain those files' settings.
func TestTheGitOpsExamplesAgreeWithTheirFiles(t *testing.T) {
	const root = "../../../.."
	for _, c := range []struct {
		file, page, heading string
		// document counts the YAML documents under the heading, from 0.
		document int
	}{
		{"flux.yaml", "flux.md", "With a Kustomization", 1},
		{"flux-helmrelease.yaml", "flux.md", "With a HelmRelease", 0},
		{"flux-controllers.yaml", "flux.md", "Make Flux wait for the release", 0},
		{"flux-wait.yaml", "flux.md", "Make Flux wait for the release", 1},
		{"argocd-cm.yaml", "argocd.md", "Add a health check for Rollouts", 0},
		{"argocd-application.yaml", "argocd.md", "Create the Application", 0},
	} {
		t.Run(c.file, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join(root, "deploy/gitops", c.file))
			require.NoError(t, err)
			blocks := doctest.Blocks(t, filepath.Join(root, "docs", c.page), c.heading, "yaml")
			documents := strings.Split(strings.Join(blocks, "---\n"), "---\n")
			require.Greater(t, len(documents), c.document)

			var settings, example map[string]any
			require.NoError(t, yaml.UnmarshalStrict(text, &settings))
			require.NoError(t, yaml.UnmarshalStrict([]byte(documents[c.document]), &example))
			require.NotEmpty(t, settings)
			assertHasSettings(t, example, settings, c.page+": ")
		})
	}
}

// assertHasSettings checks that merging some settings into an example would not change it.
func assertHasSettings(t *testing.T, example, settings map[string]any, path string) {
	t.Helper()
	for key, want := range settings {
		if nested, isMap := want.(map[string]any); isMap {
			got, _ := example[key].(map[string]any)
			assertHasSettings(t, got, nested, path+key+".")
		} else {
			assert.Equal(t, want, example[key], path+key)
		}
	}
}

// configureArgoCD runs the command of argocd.md on a ConfigMap with the name of Argo CD's.
func (u user) configureArgoCD() {
	const heading = "Add a health check for Rollouts"
	u.run("kubectl create namespace argocd && kubectl -n argocd create configmap argocd-cm --from-literal=url=https://argocd.example.com")
	u.write("sluice-health.yaml", u.blocks("docs/argocd.md", heading, "yaml")[0])
	u.follow("argocd.md", heading)
	data := u.run("kubectl -n argocd get configmap argocd-cm -o jsonpath='{.data}'")
	assert.Contains(u, data, "resource.customizations.health.sluice.dev_Rollout")
	assert.Contains(u, data, "argocd.example.com", "the other entries stay")
}
