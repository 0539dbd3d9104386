package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const grpcRoute = `
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  rules:
  - matches: [{method: {service: grpc.health.v1.Health}}]
    backendRefs: [{name: web, port: 80}]
`

const nginxIngress = `
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  ingressClassName: nginx
  rules:
  - host: empty.example
  - http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
      - {path: /static, pathType: Prefix, backend: {resource: {apiGroup: example.com, kind: Bucket, name: static}}}
`

const virtualService = `
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [shop.example]
  gateways: [%s]
  http:
  - match: [{uri: {prefix: /old}}]
    redirect: {uri: /}
  - name: api
    match: [{uri: {prefix: /api}}]
    retries: {attempts: 2}
    route: [{destination: {host: web, port: {number: 80}}, weight: 90}, {destination: {host: legacy}, weight: 10}]
  - route: [{destination: {host: web}}]
  tcp:
  - route: [{destination: {host: web, port: {number: 80}}}]
`

func TestGRPCCallsFollowAReleaseAndASlowProxyHoldsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	// A catch-all takes the probe from a proxy that lags, and passes it to the pods.
	w.apply(box.Gateway() + backed("web", 2) + grpcRoute + "  - backendRefs: [{name: web, port: 80}]\n")
	fast, slow := w.startProxy(), w.startProxy()
	w.listProxies(fast, slow)
	address := func(p *proxy) string { return strings.Replace(p.URL, "http", "grpc", 1) }
	w.startLoad(address(fast), address(slow))
	before := w.userObjects()
	w.adopt(setup{routes: "{kind: GRPCRoute, name: web}", steps: "{" + byHeader + ", " + withMark + "}, {pause: {}}, {weight: 25, requestHeaderModifier: {}}, {pause: {}}"})

	w.start("web:v2")
	status := w.awaitPause(2)
	assert.Equal(t, "2/2 proxies confirmed", status.Confirmation.Message)
	assert.Equal(t, v1alpha1.EvidenceProbe, status.Confirmation.Evidence)
	assert.Equal(t, []string{"web:v2 blue"}, w.answers(w.client.With("x-canary", "yes"), address(slow)))
	assert.Equal(t, []string{"web:v1"}, w.answers(w.client, address(slow)))

	slow.hold("grpcroutes")
	w.sluice("promote", "web")
	w.awaitLagging(v1alpha1.StageShifting, slow.Address)
	w.consistently(func() { assert.Equal(t, v1alpha1.StageShifting, w.status().Release.Stage) })
	slow.release()
	w.awaitPause(4)
	assert.InDelta(t, 25, w.shares(address(slow))["web:v2"], 2)
	w.sluice("promote", "web")
	w.awaitStable("web-v2")

	w.start("web:v3")
	w.awaitPause(2)
	slow.hold("grpcroutes")
	w.sluice("abort", "web")
	w.awaitLagging(v1alpha1.StageWithdrawing, slow.Address)
	assert.NotEmpty(t, w.pods("web:v3"))
	slow.release()
	w.awaitAborted()
	assert.Equal(t, before, w.userObjects())
}

