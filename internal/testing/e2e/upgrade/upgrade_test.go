package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
)

// timedPause must outlast the few commands between its start and the kill of the released worker.
const timedPause = 20 * time.Second

func TestTodaysWorkerFinishesAndUndoesTheReleasesThatTheReleasedOneBegan(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a cluster")
	}
	c := startCluster(t)
	c.installReleased()
	released := c.startWorker(releasedWorker)

	// All three rest at a pause while the install is upgraded, so that its duration does not matter.
	const halfway = "{weight: 50}, {pause: {}}"
	resting := c.deploy("resting", halfway)
	timed := c.deploy("timed", fmt.Sprintf("%s, {pause: {duration: %s}}", halfway, timedPause))
	busy := c.deploy("busy", halfway+", {weight: 75}")
	apps := []*app{resting, timed, busy}
	for _, a := range apps {
		a.awaitStable("web-v1")
		a.startLoad()
		a.kubectl("", "-n", a.namespace, "set", "image", "deployment/web", "app=web:v2")
	}
	releases, canaries := map[*app]*v1alpha1.Release{}, map[*app][]types.UID{}
	for _, a := range apps {
		releases[a], canaries[a] = a.awaitPause(2), a.pods("web:v2")
		require.Len(t, canaries[a], replicas/2)
	}
	stable := resting.pods("web:v1")

	c.upgradeInstall()

	// The released worker goes on until its pod is replaced. By then one release is in a timed pause, and
	// the activity of another waits for a pod that does not get ready.
	timed.command("promote")
	pauseEnds := timed.awaitPause(3).Since.Add(timedPause)
	ready := c.kubectl("", "-n", busy.namespace, "get", "pods", "-o", "jsonpath={.items[*].metadata.name}")
	c.box.GateReadiness(busy.namespace, func(pod string) bool { return slices.Contains(strings.Fields(ready), pod) })
	busy.command("promote")
	busy.eventually(func(t *assert.CollectT) { assert.Len(t, busy.pods("web:v2"), 3) })
	canaries[busy] = busy.pods("web:v2")
	resting.awaitRun(releases[resting], run.waitsForSignal)
	timed.awaitRun(releases[timed], run.waitsForTimer)
	busy.awaitRun(releases[busy], run.runsActivity)
	released.Kill()
	require.True(t, time.Now().Before(pauseEnds), "the timed pause has outlasted the released worker")
	require.True(t, busy.runOf(t, releases[busy]).runsActivity(), "the kill has interrupted an activity")

	c.startWorker("sluice-worker")
	c.box.GateReadiness(busy.namespace, nil)
	timed.await(func(t *assert.CollectT, status v1alpha1.RolloutStatus) {
		assert.Greater(t, status.Release.Step, int32(3))
	})
	assert.False(t, time.Now().Before(pauseEnds), "the timed pause has lasted its whole time")

	assert.Equal(t, releases[resting].ID, resting.awaitPause(2).ID)
	assert.ElementsMatch(t, canaries[resting], resting.pods("web:v2"))
	assert.ElementsMatch(t, stable, resting.pods("web:v1"))
	resting.command("promote")

	for _, a := range apps {
		finished := a.awaitStable("web-v2")
		assert.Equal(t, releases[a].ID, finished.ID, a.namespace)
		assert.Equal(t, v1alpha1.OutcomeSucceeded, finished.Outcome, a.namespace)
		assert.Subset(t, a.pods("web:v2"), canaries[a], a.namespace)
		a.assertAnsweredBy("web:v2")
	}

	assert.Equal(t, "Going back to web-v1\n", resting.command("undo"))
	assert.True(t, resting.awaitStable("web-v1").Undo)
	resting.assertAnsweredBy("web:v1")
}
