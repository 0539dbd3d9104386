package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// lane returns a shared TrafficRouting whose Services are all on HTTPRoute web.
func lane(name, spec string, services ...string) string {
	manifest := fmt.Sprintf("\n---\napiVersion: sluice.dev/v1alpha1\nkind: TrafficRouting\nmetadata: {name: %s}\nspec:\n  %s\n  traffic:\n", name, spec)
	for _, service := range services {
		manifest += fmt.Sprintf("  - {service: %s, routes: [{name: web}]}\n", service)
	}
	return manifest
}

// member returns a Rollout of the Deployment with its name, with some traffic settings.
func member(name, traffic, steps string) string {
	return strings.Replace(rollout(name, setup{noRoute: true, steps: steps}), "name: web}\n  \n", "name: "+name+"}\n  "+traffic+"\n", 1)
}

const blueLane = "strategy: {matches: [{headers: [{name: x-lane, value: blue}]}]}"

func TestAMarkedRequestMeetsTheCanaryOfEachServiceThatHasOne(t *testing.T) {
	t.Parallel()
	w, url := behindProxy(t, backed("web", 2)+backed("cart", 2)+pathRoute("/=web", "/cart=cart"), "/", "/cart")
	before, marked := w.userObjects(), w.client.With("x-lane", "blue")
	markedLoad := marked.StartLoad(w.ctx, 40*time.Millisecond, url, url+"/cart")
	defer func() { w.assertNoneLost(markedLoad.Stop()) }()
	meets := func(client *sandbox.Client) string {
		return strings.Join(append(w.answers(client, url), w.answers(client, url+"/cart")...), ", ")
	}
	w.apply(member("web", "trafficRoutingRef: blue", "{pause: {}}") + member("cart", "trafficRoutingRef: blue", "{pause: {}}"))
	w.awaitStalled("TrafficRoutingNotFound", "TrafficRouting blue does not exist")
	w.apply(lane("blue", blueLane, "web", "cart"))
	w.awaitStable("web-v1")
	w.awaitPhaseOf("cart", v1alpha1.PhaseHealthy, "cart-v1")
	w.awaitRouting("blue", v1alpha1.RoutingHealthy, "as their owner wrote them")

	w.start("web:v2")
	w.awaitPause(1)
	assert.Equal(t, "web:v2 blue, cart:v1 blue", meets(marked))
	w.sluice("start", "cart", "--image", "cart:v2")
	w.awaitPhaseOf("cart", v1alpha1.PhasePaused, "matching requests")
	w.awaitRouting("blue", v1alpha1.RoutingProgressing, "In use by Rollout cart, web: 1/1 proxies confirmed")
	assert.Equal(t, "web:v2 blue, cart:v2 blue", meets(marked))
	assert.Equal(t, "web:v1, cart:v1", meets(w.client))

	w.patch(write.TrafficRouting, "blue", `{"spec":{"strategy":{"weight":75,"requestHeaderModifier":{"set":[{"name":"x-lane","value":"blue"}]}}}}`)
	for _, name := range []string{"web", "cart"} {
		assert.EqualValues(t, 2, w.awaitPhaseOf(name, v1alpha1.PhasePaused, "Paused at 75%").Pods.CanaryReady)
	}
	w.eventually(func(t *assert.CollectT) {
		assert.Equal(t, "web:v1, web:v2 blue, cart:v1, cart:v2 blue", meets(w.client))
	})
	w.patch(write.TrafficRouting, "blue", `{"spec":{"strategy":null}}`)
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, "web:v1 blue, cart:v1 blue", meets(marked)) })
	w.patch(write.TrafficRouting, "blue", `{"spec":{"strategy":{"matches":[{"headers":[{"name":"x-lane","value":"blue"}]}]}}}`)

	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	assert.Equal(t, "web:v2 blue, cart:v2 blue", meets(marked))
	assert.Equal(t, "web:v2, cart:v1", meets(w.client))

	w.start("web:v3")
	w.awaitPause(1)
	w.sluice("abort", "cart")
	w.awaitPhaseOf("cart", v1alpha1.PhaseAborted, "was aborted")
	assert.Equal(t, "web:v3 blue, cart:v1 blue", meets(marked))

	w.kubectl("delete", "trafficrouting", "blue", "--wait=false")
	w.awaitRouting("blue", v1alpha1.RoutingTerminating, "Waiting for the release of Rollout web to end")
	assert.Equal(t, "web:v3 blue, cart:v1 blue", meets(marked))
	w.sluice("promote", "web")
	w.kubectl("wait", "trafficrouting/blue", "--for=delete", "--timeout=90s")
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, before, w.userObjects()) })
	assert.Equal(t, "web:v3, cart:v1", meets(w.client))
}

func TestADeletedTrafficRoutingStaysUntilItsRestoredRoutesAreConfirmed(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{proxies: 2, app: app(1)})
	users := w.rules("web")
	w.apply(lane("blue", "strategy: {weight: 50}", "web") + member("web", "trafficRoutingRef: blue", "{pause: {}}"))
	w.awaitStable("web-v1")
	w.start("web:v2")
	w.awaitPause(1)

	// The Rollout goes with no chance to withdraw its claim.
	slow := w.proxies[1]
	slow.hold("httproutes")
	w.beforeWrites(func(next request) {
		if next.resource == "rollouts/web" {
			// The worker would put the finalizer back.
			next.status.Store(http.StatusInternalServerError)
		}
	})
	w.patch(write.Rollout, "web", `{"metadata":{"finalizers":null}}`)
	w.kubectl("delete", "rollout", "web", "--timeout=90s")
	w.awaitRouting("blue", v1alpha1.RoutingFinalizing, "Restoring the routes: 1/2 proxies confirmed; waiting for "+slow.Address)
	w.kubectl("delete", "trafficrouting", "blue", "--wait=false")
	w.awaitRouting("blue", v1alpha1.RoutingTerminating, "waiting for "+slow.Address)
	w.consistently(func() { assert.NotNil(t, get(w, api.Live.Routings, "blue")) })

	slow.release()
	w.kubectl("wait", "trafficrouting/blue", "--for=delete", "--timeout=90s")
	assert.Equal(t, users, w.rules("web"))
	w.assertShare("web:v1", 100)
}

