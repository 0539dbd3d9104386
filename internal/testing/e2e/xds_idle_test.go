package e2e

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// subscribed reports whether a Pod's Dataplane has any subscription.
func (w *world) subscribed(pod string) bool {
	return len(get(w, api.Live.Dataplanes, pod).Status.Subscriptions) > 0
}

// startTappedXDSWorker starts a worker with a tap of its own. It takes no activities from the others.
func (w *world) startTappedXDSWorker(name string) (xdsWorker, *tap) {
	w.Helper()
	own, err := newTap(name+"-"+w.namespace, box.Config.BearerToken)
	require.NoError(w, err)
	w.Cleanup(own.server.Close)
	usual := workerOptions.Kubeconfig
	defer func() { workerOptions.Kubeconfig = usual }()
	workerOptions.Kubeconfig = own.kubeconfig
	started := w.startXDSWorker(name, "--cluster-name="+name)
	w.Cleanup(own.release)
	return started, own
}

func TestAnIdleGRPCClientHoldsNoReleaseUpAndReturnsToThePresentRoutes(t *testing.T) {
	w := newWorld(t, "on-change")
	server := w.startXDSWorker("xds")
	slow, slowTap := w.startTappedXDSWorker("xds-slow")
	w.apply(meshApp("web", 2) + inMesh(sandbox.Deployment("shop", "shop:v1", 1)))
	w.awaitSettled()
	w.adopt(setup{routes: meshRoute, confirm: "settle: 100ms, drain: 300ms", steps: `{weight: 50}, {pause: {}}, {weight: 100}, {pause: {}}`})
	w.eventually(func(t *assert.CollectT) { assert.Len(t, list(w, api.Live.Dataplanes), 3) })
	pod := w.pods("shop:v1")[0]
	client := w.startCaller(pod, server.address, "xds:///web", grpc.WithIdleTimeout(time.Second))
	awaitIdle := func() {
		w.Helper()
		w.eventually(func(t *assert.CollectT) { assert.False(t, w.subscribed(pod)) })
	}
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, "web:v1", client.call(w.ctx, nil).Image) })
	awaitIdle()

	w.start("web:v2")
	confirmation := w.awaitPause(2).Confirmation
	assert.Equal(t, v1alpha1.ResultUnverifiable, confirmation.Result)
	assert.Equal(t, "Nothing was verified; no xDS client in mesh default has an open channel to Service web", confirmation.Message)

	// The client returns to a replica that has missed a change. Its first call waits until that replica has caught up.
	client.server.Store(&slow.address)
	returnDespite := func(watch string, change func(), want string) {
		w.Helper()
		slowTap.hold(watch)
		change()
		answers := make(chan sandbox.Response, 1)
		go func() { answers <- client.call(w.ctx, nil) }()
		w.eventually(func(t *assert.CollectT) { assert.True(t, w.subscribed(pod) || len(answers) > 0) })
		w.consistently(func() { assert.Empty(t, answers, "the client was served by stale %s", watch) })
		slowTap.release()
		answer := <-answers
		require.NoError(t, answer.Err)
		assert.Equal(t, want, answer.Image)
		awaitIdle()
	}
	returnDespite("trafficroutings", func() {
		w.sluice("promote", "web")
		w.awaitPause(4)
	}, "web:v2")
	returnDespite("dataplanes", func() {
		w.sluice("promote", "web")
		w.awaitStable("web-v2")
	}, "web:v2")
}

func TestALateRemovalSparesTheSubscriptionOfAClientThatHasReturned(t *testing.T) {
	w := newWorld(t, "on-change")
	server := w.startXDSWorker("xds")
	slow, slowTap := w.startTappedXDSWorker("xds-slow")
	w.apply(meshApp("web", 1))
	w.awaitSettled()
	w.eventually(func(t *assert.CollectT) { assert.Len(t, list(w, api.Live.Dataplanes), 1) })
	pod := w.pods("web:v1")[0]
	first := w.startCaller(pod, slow.address, "xds:///web")
	w.eventually(func(t *assert.CollectT) { assert.NoError(t, first.call(w.ctx, nil).Err) })

	// The first attempt at the removal fails. The second lands after the client has returned to another replica.
	var attempts atomic.Int32
	removals, returned := make(chan request, 1), make(chan struct{})
	proceed := sync.OnceFunc(func() { close(returned) })
	defer proceed()
	slowTap.hooks.Store(w.namespace, func(removal request) {
		if !strings.HasPrefix(removal.resource, "dataplanes/") {
			return
		}
		switch attempts.Add(1) {
		case 1:
			removal.status.Store(http.StatusInternalServerError)
		case 2:
			removals <- removal
			<-returned
		}
	})
	require.NoError(t, first.Close())
	w.eventually(func(t *assert.CollectT) { assert.Len(t, removals, 1) })
	second := w.startCaller(pod, server.address, "xds:///web")
	require.NoError(t, second.call(w.ctx, nil).Err)
	// With its replica dead, nobody would record the subscription again.
	server.Kill()
	proceed()
	assert.Equal(t, http.StatusConflict, (<-removals).answer())
	w.consistently(func() { assert.True(t, w.subscribed(pod)) })
}
