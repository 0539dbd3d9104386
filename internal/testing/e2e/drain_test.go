package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/sandbox"
)

// withGracePeriod has pods that drop their connections as soon as they are deleted, whatever their grace period.
func withGracePeriod(replicas int, seconds string) string {
	return sandbox.Deployment("web", "web:v1", replicas) + "      terminationGracePeriodSeconds: " + seconds + "\n" +
		sandbox.Service("web", "web") + sandbox.Route("web", "web")
}

func TestLongRequestsCompleteAcrossAnAbortAndAPromotionByDefault(t *testing.T) {
	t.Parallel()
	w := serving(t, setup{app: withGracePeriod(2, "9")})
	before := w.userObjects()
	w.adopt(setup{steps: halfway, confirm: defaults})
	w.start("web:v2")
	w.awaitPause(2)
	// With a hundred milliseconds between them, no request has to wait for another to end.
	slow := w.client.StartLoad(w.ctx, tick/2, w.proxies[0].URL+"?sleep=6s")
	w.eventually(func(t *assert.CollectT) { assert.NotEmpty(t, slow.Responses()) })

	w.sluice("abort", "web")
	w.awaitAborted()
	w.releaseFully("web:v3", "web-v3")
	w.awaitPods("", 2)

	answered := map[string]bool{}
	for _, response := range slow.Stop() {
		require.Equal(t, http.StatusOK, response.Status, "%+v", response)
		answered[response.Image] = true
	}
	assert.Len(t, answered, 3)
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, before, w.userObjects()) })
}

func TestNoReleaseWaitsForADrainAndDrainingPodsAnswerNothing(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: withGracePeriod(2, "3600"), confirm: defaults})
	aborted := w.pods("web:v2")
	w.sluice("abort", "web")
	w.awaitAborted()
	assert.Contains(t, w.sluice("status", "web"), "Draining web-v2 until")
	w.assertShare("web:v1", 100)

	w.sluice("retry", "web")
	w.awaitPause(2)
	assert.Equal(t, aborted, w.pods("web:v2"), "a revision that comes back keeps its draining pods")
	w.releaseFully("web:v3", "web-v3")
	assert.Contains(t, w.story(w.history(w.temporal(), w.releaseWorkflow())), "Clean up, and leave the pods of web-v1 to drain (after 1/1 proxies confirmed)")
	assert.Len(t, w.pods(""), 5)
	w.assertShare("web:v3", 100)

	w.kubectl("delete", "rollout", "web", "--wait=false")
	w.awaitPhase(v1alpha1.PhaseProgressing, "once the pods of web-v1, web-v2 have drained")
	w.assertShare("web:v3", 100)
	w.patch(write.Rollout, "web", `{"spec":{"confirm":{"drain":"0s"}}}`)
	w.kubectl("wait", "--for=delete", "rollout/web", "--timeout=90s")
	assert.Len(t, w.pods(""), 2)
}

func TestHelmRollsBackAfterTheDrainInModeAlways(t *testing.T) {
	t.Parallel()
	w := behindAProxy(t, "always")
	// The pin stays until the pods have shut down, which takes them a while.
	slow := strings.Replace(withGracePeriod(2, "4"), "      terminationGrace", "        lifecycle: {preStop: {sleep: {seconds: 3}}}\n      terminationGrace", 1)
	chart := w.newChart(setup{app: slow, steps: halfway, confirm: defaults}.manifests("web:v1"))
	require.NoError(t, chart.upgrade("web:v1", "--install", "--wait"))
	ended := make(chan error)
	go func() { ended <- chart.upgrade("web:v2", "--rollback-on-failure") }()
	w.awaitPause(2)
	w.sluice("abort", "web")
	assert.ErrorContains(t, <-ended, "has been rolled back")
	w.awaitStable("web-v1")
}

func TestOnlyADrainThatTheAPIServerFilledInGivesWayToTheNewDefault(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	// The released CRD differs in this default. The copy has a group of its own, so that other tests keep theirs.
	crd, err := os.ReadFile(filepath.Join(box.Root, "deploy/crds/sluice.dev_rollouts.yaml"))
	require.NoError(t, err)
	released := regexp.MustCompile(`(?m)^( +)drain:\n`).ReplaceAllString(string(crd), "$0$1  default: 2s\n")
	w.create(strings.NewReplacer("sluice.dev", "released.example", "kind: Rollout", "kind: Released", "rollout", "released", "RolloutList", "ReleasedList", "- sluice\n", "- old\n").Replace(released))
	w.kubectl("wait", "--for=condition=Established", "crd/releaseds.released.example", "--timeout=90s")
	for i, c := range []struct {
		write, confirm string
		want           v1alpha1.Duration
	}{
		{"apply", "", ""}, {"apply --server-side", "", ""}, {"apply --server-side", "settle: 1s", ""},
		{"apply", "drain: 2s", "2s"}, {"apply --server-side", "drain: 2s", "2s"}, {"apply", "drain: 0s", "0s"}, {"create", "", "2s"},
		{"apply --field-manager=argocd-controller", "", ""},
	} {
		manifest := fmt.Sprintf("{apiVersion: released.example/v1alpha1, kind: Released, metadata: {name: r%d}, spec: {workloadRef: {name: web}, confirm: {%s}}}", i, c.confirm)
		var stored string
		w.eventually(func(t *assert.CollectT) {
			stored, err = w.tryKubectl(manifest, append(strings.Fields(c.write), "-f", "-", "-o", "json", "--show-managed-fields")...)
			assert.NoError(t, err)
		})
		var rollout v1alpha1.Rollout
		require.NoError(t, json.Unmarshal([]byte(stored), &rollout))
		require.NotEmpty(t, rollout.Spec.Confirm.Drain)
		rollout.Normalize()
		assert.Equal(t, c.want, rollout.Spec.Confirm.Drain, "%+v", c)
	}
}
