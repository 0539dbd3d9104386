package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
	"sluice.dev/sluice/internal/testing/audit"
)

// chart is a Helm release of some manifests. Its values are the image, and a variable for the container.
type chart struct {
	*world
	path string
}

func (w *world) newChart(manifests string) chart {
	c := chart{w, w.TempDir()}
	require.NoError(w, os.Mkdir(filepath.Join(c.path, "templates"), 0o700))
	const container = "{{ .Values.image }}{{ with .Values.variable }}\n        env: [{name: {{ . }}, value: set}]{{ end }}"
	for name, text := range map[string]string{
		"Chart.yaml":         "{apiVersion: v2, name: web, version: 1.0.0}",
		"templates/web.yaml": strings.Replace(manifests, `"web:v1"`, container, 1),
	} {
		require.NoError(w, os.WriteFile(filepath.Join(c.path, name), []byte(text), 0o600))
	}
	return c
}

// installed returns a chart of web:v1 that answers steady requests.
func installed(t *testing.T, s setup, flags ...string) chart {
	t.Helper()
	s.app = app(2)
	c := behindAProxy(t, s.hold).newChart(s.manifests("web:v1"))
	require.NoError(t, c.upgrade("web:v1", append(flags, "--install", "--wait")...))
	assert.Equal(t, v1alpha1.PhaseHealthy, c.status().Phase)
	c.startLoad()
	return c
}

func (c chart) helm(args ...string) error {
	_, err := box.Helm(c.ctx, "", append(args, "-n", c.namespace, "--timeout", patience.String())...)
	return err
}

func (c chart) upgrade(image string, flags ...string) error {
	return c.helm(append([]string{"upgrade", "web", c.path, "--set", "image=" + image}, flags...)...)
}

// assertEnded checks, with no wait, that status is at rest with a phase and a stable revision.
func (w *world) assertEnded(phase v1alpha1.Phase, stable string) {
	w.Helper()
	status := w.status()
	require.Equal(w, phase, status.Phase, status.Message)
	require.Equal(w, stable, status.Stable.Revision)
}

func TestHelmsWaitGivesTheResultOfTheVersionThatItApplied(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		c := installed(t, setup{hold: hold, steps: "{weight: 50}"})
		require.NoError(t, c.upgrade("web:v2", "--wait"))
		c.assertEnded(v1alpha1.PhaseHealthy, "web-v2")
		require.ErrorContains(t, c.upgrade("web:v3-crashing", "--wait"), "web-v3 was aborted")
		c.assertEnded(v1alpha1.PhaseAborted, "web-v2")
		require.NoError(t, c.upgrade("web:v4", "--rollback-on-failure"))
		c.assertEnded(v1alpha1.PhaseHealthy, "web-v4")

		require.ErrorContains(t, c.upgrade("web:v5-crashing", "--rollback-on-failure"), "has been rolled back")
		c.assertEnded(v1alpha1.PhaseHealthy, "web-v4")
		require.NoError(t, c.upgrade("web:v4", "--wait"), "an upgrade that changes nothing")
		assert.EqualValues(t, 4, c.status().Release.Number, "no version was released twice")
		c.assertAtRest("web:v4", 2)
	})
}

func TestHelmsWaitFollowsAComponent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "on-change")
	c := w.newChart(webComponent("web:v1") + rollout("web", setup{noRoute: true}))
	require.NoError(t, c.upgrade("web:v1", "--install", "--wait"))
	require.ErrorContains(t, c.upgrade("web:v2-crashing", "--wait"), "web-v2 was aborted")
	require.NoError(t, c.upgrade("web:v3", "--wait"))
	c.assertEnded(v1alpha1.PhaseHealthy, "web-v3")
}

func TestHelmUpgradesAndRollsBackMidReleaseAndOnStandby(t *testing.T) {
	t.Parallel()
	c := installed(t, setup{steps: halfway, more: "standby: {duration: 1h}"})
	awaitPauseOf := func(revision string) {
		c.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
			require.Equal(t, v1alpha1.PhasePaused, status.Phase, status.Message)
			assert.Equal(t, revision, status.Release.To.Revision)
		})
	}
	require.NoError(t, c.upgrade("web:v2"))
	awaitPauseOf("web-v2")
	edited := c.specs(write.Service, write.HTTPRoute)
	require.NoError(t, c.upgrade("web:v2"))
	assert.Equal(t, edited, c.specs(write.Service, write.HTTPRoute))
	require.NoError(t, c.upgrade("web:v3"))
	awaitPauseOf("web-v3")
	require.NoError(t, c.helm("rollback", "web"))
	awaitPauseOf("web-v2")
	c.assertShare("web:v2", 50)

	c.sluice("promote", "web")
	require.NotNil(t, c.awaitStable("web-v2").Standby)
	c.startLoad()
	require.NoError(t, c.upgrade("web:v2", "--wait"))
	c.assertAnsweredOnlyBy("web:v2")
	require.NoError(t, c.upgrade("web:v3"))
	awaitPauseOf("web-v3")
}

