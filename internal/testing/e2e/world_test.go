package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

const (
	// patience is how long anything may take on a busy machine. No test depends on speed.
	patience = 90 * time.Second
	tick     = 200 * time.Millisecond
	// quiet is how long something must not happen for a test to believe that it will not.
	quiet = 1500 * time.Millisecond
)

var namespaces atomic.Int32

// world is one test's namespace, gateways and requests. Its application is called web throughout.
type world struct {
	*testing.T
	ctx       context.Context
	namespace string
	proxies   []*proxy
	client    *sandbox.Client
	load      *sandbox.Load
	// urls are what the load asks for, if not every proxy.
	urls []string
	// metrics has the proxies serve theirs, and counters has them do so where the judge looks.
	metrics, counters bool
	hold              string

	// recording is what the next audit judges. broken holds what earlier ones found, and excused what the test may break.
	recording *recording
	broken    []string
	excused   map[string]bool
	// mostPods is the greatest number of pods that any audited state has had, with those that are shutting down.
	mostPods int
}

type proxy struct {
	*sandbox.Traefik
	*tap
}

// newWorld returns an empty namespace under a hold policy: on-change, always or none.
func newWorld(t *testing.T, hold string) *world {
	t.Helper()
	w := &world{T: t, ctx: context.WithoutCancel(t.Context()), namespace: fmt.Sprintf("test-%d", namespaces.Add(1)), client: sandbox.NewClient("")}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace, Labels: map[string]string{holdLabel: hold}}}
	_, err := box.Client.CoreV1().Namespaces().Create(w.ctx, namespace, metav1.CreateOptions{})
	require.NoError(t, err)
	w.hold, w.excused = hold, map[string]bool{}
	t.Cleanup(w.end)
	w.startRecording()
	return w
}

// setup describes the usual world. The zero value is 4 replicas behind one gateway instance.
type setup struct {
	hold    string
	proxies int
	// app is the workload, Service and route, if not the usual ones. kind is that of the workload, if not Deployment.
	app, kind string
	// steps and confirm are the contents of the Rollout's list and object.
	steps, confirm string
	// routes is the contents of the Rollout's list, if not HTTPRoute web.
	routes            string
	noRoute           bool
	metrics, counters bool
	// more is further fields of the Rollout's spec, on one line.
	more string
}

// serving returns a world in which web answers steady requests, and has no Rollout yet.
func serving(t *testing.T, s setup) *world {
	t.Helper()
	w := newWorld(t, cmp.Or(s.hold, "on-change"))
	w.metrics, w.counters = s.metrics, s.counters
	w.apply(box.Gateway() + cmp.Or(s.app, app(4)))
	for range cmp.Or(s.proxies, 1) {
		w.startProxy()
	}
	w.listProxies(w.proxies...)
	w.awaitSettled()
	w.startLoad()
	return w
}

// adopted returns a world in which web has been adopted as well.
func adopted(t *testing.T, s setup) *world {
	t.Helper()
	w := serving(t, s)
	w.adopt(s)
	return w
}

// withoutTraffic returns a world in which one pod of web has been adopted, with no gateway, no route and no requests.
func withoutTraffic(t *testing.T, s setup) *world {
	t.Helper()
	w := newWorld(t, cmp.Or(s.hold, "on-change"))
	w.apply(sandbox.Deployment("web", "web:v1", 1))
	s.noRoute = true
	w.adopt(s)
	return w
}

func (w *world) adopt(s setup) {
	w.Helper()
	w.apply(rollout("web", s))
	w.awaitStable("web-v1")
}

func app(replicas int) string {
	return sandbox.Deployment("web", "web:v1", replicas) + sandbox.Service("web", "web") + sandbox.Route("web", "web")
}

// gracefulApp has pods that outlive their deletion for a moment. Tests use it where
// pods go in a way that no tool can confirm: the user scales down, or there is no route.
func gracefulApp(replicas int) string {
	return sandbox.Deployment("web", "web:v1", replicas) + "        lifecycle: {preStop: {sleep: {seconds: 3}}}\n" +
		sandbox.Service("web", "web") + sandbox.Route("web", "web")
}

func rollout(name string, s setup) string {
	traffic := "traffic: {service: web, routes: [" + cmp.Or(s.routes, "{kind: HTTPRoute, name: web}") + "]}"
	if s.noRoute {
		traffic = ""
	}
	return fmt.Sprintf(`
---
apiVersion: sluice.dev/v1alpha1
kind: Rollout
metadata: {name: %s}
spec:
  workloadRef: {kind: %s, name: web}
  %s
  steps: [%s]
  confirm: {%s}
  %s
`, name, cmp.Or(s.kind, "Deployment"), traffic, s.steps, cmp.Or(s.confirm, "drain: 300ms"), s.more)
}

// defaults, as a setup's confirm, leaves the drain to the pods' grace period.
const defaults = " "

// halfway is the usual release: half the traffic, then a gate.
const halfway = "{weight: 50}, {pause: {}}"

// pausedHalfway returns a world whose release of web:v2 waits at 50%.
func pausedHalfway(t *testing.T, s setup) *world {
	t.Helper()
	s.steps = halfway
	w := adopted(t, s)
	w.start("web:v2")
	w.awaitPause(2)
	return w
}

func (w *world) startProxy(args ...string) *proxy {
	w.Helper()
	address := box.Address()
	tap, err := newTap(address, box.Config.BearerToken)
	require.NoError(w, err)
	traefik, err := box.StartTraefik(w.ctx, w.proxyOptions(address, tap, args...))
	require.NoError(w, err)
	w.proxies = append(w.proxies, &proxy{traefik, tap})
	return w.proxies[len(w.proxies)-1]
}

