package control

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/workload"
)

// enoughSteps is more than any undo takes.
const enoughSteps = 12

var ownersAtRest = map[string][]string{"image": {"updater"}, "config": {"helm"}}

func TestAnUndoThatIsInterruptedAtAnyPointIsFinishedByTheNext(t *testing.T) {
	starts := map[string]struct {
		prepare func(*world)
		// to is what the first command names, and want is the revision that all must end on.
		to, want string
	}{
		"at rest":          {prepare: (*world).idle, want: "web-v2"},
		"with --to":        {prepare: (*world).idle, to: "1", want: "web-v1"},
		"of a Component":   {prepare: func(w *world) { w.component = &v1alpha1.Component{} }, to: "1", want: "web-v1"},
		"during a release": {prepare: func(w *world) { w.applyRevision(4); w.beginRelease() }, want: "web-v3"},
		"before a release": {prepare: func(w *world) { w.applyRevision(4) }, want: "web-v3"},
		"past a release":   {prepare: func(w *world) { w.applyRevision(4) }, to: "1", want: "web-v1"},
	}
	workers := map[string]func(*world){"is down": (*world).idle, "begins": (*world).beginRelease, "settles": (*world).settle}
	for name, start := range starts {
		for during, duringUndo := range workers {
			for after, afterInterruption := range workers {
				for steps := 1; steps < enoughSteps; steps++ {
					t.Run(fmt.Sprintf("%s, worker %s, then %s, after %d steps", name, during, after, steps), func(t *testing.T) {
						w := newWorld(t)
						start.prepare(w)
						between := func() { duringUndo(w) }
						if !w.undo(start.to, steps, between) {
							afterInterruption(w)
							require.True(t, w.undo("", enoughSteps, between))
						}
						w.settle()
						assertUndoneTo(w, start.want)
					})
				}
			}
		}
	}
}

func assertUndoneTo(w *world, want string) {
	w.Helper()
	assert.Equal(w, want, w.revision())
	assert.Equal(w, want, w.rollout.Status.Stable.Revision)
	releases := slices.DeleteFunc(w.releases, func(release string) bool { return release == "web-v4" })
	assert.Subset(w, []string{"undo " + want}, releases, "the old template is released only as an undo, and nothing after it")
	assert.Equal(w, ownersAtRest, w.owners())
	assert.Empty(w, w.rollout.Annotations)
	if w.component != nil {
		assert.EqualValues(w, want, w.component.Spec.RevisionName)
	}
	_, err := w.subject().UndoTarget("")
	assert.ErrorContains(w, err, "already gone back to "+want)
}

func TestAnUndoAsksAgainIfAReleaseBeginsJustBeforeItsTemplateIsStored(t *testing.T) {
	w := newWorld(t)
	w.applyRevision(4)
	replaced := w.objects().Workload.Template.Digest()
	require.False(t, w.undo("1", 2, w.idle))
	w.begin("web-v4", replaced)
	assert.Empty(t, w.rollout.Requests().UndoTo)
	assert.Equal(t, "web-v1", RequestedUndo(w.rollout), "the worker need not wait for the next command")

	require.True(t, w.undo("", enoughSteps, w.idle))
	w.settle()
	assertUndoneTo(w, "web-v1")
}

func TestAnUndoToAnotherRevisionFirstGivesBackTheFieldsThatAnInterruptedOneHasTaken(t *testing.T) {
	w := newWorld(t)
	require.False(t, w.undo("2", 2, w.idle))
	require.NotEqual(t, ownersAtRest, w.owners())
	require.True(t, w.undo("1", enoughSteps, w.idle))
	w.settle()
	assertUndoneTo(w, "web-v1")
}

func TestAnUndoGivesFieldsToThoseWhoOwnedThemWhenItReplacedTheTemplate(t *testing.T) {
	w := newWorld(t)
	require.False(t, w.undo("", 1, w.idle))
	w.apply("flux", `spec: {template: {metadata: {annotations: {image: "3"}}}}`)
	w.apply("updater", "spec: {}")
	require.True(t, w.undo("", enoughSteps, w.idle))
	assert.Equal(t, []string{"flux"}, w.owners()["image"])
}

func TestOnlyANewUndoRetriesAnAbortedRevision(t *testing.T) {
	w := newWorld(t)
	require.False(t, w.undo("1", 2, w.beginRelease))
	w.rollout.Status.Release.Stage, w.rollout.Status.AbortedRevision = v1alpha1.StageFinished, "web-v1"
	require.True(t, w.undo("", enoughSteps, w.idle))
	assert.False(t, w.rollout.Requests().Retry)
	require.True(t, w.undo("1", enoughSteps, w.idle))
	assert.True(t, w.rollout.Requests().Retry)
}

func TestAnUndoToARevisionWithNoTemplateOnlyPinsIt(t *testing.T) {
	w := newWorld(t)
	w.component, w.history.Revisions[0].Template = &v1alpha1.Component{}, workload.Template{}
	finished := w.undo("1", 1, w.idle)
	for range enoughSteps {
		finished = finished || w.undo("", 1, w.idle)
	}
	assert.True(t, finished)
	assert.EqualValues(t, "web-v1", w.component.Spec.RevisionName)
	assert.Equal(t, "web-v3", w.revision())
}

func TestAnUndoStopsWhenItsDeploymentIsNoLongerHeld(t *testing.T) {
	w := newWorld(t)
	require.False(t, w.undo("1", 1, w.idle))
	w.apply("person", "metadata: {labels: {sluice.dev/hold: lifted}}")
	_, err := Undo{To: "web-v1", Template: w.history.Revisions[0].Template}.Next(w.objects())
	require.ErrorContains(t, err, "has not adopted its Deployment")
}
