package e2e

import (
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// gatewayService is the Service in front of a gateway's instances. Like Traefik's
// chart, it exposes port 80 for whatever port they bind.
func gatewayService(labels string) string {
	return fmt.Sprintf(`
---
{apiVersion: v1, kind: Service, metadata: {name: edge, labels: %s}, spec: {ports: [{name: web, port: 80}]}}
`, labels)
}

func (w *world) podOf(p *proxy) string { return w.namespace + "/edge-" + p.Address }

func (w *world) gatewaySlice(proxies ...*proxy) string {
	port, _ := box.GatewayPorts()
	endpoints := make([]string, 0, len(proxies))
	for _, p := range proxies {
		endpoints = append(endpoints, fmt.Sprintf("{addresses: [%s], targetRef: {kind: Pod, name: edge-%[1]s}}", p.Address))
	}
	return fmt.Sprintf(`
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: edge, labels: {kubernetes.io/service-name: edge}}
addressType: FQDN
ports: [{name: web, port: %d}]
endpoints: [%s]
`, port, strings.Join(endpoints, ", "))
}

func TestInstancesAreFoundThroughAServiceInAnotherNamespace(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"GatewayProxy", "Envoy Gateway's labels"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			w, system := serving(t, setup{proxies: 2, app: app(2)}), newWorld(t, "none")
			w.kubectl("delete", "gatewayproxy", "edge")
			labels := "{gateway.envoyproxy.io/owning-gateway-name: edge, gateway.envoyproxy.io/owning-gateway-namespace: " + w.namespace + "}"
			if how == "GatewayProxy" {
				labels = "{}"
				w.apply(strings.Replace(sandbox.GatewayProxy(), "addresses: []", "service: {name: edge, namespace: "+system.namespace+"}", 1))
			}
			system.apply(gatewayService(labels) + system.gatewaySlice())
			w.adopt(setup{steps: halfway})

			w.start("web:v2")
			w.awaitPhase(v1alpha1.PhaseProgressing, "0/0 proxies confirmed; Gateway "+w.namespace+"/edge has no instances")
			system.apply(system.gatewaySlice(w.proxies...))
			assert.Equal(t, "2/2 proxies confirmed", w.awaitPause(2).Confirmation.Message)
		})
	}
}

func TestTraefikIsFoundByTheGatewaysAddressAndCannotBeMadeToMirror(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(box.Gateway() + app(2))
	require.NoError(t, box.CreateTraefikService(w.ctx, w.namespace))
	first, second := w.startProxy(sandbox.StatusAddressArgs(w.namespace)...), w.startProxy(sandbox.StatusAddressArgs(w.namespace)...)
	require.NoError(t, box.ListTraefiks(w.ctx, w.namespace, first.Address, second.Address))
	w.awaitSettled()
	w.startLoad()
	w.adopt(setup{steps: halfway})
	w.start("web:v2")
	assert.Equal(t, "2/2 proxies confirmed", w.awaitPause(2).Confirmation.Message)
	second.hold("httproutes")
	w.sluice("abort", "web")
	w.awaitLagging(v1alpha1.StageWithdrawing, w.namespace+"/traefik-2")
	second.release()
	w.awaitAborted()

	w.kubectl("annotate", "httproute", "web", v1alpha1.AnnotationSupportedFeatures+"=HTTPRouteRequestMirror")
	w.apply(rollout("web", setup{steps: "{mirror: {}}, {pause: {}}"}))
	w.setImage("web:v3")
	w.awaitStalled("RouteCannotExpress", "which Traefik does not have")
}

func TestAFilterThatFailsItsRuleIsFoundBeforeAnyRequestMeetsIt(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(2), steps: halfway})
	// Traefik serves the route through Gateway edge. Sluice knows that Gateway by a class that says nothing of Traefik.
	w.proxies[0].hold("gateways")
	w.patch(write.Gateway, "edge", `{"spec":{"gatewayClassName":"unknown"}}`)
	w.kubectl("annotate", "httproute", "web", v1alpha1.AnnotationSupportedFeatures+"=HTTPRouteRequestMirror")
	w.apply(rollout("web", setup{steps: "{mirror: {}}, {pause: {}}"}))
	w.start("web:v2")
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.NotNil(t, status.Confirmation)
		require.Len(t, status.Confirmation.Lagging, 1)
		assert.Contains(t, status.Confirmation.Lagging[0].Detail, "answers 500; if the gateway does not support HTTPRouteRequestMirror, remove that from the route's annotation")
	})
	w.consistently(func() { assert.Equal(t, v1alpha1.StageConnecting, w.status().Release.Stage) })
	w.sluice("abort", "web")
	w.awaitAborted()
}