func (w *world) proxyOptions(address string, tap *tap, args ...string) sandbox.TraefikOptions {
	return sandbox.TraefikOptions{
		Address: address, Namespace: w.namespace, Throttle: 50 * time.Millisecond, Kubeconfig: tap.kubeconfig, Metrics: w.metrics, Counters: w.counters, Thrifty: true, Args: args,
	}
}

func (w *world) listProxies(proxies ...*proxy) {
	w.Helper()
	var addresses []string
	for _, p := range proxies {
		addresses = append(addresses, p.Address)
	}
	w.apply(sandbox.GatewayProxy(addresses...))
}

// startLoad sends steady requests to some URLs, or to every proxy, once they all answer.
func (w *world) startLoad(urls ...string) {
	w.Helper()
	w.stopLoad()
	if w.urls = urls; len(urls) == 0 {
		for _, p := range w.proxies {
			urls = append(urls, p.URL)
		}
	}
	for _, url := range urls {
		w.eventually(func(t *assert.CollectT) {
			response := w.client.Get(w.ctx, url)
			assert.False(t, response.Lost(), "%+v", response)
		})
	}
	w.load = w.client.StartLoad(w.ctx, 40*time.Millisecond, urls...)
}

// stopLoad ends the requests, and fails the test if any was lost.
func (w *world) stopLoad() []sandbox.Response {
	w.Helper()
	if w.load == nil {
		return nil
	}
	responses := w.load.Stop()
	w.load = nil
	w.assertNoneLost(responses)
	return responses
}

func (w *world) assertNoneLost(responses []sandbox.Response) {
	w.Helper()
	var lost []sandbox.Response
	for _, response := range responses {
		if response.Lost() {
			lost = append(lost, response)
		}
	}
	if len(lost) > 0 {
		w.Errorf("%d of %d requests were lost; the first: %+v", len(lost), len(responses), lost[0])
	}
}

func (w *world) end() {
	w.stopLoad()
	assert.Empty(w, w.audit(), "invariants that did not hold")
	if w.Failed() {
		w.dump()
	}
	// The worker would probe the proxies and take the measurements for the rest of the run.
	for _, kind := range []write.Kind{write.GatewayProxy, write.AnalysisTemplate} {
		polled := api.Dynamic.Resource(kind.GroupVersionResource).Namespace(w.namespace)
		assert.NoError(w, polled.DeleteCollection(w.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	}
	for _, p := range w.proxies {
		p.Kill()
		p.release()
		p.server.CloseClientConnections()
		p.server.Close()
	}
}

func (w *world) dump() {
	state, _ := w.tryKubectl("", "get", "rollouts,trafficroutings,gatewayproxies,httproutes", "-o", "jsonpath={range .items[*]}{.kind} {.status}{'\\n'}{end}")
	objects, _ := w.tryKubectl("", "get", "deployments,statefulsets,replicasets,controllerrevisions,services", "-o", "wide")
	w.Log(state, "\n", objects)
	log, _ := os.ReadFile(worker.Log)
	var lines []string
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, w.namespace+"/") {
			lines = append(lines, line)
		}
	}
	w.Log(strings.Join(lines[max(len(lines)-25, 0):], ""))
}

func (w *world) tryKubectl(input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(w.ctx, 2*patience)
	defer cancel()
	return box.Kubectl(ctx, input, append([]string{"-n", w.namespace}, args...)...)
}

func (w *world) kubectl(args ...string) string {
	w.Helper()
	printed, err := w.tryKubectl("", args...)
	require.NoError(w, err)
	return printed
}

func (w *world) create(manifests string, args ...string) string {
	w.Helper()
	printed, err := w.tryKubectl(manifests, append([]string{"create", "-f", "-"}, args...)...)
	require.NoError(w, err)
	return printed
}

// trySluice runs the CLI, and returns all that it printed and its exit code.
func (w *world) trySluice(args ...string) (string, int) {
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	printed, err := box.Command(ctx, "sluice", append([]string{"-n", w.namespace}, args...)...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(printed), exit.ExitCode()
	}
	assert.NoError(w, err)
	return string(printed), 0
}

func (w *world) sluice(args ...string) string {
	w.Helper()
	printed, code := w.trySluice(args...)
	require.Zero(w, code, printed)
	return printed
}

func (w *world) start(image string) {
	w.Helper()
	w.sluice("start", "web", "--image", image)
}

// patch is safe to call from a hook, unlike helpers that end the test when they fail.
func (w *world) patch(kind write.Kind, name, patch string) {
	w.Helper()
	patchType := types.MergePatchType
	if strings.HasPrefix(patch, "[") {
		patchType = types.JSONPatchType
	}
	_, err := api.Dynamic.Resource(kind.GroupVersionResource).Namespace(w.namespace).Patch(w.ctx, name, patchType, []byte(patch), metav1.PatchOptions{})
	assert.NoError(w, err)
}

func (w *world) setImage(image string) {
	w.Helper()
	w.patch(write.Deployment, "web", fmt.Sprintf(`[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q}]`, image))
}

func (w *world) scale(replicas int32) {
	w.Helper()
	w.patch(write.Deployment, "web", fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
}

// beforeWrites calls a function before each of the worker's writes in this namespace.
func (w *world) beforeWrites(hook func(request)) {
	workerTap.hooks.Store(w.namespace, hook)
	w.Cleanup(func() { workerTap.hooks.Delete(w.namespace) })
}
