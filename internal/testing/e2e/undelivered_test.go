package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// withoutTasks replaces the worker by one whose polls never reach Temporal, until the returned function is called.
func (w *world) withoutTasks() (deliver func()) {
	w.Helper()
	unencrypted := new(http.Protocols)
	unencrypted.SetUnencryptedHTTP2(true)
	target := &url.URL{Scheme: "http", Host: box.TemporalAddress}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: &http.Transport{Protocols: unencrypted},
		ErrorLog: log.New(io.Discard, "", 0), ModifyResponse: keepGRPCStatus,
	}
	open := make(chan struct{})
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/Poll") {
			select {
			case <-open:
			case <-r.Context().Done():
				return
			}
		}
		proxy.ServeHTTP(out, r)
	}))
	front.Config.Protocols = unencrypted
	front.Start()

	options := workerOptions
	options.Env = append(slices.Clone(options.Env), "TEMPORAL_ADDRESS="+front.Listener.Addr().String())
	worker.Kill()
	w.Cleanup(func() {
		w.replaceWorker()
		front.Close()
	})
	started, err := box.StartWorker(w.ctx, "worker-without-tasks", options)
	require.NoError(w, err)
	worker = started
	return func() { close(open) }
}

// keepGRPCStatus moves an error that gRPC has sent as headers alone into trailers, which outlast the proxy's flush.
func keepGRPCStatus(response *http.Response) error {
	for _, name := range []string{"Grpc-Status", "Grpc-Message", "Grpc-Status-Details-Bin"} {
		if values := response.Header[name]; values != nil {
			if response.Trailer == nil {
				response.Trailer = http.Header{}
			}
			response.Trailer[name] = values
			delete(response.Header, name)
		}
	}
	return nil
}

func (w *world) workerMetrics() string {
	request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, worker.URL+"/metrics", nil)
	require.NoError(w, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(w, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(w, err)
	return string(body)
}

func TestSurvivesATemporalThatDeliversNoTasks(t *testing.T) {
	const undelivered = "has not delivered"
	w, waiting := pausedHalfway(t, setup{hold: "none"}), adopted(t, setup{app: app(2), steps: halfway})
	// This release has nothing to do itself. It waits for the workflow of its TrafficRouting.
	waiting.proxies[0].hold("")
	waiting.start("web:v2")
	waiting.awaitLagging(v1alpha1.StageConnecting, waiting.proxies[0].Address)
	deliver := w.withoutTasks()

	w.scale(8)
	w.revertServiceAndRoute()
	w.awaitPods("web:v2", 4)

	status := w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Contains(t, status.Message, undelivered)
	})
	assert.Equal(t, "True/TasksUndelivered", condition(status, v1alpha1.ConditionReconciling))
	assert.NotContains(t, status.Message, "cannot reach")
	waiting.awaitPhase(v1alpha1.PhaseProgressing, undelivered)
	assert.Regexp(t, `(?m)^sluice_temporal_undelivered [1-9]`, w.workerMetrics())
	assert.Contains(t, w.workerMetrics(), "\nsluice_temporal_unreachable 0")
	w.eventually(func(t *assert.CollectT) {
		assert.Contains(t, w.kubectl("get", "leases", "-n", workerNamespace, "-o", "jsonpath={..annotations}"), "undelivered")
	})

	w.sluice("promote", "web")
	w.awaitPhase(v1alpha1.PhaseProgressing, undelivered)
	w.crashLoop(w.pods("web:v2")[0])
	w.awaitCanaryShare(0)
	assert.Equal(t, v1alpha1.UnwindPodFailed, w.awaitPhase(v1alpha1.PhaseAborting, undelivered).Release.Unwind.Reason)

	waiting.proxies[0].release()
	deliver()
	w.awaitAborted()
	w.assertAtRest("web:v1", 8)
	assert.NotContains(t, waiting.awaitPause(2).Message, undelivered)
	w.eventually(func(t *assert.CollectT) { assert.Contains(t, w.workerMetrics(), "\nsluice_temporal_undelivered 0") })
}

// crashLoop has the sandbox's kubelet report a pod as crashing. It goes on serving.
func (w *world) crashLoop(pod string) {
	w.Helper()
	w.patch(write.Pod, pod, `[{"op":"replace","path":"/spec/containers/0/image","value":"web:crashing"}]`)
	w.kubectl("patch", "pod", pod, "--subresource=status", "--type=merge", "-p", `{"status":{"containerStatuses":null,"conditions":[{"type":"Ready","status":"False"}]}}`)
}
