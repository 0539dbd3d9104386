package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/notify"
	"sluice.dev/sluice/internal/plan/write"
)

// receiver keeps what it is sent, unless it is down.
type receiver struct {
	url  string
	down atomic.Bool

	mu      sync.Mutex
	bodies  []string
	headers []http.Header
}

const secretPath = "/s3cr3t-in-the-url"

func (w *world) startReceiver() *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if r.down.Load() {
			rw.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		// Delivery is at least once.
		if !slices.Contains(r.bodies, string(body)) {
			r.bodies, r.headers = append(r.bodies, string(body)), append(r.headers, request.Header)
		}
	}))
	w.Cleanup(server.Close)
	r.url = server.URL + secretPath
	return r
}

func (w *world) awaitMessages(r *receiver, saying ...string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		r.mu.Lock()
		defer r.mu.Unlock()
		require.Len(t, r.bodies, len(saying))
		for i, text := range saying {
			assert.Contains(t, r.bodies[i], text)
		}
	})
}

func TestReceiversHearOfEachEventAndADeadOneDelaysNothing(t *testing.T) {
	t.Parallel()
	const key = "s1gning-key"
	w := serving(t, setup{app: app(1)})
	slack, teams, webhook := w.startReceiver(), w.startReceiver(), w.startReceiver()
	webhook.down.Store(true)
	w.kubectl("create", "secret", "generic", "notify", "--from-literal=slack="+slack.url, "--from-literal=teams="+teams.url,
		"--from-literal=webhook="+webhook.url, "--from-literal=signing-key="+key)
	w.adoptExample("notifications.yaml")

	w.start("web:v2")
	w.awaitPause(2)
	w.sluice("promote", "web")
	w.awaitStable("web-v2")
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Contains(t, status.Outbox.Receivers[2].Failure, "503")
	})
	w.awaitEvents("Cannot notify audit")
	visible := w.kubectl("get", "rollouts,events", "-o", "yaml")
	webhook.down.Store(false)
	w.patch(write.Rollout, "web", `{"spec":{"analysis":{"background":{"template":"absent"}}}}`)
	w.awaitStalled("AnalysisTemplateNotFound", "")
	w.patch(write.Rollout, "web", `{"spec":{"analysis":null}}`)
	w.start("web:crashing")
	w.awaitAborted()

	w.awaitMessages(slack, "Releasing web-v2", "waiting for promotion", "admin promoted web-v2 past step 2", "web-v2 has been promoted", "absent does not exist", "Releasing web-v3", "CrashLoopBackOff")
	w.awaitMessages(teams, "waiting for promotion", "stalled", "aborted")
	w.awaitMessages(webhook, "Succeeded", "Aborted")
	webhook.mu.Lock()
	defer webhook.mu.Unlock()
	body, header := webhook.bodies[1], webhook.headers[1]
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(header.Get("Webhook-Id") + "." + header.Get("Webhook-Timestamp") + "." + body))
	assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), header.Get("Webhook-Signature"))
	var message notify.Message
	require.NoError(t, json.Unmarshal([]byte(body), &message))
	assert.Contains(t, message.Link, box.TemporalUI)
	assert.Contains(t, message.Link, w.status().Release.ID)

	temporal, err := box.DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	id := cluster.NotificationID(activities.Key{Namespace: w.namespace, Name: "web"})
	history := w.history(temporal, id)
	w.record("notification", id, history)
	for _, secret := range []string{key, secretPath} {
		assert.NotContains(t, visible+history.String()+w.logOf(worker), secret)
	}
}