func TestAnIngressIsSplitByACanaryIngressThatFollowsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(backed("web", 2) + nginxIngress)
	url := w.startProxy("--providers.kubernetesingressnginx=true", "--providers.kubernetesingressnginx.watchnamespace="+w.namespace).URL
	w.startLoad()
	w.adopt(setup{routes: "{kind: Ingress, name: web}", confirm: "settle: 2s, drain: 1s",
		steps: "{weight: 25, match: [{headers: [{name: x-user, value: ann}]}, {headers: [{name: x-user, value: b.b}]}, {cookies: [{name: beta, value: always}]}]}, {pause: {}}"})

	w.start("web:v2")
	status := w.awaitPause(2)
	assert.Equal(t, v1alpha1.EvidenceSettle, status.Confirmation.Evidence)
	assert.Equal(t, "Nothing was verified; Ingress web cannot be probed", status.Confirmation.Message)
	w.awaitCanaryShare(25)
	assert.Equal(t, []string{"web:v2"}, w.answers(w.client.With("x-user", "b.b"), url))
	assert.Equal(t, []string{"web:v2"}, w.answers(w.client.With("cookie", "beta=always"), url))
	assert.Equal(t, []string{"web:v1", "web:v2"}, w.answers(w.client.With("x-user", "bob"), url))

	w.patch(write.Ingress, "web", `[{"op":"add","path":"/spec/rules/1/http/paths/-","value":
		{"path":"/added","pathType":"Prefix","backend":{"service":{"name":"web","port":{"number":80}}}}}]`)
	w.patch(write.Ingress, "web-web-canary", `{"metadata":{"annotations":{"nginx.ingress.kubernetes.io/canary-weight":"1"}}}`)
	w.eventually(func(t *assert.CollectT) {
		canary := fmt.Sprint(w.object(write.Ingress, "web-web-canary"))
		assert.Contains(t, canary, "path:/added")
		assert.Contains(t, canary, "canary-weight:25")
	})
	users := w.object(write.Ingress, "web")["spec"]

	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	assert.Equal(t, "ingress.networking.k8s.io/web", w.kubectl("get", "ingress", "-o", "name"))
	assert.Equal(t, users, w.object(write.Ingress, "web")["spec"])
	w.kubectl("delete", "rollout", "web", "--timeout=90s")
	assert.NotContains(t, w.kubectl("get", "ingress", "web", "-o", "yaml", "--show-managed-fields"), "sluice")
}

// installIstio runs after the worker has started, as it may in any cluster.
var installIstio = sync.OnceValue(func() error { return box.InstallIstioCRDs(context.Background()) })

// istioGateway stands in for an Istio gateway, as far as redirects on exact paths go. It returns its address.
func (w *world) istioGateway(frozen *atomic.Bool) string {
	var rules atomic.Pointer[[]route.Fields]
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if !frozen.Load() {
			rules.Store(new(route.List(route.Map(w.object(write.VirtualService, "web"), "spec"), "http")))
		}
		for _, rule := range *rules.Load() {
			matches, authority := route.List(rule, "match"), route.String(route.Map(rule, "redirect"), "authority")
			if len(matches) == 0 {
				break
			}
			if r.Host == "shop.example" && route.Map(matches[0], "uri")["exact"] == r.URL.Path && authority != "" {
				http.Redirect(answer, r, "http://"+authority+"/", http.StatusFound)
				return
			}
		}
		http.NotFound(answer, r)
	}))
	server.Start()
	w.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestAVirtualServiceIsReleasedThoughItsCRDCameAfterTheWorker(t *testing.T) {
	t.Parallel()
	require.NoError(t, installIstio())
	w := newWorld(t, "on-change")
	w.apply(backed("web", 2) + rollout("web", setup{routes: "{kind: VirtualService, name: web}", confirm: "settle: 100ms, drain: 100ms",
		steps: "{mirror: {}}, {pause: {}}, {weight: 20, " + byHeader + ", " + withMark + "}, {pause: {}}"}))
	w.awaitStalled("RouteNotFound", "VirtualService web does not exist")

	var frozen atomic.Bool
	address := w.istioGateway(&frozen)
	_, port, _ := net.SplitHostPort(address)
	w.apply(fmt.Sprintf(virtualService, "edge") + fmt.Sprintf(`---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {name: edge}
spec: {servers: [{port: {number: %s, name: http, protocol: HTTP}, hosts: ["*"]}]}
`, port) + sandbox.GatewayProxy("127.0.0.1"))
	w.awaitStable("web-v1")
	before := w.userObjects()
	spec := func(path string) string {
		return w.kubectl("get", "virtualservice", "web", "-o", "jsonpath={.spec."+path+"}")
	}

	w.start("web:v2")
	status := w.awaitPause(2)
	assert.Equal(t, "1/1 proxies confirmed", status.Confirmation.Message)
	assert.EqualValues(t, 2, status.Pods.CanaryReady, "a full mirror needs full capacity")
	assert.Equal(t, "web-canary web-canary", spec("http[*].mirrors[*].destination.host"))

	frozen.Store(true)
	w.sluice("promote", "web")
	w.awaitLagging(v1alpha1.StageShifting, "127.0.0.1")
	frozen.Store(false)
	w.awaitPause(4)
	assert.Empty(t, spec("http[*].mirrors"))
	assert.Equal(t, "720 180 100", spec("http[?(@.name=='api')].route[*].weight"))
	assert.Equal(t, "80 20", spec("tcp[0].route[*].weight"))
	assert.Equal(t, "yes yes", spec("http[*].match[*].headers.x-canary.exact"), "rules with and without a match")

	// Sidecars cannot be asked.
	w.patch(write.VirtualService, "web", `{"spec":{"gateways":["edge","mesh"]}}`)
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Equal(t, "False/NoProbe", condition(status, v1alpha1.ConditionVerified))
	})
	w.patch(write.VirtualService, "web", `{"spec":{"gateways":["edge"]}}`)
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	assert.Equal(t, before, w.userObjects())
}

