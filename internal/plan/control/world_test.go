package control

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/revision"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// world is a Rollout and its Deployment, with the API server's own field manager and a model of the worker.
// Revisions web-v1 to web-v4 have been stable, and the template of each has its number in two annotations.
type world struct {
	*testing.T
	rollout    *v1alpha1.Rollout
	component  *v1alpha1.Component
	deployment *unstructured.Unstructured
	history    revision.History
	fields     *managedfields.FieldManager
	// releases lists those that the worker has begun, as "web-v2" or "undo web-v2".
	releases []string
}

// newWorld returns a world at rest on web-v3. Helm has applied the Deployment, and another applier owns its image.
func newWorld(t *testing.T) *world {
	t.Helper()
	kind := write.Deployment.GroupVersion().WithKind(write.Deployment.Name)
	w := &world{T: t, deployment: &unstructured.Unstructured{}, fields: managedfieldstest.NewFakeFieldManager(managedfields.NewDeducedTypeConverter(), kind)}
	w.deployment.SetGroupVersionKind(kind)
	for number := range int64(4) {
		stored, err := revision.Decode(*parse[write.Fields](t, fmt.Sprintf(`revision: %d, metadata: {name: web-v%[1]d, labels: {%s: d},
			annotations: {%s: "true", %s: c}}, data: {spec: {template: {metadata: {annotations: {image: "%[1]d", config: "%[1]d"}}}, workload: {kind: K%[1]d}}}`,
			number+1, v1alpha1.LabelWorkloadUID, v1alpha1.AnnotationPassed, v1alpha1.AnnotationContent)))
		require.NoError(t, err)
		w.history.Revisions = append(w.history.Revisions, stored)
	}
	w.applyRevision(3)
	w.rollout = parse[v1alpha1.Rollout](t, `metadata: {name: web, uid: r}, status: {stable: {revision: web-v3}, previousRevision: web-v2,
		release: {id: r1, number: 1, stage: Finished, to: {revision: web-v3}}}`)
	w.rollout.Status.Release.Template = w.objects().Workload.Template.Digest()
	return w
}

func (w *world) apply(manager, fields string) {
	w.Helper()
	manifest := *parse[write.Fields](w.T, "apiVersion: apps/v1, kind: Deployment, "+fields)
	applied, err := w.fields.Apply(w.deployment, &unstructured.Unstructured{Object: manifest}, manager, true)
	require.NoError(w, err)
	w.deployment = applied.(*unstructured.Unstructured)
}

func (w *world) applyRevision(number int) {
	w.Helper()
	w.apply("helm", fmt.Sprintf(`metadata: {name: web, labels: {%s: r}}, spec: {selector: {matchLabels: {app: web}},
		template: {metadata: {annotations: {config: "%d"}}}}`, v1alpha1.LabelRolloutUID, number))
	w.apply("updater", fmt.Sprintf(`spec: {template: {metadata: {annotations: {image: "%d"}}}}`, number))
}

func (w *world) objects() Objects {
	w.Helper()
	d, err := workload.DecodeDeployment(w.deployment.DeepCopy().Object)
	require.NoError(w, err)
	return Objects{Rollout: w.rollout, Component: w.component, Workload: d}
}

func (w *world) subject() Subject {
	return Subject{Name: "web", Objects: w.objects(), History: w.history}
}

// revision names the revision whose template the Deployment has.
func (w *world) revision() string { return w.history.Of(w.objects().Workload.Template).Name }

// owners lists the managers of each of the template's annotations.
func (w *world) owners() map[string][]string {
	owners := map[string][]string{}
	for _, entry := range w.deployment.GetManagedFields() {
		for _, field := range []string{"image", "config"} {
			if write.Owns(entry, "spec", "template", "metadata", "annotations", field) {
				owners[field] = append(owners[field], entry.Manager)
			}
		}
	}
	return owners
}

// undo runs an undo for at most some steps, and calls a function after each but the last. It reports whether the undo has finished.
func (w *world) undo(to string, steps int, between func()) (finished bool) {
	w.Helper()
	target, err := w.subject().UndoTarget(to)
	require.NoError(w, err)
	undo := Undo{To: target.Name, Template: target.Template}
	for range steps {
		step, err := undo.Next(w.objects())
		require.NoError(w, err)
		w.perform(undo, step)
		if step.Action == ActionFinish {
			return true
		}
		between()
	}
	return false
}

func (w *world) perform(undo Undo, step UndoStep) {
	w.Helper()
	switch {
	case step.Action == ActionAwaitComponent:
		w.applyPin()
	case step.Action == ActionReplaceTemplate:
		next := w.deployment.DeepCopy()
		require.NoError(w, unstructured.SetNestedMap(next.Object, undo.Template.Fields(), "spec", "template"))
		updated, err := w.fields.Update(w.deployment, next, FieldManager)
		require.NoError(w, err)
		w.deployment = updated.(*unstructured.Unstructured)
	case step.Write.Kind == write.Rollout:
		w.rollout = patched(w.T, w.rollout, step.Write)
	case step.Write.Kind == write.Component:
		w.component = patched(w.T, w.component, step.Write)
	default:
		w.deployment = patched(w.T, w.deployment, step.Write)
	}
}

func (w *world) applyPin() {
	if w.component != nil && w.component.Spec.RevisionName != "" {
		w.deployment.SetAnnotations(map[string]string{v1alpha1.AnnotationApplied: string(w.component.Spec.RevisionName)})
	}
}

// beginRelease does what the worker does at a new template, short of finishing its release.
func (w *world) beginRelease() {
	status, to, template := &w.rollout.Status, w.revision(), w.objects().Workload.Template.Digest()
	if status.Release.Template != template {
		w.begin(to, template)
	}
}

func (w *world) begin(to, template string) {
	status := &w.rollout.Status
	if to == status.Stable.Revision {
		status.Release.Stage, status.Release.Unwind = v1alpha1.StageFinished, &v1alpha1.Unwind{}
		return
	}
	number, undo := status.Release.Number+1, RequestedUndo(w.rollout) == to
	status.Release = &v1alpha1.Release{
		ID: fmt.Sprint("r", number), Number: number, From: *status.Stable, To: v1alpha1.RevisionRef{Revision: to},
		Template: template, Undo: undo, StartedAt: metav1.Unix(0, 0),
	}
	if undo {
		to = "undo " + to
	}
	w.releases = append(w.releases, to)
}

// settle does all that the worker has to do.
func (w *world) settle() {
	w.applyPin()
	w.beginRelease()
	status := &w.rollout.Status
	if !status.Release.Active() {
		return
	}
	status.Release.Stage, status.Stable, status.PreviousRevision = v1alpha1.StageFinished, new(status.Release.To), status.Release.From.Revision
	if status.Release.Undo {
		status.PreviousRevision = ""
	}
}

func (*world) idle() {}
