package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/internal/cli/manifest"
	"sluice.dev/sluice/internal/testing/doctest"
)

func TestInitFromPrintsObjectsThatPassLintAndKeepsNotesApart(t *testing.T) {
	for _, format := range []string{"", "json", "yaml"} {
		out, notes, err := runOffline(t, "", "init", "--from", "../internal/cli/convert/testdata", "-n", "maps", "-o", format)
		require.NoError(t, err)
		assert.Regexp(t, `namespace"?: "?maps`, out)
		assert.Contains(t, notes, "flagger.yaml:8: Canary/inbox: spec.autoscalerRef: ")
		assert.Contains(t, notes, "--cascade=orphan")
		report, _, err := runOffline(t, out, "lint", "-f", "-")
		require.NoError(t, err)
		assert.Equal(t, "Checked 9 objects, and skipped 1 of other kinds\n", report)
	}
}

func TestInitFromPrintsNothingThatWouldBeRefused(t *testing.T) {
	const canary = `{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: web}, spec: {targetRef: {name: "a\e[2J\nb"}}}`
	out, notes, err := runOffline(t, canary, "init", "--from", "-")
	require.ErrorContains(t, err, "nothing was printed")
	assert.Empty(t, out)
	assert.Contains(t, notes, "Rollout/web: spec.workloadRef.name: ")
	assert.NotContains(t, notes, "\x1b")
}

func TestTheManualsMigrationsPrintWhatItShows(t *testing.T) {
	page, err := filepath.Abs("../docs/migrating.md")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	objects := func(text string) (all []map[string]any) {
		for _, object := range manifest.Parse("", []byte(text)).Objects {
			all = append(all, object.Object)
		}
		require.NotEmpty(t, all)
		return all
	}
	for heading, file := range map[string]string{"From Argo Rollouts": "rollout.yaml", "From Flagger": "canary.yaml"} {
		manifests := doctest.Blocks(t, page, heading, "yaml")
		require.NoError(t, os.WriteFile(file, []byte(manifests[0]), 0o600))
		command, _, _ := strings.Cut(doctest.Blocks(t, page, heading, "sh")[0], ">")
		out, notes, err := runOffline(t, "", strings.Fields(command)[1:]...)
		require.NoError(t, err)
		assert.Equal(t, objects(manifests[1]), objects(out))
		assert.Contains(t, notes, doctest.Blocks(t, page, heading, "text")[0])
	}
}

func TestInitFromTakesPrometheusAddressFromTheFlag(t *testing.T) {
	const canary = `{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: web},
  spec: {targetRef: {name: web}, analysis: {stepWeight: 50, metrics: [{name: request-duration, threshold: 500}]}}}`
	out, _, err := runOffline(t, canary, "init", "--from", "-", "--prometheus", "http://metrics.watch:9090")
	require.NoError(t, err)
	assert.Contains(t, out, "address: http://metrics.watch:9090\n")

	_, notes, err := runOffline(t, "", "init", "--from", "../internal/cli/convert/testdata", "--prometheus", "http://metrics.watch:9090")
	require.NoError(t, err)
	assert.Contains(t, notes, "--prometheus was not used")

	for _, address := range []string{
		"", "metrics:9090", "ftp://metrics", "http://", "http://:9090", "http://ann:hunter2@metrics", "http://metrics/api/v1/", "http://metrics/api/v1/query",
		"http://metrics/#graph", "http://{{namespace}}", "http://metrics:port", "http://metrics/a%2Fb",
	} {
		_, _, err := runOffline(t, canary, "init", "--from", "-", "--prometheus", address)
		require.ErrorAs(t, err, new(usageError), address)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	_, _, err = runOffline(t, "", "init", "web", "--prometheus", "http://metrics")
	assert.ErrorAs(t, err, new(usageError))
}

func TestInitGoesOnWhereKindsAreAbsentOrForbidden(t *testing.T) {
	const list = `{"apiVersion": "v1", "kind": "List", "items": [%s]}`
	answers := map[string]string{
		"web":            `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "shop"}, "spec": {"template": {"metadata": {"labels": {"app": "web"}}}}}`,
		"services":       fmt.Sprintf(list, `{"kind": "Service", "metadata": {"name": "web"}, "spec": {"selector": {"app": "web"}}}`),
		"ingresses":      fmt.Sprintf(list, `{"kind": "Ingress", "metadata": {"name": "edge", "namespace": "shop"}, "spec": {"ingressClassName": "alb", "defaultBackend": {"service": {"name": "web"}}}}`),
		"ingressclasses": fmt.Sprintf(list, ""),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch name := path.Base(r.URL.Path); {
		case slices.Contains([]string{"httproutes", "pods", "replicasets", "controllerrevisions"}, name):
			w.WriteHeader(http.StatusForbidden)
		case answers[name] == "":
			w.WriteHeader(http.StatusNotFound)
		default:
			fmt.Fprintln(w, answers[name])
		}
	}))
	defer server.Close()
	config := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil,
		"{current-context: c, contexts: [{name: c, context: {cluster: c, namespace: shop}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL), 0o600))

	out, notes, err := runOffline(t, "", "init", "deployment/web", "--kubeconfig", config)
	require.NoError(t, err)
	assert.Contains(t, out, "- kind: Ingress\n      name: edge\n")
	for _, saying := range []string{"may not list the kind HTTPRoute", "may not list pods", "has no Rollout CRD", "will stall on Ingress edge"} {
		assert.Contains(t, notes, saying)
	}

	answers["ingressclasses"] = ""
	_, notes, err = runOffline(t, "", "init", "web", "--kubeconfig", config)
	require.NoError(t, err)
	assert.Contains(t, notes, "The class of Ingress edge could not be read")

	_, _, err = runOffline(t, "", "init", "cart", "--kubeconfig", config)
	require.ErrorContains(t, err, "there is no Deployment or StatefulSet cart in namespace shop")
}
