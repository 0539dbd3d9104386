package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/api/v1alpha1"
)

type ending struct {
	printed string
	code    int
}

func (w *world) inBackground(args ...string) <-chan ending {
	ended := make(chan ending, 1)
	go func() {
		printed, code := w.trySluice(args...)
		ended <- ending{printed, code}
	}()
	return ended
}

func TestWatchExitsWithTheReleasesOutcomeAndRetryReleasesAgain(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(1), steps: halfway})
	watch := w.inBackground("start", "web", "--image", "app=web:v2", "--watch")
	first := w.awaitPause(2).Release.ID
	w.sluice("abort", "web")
	ended := <-watch
	assert.Equal(t, 1, ended.code)
	assert.Contains(t, ended.printed, "error: web-v2 was aborted")
	assert.Regexp(t, `\d\d:\d\d:\d\d Paused +step 2/2  requested  50%  confirmed  50%  proxies 1/1`, ended.printed)
	assert.Contains(t, ended.printed, " Aborting ", "it gets every version of the status")
	assert.NotContains(t, ended.printed, "\x1b", "plain lines when not on a terminal")
	printed, code := w.trySluice("restart", "web")
	assert.Equal(t, 1, code)
	assert.Contains(t, printed, "a restart would release web-v2, which was aborted")

	watch = w.inBackground("retry", "web", "--watch")
	assert.NotEqual(t, first, w.awaitPause(2).Release.ID)
	printed, code = w.trySluice("promote", "web", "--release", first)
	assert.Equal(t, 1, code)
	assert.Contains(t, printed, "not "+first)
	w.sluice("promote", "web")
	ended = <-watch
	assert.Zero(t, ended.code, ended.printed)
	assert.NotContains(t, ended.printed, "requested 100%  confirmed   0%")
	assert.Equal(t, "web-v2", w.status().Stable.Revision)
}

func TestARepeatedPromoteCannotSkipTheNextGate(t *testing.T) {
	t.Parallel()
	w := withoutTraffic(t, setup{steps: "{pause: {}}, {pause: {}}, {weight: 50}, {pause: {}}, {weight: 75}, {pause: {}}"})
	w.start("web:v2")
	w.awaitPause(1)

	w.sluice("promote", "web", "--step", "1")
	w.awaitPause(2)
	assert.Contains(t, w.sluice("promote", "web", "--step", "1"), "already past step 1")
	_, code := w.trySluice("promote", "web", "--step", "4")
	assert.Equal(t, 1, code)
	w.consistently(func() { assert.EqualValues(t, 2, w.status().Release.Step) })

	w.sluice("promote", "web", "--full")
	w.awaitStable("web-v2")
	w.start("web:v3")
	w.awaitPause(1)
}

func TestPauseHoldsAReleaseBetweenSteps(t *testing.T) {
	t.Parallel()
	w := adopted(t, setup{app: app(1), steps: "{weight: 50}"})
	w.proxies[0].hold("")
	w.start("web:v2")
	w.awaitLagging(v1alpha1.StageConnecting, w.proxies[0].Address)

	w.sluice("pause", "web")
	w.proxies[0].release()
	w.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Equal(t, v1alpha1.PhasePaused, status.Phase)
		assert.Equal(t, v1alpha1.ResultConfirmed, status.Confirmation.Result)
	})
	w.consistently(func() { assert.Zero(t, w.status().RequestedWeight) })
	assert.Contains(t, w.sluice("promote", "web"), "Resumed")
	w.awaitStable("web-v2")
}

func TestRestartReplacesThePodsOfAPausedDeployment(t *testing.T) {
	t.Parallel()
	w := withoutTraffic(t, setup{hold: "always"})
	old := w.pods("")

	w.sluice("restart", "web", "--watch")
	assert.Len(t, w.pods("web:v1"), 1)
	for _, pod := range old {
		assert.NotContains(t, w.pods(""), pod)
	}
}

func TestTheCLIShowsRolloutsAsTextJSONAndYAML(t *testing.T) {
	t.Parallel()
	w := pausedHalfway(t, setup{app: app(1)})

	assert.Regexp(t, `(?s)Status +Paused.*web-v1 → web-v2.*requested 50%, confirmed 50%.*1/1 proxies confirmed.*✓  1 Shift 50% to web-v2.*▸  2 Pause`, w.sluice("status", "web"))
	assert.Regexp(t, `web +Paused +web-v1 +web-v2 +2/2 +50% +50% +1/1`, w.sluice("list"))
	assert.Regexp(t, w.namespace+` +web +Paused`, w.sluice("list", "-A"))
	var one v1alpha1.Rollout
	require.NoError(t, yaml.UnmarshalStrict([]byte(w.sluice("status", "web", "-o", "yaml")), &one))
	assert.EqualValues(t, 50, one.Status.ConfirmedWeight)
	var all v1alpha1.RolloutList
	require.NoError(t, json.Unmarshal([]byte(w.sluice("list", "-o", "json", "--context", "sandbox", "--kubeconfig", box.Kubeconfig())), &all))
	assert.Len(t, all.Items, 1)
	assert.Regexp(t, `^sluice \S+\n$`, w.sluice("version"))

	link := strings.TrimSpace(w.sluice("ui", "web"))
	assert.Contains(t, link, one.Status.Release.ID)
	described := w.client.Get(w.ctx, strings.Replace(link, "/namespaces/", "/api/v1/namespaces/", 1))
	assert.Equal(t, http.StatusOK, described.Status, "the UI knows the workflow that the link names")
}

func TestTheCLISaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	w := withoutTraffic(t, setup{})
	for _, c := range []struct {
		args   string
		code   int
		saying string
	}{
		{"status nope", 1, "there is no Rollout nope in namespace " + w.namespace},
		{"status ../secrets", 1, "invalid resource name"},
		{"promote web", 1, "web has had no release"},
		{"retry web", 1, "web has had no release"},
		{"list --context nope", 1, `context "nope" does not exist`},
		{"status", 2, "name one Rollout"},
		{"start web", 2, "--image"},
		{"start web --image sidecar=x", 2, "with a container of Deployment web: app"},
		{"list -o xml", 2, "use json or yaml"},
		{"promote web --fast", 2, "unknown flag"},
		{"promote web --release=", 2, "the ID is empty"},
		{"status web --until Done", 2, "use Paused or Healthy"},
		{"list -l =", 2, "write it as for kubectl"},
		{"abort web --reason " + strings.Repeat("é", 501), 2, "--reason has 501 characters"},
		{"launch", 2, "unknown command"},
	} {
		printed, code := w.trySluice(strings.Fields(c.args)...)
		assert.Equal(t, c.code, code, c.args)
		assert.Contains(t, printed, c.saying, c.args)
	}
	assert.Nil(t, w.status().Release)
}
