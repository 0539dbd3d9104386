package deployment

import (
	"maps"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/list"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Stamp implements workload.Driver. The admission policies let the worker through, so it pauses the Deployment itself.
func (d *Driver) Stamp(copies, seen workload.Versions) write.Request {
	metadata := write.Fields{"annotations": write.Fields{v1alpha1.AnnotationConfigSeen: orNothing(seen.String())}}
	if maps.Equal(copies, d.Deployment.Template.Copies) {
		return write.Patch(write.Deployment, d.Deployment, metadata, nil, "record the versions of its configuration")
	}
	spec := write.Fields{"paused": true, "template": d.stamp(copies)}
	return write.PatchUsers(write.Deployment, d.Deployment, metadata, spec, "name the copies of its configuration")
}

// Unstamp implements workload.Driver. The ReplicaSet controller replaces no pod for a changed template. But the Deployment
// controller would no longer recognise the ReplicaSet, so the Deployment is paused first.
func (d *Driver) Unstamp(set *workload.PodSet) []write.Request {
	if !d.Deployment.Paused {
		return d.Hold(d.Deployment.AdoptedBy(), true)
	}
	rs := list.Find(d.ReplicaSets, func(rs *workload.ReplicaSet) bool { return rs.UID == set.UID })
	metadata := write.Fields{"labels": write.Fields{v1alpha1.LabelConfig: nil}, "annotations": write.Fields{v1alpha1.AnnotationRevision: nil}}
	return []write.Request{write.Patch(write.ReplicaSet, rs, metadata, write.Fields{"template": d.stamp(nil)}, "have new pods use the original configuration")}
}

// stamp returns the patch of a pod template that makes it name some copies, or none.
func (d *Driver) stamp(copies workload.Versions) write.Fields {
	label := ""
	if len(copies) > 0 {
		label = workload.ConfigLabel(d.Deployment.Name)
	}
	return write.Fields{"metadata": write.Fields{
		"labels":      write.Fields{v1alpha1.LabelConfig: orNothing(label)},
		"annotations": write.Fields{v1alpha1.AnnotationConfigCopies: orNothing(copies.String())},
	}}
}

// orNothing returns the value for a patch that removes a key if it is to be empty.
func orNothing(value string) any {
	if value == "" {
		return nil
	}
	return value
}

// misleads reports whether an earlier ReplicaSet must not go back to the Deployment. With `kubectl rollout undo`, a stamped one would
// leave the pods on its copies for good. And the controller would prefer an older one that equals the template without its stamp.
func (d *Driver) misleads(rs *workload.ReplicaSet) bool {
	template := d.Deployment.Template
	return rs.Template.Stamped() || (template.Stamped() && rs.Template.Equal(template.Unstamped()))
}
