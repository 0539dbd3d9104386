package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/names"
	"sluice.dev/sluice/internal/plan/traffic/profile"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/write"
)

// Copy is a copy of one of the user's policies that applies to a twin of their Service.
type Copy struct {
	// Original has the copy's kind and namespace.
	Original *Policy
	Name     string
	Twin     types.NamespacedName
	spec     fields
}

// CopyName is the name of the policy's copy for a twin. One policy may name Services of the same name in several namespaces.
func (p *Policy) CopyName(twin types.NamespacedName) string {
	suffix := "-" + twin.Name
	if twin.Namespace != p.Namespace {
		suffix = "-" + twin.Namespace + suffix
	}
	return names.Join(p.Name, suffix, validation.DNS1123SubdomainMaxLength)
}

// Copies returns the copies that make some policies cover a twin as they cover the user's Service.
//
// Where only the oldest of several policies counts, the copies' own ages would put them in another
// order. So a copy leaves out what an older policy overrides, and what the user has set for the twin.
func Copies(policies []*Policy, service types.NamespacedName, twinName string) (copies []Copy) {
	twin := types.NamespacedName{Namespace: service.Namespace, Name: twinName}
	users := slices.DeleteFunc(slices.Clone(policies), func(p *Policy) bool { return p.MadeFor() != "" || p.traits.ReadOnly() })
	slices.SortFunc(users, byAge)
	for i, original := range users {
		if !original.Names(service) {
			continue
		}
		var overriding []setting
		for j, other := range users {
			if other.traits != original.traits || (other.traits.Additive && other != original) {
				continue
			}
			overriding = append(overriding, other.settings(twin)...)
			if j < i {
				overriding = append(overriding, other.settings(service)...)
			}
		}
		if spec := original.specFor(service, twin, overriding); spec != nil {
			copies = append(copies, Copy{original, original.CopyName(twin), twin, spec})
		}
	}
	return copies
}

// A setting identifies a part of a Service's configuration that only one policy of a kind can decide.
type setting struct{ clients, part string }

// settings returns the settings that the policy decides for a Service.
func (p *Policy) settings(service types.NamespacedName) (settings []setting) {
	switch {
	case !p.Names(service):
	case p.traits.Attachment == profile.ByHost:
		return p.ruleSettings()
	case p.traits.Attachment == profile.ByReference:
		for _, field := range referenceFields {
			for _, ref := range references(p.spec, field) {
				if named, ok := p.serviceOf(ref); ok && named == service {
					settings = append(settings, portSetting(ref))
				}
			}
		}
	}
	return settings
}

func portSetting(ref fields) setting { return setting{part: route.String(ref, "sectionName")} }

// specFor returns the spec of the copy for a twin, or nil if that would decide nothing.
func (p *Policy) specFor(service, twin types.NamespacedName, overriding []setting) fields {
	spec := route.Clone(p.spec)
	for _, path := range p.traits.Omit {
		omit(spec, strings.Split(path, "."))
	}
	switch p.traits.Attachment {
	case profile.ByHost:
		return p.ruleFor(spec, service.Name, twin.Name, overriding)
	case profile.ByCluster:
		if p.Names(twin) {
			return nil
		}
		return filterFor(spec, service, twin.Name)
	case profile.ByEgress:
		return egressFor(spec, service, twin)
	default:
		return p.retarget(spec, service, twin.Name, overriding)
	}
}

// retarget points a spec's references to a Service at a twin, and removes all others. It returns nil if none remains.
func (p *Policy) retarget(spec fields, service types.NamespacedName, twin string, overriding []setting) fields {
	var attached bool
	for _, field := range referenceFields {
		refs := slices.DeleteFunc(references(spec, field), func(ref fields) bool {
			named, ok := p.serviceOf(ref)
			return !ok || named != service || slices.Contains(overriding, portSetting(ref))
		})
		for _, ref := range refs {
			ref["name"], attached = twin, true
		}
		if route.Map(spec, field) == nil || len(refs) == 0 {
			route.SetList(spec, field, refs)
		}
	}
	if !attached {
		return nil
	}
	return spec
}

func omit(object fields, path []string) {
	if len(path) == 1 {
		delete(object, path[0])
		return
	}
	for _, inner := range references(object, path[0]) {
		omit(inner, path[1:])
	}
}

// Find returns the policy that has the copy's name, whoever has made it, or nil.
func (c Copy) Find(policies []*Policy) *Policy {
	for _, p := range policies {
		if p.traits == c.Original.traits && p.Namespace == c.Original.Namespace && p.Name == c.Name {
			return p
		}
	}
	return nil
}

// Request returns the write that creates the copy with some metadata, or brings the stored one up to date, if one is due.
//
// Defaults and webhooks may change what is written, so the stored spec is never compared. An annotation
// says what was last written, and the generation at which. A later generation is somebody else's edit.
func (c Copy) Write(stored *Policy, meta metav1.ObjectMeta) []write.Request {
	digest, generation := route.Digest(c.spec, meta.Labels, meta.Annotations, meta.OwnerReferences), int64(1)
	if stored != nil {
		written, at, _ := strings.Cut(stored.Annotations[v1alpha1.AnnotationCopied], "/")
		if last, err := strconv.ParseInt(at, 10, 64); err == nil && written == digest && stored.Generation <= last {
			return nil
		}
		generation = stored.Generation
		if route.Digest(stored.spec) != route.Digest(c.spec) {
			generation++
		}
	}
	meta.Namespace, meta.Name = c.Original.Namespace, c.Name
	meta.Annotations = labels.Merge(meta.Annotations, labels.Set{
		v1alpha1.AnnotationCopyOf: c.Original.Name, v1alpha1.AnnotationCopied: fmt.Sprintf("%s/%d", digest, generation),
	})
	why := fmt.Sprintf("copy %s for Service %s", c.Original.Title(c.Twin.Namespace), c.Twin.Name)
	if stored == nil {
		return []write.Request{write.Create(c.Original.Kind, meta, c.Original.body(c.spec), why)}
	}
	metadata := write.Fields{
		"labels": write.Replacement(stored.Labels, meta.Labels), "annotations": write.Replacement(stored.Annotations, meta.Annotations),
		"ownerReferences": meta.OwnerReferences,
	}
	request := write.Patch(stored.Kind, stored, metadata, nil, why)
	maps.Copy(request.Body, stored.body(replacement(stored.spec, c.spec)))
	return []write.Request{request}
}

// body returns the top-level fields in which the policy's kind keeps a spec.
func (p *Policy) body(spec fields) fields {
	if p.traits.Attachment == profile.ByEgress {
		return spec
	}
	return fields{"spec": spec}
}

// replacement returns the merge patch that turns one object into another.
func replacement(current, wanted fields) fields {
	patch := maps.Clone(wanted)
	for name := range current {
		if inner := route.Map(wanted, name); inner != nil {
			patch[name] = replacement(route.Map(current, name), inner)
		} else {
			patch[name] = wanted[name]
		}
	}
	return patch
}

// Collides reports whether two different copies need the same name.
func (c Copy) Collides(other Copy) bool {
	return c.Original != other.Original && c.Original.traits == other.Original.traits && c.Original.Namespace == other.Original.Namespace && c.Name == other.Name
}
