package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// versioned returns a Deployment whose pods have the labels app=web and a version.
func versioned(name, version string) string {
	deployment := sandbox.Deployment(name, name+":v1", 2)
	deployment = strings.Replace(deployment, "matchLabels: {app: "+name, "matchLabels: {app: web, of: "+name, 1)
	return strings.Replace(deployment, "{labels: {app: "+name, "{labels: {app: web, of: "+name+", version: "+version, 1)
}

// bySubsets is a Service, and its routes to the subsets a and b. Only requests for /b go to the second.
var bySubsets = sandbox.Service("web", "web") + `
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: web}
spec:
  host: web
  trafficPolicy: {tls: {mode: ISTIO_MUTUAL}}
  subsets:
  - {name: b, labels: {version: b}}
  - {name: a, labels: {version: a}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [shop.example]
  gateways: [edge]
  http:
  - match: [{uri: {prefix: /b}}]
    route: [{destination: {host: web, subset: b}}]
  - route: [{destination: {host: web, subset: b}, weight: 0}, {destination: {host: web, subset: a}, weight: 100}]
`

// shared is an application like bookinfo's reviews: another Deployment is behind the same Service.
var shared = setup{app: versioned("web", "a") + versioned("other", "b") + bySubsets, routes: "{kind: VirtualService, name: web}", steps: "{pause: {}}, " + halfway}

// adoptBySubsets waits for a Rollout that has been applied, which may come before the worker knows Istio's kinds, and starts the load.
func (g *subsetGateway) adoptBySubsets(paths ...string) (before string) {
	g.Helper()
	g.awaitStable("web-v1")
	var urls []string
	for _, path := range paths {
		urls = append(urls, g.URL+path)
	}
	g.startLoad(urls...)
	return g.usersIstio()
}

// usersIstio returns the names and specs of the objects that decide where requests go.
func (g *subsetGateway) usersIstio() string {
	return g.kubectl("get", "destinationrules,virtualservices,services", "-o", `jsonpath={range .items[*]}{.metadata.name} {.spec}{"\n"}{end}`)
}

// pins returns the hash in each subset of the user's rule, as "b= a=abc".
func (g *subsetGateway) pins() string {
	return strings.TrimSpace(g.kubectl("get", "destinationrule", "web", "-o", `jsonpath={range .spec.subsets[*]}{.name}={.labels.pod-template-hash} {end}`))
}

func (g *subsetGateway) assertHandedBack(before string) {
	g.Helper()
	g.kubectl("delete", "rollout", "web", "--timeout=90s")
	assert.Equal(g, before, g.usersIstio())
	assert.NotContains(g, g.kubectl("get", "destinationrules", "-o", "yaml", "--show-managed-fields"), "sluice")
}

func TestASubsetWithMutualTLSIsReleasedWithNoObjectFromTheUser(t *testing.T) {
	t.Parallel()
	g := behindIstio(t, "on-change")
	s := setup{app: versioned("web", "a") + bySubsets, routes: shared.routes, steps: "{" + byHeader + "}, {pause: {}}, " + halfway}
	g.apply(s.manifests("web:v1"))
	before := g.adoptBySubsets("/")

	g.start("web:v2")
	assert.Equal(t, "1/1 proxies confirmed", g.awaitPause(2).Confirmation.Message)
	assert.Equal(t, []string{"web:v2"}, g.answers(g.client.With("x-canary", "yes"), g.URL))
	assert.Equal(t, []string{"web:v1"}, g.answers(g.client, g.URL))
	g.sluice("promote", "web")
	g.awaitPause(4)
	assert.InDelta(t, 50, g.shares(g.URL)["web:v2"], 2)
	assert.Equal(t, "b= a=", g.pins(), "the Service has the pin")
	g.sluice("promote", "web")
	g.awaitStable("web-v2")
	assert.Equal(t, before, g.usersIstio())

	// A new label in the template stalls, and the subset cannot follow it while the old pods serve.
	relabelled := strings.ReplaceAll(s.manifests("web:v3"), "version: a", "version: c")
	assert.ErrorContains(t, g.tryApply(relabelled), "Subset a would miss the pods that serve Rollout web")
	g.awaitStalled("SubsetMissesPods", "Subset a of DestinationRule web selects the stable pods by version=a, which the new pod template lacks")
	assert.Empty(t, g.pods("web:v3"))
	g.patch(write.DestinationRule, "web", `[{"op":"replace","path":"/spec/subsets/1/labels","value":{"of":"web"}}]`)
	g.awaitPause(2)
	g.sluice("abort", "web")
	g.awaitAborted()
	g.patch(write.DestinationRule, "web", `[{"op":"replace","path":"/spec/subsets/1/labels","value":{"version":"a"}}]`)
	g.assertHandedBack(before)
}

