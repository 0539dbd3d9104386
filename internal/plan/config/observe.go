package config

import (
	"slices"
	"strings"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/workload"
)

// versionDigits is the length of a version.
const versionDigits = 10

// observe begins the status with the content that each listed object has now.
func (p *planner) observe() {
	status := &v1alpha1.ConfigStatus{ChangedAt: p.stored.ChangedAt}
	if Applies(p.Rollout, p.workload) {
		status.Template = p.workload.Template.Unstamped().Digest()
	}
	for _, ref := range slices.SortedFunc(slices.Values(p.Rollout.Spec.Config.Refs()), workload.CompareRefs) {
		status.Objects = append(status.Objects, p.observeObject(ref))
	}
	sameContent := func(a, b v1alpha1.ObservedConfig) bool { return a.ConfigVersion == b.ConfigVersion }
	if status.ChangedAt.IsZero() || status.Template != p.stored.Template || !slices.EqualFunc(status.Objects, p.stored.Objects, sameContent) {
		status.ChangedAt = p.now
	}
	p.Status = status
}

// observeObject needs an object's content only if its resourceVersion has changed.
func (p *planner) observeObject(ref v1alpha1.ConfigRef) v1alpha1.ObservedConfig {
	last, original := observed(&p.stored, ref), Find(p.Originals, ref)
	next := v1alpha1.ObservedConfig{ConfigVersion: v1alpha1.ConfigVersion{ConfigRef: ref}, Since: p.now}
	switch {
	case ref.Kind == v1alpha1.KindSecret && !p.SecretsAllowed:
		// The worker cannot tell, so the version stays empty.
	case original == nil:
		next.Version = v1alpha1.ConfigAbsent
	case original.ResourceVersion == last.ResourceVersion:
		return last
	case ref.Kind == v1alpha1.KindSecret:
		next.Version, next.ResourceVersion = p.secretVersion(original), original.ResourceVersion
	default:
		next.Version, next.ResourceVersion = p.configMapVersion(original), original.ResourceVersion
	}
	if next.ConfigVersion == last.ConfigVersion {
		next.Since = last.Since
	}
	return next
}

// configMapVersion is a digest of the content. The workload's name keeps its copies apart from those of another workload that shares the ConfigMap.
func (p *planner) configMapVersion(o *Object) string {
	return names.Digest(versionDigits, p.workload.Ref().UniqueName(), p.content(o).encode())
}

// secretVersion returns the version of the copy that has a Secret's content, or else a new version.
// A digest of the content would let anyone who can read a pod or the Rollout test guesses of a password.
func (p *planner) secretVersion(original *Object) string {
	content := p.content(original)
	version, seen := "", p.workload.SeenConfig()[original.Ref()]
	prefix := v1alpha1.ConfigVersion{ConfigRef: original.Ref()}.Copy().Name
	for _, c := range p.Copies {
		if c.Kind != original.Kind || c.Annotations[v1alpha1.AnnotationCopyOf] != original.Name {
			continue
		}
		// Two copies can be equal, if one was missing for a time. The one that has been seen starts no release.
		if p.content(c).Equal(content) && (version == "" || c.Name == prefix+seen) {
			version = strings.TrimPrefix(c.Name, prefix)
		}
	}
	if version != "" {
		return version
	}
	return names.Digest(versionDigits, p.workload.Ref().UniqueName(), string(original.UID), original.ResourceVersion)
}

// observed returns an object's entry in a status. It is empty if there is none.
func observed(status *v1alpha1.ConfigStatus, ref v1alpha1.ConfigRef) v1alpha1.ObservedConfig {
	if status != nil {
		for _, o := range status.Objects {
			if o.ConfigRef == ref {
				return o
			}
		}
	}
	return v1alpha1.ObservedConfig{}
}

func versionsOf(status *v1alpha1.ConfigStatus) workload.Versions {
	versions := workload.Versions{}
	for _, o := range status.Objects {
		versions[o.ConfigRef] = o.Version
	}
	return versions
}