func TestARouteThatCannotBeWrittenHoldsUpItsOwnMemberAlone(t *testing.T) {
	t.Parallel()
	cartRoute := strings.Replace(pathRoute("/cart=cart"), "{name: web}", "{name: cart}", 1)
	w, _ := behindProxy(t, backed("web", 1)+backed("cart", 1)+pathRoute("/=web")+cartRoute, "/", "/cart")
	w.apply(lane("blue", blueLane, "web") + "  - {service: cart, routes: [{name: cart}]}\n" +
		member("web", "trafficRoutingRef: blue", "") + member("cart", "trafficRoutingRef: blue", "{pause: {}}"))
	w.awaitStable("web-v1")
	w.awaitPhaseOf("cart", v1alpha1.PhaseHealthy, "cart-v1")
	w.sluice("start", "cart", "--image", "cart:v2")
	w.awaitPhaseOf("cart", v1alpha1.PhasePaused, "")

	w.beforeWrites(func(next request) {
		if next.resource == "httproutes/cart" {
			next.status.Store(http.StatusForbidden)
		}
	})
	w.start("web:v2")
	w.awaitStable("web-v2")
	assert.Equal(t, "WriteRefused", w.awaitRouting("blue", v1alpha1.RoutingProgressing, "In use by Rollout cart:").TallyOf("cart").Reason)
	workerTap.hooks.Delete(w.namespace)
	w.awaitRouting("blue", v1alpha1.RoutingProgressing, "1/1 proxies confirmed")
}

func TestATrafficRoutingSaysWhatIsInItsWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	assert.Contains(t, w.create(lane("first", "", "web"), "-o", "jsonpath={.status.phase}"), "Initial")
	w.awaitRouting("first", v1alpha1.RoutingInitial, "Service web does not exist")
	w.apply(sandbox.Service("web", "web"))
	w.awaitRouting("first", v1alpha1.RoutingInitial, "HTTPRoute web does not exist")
	w.apply(sandbox.Route("web", "other"))
	w.awaitRouting("first", v1alpha1.RoutingInitial, "HTTPRoute web has no backend for Service web")
	w.apply(sandbox.Route("web", "web"))
	w.awaitRouting("first", v1alpha1.RoutingHealthy, "")
	version := w.kubectl("get", "httproute", "web", "-o", "jsonpath={.metadata.generation}")

	w.apply(lane("second", "", "web") + sandbox.Deployment("web", "web:v1", 1) + member("web", "trafficRoutingRef: second", ""))
	const conflict = "TrafficRoutings first and second both split Service web"
	w.awaitRouting("second", v1alpha1.RoutingInitial, conflict)
	w.awaitStalled("RouteConflict", conflict)
	w.awaitRouting("first", v1alpha1.RoutingHealthy, "")

	w.kubectl("delete", "trafficrouting", "first", "--timeout=90s")
	w.awaitRouting("second", v1alpha1.RoutingHealthy, "")
	w.awaitStable("web-v1")
	assert.Equal(t, version, w.kubectl("get", "httproute", "web", "-o", "jsonpath={.metadata.generation}"), "an unused TrafficRouting changes no rule")
}

func TestTwoRolloutsShareARouteAndEveryRouteOfAServiceIsConfirmed(t *testing.T) {
	t.Parallel()
	w, url := behindProxy(t, backed("web", 2)+backed("cart", 2)+pathRoute("/=web", "/cart=cart")+grpcRoute, "/", "/cart")
	before := w.userObjects()
	w.apply(member("web", "traffic: {service: web, routes: [{name: web}, {kind: GRPCRoute, name: web}]}", halfway) +
		member("cart", "traffic: {service: cart, routes: [{name: web}]}", "{weight: 25}, {pause: {}}"))
	w.awaitStable("web-v1")
	w.awaitPhaseOf("cart", v1alpha1.PhaseHealthy, "cart-v1")

	w.proxies[0].hold("grpcroutes")
	w.start("web:v2")
	w.sluice("start", "cart", "--image", "cart:v2")
	w.awaitPhaseOf("cart", v1alpha1.PhasePaused, "25%")
	w.awaitLagging(v1alpha1.StageConnecting, w.proxies[0].Address)
	w.consistently(func() { assert.Equal(t, v1alpha1.StageConnecting, w.status().Release.Stage) })
	w.proxies[0].release()
	w.awaitPause(2)
	assert.InDelta(t, 50, w.shares(url)["web:v2"], 2)
	require.Len(t, get(w, api.Live.Routings, "web").Status.Routes, 2)

	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	assert.InDelta(t, 25, w.shares(url + "/cart")["cart:v2"], 2)
	w.sluice("abort", "cart")
	w.awaitPhaseOf("cart", v1alpha1.PhaseAborted, "was aborted")
	assert.Equal(t, before, w.userObjects())
}