func TestTheAPIServerStoresEveryProvidersEditsAsRendered(t *testing.T) {
	t.Parallel()
	require.NoError(t, installIstio())
	w := newWorld(t, "none")
	w.apply(fmt.Sprintf(richRoute, "web", "nowhere") + grpcRoute + nginxIngress + fmt.Sprintf(virtualService, "edge"))
	before := w.userObjects()
	writer, err := kube.NewClient(box.Config, v1alpha1.FieldManager)
	require.NoError(t, err)
	const matches = "matches: [{headers: [{name: X-A, value: b}], cookies: [{name: c, value: d}]}, {path: {value: %s}, %s}], "
	for kind, split := range map[v1alpha1.RouteKind]string{
		v1alpha1.KindHTTPRoute:      fmt.Sprintf(matches, "/o", "queryParams: [{name: e, value: f}]") + "weight: 5, mirror: 50, " + withMark,
		v1alpha1.KindGRPCRoute:      fmt.Sprintf(matches, "/grpc.health.v1.Health/Check", "") + "mirror: 50, " + withMark,
		v1alpha1.KindVirtualService: fmt.Sprintf(matches, "/api/v2", "queryParams: [{name: e, value: f}]") + "weight: 5, mirror: 50, " + withMark,
		v1alpha1.KindIngress:        "weight: 5, matches: [{headers: [{name: a, value: b}]}]",
	} {
		edit := route.Edit{Owner: "test", Intent: "1", Token: "t", Splits: make([]route.Split, 1)}
		require.NoError(t, yaml.Unmarshal([]byte("{service: web, canary: web-canary, reach: web-canary, "+split+"}"), &edit.Splits[0]))
		converge := func(next func(*route.Route) ([]write.Request, error)) {
			for range 5 {
				all, err := api.Live.Routes[kind].List(w.ctx, w.namespace, nil)
				require.NoError(t, err)
				all[0].Siblings = all
				writes, err := next(all[0])
				if require.NoError(t, err); len(writes) == 0 {
					return
				}
				for _, write := range writes {
					require.NoError(t, writer.Do(w.ctx, write))
				}
			}
			t.Fatalf("the API server stores %s otherwise than it was rendered", kind)
		}
		converge(func(r *route.Route) ([]write.Request, error) {
			outcome, err := r.Apply(edit)
			assert.Empty(t, outcome.Problems)
			return outcome.Writes, err
		})
		assert.NotEqual(t, before, w.userObjects())
		converge(func(r *route.Route) ([]write.Request, error) { return r.Undo("test") })
		assert.Equal(t, before, w.userObjects())
	}
}
