package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// behindLogin serves the front page and sends every other request to a login page. That includes the probe, on a proxy that lacks its rule.
const behindLogin = `
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  rules:
  - {matches: [{path: {type: Exact, value: /}}], backendRefs: [{name: web, port: 80}]}
  - filters: [{type: RequestRedirect, requestRedirect: {hostname: login.invalid, statusCode: 302}}]
`

func TestAGatewayThatHasAnsweredIsNeverLeftToATimer(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: sandbox.Deployment("web", "web:v1", 2) + sandbox.Service("web", "web") + behindLogin, confirm: "drain: 300ms, settle: 1ms"})
	stuck := w.proxies[0]
	w.sluice("abort", "web")
	w.awaitAborted()
	w.awaitRouting("web", v1alpha1.RoutingHealthy, "")
	// A proxy that has this later edit has dropped the last release's probe.
	w.patch(write.HTTPRoute, "web", `[{"op":"replace","path":"/spec/rules/1/filters/0/requestRedirect/statusCode","value":301}]`)
	w.eventually(func(t *assert.CollectT) {
		assert.Equal(t, http.StatusMovedPermanently, w.client.Get(w.ctx, stuck.URL+"/account").Status)
	})

	waits := func(saying string) {
		t.Helper()
		assert.Contains(t, w.awaitPhase(v1alpha1.PhaseProgressing, saying).Message, "set confirm.evidence: Settle")
		w.consistently(func() {
			status := w.status()
			assert.Equal(t, v1alpha1.ResultPending, status.Confirmation.Result)
			assert.Equal(t, v1alpha1.StageConnecting, status.Release.Stage)
		})
	}
	stuck.hold("")
	w.start("web:v3")
	waits("exempt paths under /.sluice/")
	w.awaitLagging(v1alpha1.StageConnecting, stuck.Address)

	w.kubectl("delete", "gatewayproxy", "edge")
	waits("name them in a GatewayProxy")
	assert.Contains(t, w.doctor(), "A release would not get past its first step: Gateway "+w.namespace+"/edge has answered the probe before")

	w.listProxies(stuck)
	stuck.release()
	assert.Equal(t, "True/ProxiesConfirmed", condition(w.awaitPause(2), v1alpha1.ConditionVerified))
}
