package e2e

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/kube"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
	"sluice.dev/sluice/internal/testing/sandbox/apisix"
)

const (
	adminKey = "k3y-that-must-not-leak"
	// realAPISIX holds "HOST HTTP_PORT ADMIN_PORT KEY" of an instance to test in place of the stand-ins. Its configuration is replaced.
	realAPISIX = "SLUICE_TEST_APISIX"
)

// instance is a stand-in for APISIX, on an address of its own.
type instance struct {
	*apisix.Instance
	host, url string
	// fault, if set, takes the Admin API's requests.
	fault   atomic.Pointer[http.HandlerFunc]
	pushes  atomic.Int32
	servers []*httptest.Server
}

func (i *instance) stop() {
	for _, server := range i.servers {
		server.CloseClientConnections()
		server.Close()
	}
	i.servers = nil
}

func (w *world) serveInstance(i *instance, tls bool) {
	w.Helper()
	proxyPort, adminPort := box.GatewayPorts()
	admin := func(answer http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			i.pushes.Add(1)
		}
		(*cmp.Or(i.fault.Load(), new(http.HandlerFunc(i.Admin))))(answer, r)
	}
	for n, handler := range []http.HandlerFunc{i.Proxy, admin} {
		listener, err := new(net.ListenConfig).Listen(w.ctx, "tcp", net.JoinHostPort(i.host, strconv.Itoa([]int{proxyPort, adminPort}[n])))
		require.NoError(w, err)
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
		if i.servers = append(i.servers, server); tls && n == 1 {
			server.StartTLS()
		} else {
			server.Start()
		}
	}
}

// stall lets a request wait, even after its sender has gone, and returns the status with which it is then answered.
func stall(r *http.Request, proceed <-chan struct{}, handler http.HandlerFunc) int {
	body, _ := io.ReadAll(r.Body)
	<-proceed
	r.Body = io.NopCloser(bytes.NewReader(body))
	answer := httptest.NewRecorder()
	handler(answer, r)
	return answer.Code
}

// behindAPISIX returns a world whose Gateway Sluice configures, with a stand-in of each release.
func behindAPISIX(t *testing.T, manifests string, tls bool) (*world, []*instance) {
	t.Helper()
	w := newWorld(t, "on-change")
	var instances []*instance
	var hosts []string
	proxyPort, adminPort := box.GatewayPorts()
	for _, release := range []apisix.Release{apisix.V316, apisix.V317, apisix.WithWait} {
		i := &instance{Instance: &apisix.Instance{Release: release, Key: adminKey}, host: box.Address()}
		i.url = fmt.Sprintf("http://%s:%d", i.host, proxyPort)
		w.serveInstance(i, tls)
		t.Cleanup(func() {
			w.stopLoad()
			i.stop()
		})
		instances, hosts = append(instances, i), append(hosts, i.host)
	}
	settings := ""
	if tls {
		ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: instances[0].servers[1].Certificate().Raw})
		w.kubectl("create", "secret", "generic", "ca", "--from-literal=ca.crt="+string(ca))
		settings = ", tls: {serverName: example.com, ca: {name: ca, key: ca.crt}}"
	}
	w.pushTo(hosts, proxyPort, fmt.Sprint(adminPort, settings), adminKey, manifests)
	return w, instances
}

// behindAnyAPISIX is behindAPISIX for a test that can run against a real instance too. It returns the instances' URLs.
func behindAnyAPISIX(t *testing.T, manifests string) (w *world, urls []string) {
	t.Helper()
	setting := strings.Fields(os.Getenv(realAPISIX))
	if len(setting) == 0 {
		t.Parallel()
		w, instances := behindAPISIX(t, manifests, true)
		for _, i := range instances {
			urls = append(urls, i.url)
		}
		return w, urls
	}
	require.Len(t, setting, 4, realAPISIX+" must be HOST HTTP_PORT ADMIN_PORT KEY")
	port, err := strconv.Atoi(setting[1])
	require.NoError(t, err)
	w = newWorld(t, "on-change")
	w.pushTo(setting[:1], port, setting[2], setting[3], manifests)
	t.Cleanup(func() {
		w.stopLoad()
		w.kubectl("delete", "gatewayproxy", "edge")
	})
	return w, []string{"http://" + net.JoinHostPort(setting[0], setting[1])}
}

func (w *world) pushTo(hosts []string, port int, adminPort, key, manifests string) {
	w.Helper()
	w.setKey(key + "\n")
	w.apply(manifests + fmt.Sprintf(`
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: apisix
  listeners: [{name: http, protocol: HTTP, port: %d, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {%s: on-change}}}}}]
`, port, holdLabel) + sandbox.GatewayProxy(hosts...) + "  apisix: {adminKey: {name: admin, key: key}, adminPort: " + adminPort + "}\n")
	w.awaitSettled()
}

func (w *world) setKey(key string) {
	w.Helper()
	w.apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: admin}, stringData: {key: %q}}", key), "--server-side")
}

// awaitProxy waits for a condition of GatewayProxy edge to read "Status/Reason: message", or at least to start so.
func (w *world) awaitProxy(kind, want string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		found := meta.FindStatusCondition(get(w, api.Live.GatewayProxies, "edge").Status.Conditions, kind)
		require.NotNil(t, found)
		got := fmt.Sprintf("%s/%s: %s", found.Status, found.Reason, found.Message)
		assert.Equal(t, want, got[:min(len(got), len(want))], got)
	})
}

// routeCondition returns "Status/Reason at GENERATION: message" from Sluice's entry in a route's status, or nothing.
func (w *world) routeCondition(name string, kind gatewayv1.RouteConditionType) string {
	typed, err := kube.Decode[gatewayv1.HTTPRoute](w.object(write.HTTPRoute, name))
	if !assert.NoError(w, err) {
		return ""
	}
	for _, entry := range typed.Status.Parents {
		if found := meta.FindStatusCondition(entry.Conditions, string(kind)); found != nil && entry.ControllerName == v1alpha1.ControllerName {
			return fmt.Sprintf("%s/%s at %d: %s", found.Status, found.Reason, found.ObservedGeneration, found.Message)
		}
	}
	return ""
}

func (w *world) awaitAccepted(name, want string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		assert.Contains(t, w.routeCondition(name, gatewayv1.RouteConditionAccepted), want)
	})
}

func (w *world) awaitAnswers(url string, want ...string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, want, w.answers(w.client, url)) })
}
