package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/activities"
	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/sandbox"
	"sluice.dev/sluice/workflows"
)

const hookSecret = "hook-token-in-the-url"

// hookCall is one request to the revision hook.
type hookCall struct {
	Key, Body string
	Component v1alpha1.Component
}

// revisionHooks holds a func(http.ResponseWriter, hookCall) for each namespace that has one.
var revisionHooks sync.Map

// startRevisionHook starts the hook of the tests' worker, which by default changes nothing.
func startRevisionHook() (url string) {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request struct{ Component v1alpha1.Component }
		_ = json.Unmarshal(body, &request)
		if hook, found := revisionHooks.Load(request.Component.Namespace); found {
			hook.(func(http.ResponseWriter, hookCall))(w, hookCall{r.Header.Get("Idempotency-Key"), string(body), request.Component})
			return
		}
		_, _ = io.WriteString(w, "{}")
	})).URL + "?token=" + hookSecret
}

func (w *world) onHook(hook func(http.ResponseWriter, hookCall)) {
	revisionHooks.Store(w.namespace, hook)
}

func TestTheHookSeesAllConsumersAndEditsEverythingButIdentity(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(rollout("web", setup{noRoute: true}) + rollout("zeta", setup{noRoute: true}))
	w.awaitStalled("WorkloadNotFound", "")
	calls := make(chan hookCall, 100)
	w.onHook(func(reply http.ResponseWriter, call hookCall) {
		calls <- call
		hooked := strings.NewReplacer("web:v1", "mirror/web:v1", `"name":"web"`, `"name":"stolen","namespace":"kube-system"`).Replace(string(call.Component.Spec.Workload.Raw))
		_, _ = io.WriteString(reply, `{"metadata":{"name":"other","namespace":"kube-system","uid":"1"},"spec":{"workload":`+hooked+`}}`)
	})

	w.apply(webComponent("web:v1"))
	w.awaitApplied("web-v1")
	w.awaitPods("mirror/web:v1", 1)
	assert.Contains(t, (<-calls).Body, `{"relatedApps":[{"Namespace":"`+w.namespace+`","Name":"web"},{"Namespace":"`+w.namespace+`","Name":"zeta"}],"component":{`)
	assert.Equal(t, []string{"web"}, listed(list(w, api.Live.Deployments)))
	assert.Contains(t, string(get(w, api.Live.Components, "web").Spec.Workload.Raw), `"web:v1"`, "the Component stays as written")
	w.consistently(func() { assert.Equal(t, []string{"web-v1"}, listed(list(w, api.Live.Revisions))) })
}

func TestAFailingHookShowsInStatusHoldsUpNothingElseAndLosesNoChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "none")
	w.apply(settings("web", "a"))
	w.awaitApplied("web-v1")
	var healthy atomic.Bool
	keys, hanging := make(chan string, 1000), make(chan struct{})
	defer close(hanging)
	w.onHook(func(reply http.ResponseWriter, call hookCall) {
		switch call.Component.Name {
		case "slow":
			<-hanging
		case "web":
			if keys <- call.Key; !healthy.Load() {
				http.Error(reply, fmt.Sprint("policy says no to request ", len(keys)), http.StatusForbidden)
				return
			}
		}
		_, _ = io.WriteString(reply, "{}")
	})

	w.apply(settings("slow", "a") + settings("web", "b") + settings("bystander", "a"))
	w.awaitComponent("web", "HookFailed", "httpcode(403) err: policy says no")
	w.awaitComponent("bystander", "Applied", "")
	w.awaitComponent("slow", "HookFailed", "did not answer within")
	assert.Equal(t, "a", w.setting("web"))

	healthy.Store(true)
	w.awaitApplied("web-v2")
	assert.Equal(t, "b", w.setting("web"))
	require.Greater(t, len(keys), 1)
	assert.Less(t, len(keys), 25, "it backs off, although every answer differs")
	first := <-keys
	for len(keys) > 0 {
		assert.Equal(t, first, <-keys, "every attempt has the same idempotency key")
	}
	w.apply(settings("web", "c"))
	w.awaitApplied("web-v3")
	assert.NotEqual(t, first, <-keys)

	temporal, err := box.DialTemporal(w.ctx)
	require.NoError(t, err)
	defer temporal.Close()
	id := cluster.RevisionID(workflows.HistoryKey{Kind: workflows.OwnerComponent, Key: activities.Key{Namespace: w.namespace, Name: "web"}})
	history := w.history(temporal, id)
	assert.NotContains(t, history.String(), "policy says no")
	assert.NotContains(t, history.String()+w.logOf(worker)+w.kubectl("get", "components,events", "-o", "yaml"), hookSecret)
	w.record("component", id, history)
}

func TestTheHookCanHoldBackAnAdoptedDeploymentsTemplate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.onHook(func(reply http.ResponseWriter, call hookCall) {
		if strings.Contains(string(call.Component.Spec.Workload.Raw), "web:unsigned") {
			http.Error(reply, "the image is not signed", http.StatusUnprocessableEntity)
			return
		}
		_, _ = io.WriteString(reply, "{}")
	})
	w.apply(sandbox.Deployment("web", "web:v1", 1))
	w.adopt(setup{noRoute: true})

	w.start("web:unsigned")
	assert.NotContains(t, w.awaitStalled("HookFailed", "the condition Recorded").Message, "not signed")
	assert.Contains(t, w.sluice("status", "web"), "the image is not signed")
	assert.Len(t, w.pods(""), 1)
	w.setImage("web:v2")
	assert.Empty(t, condition(w.awaitStable("web-v2"), v1alpha1.ConditionRecorded))
}
