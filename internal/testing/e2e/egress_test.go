package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listenAt serves healthy answers at a loopback address and the sandbox's port for pods, and counts the requests.
func (w *world) listenAt(address string, asked *atomic.Int32) string {
	w.Helper()
	listener, err := new(net.ListenConfig).Listen(w.ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(box.PodPort())))
	require.NoError(w, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		_, _ = io.WriteString(rw, healthy)
	})}}
	server.Start()
	w.Cleanup(server.Close)
	return server.URL
}

// clusterIP creates a Service with the sandbox's port for pods.
func (w *world) clusterIP(name, selector string) string {
	w.Helper()
	w.apply(fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {%s}, ports: [{port: %d}]}}", name, selector, box.PodPort()))
	return strings.TrimSpace(w.kubectl("get", "service", name, "-o", "jsonpath={.spec.clusterIP}"))
}

// The shared worker may reach 127.0.0.1 and the sandbox's own network. Cluster IPs and 127.0.0.251 are in neither,
// and no other test gives that address to a Pod.
func TestChecksAndWebhooksReachOnlyServicesOfTheirOwnNamespace(t *testing.T) {
	t.Parallel()
	w, other := serving(t, setup{app: app(1)}), newWorld(t, "on-change")
	var allowed, refused atomic.Int32
	own, loopback := w.listenAt(w.clusterIP("gate", "app: gate"), &allowed), w.listenAt("127.0.0.251", &refused)
	foreign, manual := w.listenAt(other.clusterIP("gate", "app: gate"), &refused), w.listenAt(w.clusterIP("manual", ""), &refused)
	ask := func(url string) {
		w.apply(gateOf(fmt.Sprintf("{name: ok, interval: 1s, count: 1, http: {url: %q, condition: body.ok}}", url)))
	}
	awaitRefusal := func(field, saying string) {
		w.eventually(func(t *assert.CollectT) {
			assert.Regexp(t, saying+".*--outbound-extra-hosts", w.kubectl("get", "rollout", "web", "-o", "jsonpath={"+field+"}"))
		})
	}
	w.kubectl("create", "secret", "generic", "notify", "--from-literal=url="+foreign)
	ask(loopback)
	w.adopt(setup{steps: "{weight: 50}, {analysis: {template: gate}}", more: "notify: [{name: chat, type: Slack, url: {name: notify, key: url}}]"})

	w.start("web:v2")
	awaitRefusal(".status", "neither public nor")
	awaitRefusal(".status.outbox", "inside the cluster")
	ask(manual)
	awaitRefusal(".status", "has no selector")
	ask(own)
	w.awaitStable("web-v2")
	assert.Positive(t, allowed.Load())
	assert.Zero(t, refused.Load())
}