func TestASubsetIsPinnedInPlaceOfASharedService(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		g, s := behindIstio(t, hold), shared
		s.more = "standby: {duration: 1h}"
		g.apply(s.manifests("web:v1"), forcedApply...)
		before := g.adoptBySubsets("/", "/b")
		assert.Empty(t, g.status().Warnings)

		g.apply(s.manifests("web:v2"), forcedApply...)
		release := g.awaitPause(1).Release
		assert.Equal(t, "b= a="+release.From.PodTemplateHash, g.pins())
		assert.Equal(t, []string{"web:v1"}, g.answers(g.client, g.URL), "the canary has a pod, and no weight")
		g.sluice("promote", "web")
		g.awaitPause(3)
		assert.InDelta(t, 50, g.shares(g.URL)["web:v2"], 2)
		assert.Equal(t, []string{"other:v1"}, g.answers(g.client, g.URL+"/b"))
		assert.Equal(t, []string{"gitops"}, g.ownersOf(write.DestinationRule, "subsets"))
		writeBack := g.copyOf(write.DestinationRule)
		if hold == "always" {
			assert.ErrorContains(t, g.tryApply(s.manifests("web:v2"), forcedApply...), "would remove the pin of release "+release.ID)
		} else {
			g.assertAppliesChangeNothing(s.manifests("web:v2"), write.DestinationRule, write.VirtualService, write.Service)
		}

		g.sluice("promote", "web")
		g.awaitStable("web-v2")
		assert.Equal(t, []string{"web:v2"}, g.answers(g.client, g.URL), "the pods on standby get nothing")
		assertOldPinStaysOut := func(pins string) {
			if err := writeBack(); hold == "always" {
				assert.ErrorContains(t, err, "from an earlier moment")
			} else {
				assert.NoError(t, err)
			}
			assert.Equal(t, pins, g.pins())
		}
		assertOldPinStaysOut("b= a=" + release.To.PodTemplateHash)
		g.patch(write.Rollout, "web", `{"spec":{"standby":null}}`)
		g.eventually(func(t *assert.CollectT) { assert.Equal(t, "b= a=", g.pins()) })
		assertOldPinStaysOut("b= a=")

		g.start("web:v3")
		g.awaitPause(1)
		g.sluice("promote", "web")
		g.awaitPause(3)
		g.sluice("abort", "web")
		g.awaitAborted()
		g.assertHandedBack(before)
	})
}

func TestASubsetsPinIsRepairedAndASubsetThatCannotBePinnedStalls(t *testing.T) {
	t.Parallel()
	g := behindIstio(t, "none")
	g.apply(shared.manifests("web:v1"))
	before := g.adoptBySubsets("/b")

	g.patch(write.VirtualService, "web", `[{"op":"add","path":"/spec/http/-","value":{"route":[{"destination":{"host":"web"}}]}}]`)
	g.patch(write.DestinationRule, "web", `[{"op":"remove","path":"/spec/subsets/1/labels"}]`)
	g.setImage("web:v2")
	g.awaitStalled("ServiceShared", "VirtualService web leads to it with no subset")
	g.patch(write.VirtualService, "web", `[{"op":"remove","path":"/spec/http/2"}]`)
	g.awaitStalled("ServiceShared", "Subset a of DestinationRule web also selects pod other-")
	assert.Empty(t, g.pods("web:v2"))
	g.apply(bySubsets)

	g.awaitPause(1)
	g.startLoad(g.URL, g.URL+"/b")
	pins := g.pins()
	g.apply(bySubsets[strings.Index(bySubsets, "apiVersion: networking"):strings.LastIndex(bySubsets, "---")])
	g.awaitEvents("Repaired: kubectl-client-side-apply changed DestinationRule web")
	g.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.EqualValues(t, 1, status.PinRepairs)
	})
	assert.Equal(t, pins, g.pins())
	g.assertHandedBack(before)
}

func TestASubsetsPinSurvivesHelmAndFlux(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		for _, tool := range []string{"helm", "flux"} {
			t.Run(tool, func(t *testing.T) {
				t.Parallel()
				g := behindIstio(t, hold)
				c, k, flags := g.newChart(shared.manifests("web:v1")), kustomization{world: g.world}, []string{"--install"}
				if hold == "always" {
					k.files, flags = []string{filepath.Join(box.Root, "deploy/gitops/flux-always.yaml")}, append(flags, "--server-side=false")
				}
				apply := func(image string) {
					if tool == "helm" {
						require.NoError(t, c.upgrade(image, flags...))
						return
					}
					_, err := k.reconcile(shared.manifests(image))
					require.NoError(t, err)
				}
				apply("web:v1")
				before := g.adoptBySubsets("/", "/b")
				apply("web:v2")
				g.awaitPause(1)
				pinned := g.specs(write.DestinationRule)
				apply("web:v2")
				assert.Equal(t, pinned, g.specs(write.DestinationRule))
				assert.False(t, slices.ContainsFunc(g.stopLoad(), func(r sandbox.Response) bool { return r.Image == "web:v2" }))

				g.startLoad(g.urls...)
				g.sluice("promote", "web", "--full")
				g.awaitStable("web-v2")
				apply("web:v2")
				assert.Equal(t, before, g.usersIstio())
			})
		}
	})
}
