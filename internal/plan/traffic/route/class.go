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

// Forbid says which of the route's classes is known to lack a feature, if one is.
func (r *Route) Forbid(feature, purpose string) error {
	for _, class := range r.Classes {
		if slices.Contains(class.Profile.Lacks, feature) && !slices.Contains(class.Features, feature) {
			return r.Unsupported("%s needs the feature %s, which %s does not have (%s); leave that out of the steps", purpose, feature, class.Profile.Name, class.Name)
		}
	}
	return nil
}

// Require says which of the route's classes is not known to have a feature, if one is not. A gateway
// may answer an unknown filter with errors, or ignore it, and still accept the route.
func (r *Route) Require(feature, purpose string) error {
	if err := r.Forbid(feature, purpose); err != nil {
		return err
	}
	if class := r.silentOn(feature); class != nil && !r.vouchesFor(feature) {
		return r.Unsupported("%s needs the feature %s, which %s does not announce; if it has it, add that to the route's annotation %s",
			purpose, feature, class.Name, v1alpha1.AnnotationSupportedFeatures)
	}
	return nil
}

// Untried reports whether a feature is allowed only because the route's owner vouches for it.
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