func TestHelmUpgradesMidReleaseInModeAlwaysTheWayThatTheRefusalNames(t *testing.T) {
	t.Parallel()
	c := installed(t, setup{hold: "always", steps: halfway})
	require.NoError(t, c.upgrade("web:v2"))
	release := c.awaitPause(2).Release.ID
	err := c.upgrade("web:v2")
	require.ErrorContains(t, err, "release "+release+" of Rollout web")
	require.ErrorContains(t, err, "--server-side=false")

	require.NoError(t, c.upgrade("web:v3", "--server-side=false"))
	c.awaitPods("web:v3", 1)
	c.awaitPause(2)
	c.assertShare("web:v3", 50)
}

func TestNoCommandTakesAFieldFromHelm(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		c := installed(t, setup{hold: hold}, "--set", "variable=OLD")
		const container = "jsonpath={.spec.template.spec.containers[0]['image', 'env']}"
		require.NoError(t, c.upgrade("web:v2", "--wait"))
		c.sluice("undo", "web", "--watch")
		require.Contains(t, c.kubectl("get", "deployment", "web", "-o", container), "OLD")
		assert.Equal(t, []string{"helm"}, c.ownersOf(write.Deployment, "template"))
		require.NoError(t, c.upgrade("web:v3", "--wait"))
		assert.Equal(t, "web:v3", c.kubectl("get", "deployment", "web", "-o", container), "what the undo brought back has gone again")

		c.start("web:v4-crashing")
		c.awaitAborted()
		require.NoError(t, c.upgrade("web:v3", "--wait"))
		c.sluice("restart", "web", "--watch")
		pods := c.pods("")
		require.NoError(t, c.upgrade("web:v3", "--wait"))
		assert.Equal(t, pods, c.pods(""), "the next upgrade leaves a restart alone")
	})
}

func TestARolloutKeepsItsFinalizerAndItsRequestsWhenHelmReplacesIt(t *testing.T) {
	t.Parallel()
	c := installed(t, setup{steps: halfway})
	require.NoError(t, c.upgrade("web:v2"))
	c.awaitPause(2)
	c.sluice("pause", "web")
	require.NoError(t, c.upgrade("web:v2", "--force-replace", "--server-side=false"))
	assert.True(t, get(c.world, api.Live.Rollouts, "web").Requests().Pause)

	c.patch(write.Rollout, "web", `{"metadata":{"finalizers":null}}`)
	c.eventually(func(t *assert.CollectT) { assert.NotEmpty(t, get(c.world, api.Live.Rollouts, "web").Finalizers) })
	c.assertShare("web:v2", 50)
}

func TestAnUpgradeThatRemovesTheRolloutShipsItsOwnTemplate(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		c := installed(t, setup{hold: hold, steps: halfway})
		c.stopLoad()
		for _, invariant := range []string{audit.OneReplicaSet, audit.BackendsAreOneSided} {
			c.excuse(invariant, "the Deployment does a rolling update of its own")
		}
		require.NoError(t, c.newChart(app(2)).upgrade("web:v2"))
		c.awaitPods("web:v1", 0)
		c.assertAtRest("web:v2", 2)
		assert.Equal(t, "600", c.kubectl("get", "deployment", "web", "-o", "jsonpath={.spec.paused}{.spec.progressDeadlineSeconds}"))
	})
}

func TestAnInstallOverARolloutThatIsStillBeingRemovedIsRefused(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, hold string) {
		c := installed(t, setup{hold: hold})
		c.stopLoad()
		c.patch(write.Rollout, "web", `[{"op":"add","path":"/metadata/finalizers/-","value":"example.com/slow"}]`)
		require.NoError(t, c.helm("uninstall", "web"))
		require.ErrorContains(t, c.upgrade("web:v2", "--install"), "Rollout web is still being deleted")

		c.patch(write.Rollout, "web", `{"metadata":{"finalizers":null}}`)
		require.NoError(t, c.upgrade("web:v2", "--install", "--wait"))
		assert.Equal(t, v1alpha1.PhaseHealthy, c.status().Phase)
	})
}
