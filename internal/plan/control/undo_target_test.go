package control

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
)

func TestUndoTarget(t *testing.T) {
	release := func(w *world, numbers ...int) {
		for _, number := range numbers {
			w.applyRevision(number)
			w.settle()
		}
	}
	componentAlone := func(w *world) {
		w.rollout, w.component = nil, parse[v1alpha1.Component](t, "metadata: {name: web}, status: {workload: {revision: web-v3}}")
	}
	for name, c := range map[string]struct {
		prepare           func(*world)
		to, want, refusal string
	}{
		"the previous revision":   {prepare: (*world).idle, want: "web-v2"},
		"by number":               {prepare: (*world).idle, to: "v1", want: "web-v1"},
		"by name":                 {prepare: (*world).idle, to: "web-v4", want: "web-v4"},
		"one that is not kept":    {prepare: (*world).idle, to: "9", refusal: `web has no revision "9"`},
		"during a release":        {prepare: func(w *world) { w.applyRevision(4); w.beginRelease() }, want: "web-v3"},
		"while a release unwinds": {prepare: func(w *world) { w.rollout.Status.Release = &v1alpha1.Release{Unwind: &v1alpha1.Unwind{}} }, want: "web-v3"},
		"after the hand-over": {want: "web-v1", prepare: func(w *world) {
			w.rollout.Status.Release = parse[v1alpha1.Release](t, "from: {revision: web-v1}, to: {revision: web-v3}")
		}},
		"the newest that has passed": {want: "web-v1", prepare: func(w *world) {
			w.rollout.Status.PreviousRevision, w.history.Revisions[1].Annotations = "", nil
		}},
		"with no earlier one": {refusal: "no earlier revision", prepare: func(w *world) { w.history.Revisions = w.history.Revisions[2:] }},
		"with no template":    {refusal: "holds no pod template", prepare: func(w *world) { w.history.Revisions[1].Template = workload.Template{} }},
		"a second undo":       {refusal: "already gone back to web-v2", prepare: func(w *world) { w.undo("", enoughSteps, w.idle) }},

		"an interrupted undo":              {want: "web-v1", prepare: func(w *world) { w.undo("1", 1, w.idle) }},
		"not once the template is another": {want: "web-v3", prepare: func(w *world) { w.undo("1", 1, w.idle); release(w, 4) }},
		"not once the template is back":    {want: "web-v4", prepare: func(w *world) { w.undo("1", 1, w.idle); release(w, 4, 3) }},
		"not once its own is back":         {want: "web-v4", prepare: func(w *world) { w.undo("1", 2, w.settle); release(w, 4, 1) }},
		"not by another way if it is gone": {refusal: `no revision "web-v1"`, prepare: func(w *world) {
			w.undo("1", 1, w.idle)
			w.history.Revisions = w.history.Revisions[1:]
		}},
		"not from an unreadable record": {want: "web-v2", prepare: func(w *world) { w.rollout.Annotations = map[string]string{v1alpha1.AnnotationUndo: "{"} }},

		"of a Component alone": {prepare: componentAlone, want: "web-v2"},
		"with no manifest": {to: "1", refusal: "no manifest of Component web", prepare: func(w *world) {
			componentAlone(w)
			w.history.Revisions[0].Manifest = revision.Manifest{}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.prepare(w)
			target, err := w.subject().UndoTarget(c.to)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, target.Name)
		})
	}
}
