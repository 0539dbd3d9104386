package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	byHeader = "match: [{headers: [{name: x-canary, value: 'yes'}]}]"
	withMark = "requestHeaderModifier: {set: [{name: x-lane, value: blue}]}"
)

// pathRoute returns HTTPRoute web with a rule for each "PREFIX=SERVICE".
func pathRoute(rules ...string) string {
	manifest, _, _ := strings.Cut(sandbox.Route("web", ""), "  - backendRefs")
	for _, rule := range rules {
		path, service, _ := strings.Cut(rule, "=")
		manifest += fmt.Sprintf("  - {matches: [{path: {value: %s}}], backendRefs: [{name: %s, port: 80}]}\n", path, service)
	}
	return manifest
}

func backed(name string, replicas int) string {
	return sandbox.Deployment(name, name+":v1", replicas) + sandbox.Service(name, name)
}

// behindProxy returns a world in which one proxy answers steady requests for some paths.
func behindProxy(t *testing.T, manifests string, paths ...string) (w *world, url string) {
	t.Helper()
	w = newWorld(t, "on-change")
	w.apply(box.Gateway() + manifests)
	w.listProxies(w.startProxy())
	w.awaitSettled()
	url = w.proxies[0].URL
	for i, path := range paths {
		paths[i] = url + path
	}
	w.startLoad(paths...)
	return w, url
}

func TestMatchingRequestsReachTheCanaryOnEveryPathAtEveryWeight(t *testing.T) {
	t.Parallel()
	w, url := behindProxy(t, backed("web", 2)+pathRoute("/a=web", "/b=web"), "/a", "/b")
	before := w.userObjects()
	w.adopt(setup{steps: `{match: [{headers: [{name: x-user, value: ann}]}, {headers: [{name: x-user, value: bob}]}]}, {pause: {}},
    {weight: 20}, {pause: {}}, {weight: 60}, {pause: {}}`})

	const canary = "web:v2"
	w.start(canary)
	for i, weight := range []float64{0, 20, 60} {
		status := w.awaitPause(int32(2*i + 2))
		assert.Equal(t, v1alpha1.EvidenceProbe, status.Confirmation.Evidence)
		assert.Len(t, w.rules("web"), 6, "the user's two, a copy of each, and the probe's two")
		for _, path := range []string{"/a", "/b/c"} {
			assert.Equal(t, []string{canary}, w.answers(w.client.With("x-user", "ann"), url+path))
			assert.Equal(t, []string{canary}, w.answers(w.client.With("x-user", "bob"), url+path))
		}
		assert.Equal(t, []string{"nobody"}, w.answers(w.client.With("x-user", "ann"), url+"/c"))
		assert.InDelta(t, weight, w.shares(url + "/b")[canary], 2)
		w.sluice("promote", "web")
	}
	w.awaitStable("web-v2")
	assert.Equal(t, before, w.userObjects())
}

func TestTheCanarysTrafficReturnsWithItsOnlyPod(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{steps: "{" + byHeader + "}, {pause: {}}"})
	w.start("web:v2")
	w.awaitPause(2)
	url, tester := w.proxies[0].URL, w.client.With("x-canary", "yes")

	box.GateReadiness(w.namespace, func(string) bool { return false })
	pod := w.awaitPods("web:v2", 1)[0]
	_, err := w.tryKubectl(fmt.Sprintf(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q}}`, pod),
		"create", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction", w.namespace, pod), "-f", "-")
	require.NoError(t, err)
	w.eventually(func(t *assert.CollectT) {
		assert.Equal(t, []string{"web:v1"}, w.answers(tester, url), "the stable pods stand in")
		assert.Contains(t, strings.Join(w.status().Warnings, " "), "The canary has no ready pod")
	})

	box.GateReadiness(w.namespace, nil)
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, []string{"web:v2"}, w.answers(tester, url)) })
	assert.Contains(t, w.awaitPause(2).Message, "0% and matching requests")
}

func TestCookiesQueriesAndPathsMatchAndOnlyTheCanarysRequestsAreMarked(t *testing.T) {
	t.Parallel()
	w, url := behindProxy(t, backed("web", 2)+backed("other", 1)+pathRoute("/=web", "/beta/docs=other"), "/")
	before := w.userObjects()
	w.adopt(setup{steps: `{match: [{cookies: [{name: beta, value: 'on'}]}, {queryParams: [{name: v, type: RegularExpression, value: '2|two'}]}, {path: {value: /beta}}],
    ` + withMark + `}, {pause: {}}, {weight: 50, match: []}, {pause: {}}`})
	w.start("web:v2")
	w.awaitPause(2)
	const marked = "web:v2 blue"
	for _, c := range []struct{ cookie, path, want string }{
		{"", "/", "web:v1"}, {"a=1; beta=on; b=2", "/", marked}, {"nobeta=on; beta=only", "/", "web:v1"},
		{"", "/?v=two", marked}, {"", "/?v=22", "web:v1"},
		{"", "/beta/x", marked}, {"", "/betamax", "web:v1"}, {"beta=on", "/beta/docs?v=2", "other:v1"},
	} {
		assert.Equal(t, []string{c.want}, w.answers(w.client.With("cookie", c.cookie), url+c.path), c)
	}

	w.sluice("promote", "web")
	w.awaitPause(4)
	assert.Equal(t, []string{"web:v1", marked}, w.answers(w.client, url+"/beta"))
	w.sluice("abort", "web")
	w.awaitAborted()
	assert.Equal(t, before, w.userObjects())
}

func TestAStepThatTheGatewayCannotExpressIsRefusedBeforeAnyTrafficMoves(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: app(1)})
	before := w.userObjects()
	w.apply(rollout("web", setup{steps: "{weight: 10}, {mirror: {}}"}))
	const saying = "Step 2 cannot be routed. HTTPRoute web: a mirror step needs the feature HTTPRouteRequestMirror, which Traefik does not have"
	w.awaitStalled("RouteCannotExpress", saying)
	w.setImage("web:v2")
	w.consistently(func() {
		assert.Empty(t, w.pods("web:v2"))
		assert.Equal(t, before, w.userObjects())
	})

	w.patch(write.Rollout, "web", `{"spec":{"steps":[{"weight":10}]}}`)
	w.awaitStable("web-v2")
}
