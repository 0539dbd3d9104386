package route

import (
	"slices"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/plan/traffic/profile"
)

// Class is an implementation of a kind of route.
type Class struct {
	// Name is the class in words.
	Name string
	// Features are those that it announces.
	Features []string
	Profile  profile.Profile
}

// Profiles returns those of the route's classes or, for a route that has been read without them, those that its status names.
func (r *Route) Profiles() (profiles []profile.Profile) {
	for _, class := range r.Classes {
		profiles = append(profiles, class.Profile)
	}
	if len(profiles) == 0 {
		for _, parent := range r.Parents(r) {
			profiles = append(profiles, profile.Of(parent.Controller))
		}
	}
	return profiles
}

// Forbid returns an error if one of the route's classes is known to lack a feature.
func (r *Route) Forbid(feature, purpose string) error {
	for _, class := range r.Classes {
		if slices.Contains(class.Profile.Lacks, feature) && !slices.Contains(class.Features, feature) {
			return r.Unsupported("%s needs the feature %s, which %s does not have (%s); leave that out of the steps", purpose, feature, class.Profile.Name, class.Name)
		}
	}
	return nil
}

// Require returns an error unless all of the route's classes are known to have a feature. A gateway may accept a route
// with a filter that it does not know, and then fail the requests or ignore the filter.
func (r *Route) Require(feature, purpose string) error {
	if err := r.Forbid(feature, purpose); err != nil {
		return err
	}
	if class := r.silentOn(feature); class != nil && !r.vouchesFor(feature) {
		return r.Unsupported("%s needs the feature %s, which %s does not announce; if the gateway supports it, add the feature to the route's annotation %s",
			purpose, feature, class.Name, v1alpha1.AnnotationSupportedFeatures)
	}
	return nil
}

// Untried reports whether a feature is allowed only because the route's annotation lists it as supported.
func (r *Route) Untried(feature string) bool {
	return r.vouchesFor(feature) && r.silentOn(feature) != nil && r.Forbid(feature, "") == nil
}

func (r *Route) vouchesFor(feature string) bool {
	return slices.Contains(r.listedIn(v1alpha1.AnnotationSupportedFeatures), feature)
}

func (r *Route) silentOn(feature string) *Class {
	for i, class := range r.Classes {
		if !slices.Contains(class.Features, feature) && !slices.Contains(class.Profile.Features, feature) {
			return &r.Classes[i]
		}
	}
	return nil
}
