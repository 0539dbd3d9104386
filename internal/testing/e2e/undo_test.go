package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// releaseFully releases an image past all its gates.
func (w *world) releaseFully(image, revision string) {
	w.Helper()
	w.start(image)
	w.promoteFully(revision)
}

func (w *world) promoteFully(revision string) {
	w.Helper()
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		require.True(t, status.Release.Active())
		assert.Equal(t, revision, status.Release.To.Revision)
	})
	w.sluice("promote", "web", "--full")
	w.awaitStable(revision)
}

func (w *world) awaitRevisions(want ...string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) { assert.ElementsMatch(t, want, listed(list(w, api.Live.Revisions))) })
}

func TestStandbyPodsAnswerNothingAndCarryAnUndoAtOnce(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{proxies: 2})
	before := w.userObjects()
	w.adopt(setup{steps: "{replicas: 100%}, {pause: {}}"})
	w.patch(write.Rollout, "web", `{"spec":{"standby":{"duration":"1h","replicas":"100%"}}}`)
	w.start("web:v2")
	w.awaitPause(2)

	// With every old pod alive, nothing fails for a proxy that still has their endpoints.
	late := w.proxies[1]
	late.hold("endpointslices")
	w.sluice("promote", "web")
	w.awaitLagging(v1alpha1.StageReturning, late.Address)
	w.consistently(func() { assert.Equal(t, v1alpha1.StageReturning, w.status().Release.Stage) })
	late.release()
	assert.EqualValues(t, 4, w.awaitStable("web-v2").Standby.Replicas)
	assert.Contains(t, w.story(w.history(w.temporal(), w.releaseWorkflow())), "Clean up, and keep pods of web-v1 on standby (after 2/2 proxies confirmed)")
	assert.Len(t, w.pods("web:v1"), 4)
	w.assertShare("web:v2", 100)
	assert.Equal(t, []string{"web"}, listed(list(w, api.Live.Services)))
	assert.Contains(t, w.sluice("status", "web"), "4 pods of web-v1 until")

	warm := w.pods("web:v1")
	w.patch(write.Rollout, "web", `{"spec":{"standby":{"replicas":1}}}`)
	assert.NotContains(t, w.sluice("undo", "web", "--watch"), "Paused")
	assert.Equal(t, warm, w.pods("web:v1"), "the warm pods are the ones promoted")
	w.awaitPods("web:v2", 1)
	w.releaseFully("web:v3", "web-v3")
	w.awaitPods("web:v1", 1)

	// No new pod gets ready, so whatever traffic moves is carried by the warm one.
	warm = w.pods("")
	box.GateReadiness(w.namespace, func(pod string) bool { return slices.Contains(warm, pod) })
	w.patch(write.Rollout, "web", `{"spec":{"standby":{"duration":"2s"}}}`)
	w.sluice("undo", "web")
	assert.EqualValues(t, 25, w.awaitPhase(v1alpha1.PhaseProgressing, "1 of 4 ready").ConfirmedWeight)
	w.assertShare("web:v1", 25)
	box.GateReadiness(w.namespace, nil)

	w.awaitStable("web-v1")
	w.awaitPods("web:v3", 0)
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, before, w.userObjects()) })
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) { assert.Nil(t, status.Standby) })
}

func TestHistoryAndDiffTellWhatWasReleased(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	for _, image := range []string{"web:v1", "web:v2"} {
		w.apply(strings.Replace(sandbox.Deployment("web", image, 1), "{name: web}", `{name: web, annotations: {kubernetes.io/change-cause: "ship `+image+`\e[2J"}}`, 1))
		w.kubectl("rollout", "status", "deployment/web", "--timeout=1m")
	}
	w.apply(rollout("web", setup{noRoute: true, steps: "{pause: {}}"}))
	w.awaitStable("web-v2")
	w.start("web:v3")
	w.awaitPause(1)
	w.sluice("abort", "web")
	w.awaitAborted()
	w.sluice("start", "web", "--image", "web:v4", "--cause", "fix the cart")
	w.promoteFully("web-v4")

	history := w.sluice("history", "web")
	assert.Regexp(t, `REVISION +NAME +AGE +IMAGES +OUTCOME +NOW +CHANGE-CAUSE
1 +web-v1 +\w+ +web:v1 +Passed +- +ship web:v1 \[2J
2 +web-v2 +\w+ +web:v2 +Passed +- +ship web:v2 \[2J
3 +web-v3 +\w+ +web:v3 +Aborted +- +sluice start --image web:v3
4 +web-v4 +\w+ +web:v4 +Succeeded +stable +fix the cart
`, history)
	assert.Contains(t, w.sluice("history", "web", "-o", "json"), `"outcome": "Aborted"`)
	diff := w.sluice("diff", "web", "v2", "4")
	assert.Contains(t, diff, "--- web-v2\n+++ web-v4\n")
	assert.Contains(t, diff, "-  - image: web:v2\n+  - image: web:v4\n")

	printed, code := w.trySluice("undo", "web", "--to", "v9")
	assert.Equal(t, 1, code)
	assert.Contains(t, printed, `web has no revision "v9"`)
	assert.Contains(t, w.sluice("undo", "web", "--to", "3"), "never been stable")
	assert.Equal(t, "web-v3", w.awaitPause(1).Release.To.Revision)
	assert.Contains(t, w.sluice("undo", "web", "--watch"), "Going back to web-v4")

	w.kubectl("delete", "rollout", "web", "--timeout=90s")
	assert.Regexp(t, `(?s)1 +ship web:v1.*2 +ship web:v2.*3 +fix the cart`, w.kubectl("rollout", "history", "deployment/web"))
	assert.Equal(t, map[string]int{"Deployment": 3}, w.owners())
	w.kubectl("rollout", "undo", "deployment/web")
	w.awaitPods("web:v2", 1)
}

func TestASecondUndoIsRefusedAndAnUndoneRevisionRunsAllItsSteps(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(2), steps: halfway})
	w.releaseFully("web:v2", "web-v2")
	refused := func() {
		t.Helper()
		printed, code := w.trySluice("undo", "web")
		require.Equal(t, 1, code, printed)
		assert.Contains(t, printed, "--to")
	}
	box.GateReadiness(w.namespace, func(string) bool { return false })
	w.sluice("undo", "web")
	refused()
	w.awaitPhase(v1alpha1.PhaseProgressing, "0 of 1 ready")
	refused()
	box.GateReadiness(w.namespace, nil)
	w.awaitStable("web-v1")
	refused()
	assert.Regexp(t, `web-v2 .* Undone`, w.sluice("history", "web"))

	assert.Contains(t, w.sluice("undo", "web", "--to", "2"), "through all steps, since it has been undone")
	assert.Equal(t, "web-v2", w.awaitPause(2).Release.To.Revision)
}
