package workload

import (
	"maps"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/write"
)

// Stamp returns the write that makes the template name some copies. The admission policies let the worker
// through, so hold is the patch of the spec by which it holds the workload itself.
func (w *Workload) Stamp(copies, seen Versions, hold write.Fields) write.Request {
	metadata := write.Fields{"annotations": write.Fields{v1alpha1.AnnotationConfigSeen: write.OrNothing(seen.String())}}
	if maps.Equal(copies, w.Template.Copies) {
		return write.Patch(w.Kind, w, metadata, nil, "record the versions of its configuration")
	}
	hold["template"] = w.TemplateStamp(copies)
	return write.PatchUsers(w.Kind, w, metadata, hold, "name the copies of its configuration")
}

// TemplateStamp returns the patch of a pod template that makes it name some copies, or none.
func (w *Workload) TemplateStamp(copies Versions) write.Fields {
	label := ""
	if len(copies) > 0 {
		label = ConfigLabel(w.Ref())
	}
	return write.Fields{"metadata": write.Fields{
		"labels":      write.Fields{v1alpha1.LabelConfig: write.OrNothing(label)},
		"annotations": write.Fields{v1alpha1.AnnotationConfigCopies: write.OrNothing(copies.String())},
	}}
}

// Unmark returns the write that takes Sluice's mark and its stamp off the workload, together with a patch of the spec.
func (w *Workload) Unmark(spec write.Fields) []write.Request {
	annotations := write.Difference(w.Annotations, map[string]string{v1alpha1.AnnotationConfigSeen: "", v1alpha1.AnnotationMove: ""})
	metadata := write.Fields{"labels": write.Fields{v1alpha1.LabelRolloutUID: nil}}
	if len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	if w.Template.Stamped() {
		spec["template"] = w.TemplateStamp(nil)
	}
	return []write.Request{write.PatchUsers(w.Kind, w, metadata, spec, "stop managing the "+w.Kind.Name)}
}

// Mark returns the write that marks the workload as a Rollout's, together with a patch of the spec. It carries
// the workload's resourceVersion, so it cannot resume a template that it has not seen.
func (w *Workload) Mark(rollout string, spec write.Fields) []write.Request {
	return []write.Request{write.PatchUsers(w.Kind, w, write.Fields{"labels": write.Fields{v1alpha1.LabelRolloutUID: rollout}}, spec, "hold the "+w.Kind.Name)}
}
