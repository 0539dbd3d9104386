package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/cli/doctor"
	"sluice.dev/sluice/internal/testing/sandbox"
	"sluice.dev/sluice/internal/testing/sandbox/gateways"
)

// doctorGateway runs `sluice doctor --gateway edge`, and returns each check's result and message.
func (w *world) doctorGateway(args ...string) (map[string]string, int) {
	w.Helper()
	printed, code := w.trySluice(append([]string{"doctor", "--gateway", "edge", "-o", "json"}, args...)...)
	var findings []doctor.Finding
	require.NoError(w, json.NewDecoder(strings.NewReader(printed)).Decode(&findings), printed)
	byCheck := map[string]string{}
	for _, finding := range findings {
		byCheck[finding.Check] = string(finding.Result) + ": " + finding.Message
	}
	return byCheck, code
}

func (w *world) routeVersions() string {
	return w.kubectl("get", "httproutes,grpcroutes", "-o", "jsonpath={range .items[*]}{.metadata.name} {.metadata.uid} {.metadata.generation}{'\\n'}{end}")
}

func TestDoctorTriesAGatewayAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(box.Gateway() + app(1) + grpcRoute)
	require.NoError(t, box.CreateTraefikService(w.ctx, w.namespace))
	first, second := w.startProxy(sandbox.StatusAddressArgs(w.namespace)...), w.startProxy(sandbox.StatusAddressArgs(w.namespace)...)
	require.NoError(t, box.ListTraefiks(w.ctx, w.namespace, first.Address, second.Address))
	w.awaitSettled()
	w.startLoad()
	w.eventually(func(t *assert.CollectT) { assert.NotEmpty(t, get(w, api.Live.Gateways, "edge").Status.Addresses) })
	before := w.routeVersions()

	found, code := w.doctorGateway()
	assert.Zero(t, code, found)
	for check, want := range map[string]string{
		"Gateway": "^OK: .* is Traefik", "Instances": "^OK: 2 instances, found through Service .*/traefik", "Probe": `^OK: .* and a change after [\d.]+m?s$`,
		"Reach": "^OK: .* Service web", "Header": "^OK", "Cookie": "^OK", "Query": "^OK", "Modifier": "^OK", "gRPC": "^OK",
		"Mirror": "^Skipped: Not available: .* Traefik does not have", "Clean-up": "^OK",
	} {
		assert.Regexp(t, want, found[check], check)
	}
	assert.Equal(t, before, w.routeVersions())

	w.kubectl("create", "clusterrole", w.namespace, "--verb=get,list,create,patch",
		"--resource=httproutes,grpcroutes,gateways.gateway.networking.k8s.io,gatewayclasses,gatewayproxies,services,endpointslices,namespaces")
	w.kubectl("create", "clusterrolebinding", w.namespace, "--clusterrole="+w.namespace, "--serviceaccount="+w.namespace+":default")
	kubeconfig, err := box.KubeconfigOf(w.ctx, w.namespace, "default")
	require.NoError(t, err)
	w.eventually(func(t *assert.CollectT) {
		printed, _ := w.trySluice("doctor", "--gateway=edge", "--kubeconfig="+kubeconfig)
		assert.Contains(t, printed, "no temporary route was created, because it could not be deleted afterwards")
	})
	assert.Equal(t, before, w.routeVersions())

	second.hold("httproutes")
	found, code = w.doctorGateway("--timeout=3s")
	assert.Equal(t, 1, code)
	assert.Regexp(t, "^Failed: after 3s, .*/traefik-[12] does not have the probe's rule yet", found["Probe"])
	assert.Equal(t, before, w.routeVersions())

	interrupted := box.Command(w.ctx, "sluice", "doctor", "-n", "default", "--gateway", w.namespace+"/edge")
	var printed strings.Builder
	interrupted.Stdout, interrupted.Stderr = &printed, &printed
	require.NoError(t, interrupted.Start())
	w.eventually(func(t *assert.CollectT) {
		assert.NotEmpty(t, w.kubectl("get", "httproutes", "-o", "name", "-l", v1alpha1.LabelDoctor))
	})
	require.NoError(t, interrupted.Process.Signal(os.Interrupt))
	require.Error(t, interrupted.Wait())
	assert.Contains(t, printed.String(), "have been removed from namespace "+w.namespace)
	assert.Contains(t, printed.String(), "interrupted before every check was made")
	assert.Equal(t, before, w.routeVersions())

	for arguments, saying := range map[string]string{"--gateway=a/b/c": "use NAME or NAMESPACE/NAME", "--gateway=nothing": "there is no Gateway", "web --gateway=edge": "not both"} {
		printed, code := w.trySluice(append([]string{"doctor"}, strings.Fields(arguments)...)...)
		assert.NotZero(t, code)
		assert.Contains(t, printed, saying)
	}
}

func TestDoctorTriesOtherGatewaysWithoutHarmingTheirRoutes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		product gateways.Product
		want    map[string]string
	}{
		{gateways.Contour, map[string]string{"Instances": "^OK: 2 instances", "Header": "^OK", "Mirror": "^OK", "gRPC": "^OK"}},
		{gateways.AWS, map[string]string{"Instances": "^OK: .* only together", "Reach": "^OK", "Modifier": "^Skipped", "Mirror": "^Skipped", "gRPC": "^OK"}},
		{gateways.NGINX, map[string]string{"Reach": "^OK", "Header": "^Warning: .* Dropped Rule", "gRPC": "^Failed: .* Dropped Rule"}},
	} {
		t.Run(c.product.Name, func(t *testing.T) {
			t.Parallel()
			w := behindStandIn(t, c.product, "")
			w.addGRPC()
			if c.product.Name == gateways.NGINX.Name {
				w.gateway.DropHeaderMatches()
			}
			w.adoptUnderLoad(halfway)
			before := w.routeVersions()
			found, _ := w.doctorGateway()
			for check, want := range c.want {
				assert.Regexp(t, want, found[check], check)
			}
			assert.Equal(t, before, w.routeVersions())
		})
	}
}