func TestAnHTTPSListenerWithAWildcardHostIsProbed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	certificate, key, err := cert.GenerateSelfSignedCertKey("*.shop.example", nil, nil)
	require.NoError(t, err)
	_, port := box.GatewayPorts()
	// This route's more specific host would swallow a probe that asked for it.
	rival := strings.Replace(sandbox.Route("www", "www"), "  rules:", "  hostnames: [www.shop.example]\n  rules:", 1)
	w.apply(app(2) + sandbox.Deployment("www", "www:v1", 1) + sandbox.Service("www", "www") + rival + fmt.Sprintf(`
---
{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {name: tls}, stringData: {tls.crt: %q, tls.key: %q}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: traefik
  listeners:
  - {name: https, protocol: HTTPS, port: %d, hostname: "*.shop.example", tls: {certificateRefs: [{name: tls}]}}
`, certificate, key, port))
	p := w.startProxy()
	p.URL, w.client = fmt.Sprintf("https://%s:%d", p.Address, port), sandbox.NewClient("api.shop.example")
	w.listProxies(p)
	w.awaitSettled()
	w.startLoad()
	w.adopt(setup{steps: halfway})

	w.start("web:v2")
	assert.Equal(t, "True/ProxiesConfirmed", condition(w.awaitPause(2), v1alpha1.ConditionVerified))
	w.assertShare("web:v2", 50)
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
}

func TestWhenAnAuthFilterBlocksTheProbeTheReleaseSettlesAndSaysWhy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(box.Gateway() + app(2))
	hash, config := sha1.Sum([]byte("secret")), filepath.Join(t.TempDir(), "auth.yaml")
	users := "user:{SHA}" + base64.StdEncoding.EncodeToString(hash[:])
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, "http: {middlewares: {auth: {basicAuth: {users: [%q]}}}}", users), 0o600))
	p := w.startProxy("--providers.file.filename="+config, "--entrypoints.web.http.middlewares=auth@file")
	p.URL = strings.Replace(p.URL, "//", "//user:secret@", 1)
	w.listProxies(p)
	w.awaitSettled()
	w.startLoad()

	before := w.userObjects()
	w.adopt(setup{steps: halfway, confirm: "drain: 300ms, settle: 1h"})
	w.start("web:v2")
	status := w.awaitPhase(v1alpha1.PhaseProgressing, "waiting 1h for the change to take effect. Nothing was verified")
	assert.Equal(t, "False/ProbeBlocked", condition(status, v1alpha1.ConditionVerified))
	assert.Equal(t, v1alpha1.EvidenceSettle, status.Confirmation.Evidence)
	assert.Contains(t, status.Confirmation.Message, "answers 401 Unauthorized")
	w.consistently(func() { assert.Equal(t, v1alpha1.StageConnecting, w.status().Release.Stage) })

	w.patch(write.Rollout, "web", `{"spec":{"confirm":{"settle":"2s"}}}`)
	w.awaitPause(2)
	w.assertShare("web:v2", 50)
	w.awaitEvents("WeightUnverified: 50% to web-v2: Nothing was verified")
	w.sluice("abort", "web")
	w.awaitAborted()
	assert.Equal(t, before, w.userObjects())
}

func TestARouteWriteThatIsRefusedAbortsTheRelease(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(2), steps: halfway})
	before := w.userObjects()
	w.deny("gateway.networking.k8s.io", "httproutes", "object.spec.rules.all(r, r.?backendRefs.orValue([]).size() < 2)", "one backend a rule")
	w.eventually(func(t *assert.CollectT) {
		twice := strings.Replace(sandbox.Route("trial", "web"), "port: 80}", "port: 80}, {name: b, port: 80}", 1)
		_, err := w.tryKubectl(twice, "create", "--dry-run=server", "-f", "-")
		assert.ErrorContains(t, err, "one backend a rule")
	})

	w.start("web:v2")
	status := w.awaitAborted()
	assert.Equal(t, v1alpha1.UnwindRejected, status.Release.Unwind.Reason)
	assert.Contains(t, status.Message, "one backend a rule")
	assert.Equal(t, before, w.userObjects())
}

// deny installs an admission policy for this namespace, named after it.
func (w *world) deny(group, resource, allowed, message string) {
	w.Helper()
	w.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [%q], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [%s]}]
  validations: [{expression: %q, message: %q}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, w.namespace, group, resource, allowed, message))
}
