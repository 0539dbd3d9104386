package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// undoWithOneWrite runs `sluice undo` through a connection that fails from the second write on, and reports whether it has finished.
func (w *world) undoWithOneWrite(connection *tap, args ...string) (finished bool) {
	w.Helper()
	var written atomic.Pointer[request]
	connection.hooks.Store(w.namespace, func(next request) {
		if last := written.Load(); last != nil && last.answer() == http.StatusOK {
			next.status.Store(http.StatusBadGateway)
			return
		}
		w.Log("The undo writes", next.resource)
		written.Store(&next)
	})
	printed, code := w.trySluice(append([]string{"undo", "web", "--kubeconfig", connection.kubeconfig}, args...)...)
	if code != 0 {
		require.Contains(w, printed, "the undo is unfinished, and `sluice undo web` finishes it")
		return false
	}
	assert.Contains(w, printed, "Going back to web-v1")
	return true
}

// undoWriteByWrite interrupts an undo to web-v1 after each of its writes. Only the first command names the revision.
// Once the template is back, the undo's release ends before the next command, which could then most easily undo the undo.
func (w *world) undoWriteByWrite() {
	w.Helper()
	connection, err := newTap("undo-"+w.namespace, box.Config.BearerToken)
	require.NoError(w, err)
	defer connection.server.Close()
	const maxWrites = 8
	finished := w.undoWithOneWrite(connection, "--to", "1")
	for writes := 1; !finished; writes++ {
		require.Less(w, writes, maxWrites)
		if strings.Contains(w.kubectl("get", "deployment", "web", "-o", "jsonpath={..image}"), "web:v1") {
			w.awaitStable("web-v1")
		}
		finished = w.undoWithOneWrite(connection)
	}
	assert.True(w, w.awaitStable("web-v1").Release.Undo)
	assert.NotContains(w, get(w, api.Live.Rollouts, "web").Annotations, v1alpha1.AnnotationUndo)
	printed, code := w.trySluice("undo", "web")
	assert.Equal(w, 1, code)
	assert.Contains(w, printed, "already gone back to web-v1")
}

func TestAnUndoThatIsInterruptedAfterEachWriteFinishesAndLeavesTheFieldManagers(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		w := newWorld(t, hold)
		w.apply(sandbox.Deployment("web", "web:v1", 1), forcedApply...)
		w.adopt(setup{noRoute: true, steps: "{pause: {}}"})
		const imageAlone = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: app, image: "web:v%d"}]}}}}`
		for _, number := range []int{2, 3} {
			w.apply(fmt.Sprintf(imageAlone, number), "--server-side", "--force-conflicts", "--field-manager=updater")
			w.promoteFully(fmt.Sprint("web-v", number))
		}
		before := write.TemplateAppliers(w.deployment())

		w.undoWriteByWrite()
		assert.ElementsMatch(t, []string{"gitops", "updater"}, w.ownersOf(write.Deployment, "template"))
		assert.ElementsMatch(t, before, write.TemplateAppliers(w.deployment()))
	})
}

func TestAnUndoOfAComponentThatIsInterruptedAfterEachWriteStartsOnlyOneRelease(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	w.apply(rollout("web", setup{noRoute: true, steps: "{pause: {}}"}) + webComponent("web:v1"))
	w.awaitStable("web-v1")
	w.apply(webComponent("web:v2"))
	w.promoteFully("web-v2")
	// The Component's apply leaves a restart's mark, so the pin alone would not bring the old template back.
	w.sluice("restart", "web")
	w.promoteFully("web-v3")
	releases := w.status().Release.Number

	w.undoWriteByWrite()
	w.awaitComponent("web", "Pinned", "web-v1 has been applied")
	assert.Equal(t, releases+1, w.status().Release.Number)
	w.awaitRevisions("web-v1", "web-v2", "web-v3")
	assert.Equal(t, []string{"sluice-component"}, w.ownersOf(write.Deployment, "template"))
}
