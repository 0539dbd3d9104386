package config

import (
	"fmt"
	"maps"
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/stall"
	"sluice.dev/sluice/internal/plan/workload"
)

// The functions here tell other planners, and the CLI, what a Rollout's status.config means for them.

// PolicyName is the name of the admission policy that points pods at copies, and of its binding.
const PolicyName = "sluice-use-config-copies"

// ReasonCopyLost is the reason of a stall, and of an event, about a copy that cannot be made again.
const ReasonCopyLost = "ConfigCopyLost"

// Concerns reports whether a Rollout lists any object, or still has copies to look after.
func Concerns(rollout *v1alpha1.Rollout) bool {
	return listsAny(rollout) || rollout.Status.Config != nil
}

func listsAny(rollout *v1alpha1.Rollout) bool {
	return len(rollout.Spec.Config.ConfigMaps)+len(rollout.Spec.Config.Secrets) > 0
}

// Applies reports whether a Rollout lists any object, or its workload still has traces of a list.
func Applies(rollout *v1alpha1.Rollout, w *workload.Workload) bool {
	return listsAny(rollout) || w.Template.Stamped() || w.Annotations[v1alpha1.AnnotationConfigSeen] != ""
}

// Observed reports whether status describes the listed objects as they are. The originals are those of them that exist.
func Observed(rollout *v1alpha1.Rollout, originals []*Object) bool {
	status := rollout.Status.Config
	return hasList(rollout) && !slices.ContainsFunc(status.Objects, func(o v1alpha1.ObservedConfig) bool {
		if original := Find(originals, o.ConfigRef); original != nil {
			// An object with no version is one that the worker may not read.
			return o.Version != "" && original.ResourceVersion != o.ResourceVersion
		}
		return o.ResourceVersion != ""
	})
}

// ObservedResourceVersion returns the resourceVersion at which the worker has last read a listed object. It is empty if there was no object.
func ObservedResourceVersion(rollout *v1alpha1.Rollout, ref v1alpha1.ConfigRef) string {
	return observed(rollout.Status.Config, ref).ResourceVersion
}

// hasList reports whether status is about the objects that are listed now.
func hasList(rollout *v1alpha1.Rollout) bool {
	status, refs := rollout.Status.Config, rollout.Spec.Config.Refs()
	return status != nil && len(status.Objects) == len(refs) &&
		!slices.ContainsFunc(refs, func(ref v1alpha1.ConfigRef) bool { return observed(status, ref).ConfigRef != ref })
}

func hasTemplate(rollout *v1alpha1.Rollout, w *workload.Workload) bool {
	return hasList(rollout) && rollout.Status.Config.Template == w.Template.Unstamped().Digest()
}

// Settled reports whether the workload's template is final, as far as status tells. One that is not gets no revision and no release.
func Settled(rollout *v1alpha1.Rollout, w *workload.Workload) bool {
	status := rollout.Status.Config
	return !Applies(rollout, w) || (hasTemplate(rollout, w) && status.Settled && maps.Equal(versionsOf(status), w.SeenConfig()))
}

// Check says whether the workload's template is still going to be stamped or, if something prevents that, what it is.
func Check(rollout *v1alpha1.Rollout, w *workload.Workload, originals []*Object) (settling bool, _ *stall.Problem) {
	switch status := rollout.Status.Config; {
	case !Applies(rollout, w):
		return false, nil
	case !Observed(rollout, originals):
		return true, nil
	case status.Reason != "" && hasTemplate(rollout, w):
		return false, &stall.Problem{Reason: status.Reason, Message: status.Message}
	default:
		return !Settled(rollout, w), nil
	}
}

// LostCopy returns the problem of a revision whose pods cannot start, or nil.
func LostCopy(rollout *v1alpha1.Rollout, revision string, template workload.Template) *stall.Problem {
	if status := rollout.Status.Config; status != nil {
		for _, lost := range status.Lost {
			if template.Copies[lost.ConfigRef] == lost.Version {
				return stall.Problemf(ReasonCopyLost, "New pods of %s cannot get their configuration. %s", revision, describeLost(lost))
			}
		}
	}
	return nil
}

func describeLost(lost v1alpha1.ConfigVersion) string {
	return fmt.Sprintf("%s has been deleted, and cannot be copied again because %s no longer has that content; put the content back into %[2]s, or restore the copy from a backup",
		lost.Copy(), lost.ConfigRef)
}

// Differing returns the listed objects whose content is not the one that a template's pods get.
func Differing(rollout *v1alpha1.Rollout, template workload.Template) (objects []v1alpha1.ObservedConfig) {
	for _, stamped := range template.Copies.Sorted() {
		if o := observed(rollout.Status.Config, stamped.ConfigRef); o.Version != stamped.Version {
			o.ConfigRef = stamped.ConfigRef
			objects = append(objects, o)
		}
	}
	return objects
}
