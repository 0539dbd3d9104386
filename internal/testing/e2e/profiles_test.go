package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/sandbox"
	"sluice.dev/sluice/internal/testing/sandbox/gateways"
)

func TestEveryGatewayPassesAReleaseAndAnAbort(t *testing.T) {
	t.Parallel()
	for _, product := range gateways.Products {
		t.Run(product.Name, func(t *testing.T) {
			t.Parallel()
			w := behindStandIn(t, product, "")
			if !product.NoGRPCRoute {
				w.addGRPC()
			}
			if product.Name == gateways.Contour.Name {
				// Behind an HTTPRoute, only the Service's annotation has Contour speak h2c.
				w.sendCalls(httpHost)
			}
			before := w.userObjects()
			w.adoptUnderLoad(halfway)

			w.start("web:v2")
			confirmation := w.awaitPause(2).Confirmation
			if product.HasProxyPods() {
				assert.Equal(t, v1alpha1.EvidenceProbe, confirmation.Evidence, confirmation.Message)
				assert.Len(t, w.gateway.Instances, int(confirmation.Expected), confirmation.Message)
				assert.Equal(t, confirmation.Expected, confirmation.Confirmed, confirmation.Message)
			} else {
				assert.Equal(t, v1alpha1.EvidenceSettle, confirmation.Evidence, confirmation.Message)
			}
			w.assertSharesOfV2(50)
			w.sluice("promote", "web")
			w.awaitStable("web-v2")
			w.assertSharesOfV2(100)

			w.start("web:v3")
			w.awaitPause(2)
			slow := w.gateway.Instances[0]
			slow.Lag(product.HasProxyPods())
			w.sluice("abort", "web")
			if product.HasProxyPods() {
				w.awaitLagging(v1alpha1.StageWithdrawing, slow.Name)
				assert.NotEmpty(t, w.pods("web:v3"))
				slow.Lag(false)
			}
			assert.Equal(t, v1alpha1.UnwindRequested, w.awaitAborted().Release.Unwind.Reason)
			w.assertSharesOfV2(100)
			assert.Equal(t, before, w.userObjects())
		})
	}
}

func TestARuleThatTheGatewayDropsAbortsTheRelease(t *testing.T) {
	t.Parallel()
	w := behindStandIn(t, gateways.NGINX, "")
	w.gateway.DropHeaderMatches()
	before := w.userObjects()
	w.adoptUnderLoad("{" + byHeader + "}, {pause: {}}")

	w.start("web:v2")
	status := w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Contains(t, []v1alpha1.Phase{v1alpha1.PhaseAborted, v1alpha1.PhasePaused}, status.Phase, status.Message)
	})
	require.Equal(t, v1alpha1.PhaseAborted, status.Phase, "the step was confirmed, though its testers reach the stable side")
	assert.Equal(t, v1alpha1.UnwindRejected, status.Release.Unwind.Reason)
	assert.Contains(t, status.Message, "Dropped Rule")
	assert.Equal(t, before, w.userObjects())
}

func TestFaultsThatARouteHadBeforeDoNotHoldAReleaseUp(t *testing.T) {
	t.Parallel()
	w := behindStandIn(t, gateways.EnvoyGateway, `
  - {matches: [{path: {type: RegularExpression, value: "/broken("}}], filters: [{type: RequestRedirect, requestRedirect: {hostname: elsewhere.example}}]}
  - {matches: [{path: {value: /gone}}], backendRefs: [{name: gone, port: 80}]}
`)
	w.adoptUnderLoad("{weight: 50, " + byHeader + "}, {pause: {}}")
	conditions := w.kubectl("get", "httproute", "web", "-o", "jsonpath={range .status.parents[0].conditions[*]}{.type}={.status} {end}")
	require.Equal(t, "Accepted=True ResolvedRefs=False PartiallyInvalid=True", conditions)

	w.start("web:v2")
	assert.Equal(t, "True/ProxiesConfirmed", condition(w.awaitPause(2), v1alpha1.ConditionVerified))
	w.assertSharesOfV2(50)
	assert.Equal(t, []string{"web:v2"}, w.answers(sandbox.NewClient(httpHost).With("x-canary", "yes"), "http://"+w.gateway.Address))
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
}

func TestAProxysOwn500KeepsTrafficOffTheCanaryUntilItResolves(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		product  gateways.Product
		reported bool
	}{{gateways.NGINX, false}, {gateways.NGINX, true}, {gateways.KongOperator, false}} {
		t.Run(fmt.Sprintf("%s,reported=%t", c.product.Name, c.reported), func(t *testing.T) {
			t.Parallel()
			w := behindStandIn(t, c.product, "")
			w.gateway.Unresolve("web-canary", c.reported)
			w.adoptUnderLoad(halfway)

			w.start("web:v2")
			status := w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
				require.NotNil(t, status.Release)
				require.NotEqual(t, v1alpha1.StagePreparing, status.Release.Stage)
				if status.Release.Stage == v1alpha1.StageConnecting {
					assert.Contains(t, fmt.Sprint(status.Confirmation), "web-canary", "status names the Service that is not reached")
				}
			})
			require.Equal(t, v1alpha1.StageConnecting, status.Release.Stage, status.Message)
			w.consistently(func() { assert.Equal(t, v1alpha1.StageConnecting, w.status().Release.Stage) })
			w.assertSharesOfV2(0)

			w.gateway.Resolve("web-canary")
			w.awaitPause(2)
			w.assertSharesOfV2(50)
			w.sluice("abort", "web")
			w.awaitAborted()
		})
	}
}

func TestARouteThatIsNotListedLosesNothingWhileAWSRegistersNewTargets(t *testing.T) {
	t.Parallel()
	const otherHost = "other.example"
	w := behindStandIn(t, gateways.AWS, "")
	w.apply(w.route("HTTPRoute", "other", otherHost, 80, ""))
	w.sendRequests(otherHost)
	w.adoptUnderLoad(halfway)

	w.start("web:v2")
	w.awaitPause(2)
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	w.assertSharesOfV2(100)
}
