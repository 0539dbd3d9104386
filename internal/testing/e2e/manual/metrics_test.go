package manual

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/testing/sandbox"
)

// awaitQuery waits until Prometheus has an answer to a query.
func (u user) awaitQuery(prometheus *sandbox.Prometheus, query string) {
	u.Helper()
	require.EventuallyWithT(u, func(t *assert.CollectT) {
		response, err := http.PostForm("http://"+prometheus.Host+"/api/v1/query", url.Values{"query": {query}})
		require.NoError(t, err)
		defer response.Body.Close()
		var answer struct {
			Error string
			Data  struct{ Result []json.RawMessage }
		}
		require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
		assert.NotEmpty(t, answer.Data.Result, "%s %s", query, answer.Error)
	}, patience, 200*time.Millisecond)
}

func (u user) source(path string) []byte {
	text, err := os.ReadFile(filepath.Join(u.box.Root, path))
	require.NoError(u, err)
	return text
}

func (u user) watchTheMetrics() {
	prometheus, err := u.box.ScrapeWorker(u.Context(), u.worker)
	require.NoError(u, err)
	defer prometheus.Kill()
	// The tutorial has had one of each. The pipeline has had a release and an undo, and an abort and an aborted retry.
	u.awaitQuery(prometheus, `sluice_releases_total{outcome="Succeeded"} == 3 and on () sluice_releases_total{outcome="Aborted"} == 3`)

	u.pauseRelease("nginx:1.28-alpine")
	u.apply(sandbox.GatewayProxy(u.gateway.Address, u.box.Address()))
	u.run("sluice promote web")
	const web = `{namespace="default", rollout="web"}`
	u.awaitQuery(prometheus, "sluice_rollout_requested_weight_percent"+web+" == 50 and sluice_rollout_confirmed_weight_percent == 10 and sluice_rollout_lagging_proxies == 1")
	u.awaitQuery(prometheus, "sluice_gateway_available == 0")
	assert.Contains(u, u.fail("sluice doctor web"), "refuses connections")

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(u, yaml.Unmarshal(u.source("deploy/monitoring/dashboard.json"), &dashboard))
	require.NotEmpty(u, dashboard.Panels)
	grafana := strings.NewReplacer("$namespace", "default", "$__rate_interval", "10m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			u.awaitQuery(prometheus, grafana.Replace(target.Expr))
		}
	}
	// promtool tests the alerts on made-up series, and so cannot tell whether the worker has them.
	for _, metric := range regexp.MustCompile(`sluice_\w+`).FindAllString(string(u.source("deploy/monitoring/alerts.yaml"))+string(u.source("docs/operations.md")), -1) {
		// Package fleet checks those that exist only with a Fleet or a ReleasePolicy.
		if !strings.HasPrefix(metric, "sluice_fleet_") && metric != "sluice_rollout_waiting" {
			u.awaitQuery(prometheus, `{__name__=~"`+metric+`(_count)?"}`)
		}
	}

	u.apply(sandbox.GatewayProxy(u.gateway.Address))
	u.run("sluice undo web --watch")
	u.awaitQuery(prometheus, "absent(sluice_rollout_requested_weight_percent)")
}
