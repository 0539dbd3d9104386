package deploy

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/plan/analysis"
)

// exampleQuery returns the query of analysis.yaml, for the Service web in namespace shop.
func exampleQuery(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("examples/analysis.yaml")
	require.NoError(t, err)
	first, _, _ := strings.Cut(string(text), "\n---\n")
	var object map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(first), &object))
	template, err := analysis.Decode(object)
	require.NoError(t, err)
	check := template.Checks[0]
	variables := analysis.Builtin("shop", "web", analysis.Side{Service: "web"}, analysis.Side{Service: "web-canary"})
	query, err := variables.For(check, "canary").PromQL(check.Prometheus.Query)
	require.NoError(t, err)
	return query
}

func TestTheAnalysisExampleSeesErrorsOnEachVersionOfTraefik(t *testing.T) {
	const rule = "route-shop-web-gw-edge-public-ep-web-0-af329269dd38031b03e3-svc-"
	// Traefik records a gRPC call that succeeds as code 2, because it does not read trailers.
	httpCodes, grpcCodes := [3]int{200, 404, 503}, [3]int{2, 5, 14}
	var tests []string
	for _, c := range []struct {
		name, label, protocol string
		codes                 [3]int
	}{
		{"HTTPRoute up to 3.7.5", "%s-http-80@kubernetesgateway", "http", httpCodes},
		{"GRPCRoute up to 3.7.5", "%s-80-grpc@kubernetesgateway", "grpc", grpcCodes},
		{"HTTPRoute from 3.7.6", "http" + rule + "%s-1@kubernetesgateway", "http", httpCodes},
		{"GRPCRoute from 3.7.6", "grpc" + rule + "%s-1@kubernetesgateway", "grpc", grpcCodes},
		{"gRPC-Web on an HTTPRoute", "%s-http-80@kubernetesgateway", "grpc-web", grpcCodes},
	} {
		series := func(service string, code, perScrape int) string {
			return fmt.Sprintf(`{series: 'traefik_service_requests_total{service="%s",protocol="%s",code="%d"}', values: 0+%dx8}`,
				fmt.Sprintf(c.label, service), c.protocol, code, perScrape)
		}
		success, callersFault, failure := c.codes[0], c.codes[1], c.codes[2]
		healthy := strings.Join([]string{
			series("shop-web-canary", success, 30), series("shop-web-canary", callersFault, 15),
			// The stable side, and a namesake in another namespace.
			series("shop-web", failure, 150), series("old-shop-web-canary", failure, 150),
		}, ", ")
		for want, input := range map[string]string{"0": healthy, "0.25": healthy + ", " + series("shop-web-canary", failure, 15)} {
			tests = append(tests, fmt.Sprintf(`{name: %q, interval: 15s, input_series: [%s], promql_expr_test: [{expr: %q, eval_time: 2m, exp_samples: [{labels: "{}", value: %s}]}]}`,
				c.name, input, exampleQuery(t), want))
		}
	}
	file := filepath.Join(t.TempDir(), "test.yaml")
	require.NoError(t, os.WriteFile(file, []byte("tests: ["+strings.Join(tests, ",\n  ")+"]"), 0o600))

	printed, err := exec.CommandContext(t.Context(), "bash", "../internal/testing/sandbox/tools.sh", "promtool").CombinedOutput()
	require.NoError(t, err, string(printed))
	promtool := filepath.Join(cmp.Or(os.Getenv("SLUICE_TOOLS"), "../.tools"), "promtool/bin/promtool")
	printed, err = exec.CommandContext(t.Context(), promtool, "test", "rules", file).CombinedOutput()
	require.NoError(t, err, string(printed))
}
