package policy

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/route"
	"sluice.dev/sluice/internal/plan/workload"
	"sluice.dev/sluice/internal/plan/write"
)

// Subset is a part of a Service's pods that a DestinationRule gives a name.
type Subset struct {
	Rule *Policy
	Name string
	// Labels are those that the user wrote, and Pin is the hash that Sluice has added, if any.
	Labels labels.Set
	Pin    string
}

// Selects reports whether the subset, as the user wrote it, selects pods with some labels.
func (s Subset) Selects(podLabels labels.Set) bool {
	return s.Labels.AsSelectorPreValidated().Matches(podLabels)
}

// Subsets returns those of a DestinationRule.
func (p *Policy) Subsets() (subsets []Subset) {
	for _, stored := range route.List(p.spec, "subsets") {
		subset := Subset{Rule: p, Name: route.String(stored, "name"), Labels: labels.Set{}, Pin: p.pinOf(stored)}
		for key := range route.Map(stored, "labels") {
			subset.Labels[key] = route.String(route.Map(stored, "labels"), key)
		}
		if subset.Pin != "" {
			subset.Labels = workload.WithoutPin(subset.Labels)
		}
		subsets = append(subsets, subset)
	}
	return subsets
}

// pinOf returns the hash that Sluice has added to a subset, as opposed to one that the user wrote. The user may have
// renamed a subset that is pinned.
func (p *Policy) pinOf(subset fields) string {
	guarded := slices.Contains(strings.Split(p.Annotations[v1alpha1.AnnotationSubsets], ","), route.String(subset, "name"))
	for _, label := range workload.PinLabels {
		hash := route.String(route.Map(subset, "labels"), label)
		if hash != "" && (guarded || slices.Contains(strings.Split(p.Annotations[v1alpha1.AnnotationPodLabels], ","), label+"="+hash)) {
			return hash
		}
	}
	return ""
}

// GuardedFor is the UID of the Deployment for which a DestinationRule's subsets are guarded, if they are.
func (p *Policy) GuardedFor() types.UID {
	return types.UID(p.Annotations[v1alpha1.AnnotationGuardedFor])
}

// Pinned returns the patch of the spec that pins some subsets to a hash in a label, and unpins all others, or nil if nothing needs to change.
func (p *Policy) Pinned(names []string, label, hash string) write.Fields {
	spec := route.Clone(p.spec)
	p.pin(spec, names, label, hash)
	if route.Digest(spec) == route.Digest(p.spec) {
		return nil
	}
	return write.Fields{"subsets": spec["subsets"]}
}

func (p *Policy) pin(spec fields, names []string, label, hash string) {
	for _, subset := range route.List(spec, "subsets") {
		if p.pinOf(subset) != "" {
			for _, old := range workload.PinLabels {
				delete(route.Map(subset, "labels"), old)
			}
			if len(route.Map(subset, "labels")) == 0 {
				delete(subset, "labels")
			}
		}
		if hash != "" && slices.Contains(names, route.String(subset, "name")) {
			route.Ensure(subset, "labels")[label] = hash
		}
	}
}

// SubsetsOf returns the user's subsets of a Service. One in a wildcard rule counts where no rule for the Service itself has its name.
func SubsetsOf(policies []*Policy, service types.NamespacedName) (subsets []Subset) {
	wildcards := map[string][]Subset{}
	for _, p := range policies {
		if p.MadeFor() == "" && p.Names(service) {
			subsets = append(subsets, p.Subsets()...)
		} else if p.wildcardCovers(service) {
			for _, subset := range p.Subsets() {
				wildcards[subset.Name] = append(wildcards[subset.Name], subset)
			}
		}
	}
	for _, subset := range subsets {
		delete(wildcards, subset.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(wildcards)) {
		subsets = append(subsets, wildcards[name]...)
	}
	return subsets
}

// wildcardCovers reports whether a wildcard host covers a Service. It assumes the default cluster domain.
func (p *Policy) wildcardCovers(service types.NamespacedName) bool {
	suffix := strings.TrimPrefix(route.String(p.spec, "host"), "*")
	return p.IsWildcard() && (strings.HasSuffix("."+service.Namespace+".svc.cluster.local", suffix) ||
		strings.HasPrefix(suffix, "."+service.Namespace+".svc.") || strings.HasPrefix(suffix, ".svc."))
}
